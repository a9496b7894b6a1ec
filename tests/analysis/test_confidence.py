import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from headstart.analysis.confidence.curves import Confidences
from headstart.analysis.confidence.cutoffs import Cutoffs
from headstart.demo.simulation import Run, simulate
from headstart.errors import InputError
from tests.support.build import annotation, box, outcomes, prediction, score, task

# Positives at 0.9, 0.6 and 0.3; negatives at 0.6 and 0.2; one missed; one image with nothing.
TASKS = [
    task(1, [box(score=0.9), box(50, score=0.6)], [box()]),
    task(2, [box(score=0.6, width=40)], [box(width=40, label="dog")], "v2"),
    task(3, [box(score=0.3)], [box(12), box(60)], "v2"),
    task(4, [box(score=0.2, label="dog")], [], "v2"),
    task(5, [], [], "v2"),
]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("weighted", [False, True])
def test_the_auc_equals_scikit_learns(seed, weighted):
    rng = np.random.default_rng(seed)
    size = rng.integers(5, 3000)
    positive = np.r_[True, False, rng.random(size) < rng.uniform(0.05, 0.95)]
    scores = (rng.random(len(positive)) + positive * rng.uniform(-0.2, 0.6)).round(1 + seed % 5)
    weights = rng.lognormal(5, 2, len(positive)) if weighted else None
    expected = roc_auc_score(positive, scores, sample_weight=weights)
    assert Confidences.of(scores, positive, weights).auc() == pytest.approx(expected, abs=1e-9)


def test_regions_and_views():
    found = score(TASKS, t1=0.3, t2=0.9)["confidence"]
    regions, views = found["regions"], found["views"]
    assert (regions["auc"], found["missed"]) == (4.5 / 6, 1)
    assert regions["matrix"] == {
        "positives": {"negative": 0, "inter": 2, "positive": 1},
        "negatives": {"negative": 1, "inter": 1, "positive": 0},
        "sensitivity": 1 / 3,
        "specificity": 0.5,
        "precision": 1,
    }
    assert [(i["task"], i["confidence"]) for i in regions["inter"]["images"]] == [
        (3, 0.3),
        (1, 0.6),
        (2, 0.6),
    ]
    assert (views["positives"], views["negatives"], views["auc"]) == (3, 2, 1)
    assert views["histogram"]["confidence"] == [0, 0.2, 0.3, 0.6, 0.9]
    assert [image["task"] for image in views["inter"]["images"]] == [3, 2]


def test_weighting_by_area():
    regions = score(TASKS, weight_by_area=True)["confidence"]["regions"]
    expected = roc_auc_score(
        [1, 0, 1, 1, 0], [0.9, 0.6, 0.6, 0.3, 0.2], sample_weight=[1, 1, 2, 1, 1]
    )
    assert (regions["auc"], regions["positives"]) == (pytest.approx(expected), 3)
    assert sum(regions["histogram"]["positives"]) == 1600


def test_the_confidence_threshold_plays_no_part():
    assert score(TASKS, confidence_threshold=0.7)["confidence"] == score(TASKS)["confidence"]


def test_with_a_class_the_images_without_it_are_negative_views():
    found = score(TASKS, filters={"class": "dog"})["confidence"]
    assert (found["regions"]["positives"], found["regions"]["negatives"]) == (0, 1)
    assert found["regions"]["auc"] is None
    assert "only negatives" in found["regions"]["reason"]
    assert (found["views"]["positives"], found["views"]["negatives"]) == (1, 4)
    assert score(TASKS, filters={"version": "v1"})["confidence"]["regions"]["positives"] == 1


def test_regions_with_no_confidence_are_counted_apart():
    found = score([task(1, [box()], [box()])])["confidence"]
    assert [found[name]["without_confidence"] for name in ("regions", "views")] == [1, 1]
    assert "No predicted region has a confidence" in found["regions"]["reason"]
    assert found["suggested_t1"] is None


def test_in_plain_classification_views_are_the_regions():
    def choice(value, **more):
        return {
            "type": "choices",
            "from_name": "grade",
            "to_name": "image",
            "value": {"choices": [value]},
            **more,
        }

    tasks = [
        task(n, [choice("good", score=n / 10)], [choice(v)])
        for n, v in enumerate(["bad", "good"], 1)
    ]
    found = score(tasks)["confidence"]
    assert found["regions"]["auc"] == 1
    assert found["views"] == found["regions"]


def test_untrained_means_predicted_before_the_tasks_first_annotation():
    def labeled(id_, predicted_at):
        predictions = [prediction(id_, [box(score=0.5)], made=predicted_at)]
        return {
            "id": id_,
            "annotations": [annotation(id_, [box()], made=100)],
            "predictions": predictions,
        }

    def regions(tasks, **settings):
        return score(tasks, model_version="v1", **settings)["confidence"]["regions"]

    assert regions([labeled(1, 50), labeled(2, 500)])["positives"] == 2
    assert regions([labeled(1, 50), labeled(2, 500)], untrained_only=True)["positives"] == 1
    assert (
        "No compared image is untrained"
        in regions([labeled(2, 500)], untrained_only=True)["reason"]
    )


def test_the_what_if_pairs_again_and_leaves_the_headline_alone():
    tasks = [task(1, [box(score=0.2), box(10.5, score=0.9)], [box()])]
    report = score(tasks, t1=0.5)
    assert outcomes(report) == {"kept": 1, "deleted": 1}
    assert (report["confidence"]["what_if"]["score"], report["confidence"]["what_if"]["exact"]) == (
        1,
        True,
    )


def test_the_suggested_t1_gives_the_best_score():
    tasks = list(simulate((Run(60, 0.3, 0.3, 1),)))
    found = score(tasks)["confidence"]
    best = score(tasks, confidence_threshold=found["suggested_t1"])["summary"]["score"]
    others = [score(tasks, confidence_threshold=t / 20)["summary"]["score"] for t in range(20)]
    assert best == found["what_if"]["score"] >= max(others) > others[0]


@pytest.mark.parametrize("seed", range(8))
def test_the_suggested_cut_offs_score_what_they_promise(seed):
    rng = np.random.default_rng(seed)
    right_from, work = rng.uniform(-0.3, 1.3, 4), []
    for _ in range(80):
        scores = rng.random(4).round(1 + seed % 4).tolist()
        boxes = [box(25 * k, label=f"c{k}", score=scores[k]) for k in range(4)]
        right = scores + rng.normal(0, 0.1, 4) > right_from
        work.append((boxes, [one for one, kept in zip(boxes, right, strict=True) if kept]))

    def report(cutoffs):
        def shown(boxes):
            return [b for k, b in enumerate(boxes) if not cutoffs.hides(f"c{k}", b["score"])]

        sure = [box(0, 60, score=1)]
        return score([task(n, shown(p) + sure, f + sure) for n, (p, f) in enumerate(work, 1)])

    before = report(Cutoffs())
    suggested = before["cutoffs"]["suggested"]
    after = report(Cutoffs(suggested["overall"], suggested["classes"]))
    assert suggested["score_as_it_is"] == pytest.approx(before["summary"]["score"])
    assert suggested["score"] == pytest.approx(after["summary"]["score"])
    assert suggested["score"] >= before["confidence"]["what_if"]["score"] - 1e-9


def test_many_sure_regions_do_not_carry_wrong_ones_over_t2():
    scores = np.repeat([0.3, 0.6, 0.9], [100, 100, 5000])
    positive = np.concatenate([np.arange(100) < 20, np.arange(100) < 60, np.ones(5000, bool)])
    assert Confidences.of(scores, positive).lowest_precise(0.95, at_least=0) == 0.9


def test_the_suggested_t2_is_the_lowest_that_is_precise_with_confidence():
    rng = np.random.default_rng(3)
    scores = rng.random(5000).round(3)
    positive = rng.random(5000) < scores**0.3

    def bound(threshold):
        above = positive[scores >= threshold - 1e-9]
        return stats.binomtest(above.sum(), len(above)).proportion_ci(0.9, "wilson").low

    t2 = Confidences.of(scores, positive).lowest_precise(0.9, at_least=0)
    assert bound(t2) >= 0.9
    assert t2 == pytest.approx(0.9 ** (1 / 0.3), abs=0.05)  # where a sample is right 9 times in 10
    for width in (0.001, 0.02, 0.1):
        assert positive[(scores > t2 - 1e-9) & (scores < t2 + width)].mean() >= 0.9
    assert (
        Confidences.of(np.full(10, 0.9), np.ones(10, bool)).lowest_precise(0.9, at_least=0) is None
    )


def test_t1_may_not_exceed_t2():
    with pytest.raises(InputError, match="must not be above t2"):
        score(TASKS, t1=0.8, t2=0.2)


def test_a_surer_duplicate_stands_in_for_a_hidden_region():
    def twice(x, shift):
        return [box(x + shift, score=0.9), box(x, score=0.3)]

    predicted = [*twice(10, 0.1), *twice(40, 3), box(70, score=0.3), box(70, 60, score=0.3)]
    predicted.append(box(10, 60, score=0.3))
    tasks = [task(1, predicted, [box(10), box(40), box(70)])]
    assert outcomes(score(tasks)) == {"kept": 3, "deleted": 4}
    cut = score(tasks, confidence_threshold=0.5)
    assert outcomes(cut) == {"kept": 1, "adjusted": 1, "missed": 1}
    what_if = score(tasks)["confidence"]["what_if"]
    steps = dict(zip(what_if["steps_t1"], what_if["steps_score"], strict=True))
    assert steps == {0: 3 / 7, 0.301: cut["summary"]["score"], 0.901: 0}


@pytest.mark.parametrize("seed", range(4))
def test_the_what_if_on_a_detector_with_duplicates_is_as_pairing_again(seed):
    rng = np.random.default_rng(seed)

    def guesses(x):
        shifts = rng.choice([0, 0.2, 2, 4], rng.integers(4))
        return [box(x + shift, score=round(rng.random(), 3)) for shift in shifts.tolist()]

    final = [box(x) for x in (0, 30, 60)]
    tasks = [task(n, guesses(0) + guesses(30) + guesses(60), final) for n in range(1, 101)]
    what_if = score(tasks)["confidence"]["what_if"]
    for t1, estimate in list(zip(what_if["steps_t1"], what_if["steps_score"], strict=True))[::40]:
        assert estimate == pytest.approx(score(tasks, confidence_threshold=t1)["summary"]["score"])
