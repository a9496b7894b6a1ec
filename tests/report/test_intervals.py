"""No interval passes what is possible, and one saving has one interval."""

import numpy as np
import pytest

from headstart.gateway.blind_sample import BlindTime
from headstart.metrics.evaluation import paired
from headstart.report.from_file import report_on_export
from headstart.report.savings import time_of
from headstart.settings import Settings
from tests.support.build import box, score, task
from tests.support.ml_backend_study import analysed, study


def intervals(value, key=""):
    if isinstance(value, dict) and value.get("low") is not None and "high" in value:
        yield key, value
    for name, inner in value.items() if isinstance(value, dict) else ():
        for one in inner if isinstance(inner, list) else [inner]:
            yield from intervals(one, name)


@pytest.mark.parametrize(("images", "right"), [(1, 1), (6, 0), (6, 0.5), (40, 0.98), (900, 0.99)])
def test_every_interval_of_a_report_is_possible(images, right):
    rng = np.random.default_rng(images)
    tasks = [task(n, None, [box()], lead_time=rng.lognormal(2, 2)) for n in range(1, 6)] + [
        task(
            n, [box()], [box()] * (rng.random() < right), f"v{n // 50}", lead_time=rng.lognormal(1)
        )
        for n in range(10, 10 + images)
    ]
    report = score(tasks, hourly_rate=3600)
    by_hand, level = report["time"]["by_hand_seconds"], report["current"]["score"]
    found = list(intervals(report))
    assert len(found) > 5
    for key, interval in found:
        gain = -level, 1 - level
        ranges = {"measured": (-np.inf, by_hand), "money": (-np.inf, by_hand * images)}
        least, most = (ranges | {"forecast": gain, "doubling": gain}).get(key, (0, 1))
        assert least - 1e-9 <= interval["low"] <= interval["high"] <= most + 1e-9, key


def test_so_is_every_interval_of_a_small_blind_sample():
    rng = np.random.default_rng(1)
    found = [analysed(*study(rng, 70, 0.1, 15)) for _ in range(200)]
    times = [one.time for one in found if one.time]
    shares = [share for one in found if one.anchoring and (share := one.anchoring.waved_through)]
    assert min(len(times), len(shares)) > 50
    assert all(-t.prelabeled_seconds <= t.low <= t.high <= t.blind_seconds for t in times)
    assert all(0 <= share.low <= share.value <= share.high <= 1 for share in shares)


def test_a_share_changes_by_no_more_than_all_of_it():
    change = paired(0.5, [0, 1, 0, 1], [1, 0, 1, 0], episodes=4)
    assert (change.low, change.high) == (-1, 1)


@pytest.mark.parametrize(("by_hand", "by_experiment"), [(8, True), (100, False)])
def test_a_small_blind_sample_is_the_baseline_unless_there_is_a_larger(by_hand, by_experiment):
    tasks = [task(n, [box()] if n > by_hand else None, [box()]) for n in range(1, by_hand + 10)]
    blind = BlindTime(-1, 3, 1, 6, 5, 8, 9, 0, 0, enough=False, slower=False)
    time = time_of(report_on_export(tasks, Settings())[1], 1.0, None, blind, lambda: None)
    assert time.by_experiment == by_experiment
    assert ((time.measured.low, time.measured.high) == (-1, 3)) == by_experiment
