"""What looks ahead rests on the current model, whatever the filters."""

from functools import cache

import pytest

from tests.support.build import at, box, score, task

CAR, DOG = box(score=0.9), box(60, label="dog", score=0.9)


@cache
def better_model():
    """v1 draws a dog that is not there, and misses the car. v2 is right on 9 images in 10."""
    old = [task(i, [DOG], [CAR], completed_by=1) for i in range(1, 901)]
    new = [
        task(i, [CAR], [CAR] if i % 10 else [], "v2", completed_by=1 + i % 2)
        for i in range(901, 1201)
    ]
    return [*old, *new, task(2000, None, [CAR], lead_time=40.0)]


def test_advice_rests_on_the_current_model_and_the_summary_on_all_work():
    report = score(better_model(), remaining=100)
    current = report["current"]
    assert (report["efficiency_level"], current["efficiency_level"]) == ("low", "excellent")
    assert (current["version"], current["score"]) == ("v2", pytest.approx(0.9))
    assert current["low"] < 0.9 < current["high"]
    assert "almost no correcting" in report["verdict"]["headline"]
    assert report["time"]["saved_seconds"] == pytest.approx(40 * 0.9 * 100)


def test_classes_thresholds_and_examples_come_from_recent_versions():
    report = score(better_model())
    recent = {"images": 300, "first_version": "v2", "last_version": "v2", "versions": 1}
    assert report["recent"] == recent | {"chosen": False}
    assert [(row["class"], row["kept"]) for row in report["by_class"]] == [("car", 270)]
    assert {image["model_version"] for image in report["most_corrected"]} == {"v2"}
    assert report["confidence"]["regions"]["negatives"] == 30


def test_a_chosen_period_gives_its_own_classes_and_leaves_the_current_model():
    report = score(better_model(), filters={"version": "v1"})
    assert (report["recent"]["images"], report["current"]["version"]) == (900, "v2")
    assert {row["class"] for row in report["by_class"]} == {"car", "dog"}


@pytest.mark.parametrize(
    "filters", [{"version": "v1"}, {"class": "dog"}, {"labeler": 2}, {"until": "2026-03-02"}]
)
def test_no_filter_but_the_session_changes_the_trend(filters):
    whole, filtered = score(better_model()), score(better_model(), filters=filters)
    assert filtered["trend"] == whole["trend"]
    assert filtered["verdict"]["trend"] == whole["verdict"]["trend"]


def test_a_filter_does_not_rename_the_newest_session():
    tasks = [task(i, [CAR], [CAR], "v9" if i < 20 else "v0") for i in range(1, 30)]
    assert score(tasks, filters={"version": "v9"})["newest_session"] == 2
    first = score(tasks, filters={"session": 1})
    assert (first["trend"]["images"], first["current"]["version"]) == (19, "v9")


def test_going_back_to_the_last_good_version_ends_a_regression():
    versions = [f"v{i // 50}" for i in range(1000)] + ["v20"] * 150 + ["v19"] * 200
    tasks = [
        task(i, [DOG] if version == "v20" or i % 5 == 0 else [CAR], [CAR], version)
        for i, version in enumerate(versions, 1)
    ]
    broken, report = score(tasks[:1150]), score(tasks)
    assert (broken["trend"]["state"], broken["current"]["version"]) == ("regressed", "v20")
    assert (report["trend"]["state"], report["current"]["version"]) == ("improving", "v19")
    assert report["current"]["score"] == pytest.approx(160 / (160 + 40 + 40))
    assert (report["recent"]["last_version"], report["recent"]["versions"]) == ("v19", 1)


def test_a_labeler_who_never_saw_the_current_model_does_not_speak_for_it():
    tasks = [task(3000, [CAR], [CAR], "v0", completed_by=9), *better_model()]
    tasks[0]["predictions"][0]["created_at"] = at(0)
    report = score(tasks, filters={"labeler": 9})
    assert (report["summary"]["score"], report["current"]) == (1, None)
