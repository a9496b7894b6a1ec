import pytest

from headstart.analysis.counts import OUTCOMES, level_of
from headstart.errors import InputError
from headstart.text import percent
from tests.support.build import box, outcomes, score, task

DAY = 86_400
TASKS = [
    task(1, [box(), box(50, label="dog")], [box(), box(50, label="person")], "v5", completed_by=1),
    task(2, [box(label="dog")], [box(60, label="dog")], "v6", completed_by=2, lead_time=9),
    task(3, [box()], [box(12)], "v1", completed_by=2, made=2 * DAY),
    task(4, None, [box()], completed_by=2),
]


def counts(row):
    return {name: row[name] for name in OUTCOMES if row[name]}


def test_by_class():
    report = score(TASKS)
    assert {row["class"]: counts(row) for row in report["by_class"]} == {
        "dog": {"class_changed": 1, "deleted": 1, "missed": 1},
        "car": {"kept": 1, "adjusted": 1},
    }
    assert report["class_changes"] == [{"predicted": "dog", "final": "person", "count": 1}]


def test_by_labeler():
    rows = score(TASKS)["by_labeler"]
    found = [(r["name"], r["images"], r["seconds_per_image"], r["score"]) for r in rows]
    assert found == [("Labeler 2", 2, 7, 0.5 / 3), ("Labeler 1", 1, 5, 0.75)]


def test_versions_are_grouped_when_there_are_many():
    assert [row["first_version"] for row in score(TASKS)["by_version"]] == ["v5", "v6", "v1"]
    rows = score([task(n, [box()], [box()], str(10**9 + n)) for n in range(1, 401)])["by_version"]
    assert len(rows) == 20
    assert (rows[0]["first_version"], rows[0]["last_version"]) == ("1000000001", "1000000020")
    assert {(row["versions"], row["images"]) for row in rows} == {(20, 20)}


def test_the_most_corrected_image_comes_first_with_its_drawing():
    worst = score(TASKS)["most_corrected"][0]
    shapes = {(s["side"], s["outcome"]): s["outlines"] for s in worst["panels"][0]["shapes"]}
    assert worst["task"] == 2
    assert shapes == {
        ("predicted", "deleted"): [[[10, 10], [30, 10], [30, 30], [10, 30]]],
        ("final", "missed"): [[[60, 10], [80, 10], [80, 30], [60, 30]]],
    }


@pytest.mark.parametrize(
    ("filters", "images", "expected"),
    [
        ({"session": 2}, 1, {"adjusted": 1}),
        ({"class": "car"}, 2, {"kept": 1, "adjusted": 1}),
        ({"labeler": "1"}, 1, {"kept": 1, "class_changed": 1}),
        ({"version": "v6"}, 1, {"deleted": 1, "missed": 1}),
        ({"since": "2026-03-04"}, 1, {"adjusted": 1}),
        ({"until": "2026-03-02", "class": "car"}, 1, {"kept": 1}),
        ({"class": "cat"}, 0, {}),
    ],
)
def test_filters(filters, images, expected):
    report = score(TASKS, filters=filters)
    assert (report["summary"]["images"], outcomes(report)) == (images, expected)


def test_a_filtered_session_keeps_its_number():
    assert [point["session"] for point in score(TASKS, filters={"labeler": 2})["points"]] == [1, 2]
    assert [point["session"] for point in score(TASKS, filters={"session": 2})["points"]] == [2]


def test_an_ambiguous_date_is_refused():
    with pytest.raises(InputError, match="since must be a date such as"):
        score(TASKS, filters={"since": "01/02/2026"})


@pytest.mark.parametrize(
    ("value", "level", "shown"),
    [
        (0, "low", "0%"),
        (0.3996, "low", "39.9%"),
        (0.4, "moderate", "40%"),
        (0.1 * 7, "high", "70%"),
        (0.826, "high", "83%"),
        (0.9, "excellent", "90%"),
        (0.999, "excellent", "99.9%"),
    ],
)
def test_the_shown_score_never_contradicts_its_level(value, level, shown):
    assert (level_of(value), percent(value)) == (level, shown)
