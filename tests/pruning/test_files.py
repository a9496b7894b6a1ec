import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from headstart.cli.prune import prune as command
from headstart.errors import InputError
from tests.support.footage import Belt, Look, unshown_frames

CAMERA = Look(width=160, height=120)


def snapshot(folder):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


def test_unreadable_files_are_listed_and_the_run_goes_on(still, prune):
    whole = (still / "cam1/frame_5.jpg").read_bytes()
    png = cv2.imencode(".png", cv2.imread(str(still / "cam1/frame_5.jpg")))[1].tobytes()
    broken = {"frame_0.jpg": b"", "frame_5.jpg": whole[:-900], "frame_6.png": png[:-900]}
    for name, content in {**broken, "notes.txt": b"x", "._frame_1.jpg": b"x"}.items():
        (still / "cam1" / name).write_bytes(content)
    Image.new("1", (9000, 9000)).save(still / "cam2/large.png")
    manifest = prune(still)
    assert [entry["path"] for entry in manifest["unreadable"]] == [
        *(f"cam1/{name}" for name in broken),
        "cam2/large.png",
    ]
    assert manifest["unreadable"][-1]["cause"] == "larger than 64 megapixels"
    assert manifest["kept"] == ["cam1/frame_1.jpg", "cam2/frame_0.jpg"]
    assert manifest["summary"]["skipped_files"] == 2


@pytest.mark.parametrize("scale", [1, 16, 257], ids=["8 bits", "12 in 16", "16 bits"])
@pytest.mark.parametrize("channels", [1, slice(None)], ids=["grey", "colour"])
def test_a_defect_is_seen_at_any_depth(tmp_path, prune, scale, channels):
    camera = Belt(CAMERA, 0)
    (tmp_path / "f").mkdir()
    for frame in range(6):
        scene = camera.scene()
        scene[50:60, 50:60] += 20 * (frame == 4)
        pixels = camera.shoot(scene)[:, :, channels] * (np.uint16(scale) if scale > 1 else 1)
        cv2.imwrite(str(tmp_path / f"f/{frame}.PNG"), pixels)
    assert prune(tmp_path / "f")["kept"] == ["0.PNG", "4.PNG"]


def test_rotation_is_applied_and_a_new_size_is_a_change(still, prune):
    with Image.open(still / "cam1/frame_5.jpg") as image:
        exif = Image.Exif()
        exif[0x0112] = 6
        turned, smaller = image.transpose(Image.Transpose.ROTATE_90), image.resize((3, 2))
    turned.save(still / "cam1/frame_5.jpg", exif=exif, quality=98)
    smaller.save(still / "cam2/frame_5.jpg")
    assert prune(still)["kept"] == ["cam1/frame_0.jpg", "cam2/frame_0.jpg", "cam2/frame_5.jpg"]


def test_a_video(tmp_path, prune):
    camera = Belt(CAMERA, 0)
    writer = cv2.VideoWriter(
        str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 9, (160, 120)
    )
    for frame in range(30):
        scene = camera.scene()
        scene[50:60, 50:60] = 250 if frame == 17 else 0
        writer.write(camera.shoot(scene))
    writer.release()
    manifest = prune(tmp_path / "a.avi", "--output", tmp_path / "out")
    assert manifest["kept"] == ["a_000000.jpg", "a_000017.jpg"]
    assert cv2.imread(str(tmp_path / "out/a_000017.jpg"))[55, 55].min() > 200
    again = prune(tmp_path / "a.avi", "--keep", "a_000005.jpg", "--review", tmp_path / "r.html")
    assert (again["summary"]["measurements_reused"], len(again["kept"])) == (30, 3)

    whole = (tmp_path / "a.avi").read_bytes()
    (tmp_path / "a.avi").write_bytes(whole[: len(whole) // 2])
    assert "announces 30 frames" in prune(tmp_path / "a.avi")["warnings"][0]
    (tmp_path / "a.avi").write_bytes(b"nothing")
    with pytest.raises(InputError, match="cannot be read as a video"):
        prune(tmp_path / "a.avi")


def test_outputs_hold_the_kept_frames_and_leave_the_source_alone(still, prune, tmp_path):
    (still / "cam2").rename(still / "cam #2")
    before = snapshot(still)
    out, tasks = tmp_path / "out", tmp_path / "tasks.json"
    kept = prune(still, "--output", out, "--tasks", tasks, "--review", tmp_path / "r.html")["kept"]
    assert {path: path.read_bytes() for path in out.rglob("*.jpg")} == {
        out / name: (still / name).read_bytes() for name in kept
    }
    prefix = "/data/local-files/?d=out"
    assert json.loads(tasks.read_text()) == [
        {"data": {"image": f"{prefix}/cam%20%232/frame_0.jpg"}, "meta": {"camera": "cam #2"}},
        {"data": {"image": f"{prefix}/cam1/frame_0.jpg"}, "meta": {"camera": "cam1"}},
    ]
    assert snapshot(still) == before


@pytest.mark.parametrize("option", ["--output", "--tasks", "--review"])
def test_nothing_is_overwritten_or_written_into_the_source(still, prune, tmp_path, option):
    (tmp_path / "link").symlink_to(still)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes").write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="in the source"):
        prune(still, option, tmp_path / "link/new")
    with pytest.raises(InputError, match="already exists"):
        prune(still, option, tmp_path / ("mine" if option == "--output" else "mine/notes"))
    assert snapshot(tmp_path) == before


def test_the_counts_show_names_as_text(still):
    (still / "cam2").rename(still / "[red]\x1b[2J:smile:")
    output = CliRunner().invoke(command, [str(still), "--no-cache"]).stdout
    assert output.startswith("Keep 2 of 24 frames (8%).")
    assert "[red] [2J:smile:" in output


def record(path, scenes):
    camera = Belt(CAMERA, len(path.name))
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 9, (160, 120))
    for position in scenes:
        writer.write(camera.shoot(camera.scene(position)))
    writer.release()


def test_a_folder_of_videos_and_images(still, prune, tmp_path):
    record(still / "day/a.avi", [0] * 4 + [50] * 4)
    record(still / "day/a.mov", [90] * 3)
    (still / "z.avi").write_bytes((still / "day/a.avi").read_bytes())
    (still / "broken.mp4").write_bytes(b"nothing")
    manifest = prune(still, "--output", tmp_path / "out", "--review", tmp_path / "r.html")
    clips = ["day/a_000000.jpg", "day/a_000004.jpg", "day/a.mov_000000.jpg"]
    assert manifest["kept"] == ["cam1/frame_0.jpg", "cam2/frame_0.jpg", *clips]
    assert manifest["frames"]["z_000006.jpg"]["stand_in"] == "day/a_000004.jpg"
    assert "broken.mp4 cannot be read as a video" in manifest["warnings"][0]
    assert all(cv2.imread(str(tmp_path / "out" / name)).shape == (120, 160, 3) for name in clips)
    assert prune(still)["summary"]["measurements_reused"] == 24 + 8 + 3 + 8


def test_tasks_point_only_to_frames_that_a_browser_shows(tmp_path, prune):
    source, out, tasks = tmp_path / "f", tmp_path / "out", tmp_path / "tasks.json"
    shown = unshown_frames(source)
    with pytest.raises(InputError, match=r"cannot show .*Add --output"):
        prune(source, "--tasks", tasks)
    prune(source, "--tasks", tasks, "--output", out)
    names = [task["data"]["image"].rpartition("/")[2] for task in json.loads(tasks.read_text())]
    assert names == ["0.tif.png", "1.pgm.png", "2.ppm.png", "3.png"]
    for name, pixels in zip(names, shown, strict=True):
        with Image.open(out / name) as image:
            assert (image.format, image.mode) == ("PNG", "RGB")
            assert np.abs(np.asarray(image, float)[..., 0] - pixels).max() <= 1

    prune(source, "--output", tmp_path / "for training")
    assert (tmp_path / "for training/3.png").read_bytes() == (source / "3.png").read_bytes()
