import pytest

from headstart.errors import InputError
from headstart.evalset.agreement import are_independent, differences, prediction_signs
from headstart.evalset.sampling import draw
from headstart.labelstudio.copying import Submitted, TaskData, WholeTask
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
            ["missing_region"] * 2,
        ),
        ([result("rating", rating=2)], [result("rating", rating=3)], ["other_value"]),
    ],
)
def test_differences(first, second, reasons):
    found = differences(Submitted(1, first), Submitted(2, second), min_iou=0.7)
    assert [problem.reason for problem in found] == reasons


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
