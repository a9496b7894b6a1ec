"""YOLO and VOC folders, and the ids that other tools write, score as their plain COCO twins."""

import json
import shutil

import pytest
from PIL import Image

from headstart.errors import InputError
from tests.support.coco import coco_files, write_images, write_voc, write_yolo

KEYS = ("map", "map50", "f1", "truth", "predicted", "images")


@pytest.fixture
def twins():
    truth, results = coco_files(24, 3, 1, seed=3)
    truth["annotations"] = [a | {"iscrowd": 0} for a in truth["annotations"] if a["image_id"] != 5]
    for image in truth["images"]:
        image |= {"file_name": f"tray_{image['id']}.jpg", "width": 800}
    return truth, [r | {"score": r["score"] * 0.9 + n / 1e5} for n, r in enumerate(results)]


@pytest.fixture
def same(run, score, twins):
    """Asserts that two paths score as the twins do, and returns the notices."""

    def check(truth, predictions, *options):
        found = run("score", "--truth", truth, "--predictions", predictions, "--json", *options)
        wanted = score(*twins)
        assert [found[key] for key in KEYS] == pytest.approx([wanted[key] for key in KEYS])
        return " ".join(found["notices"])

    return check


def saved(path, content):
    path.write_text(json.dumps(content))
    return path


def test_every_truth_with_every_kind_of_predictions(twins, same, tmp_path):
    truth, results = twins
    yolo, yolo_predictions = write_yolo(tmp_path, truth, results)
    (yolo_predictions / "classes.txt").write_text("class 1\nclass 2\nclass 3\n")
    truths = yolo, yolo / "data.yaml", yolo / "labels", yolo / "images"
    others = (
        saved(tmp_path / "t.json", truth),
        write_voc(tmp_path / "voc", truth, truth["annotations"]),
    )
    for predictions in (yolo_predictions, write_voc(tmp_path / "voc guesses", truth, results)):
        for one in (*truths, *others):
            assert not same(one, predictions)


def test_class_numbers_need_no_names_unless_the_truth_has_no_order(twins, same, tmp_path):
    truth, results = twins
    yolo, predictions = write_yolo(tmp_path, truth, results)
    same(saved(tmp_path / "t.json", truth), predictions)
    (yolo / "data.yaml").unlink()
    same(yolo, predictions)
    with pytest.raises(InputError, match=r"classes\.txt"):
        same(write_voc(tmp_path / "voc", truth, truth["annotations"]), predictions)


def test_polygons_and_oriented_boxes_overlap_by_their_shapes(twins, run, score, tmp_path):
    truth, results = twins
    for number, region in enumerate(truth["annotations"] + results):
        x, y, w, h = region["bbox"]
        diamond = [x, y + h / 2, x + w / 2, y, x + w, y + h / 2, x + w / 2, y + h]
        region["segmentation"] = [diamond if number % 3 else [x, y, x + w, y, x, y + h]]
    yolo, predictions = write_yolo(tmp_path, truth, results)
    found, wanted = (
        run("score", "--truth", yolo, "--predictions", predictions, "--json"),
        score(*twins),
    )
    assert (found["f1"], found["map"]) == pytest.approx((wanted["f1"], wanted["map"]))
    assert found["mask_map"] == pytest.approx(wanted["mask_map"], abs=0.005)
    assert found["mask_map"] < found["map"] - 0.05


@pytest.mark.parametrize("layout", ["by type", "by split", "lists"])
def test_the_truth_is_one_split(twins, same, tmp_path, layout):
    truth, results = twins
    yolo, predictions = write_yolo(tmp_path, truth, results, "valid")
    config = "path: /elsewhere\ntrain: images/train\nval: /elsewhere/images/valid\n"
    for kind in ("images", "labels"):
        shutil.copytree(yolo / kind / "valid", yolo / kind / "train")
        next((yolo / kind / "train").glob("tray_0.*")).unlink()
        for split in ("valid", "train") if layout == "by split" else ():
            (yolo / split).mkdir(exist_ok=True)
            (yolo / kind / split).rename(yolo / split / kind)
            config = "train: ../train/images\nval: ../valid/images\n"
    if layout == "lists":
        for name, split in (("held", "valid"), ("train", "train")):
            files = (yolo / "images" / split).iterdir()
            (yolo / f"{name}.txt").write_text(
                "".join(f"data/images/{split}/{f.name}\n" for f in files)
            )
        config = "train: train.txt\nval: held.txt\n"
    (yolo / "data.yaml").write_text(config + (yolo / "data.yaml").read_text())
    (yolo / "README.roboflow.txt").write_text("Exported.")
    assert "val split" in same(yolo, predictions)
    with pytest.raises(AssertionError):
        same(yolo, predictions, "--split", "train")
    with pytest.raises(InputError, match="no test split"):
        same(yolo, predictions, "--split", "test")


def ultralytics(truth, results, first_class, **extra):
    names = {image["id"]: image["file_name"] for image in truth["images"]}
    stems = {id_: name[:-4] for id_, name in names.items()}
    return [
        result
        | {"image_id": int(stem) if (stem := stems[result["image_id"]]).isdigit() else stem}
        | {"category_id": result["category_id"] - 1 + first_class}
        | dict.fromkeys(extra, names[result["image_id"]])
        for result in results
    ]


@pytest.mark.parametrize("first_class", [0, 1])
@pytest.mark.parametrize("name", ["tray_{}.jpg", "{:06}.jpg"])
def test_ultralytics_results(twins, same, tmp_path, first_class, name):
    truth, results = twins
    for image in truth["images"]:
        image["file_name"] = name.format(100 + image["id"])
    predictions = saved(tmp_path / "p.json", ultralytics(truth, results, first_class))
    notices = same(saved(tmp_path / "t.json", truth), predictions)
    assert "file names" in notices
    assert ("counted from 0" in notices) == (first_class == 0)
    notices = same(write_yolo(tmp_path, truth, results)[0], predictions)
    assert ("counted from 1" in notices) == (first_class == 1)


def test_ids_that_could_be_names_are_refused_if_the_names_fit_far_better(twins, same, tmp_path):
    truth, results = twins
    for image in truth["images"]:
        image["file_name"] = f"{(image['id'] + 7) % 24:04}.jpg"
    true = saved(tmp_path / "t.json", truth)
    assert not same(true, saved(tmp_path / "own.json", results))
    predictions = saved(tmp_path / "p.json", ultralytics(truth, results, 1))
    with pytest.raises(InputError, match="--image-ids names or --image-ids as-written"):
        same(true, predictions)
    same(true, predictions, "--image-ids", "names")
    same(true, saved(predictions, ultralytics(truth, results, 1, file_name=True)))


def test_shifted_classes_that_are_all_valid_are_refused_not_switched(twins, same, score, tmp_path):
    truth, results = twins
    results[:] = [result for result in results if result["category_id"] > 1]
    shifted = [result | {"category_id": result["category_id"] - 1} for result in results]
    with pytest.raises(InputError, match="--class-ids from-0 or --class-ids as-written"):
        score(truth, shifted)
    assert score(truth, shifted, "--class-ids", "as-written")["map"] < 0.05
    same(
        saved(tmp_path / "t.json", truth),
        saved(tmp_path / "p.json", shifted),
        "--class-ids",
        "from-0",
    )


def test_a_model_that_guesses_its_classes_is_not_refused(twins, score):
    truth, results = twins
    assert score(truth, [r | {"category_id": 1 + n % 2} for n, r in enumerate(results)])["f1"] < 0.4


@pytest.mark.parametrize("shift", [0, 1])
def test_roboflows_root_is_no_class(twins, score, shift):
    truth, results = twins
    wanted = score(truth, results)
    root = {"id": 0, "name": "class 1", "supercategory": "none"}
    classes = [root, *(c | {"supercategory": "class 1"} for c in truth["categories"])]
    shifted = [result | {"category_id": result["category_id"] - shift} for result in results]
    assert score(truth | {"categories": classes}, shifted)["by_class"] == wanted["by_class"]


@pytest.mark.parametrize("by_cvat", [True, False])
def test_cvats_masks_are_objects_and_true_crowds_are_not(twins, score, by_cvat):
    truth, results = twins
    count = len(truth["annotations"])
    for label in truth["annotations"][::2]:
        label |= {"iscrowd": 1, "segmentation": {"size": [640, 800], "counts": [9, 9, 511982]}}
        label |= {"attributes": {"occluded": False}} if by_cvat else {}
    found = score(truth, results)
    assert found["truth"] == (count if by_cvat else count // 2)
    assert bool(found["notices"]) == by_cvat
    assert score(truth, results, "--iscrowd", "crowd")["truth"] == count // 2
    assert score(truth, results, "--iscrowd", "object")["truth"] == count


def test_a_rotated_photo_has_the_size_that_it_shows(twins, same, tmp_path):
    truth, results = twins
    yolo, _ = write_yolo(tmp_path, truth, results)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (640, 800)).save(yolo / "images/tray_1.jpg", exif=exif)
    predictions = saved(tmp_path / "p.json", ultralytics(truth, results, 0))
    same(yolo, predictions)
    shutil.rmtree(yolo / "images")
    with pytest.raises(InputError, match="Put the images beside its labels"):
        same(yolo, predictions)


def test_difficult_objects_do_not_count_and_an_image_needs_no_xml(twins, same, tmp_path):
    truth, results = twins
    truth["annotations"][0]["iscrowd"] = 1
    write_voc(tmp_path / "voc/Annotations", truth, truth["annotations"])
    write_images(tmp_path / "voc/JPEGImages", truth)
    (tmp_path / "voc/Annotations/tray_5.xml").unlink()
    assert "difficult" in same(tmp_path / "voc", write_voc(tmp_path / "p", truth, results))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 0,5 0,5 0,1 0,1", "not numbers"),
        ("0 0.5 0.5 0.1", "at least four"),
        ("0 320 240 50 50", "shares"),
        ("0 0.5 nan 0.1 0.1", "shares"),
        ("7 0.5 0.5 0.1 0.1", "no name"),
        ("0.5 0.5 0.5 0.1 0.1", "whole number"),
        ("0 0.5 0.5 0.1 0.1 0.9", "swapped"),
    ],
)
def test_a_broken_yolo_line_is_named(twins, same, tmp_path, line, message):
    yolo, predictions = write_yolo(tmp_path, *twins)
    (yolo / "labels/tray_2.txt").write_text(f"\ufeff0 0.5 0.5 0.1 0.1\r\n\r\n{line}")
    with pytest.raises(InputError, match=rf"tray_2\.txt, line 3: .*{message}"):
        same(yolo, predictions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<annotation>\n<object>", "line 2: it is not XML"),
        ("<annotation>\n<object><name>a</name></object></annotation>", "line 2: an object needs"),
        ("<annotation>\n<size><width>x</width></size></annotation>", "line 2: <width> must be"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "tray_1.xml">]><annotation>&e;</annotation>', "entities"),
    ],
)
def test_a_broken_voc_file_is_named(twins, same, tmp_path, text, message):
    voc = write_voc(tmp_path / "voc", twins[0], [])
    (voc / "tray_2.xml").write_text(text)
    with pytest.raises(InputError, match=rf"tray_2\.xml.*{message}"):
        same(voc, voc)


def test_vocs_own_layout_with_masks_and_one_listed_split(twins, same, tmp_path):
    truth, results = twins
    more = truth | {"images": [*truth["images"], truth["images"][0] | {"file_name": "more.jpg"}]}
    write_voc(tmp_path / "voc/Annotations", more, truth["annotations"])
    write_images(tmp_path / "voc/JPEGImages", more)
    write_images(tmp_path / "voc/SegmentationClass", more)
    (tmp_path / "voc/ImageSets/Main").mkdir(parents=True)
    (tmp_path / "voc/ImageSets/Main/test.txt").write_text("".join(f"tray_{n}\n" for n in range(24)))
    predictions = write_voc(tmp_path / "p", truth, results)
    assert "test split" in same(tmp_path / "voc", predictions)
    with pytest.raises(InputError, match="top folder"):
        same(tmp_path / "voc/Annotations", predictions, "--split", "test")


def test_the_nearest_class_names_count_and_an_image_may_be_called_test(twins, same, tmp_path):
    truth, results = twins
    yolo, _ = write_yolo(tmp_path, truth, results)
    backwards = truth | {"categories": truth["categories"][::-1]}
    predictions = write_yolo(tmp_path / "other", backwards, results)[1].rename(tmp_path / "p")
    shutil.copy(yolo / "data.yaml", tmp_path)
    (predictions / "classes.txt").write_text("class 3\nclass 2\nclass 1\n")
    same(yolo, predictions)
    for file in list(yolo.glob("*/tray_1.*")):
        file.rename(file.with_stem("test"))
    renamed = truth | {"annotations": results}
    renamed["images"][1]["file_name"] = "test.jpg"
    same(yolo, saved(tmp_path / "p.json", renamed))
    (yolo / "data.yaml").write_text("names: [a, b, c]")
    with pytest.raises(InputError, match="No class of"):
        same(yolo, tmp_path / "p.json")


def test_equal_confidences_are_ranked_by_the_numbers_in_the_names(twins, same, tmp_path):
    for result in twins[1]:
        result["score"] = round(result["score"], 1)
    same(*write_yolo(tmp_path, *twins))
