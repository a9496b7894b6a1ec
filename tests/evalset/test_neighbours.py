"""The leakage check's warning about neighbouring frames of one clip."""

import random

import cv2
import numpy as np
import pytest

from tests.support.footage import Belt, Look
from tests.support.pictures import shot

BELT = Belt(Look(width=640, height=360), seed=0)
CLIP = [shot(BELT, BELT.scene(12 * n)) for n in range(60)]


@pytest.fixture
def check(run, tmp_path):
    """Writes each frame under the path for its number, and compares the two folders."""

    def call(path_of, frames=CLIP):
        for number, content in enumerate(frames):
            (path := tmp_path / path_of(number)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        found = run("check-leakage", "test", "train", "--json")
        assert (found["passed"], found["checked"] > 0) == (True, True)
        assert bool(found["warnings"]) == bool(found["neighbours"])
        return found

    return call


def side(number, every=2):
    return "train" if number % every else "test"


@pytest.mark.parametrize(
    "path_of",
    [
        lambda n: f"{side(n)}/belt_{n:06d}.jpg",
        lambda n: f"{side(n)}/images/{25 * n}.jpg",
        lambda n: f"{side(n)}/{n * 7919:08x}-cam2_{n}_left.jpg",
        lambda n: f"{side(n)}/clip{n // 20}/{n % 20}.jpg",
    ],
    ids=["pruned", "thinned out", "uploaded", "a folder for each clip"],
)
def test_alternate_frames_pass_with_a_warning(check, run, path_of):
    found = check(path_of)
    assert found["checked"] == 30
    assert len(found["neighbours"]) >= 27
    shown = run("check-leakage", "test", "train")
    assert f"WARNING {found['warnings'][0]}" in shown
    assert "neighbouring frames of one clip" in shown
    assert "Passed with a warning: 30 files checked, 0 leaked" in shown


def test_only_the_frames_beside_a_test_frame_are_listed(check):
    found = check(lambda n: f"{side(n, 5)}/belt_{n}.jpg")["neighbours"]
    assert {"file": "train/belt_11.jpg", "eval_file": "test/belt_10.jpg"} in found
    assert len(found) == 23


def test_the_two_halves_of_a_clip_get_no_warning(check):
    assert not check(lambda n: f"{'test' if n < 30 else 'train'}/belt_{n}.jpg")["warnings"]


def test_one_camera_numbered_in_no_order_of_time_gets_no_warning(check):
    frames = random.Random(0).sample(CLIP, len(CLIP))
    assert not check(lambda n: f"{side(n)}/{n:06d}.jpg", frames)["warnings"]


def test_two_runs_of_one_motion_get_no_warning(check):
    assert not check(lambda n: f"{side(n)}/run{n % 2}/{n // 2}.jpg")["warnings"]


def test_unrelated_photos_with_running_numbers_get_no_warning(check):
    coarse = np.random.default_rng(0).integers(256, size=(60, 6, 8, 3), dtype=np.uint8)
    photos = [cv2.imencode(".jpg", cv2.resize(one, (320, 240)))[1].tobytes() for one in coarse]
    assert not check(lambda n: f"{side(n)}/IMG_{n:04d}.jpg", photos)["warnings"]
