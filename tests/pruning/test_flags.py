import json

import cv2
import numpy as np
import pytest

from headstart.errors import InputError
from tests.support.footage import Belt, Look


def test_faults_and_the_second_site_are_flagged_and_stay(belt, prune):
    folder, truth = belt
    manifest = prune(folder)
    groups = {group["kind"]: group["frames"] for group in manifest["groups"]}
    for kind in ("smeared", "dark", "washed_out"):
        assert groups[kind] == [frame.path for frame in truth if frame.kind == kind]
        assert set(groups[kind]) <= set(manifest["kept"])
    assert groups["outlier_folder"] == [t.path for t in truth if t.path.startswith("site2/")]
    assert "site2/frame_0.jpg" in manifest["kept"]
    assert len(manifest["groups"]) == 4


def test_a_camera_that_is_always_dim_and_soft_is_not_flagged_for_it(still, prune):
    camera = Belt(Look(width=160, height=120), 1)
    for frame in range(12):
        camera.save(
            cv2.GaussianBlur(camera.scene() * 0.3, (0, 0), 4), still / f"cam2/frame_{frame}.jpg"
        )
    assert prune(still)["groups"] == []


def test_a_frame_from_elsewhere_is_an_outlier(still, prune):
    stranger = np.random.default_rng(0).integers(0, 255, (4, 4, 3), np.uint8)
    cv2.imwrite(str(still / "cam1/frame_5.jpg"), cv2.resize(stranger, (160, 120)))
    manifest = prune(still)
    assert [(g["kind"], g["frames"]) for g in manifest["groups"]] == [
        ("outlier", ["cam1/frame_5.jpg"])
    ]


def test_dropping_a_run_keeps_examples_and_what_is_listed(belt, prune, tmp_path):
    folder, truth = belt
    smeared = [frame.path for frame in truth if frame.kind == "smeared"]
    site = [frame.path for frame in truth if frame.path.startswith("site2/")]
    groups = [
        {"kind": "smeared", "action": "drop", "frames": smeared},
        {"kind": "outlier_folder", "action": "drop", "frames": site},
    ]
    (tmp_path / "d.json").write_text(json.dumps({"groups": groups}))
    manifest = prune(folder, "--decisions", tmp_path / "d.json", "--keep", site[-1])
    assert [path for path in manifest["kept"] if path in smeared] == smeared[1::2]
    assert manifest["frames"][smeared[0]]["stand_in"] == smeared[1]
    assert [path for path in manifest["kept"] if path in site] == site[-1:]
    assert [group["decision"] for group in manifest["groups"]] == ["drop", None, None, "drop"]


def decided(path, *groups):
    keys = "kind", "action", "frames"
    path.write_text(json.dumps({"groups": [dict(zip(keys, g, strict=True)) for g in groups]}))
    return "--decisions", path


def darken(folder, frames):
    camera = Belt(Look(width=160, height=120), seed=1)
    names = [f"cam2/frame_{frame}.jpg" for frame in frames]
    for name in names:
        camera.save(camera.scene() * 0.3, folder / name)
    return names


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_short_run_is_dropped_whole(still, prune, tmp_path, length):
    dark = darken(still, range(4, 4 + length))
    assert set(dark) < set(prune(still)["kept"])
    kept = prune(still, *decided(tmp_path / "d.json", ("dark", "drop", dark)))["kept"]
    assert set(kept).isdisjoint(dark)


@pytest.mark.parametrize("order", [1, -1])
def test_a_group_inside_a_dropped_group_brings_nothing_back(still, prune, tmp_path, order):
    dark = darken(still, range(4, 9))
    whole = [f"cam2/frame_{frame}.jpg" for frame in range(12)]
    groups = [("dark", "drop", dark), ("outlier_folder", "drop", whole)][::order]
    assert prune(still, *decided(tmp_path / "d.json", *groups))["kept"] == ["cam1/frame_0.jpg"]


def cut_to_a_close_up(folder):
    """A sharp subject fills the right half, beside a plain dark ground."""
    camera = Belt(Look(width=160, height=120, noise=0), seed=1)
    scene = np.full((120, 160, 3), 15, np.float32)
    squares = np.random.default_rng(0).choice([30, 230], (15, 10, 1))
    scene[:, 80:] = squares.repeat(8, axis=0).repeat(8, axis=1)
    names = [f"cam2/frame_{frame}.jpg" for frame in range(8, 12)]
    for name in names:
        camera.save(scene, folder / name)
    return names


def test_a_sharp_close_up_is_not_smeared(still, prune):
    close_ups = cut_to_a_close_up(still)
    manifest = prune(still)
    assert "smeared" not in [group["kind"] for group in manifest["groups"]]
    assert close_ups[0] in manifest["kept"]


def test_saved_decisions_that_drop_a_close_up_as_smeared_still_open(still, prune, tmp_path):
    close_ups = cut_to_a_close_up(still)
    manifest = prune(still, *decided(tmp_path / "d.json", ("smeared", "drop_all", close_ups)))
    assert manifest["summary"]["dropped_in_review"] == 4


@pytest.mark.parametrize("light", [1, 0.5], ids=["water", "mud"])
def test_a_smear_on_half_of_the_lens_is_flagged(still, prune, light):
    camera = Belt(Look(width=160, height=120), seed=1)
    scene = camera.scene()
    cover = np.clip(np.linspace(3, -2, 160, dtype=np.float32), 0, 1)[:, None]
    smear = cv2.GaussianBlur(scene, (0, 0), 6) * light
    camera.save(cover * smear + (1 - cover) * scene, still / "cam1/frame_5.jpg")
    assert [(g["kind"], g["frames"]) for g in prune(still)["groups"]] == [
        ("smeared", ["cam1/frame_5.jpg"])
    ]


def test_drops_that_fit_no_flag_are_taken_for_those_of_other_footage(still, prune, tmp_path):
    with pytest.raises(InputError, match="saved for other footage"):
        prune(still, *decided(tmp_path / "d.json", ("dark", "drop", ["cam1/frame_0.jpg"])))


@pytest.mark.parametrize("dark", [range(5), range(8, 13), range(15, 20)], ids=str)
def test_a_camera_keeps_one_bit_depth(tmp_path, prune, dark):
    camera, folder = Belt(Look(width=160, height=120), seed=1), tmp_path / "f"
    folder.mkdir()
    for frame in range(20):
        pixels = camera.shoot(camera.scene()).astype(np.uint16) * (1 if frame in dark else 16)
        cv2.imwrite(str(folder / f"{frame}.png"), pixels)
        if frame == 3:
            prune(folder)  # so that measurements at a guessed depth are there to be reused
    manifest, names = prune(folder), [f"{frame}.png" for frame in dark]
    assert [(group["kind"], group["frames"]) for group in manifest["groups"]] == [("dark", names)]
    assert set(names) < set(manifest["kept"])
    assert prune(folder)["summary"]["measurements_reused"] == 20
