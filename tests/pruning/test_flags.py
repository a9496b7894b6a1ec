import json

import cv2
import numpy as np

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
