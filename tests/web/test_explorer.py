"""The explorer in Chromium, in offline pages and in a notebook's frame."""

import json
import re

import pytest
from playwright.sync_api import expect

import headstart
from tests.scoring.shapes import choices, dialogue, html, span, text, track
from tests.scoring.shapes import key_frame as key
from tests.support.build import box, task
from tests.support.pictures import turned_photo

MARKUP = '</script><img src=x onerror="window.ran=1"><b>x</b>'
STORY = "🙂 Ada moved to Paris in May."
TURNS = [{"author": "A", "text": "Hello there"}, {"author": "B", "text": "Send the invoice"}]


def written(*lines):
    return [box(id="r"), text(*lines, id="r")]


def example(id_, data, predicted, final, **more):
    return task(id_, predicted, final, **more) | {"data": data}


KINDS = [
    example(
        1, {"text": STORY}, [span(2, 5), span(15, 20)], [span(2, 5), span(24, 27, label="day")]
    ),
    example(2, {"text": "Where is my card?"}, [choices("refund")], [choices("delivery")]),
    example(3, {"audio": "call.wav"}, [text("the cat sat down")], [text("the dog sat down")]),
    example(4, {"audio": "call.wav"}, [span(1, 4)], [span(1, 5), span(8, 10, label="noise")]),
    example(5, {"video": "a.mp4"}, [track(key(1), key(40, enabled=False))], []),
    example(6, {"talk": TURNS}, [dialogue("1", 9, "1", 16)], []),
    example(7, {"page": "<p>One <i>two</i></p>"}, [html("/p", 0, "/p", 3, (4, 7))], []),
    example(8, {"image": "photo.jpg"}, written("totol 41"), written("total 41")),
    example(9, {"text": MARKUP}, [span(0, 9, label=MARKUP)], [text(MARKUP)], version=MARKUP),
]
BOXES = [
    example(n, {"image": f"/data/upload/3/0a1b2c3d-{n}.jpg"}, [box(score=n / 40)], final)
    for n, final in enumerate([[box(label="dog")], [], [box(), box(60), box(60, 60)]] * 10, 1)
]


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos" / "day 1").mkdir(parents=True)
    for name in ("photo", *range(1, 30)):
        (tmp_path / "photos" / "day 1" / f"{name}.jpg").write_bytes(turned_photo())
    return tmp_path / "photos"


@pytest.fixture
def explore(page, tmp_path, photos):
    def opened(tasks, view="#corrections"):
        headstart.page(headstart.score(tasks, media=photos)).save(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri() + view)

    return opened


def card(page, task):
    return page.locator(".example", has=page.get_by_role("link", name=f"Task {task}", exact=True))


def test_each_kind_is_shown_in_its_own_way(explore, page):
    explore(KINDS)
    expect(card(page, 1).locator("mark")).to_have_text(["Ada", "Paris", "May"])
    expect(card(page, 1).locator(".name")).to_have_text(["car", "✕ car", "+ day"])
    expect(card(page, 2)).to_contain_text(re.compile(r"Where is my card\?\s*refund → delivery"))
    expect(card(page, 3).locator("del, ins")).to_have_text(["cat", "dog"])
    lane, bar = (
        card(page, 4).locator(part).last.bounding_box() for part in (".lane", ".missed.final")
    )
    assert (bar["x"] - lane["x"]) / lane["width"] == pytest.approx(0.8, abs=0.01)
    expect(card(page, 5).locator(".axis")).to_contain_text("frame 41")
    expect(card(page, 6).locator("mark")).to_have_text("invoice")
    expect(card(page, 7).locator("mark")).to_have_text("two")
    expect(card(page, 8).locator("del, ins")).to_have_text(["totol", "total"])
    expect(card(page, 8).locator(".loaded img")).to_be_visible()


def test_users_text_stays_text(explore, page):
    explore(KINDS)
    card(page, 9).click()
    expect(page.locator("#viewer .written")).to_contain_text(MARKUP)
    expect(page.locator("#viewer .passage").last).to_have_text(MARKUP)
    assert page.locator("main b, main img[src=x]").count() == 0
    assert page.evaluate("window.ran") is None


def test_the_keyboard_filters_opens_and_steps_and_the_address_holds_it(explore, page):
    explore(BOXES)
    page.get_by_role("button", name="Deleted").press("Enter")
    page.get_by_label("Sort by").select_option("confident")
    expect(page.locator(".example a").first).to_have_text("Task 29")
    page.locator(".example a").first.press("Enter")
    expect(page.locator("#viewer figcaption")).to_have_count(2)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer h2")).to_have_text("Task 26")
    page.reload()
    expect(page.locator("#viewer h2")).to_have_text("Task 26")
    page.keyboard.press("4")
    expect(page.locator("#viewer .stage")).to_have_count(1)
    expect(page.locator("#viewer .stage path")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(card(page, 26).get_by_role("link")).to_be_focused()
    expect(page).to_have_url(re.compile(r"#corrections\?outcome=deleted&sort=confident$"))


def test_it_fits_a_phone(explore, page):
    page.set_viewport_size({"width": 360, "height": 740})
    explore(KINDS)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    card(page, 8).click()
    expect(page.locator("#viewer .loaded")).to_have_count(2)
    assert page.locator("#viewer img").first.bounding_box()["width"] > 200
    assert page.locator("#viewer").evaluate("dialog => dialog.scrollWidth") <= 360


def test_print_has_every_view_and_cuts_off_nothing(explore, page):
    explore(BOXES, view="")
    page.set_viewport_size({"width": 680, "height": 900})  # A4, less its margins
    page.emulate_media(media="print")
    for part in ("#score-chart svg", ".example .loaded", "#view-classes table", "#roc-chart svg"):
        expect(page.locator(part).first).to_be_visible()
    edges = page.locator("th, td, svg").evaluate_all(
        "parts => parts.map(part => part.getBoundingClientRect().right)"
    )
    assert max(edges) <= 680


def test_a_notebook_keeps_the_report_when_a_count_is_clicked(page, photos):
    cell = headstart.page(headstart.score(BOXES, media=photos))._repr_html_()
    assert len(cell) < 1_200_000
    page.route("http://notebook.test/", lambda r: r.fulfill(body=cell, content_type="text/html"))
    page.goto("http://notebook.test/")
    report = page.frame_locator("iframe")
    report.locator("[data-outcome=missed] a").click()
    report.locator(".example .loaded").first.click()  # the first card has no file
    expect(report.locator("#viewer [data-part=position]")).to_have_text(re.compile("^2 of"))
    page.keyboard.press("ArrowRight")
    expect(report.locator("#viewer [data-part=position]")).to_have_text(re.compile("^3 of"))
    page.keyboard.press("Escape")
    expect(report.locator("h1")).to_have_text("Report")


def test_score_embeds_pictures_found_by_name_or_no_content_at_all(deployment, photos):
    (deployment.folder / "export.json").write_text(json.dumps(BOXES))
    deployment.run("score", "export.json", "--html", "a.html", "--media", photos)
    embedded = (deployment.folder / "a.html").read_text()
    assert embedded.count("data:image/webp;base64,") >= 12
    assert "In the folder photos, no file is named 30.jpg." in embedded
    refused = deployment.run("score", "export.json", "--media", "nowhere", status=2)
    assert "nowhere is not a folder" in refused.stderr

    (deployment.folder / "export.json").write_text(json.dumps(KINDS))
    deployment.run("score", "export.json", "--html", "a.html", "--no-media")
    bare = (deployment.folder / "a.html").read_text()
    for content in ("Paris", "my card", "sat down", "call.wav", "invoice", "totol", "photo.jpg"):
        assert content not in bare


def test_score_writes_the_corrections_again_over_its_own_file(deployment):
    (deployment.folder / "export.json").write_text(json.dumps(KINDS))
    for _ in range(2):
        deployment.run("score", "export.json", "--corrections", "lines.jsonl")
    lines = map(json.loads, (deployment.folder / "lines.jsonl").read_text().splitlines())
    assert {line["task"]: (line["data"], line["prelabel"]) for line in lines} == {
        one["id"]: (one["data"], one["predictions"][0]["result"]) for one in KINDS
    }
