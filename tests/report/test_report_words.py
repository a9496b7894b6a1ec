"""What a report says must fit what it was asked for."""

import pytest

import headstart
from headstart.errors import InputError
from headstart.text import duration
from tests.scoring.shapes import span
from tests.support.build import box, score, task

KEPT = [task(1, [box(score=0.5)], [box()])]
BY_HAND = [task(2, None, [box()])]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"filters": {"label": "dog"}}, "no filter 'label'.*class"),
        ({"filters": {"class": 3}}, "class must be a text"),
        ({"filters": {"session": "x"}}, "session must be a whole number"),
        ({"filters": {"since": "x"}}, "since must be a date"),
        ({"by_hand_project": 3}, "needs the service"),
    ],
)
def test_what_cannot_be_applied_is_refused(asked, message):
    with pytest.raises(InputError, match=message):
        headstart.score(KEPT, **asked)


def test_a_baseline_that_gives_no_time_is_pointed_out():
    (notice,) = headstart.score(KEPT, by_hand=KEPT).notices
    assert "baseline has no timed annotation" in notice
    assert headstart.score(KEPT, by_hand=BY_HAND).notices == []


def test_a_fixed_model_is_not_said_to_have_been_seen():
    tasks = [task(1, [box(score=0.5)], [box()], parent_prediction=None), *BY_HAND]
    page = headstart.page(headstart.score(tasks, model_version="v1")).html
    for words in ("who saw the prelabels", "did see them", "Labeled with no prelabels"):
        assert words not in page
    assert "would save an estimated 5.0 s" in page
    assert "no prediction of this model version" in page


def test_versions_with_one_iteration_are_all_counted():
    tasks = [task(n, [box()], [box()], f"2026010{n % 2}-v1") for n in (1, 2, 3)]
    (row,) = score(tasks)["by_version"]
    assert (row["first_version"], row["last_version"]) == ("20260101-v1", "20260100-v1")
    assert (row["versions"], row["last_session"]) == (2, None)


def test_a_row_over_several_sessions_says_so():
    rows = score([task(n, [box()], [box()], f"run{n}-v1") for n in range(1, 41)])["by_version"]
    assert [(row["session"], row["last_session"]) for row in rows[:2]] == [(1, 2), (3, 4)]


def test_the_page_rounds_neither_the_target_nor_a_share_up():
    tasks = [task(n, [box(score=0.5)], [box()] if n > 1 else []) for n in range(1, 251)]
    page = headstart.page(headstart.score(tasks, target_precision=0.975)).html
    assert "precision of 97.5%" in page
    assert "99.6% left as predicted" in page


def test_times_of_a_few_minutes_can_be_told_apart():
    assert [duration(s) for s in (101, 145, 600)] == ["1.7 min", "2.4 min", "10 min"]


def test_a_text_project_has_tasks_and_no_images():
    name = [span(0, 5)]
    found = headstart.score([task(n, name, name, f"v{n // 50}") for n in range(1, 1501)])
    assert found.trend.state == "plateau"
    assert "500 tasks" in found.verdict.trend.evidence
    assert "image" not in str(found.verdict)
