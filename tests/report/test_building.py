import numpy as np
import pytest

from headstart.analysis.sorting import distinct, median
from headstart.report import threads
from tests.support.build import box, score, task


def test_a_report_is_the_same_in_threads(monkeypatch):
    predicted = [box(10, score=0.9), box(50, label="dog", score=0.4)]
    tasks = [task(n, predicted, predicted[: n % 3], f"v{n // 20}") for n in range(1, 90)]
    in_turn = score(tasks, t1=0.5)
    monkeypatch.setattr(threads, "FEWEST_IMAGES", 0)
    assert score(tasks, t1=0.5) == in_turn


@pytest.mark.parametrize("size", [1, 2, 7, 100])
def test_median_and_distinct_values_are_numpys(size):
    values = np.random.default_rng(size).integers(20, size=size) / 7
    assert median(values) == np.median(values)
    assert distinct(values, values[:1]).tolist() == np.unique(values).tolist()
