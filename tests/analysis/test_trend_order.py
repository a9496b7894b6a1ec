"""Orders of labeling that hide the trend, and their sound twins."""

import numpy as np
import pytest

from tests.support.build import score, task


def choice(answer, **more):
    value = {"choices": [f"class {answer}"]}
    return [{"type": "choices", "from_name": "c", "to_name": "t", "value": value, **more}]


def report(answers, confidences, right=None):
    """A new version every 50 tasks, which is right as often as it is confident."""
    if right is None:
        right = np.random.default_rng(1).random(len(answers)) < confidences
    columns = enumerate(zip(answers, confidences.tolist(), right, strict=True))
    return score(
        [
            task(i + 1, choice(answer + 1 - kept, score=sure), choice(answer), f"v{i // 50}")
            for i, (answer, sure, kept) in columns
        ]
    )


def uniform(count):
    return np.random.default_rng(0).uniform(0.3, 0.9, count)


def mixed(count, classes=5):
    return np.random.default_rng(2).integers(classes, size=count)


def in_batches(confidences):
    return np.sort(confidences.reshape(-1, 50)).ravel()


@pytest.mark.parametrize(("step", "reason"), [(1, "hardest_first"), (-1, "easiest_first")])
def test_tasks_sorted_by_confidence_give_no_forecast(step, reason):
    found = report(mixed(1000), in_batches(uniform(1000))[::step])
    trend = found["trend"]
    assert (trend["state"], trend["reason"], trend["forecast"]) == ("cannot_tell", reason, None)
    assert found["current"]["representative"] is False
    assert "random order" in found["verdict"]["trend"]["action"]


def test_random_order_brings_the_answer_back_from_the_new_tasks_alone():
    found = report(mixed(1700), np.append(in_batches(uniform(1000)) / 3, uniform(700)))
    assert (found["trend"]["state"], found["trend"]["reason"]) == ("improving", None)
    assert found["current"]["representative"] is True
    alone = report(mixed(700), uniform(700))["summary"]["score"]
    assert found["current"]["score"] == pytest.approx(alone, abs=0.07)


@pytest.mark.parametrize("classes", [3, 40, 400])
def test_tasks_sorted_by_class_give_no_forecast_and_shuffled_ones_do(classes):
    answers = mixed(1200, classes)
    assert report(np.sort(answers), uniform(1200))["trend"]["reason"] == "changing_classes"
    assert report(answers, uniform(1200))["trend"]["forecast"]


@pytest.mark.parametrize("count", [1000, 1100, 1300])
def test_a_long_first_class_is_no_plateau_and_the_next_one_no_regression(count):
    second = np.arange(count) >= 1000
    found = report(second.astype(int), uniform(count), right=~second)
    assert found["trend"]["state"] == "cannot_tell"


def test_confidence_that_grows_as_the_model_learns_is_no_order():
    confidences = uniform(1000) / 4 + np.linspace(0.2, 0.7, 1000)
    assert report(mixed(1000), confidences)["trend"]["state"] == "improving"
