import json

import cv2
import pytest
from click.testing import CliRunner

from headstart.cli import headstart
from headstart.errors import InputError
from tests.support.build import annotation, box
from tests.support.eval_sets import write_set
from tests.support.footage import Belt, Look
from tests.support.pictures import copies, shot

BELT = Belt(Look(width=320, height=180), seed=0)


def test_an_eval_sets_frames_and_episodes_stay_out_of_the_output(prune, tmp_path):
    frames = [shot(BELT, BELT.scene(n * 40)) for n in range(4)]
    files = {f"cam/{n}.jpg": frame for n, frame in enumerate(frames[:3])}
    files |= {"cam/smaller.jpg": copies(frames[1])["half"], "clip_7/0.jpg": frames[3]}
    for name, content in files.items():
        (tmp_path / "footage" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "footage" / name).write_bytes(content)
    eval_set = write_set(tmp_path / "set.json", [frames[1]], "clip_7")
    labels = {"data": {"image": "cam/smaller.jpg"}, "annotations": [annotation(1, [box()])]}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    given = "--eval-set", eval_set, "--labels", tmp_path / "labels.json"
    found = prune(tmp_path / "footage", *given, "--output", tmp_path / "kept")
    assert found["warnings"][-1].startswith("cam/smaller.jpg has a rare class")
    held_out = {path for path, frame in found["frames"].items() if frame["held_out"]}
    assert held_out == {"cam/1.jpg", "cam/smaller.jpg", "clip_7/0.jpg"}
    check = ["eval", "check-leakage", str(eval_set), str(tmp_path / "kept")]
    assert "Passed: 2 files" in CliRunner().invoke(headstart, check).stdout


def test_they_are_found_in_a_video(prune, tmp_path):
    frames = [BELT.shoot(BELT.scene(n * 40)) for n in range(4)]
    video = cv2.VideoWriter(
        str(tmp_path / "belt.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (320, 180)
    )
    for frame in frames:
        video.write(frame)
    video.release()
    eval_set = write_set(tmp_path / "set.json", [cv2.imencode(".png", frames[2])[1].tobytes()])
    found = prune(tmp_path / "belt.avi", "--eval-set", eval_set)
    assert [frame["held_out"] for frame in found["frames"].values()] == [False, False, True, False]


def test_proof_lists_what_was_removed_from_a_class_that_fell(prune, still, tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    def dataset(names):
        boxes = [
            {"image_id": n, "category_id": category, "bbox": [category * 50, 0, 20, 20]}
            for n in range(len(names))
            for category in (1, 2)
        ]
        return {
            "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
            "categories": [{"id": 1, "name": "can"}, {"id": 2, "name": "dent"}],
            "annotations": boxes,
        }

    labels = dataset([f"cam1/frame_{n}.jpg" for n in range(12)])
    truth = dataset([f"held_out_{n}.jpg" for n in range(30)])
    after = [a for a in truth["annotations"] if a["category_id"] == 1 or a["image_id"] % 2]
    models = "--before", write("a.json", truth["annotations"]), "--after", write("b.json", after)
    given = still, "--labels", write("labels.json", labels), *models
    with pytest.raises(InputError, match="true labels"):
        prune(*given)

    given += "--truth", write("truth.json", truth)
    can, dent = prune(*given)["proof"]["classes"]
    assert (can["fell"], can["removed"]) == (False, None)
    assert (dent["before"]["recall"], dent["after"]["recall"]) == (1, 0.5)
    assert dent["f1_change"]["high"] < 0
    assert dent["removed"] == [f"cam1/frame_{n}.jpg" for n in range(1, 12)]
    printed = CliRunner().invoke(headstart, ["prune", *map(str, given), "--no-cache"]).stdout
    assert "Removed from dent: 11 frames" in printed
