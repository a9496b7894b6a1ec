from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.footage import Belt, Look, generate

SMALL = Look(width=320, height=180)


def film(folder, scenes, camera):
    for number, scene in enumerate(scenes):
        camera.save(scene, folder / f"frame_{number}{camera.look.suffix}")
    return folder


def numbers(manifest):
    return [int(path.split("_")[-1].split(".")[0]) for path in manifest["kept"]]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"noise": 0, "defect_contrast": 15},
        {"noise": 12},
        {"flicker": 0.1},
        {"quality": 40},
        {"suffix": ".png", "defect_contrast": 15},
    ],
    ids=str,
)
def test_keeps_every_defect_and_situation_and_drops_the_rest(tmp_path, prune, change):
    truth = generate(tmp_path / "belt", 160, 10, replace(SMALL, **change), seed=7)
    kept = set(prune(tmp_path / "belt")["kept"])
    assert [t.path in kept for t in truth if t.kind == "defect"] == [True] * 10
    assert {t.situation for t in truth if t.path in kept} == {t.situation for t in truth}
    assert np.mean([t.path not in kept for t in truth if t.repeat]) >= 0.9


def test_a_run_collapses_into_its_first_frame_in_time_order(still, prune):
    manifest = prune(still)
    assert manifest["kept"] == ["cam1/frame_0.jpg", "cam2/frame_0.jpg"]
    assert list(manifest["frames"])[9:11] == ["cam1/frame_9.jpg", "cam1/frame_10.jpg"]
    assert manifest["frames"]["cam2/frame_11.jpg"]["stand_in"] == "cam2/frame_0.jpg"


@pytest.mark.parametrize(("top", "left"), [(0, 0), (1073, 1913), (502, 1006)])
def test_ten_pixels_count_anywhere_in_a_large_frame_of_odd_size(tmp_path, prune, top, left):
    camera = Belt(Look(width=1923, height=1083), 0)
    scene = camera.scene()
    marked = scene.copy()
    marked[top : top + 10, left : left + 10] -= 15
    assert numbers(prune(film(tmp_path / "f", [scene, scene, marked], camera))) == [0, 2]


def test_a_one_frame_event_costs_one_frame_and_is_kept_each_time(tmp_path, prune):
    camera = Belt(SMALL, 0)
    plain = camera.scene()
    marked = camera.with_defect(plain)
    scenes = [plain] * 4 + [marked, plain, marked] + [plain] * 3
    assert numbers(prune(film(tmp_path / "f", scenes, camera))) == [0, 4, 6]


@pytest.mark.parametrize("area", [np.s_[20:50, 40:70], np.s_[:, :]], ids=["stain", "fade"])
def test_slow_drift_adds_up(tmp_path, prune, area):
    camera = Belt(SMALL, 0)
    scenes = [camera.scene() for _ in range(60)]
    for number, scene in enumerate(scenes):
        scene[area] *= 1 - 0.006 * number
    kept = numbers(prune(film(tmp_path / "f", scenes, camera)))
    assert 3 <= len(kept) <= 20
    assert kept[1] > 2


def test_flicker_in_clipped_highlights_is_no_change_but_a_mark_there_is(tmp_path, prune):
    camera = Belt(replace(SMALL, flicker=0.06), 0)
    scene = camera.scene()
    scene[:40, 100:220] = np.linspace(180, 320, 120)[:, None]
    marked = scene.copy()
    marked[10:20, 200:210] = 215
    scenes = [scene] * 10 + [marked] + [scene] * 10
    assert numbers(prune(film(tmp_path / "f", scenes, camera))) == [0, 10]


def test_a_mark_on_white_is_kept_though_the_light_dims_by_as_much(tmp_path, prune):
    camera = Belt(replace(SMALL, flicker=0), 0)
    bright, dim = camera.scene(), camera.scene() * 0.88
    bright[20:100, 100:220] = dim[20:100, 100:220] = 255
    marked = dim.copy()
    marked[50:60, 150:160] = 235
    assert numbers(prune(film(tmp_path / "f", [bright, dim, dim, marked, dim], camera))) == [0, 3]


@pytest.mark.parametrize("quality", [10, 20])
def test_coarse_compression_does_not_hide_a_defect(tmp_path, prune, quality):
    camera = Belt(replace(SMALL, quality=quality), 4)
    plain = camera.scene()
    scenes = [camera.with_defect(plain) if n % 5 == 4 else plain for n in range(100)]
    assert set(numbers(prune(film(tmp_path / "f", scenes, camera)))) >= set(range(4, 100, 5))


def test_bands_from_a_rolling_shutter_are_flicker(tmp_path, prune):
    camera = Belt(SMALL, 0)
    rows = np.arange(180, dtype=np.float32)[:, None, None]
    scenes = [camera.scene() * (1 + 0.03 * np.sin(rows / 25 + 2 * frame)) for frame in range(12)]
    scenes[7][20:30, 50:60] += 12
    assert numbers(prune(film(tmp_path / "f", scenes, camera))) == [0, 7]


def test_a_texture_that_moves_everywhere_is_not_noise(tmp_path, prune):
    coarse = np.random.default_rng(0).normal(120, 12, (20, 100, 3)).astype(np.float32)
    cloth = cv2.resize(coarse, (1000, 180))
    scenes = [cloth[:, start : start + 320] for start in range(0, 600, 30)]
    assert len(prune(film(tmp_path / "f", scenes, Belt(SMALL, 0)))["kept"]) == 20


def test_a_burnt_in_clock_can_be_ignored(tmp_path, prune):
    camera = Belt(SMALL, 0)
    scenes = [camera.scene() for _ in range(6)]
    for number, scene in enumerate(scenes):
        scene[5:20, 5 + 8 * number : 13 + 8 * number] = 255
    scenes[4][100:110, 200:210] += 40
    folder = film(tmp_path / "f", scenes, camera)
    assert len(prune(folder)["kept"]) == 6
    assert numbers(prune(folder, "--ignore", "5,5,50,15")) == [0, 4]


def test_other_thresholds_keep_what_was_announced(tmp_path, prune):
    folder = tmp_path / "belt"
    generate(folder, 120, 10, replace(SMALL, defect_contrast=15))
    announced = {row["threshold"]: row["kept"] for row in prune(folder)["thresholds"]}
    assert announced[1.5] >= announced[2] > announced[6]
    for threshold in (1.5, 6):
        manifest = prune(folder, "--threshold", threshold)
        assert len(manifest["kept"]) == announced[threshold]
        assert manifest["summary"]["measurements_reused"] == 120
    assert len(prune(folder, "--threshold", 0)["kept"]) == 120


def test_cameras_that_share_a_folder_are_followed_apart(tmp_path, prune):
    for number, name in enumerate(["cam1", "cam2"]):
        camera = Belt(SMALL, number)
        for second in range(4):
            camera.save(camera.scene(), tmp_path / "a" / f"{second}_{name}_x.jpg")
            camera.save(camera.scene(), tmp_path / "b" / f"{second}_{'NS'[number]}.jpg")
    assert prune(tmp_path / "a")["kept"] == ["0_cam1_x.jpg", "0_cam2_x.jpg"]
    assert prune(tmp_path / "b", "--camera", "[NS]")["kept"] == ["0_N.jpg", "0_S.jpg"]


def test_measurements_are_reused_up_to_the_first_changed_file(still, prune):
    prune(still)
    camera = Belt(Look(width=160, height=120), seed=1)
    camera.save(camera.with_defect(camera.scene()), still / "cam1/frame_8.jpg")
    camera.save(camera.scene(), still / "cam2/frame_12.jpg")
    second = prune(still)
    assert second["summary"]["measurements_reused"] == 8 + 12
    assert second["kept"] == ["cam1/frame_0.jpg", "cam1/frame_8.jpg", "cam2/frame_0.jpg"]
    assert second["frames"] == prune(still, "--no-cache")["frames"]
