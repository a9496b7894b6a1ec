"""The trend detector and the score's intervals, on seeded, simulated sessions."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.typing import ArrayLike, NDArray

from headstart.alerts.trend_changes import trend_change
from headstart.analysis import trend as detector
from headstart.analysis.score_intervals import score_intervals
from headstart.analysis.trend import SessionScores, Trend

Curve = Callable[[NDArray[np.int64]], ArrayLike]


class Session(NamedTuple):
    credit: NDArray[np.float64]
    total: NDArray[np.float64]
    iteration: NDArray[np.int64]
    labeler: NDArray[np.int64]

    def first(self, images: int) -> "Session":
        return Session(*(column[:images] for column in self))


def assess(*columns, **settings):
    return detector.assess(SessionScores(*map(np.asarray, columns)), **settings)[0]


def current(session):
    return detector.assess(SessionScores(*session))[1]


def levels_off(n):
    return 0.8 - 0.5 * np.exp(-n / 300)


def simulate(curve: Curve, images: int, *, seed=0, period=50, regions=6, offset=0.0) -> Session:
    """A new model version every `period` images, which scores `curve(images so far) + offset`."""
    rng = np.random.default_rng(seed)
    iteration = np.arange(images) // period
    score = np.broadcast_to(np.clip(curve(iteration * period) + offset, 0.001, 0.999), images)
    total = 1 + rng.poisson(regions - 1, images)
    credit = rng.binomial(total, rng.beta(5 * score, 5 * (1 - score)))
    return Session(credit.astype(float), total.astype(float), iteration, np.full(images, -1))


def constant(score: float, images: int) -> Session:
    total = np.full(images, 4.0)
    return Session(score * total, total, np.arange(images) // 50, np.full(images, -1))


def states(session: Session, step: int = 100) -> list[str]:
    """The states that a caller sees who asks after every `step` images."""
    seen = (assess(*session.first(n)).state for n in range(0, len(session.total) + 1, step))
    return [state for state, _ in groupby(seen)]


@pytest.mark.parametrize(
    ("curve", "images", "expected"),
    [
        (levels_off, 4000, "improving plateau"),
        (lambda n: 0.2 + n / 8000, 4000, "improving"),
        (lambda n: 0.03, 2000, "stalled"),
        (
            lambda n: 0.6 - 0.58 * np.exp(-np.maximum(n - 800, 0) / 200),
            4000,
            "stalled improving plateau",
        ),
        (lambda n: levels_off(n) - 0.2 * (n >= 2500), 4000, "improving plateau regressed"),
        (lambda n: 0.8 - 0.4 * (n >= 400), 1500, "improving regressed"),
        (
            lambda n: 0.7 - 0.2 * ((n >= 1500) & (n < 2000)),
            4500,
            "improving plateau regressed improving plateau",
        ),
        (
            lambda n: 0.5 + 0.25 * np.clip((n - 1500) / 800, 0, 1),
            5000,
            "improving plateau improving plateau",
        ),
    ],
    ids=["levels off", "climbs", "stalls", "cold start", "drops", "drops early", "dips", "resumes"],
)
def test_each_change_in_a_session_is_one_change_of_state(curve, images, expected):
    assert states(simulate(curve, images)) == ["too_early", *expected.split()]


@pytest.mark.parametrize("period", [1, 37, 50])
def test_asking_after_every_few_images_shows_no_more_changes(period):
    session = simulate(levels_off, 2500, seed=1, period=period)
    assert states(session, step=13) == ["too_early", "improving", "plateau"]


@pytest.mark.parametrize("seed", range(4))
def test_late_submissions_give_one_alert(seed):
    session = simulate(levels_off, 2600, seed=seed)
    began = assess(*session).since_image
    arrival = np.argsort(np.arange(2600) + np.random.default_rng(seed).uniform(0, 80, 2600))
    announced, alerts = {}, []
    for images in range(began - 200, began + 200, 8):
        trend = assess(*(column[np.sort(arrival[:images])] for column in session))
        changed, change = trend_change(announced, 1, trend, "image")
        announced |= changed
        alerts += [change.type] if change else []
    assert alerts == ["plateau"]


@pytest.mark.parametrize("regions", [1, 6])
@pytest.mark.parametrize("period", [1, 25, 100])
def test_a_learning_curve_reaches_its_plateau_once_and_not_early(period, regions):
    for seed in range(10):
        session = simulate(levels_off, 6000, seed=seed, period=period, regions=regions)
        trend = assess(*session)
        began = trend.since_image
        assert trend.state == "plateau"
        assert levels_off(began + 500) - levels_off(began) < 0.03
        assert trend.previous_state == "improving"


@pytest.mark.parametrize("seed", range(3))
def test_states_hold_while_old_blocks_merge_and_labelers_come_and_go(seed):
    session = simulate(lambda n: levels_off(n) - 0.3 * (n >= 8000), 14_000, seed=seed)
    session = session._replace(labeler=np.arange(14_000) // 400 % 5)
    assert states(session, step=250) == ["too_early", "improving", "plateau", "regressed"]


def power_law(n):
    return 0.9 - 0.8 * (1 + n / 100) ** -0.5


@pytest.mark.parametrize("unpaired", [0, 17])
def test_a_broken_version_is_found_on_a_rising_curve(unpaired):
    found = 0
    for seed in range(20):
        session = simulate(lambda n: power_law(n) - 0.2 * (n >= 1500), 1800, seed=seed, regions=1)
        session = session._replace(iteration=np.minimum(session.iteration, 30))
        session = Session(*(column[unpaired:] for column in session))
        found += assess(*session.first(1600 - unpaired)).state == "regressed"
        trend = assess(*session)
        assert (trend.state, trend.forecast) == ("regressed", None)
        assert trend.earlier_level == pytest.approx(power_law(1450), abs=0.06)
        assert trend.level == pytest.approx(0.5, abs=0.09)
    assert found > 10


@pytest.mark.parametrize("named", [True, False], ids=["new names", "one name"])
def test_the_current_score_follows_a_learning_model(named):
    true, found = power_law(1950), []
    for seed in range(30):
        session = simulate(power_law, 2000, seed=seed, regions=2)
        session = session._replace(iteration=session.iteration * named)
        assert assess(*session).forecast
        found.append(current(session))
    assert np.mean([abs(now.score - true) for now in found]) < 0.02
    assert sum(now.low <= true <= now.high for now in found) >= 27


def test_the_current_score_follows_a_jump_under_one_name():
    session = simulate(lambda n: 0.3 + 0.5 * (n >= 1000), 1150)
    now = current(session._replace(iteration=np.zeros(1150, int)))
    assert (now.recent_from, now.score) == (1000, pytest.approx(0.8, abs=0.05))


@pytest.mark.parametrize(("images", "period"), [(199, 25), (3000, 10**6)])
def test_a_short_session_and_a_fixed_model_are_pooled(images, period):
    session = simulate(power_law, images, period=period, offset=0.2)
    assert current(session).score == session.credit.sum() / session.total.sum()


def test_doubling_is_the_gain_from_twice_the_labels():
    true = power_law(4000) - power_law(2000)
    found = [assess(*simulate(power_law, 2000, seed=seed)).doubling for seed in range(30)]
    assert {doubling.images for doubling in found} == {2000}
    assert sum(doubling.low <= true <= doubling.high for doubling in found) >= 25
    assert np.median([doubling.gain for doubling in found]) == pytest.approx(true, abs=0.015)


def test_a_long_plateau_holds_and_a_late_regression_is_seen_promptly():
    session = simulate(lambda n: levels_off(n) - 0.15 * (n >= 200_000), 200_400)
    plateau = assess(*session.first(200_000))
    assert plateau.state == "plateau"
    assert plateau.since_image < 3000

    trend = assess(*session)
    assert (trend.state, trend.previous_state, trend.forecast) == ("regressed", "plateau", None)
    assert trend.earlier_level == pytest.approx(0.8, abs=0.02)
    assert trend.level == pytest.approx(0.65, abs=0.05)


def test_a_slow_decline_is_a_regression_in_the_end():
    assert assess(*simulate(lambda n: 0.8 - n / 100_000, 20_000)).state == "regressed"


def test_a_long_slow_climb_is_a_plateau_only_if_it_is_below_min_gain():
    # 0.01 per 500 images. One false plateau in ten is allowed for: the verdict is a probability.
    sessions = [simulate(lambda n: 0.3 + n / 50_000, 20_000, seed=seed) for seed in range(10)]
    assert {assess(*session, min_gain=0.04).state for session in sessions} == {"plateau"}
    trends = [assess(*session, horizon=5000) for session in sessions]
    assert sum(trend.state == "improving" for trend in trends) >= 9
    assert {trend.forecast.images for trend in trends} == {5000}
    assert np.median([trend.forecast.gain for trend in trends]) == pytest.approx(0.1, abs=0.02)


def test_rare_errors_in_a_near_perfect_classifier_are_no_regression():
    for seed in range(5):
        trend = assess(*simulate(lambda n: 0.995, 50_000, seed=seed, regions=1))
        assert (trend.state, trend.since_image) == ("plateau", 750)


@pytest.mark.parametrize(
    ("score", "state", "since"), [(0, "stalled", 500), (0.75, "plateau", 750), (1, "plateau", 750)]
)
def test_scores_without_noise(score, state, since):
    trend = assess(*constant(score, 20_000))
    assert (trend.state, trend.since_image, trend.level) == (state, since, score)


def test_a_strict_labeler_is_not_a_regression():
    position = np.arange(6000)
    labeler = (position // 100 == 10) | (position // 100 == 25) | (position >= 4000)
    session = simulate(lambda n: 0.8, 6000, offset=-0.15 * labeler)
    assert assess(*session._replace(labeler=labeler.astype(np.int64))).state == "plateau"
    assert assess(*session).state == "regressed"  # not told who labeled what


def test_runs_of_similar_frames_are_seldom_a_regression():
    alarms = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        clip = np.cumsum(rng.random(4000) < 1 / 30)
        session = simulate(lambda n: 0.6, 4000, seed=seed, offset=rng.normal(0, 0.12, 4000)[clip])
        alarms += assess(*session).state == "regressed"
    assert alarms <= 1


def test_a_flat_score_on_one_version_is_a_fixed_model_which_can_regress():
    session = simulate(lambda n: 0.7, 5000, period=10**6, offset=-0.2 * (np.arange(5000) >= 4000))
    trend = assess(*session.first(300))
    assert (trend.state, trend.not_retraining, trend.images_on_version) == (
        "fixed_model",
        True,
        300,
    )
    assert trend.forecast is trend.doubling is None
    assert states(session) == ["too_early", "fixed_model", "regressed"]


def test_a_plateau_ends_when_retraining_stops():
    session = simulate(levels_off, 4000)
    session = session._replace(iteration=np.minimum(session.iteration, 60))  # from image 3,000
    before, after = assess(*session.first(3299)), assess(*session.first(3300))
    assert (before.state, before.not_retraining) == ("plateau", False)
    assert (after.state, after.not_retraining) == ("fixed_model", True)


def test_a_backend_that_retrains_rarely_is_fixed_only_until_it_first_does():
    session = simulate(levels_off, 7900, period=1000)
    assert states(session, step=250) == ["too_early", "fixed_model", "improving", "plateau"]
    assert not assess(*session).not_retraining


def test_the_forecast_interval_holds_the_true_gain():
    def curve(n):
        return 0.9 - 0.7 * np.exp(-n / 1000)

    true = curve(1500) - curve(1000)
    forecasts = [assess(*simulate(curve, 1000, seed=seed)).forecast for seed in range(50)]
    assert sum(f.low <= true <= f.high for f in forecasts) >= 42
    assert np.mean([f.gain for f in forecasts]) == pytest.approx(true, abs=0.04)
    assert np.mean([f.high - f.low for f in forecasts]) < 0.2


def test_images_without_outcomes_are_no_evidence():
    assert assess([], [], [], []) == Trend("too_early", 0)
    session = constant(0.75, 4000)
    empty = assess(*session._replace(credit=np.zeros(4000), total=np.zeros(4000)))
    assert (empty.state, empty.images, empty.level) == ("too_early", 4000, None)

    scored = np.arange(4000) % 4 == 3
    sparse = assess(*session._replace(credit=session.credit * scored, total=session.total * scored))
    assert (sparse.state, sparse.level) == ("plateau", pytest.approx(0.75))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    stretches=st.lists(
        st.tuples(st.integers(1, 1500), st.sampled_from([0, 0.05, 0.5, 1]), st.integers(0, 50)),
        min_size=1,
        max_size=8,
    ),
    period=st.sampled_from([1, 40, 700, 10**6]),
    labelers=st.sampled_from([1, 3, 400]),
    horizon=st.sampled_from([50, 500, 100_000]),
    min_gain=st.sampled_from([0.001, 0.02, 0.5]),
)
def test_any_session_gives_a_trend_fit_for_json(stretches, period, labelers, horizon, min_gain):
    lengths, scores, regions = zip(*stretches, strict=True)
    total = np.repeat(regions, lengths)
    position = np.arange(len(total))
    columns = np.repeat(scores, lengths) * total, total, position // period - 2**62
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        trend = assess(*columns, position // 7 % labelers - 1, horizon=horizon, min_gain=min_gain)

    # NaN would be written as null, and a numpy number not at all.
    assert msgspec.json.decode(msgspec.json.encode(trend), type=Trend) == trend
    assert (trend.earlier_level is not None) == (trend.state == "regressed")
    assert not (trend.state == "plateau" and trend.not_retraining)
    if forecast := trend.forecast:
        assert 0 <= forecast.low <= forecast.gain <= forecast.high <= 1
        assert trend.state in ("improving", "plateau")


@pytest.mark.parametrize("score", [0.5, 0.9])
@pytest.mark.parametrize("regions", [1, 6])
@pytest.mark.parametrize("images", [25, 200])
def test_intervals_cover_the_true_score(images, regions, score):
    session = simulate(lambda n: score, 1000 * images, regions=regions)
    low, high = score_intervals(session.credit, session.total, np.arange(1000) * images)
    assert 0.935 <= np.mean((low <= score) & (score <= high)) <= 0.985


def test_intervals_of_long_groups_allow_for_runs_of_similar_frames():
    offset = np.repeat(np.random.default_rng(0).normal(0, 0.12, 10_000), 30)
    session = simulate(lambda n: 0.5, 300_000, offset=offset)
    low, high = score_intervals(session.credit, session.total, np.arange(0, 300_000, 1000))
    assert 0.9 <= np.mean((low <= 0.5) & (high >= 0.5)) <= 0.99


def test_regions_that_fail_together_count_as_one():
    kept = np.arange(25) % 5 > 0
    single = score_intervals(kept, np.ones(25), [0])
    crowded = score_intervals(30 * kept, np.full(25, 30), [0])
    wilson = [[0.6087], [0.9114]]  # for 20 of 25
    np.testing.assert_allclose([single, crowded], [wilson, wilson], atol=1e-4)


def test_intervals_of_small_perfect_and_empty_groups():
    credit, total = [0, 0, 5, 0] + [5] * 25, [0, 0, 5, 5] + [5] * 25
    low, high = score_intervals(credit, total, [0, 2, 3, 4])
    np.testing.assert_allclose(low, [np.nan, 0.2065, 0, 0.8668], atol=1e-4)
    np.testing.assert_allclose(high, [np.nan, 1, 0.7935, 1], atol=1e-4)
    assert np.isnan(score_intervals([], [], [0])).all()
    assert np.shape(score_intervals([], [], [])) == (2, 0)


def test_learning_is_not_counted_as_noise_in_the_interval():
    total = np.full(4000, 8.0)
    credit = np.random.default_rng(0).binomial(8, np.linspace(0.3, 0.8, 4000))
    (low,), (high,) = score_intervals(credit, total, [0])
    assert low < 0.55 < high < low + 0.08
