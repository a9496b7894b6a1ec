"""Precision, recall, the confusion matrix and the advice for each class."""

import numpy as np
import pytest

from tests.support.build import box, score, task


def rows(report):
    return {row["class"]: row for row in report["classes"]["rows"]}


def mixed():
    """A car kept, one moved, one that is a dog, a person deleted and a dog missed."""
    predicted = [box(0), box(25), box(50), box(75, label="person")]
    final = [box(0), box(28), box(50, label="dog"), box(0, 60, label="dog")]
    return [task(1, predicted, final)]


def test_rates_work_and_confusion():
    report = score(mixed())
    car, dog, person = (rows(report)[name] for name in ("car", "dog", "person"))
    values = [car[name]["value"] for name in ("precision", "recall", "f1", "score")]
    assert values == pytest.approx([2 / 3, 1, 0.8, 2 / 3])
    assert (dog["precision"], dog["recall"]["value"], dog["labeled"]) == (None, 0, 2)
    assert (person["precision"]["value"], person["recall"]) == (0, None)
    assert list(rows(report)) == ["dog", "person", "car"]
    assert [row["work_share"] * 3 for row in (dog, person, car)] == pytest.approx([1.25, 1, 0.75])
    assert report["classes"]["confusion"] == {
        "classes": ["dog", "car", "person"],
        "counts": [[0, 1, 0, 0, 1], [0, 2, 0, 0, 0], [0] * 5, [0] * 5, [0, 0, 1, 0, 0]],
    }


def test_a_class_filter_leaves_its_recall_as_it_was():
    assert rows(score(mixed(), filters={"class": "dog"})) == {"dog": rows(score(mixed()))["dog"]}


def test_the_interval_allows_for_regions_that_fare_alike():
    def width(right):
        boxes = [box(x, width=5) for x in range(0, 100, 10)]
        tasks = [task(n, boxes, [b for k, b in enumerate(boxes) if right(n, k)]) for n in range(40)]
        precision = rows(score(tasks))["car"]["precision"]
        return precision["high"] - precision["low"]

    assert width(lambda n, k: k % 2) == pytest.approx(0.098, abs=0.005)  # as of 400 regions
    assert width(lambda n, k: n % 2) == pytest.approx(0.296, abs=0.01)  # as of 40


def test_advice_is_to_hide_only_what_makes_more_work_than_it_saves():
    rng, tasks = np.random.default_rng(1), []
    for n in range(1, 101):
        sure = bool(n % 2)
        car = box(0, score=rng.uniform(0.6, 1) if sure else rng.uniform(0.1, 0.3))
        person = box(30, label="person", score=rng.uniform())
        dog = box(60, label="dog", score=rng.uniform())
        tasks.append(task(n, [car, person, dog], [car] * sure + [dog] * (n % 4 > 0)))
    report = score(tasks)
    advice = {name: (row["advice"], row["cutoff"]) for name, row in rows(report).items()}
    t1, suggested = report["confidence"]["suggested_t1"], report["cutoffs"]["suggested"]
    assert advice == {"person": ("switch_off", None), "car": ("cut_off", t1), "dog": (None, None)}
    assert suggested["overall"] == t1 == pytest.approx(0.3, abs=0.02)
    assert suggested["classes"]["person"] == "off"
    assert report["decisions"][2]["title"] == "Switch off “person”; cut off “car”"


@pytest.mark.parametrize(
    ("final", "title", "step"),
    [
        ([], "Switch off “auto”", "leave those predictions out"),
        ([box(40)], "Fix “auto”", "rename it"),
    ],
)
def test_no_training_is_advised_for_a_class_that_labelers_never_use(final, title, step):
    predicted = [box(score=0.9), box(40, label="auto", score=0.3)]
    decision = score([task(n, predicted, [box(), *final]) for n in range(1, 31)])["decisions"][2]
    assert decision["title"] == title
    assert "Labelers never used “auto”" in decision["evidence"]
    assert step in decision["action"]
