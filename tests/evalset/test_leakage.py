import io
import json
from unicodedata import normalize

import cv2
import numpy as np
import pytest
from PIL import Image

from headstart.errors import InputError
from headstart.files.suffixes import VIDEO_SUFFIXES
from tests.support.eval_sets import write_set
from tests.support.footage import Belt, Look
from tests.support.pictures import copies, saved, shot

BELT = Belt(Look(width=640, height=360), seed=0)
HELD_OUT, OTHER = shot(BELT, BELT.scene(0)), shot(BELT, BELT.scene(900))


@pytest.fixture
def check(run, tmp_path):
    """Writes the files, and checks them against a set of one frame from the episode clip_7."""

    def call(files, *arguments, status=1, episode="clip_7", frame=HELD_OUT):
        write_set(tmp_path / "set.json", [frame], episode)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        found = run("check-leakage", "set.json", *(arguments or ["train"]), "--json", status=status)
        problems = {leak["file"]: leak["how"] for leak in found["leaks"]}
        return problems | {unread["file"]: "unread" for unread in found["unread"]}

    return call


def test_a_copy_is_found_whatever_its_name(check, run):
    files = {"train/a.jpg": OTHER, "train/.deep/b.dat": HELD_OUT, "train/a.txt": b"0 1 1 1 1"}
    assert check(files) == {"train/.deep/b.dat": "identical"}
    assert "train/.deep/b.dat" in run("check-leakage", "set.json", "train", status=1)


def test_a_voc_split_names_its_images_without_suffix(check):
    split = "voc/ImageSets/Main/train.txt"
    files = {f"voc/JPEGImages/{name}": HELD_OUT for name in ("a.jpg", "x/b c.png", "val.jpg")}
    files |= {"voc/JPEGImages/d.jpg": OTHER, split: b"a -1\r\nx/b c\r\n\r\nd\r\ngone\r\n"}
    found = check(files, split)
    assert found == check(files, split, "--root", "voc")
    assert found == {
        f"{split}: a": "identical",
        f"{split}: x/b c": "identical",
        f"{split}: gone": "unread",
    }
    with_paths = {split: b"voc/JPEGImages/a.jpg"}
    assert check(with_paths, split) == {f"{split}: voc/JPEGImages/a.jpg": "identical"}


def test_a_data_yaml_is_not_read_as_a_list(check):
    with pytest.raises(InputError, match="describes several splits"):
        check({"data.yaml": b"train: images/train"}, "data.yaml")


def plain_shapes():
    """Compression rings around these, and nowhere else."""
    image = Image.new("RGB", (640, 480), "grey")
    for n, colour in enumerate(("red", "blue", "lime", "magenta")):
        image.paste(colour, (n * 141 + 9, n * 83 + 5, n * 160 + 20, n * 83 + 70))
    return saved(image, "PNG")


@pytest.mark.parametrize("frame", [HELD_OUT, plain_shapes()], ids=["belt", "shapes"])
def test_altered_copies_are_found(check, frame):
    files = {f"train/{name}": content for name, content in copies(frame).items()}
    assert check(files, frame=frame) == dict.fromkeys(files, "same_picture")


def test_other_frames_of_the_same_camera_pass(check):
    scenes = [BELT.scene(position) for position in (4, 8, 16, 32, 213, 640)]
    scenes.append(BELT.scene(0))
    scenes[-1][20:32, 300:312] += 50
    assert not check({f"train/{n}.jpg": shot(BELT, s) for n, s in enumerate(scenes)}, status=0)


def test_a_clean_frame_with_a_small_coloured_spot_is_no_copy(check):
    belt = Belt(Look(), seed=7)
    scene = belt.scene()
    files = {f"train/{n}.jpg": shot(belt, belt.with_defect(scene)) for n in range(8)}
    assert not check(files, frame=shot(belt, scene), status=0)


def test_a_hot_pixel_does_not_hide_the_12_bit_source_of_a_frame(check):
    grey = BELT.shoot(BELT.scene())[..., 0]
    deep = grey * np.uint16(16)
    deep[5, 5] = 65535
    files = {"train/a.tif": saved(Image.fromarray(deep), "TIFF")}
    assert check(files, frame=saved(Image.fromarray(grey))) == {"train/a.tif": "same_picture"}


def test_the_12_bit_colour_source_of_a_frame_is_found(check):
    frame = BELT.shoot(BELT.scene())
    shown, deep = (cv2.imencode(".png", p)[1].tobytes() for p in (frame, frame * np.uint16(16)))
    assert check({"train/a.png": deep}, frame=shown) == {"train/a.png": "same_picture"}


@pytest.mark.parametrize("format_", ["TIFF", "PNG", "WEBP"])
def test_every_page_of_a_file_is_checked(check, format_):
    other, held_out = (Image.open(io.BytesIO(content)) for content in (OTHER, HELD_OUT))
    pages = saved(other, format_, save_all=True, append_images=[held_out])
    assert check({"train/a.bin": pages}) == {"train/a.bin": "same_picture"}


def test_no_video_that_prune_reads_is_passed(check):
    videos = {f"train/belt{suffix}": b"G@" for suffix in (".ts", *VIDEO_SUFFIXES)}
    assert check(videos | {"train/a.jpg": OTHER}) == dict.fromkeys(videos, "unread")


def test_what_cannot_be_read_is_no_pass(check, tmp_path):
    files = {"train/cut.jpg": OTHER[:3000], "train/empty.PNG": b"", "train/more.zip": b"PK"}
    (tmp_path / "train").mkdir()
    (tmp_path / "train/gone.jpg").symlink_to("nowhere.jpg")
    fine = {"train/fine.jpg": OTHER, "train/._fine.jpg": b"\0\5\26\7"}
    assert check(files | fine) == dict.fromkeys([*files, "train/gone.jpg"], "unread")
    assert "train/more.zip" not in check({}, "train", "--ignore", "*.zip")


def test_linked_folders_are_followed_once(check, tmp_path):
    (tmp_path / "train").mkdir()
    (tmp_path / "train/linked").symlink_to(tmp_path / "pool")
    (tmp_path / "train/loop").symlink_to(tmp_path / "train")
    assert check({"pool/a.jpg": HELD_OUT}) == {"train/linked/a.jpg": "identical"}


@pytest.mark.parametrize(
    ("episode", "inside", "outside"),
    [
        ("clip_7", ["clip_7/a.jpg", "Clip_7-0001.jpg"], ["clip_70/a.jpg", "clip_1_7.jpg"]),
        ("clip_7.mp4", ["clip_7_0001.jpg"], ["clip_77.jpg"]),
        ("7", ["7/a.jpg", "clip07_1.jpg"], ["frame_7.jpg", "7.jpg"]),
    ],
)
def test_an_episode_is_found_in_paths(check, episode, inside, outside):
    found = check({f"train/{name}": OTHER for name in inside + outside}, episode=episode)
    assert found == {f"train/{name}": "episode" for name in inside}


@pytest.mark.parametrize(
    "manifest",
    [
        "# train\r\nimages/a.jpg\r\n\r\nimages\\b, 2.jpg\r\n",
        '\ufeffTraining frames\nlabel;file\nok;images/a.jpg\nok;"images/b, 2.jpg"\n;\n',
        "images/a.jpg 3\nimages/b, 2.jpg 17\n",
        json.dumps({"images": [{"file_name": "a.jpg"}, {"file_name": "b, 2.jpg"}]}),
        json.dumps(
            [{"data": {"photo": f"/data/local-files/?d=images/{n}.jpg"}} for n in ("a", "b, 2")]
        ),
        '{"image": "images/a.jpg"}\n{"image": "images/b, 2.jpg"}\n',
    ],
)
def test_manifests(check, manifest):
    files = {"data/images/a.jpg": HELD_OUT, "data/images/b, 2.jpg": OTHER}
    found = check(files | {"data/list": manifest.encode()}, "data/list")
    assert [(name[-5:], how) for name, how in found.items()] == [("a.jpg", "identical")]


def test_a_manifest_can_state_the_episode_and_must_name_real_files(check):
    files = {"a.jpg": OTHER, "list.csv": b"File,Clip\na.jpg,clip_7\nlost.jpg,clip_8\n"}
    assert check(files, "list.csv") == {
        "list.csv: a.jpg": "episode",
        "list.csv: lost.jpg": "unread",
    }


@pytest.mark.parametrize("listed", ["NFC", "NFD"])
@pytest.mark.parametrize(("folder", "file"), [("NFC", "NFC"), ("NFD", "NFD"), ("NFC", "NFD")])
def test_a_listed_file_is_found_however_its_accents_are_written(check, listed, folder, file):
    name = normalize(listed, "Köln/café.jpg")
    stored = f"{normalize(folder, 'Köln')}/{normalize(file, 'café.jpg')}"
    files = {stored: HELD_OUT, "list.txt": name.encode()}
    assert check(files, "list.txt") == {f"list.txt: {name}": "identical"}


def test_a_path_that_starts_with_a_hash_is_no_comment(check):
    files = {"a.jpg": OTHER, "#2/b.jpg": HELD_OUT, "list.txt": b"# train\n#\na.jpg\n#2/b.jpg"}
    assert check(files, "list.txt") == {"list.txt: #2/b.jpg": "identical"}


def test_a_manifest_with_no_list_is_bad_input(check):
    with pytest.raises(InputError, match="is not a list"):
        check({"list.json": b'{"images": 5}'}, "list.json")


def test_nothing_to_check_is_bad_input(check):
    with pytest.raises(InputError, match="no image"):
        check({"train/labels.txt": b"0"})


def test_a_set_that_was_edited_is_refused(run, tmp_path):
    path = write_set(tmp_path / "set.json", [HELD_OUT], "clip_7")
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True), "utf-16")
    run("verify", "set.json")
    run("verify", "set.json", "--sha256", "0" * 64, status=1)
    path.write_text(path.read_text("utf-16").replace("clip_7", "clip_8"))
    assert "hash is wrong" in run("verify", "set.json", status=1)
    with pytest.raises(InputError, match="changed after the freeze"):
        run("check-leakage", "set.json", ".")


def filmed(tmp_path, suffix, scenes):
    path = tmp_path / f"film{suffix}"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, (640, 360))
    for position in scenes:
        writer.write(cv2.cvtColor(BELT.shoot(BELT.scene(position)), cv2.COLOR_RGB2BGR))
    writer.release()
    return path.read_bytes()


@pytest.mark.parametrize("suffix", [".mp4", ".ts", ".avi"])
def test_videos_are_looked_into(check, run, tmp_path, suffix):
    leaky, clean = (filmed(tmp_path, suffix, [300, 200, last, 400]) for last in (0, 100))
    files = {f"train/leaky{suffix}": leaky, f"train/clean{suffix}": clean}
    assert check(files) == {f"train/leaky{suffix}": "same_picture"}
    assert f"leaky{suffix}, frame 2, shows" in run("check-leakage", "set.json", "train", status=1)


def test_a_video_that_is_cut_off_is_no_pass(check, tmp_path):
    whole = filmed(tmp_path, ".avi", range(100, 1600, 50))
    assert check({"train/a.avi": whole[: len(whole) // 2]}) == {"train/a.avi": "unread"}


def test_every_file_that_is_not_checked_is_named(check, run):
    files = {
        "train/a.jpg": OTHER,
        "train/a.txt": b"0 1 1 1 1",
        "train/frames.pak": b"\1" + HELD_OUT,
    }
    assert check(files) == {"train/frames.pak": "unread"}
    assert "Passed" not in run("check-leakage", "set.json", "train", status=1)
    found = run("check-leakage", "set.json", "train", "--ignore", "*.pak", "--json")
    assert (found["skipped"], found["ignored"]) == (["train/a.txt"], ["train/frames.pak"])
    said = run("check-leakage", "set.json", "train", "--ignore", "*.pak")
    assert "train/a.txt" in said
    assert "train/frames.pak" in said


@pytest.mark.parametrize("test", ["test", "test.txt", "test/clip.mp4"])
def test_any_two_folders_or_lists(check, run, tmp_path, test):
    files = {
        "test/a.jpg": HELD_OUT,
        "test/a.txt": b"",
        "test/clip.mp4": filmed(tmp_path, ".mp4", [500, 0]),
        "test.txt": b"test/a.jpg\n",
        "train/own.jpg": OTHER,
        "train/own.txt": b"",
    }
    check(files, status=0)
    assert run("check-leakage", test, "train", "--json")["checked"] == 1
    (tmp_path / "train/x.jpg").write_bytes(copies(HELD_OUT)["half"])
    (leak,) = run("check-leakage", test, "train", "--json", status=1)["leaks"]
    assert leak["file"] == "train/x.jpg"
    assert leak["eval_file"].endswith(("test/a.jpg", "test/clip.mp4, frame 1"))


def test_a_test_file_that_cannot_be_read_is_no_pass(check, run):
    check({"test/a.jpg": HELD_OUT, "test/b.jpg": HELD_OUT[:900], "train/a.jpg": OTHER}, status=0)
    (unread,) = run("check-leakage", "test", "train", "--json", status=1)["unread"]
    assert unread["file"] == "test/b.jpg"
    with pytest.raises(InputError, match=r"no picture that can be read.*cut off"):
        run("check-leakage", "test/b.jpg", "train")


def test_copies_are_found_among_many_frames_of_one_camera(run, tmp_path):
    belt = Belt(Look(width=320, height=180, defect_contrast=90), seed=2)
    frames = [shot(belt, belt.with_defect(belt.scene())) for _ in range(120)]
    altered = {f"{n} {k}": copy for n in (7, 60, 113) for k, copy in copies(frames[n]).items()}
    for folder, files in (("test", dict(enumerate(frames))), ("train", altered)):
        (tmp_path / folder).mkdir()
        for name, content in files.items():
            (tmp_path / folder / f"{name}.jpg").write_bytes(content)
    assert len(run("check-leakage", "test", "train", "--json", status=1)["leaks"]) == len(altered)
