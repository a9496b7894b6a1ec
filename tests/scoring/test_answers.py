"""Single answers, edited text, and what the editor does not show of a prediction."""

import json

import pytest
from click.testing import CliRunner

import headstart
from headstart.cli.score import score as command
from tests.scoring.shapes import choices, result, span, taxonomy, text
from tests.support.build import box, graded, outcomes, score, task

SWAPPED = {"deleted": 1, "missed": 1}


def rating(stars, **more):
    return result("rating", {"rating": stars}, None, **{"from_name": "stars"} | more)


def number(value, **more):
    return result("number", {"number": value}, None, **{"from_name": "count"} | more)


def word(x, written, label="car"):
    shape = box(x, label=label, id=f"w{x}")
    return [shape, text(written, id=f"w{x}")] if written is not None else [shape]


@pytest.mark.parametrize(
    "answer",
    [lambda n: choices(f"c{n}"), lambda n: taxonomy(["a", f"b{n}"]), rating, number],
    ids=["choice", "taxonomy", "rating", "number"],
)
def test_a_classifier_scores_its_accuracy(answer):
    tasks = [task(n, [answer(1) | {"score": n / 11}], [answer(1 + (n < 4))]) for n in range(1, 11)]
    report = score(tasks)
    assert outcomes(report) == {"kept": 7, "class_changed": 3}
    scores = [report[key][0]["score"] for key in ("points", "by_kind", "by_class", "by_labeler")]
    assert [report["summary"]["score"], report["current"]["score"], *scores] == [0.7] * 6
    assert [change["count"] for change in report["class_changes"]] == [3]
    assert report["confidence"]["regions"]["negatives"] == 3
    hiding = score(tasks, confidence_threshold=0.2)
    assert outcomes(hiding) == {"kept": 7, "class_changed": 1, "missed": 2}


@pytest.mark.parametrize(
    ("predicted", "final", "expected"),
    [
        ([choices("a")], [choices("b", "c")], {"deleted": 1, "missed": 2}),
        ([choices("a", "b")], [choices("c")], {"deleted": 2, "missed": 1}),
        ([choices("a")], [choices("b", from_name="mood")], SWAPPED),
        ([number(2.0)], [number(2)], {"kept": 1}),
        ([number(0)], [number(0.5)], {"class_changed": 1}),
        ([rating(0), number(1)], [number(1)], {"kept": 1}),
        ([box(id=1), rating(2, id=1)], [box(id=1), rating(3, id=1)], {"class_changed": 1}),
        ([box(id=1)], [box(id=1), rating(3, id=1)], {"kept": 1}),
        # The editor shows the last of separate answers, and saves all that share an id.
        ([choices("a", id=1), choices("b", id=2)], [choices("b", id=2)], {"kept": 1}),
        ([choices("a"), choices("b")], [choices("a")], {"class_changed": 1}),
        ([taxonomy(["a"]), taxonomy(["b"]), box()], [taxonomy(["b"]), box()], {"kept": 2}),
        ([text("one", id=1), text("two", id=2)], [text("two", id=2)], {"kept": 1}),
        (*[[choices("a", id=1), choices("b", id=1)]] * 2, {"kept": 2}),
        (*[[choices("a", item_index=0), choices("b", item_index=1)]] * 2, {"kept": 2}),
        ([*word(0, "a"), *word(30, "b")], word(0, "a"), {"kept": 1, "deleted": 1}),
    ],
)
def test_answers(predicted, final, expected):
    assert graded(predicted, final) == expected


def test_a_shape_s_changed_class_earns_half_beside_a_changed_answer():
    report = score([task(1, [box(), choices("a")], [box(label="dog"), choices("b")])])
    assert (outcomes(report), report["summary"]["score"]) == ({"class_changed": 2}, 0.25)


@pytest.mark.parametrize(
    ("predicted", "final", "expected", "rates"),
    [
        (word(0, "a cat"), word(0, "a cat"), {"kept": 1}, (0, 0)),
        (word(0, "a cot"), word(0, "a cat"), {"adjusted": 1}, (1 / 5, 1 / 2)),
        (word(0, "a cot"), word(0, "a cat", "dog"), {"class_changed": 1}, (1 / 5, 1 / 2)),
        (word(0, "a cot"), word(60, "a cat"), SWAPPED, None),
        (word(0, None), word(0, "typed"), {"kept": 1}, None),
        (word(0, "ab"), word(0, None), {"adjusted": 1}, (None, None)),
        (
            [*word(0, "ab"), *word(30, None)],
            [*word(0, "ab"), *word(30, "cd")],
            {"kept": 1, "adjusted": 1},
            (1 / 2, 1 / 2),
        ),
        (
            [span(0, 5, id=1), text("🚲 x", id=1)],
            [span(0, 5, id=1), text("🚗 x", id=1)],
            {"adjusted": 1},
            (1 / 3, 1 / 2),
        ),
        ([text("the quick brown fix")], [text("the quick brown fox")], {"kept": 1}, (1 / 19, 0.25)),
        ([text("zzzzzz")], [text("abc")], SWAPPED, (2, 1)),
    ],
)
def test_text(predicted, final, expected, rates):
    report = score([task(1, predicted, final)])
    assert outcomes(report) == expected
    assert (report["text"] and (report["text"]["cer"], report["text"]["wer"])) == rates


def test_error_rates_follow_the_thresholds_and_the_filters():
    moved = [box(9, id="w0"), text("abcx", id="w0")]  # IoU 0.38
    tasks = [task(1, word(0, "abcd"), moved), task(2, *[word(0, "efgh", "dog")] * 2, "v2")]
    assert score(tasks)["text"]["cer"] == 1 / 8
    assert score(tasks, iou_min=0.5)["text"]["cer"] == 0
    assert score(tasks, filters={"class": "car"})["text"]["cer"] == 1 / 4
    assert score(tasks, filters={"version": "v2"})["text"]["cer"] == 0


CONFIG = """<View><Image name="image" value="$image"/>
<RectangleLabels name="label" toName="image"><Label value="car"/></RectangleLabels>
<Choices name="make" toName="image" perRegion="true" whenLabelValue="car"/>
<Choices name="scene" toName="image"><Choice value="Broken" alias="bad"/></Choices>
<Choices name="cause" toName="image"
  visibleWhen="choice-selected" whenTagName="scene" whenChoiceValue="Broken,odd"/>
<View visibleWhen="choice-unselected" whenTagName="scene" whenChoiceValue="Broken">
<Rating name="stars" toName="image"/></View></View>"""
CAUSE, MAKE = choices("rust", from_name="cause"), choices("x", from_name="make", id=1)


@pytest.mark.parametrize(
    ("predicted", "final", "expected", "unseen"),
    [
        ([choices("fine"), CAUSE], [choices("fine")], {"kept": 1}, 1),
        ([choices("bad"), CAUSE], [choices("fine")], {"class_changed": 1}, 1),
        ([choices("fine"), CAUSE], [choices("bad"), CAUSE], {"kept": 1, "class_changed": 1}, 0),
        ([choices("bad"), CAUSE], [choices("bad")], {"kept": 1, "deleted": 1}, 0),
        ([choices("odd"), CAUSE], [choices("odd")], {"kept": 1, "deleted": 1}, 0),
        ([choices("bad"), rating(3)], [choices("bad")], {"kept": 1}, 1),
        ([choices("fine"), rating(3)], [choices("fine")], {"kept": 1, "deleted": 1}, 0),
        ([box(label="dog", id=1), MAKE], [box(label="dog", id=1)], {"kept": 1}, 1),
        ([box(id=1), MAKE], [box(id=1)], {"class_changed": 1}, 0),
    ],
)
def test_a_hidden_answer_is_no_deletion(tmp_path, predicted, final, expected, unseen):
    (tmp_path / "config.xml").write_text(CONFIG)
    report = headstart.score([task(1, predicted, final)], label_config=tmp_path / "config.xml")
    found = {name: getattr(report.summary, name) for name in expected}
    assert (found, report.summary.total) == (expected, sum(expected.values()))
    assert sum(report.unscored_results.values()) == unseen
    assert report.efficiency_level != "not_scored_yet"


def test_the_page_and_the_terminal_give_the_error_rates(tmp_path):
    tasks = [task(1, word(0, "a cot"), word(0, "a cat"))]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    printed = CliRunner().invoke(command, [str(tmp_path / "export.json")]).output
    assert "Character error rate: 20.0%; word error rate: 50.0%." in " ".join(printed.split())
    page = headstart.page(headstart.score(tasks)).html
    assert ">20.0%<" in page and "word error rate 50.0%" in page


@pytest.mark.parametrize(("rankings", "level"), [(1, "excellent"), (2, "not_scored_yet")])
def test_a_score_of_the_smaller_part_gives_no_level(rankings, level):
    side = [choices("a"), *(result("ranker", {}, None, from_name=f"r{n}") for n in range(rankings))]
    report = score([task(n, side, side) for n in range(1, 40)])
    assert (report["summary"]["score"], report["efficiency_level"]) == (1, level)
    unleveled = level == "not_scored_yet"
    assert (report["current"] is None) == unleveled
    assert report["verdict"]["headline"].startswith("Most results") == unleveled
    assert ("(ranker)" in report["verdict"]["text"]) == unleveled
