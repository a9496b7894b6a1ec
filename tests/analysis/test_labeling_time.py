import json

import numpy as np
import pytest
from scipy import stats

from headstart.analysis.labeling_time import difference_of_means
from tests.support.build import box, prediction, score, task


def project(by_hand, prelabeled, final=None):
    tasks = [task(n, None, [box()], lead_time=seconds) for n, seconds in enumerate(by_hand, 1)]
    final = [box()] if final is None else final
    return tasks + [task(n, [box()], final, lead_time=s) for n, s in enumerate(prelabeled, 100)]


def test_the_estimate_is_for_the_images_left_or_else_those_compared():
    tasks = project([30, 50], [5, 5], final=[box(), box(60)])
    time = score(tasks)["time"]
    assert (time["by_hand_seconds"], time["with_prelabels_seconds"]) == (40, 20)
    assert (time["saved_seconds"], time["on_images"], time["measured"]) == (40, 2, None)
    assert score(tasks, remaining=1000)["time"]["saved_seconds"] == 20_000


def test_no_by_hand_image_or_no_score_gives_no_time():
    assert score(project([], [5]))["time"] is None
    assert score(project([None], [5]))["time"] is None
    assert score(project([30], []))["time"] is None


def test_a_task_that_had_prelabels_to_offer_is_no_by_hand_image():
    tasks = project([30, 4], [5])
    tasks[1]["predictions"] = [prediction(9, [box(50)])]
    assert score(tasks)["time"]["by_hand_seconds"] == 30
    tasks[1]["predictions"] = [prediction(9, [box(50)], made=10_000)]  # predicted afterwards
    assert score(tasks)["time"]["by_hand_seconds"] == 17


def test_an_idle_tab_is_both_long_and_unusual():
    time = score(project([10, 10, 10, 10, 500, 601], [2] * 5 + [86_400]))["time"]
    assert (time["by_hand_seconds"], time["idle_tabs"]) == (108, 1)
    assert (time["measured"]["with_prelabels_seconds"], time["measured"]["idle_tabs"]) == (2, 1)
    assert score(project([900, 1000, 1100], [5]))["time"]["idle_tabs"] == 0


@pytest.mark.parametrize("sizes", [(5, 5), (5, 400), (60, 9)])
def test_the_interval_is_welchs(sizes):
    rng = np.random.default_rng(1)
    a, b = rng.lognormal(3, 0.5, sizes[0]), rng.lognormal(2, 0.4, sizes[1])
    difference, reach = difference_of_means(a, b)
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert difference == pytest.approx(a.mean() - b.mean())
    assert reach == pytest.approx((expected.high - expected.low) / 2, rel=1e-3)


def test_the_verdict_leads_with_the_measurement():
    report = score(project([10, 11, 9, 10, 10], [20, 21, 19, 20, 20]))
    assert report["time"]["measured"]["saved_per_image"] == -10
    assert report["time"]["estimate_disagrees"]
    assert report["verdict"]["headline"] == "The prelabels slow labelers down"
    assert report["verdict"]["text"].startswith("Measured")

    agreeing = score(project([18, 22, 20, 19, 21], [9, 11, 10, 10, 10], final=[box(), box(60)]))
    assert not agreeing["time"]["estimate_disagrees"]
    assert agreeing["verdict"]["text"].startswith("Measured")
    assert "The assistance score is 50%" in agreeing["verdict"]["text"]


def test_a_separate_export_replaces_the_by_hand_images(deployment):
    (deployment.folder / "a.json").write_text(json.dumps(project([30], [5])))
    (deployment.folder / "b.json").write_text(json.dumps(project([70, 90], [1])))
    time = deployment.json("score", "a.json", "--by-hand", "b.json")["time"]
    assert (time["by_hand_seconds"], time["by_hand_images"]) == (80, 2)


def test_a_saving_that_the_clocks_do_not_show_is_not_claimed():
    report = score(project([5, 30, 12, 25, 8], [4, 28, 10, 24, 9], final=[box(), box(60)]))
    assert not report["time"]["estimate_disagrees"]
    assert report["verdict"]["headline"] == "The prelabels show no clear time saving"
    assert "estimated" not in report["verdict"]["text"]
    assert report["decisions"][0]["answer"] == "unclear"


def test_no_more_is_saved_than_the_by_hand_time():
    time = score(project([1, 1, 1, 1, 200], [0.5] * 5))["time"]
    assert time["measured"]["high"] == time["by_hand_seconds"]
    assert time["measured"]["low"] == -0.5
