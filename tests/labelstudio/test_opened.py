"""Which prediction a labeler opened: the rules of docs/scoring.md, in their order."""

import pytest

from tests.support.build import annotation, at, box, left_out, outcomes, prediction, score, task

A, B = box(0, id="a"), box(50, id="b")
OLD, NEW = prediction(1, [A], "v1", made=0), prediction(2, [B], "v2", made=50)
LATE = prediction(3, [A], "v3", made=200)
DRAFT = {"draft_created_at": at(90)}


def said(region, origin="prediction", **more):
    return region | {"origin": origin} | more


def verdict(predictions, result, model_version=None, **fields):
    """The version compared with, or the reason why it is left out."""
    tasks = [
        {"id": 1, "predictions": predictions, "annotations": [annotation(1, result, **fields)]}
    ]
    report = score(tasks, model_version=model_version)
    (found,) = [*left_out(report), *(row["first_version"] for row in report["by_version"])]
    return found


RULES = {
    "1 a skip": ([OLD], [A], {"was_cancelled": True, "parent_annotation": 4}, "skipped"),
    "1 a broken skip": ([OLD], "broken", {"was_cancelled": True}, "skipped"),
    "2 a copy": ([OLD], [A], {"parent_annotation": 4, "parent_prediction": 1}, "copied"),
    "3 in bulk": ([OLD], [A], {"parent_prediction": 1, "lead_time": None}, "auto_accepted"),
    "3 with no content": ([1], [B], {"parent_prediction": 1, "lead_time": None}, "auto_accepted"),
    "3 but corrected": ([OLD], [B], {"parent_prediction": 1, "lead_time": None}, "v1"),
    "3 but quick": ([OLD], [A], {"parent_prediction": 1, "lead_time": 0}, "v1"),
    "4 over the copy": ([OLD, NEW], [A], {"parent_prediction": 2, "prediction": OLD}, "v2"),
    "4 in the copy": ([1, 2], [A], {"parent_prediction": 1, "prediction": OLD}, "v1"),
    "4 gone": ([1, 2], [A], {"parent_prediction": 2, "prediction": OLD}, "prediction_unknown"),
    "4 remembered": ([NEW], [B], {"headstart_paired": OLD}, "v1"),
    "5 by id": ([OLD, NEW], [said(box(20, id="a"), "prediction-changed")], {}, "v1"),
    "5 by id, with no origin": ([OLD, NEW], [box(20, id="a")], {}, "v1"),
    "5 by an id that became text": ([prediction(1, [box(id=7)]), NEW], [box(20, id="7")], {}, "v1"),
    "5 not by a manual id": ([OLD, NEW], [said(A, "manual")], {}, "no_prediction"),
    "5 by a twin": ([OLD, NEW], [said(A, id="new")], {}, "v1"),
    "5 not by a twin with no origin": ([OLD, NEW], [A | {"id": "new"}], {}, "no_prediction"),
    "5 ids before twins": ([OLD, NEW], [said(box(20, id="a")), said(B, id="new")], {}, "v1"),
    "5 twins before time": ([OLD, prediction(2, [box(9, id="a")], "v2", 50)], [said(A)], {}, "v1"),
    "5 the newest before": ([OLD, prediction(2, [A], "v2", 50), LATE], [said(A)], {}, "v2"),
    "5 in bulk": ([OLD], [A], {"lead_time": None}, "auto_accepted"),
    "6 the only earlier": ([OLD, LATE], [said(box(20))], {}, "v1"),
    "6 made at the same time": ([prediction(1, [A], made=100)], [said(box(20))], {}, "v1"),
    "6 with no time": ([OLD | {"created_at": None}], [said(box(20))], {}, "v1"),
    "6 and its copy": ([OLD], [said(box(20))], {"prediction": OLD | {"created_at": None}}, "v1"),
    "6 with no id": (
        [OLD | {"id": None}],
        [said(box(20))],
        {"prediction": OLD | {"id": None}},
        "v1",
    ),
    "6 one of two": ([OLD, NEW], [said(box(20))], {}, "prediction_unknown"),
    "6 one of two ids": ([1, 2], [said(box(20))], {"prediction": OLD}, "prediction_unknown"),
    "6 none": ([], [said(box(20))], {}, "prediction_unknown"),
    "7 in the copy": ([OLD], [], DRAFT | {"prediction": OLD}, "v1"),
    "7 with no copy": ([OLD], [], DRAFT | {"prediction": {}}, "prediction_unknown"),
    "7 one of two": ([OLD, NEW], [], DRAFT | {"prediction": OLD}, "prediction_unknown"),
    "7 with no regions": ([prediction(1, [])], [], DRAFT, "no_prediction"),
    "7 made later": ([LATE], [], DRAFT, "no_prediction"),
    "8 a blank canvas": ([OLD], [said(box(20), "manual")], {"prediction": OLD}, "no_prediction"),
}


@pytest.mark.parametrize("rule", RULES)
def test_rule(rule):
    predictions, result, fields, expected = RULES[rule]
    assert verdict(predictions, result, **fields) == expected


@pytest.mark.parametrize(
    ("version", "fields", "expected"),
    [
        ("v3", {}, "v3"),
        ("v2", {"parent_prediction": 1}, "v2"),
        ("v2", {"parent_prediction": 77}, "v2"),
        ("v9", {"parent_prediction": 1}, "no_prediction"),
        ("v2", {"was_cancelled": True}, "skipped"),
        ("v2", {"parent_annotation": 5}, "copied"),
        ("v2", {"parent_prediction": 1, "lead_time": None}, "auto_accepted"),
    ],
)
def test_a_fixed_model(version, fields, expected):
    assert verdict([OLD, NEW, LATE], [said(A, "manual")], version, **fields) == expected


def test_a_fixed_model_takes_its_newest_prediction_and_leaves_the_by_hand_time():
    late = task(1, None, [said(A, "manual")], lead_time=30)
    late["predictions"] = [prediction(5, [A], made=900), prediction(6, [B], made=800)]
    report = score([late], model_version="v1")
    assert (outcomes(report), report["time"]["by_hand_seconds"]) == ({"kept": 1}, 30)


def test_empty_predictions_are_a_cold_start_until_one_has_a_region():
    tasks = [task(1, [], [A], lead_time=40), task(2, [A], [A]), task(3, [], [A])]
    report = score(tasks)
    assert (outcomes(report), left_out(report)) == ({"kept": 1, "missed": 1}, {"no_prediction": 1})
    assert report["time"]["by_hand_seconds"] == 40
    assert left_out(score(tasks[::2])) == {"no_prediction": 2}
    assert outcomes(score(tasks, model_version="v1")) == {"kept": 1, "missed": 2}


def test_two_labelers_are_two_comparisons_and_share_a_copy():
    first = annotation(1, [A], parent_prediction=1, prediction=OLD)
    second = annotation(2, [], parent_prediction=1, prediction={})
    report = score([{"id": 1, "predictions": [1], "annotations": [first, second]}])
    assert outcomes(report) == {"kept": 1, "deleted": 1}
