import math

import pytest

import headstart
from headstart.analysis.breakdowns import noun, unit
from tests.scoring.shapes import (
    SIZE,
    block,
    choices,
    ellipse,
    key_frame,
    keypoint,
    mask,
    polygon,
    result,
    span,
    timeline,
    track,
)
from tests.support.build import BOX_CONFIG, box, left_out, outcomes, score, task


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (box(x=None), "a box needs"),
        (box(x="NaN"), "a box needs"),
        (box(width=math.inf), "a box needs"),
        (box(width=1e300), "a box needs"),
        (box(x="left"), "value.x"),
        ("a box", "result[0]"),
        (polygon(), "a polygon needs"),
        (polygon((1, 2), (3,), (4, 5, 6)), "a polygon needs"),
        (polygon((1, 2), (3, math.nan), (4, 5)), "a polygon needs"),
        (ellipse(1, 1, None, 1), "an ellipse needs"),
        (keypoint(None, 1), "a keypoint needs"),
        (span(1, None), "a span needs"),
        (timeline(), "a timeline range needs"),
        (track(key_frame(None)), "a video box needs"),
        (result("brushlabels", {"rle": [0, 1, 56, 128, 57, 27, 255, 150]}), "cut off"),
        (mask(block(0, 0, 5, 5), **SIZE), "800 pixels, but its image is 800 × 400"),
    ],
)
def test_a_broken_region_costs_only_its_annotation(broken, cause, side):
    tasks = [task(n, [box()], [box()]) for n in range(1, 6)]
    tasks[2][("predictions", "annotations")[side]][0]["result"] = [broken]
    report = score(tasks)
    assert (outcomes(report), left_out(report)) == ({"kept": 4}, {"unreadable": 1})
    assert report["unreadable"][0]["task"] == 3
    assert cause in report["unreadable"][0]["cause"]


@pytest.mark.parametrize(
    ("version", "shown"), [(None, ""), (7, "7"), (1.5, "1.5"), ("undefined", "undefined")]
)
def test_model_versions(version, shown):
    assert score([task(1, [box()], [box()], version)])["by_version"][0]["first_version"] == shown


@pytest.mark.parametrize(
    "fields",
    [
        {"completed_by": {"id": 3, "email": "a@example.com"}},
        {"completed_by": "a@example.com"},
        {"lead_time": 3 * 86400},
        {"lead_time": math.nan},
        {"lead_time": "12.5"},
        {"created_at": "9999-12-31T23:59:59-23:00"},
        {"created_at": "0001-01-01T00:00:00+23:00"},
        {"created_at": "2026-03-02 10:00:00"},
        {"prediction": []},
        {"result": None},
    ],
)
def test_odd_annotations_are_scored(fields):
    odd = task(1, [box()], [])
    odd["annotations"][0] |= fields
    assert outcomes(score([odd])) == {"deleted": 1}


def test_a_region_needs_no_id_score_label_or_size():
    bare = {"type": "rectanglelabels", "value": {"x": 1, "y": 1, "width": 5, "height": 5}}
    assert outcomes(score([task(1, [bare], [bare])])) == {"kept": 1}


def test_results_for_a_control_that_the_config_lacks_are_not_deleted(tmp_path):
    (tmp_path / "config.xml").write_text("\n" + BOX_CONFIG, encoding="utf-8")
    tasks = [task(1, [box(), box(50, from_name="old"), choices("day")], [box()])]
    assert headstart.score(tasks).summary.deleted == 2
    report = headstart.score(tasks, label_config=tmp_path / "config.xml")
    assert (report.summary.kept, report.summary.deleted) == (1, 0)
    assert report.unscored_results == {"rectanglelabels": 1, "choices": 1}


@pytest.mark.parametrize("config", ["<View><Image", "<View/>", "{}"])
def test_a_file_that_is_no_labeling_config(tmp_path, config):
    (tmp_path / "config.xml").write_text(config)
    with pytest.raises(headstart.InputError, match="Labeling Interface"):
        headstart.score([], label_config=tmp_path / "config.xml")


def test_the_report_says_when_the_sides_disagree_on_the_size():
    turned = box(original_width=400, original_height=800)
    agreed = [task(1, [box(**SIZE)], [box(**SIZE)]), task(2, [box()], [box(**SIZE)])]
    assert score(agreed)["notices"] == []
    (notice,) = score([*agreed, task(3, [box(x=None)], []), task(4, [turned], [box(**SIZE)])])[
        "notices"
    ]
    assert "On 1 image" in notice and "EXIF" in notice
    assert "task 4 is 400 × 800 in the prediction and 800 × 400 in the editor" in notice


def test_the_words_fit_the_kinds():
    spans = headstart.score([task(1, [span(0, 5)], [span(0, 5)])])
    assert "on 1 task. Spans kept" in spans.verdict.text
    mixed = headstart.score([task(1, [box(), choices("a")], [box()])])
    assert (noun(mixed.by_kind), unit(mixed.by_kind)) == ("regions", "image")
