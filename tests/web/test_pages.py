"""The pages in Chromium, served by real processes."""

import json
import re

import pytest
from playwright.sync_api import expect

from headstart.demo.simulation import CONTROL, Run, simulate
from headstart.demo.stand_in import StandIn
from tests.support.build import box, task
from tests.support.deployment import TOKEN, Deployment

MARKUP = '</script><img src=x onerror="window.ran=1"><b>x</b>'
VIEWS = ("overview", "corrections", "classes", "labelers", "confidence", "work", "eval", "settings")
TASKS = list(simulate((Run(250, 0.2, 0.6, 100), Run(500, 0.3, 0.8, 300))))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        StandIn() as stand_in,
        Deployment(tmp_path_factory.mktemp("site"), stand_in.variables) as made,
    ):
        stand_in.add_project("Simulated belt", [CONTROL]).put(TASKS)
        stand_in.add_project("Empty")
        stand_in.users = [{"id": 77, "first_name": MARKUP}]
        predicted = [box(label=MARKUP, score=0.5), box(50, score=0.2)]
        stand_in.add_project(MARKUP).put([task(9001, predicted, [box()], MARKUP, completed_by=77)])
        made.serve()
        for project in stand_in.projects:
            made.run("connect", project)
        made.stand_in, made.link = stand_in, made.run("login").stdout.strip()
        yield made


@pytest.fixture
def visit(site, page):
    page.goto(site.link)
    yield lambda path: page.goto(site.url + path)
    site.http.put("/api/projects/1/settings", json={})


def card(page, outcome):
    return page.locator(f"[data-outcome={outcome}] .figure")


def view(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).press("Enter")
    expect(page.get_by_role("region", name=name, exact=True)).to_be_visible()


def test_logging_in_with_the_token_and_out(site, page):
    wanted = f"{site.url}/projects/1?class=can#labelers"
    assert page.goto(wanted).status == 401
    for token in ("mistyped", TOKEN):
        page.get_by_label("Token").fill(token)
        with page.expect_event("load"):
            page.keyboard.press("Enter")
    assert page.url == wanted
    expect(page.locator("h1")).to_have_text("Simulated belt")
    page.get_by_role("button", name="Log out").click()
    expect(page.locator("h1")).to_have_text("Log in")
    assert page.goto(site.url).status == 401


def test_the_list_of_projects(site, visit, page):
    current = site.report(1)["current"]["score"]  # past work scored less, and is only moderate
    visit("/")
    row = page.locator(".project", has_text="Simulated belt")
    expect(row).to_contain_text(
        re.compile(rf"last labeled.*{current:.0%}\s+High.*may still help", re.DOTALL)
    )
    assert len(row.locator("polyline").get_attribute("points").split()) > 20
    expect(page.locator(".project", has_text="Empty")).to_contain_text("Not scored yet")


def test_the_report_shows_the_numbers_of_the_api(site, visit, page):
    report = site.report(1)
    visit("/projects/1")
    for outcome in ("kept", "adjusted", "class_changed", "deleted", "missed"):
        expect(card(page, outcome)).to_have_text(f"{report['summary'][outcome]:,}")
    expect(page.locator("#score-chart")).to_contain_text(
        re.compile("Excellent.*Session 1Session 2")
    )
    drawn = page.locator("#score-chart .points circle").evaluate_all(
        "dots => dots.map(dot => dot.ownerSVGElement.scale('y').invert(dot.cy.baseVal.value))"
    )
    assert drawn == pytest.approx([point["score"] for point in report["points"]], abs=1e-4)
    reached = page.locator("#score-chart .forecast path").evaluate(
        "line => line.ownerSVGElement.scale('y').invert(line.getPointAtLength(1e6).y)"
    )
    forecast = report["trend"]["forecast"]
    assert reached == pytest.approx(report["trend"]["level"] + forecast["gain"], abs=1e-4)
    assert page.locator("#outcome-chart .bars rect").count() == 5 * len(report["points"])
    view(page, "Corrections")
    page.locator(".example").first.click()
    link = f"{site.stand_in.url}/projects/1/data?task={report['most_corrected'][0]['task']}"
    expect(page.locator("#viewer [data-part=link]")).to_have_attribute("href", link)


def test_a_page_with_no_score_explains_and_then_follows_the_labeling(site, visit, page):
    visit("/projects/2")
    expect(page.locator(".verdict")).to_contain_text(
        re.compile("Not scored yet.*What to check", re.DOTALL)
    )
    project = site.stand_in.projects[2]
    for kept in (1, 2):
        site.stand_in.submit(project, task(8000 + kept, [box(score=0.5)], [box()]))
        expect(card(page, "kept")).to_have_text(str(kept))
    expect(page.locator("#score-chart .points circle")).to_have_count(1)
    expect(page.locator("#filters [name=class] option")).to_have_text(["All", "car"])
    view(page, "Corrections")
    expect(page.locator(".example")).to_have_count(2)
    site.stand_in.submit(project, task(8003, [box(label="dog")], []))
    page.get_by_role("button", name="Show newer work").click()
    expect(page.locator(".example")).to_have_count(3)
    project.tasks.clear()
    site.run("connect", 2)


def test_filtering_by_keyboard(site, visit, page):
    visit("/projects/1")
    page.locator("#filters summary").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    with page.expect_event("load"):
        page.get_by_role("button", name="Apply filters").press("Enter")
    expect(card(page, "kept")).to_have_text(f"{site.report(1, session=2)['summary']['kept']:,}")
    view(page, "Settings")
    with page.expect_download() as download:
        page.get_by_role("link", name="Points as CSV").press("Enter")
    sessions = {line.split(",")[0] for line in download.value.path().read_text().splitlines()[1:]}
    assert sessions == {"2"}


def test_trying_and_saving_settings(site, visit, page):
    kept = f"{site.report(1, iou_perfect=0.6)['summary']['kept']:,}"
    visit("/projects/1#settings")
    page.locator("[name=iou_perfect]").fill("0.6")
    with page.expect_event("load"):
        page.get_by_role("button", name="Try without saving").click()
    expect(card(page, "kept")).to_have_text(kept)
    assert site.report(1)["settings"]["iou_perfect"] == 0.9
    page.get_by_role("button", name="Save for this project").click()
    expect(page.locator("#settings-message")).to_have_text("Saved iou_perfect.")
    assert site.report(1)["settings"]["iou_perfect"] == 0.6
    page.get_by_role("button", name="Keep this report").click()
    page.wait_for_url("**/reports/*")
    expect(page.locator("#heading")).to_contain_text("Kept report.")
    expect(card(page, "kept")).to_have_text(kept)


def test_saving_one_setting_leaves_those_saved_elsewhere(site, visit, page):
    site.http.patch("/api/projects/1/settings", json={"remaining": 7, "horizon": 600})
    page.route("**/revision", lambda route: route.abort())  # so that the form stays stale
    visit("/projects/1#settings")
    site.http.patch("/api/projects/1/settings", json={"t1": 0.2, "t2": 0.8})
    for name, value in {"iou_min": "0.4", "remaining": "", "horizon": ""}.items():
        page.locator(f"[name={name}]").fill(value)
    page.get_by_role("button", name="Save for this project").click()
    expect(page.locator("#settings-message")).to_have_text("Saved iou_min, horizon, remaining.")
    saved = site.http.get("/api/projects/1/settings").json()
    wanted = {"t1": 0.2, "t2": 0.8, "iou_min": 0.4, "remaining": None, "horizon": 500}
    assert {name: saved[name] for name in wanted} == wanted
    expect(page.locator("[name=t1]")).to_have_value("0.2")
    page.get_by_role("button", name="Save for this project").click()
    expect(page.locator("#settings-message")).to_have_text("Nothing was changed.")


def test_a_link_may_carry_foreign_parameters_but_no_misspelled_setting(visit, page):
    assert visit("/projects/1?utm_source=x&fbclid=y&iou_min=0.4#confidence").status == 200
    with page.expect_response("**/inter?*") as asked:
        page.get_by_role("slider", name="T1").press("ArrowRight")
    assert asked.value.ok and "iou_min=0.4" in asked.value.url
    assert visit("/projects/1?iou_mim=0.4").status == 400


def test_the_badge_follows_a_change_of_settings(site, visit, page):
    visit("/projects/1#settings")
    page.get_by_text("Badge", exact=True).click()
    before = site.http.get("/api/projects/1/badge.svg").text
    page.locator("[name=iou_perfect]").fill("0.6")
    expect(page.locator("#badge img")).not_to_have_js_property("naturalWidth", 0)
    with page.expect_response("**/badge.svg?*") as fetched:
        page.get_by_role("button", name="Save for this project").click()
    assert before != fetched.value.text() == site.http.get("/api/projects/1/badge.svg").text


def test_the_address_holds_the_view(visit, page):
    visit("/projects/1")
    view(page, "Classes")
    page.reload()
    expect(page.locator("[aria-current]")).to_have_text("Classes")
    expect(page.locator("#session")).to_be_hidden()
    page.go_back()
    expect(page.locator("#session")).to_be_visible()


def test_the_confidence_view_leads_to_the_what_if_and_the_regions(site, visit, page):
    visit("/projects/1#confidence")
    found = site.report(1)
    expect(page.locator("#cutoffs")).to_contain_text(f"below {found['confidence']['t1']:g} would")
    deleted = found["confidence"]["regions"]["matrix"]["negatives"]["negative"]
    page.locator("[data-show=negatives-negative] a").click()
    expect(page.locator("[data-outcome-filter=deleted] strong")).to_have_text(f"{deleted:,.0f}")
    view(page, "Confidence")
    page.get_by_role("link", name="Score all past work that way").click()
    what_if = site.report(1, confidence_threshold=found["confidence"]["t1"])["summary"]
    assert what_if["deleted"] < found["summary"]["deleted"]
    expect(card(page, "deleted")).to_have_text(f"{what_if['deleted']:,}")


def test_dragging_a_threshold_changes_the_matrix_and_saving_stores_it(site, visit, page):
    visit("/projects/1#confidence")
    expect(page.locator("#cutoffs h2")).to_be_in_viewport()
    cells = page.locator("#matrix tbody td")
    before = cells.all_inner_texts()
    mark = page.locator("[data-mark=t2]").bounding_box()["x"]
    handle = page.get_by_role("slider", name="T2")
    handle.locator("span").hover()
    rail = page.locator(".rail").bounding_box()
    page.mouse.down()
    page.mouse.move(rail["x"] + 0.85 * rail["width"], rail["y"] + 20, steps=5)
    page.mouse.up()
    t2 = float(page.locator("[data-threshold=t2]").input_value())
    assert t2 == pytest.approx(0.85, abs=0.002)
    assert cells.all_inner_texts() != before
    assert page.locator("[data-mark=t2]").bounding_box()["x"] < mark - 10

    page.locator("[data-threshold=t1]").fill("0.3")
    page.keyboard.press("Enter")
    page.get_by_role("slider", name="T1").press("ArrowRight")
    expected = site.report(1, t1=0.31, t2=t2)["confidence"]["regions"]
    matrix = [*expected["matrix"]["positives"].values(), *expected["matrix"]["negatives"].values()]
    expect(cells).to_have_text([f"{count:,.0f}" for count in matrix])
    expect(page.locator("[data-show=inter-count]")).to_have_text(str(expected["inter"]["count"]))
    expect(page.locator("[data-setting][name=t1]")).to_have_value("0.31")

    page.get_by_role("button", name="Save thresholds").click()
    expect(page.locator("[data-show=message]")).to_have_text("Saved.")
    saved = site.http.get("/api/projects/1/settings").json()
    assert (saved["t1"], saved["t2"]) == (0.31, t2)

    page.get_by_label("Views", exact=True).check()
    expect(page.locator("[data-subject=views] .notice")).to_contain_text("only positives")


@pytest.mark.parametrize("path", ["/", "/projects/3"])
def test_users_text_stays_text(visit, page, path):
    visit(path)
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert page.locator("main b, main img[src=x]").count() == 0
    assert page.evaluate("window.ran") is None


@pytest.mark.parametrize(
    ("path", "views"), [("/", ()), ("/projects/1", VIEWS), ("/projects/3", VIEWS)]
)
def test_nothing_sticks_out_on_a_phone(visit, page, path, views):
    page.set_viewport_size({"width": 360, "height": 740})
    visit(path)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for name in views:
        visit(f"{path}#{name}")  # changes the view without loading the page again
        expect(page.locator("[aria-current]")).to_have_attribute("href", f"#{name}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name


def test_the_offline_file_needs_nothing_else(deployment, page):
    (deployment.folder / "export.json").write_text(json.dumps(TASKS))
    report = deployment.json("score", "export.json", "--html", "report.html")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((deployment.folder / "report.html").as_uri())
    expect(card(page, "kept")).to_have_text(f"{report['summary']['kept']:,}")
    expect(page.locator("#score-chart .points circle").first).to_be_attached()
    view(page, "Confidence")
    page.get_by_role("slider", name="T1").press("End")
    expect(page.locator("[data-show=specificity]")).to_have_text("100.0%")
    assert [url for url in requested if not url.startswith("data:")] == [page.url.split("#")[0]]
