import copy
import json
import random
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import pytest
import shapely
from label_studio_sdk.converter.brush import mask2rle
from msgspec.structs import replace
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from headstart.errors import InputError
from headstart.metrics import scorer
from headstart.metrics.evaluation import ClassScore, differences
from headstart.metrics.labels import LabeledImage, LabelSet
from headstart.metrics.measures import EvalOptions
from headstart.metrics.task_files import results_of
from tests.support.build import annotation, box, prediction
from tests.support.coco import coco_files
from tests.support.damage import damaged, damaged_tasks

SIZE = {"original_width": 200, "original_height": 100}


def reference(truth, results, kind="bbox"):
    true = COCO()
    true.dataset = copy.deepcopy(truth)
    true.createIndex()
    run = COCOeval(true, true.loadRes(copy.deepcopy(results)), kind)
    run.evaluate()
    run.accumulate()
    run.summarize()
    return run


def dataset(*boxes, images=2):
    return {
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "width": 200, "height": 100}
            for n in range(1, images + 1)
        ],
        "categories": [{"id": 0, "name": "car"}, {"id": 5, "name": "dog"}],
        "annotations": [found | {"id": n} for n, found in enumerate(boxes)],
    }


def detection(bbox=(20, 10, 40, 20), image=1, category=0, **more):
    return {"image_id": image, "category_id": category, "bbox": bbox, **more}


def tasks(*frames, prefix="/data/upload/1/0a1b2c3d-"):
    """Each frame is its true and its predicted results."""
    return [
        {
            "id": n,
            "data": {"image": f"{prefix}{n}.jpg", "camera": "north"},
            "annotations": [annotation(n, true)],
            "predictions": [prediction(n, predicted)],
        }
        for n, (true, predicted) in enumerate(frames, 1)
    ]


def result(type_, name="label", **value):
    return {"type": type_, "from_name": name, "to_name": "image", "value": value, **SIZE}


@pytest.mark.parametrize(("classes", "strays"), [(1, 130), (6, 5)])
def test_map_equals_pycocotools(score, classes, strays):
    truth, results = coco_files(40, classes, strays)
    truth["images"].reverse()
    truth["categories"].append({"id": 99, "name": "never seen"})
    results.append(results[0] | {"category_id": 77})
    found, expected = score(truth, results), reference(truth, results)
    assert [found["map"], found["map50"]] == pytest.approx(expected.stats[:2], abs=1e-9)
    first = next(row for row in found["by_class"] if row["class"] == "class 1")
    assert first["map"] == pytest.approx(expected.eval["precision"][:, :, 0, 0, 2].mean())
    assert bool(found["capped_images"]) == (strays > 100)
    around = found["intervals"]["map"]
    assert around["low"] < found["map"] < around["high"]


def test_a_box_of_negative_size_overlaps_nothing_as_in_pycocotools(score):
    truth, results = coco_files(10, 2, 1)
    for found in truth["annotations"][::5] + results[::4]:
        found["bbox"][2] *= -1
    found = score(truth, results)
    assert found["map"] == pytest.approx(reference(truth, results).stats[0], abs=1e-9)
    assert "negative width or height" in found["notices"][0]
    assert score(dataset(detection()), [detection((60, 10, -40, 20))])["f1"] == 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("form", ["bbox", "segmentation", "keypoints", "tasks"])
def test_a_damaged_file_is_scored_or_refused(score, form):
    rng, scored = random.Random(1), 0
    truth, results = coco_files(2, 2, 1)
    for found in truth["annotations"] + results:
        x, y, width, height = found["bbox"]
        shapes = {"segmentation": [[x, y, x + width, y, x, y + height]], "keypoints": [x, y, 2]}
        found[form] = shapes.get(form, found["bbox"])
    for _ in range(300):
        some = list(damaged_tasks(rng, 1))
        files = (some, some) if form == "tasks" else damaged(rng, [truth, results])
        with suppress(InputError):
            assert 0 <= score(*files)["f1"] <= 1
            scored += 1
    assert scored > 20


def test_an_image_size_that_cannot_be_is_no_size(score):
    shape = result("polygonlabels", points=[[0, 0], [9, 0], [0, 9]], polygonlabels=["car"])
    both = tasks(([shape | {"original_width": "inf"}], [shape]))
    assert score(both, both)["map"] == pytest.approx(1)


def test_annotation_id_0_and_loose_fields_change_nothing(score):
    truth = dataset(detection(area=None, segmentation=[], ignore=0))
    truth |= {"info": {"year": "", "version": 1}, "licenses": [{"id": ""}]}
    del truth["images"][0]["file_name"]
    found = score(truth, [detection(image="1", score=0.9)])
    assert (found["map"], found["map50"], found["f1"]) == pytest.approx((1, 1, 1))


@pytest.mark.parametrize(
    "renumber", [lambda n: n - 1, lambda n: n % 5, str], ids=["0", "2", "text"]
)
def test_annotation_ids_change_nothing(score, renumber):
    truth, results = coco_files(6, 2, 1)
    expected = score(truth, results)
    assert expected["map"] == pytest.approx(reference(truth, results).stats[0], abs=1e-9)
    for found in truth["annotations"]:
        found["id"] = renumber(found["id"])
    assert score(truth, results) == expected


@pytest.mark.parametrize("padding", [0, 2**20])
def test_what_pycocotools_reads_is_read(score, padding):
    info = {"note": "x" * padding, "version": float("nan"), "source_task": 3, "data": None}
    truth = dataset(detection(category=-1)) | {"categories": [{"id": -1}], "info": info}
    found = score(truth, [detection(category=-1, score=0.9, data={})])
    assert (found["map"], found["f1"], found["notices"]) == (pytest.approx(1), 1, [])


@pytest.mark.parametrize("form", ["{}\n{}", '{{"tasks": [{}, {}]}}'], ids=["lines", "page"])
def test_tasks_that_are_not_in_a_list(run, form):
    both = tasks(([box()], [box()]), ([box()], []))
    Path("t.json").write_text(form.format(*map(json.dumps, both)))
    assert run("score", "--truth", "t.json", "--predictions", "t.json", "--json")["recall"] == 0.5


@pytest.mark.parametrize("truth", [dataset(detection()), tasks(([box()], []))])
def test_no_detections_score_0(score, truth):
    found = score(truth, [])
    assert [found[name] for name in ("map", "map50", "recall", "f1")] == [0] * 4
    assert found["precision"] is None
    assert "precision" not in found["intervals"]


def test_with_no_true_region_there_is_no_map(score):
    found = score(dataset(), [detection()])
    assert (found["map"], found["precision"], found["predicted"]) == (None, 0, 1)
    assert found["recall"] is None


def test_a_class_has_no_recall_without_truth_and_no_precision_without_predictions(score, run):
    found = score(dataset(detection()), [detection((150, 70, 9, 9), category=5)])
    assert [(c["precision"], c["recall"]) for c in found["by_class"]] == [(None, 0), (0, None)]
    shown = run("score", "--truth", "truth.json", "--predictions", "predictions.json")
    rows = {row[0]: row[-3:] for row in map(str.split, shown.splitlines()) if row}
    assert (rows["car"], rows["dog"]) == (["–", "0.0%", "0.0%"], ["0.0%", "–", "0.0%"])


def test_a_stored_recall_of_nothing_is_read_as_null():
    stored = {"class": "dog", "truth": 0, "predicted": 1, "correct": 0}
    row = msgspec.convert(stored | {"precision": 0, "recall": 0, "f1": 0}, ClassScore)
    assert (row.precision, row.recall) == (0, None)


@pytest.mark.parametrize(
    ("unknown", "said"),
    [
        ([41, 41], "has no category 41, so its detections"),
        ([41, 7, 7], "lacks 2 of the predicted categories (7, 41), so their"),
        (range(10, 42), "lacks 32 of the predicted categories (10, 11, 12, "),
        (range(10, 42), ", 19 and 22 more)"),
    ],
)
def test_the_note_counts_every_unknown_category(score, unknown, said):
    found = score(dataset(detection()), [detection(category=id_) for id_ in (0, *unknown)])
    assert said in " ".join(found["notices"])


def test_precision_and_recall_by_class(score):
    crowd = detection((100, 0, 100, 100), iscrowd=1)
    truth = dataset(detection(), detection(image=2), detection(image=2, category=5), crowd)
    results = [
        detection((22, 10, 40, 20), score=0.9),
        detection(score=0.8),  # a second one on the same car
        detection((150, 10, 20, 20), score=0.8),  # in the crowd
        detection(image=2, category=5, score=0.2),
    ]
    found = score(truth, results)
    assert (found["truth"], found["predicted"], found["correct"]) == (3, 3, 2)
    assert [(c["class"], c["precision"], c["recall"]) for c in found["by_class"]] == [
        ("car", 0.5, 0.5),
        ("dog", 1, 1),
    ]
    sure = score(truth, results, "--confidence-threshold", 0.5)
    assert (sure["f1"], sure["map"]) == (0.4, found["map"])


def test_the_cap_is_named_and_can_be_raised(score):
    crowded = [detection((n % 15 * 12, n // 15 * 10, 10, 8), score=0.9) for n in range(150)]
    capped, whole = (score(dataset(*crowded), crowded, *o) for o in ((), ("--max-detections", 300)))
    assert capped["map"] == pytest.approx(67 / 101)
    assert "--max-detections" in capped["notices"][0]
    assert (whole["map"], whole["capped_images"], whole["notices"]) == (pytest.approx(1), 0, [])


def test_masks_equal_pycocotools(score):
    truth, results = coco_files(10, 2, 1)
    for found in truth["annotations"] + results:
        x, y, width, height = found["bbox"]
        found["segmentation"] = [[x, y, x + width, y, x, y + height]]
    for found in results:
        encoded = coco_mask.frPyObjects(found["segmentation"], 640, 640)[0]
        found["segmentation"] = encoded | {"counts": encoded["counts"].decode()}
        del found["bbox"]
    found = score(truth, results)
    assert found["mask_map"] == pytest.approx(reference(truth, results, "segm").stats[0], abs=1e-9)
    assert found["map"] == pytest.approx(reference(truth, results).stats[0], abs=1e-9)


def test_both_formats_give_the_same_scores(score):
    in_percent = tasks(
        ([box(**SIZE)], [box(x=12, score=0.9), box(x=60, label="dog", score=0.5)]),
        ([box(label="dog", **SIZE)], [box(label="dog", score=0.4)]),
    )
    truth = dataset(detection(), detection(image=2, category=5))
    results = dataset(
        detection((24, 10, 40, 20), score=0.9),
        detection((120, 10, 40, 20), category=5, score=0.5),
        detection(image=2, category=5, score=0.4),
    )
    for true in (truth, in_percent):
        for predicted in (results, in_percent):
            found = score(true, predicted)
            assert (found["map"], found["map50"], found["f1"]) == pytest.approx((0.6, 0.75, 0.8))


TRIANGLE, ITS_OTHER_HALF = [20, 10, 60, 10, 20, 50], [60, 50, 60, 10, 20, 50]


def in_every_format(points):
    """One region on one image, as a polygon and as a mask, in Label Studio's form and COCO's."""
    encoded = coco_mask.frPyObjects([points], 100, 200)[0]
    percent = (np.reshape(points, (-1, 2)) / [2, 1]).tolist()
    drawn = [
        result("polygonlabels", points=percent, polygonlabels=["car"]),
        result("brushlabels", rle=mask2rle(coco_mask.decode(encoded) * 255), brushlabels=["car"]),
    ]
    shapes = [points], encoded | {"counts": encoded["counts"].decode()}
    return [tasks(([one], [one])) for one in drawn] + [
        dataset(detection((20, 10, 40, 40), segmentation=shape), images=1) for shape in shapes
    ]


@pytest.mark.parametrize(("points", "f1"), [(TRIANGLE, 1), (ITS_OTHER_HALF, 0)])
def test_a_shape_scores_the_same_in_every_format(score, points, f1):
    for truth in in_every_format(TRIANGLE):
        for predicted in in_every_format(points):
            found = score(truth, predicted)
            assert (found["f1"], found["map50"]) == pytest.approx((f1, 1))


def test_polygons_in_pieces_are_matched_as_shapely_measures_them(score):
    rng = np.random.default_rng(0)
    true = [rng.uniform(0, 90, (n % 3 + 1, 10)) for n in range(300)]  # most cross themselves
    guessed = [rings + rng.normal(0, 5, rings.shape) for rings in true]

    def whole(rings):
        pieces = shapely.polygons(rings.reshape(-1, 5, 2))
        return shapely.union_all(shapely.make_valid(pieces, method="structure"))

    def rows(shapes):
        return [detection((), n, segmentation=rings.tolist()) for n, rings in enumerate(shapes, 1)]

    pairs = zip(map(whole, true), map(whole, guessed), strict=True)
    correct = sum((a & b).area >= (a | b).area / 2 for a, b in pairs)
    assert 50 < correct < 250
    assert score(dataset(*rows(true), images=300), rows(guessed))["correct"] == correct


def test_a_box_meets_a_segment_by_its_bounds_in_every_format(score):
    boxes = (
        tasks(([], [box(x=10, y=10, width=20, height=40)])),
        dataset(detection((20, 10, 40, 40))),
    )
    assert {score(t, p)["f1"] for t in in_every_format(TRIANGLE) for p in boxes} == {1}


def test_rotated_boxes_are_matched_by_their_shapes(score):
    def plank(x, rotation):
        return box(x=x, y=10, width=40, height=2, rotation=rotation, **SIZE)

    both = tasks(([plank(10, 45)], [plank(10, 45)]), ([plank(10, 45)], [plank(38, 135)]))
    assert score(both, both)["f1"] == 0.5


def test_a_wrong_attribute_makes_a_region_wrong(score):
    def parked(state):
        return [
            box(**SIZE) | {"id": "a"},
            result("choices", "state", choices=[state]) | {"id": "a"},
        ]

    both = tasks(*[(parked("ok"), p) for p in (parked("ok"), parked("torn"), [box()], [box()])])
    assert score(both, both)["f1"] == 0.75


def test_scores_under_other_rules_are_not_compared():
    region = result("polygonlabels", points=[[0, 0], [9, 0], [0, 9]], polygonlabels=["car"])
    labels = LabelSet([LabeledImage(regions=results_of([region]))])
    now = scorer.score(labels, labels, EvalOptions())
    assert {"map", "f1"} <= differences(now, now).keys()
    for other in (
        replace(now, matched_by=None),
        scorer.score(labels, labels, EvalOptions(100, 0.5)),
    ):
        assert differences(other, now).keys() == {"map", "map50", "mask_map"}


def test_tasks_are_paired_by_their_image_and_not_by_their_id(score):
    frames = ([box()], [box()]), ([box(x=50)], [box(x=50)])
    elsewhere = tasks(*frames, prefix="s3://bucket/")
    elsewhere[0]["id"], elsewhere[1]["id"] = 2, 1
    assert score(tasks(*frames), elsewhere)["f1"] == 1
    assert score(tasks(*frames), [prediction(9, [box(x=50)], task=2)])["recall"] == 0.5


def test_another_cameras_frame_does_not_stand_in(score):
    truth = tasks(([box()], []), prefix="/data/local-files/?d=site/cam1/")
    right = tasks(([], [box()]), prefix="cam1/")
    found = score(truth, right + tasks(([], [box(x=70)]), prefix="cam2/"))
    assert found["f1"] == 1
    assert "Left out of the predictions: 1 entry" in found["notices"][0]


def test_brush_masks_are_compared_pixel_by_pixel(score):
    def brush(left):
        painted = np.zeros((100, 200), np.uint8)
        painted[10:20, left : left + 9] = 255
        return result("brushlabels", format="rle", rle=mask2rle(painted), brushlabels=["car"])

    found = score(*[tasks(([brush(50)], [brush(52)]))] * 2)  # they overlap by 7/11
    assert (found["mask_map"], found["map"], found["f1"]) == pytest.approx((0.3, 0.3, 1))


def test_every_point_of_a_long_polygon_counts(score):
    """A comb: with every other point left out, it would have no teeth."""
    teeth = [[10 + n / 10, 10 if n % 2 else 80] for n in range(301)]
    points = [*teeth, [40, 90], [10, 90]]
    comb = result("polygonlabels", points=points, polygonlabels=["car"])
    truth = dataset(detection((20, 10, 60, 80)), images=1)
    assert score(truth, tasks(([comb], [comb])))["map"] == pytest.approx(1)


def test_keypoints_get_a_pixel_error_and_choices_an_accuracy(score):
    def frame(x, choice):
        point = result("keypointlabels", x=x, y=50, keypointlabels=["tip"])
        return [point, result("choices", "state", choices=[choice])]

    both = tasks((frame(10, "ok"), frame(11, "ok")), (frame(10, "ok"), frame(15, "torn")))
    found = score(both, both)
    assert (found["pixel_error"], found["accuracy"], found["f1"]) == pytest.approx((6, 0.5, 0.5))
    assert found["map"] is None
    true, guessed = detection(keypoints=[5, 5, 2, 0, 0, 0]), detection(keypoints=[8, 9, 1, 7, 7, 1])
    assert score(dataset(true), [guessed])["pixel_error"] == 5


def test_a_perfect_score_on_few_images_is_not_certain(score):
    boxes = [detection(image=n) for n in range(1, 31)]
    truth = dataset(*boxes, images=30)
    assert score(truth, boxes)["intervals"]["map"] == {"low": pytest.approx(0.884, 1e-3), "high": 1}
    assert score(truth, [])["intervals"]["f1"] == {"low": 0, "high": pytest.approx(0.1157, 1e-3)}


def test_an_interval_near_1_reaches_further_down_than_up(score):
    boxes = [detection(image=n) for n in range(1, 41)]
    found = score(dataset(*boxes, images=40), boxes[3:])
    low, high = found["intervals"]["recall"].values()
    assert found["recall"] - low > 1.3 * (high - found["recall"]) > 0


def test_the_paired_difference_tells_a_gain_from_noise(score):
    truth, results = coco_files(100, 3, 1)

    def change(old, new):
        Path("old.json").write_text(json.dumps(old))
        return score(truth, new, "--baseline", "old.json")["difference"]["map"]

    assert change(results, results) == {"change": 0, "low": 0, "high": 0}
    noise = change(results[::2], results[1::2])
    assert noise["low"] < 0 < noise["high"]
    assert change([r for n, r in enumerate(results) if n % 20], results)["low"] > 0


@pytest.mark.parametrize(
    ("truth", "predictions", "message"),
    [
        (dataset(detection()), [detection(image=9)], "image 9"),
        (dataset(detection()), [detection((1, 2, 3))], "bbox of four numbers"),
        (dataset(detection()), [detection((1, 2, 3, 1e308))], "bbox of four numbers"),
        (dataset(detection()), [detection(None)], "bbox of four numbers"),
        (dataset(detection()), [detection((0.1, 0.1, 0.2, 0.2))], "in pixels"),
        ([detection()], dataset(detection()), "swapped"),
        (dataset(images=0), [], "no images"),
        (tasks(([box()], [])), [detection()], "only ids"),
        (tasks(([box()], [])), tasks(([], []), prefix="other-"), "No image"),
        (tasks(([box()], [])), [{"id": 1, "predictions": [4]}], "only the ids"),
        (
            tasks(([box()], [])),
            [{"id": 1, "predictions": [prediction(1, [], v) for v in "ab"]}],
            "--model-version",
        ),
    ],
)
def test_bad_input_names_its_cause(score, truth, predictions, message):
    with pytest.raises(InputError, match=message):
        score(truth, predictions)


def test_the_terminal_shows_the_scores(score, run):
    score(dataset(detection(), detection(image=2)), [detection()])
    shown = run("score", "--truth", "truth.json", "--predictions", "predictions.json")
    assert "66.7%" in shown
    assert "car" in shown
