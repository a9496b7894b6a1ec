"""What the real editor saves of answers, text, and spans in HTML, a dialogue and a time series."""

import pytest

import headstart
from tests.scoring.shapes import choices, dialogue, html, overlap, result, series, text
from tests.support.labeler import Labeler

CONFIG = """<View>
<Choices name="scene" toName="page"><Choice value="fine"/><Choice value="broken"/></Choices>
<Choices name="cause" toName="page" visibleWhen="choice-selected" whenTagName="scene"
  whenChoiceValue="broken"><Choice value="rust"/></Choices>
<View visibleWhen="choice-selected" whenTagName="scene" whenChoiceValue="broken">
<Choices name="fix" toName="page"><Choice value="oil"/></Choices></View>
<Rating name="stars" toName="page"/><Number name="count" toName="page"/>
<TextArea name="caption" toName="page"/>
<ParagraphLabels name="said" toName="talk"><Label value="car" hotkey="q"/></ParagraphLabels>
<Paragraphs name="talk" value="$talk"/>
<HyperTextLabels name="marked" toName="page"><Label value="car"/></HyperTextLabels>
<HyperText name="page" value="$page" inline="true"/>
<TimeSeriesLabels name="event" toName="sensor"><Label value="car"/></TimeSeriesLabels>
<TimeSeries name="sensor" value="$sensor" valueType="json" timeColumn="day" timeFormat="%d/%m/%Y">
<Channel column="load"/></TimeSeries></View>"""
DATA = {
    "page": "<div><p>the rig <b>ran</b> all night</p><p>not one part came loose</p></div>",
    "talk": [{"author": "A", "text": "did it run"}, {"author": "B", "text": "all night long"}],
    "sensor": {"day": [f"{day:02}/03/2026" for day in range(1, 20)], "load": list(range(19))},
}
PAGE = {"to_name": "page"}
MARKED, SAID = PAGE | {"from_name": "marked"}, {"from_name": "said", "to_name": "talk"}
PREDICTED = [
    choices("broken", id="first", **PAGE),
    choices("fine", id="last", **PAGE),
    choices("rust", from_name="cause", **PAGE),
    choices("oil", from_name="fix", **PAGE),
    result("rating", {"rating": 2}, None, from_name="stars", **PAGE),
    result("number", {"number": 2.0}, None, from_name="count", **PAGE),
    text("a draft", id="t1", **PAGE),
    text("a rig", id="t2", **PAGE),
    html("/div[1]/p[1]/text()[1]", 0, "/div[1]/p[1]/text()[1]", 3, text="the", **MARKED),
    html("/div[1]/p[1]/text()[2]", 5, "/div[1]/p[2]/text()[1]", 3, text="nightnot", **MARKED),
    html("", 0, "", 0, (29, 33), text="part", **MARKED),
    dialogue(1, 0, 1, 9, text="all night", **SAID),
    series("11/03/2026", "15/03/2026", from_name="event", to_name="sensor"),
]


def test_an_untouched_and_an_edited_submit(label_studio, browser, tmp_path):
    prelabeled = {"data": DATA, "predictions": [{"result": PREDICTED, "model_version": "v1"}]}
    project, ids = label_studio.create_project(CONFIG, [prelabeled] * 2)
    ui = Labeler(browser, label_studio.url)
    ui.open_stream(project, image=False)
    ui.press("Submit")
    ui.wait_for_task(ids[1], image=False)
    ui.page.locator(".ant-rate-star").nth(3).click()
    ui.page.locator("input[name=count]").fill("7")
    ui.page.locator("input[name=broken]").click()
    ui.page.locator("span", has_text="car").filter(has_text="q").last.click()
    start, end = (
        ui.page.get_by_text(t).first.bounding_box() for t in ("did it run", "all night long")
    )
    ui.page.mouse.move(start["x"] + 20, start["y"] + 8)
    ui.page.mouse.down()
    ui.page.mouse.move(end["x"] + 20, end["y"] + 8, steps=5)
    ui.page.mouse.up()
    saved = ui.press("Submit")["result"]
    ui.close()

    (tmp_path / "config.xml").write_text(CONFIG)
    untouched, edited = (
        headstart.score(
            label_studio.call("GET", f"tasks/{id_}/"), label_config=tmp_path / "config.xml"
        )
        for id_ in ids
    )
    assert (untouched.summary.score, untouched.summary.kept) == (1, 9)
    assert untouched.unscored_results == {"choices": 2}  # the hidden ones
    changed = [row.kind for row in edited.by_kind if row.class_changed and row.score < 0.7]
    assert changed == ["choice", "rating", "number"]
    assert (edited.summary.kept, edited.summary.missed, edited.summary.total) == (8, 1, 12)

    (drawn,) = [region for region in saved if region["origin"] == "manual"]
    in_first, in_second = (
        len("did it run") - drawn["value"]["startOffset"],
        drawn["value"]["endOffset"],
    )
    found = overlap(dialogue(1, 0, 1, 9, **SAID), drawn)
    assert found == pytest.approx(in_second / (in_first + 9))
