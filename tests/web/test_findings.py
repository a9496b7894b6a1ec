"""The decisions, classes, labelers and brief in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from headstart.demo.simulation import CONTROL, simulate
from headstart.demo.stand_in import StandIn
from headstart.demo.team import with_findings
from tests.support.deployment import Deployment


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        StandIn() as stand_in,
        Deployment(tmp_path_factory.mktemp("site"), stand_in.variables) as made,
    ):
        stand_in.add_project("Simulated belt", [CONTROL]).put(with_findings(simulate()))
        made.serve()
        made.run("connect", 1)
        made.link = made.run("login").stdout.strip()
        yield made


@pytest.fixture
def visit(site, page):
    page.goto(site.link)
    return lambda path: page.goto(f"{site.url}/projects/1{path}")


def test_the_four_decisions_are_on_the_first_screen(site, visit, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    visit("?hourly_rate=25")
    titles = [decision["title"] for decision in site.report(1)["decisions"]]
    expect(page.locator("#decisions h2")).to_have_text(titles)
    place = page.locator("#decisions").bounding_box()
    assert place["y"] + place["height"] < 800


def test_the_filter_form_takes_several_labelers(visit, page):
    visit("?exclude_labeler=4&exclude_labeler=3#labelers")
    expect(page.locator("#by-labeler tbody tr")).to_have_count(2)
    expect(page.get_by_label("Not these labelers")).to_have_values(["3", "4"])
    page.get_by_label("Not these labelers").select_option([])
    page.get_by_label("Only these labelers").select_option(["1", "2", "4"])
    page.get_by_role("button", name="Apply filters").click()
    expect(page.locator("#by-labeler tbody tr")).to_have_count(3)


def test_a_report_is_kept_with_the_thresholds_on_the_page(visit, page):
    visit("?t1=0.1#confidence")
    for name, value in (("t2", "0.77"), ("t1", "0.33")):
        page.locator(f"[data-threshold={name}]").fill(value)
        page.keyboard.press("Enter")
    cells = page.locator("#matrix tbody td").all_inner_texts()
    page.get_by_role("navigation").get_by_role("link", name="Settings").click()
    page.get_by_role("button", name="Keep this report").click()
    page.wait_for_url(re.compile("/reports/"))
    page.get_by_role("navigation").get_by_role("link", name="Confidence").click()
    expect(page.locator("[data-threshold=t1]")).to_have_value("0.33")
    expect(page.locator("#matrix tbody td")).to_have_text(cells)


def test_the_brief_is_one_printed_page(site, page):
    page.set_content(site.http.get("/api/projects/1/brief.html?hourly_rate=25").text)
    expect(page.locator(".decision")).to_have_count(4)
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
