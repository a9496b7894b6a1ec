from datetime import UTC, datetime

import pytest

from headstart.errors import InputError
from headstart.evalset.agreement import are_independent, differences, prediction_signs
from headstart.evalset.sampling import draw
from headstart.evalset.settling import check_task
from headstart.labelstudio.copying import Submitted, TaskData, WholeTask
from headstart.store.eval_records import EvalSet
from tests.support.build import box


def result(type_, **value):
    size = {"original_width": 1000, "original_height": 500}
    return {"type": type_, "from_name": type_, "to_name": "image", "value": value, **size}


def point(x):
    return result("keypointlabels", x=x, y=50, keypointlabels=["tip"])


def segment(start, end):
    return result("timelinelabels", ranges=[{"start": start, "end": end}], timelinelabels=["pick"])


def with_colour(colour):
    return [box(id="a"), result("choices", choices=[colour]) | {"id": "a"}]


@pytest.mark.parametrize(
    ("first", "second", "reasons"),
    [
        ([], [], []),
        ([box()], [box(x=11)], []),
        ([box()], [box(), box(x=60)], ["missing_region"]),
        ([box()], [box(label="dog")], ["other_class"]),
        ([box()], [box(x=16)], ["low_overlap"]),
        ([box()], with_colour("red"), ["other_class"]),
        (with_colour("red"), with_colour("red"), []),
        ([point(10)], [point(10.5)], []),
        ([point(10)], [point(10.6)], ["keypoint_apart"]),
        ([segment(10, 20)], [segment(15, 25)], []),
        ([segment(10, 900)], [segment(10, 906)], ["boundary_apart"]),
        (
            [result("choices", choices=["a"])],
            [result("choices", choices=["b"])],
            ["other_value"],
        ),
        (
            [result("choices", choices=["a"])],
            [result("choices", choices=["a", "b"])],
            ["missing_region"],
        ),
        ([result("number", number=1000)], [result("number", number=1001)], ["other_value"]),
        (
            [result("datetime", datetime="2024-01-01")],
            [result("datetime", datetime="2024-01-02")],
            ["other_value"],
        ),
        (
            [result("textarea", text=["the belt and all of its rollers are worn"])],
            [result("textarea", text=["the belt and all of its rollers are torn"])],
            ["other_value"],
        ),
        ([result("rating", rating=2)], [result("rating", rating=3)], ["other_value"]),
    ],
)
def test_differences(first, second, reasons):
    found = differences(Submitted(1, first), Submitted(2, second), min_iou=0.7)
    assert [problem.reason for problem in found] == reasons


def related(prefix, start, end, **more):
    link = {"type": "relation", "from_id": prefix + start, "to_id": prefix + end}
    return [box(id=f"{prefix}a"), box(x=60, id=f"{prefix}b"), link | {"direction": "right"} | more]


def vector(prefix, *parts):
    return [
        part | {"id": f"{prefix}{x}"}
        for x, label in parts
        for part in (result("vector", vertices=[{"x": x}]), result("labels", labels=[label]))
    ]


@pytest.mark.parametrize(
    ("make", "one", "other"),
    [
        (lambda _, side: [result("pairwise", selected=side)], "left", "right"),
        (lambda _, order: [result("ranker", ranker={"rank": order})], ["a", "b"], ["b", "a"]),
        (lambda _, url: [result("bitmasklabels", imageDataURL=url)], "data:a", "data:b"),
        (lambda _, x: [result("vectorlabels", vertices=[{"x": x, "y": 1}])], 1, 50),
        (lambda _, value: [result("not_invented_yet", value=value)], 0, 1),
        (lambda prefix, ends: related(prefix, *ends), "ab", "ba"),
        (lambda prefix, name: related(prefix, "a", "b", labels=[name]), "tows", "hits"),
        (lambda prefix, p: vector(prefix, *p), [(1, "a"), (2, "b")], [(1, "b"), (2, "a")]),
    ],
)
def test_what_cannot_be_measured_must_be_equal(make, one, other):
    first, same, differing = (
        Submitted(n, make(str(n), value)) for n, value in enumerate((one, one, other))
    )
    assert differences(first, same, 0.7) == []
    assert {problem.reason for problem in differences(first, differing, 0.7)} == {"other_value"}


def drawn(id_, x=10, **more):
    return Submitted(id_, [box(x=x)], completed_by=id_, **more)


ACCEPTED = {"last_action": "fixed_and_accepted", "last_created_by": 9}


@pytest.mark.parametrize(
    ("annotations", "labelers", "outcome"),
    [
        ([drawn(1)], 2, []),
        ([drawn(1), drawn(2, was_cancelled=True)], 2, ["skipped"]),
        ([drawn(1, was_cancelled=True)], 1, ["skipped"]),
        ([drawn(1), drawn(2, was_cancelled=True), drawn(3)], 2, 1),
        ([drawn(1, **ACCEPTED)], 1, 1),
        ([drawn(9, **ACCEPTED)], 1, ["needs_review"]),
        ([drawn(1), drawn(2, x=11, **ACCEPTED)], 2, 2),
        ([drawn(1, last_action="rejected"), drawn(2, x=60, **ACCEPTED)], 2, 2),
        ([drawn(1, **ACCEPTED), drawn(2, x=16, **ACCEPTED)], 2, ["low_overlap"]),
        ([drawn(1, last_action="rejected", updated_by=9)], 1, ["needs_review"]),
        ([drawn(n, last_action="rejected") for n in (1, 2)], 2, ["needs_review"]),
    ],
)
def test_skips_and_reviews(annotations, labelers, outcome):
    """The outcome is the true annotation's id, or else the reasons why the task is open."""
    info = EvalSet(number=1, frames=1, seed=0, labelers=labelers, created_at=datetime.now(UTC))
    found = check_task(None, WholeTask(1, annotations=annotations), None, None, info)
    assert (found.truth.id if found.truth else [p.reason for p in found.problems]) == outcome


@pytest.mark.parametrize(
    ("annotation", "signs"),
    [
        (Submitted(1, [box(origin="manual")]), 0),
        (Submitted(1, [], parent_prediction=3), 1),
        (Submitted(1, [box(origin="prediction-changed")]), 1),
        (Submitted(1, [box(score=0.8)]), 1),
        (Submitted(1, [box(x=33.3)]), 1),
    ],
)
def test_signs_of_a_prediction(annotation, signs):
    source = WholeTask(5, predictions=[{"result": [box(x=33.3)]}])
    assert len(list(prediction_signs(WholeTask(9, annotations=[annotation]), source))) == signs


def test_a_second_annotation_counts_only_if_another_person_drew_it():
    first = Submitted(1, [box(id="a")], completed_by=1)
    assert are_independent(first, Submitted(2, [box(id="b")], completed_by=2))
    assert not are_independent(first, Submitted(2, [box(id="b")], completed_by=1))
    assert not are_independent(first, Submitted(2, [box(id="a")], completed_by=2))


TASKS = [TaskData(n, {"clip": n // 10}, total_annotations=int(n % 20 == 3)) for n in range(200)]


def test_the_draw_follows_the_seed_and_takes_no_finished_task():
    sample = draw(TASKS, 150, 1, None)
    assert len(sample) == 150
    assert not any(task.finished for task in sample)
    assert sample == draw(TASKS[::-1], 150, 1, None) != draw(TASKS, 150, 2, None)


def test_episodes_are_drawn_whole_and_untouched():
    sample = draw(TASKS, 35, 0, "clip")
    clips = {task.data["clip"] for task in sample}
    assert (len(sample), len(clips), {clip % 2 for clip in clips}) == (40, 4, {1})
    with pytest.raises(InputError, match="and 100 are in episodes"):
        draw(TASKS, 101, 0, "clip")
    with pytest.raises(InputError, match="has the fields clip"):
        draw(TASKS, 10, 0, "Clip")
