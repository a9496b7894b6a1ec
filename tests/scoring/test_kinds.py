import random

import numpy as np
import pytest
import shapely
from label_studio_sdk.converter.brush import decode_rle
from shapely import affinity

from headstart.scoring.arrays import ranges
from headstart.scoring.kinds import KINDS
from headstart.scoring.kinds.rle import painted
from tests.scoring.shapes import (
    CAPTURED,
    RANDOM,
    SIZE,
    block,
    choices,
    ellipse,
    key_frame,
    keypoint,
    mask,
    overlap,
    polygon,
    result,
    span,
    taxonomy,
    text,
    timeline,
    track,
)
from tests.support.build import box, graded, outcomes, score, task

SQUARE = polygon((0, 0), (10, 0), (10, 10), (0, 10))
BOW_TIE = polygon((0, 0), (10, 10), (10, 0), (0, 10))
STILL = key_frame(1), key_frame(10, enabled=False)


def test_codes_are_places_in_the_list_and_every_kind_is_tested():
    assert [kind.code for kind in KINDS] == list(range(len(KINDS)))
    assert [kind.name for kind in KINDS] == list(RANDOM)


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("audio_labels", "span", {"kept": 1}),
        ("choices_changed", "choice", {"class_changed": 1}),
        ("choices_per_region", "box", {"class_changed": 1}),
        ("choices_untouched", "choice", {"kept": 1}),
        ("ellipse", "ellipse", {"kept": 1, "missed": 1}),
        ("keypoint", "keypoint", {"kept": 1, "missed": 1}),
        ("polygon", "polygon", {"kept": 1, "missed": 1}),
        ("rectangle_plus_labels", "box", {"kept": 1, "class_changed": 1, "missed": 2}),
        ("rectangle_rotated", "box", {"kept": 1, "adjusted": 1}),
        ("text_labels", "span", {"kept": 1, "missed": 1}),
        ("timeline_labels", "timeline_range", {"kept": 1}),
        ("video_rectangle", "track", {"kept": 1, "missed": 1}),
    ],
)
def test_regions_from_the_real_editor(name, kind, expected):
    report = score([CAPTURED[name]])
    assert outcomes(report) == expected
    assert [row["kind"] for row in report["by_kind"]] == [kind]
    assert report["unscored_results"] == {}


@pytest.mark.parametrize(
    ("predicted", "final", "expected"),
    [
        (box(0, 0, 10, 10), box(15, 10, -10, -10), 1 / 3),
        (box(-10, 90, 20, 20), box(0, 90, 10, 10), 1 / 4),  # nothing is clipped
        (box(5, 5, 0, 9, rotation=30), box(5, 5, 0, 9, rotation=30), 1),
        (box(5, 5, 0, 9), box(5, 5, 0, 8), 0),
        (SQUARE, polygon((0, 0), (10, 0), (0, 10)), 1 / 2),
        (SQUARE, polygon((10, 10), (10, 0), (0, 0), (0, 10), (10, 10)), 1),
        (SQUARE, BOW_TIE, 1 / 2),
        (polygon((1, 1), (5, 5)), polygon((1, 1), (5, 5)), 1),
        (polygon((1, 1), (5, 5)), polygon((1, 5), (5, 1)), 0),
        (SQUARE, box(0, 0, 10, 10), 0),
        (ellipse(50, 50, 10, 10), ellipse(50, 50, 20, -10), 1 / 2),
        (ellipse(50, 50, 20, 10), ellipse(50, 50, 5, 40, 90, **SIZE), 1),
        (ellipse(50, 50, 10, 10), ellipse(60, 50, 10, 10), 0.2430),
        (mask(block(0, 0, 10, 10)), mask(block(5, 0, 15, 10)), 1 / 3),
        (mask(block(0, 0, 40, 10)), mask(block(0, 5, 10, 10)), 1 / 8),
        (mask(block(0, 0, 10, 10, opacity=1)), mask(block(0, 0, 10, 10)), 1),
        (mask(block(0, 0, 12, 9, opacity=90) | block(0, 0, 9, 9)), mask(block(0, 0, 9, 9)), 1),
        (mask(block(2, 1, 7, 6, shape=(10, 20))), mask(block(4, 2, 14, 12)), 1),
        (mask(block(0, 0, 0, 0)), mask(block(0, 0, 0, 0)), 1),
        (keypoint(10, 10), keypoint(10.375, 11), -5),
        (span(0, 10), span(5, 15), 1 / 3),
        (span(0.5, 1.5), span("1.0", "0.5"), 1 / 2),
        (span(4, 4), span(4, 4), 1),
        (timeline((1, 10)), timeline((1, 5)), 1 / 2),
        (timeline((3, 3)), timeline((3, 4)), 1 / 2),
        (timeline((1, 2), (9, 10), (2, 3)), timeline((1, 10)), 1 / 2),
        (track(*STILL), track(key_frame(1), key_frame(5, enabled=False)), 1 / 2),
        (track(*STILL), track(key_frame(1), frames=20), 1 / 2),
        (track(key_frame(1)), track(key_frame(11), frames=20), 1 / 2),
        (track(*STILL), track(key_frame(1, enabled=False), key_frame(10, enabled=False)), 1 / 5),
        (track(key_frame(1), key_frame(3, x=10)), track(key_frame(3), key_frame(1)), 150 / 450),
        (track(key_frame(1)), track(key_frame(1, x=10, rotation=90)), 1),
        (text("kitten"), text("sitting"), 4 / 7),
        (text("a", "b"), text("a\nb"), 1),
        (text("same"), text("same", from_name="title"), 0),
    ],
)
def test_overlap(predicted, final, expected):
    assert overlap(predicted, final) == pytest.approx(expected, abs=1e-3)


def test_rotated_boxes_agree_with_shapely():
    def shape(x, y, width, height, rotation):
        upright = shapely.box(8 * x, 4 * y, 8 * (x + width), 4 * (y + height))
        return affinity.rotate(upright, rotation, origin=(8 * x, 4 * y))

    rng, met = random.Random(1), 0
    for _ in range(400):
        a, b = (
            [
                rng.uniform(45, 55),
                rng.uniform(45, 55),
                rng.uniform(-20, 50),
                rng.uniform(5, 60),
                rng.choice([0, 90, 1e-9, rng.uniform(-60, 60), rng.uniform(0, 720)]),
            ]
            for _ in range(2)
        )
        exact = (shape(*a) & shape(*b)).area / (shape(*a) | shape(*b)).area
        found = overlap(box(*a[:4], rotation=a[4]), box(*b[:4], rotation=b[4], **SIZE))
        assert found == pytest.approx(exact if exact >= 0.1 else 0, abs=1e-9)
        met += exact >= 0.1
    assert met > 50


def test_polygons_agree_with_shapely():
    rng, met = random.Random(1), 0
    for _ in range(600):
        # On a grid they share corners and edges; most cross themselves, and some get holes.
        number = rng.choice([rng.randint, rng.uniform])
        sides = [[(number(0, 6), number(0, 6)) for _ in range(rng.randint(3, 12))] for _ in "ab"]
        a, b = (
            shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)
            for points in sides
        )
        exact = (a & b).area / (a | b).area
        found = overlap(*(polygon(*points) for points in sides))
        assert found == pytest.approx(exact if exact >= 0.1 - 1e-9 else 0, abs=1e-9)
        met += exact >= 0.1
    assert met > 200


def test_masks_are_read_as_the_sdk_reads_them():
    rng = np.random.default_rng(1)
    noise = [mask(rng.choice([0, 0, 60, 200, 255], (9, 13)).repeat(n, axis=1)) for n in (1, 3, 90)]
    for given in [*noise, CAPTURED["brush"]["annotations"][0]["result"][0]]:
        opacity = decode_rle(given["value"]["rle"])[3::4]
        (starts, ends), pixels = painted(given["value"]["rle"])
        assert pixels == len(opacity) and len(starts)
        assert np.array_equal(
            ranges(starts, ends - starts), np.flatnonzero(opacity > opacity.max() // 2)
        )


def test_a_mask_of_another_size_is_resized_by_its_nearest_pixels():
    rng = np.random.default_rng(2)
    for _ in range(30):
        (h, w), (new_h, new_w) = rng.integers(2, 12, 2), rng.integers(12, 30, 2)
        small, large = rng.random((h, w)) < 0.7, rng.random((new_h, new_w)) < 0.7
        for a, b in ((small, large), (large, small)):
            rows, columns = (
                (2 * np.arange(n) + 1) * o // (2 * n) for o, n in zip(a.shape, b.shape, strict=True)
            )
            assert overlap(mask(a), mask(a[rows][:, columns])) == 1


@pytest.mark.parametrize(
    ("pixels", "settings", "expected"),
    [
        (5, {}, {"kept": 1}),
        (6, {}, {"adjusted": 1}),
        (50, {}, {"adjusted": 1}),
        (51, {}, {"deleted": 1, "missed": 1}),
        (100, {"keypoint_paired_px": 100}, {"adjusted": 1}),
        (20, {"keypoint_kept_px": 20, "keypoint_paired_px": 10}, {"kept": 1}),
    ],
)
def test_keypoints_go_by_distance(pixels, settings, expected):
    assert graded([keypoint(10, 10)], [keypoint(10 + pixels / 8, 10)], **settings) == expected


def shape_and_labels(type_, value, label):
    return [result(type_, value, None, id="a"), result("labels", value, label, id="a")]


@pytest.mark.parametrize("name", ["box", "polygon", "ellipse", "mask", "keypoint"])
def test_a_shape_with_its_labels_in_a_second_result(name):
    whole = RANDOM[name](random.Random(3))
    value = {key: item for key, item in whole["value"].items() if not key.endswith("labels")}
    plain = whole["type"].removesuffix("labels")
    assert graded([whole], shape_and_labels(plain, value, "car")) == {"kept": 1}
    assert graded([whole], shape_and_labels(plain, value, "dog")) == {"class_changed": 1}
    assert graded([whole], shape_and_labels(plain, value, "car")[1:]) == {"kept": 1}


SWAPPED = {"deleted": 1, "missed": 1}


@pytest.mark.parametrize(
    ("predicted", "final", "expected"),
    [
        ([choices("a", "b")], [choices("b", "c", "c")], {"kept": 1, **SWAPPED}),
        ([choices("a")], [choices("a", from_name="mood")], SWAPPED),
        ([choices(1)], [choices("1")], {"kept": 1}),
        ([choices(["a", "b"])], [choices(["a", "b"])], {"kept": 1}),
        ([taxonomy(["a", "b"], ["a"])], [taxonomy(["a", "b"], ["b"])], {"kept": 1, **SWAPPED}),
        ([choices("a", id="x"), text("hi", id="x")], [choices("a"), text("hi")], {"kept": 2}),
        ([text("")], [text("hi")], {"missed": 1}),
        ([box(item_index=0)], [box(item_index=1)], SWAPPED),
        ([box()], [box(item_index=0)], {"kept": 1}),
        ([box()], [box(to_name="other")], SWAPPED),
        ([choices("a", item_index=1)], [choices("a", item_index=2)], SWAPPED),
        ([box(id="x")], [box(id="x"), choices("a", id="x")], {"kept": 1}),
        (
            [span(0, 5, id=1), text("a", id=1)],
            [span(0, 5, id="1"), text("b", id="1")],
            {"adjusted": 1},
        ),
        (
            [box(id="x"), choices("a", id="x"), box(50, id="y")],
            [box(id="x"), choices("a", id="x"), box(50, id="y"), choices("a", id="y")],
            {"kept": 1, "class_changed": 1},
        ),
    ],
)
def test_answers_attributes_and_places(predicted, final, expected):
    assert graded(predicted, final) == expected


def test_other_results_are_counted():
    others = [
        {"type": "relation", "from_id": "a", "to_id": "b", "labels": []},
        result("datetime", {"datetime": "2026-03-01"}, None, id="a"),
        result("vectorlabels", {"vertices": []}, id="h"),
        choices("about the vector", id="h"),
        result("labels", {"vertices": []}),
    ]
    report = score([task(1, [box(id="a"), others[0]], [box(id="a"), *others])])
    assert outcomes(report) == {"kept": 1}
    once = dict.fromkeys(["datetime", "vectorlabels", "choices", "labels"], 1)
    assert report["unscored_results"] == {"relation": 2, **once}


@pytest.mark.parametrize("name", RANDOM)
def test_properties_of_every_kind(name):
    rng = random.Random(name)

    def some():
        made = [RANDOM[name](rng) for _ in range(rng.randint(0, 6))]
        if KINDS[list(RANDOM).index(name)].whole_task:  # the editor keeps one answer a control
            return [one | {"from_name": f"question {n}"} for n, one in enumerate(made)]
        return made

    sides = [(some(), some()) for _ in range(40)]
    predicted, final = (sum(map(len, side)) for side in zip(*sides, strict=True))
    same = [task(n, p, rng.sample(p, len(p))) for n, (p, _) in enumerate(sides, 1)]
    tasks = [task(n, *pair) for n, pair in enumerate(sides, 1)]
    first = task(0, [box()], [box()])  # so that no empty prediction is a cold start
    assert outcomes(score([first, *same])) == {"kept": predicted + 1}

    report = score([first, *tasks])
    summary = report["summary"]
    paired = summary["kept"] + summary["adjusted"] + summary["class_changed"] - 1
    assert paired > 0
    assert (paired + summary["deleted"], paired + summary["missed"]) == (predicted, final)
    assert score([*rng.sample(tasks, len(tasks)), first]) == report

    shapes = [shape for panel in report["most_corrected"][0]["panels"] for shape in panel["shapes"]]
    assert any(shape["outlines"] or shape.get("stretches") for shape in shapes) == (
        name not in ("choice", "taxonomy", "text", "rating", "number")
    )
