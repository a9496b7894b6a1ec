import random

import pytest

from headstart.scoring.matching import Outcome, match
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, measure
from headstart.scoring.thresholds import Thresholds
from tests.scoring.shapes import regions
from tests.support.build import box, graded, score, task


def plain_iou(a, b):
    a, b = a["value"], b["value"]
    width = min(a["x"] + a["width"], b["x"] + b["width"]) - max(a["x"], b["x"])
    height = min(a["y"] + a["height"], b["y"] + b["height"]) - max(a["y"], b["y"])
    shared = max(width, 0) * max(height, 0)
    return shared / (a["width"] * a["height"] + b["width"] * b["height"] - shared)


def plain_match(predicted, final, thresholds):
    """The two rounds, as the docs tell them."""
    ranked = sorted(
        (
            -plain_iou(p, f),
            p["value"]["rectanglelabels"] != f["value"]["rectanglelabels"],
            -(p["score"] or -1),
            i,
            j,
        )
        for i, p in enumerate(predicted)
        for j, f in enumerate(final)
    )
    pairs = set()
    for first_round in (True, False):
        bound = thresholds.iou_perfect if first_round else thresholds.iou_min
        for negative, other_class, _, i, j in ranked:
            free = all(i != a and j != b for a, b, _ in pairs)
            if free and -negative >= bound - 1e-9 and not (first_round and other_class):
                second = Outcome.CLASS_CHANGED if other_class else Outcome.ADJUSTED
                pairs.add((i, j, Outcome.KEPT if first_round else second))
    return pairs


@pytest.mark.parametrize(("iou_min", "iou_perfect"), [(0.3, 0.9), (0.1, 0.6), (0.5, 0.75)])
def test_order_and_ties_agree_with_a_plain_matcher(iou_min, iou_perfect):
    rng, thresholds = random.Random(1), Thresholds(iou_min=iou_min, iou_perfect=iou_perfect)

    def crowd():  # on a small grid, where most overlaps are tied
        return [
            box(
                *rng.choices(range(3), k=2),
                *rng.choices([2, 3, 4], k=2),
                rng.choice("ab"),
                score=rng.choice([None, 0.5, 0.9]),
            )
            for _ in range(rng.randint(0, 9))
        ]

    images = [(crowd(), crowd()) for _ in range(300)]
    expected, rows_i, rows_j = set(), 0, 0
    for predicted, final in images:
        pairs = plain_match(predicted, final, thresholds)
        expected |= {(rows_i + i, rows_j + j, outcome) for i, j, outcome in pairs}
        rows_i, rows_j = rows_i + len(predicted), rows_j + len(final)
    overlaps = measure([Comparison(*map(regions, image)) for image in images], Names())
    found = match(overlaps, thresholds, overlaps.predicted["image"] >= 0)
    assert set(zip(*(column.tolist() for column in found), strict=True)) == expected


@pytest.mark.parametrize(
    ("width", "expected"),
    [
        (9, {"kept": 1}),
        (8.999, {"adjusted": 1}),
        (3, {"adjusted": 1}),
        (2.999, {"deleted": 1, "missed": 1}),
    ],
)
def test_a_bound_is_met_despite_rounding(width, expected):
    assert graded([box(0.1, 0.7, 10, 3.3)], [box(0.1, 0.7, width, 3.3)]) == expected


def test_confidence_is_the_regions_else_the_predictions():
    tasks = [task(n, [box(score=0.5), box(50)], [box(), box(50)]) for n in (1, 2)]
    tasks[0]["predictions"][0]["score"] = 0.2
    report = score(tasks, confidence_threshold=0.5)
    assert (report["dropped_below_confidence"], report["summary"]["kept"]) == (1, 3)


def test_a_keypoint_that_is_kept_wins_over_a_nearer_one_of_another_class():
    def point(x, label):
        where = {"from_name": "point", "to_name": "image", "type": "keypointlabels"}
        size = {"original_width": 100, "original_height": 100}
        return where | size | {"value": {"x": x, "y": 10, "keypointlabels": [label]}}

    final = [point(10, "ear"), point(55, "eye")]
    assert graded([point(10, "eye")], final, keypoint_kept_px=50) == {"kept": 1, "missed": 1}
