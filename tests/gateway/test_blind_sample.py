"""The statistics of the blind sample, on generated studies whose truth is known."""

import numpy as np
import pytest

from headstart.analysis.outcomes import tally
from headstart.gateway.blind_sample import agreement
from headstart.gateway.findings import slowdown_change
from headstart.scoring.matching import CLASS_CHANGES, Outcome
from tests.support.ml_backend_study import analysed, study

RUNS = 600


@pytest.mark.parametrize(
    ("tasks", "share", "labelers"),
    [(700, 0.05, 1), (3000, 0.05, 1), (600, 0.1, 2), (1500, np.repeat([0.3, 0.03], 750), 1)],
    ids=["small", "large", "two labelers a task", "share changed"],
)
def test_intervals_cover_the_truth_about_95_times_in_100(tasks, share, labelers):
    rng = np.random.default_rng(1)
    found = [analysed(*study(rng, tasks, share, 8, 0.3, labelers=labelers)) for _ in range(RUNS)]
    times = [one.time for one in found]
    waved = [one.anchoring.waved_through for one in found]
    assert 0.92 <= np.mean([time.low <= 8 <= time.high for time in times]) <= 0.98
    assert 0.92 <= np.mean([share.low <= 0.3 <= share.high for share in waved]) <= 0.98
    assert np.mean([time.saved_per_image for time in times]) == pytest.approx(8, abs=0.4)


def test_a_changed_single_answer_is_a_prediction_that_was_not_agreed_with():
    counts = tally(np.zeros(3, int), np.array([Outcome.KEPT, *CLASS_CHANGES]), 1)
    assert [column.tolist() for column in agreement(counts)] == [[3], [1]]


def test_anchoring_is_seldom_claimed_without_it_and_found_with_it():
    rng = np.random.default_rng(2)

    def claimed(waved):
        return np.mean(
            [analysed(*study(rng, 2000, 0.05, 8, waved)).anchoring.clear for _ in range(200)]
        )

    assert claimed(0) <= 0.05
    assert claimed(0.4) >= 0.9


def test_a_few_blind_tasks_without_a_mistake_show_no_gap():
    task = np.arange(200)
    blind, right = task % 20 == 0, task % 8 != 1
    one = np.ones(200, int)
    gap = analysed(task, blind, one * 0.05, one, one * 5.0, one, one * right).anchoring.gap
    assert gap.value < -0.1
    assert gap.high > 0


def test_the_images_still_needed_give_a_firm_answer():
    rng = np.random.default_rng(3)
    pilots = [analysed(*study(rng, 800, 0.05, 8)) for _ in range(50)]
    needed = np.mean([pilot.blind_images + pilot.more_blind_images for pilot in pilots])
    times = [analysed(*study(rng, int(needed * 20), 0.05, 8)).time for _ in range(50)]
    reach = np.mean([(time.high - time.low) / 2 / time.blind_seconds for time in times])
    assert reach == pytest.approx(0.1, abs=0.01)


def test_blind_tasks_that_were_all_left_for_last_are_not_held_against_earlier_work():
    task, blind, share, at, lead_time, *regions = study(np.random.default_rng(4), 4000, 0.1, 0)
    lead_time[blind] /= 2  # by then labelers were twice as quick
    found = analysed(task, blind, share, at + 2 * blind, lead_time, *regions)
    assert not (found.time and found.time.prelabeled_images > 200)


def test_one_idle_limit_holds_for_both_arms():
    blind = np.arange(40) % 2 == 0
    lead_time = np.where(blind, 100.0, 20.0)
    lead_time[:4] = 900, 900, 5000, 5000
    none = np.zeros(40, int)
    time = analysed(np.arange(40), blind, np.full(40, 0.5), none, lead_time, none, none).time
    assert (time.blind_idle_tabs, time.prelabeled_idle_tabs) == (1, 1)
    assert time.saved_per_image == pytest.approx(80 * 18 / 19)


@pytest.mark.parametrize(("saving", "alerted"), [(0, (0, 0.04)), (-12, (1, 1))])
def test_the_alert_stands_repeated_looks(saving, alerted):
    rng, changes = np.random.default_rng(5), []
    for _ in range(100):
        columns, announced, count = study(rng, 4000, 0.05, saving), False, 0
        for images in range(100, 4001, 100):
            time = analysed(*(column[:images] for column in columns)).time
            if slowdown_change(time, announced, "image"):
                announced, count = not announced, count + 1
        changes.append(count)
    assert alerted[0] <= np.mean(np.array(changes) > 0) <= alerted[1]
    assert max(changes) <= 1
