"""Agreement between labelers, from a file and from the store."""

import pytest

from tests.support.build import annotation, box, score, task
from tests.support.projects import connected, report_of


def shared(number, first, second, labelers=(1, 2)):
    made = task(number, [box(score=0.5)], first, completed_by=labelers[0])
    more = {"parent_prediction": number, "completed_by": labelers[1], "made": number * 60 + 40}
    made["annotations"].append(annotation(1000 + number, second, **more))
    return made


TASKS = [
    shared(1, [box(), box(60)], [box(11), box(60)]),
    shared(2, [box(), box(60)], [box(), box(60, 60)]),  # the same outcomes, in other places
    shared(3, [box()], [box(label="dog")], labelers=(3, 1)),
    shared(4, [box()], [], labelers=(1, 1)),
]


def test_agreement_compares_the_two_labelers_regions():
    found = score(TASKS)["agreement"]
    assert (found["shared_tasks"], found["agreement"]) == (3, pytest.approx(6 / 10))
    pairs = [(p["labelers"], p["agreement"], p["differing_tasks"]) for p in found["pairs"]]
    assert pairs == [([1, 2], 0.75, [2]), ([1, 3], 0, [3])]
    assert score(TASKS[3:])["agreement"] is None


def test_the_store_gives_the_same(service, stand_in):
    connected(service, stand_in, TASKS)
    assert report_of(service, 1)["agreement"] == score(TASKS)["agreement"]


def test_a_task_is_inter_once_however_many_labeled_it():
    inter = score(TASKS, t1=0.2, t2=0.8)["confidence"]["regions"]["inter"]
    assert (inter["count"], [image["task"] for image in inter["images"]]) == (4, [1, 2, 3, 4])
