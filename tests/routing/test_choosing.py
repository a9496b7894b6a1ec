import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.analysis.stream import in_stream
from headstart.labelstudio.tasks import Prediction
from headstart.routing.choosing import choose, confidence_of, rating_order
from headstart.scoring.results import Result


@given(st.sets(st.integers(1, 10**12), max_size=300), st.integers(0, 120), st.floats(0, 1))
def test_confidence_never_picks_from_the_stream(ids, count, rated):
    tasks, rng = np.array(sorted(ids), np.int64), np.random.default_rng(count)
    confidence = np.where(rng.random(len(tasks)) < rated, rng.random(len(tasks)), np.nan)
    least, random = choose(tasks, confidence, count)
    assert len({*least, *random}) == len(least) + len(random) == min(count, len(tasks))
    assert not in_stream(least).any()
    assert in_stream(random).sum() >= min(round(count / 5), in_stream(tasks).sum())
    passed_over = confidence[~np.isin(tasks, least) & ~in_stream(tasks)]
    assert not (passed_over < confidence[np.isin(tasks, least)].max(initial=0)).any()


def test_the_stream_is_drawn_from_all_over_the_project_and_never_changes():
    tasks = np.arange(1, 10_001)
    random = choose(tasks, tasks / 1e4, 500).random
    assert len(random) == 100
    assert np.histogram(random, 4, (0, 10_000))[0].min() > 12
    assert tasks[in_stream(tasks)][:6].tolist() == [3, 6, 7, 13, 36, 37]


def test_ratings_alternate_between_the_least_confident_and_the_longest_waiting():
    confidence, rated_at = np.array([0.9, 0.1, np.nan, 0.2, 0.8]), np.array([5, 9, 0, 9, 1.0])
    order = rating_order(np.arange(1, 6), confidence, rated_at).tolist()
    assert [set(order[:2]), set(order[2:4])] == [{1, 2}, {3, 4}]


@pytest.mark.parametrize(
    ("score", "regions", "expected"),
    [
        (0.7, [0.2], 0.7),
        (None, [0.9, None, 0.4], 0.4),
        (0.0, [None], 0.0),
        (0.9, [], 0.9),
        (0.0, [], np.nan),
        (None, [None], np.nan),
    ],
)
def test_a_predictions_confidence(score, regions, expected):
    prediction = Prediction(score=score, result=tuple(Result("labels", score=s) for s in regions))
    assert confidence_of(prediction) == pytest.approx(expected, nan_ok=True)
