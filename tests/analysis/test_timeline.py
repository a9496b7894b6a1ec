import pytest

from headstart.analysis.versions import parse_version
from tests.support.build import at, box, score, task


@pytest.mark.parametrize(
    ("version", "name", "counter"),
    [
        ("12", "", 12),
        ("v12", "", 12),
        ("V 7", "", 7),
        ("run3-iter_120", "run3", 120),
        ("epoch=3-step=900.ckpt", "epoch", 900),
        ("yolov8n-Round:4", "yolovn", 4),
        ("2026-05-31_exp_2_iteration5", "exp_2", 5),
        ("1234567", None, None),
        ("yolov8", None, None),
        ("v1.2", None, None),
        ("v12.5", None, None),
        ("v3a", None, None),
        ("v31a", None, None),
        ("1.2.3", None, None),
        ("", None, None),
        ("step" + "9" * 30, None, None),
    ],
)
def test_the_counter_and_the_name_of_a_version(version, name, counter):
    assert parse_version(version) == (name, counter)


def positions(versions, seconds=None, **settings):
    """The session and the iteration of each point, with one image a point."""
    tasks = [task(n, [box()], [box()], version) for n, version in enumerate(versions, 1)]
    for entry, second in zip(tasks, seconds or (), strict=False):
        entry["predictions"][0]["created_at"] = at(second)
    points = score(tasks, images_per_point=1, **settings)["points"]
    return [(point["session"], point["first_iteration"]) for point in points]


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (["v6", "v3"], [(1, 6), (2, 3)]),
        (["v7", "v4"], [(1, 4), (1, 7)]),  # not down to half
        (["v2", "v0"], [(1, 0), (1, 2)]),  # not down by three
        (["v9", "v1", "v2", "v9"], [(1, 9), (2, 1), (2, 2), (2, 9)]),
        (["a-v9", "b-v1", "a-v10"], [(1, 9), (1, 10), (2, 1)]),
        (["loss0.41-step5", "loss0.37-step6"], [(1, 5), (1, 6)]),
        (["a", "b", "c", "d", "e", "a"], [(1, 0), (1, 0), (1, 1), (1, 2), (1, 3), (1, 4)]),
    ],
)
def test_sessions(versions, expected):
    assert positions(versions) == expected


def test_a_step_back_within_ten_seconds_is_a_slow_replica():
    assert positions(["v9", "v1"], seconds=[0, 10]) == [(1, 1), (1, 9)]
    assert positions(["v9", "v1"], seconds=[0, 11]) == [(1, 9), (2, 1)]
    assert positions(["v9", "v1", "v1"], seconds=[0, 5, 11]) == [(1, 1), (1, 9), (2, 1)]


def test_a_stale_prediction_submitted_late_is_no_restart():
    assert positions(["v9", "v1"], seconds=[50, 0]) == [(1, 1), (1, 9)]


def test_a_project_can_set_its_own_pattern():
    pattern = r"(?P<session>[a-z]+)#(?P<iteration>\d+)"
    found = positions(["red#2", "blue#7", "red#3", "other"], version_pattern=pattern)
    assert found == [(1, 2), (1, 3), (2, 7), (3, 0)]


def test_the_newest_session_has_the_latest_prediction():
    tasks = [task(n, [box()], [box()], v) for n, v in enumerate(["a-v1", "b-v1", "a-v2"], 1)]
    report = score(tasks)
    assert (report["newest_session"], report["trend"]["images"]) == (1, 2)


def test_a_chart_merges_points_beyond_a_thousand():
    tasks = [task(n, [box()], [box()], f"v{n % 1300 // 10}") for n in range(1, 2501)]
    report = score(tasks, images_per_point=1)
    merged = report["merged_chart"]["points"]
    assert len(report["points"]) == 2500
    assert 500 < len(merged) <= 1000
    for session in report["sessions"]:
        assert session["images"] == sum(
            p["images"] for p in merged if p["session"] == session["session"]
        )
    assert score(tasks[:1000], images_per_point=1)["merged_chart"] is None
