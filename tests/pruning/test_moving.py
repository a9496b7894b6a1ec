"""Footage in which something always moves."""

import pytest
from click.testing import CliRunner

from headstart.cli.prune import prune as command
from tests.support.footage import Belt, Look

LOOK = Look(width=160, height=120)


def film(folder, positions):
    camera = Belt(LOOK, 1)
    for frame, position in enumerate(positions):
        camera.save(camera.scene(7 * position), folder / f"frame_{frame}.jpg")
    return folder


def names(*frames):
    return [f"frame_{frame}.jpg" for frame in frames]


@pytest.fixture
def moving(tmp_path):
    return film(tmp_path / "moving", range(30))


def printed(*arguments):
    return CliRunner().invoke(command, [*map(str, arguments), "--no-cache"]).output


def test_all_frames_stay_and_the_reason_and_a_next_step_are_given(moving):
    text = printed(moving)
    assert "Keep 30 of 30" in text
    assert "Something changes in nearly every frame" in text
    assert "--every 10" in text
    thinned = printed(moving, "--every", 10)
    assert "Keep 3 of 30" in thinned
    assert "Thinned by --every 10: 27" in thinned
    assert "nearly every frame" not in thinned


def test_only_a_camera_that_moves_is_named(still, prune):
    assert prune(still)["advice"] is None
    film(still / "cam3", range(30))
    assert "nearly every frame of cam3," in prune(still)["advice"]


def test_noise_under_a_low_threshold_is_not_called_movement(tmp_path, prune):
    assert prune(film(tmp_path / "f", [0] * 30), "--threshold", 0)["advice"] is None


def test_a_thinned_frame_is_not_called_a_duplicate(moving, prune):
    manifest = prune(moving, "--every", 10)
    assert manifest["kept"] == names(0, 10, 20)
    frame = manifest["frames"]["frame_5.jpg"]
    assert (frame["reasons"], frame["stand_in"]) == (["thinned"], None)
    assert (manifest["summary"]["thinned"], manifest["summary"]["near_duplicates"]) == (27, 0)
    assert {row["threshold"]: row["kept"] for row in manifest["thresholds"]}[3] == 3


def test_thinning_spares_protected_and_flagged_frames(moving, prune, tmp_path):
    camera = Belt(LOOK, 1)
    camera.save(camera.scene() * 0.3, moving / "frame_15.jpg")
    (tmp_path / "labels.json").write_text(
        '[{"data": {"image": "frame_7.jpg"},'
        ' "annotations": [{"result": [{"value": {"choices": ["crack"]}}]}]}]'
    )
    manifest = prune(
        *(moving, "--every", 10, "--labels", tmp_path / "labels.json"),
        *("--keep", "frame_4.jpg", "--held-out", "frame_0.jpg"),
    )
    assert manifest["kept"] == names(0, 1, 4, 7, 11, 15, 21)
    assert manifest["summary"]["kept"] == 6


def test_thinning_keeps_a_long_stop_once_and_drops_a_short_one_whole(tmp_path, prune):
    positions = [0, 1, 2, 2, 2, 3] + [4] * 20 + [5, 6]
    manifest = prune(film(tmp_path / "f", positions), "--every", 10)
    assert manifest["kept"] == names(0, 6)
    assert manifest["frames"]["frame_3.jpg"]["reasons"] == ["thinned"]
    assert manifest["frames"]["frame_20.jpg"]["stand_in"] == "frame_6.jpg"


@pytest.mark.parametrize("every", [1000, 10**30])
def test_thinning_leaves_each_camera_a_frame(still, prune, every):
    assert prune(still, "--every", every)["kept"] == ["cam1/frame_0.jpg", "cam2/frame_0.jpg"]


def test_the_page_gives_the_reason_and_counts_the_thinned(moving, prune, page, tmp_path):
    review = tmp_path / "review.html"
    for arguments, text in ((), "nearly every frame"), (("--every", 10), "27 thinned"):
        prune(moving, "--review", review, *arguments)
        page.goto(review.as_uri())
        assert text in page.inner_text("main")


def test_a_kept_frame_has_its_change_and_limit(moving, prune):
    wider = Belt(Look(width=200, height=120), 2)
    wider.save(wider.scene(), moving / "frame_30.jpg")
    first, *compared, other_size = prune(moving)["frames"].values()
    assert all(4.5 <= frame["limit"] < frame["change"] <= 255 for frame in compared)
    assert [(f["change"], f["limit"]) for f in (first, other_size)] == [(None, None)] * 2


def test_a_high_threshold_stays_on_the_scale_and_is_warned_of(moving, prune):
    manifest = prune(moving, "--threshold", 100)
    assert manifest["cameras"][0]["limit"] == 255
    assert manifest["frames"]["frame_29.jpg"]["limit"] == 255
    assert "up to 255 of the 255 grey levels" in manifest["warnings"][0]
    assert prune(moving, "--threshold", 6)["warnings"] == []
