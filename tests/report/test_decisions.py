"""The four decisions, flagged work, what-ifs, money and the brief."""

import json

import pytest
from click.testing import CliRunner

import headstart
from headstart.alerts.alert import recent_alerts
from headstart.analysis.money import money
from headstart.analysis.trend import Forecast, Trend
from headstart.cli import headstart as command
from headstart.core.projects import save_settings
from headstart.sync.review import review
from tests.support.build import box, score, task
from tests.support.projects import connected, report_of

ADDRESS = "labeler4@example.com"
PREDICTED = [box(0, score=0.9), box(30, score=0.5), box(60, score=0.5)]


def team(careless=4):
    """Three labelers delete two boxes in three. A fourth submits 25 of 100 images as they are."""
    return [
        task(n, PREDICTED, PREDICTED[:1], completed_by=n % 4, lead_time=15 + n % 10)
        if n % 4
        else task(n, PREDICTED, PREDICTED, completed_by=careless, lead_time=1.5)
        for n in range(1, 101)
    ]


def by_hand():
    return [task(n, None, [box()], completed_by=1, lead_time=n - 162) for n in range(200, 205)]


def test_flagged_work_is_left_out_of_the_verdict_and_it_says_so():
    report = score(team() + by_hand())
    assert report["summary"]["score"] == 0.5
    assert report["current"]["score"] == pytest.approx(1 / 3)
    assert report["time"]["measured"]["images"] == 75
    assert "33% on 75 images" in report["verdict"]["text"]
    assert "leaves out 25 images by 1 labeler" in report["verdict"]["text"]
    assert "25 of 25 images untouched, typically in 1.5 s" in report["decisions"][3]["evidence"]
    assert {r["labeler"]: r["untouched_share"] for r in report["by_labeler"] if r["flagged"]} == {
        4: 1
    }
    assert score(team())["verdict"]["headline"] == "Labelers redo most of the prelabels"


def test_a_flagged_labelers_own_report_says_whose_work_it_is():
    report = score(team(), filters={"labeler": 4})
    assert "All of this is the work of 1 labeler flagged" in report["verdict"]["text"]
    assert report["decisions"][0]["answer"] == "unclear"


def test_a_flag_raises_one_alert(service, stand_in):
    connected(service, stand_in, team())
    for _ in range(2):
        review(service, 1)
    (alert,) = recent_alerts(service)
    assert (alert.type, "--review-tab 4" in alert.action) == ("untouched", True)


def test_a_what_if_is_called_that_and_not_ascribed_to_labelers():
    tasks = team() + by_hand()
    worked, what_if = score(tasks), score(tasks, confidence_threshold=0.8)
    assert (worked["as_worked"], what_if["as_worked"]["score"]) == (None, 0.5)
    assert what_if["summary"]["score"] == pytest.approx(2 / 3)
    assert what_if["verdict"]["text"].startswith(worked["verdict"]["text"])
    assert "As a what-if, hiding those would have scored 67%" in what_if["verdict"]["text"]
    for key in ("time", "by_labeler", "flags", "current", "trend"):
        assert what_if[key] == worked[key]
    page = headstart.page(headstart.score(tasks, confidence_threshold=0.8)).html
    assert "would be added by hand" in page


def test_money_saved_is_the_measured_time_at_the_rate():
    report = score(team() + by_hand(), hourly_rate=36, remaining=5000)
    measured, found = report["time"]["measured"], report["money"]
    assert found["saved"] == pytest.approx(measured["saved_per_image"] * 75 / 100)
    assert found["low"] < found["saved"] < found["high"]
    assert (
        f"At 36 an hour, that is {found['saved']:.2f} saved" in report["decisions"][0]["evidence"]
    )
    assert score(team())["money"] is None


@pytest.mark.parametrize(
    ("gain", "images", "at_least"),
    [(0.01, 500, False), (0.02, 225, False), (0.005, 1000, False), (0.001, 1000, True)],
)
def test_the_next_point_follows_the_forecast(gain, images, at_least):
    forecast, doubling = Forecast(500, gain, 0, 0.05), Forecast(1000, 2 * gain, 0, 0.1)
    trend = Trend("improving", 1000, forecast=forecast, doubling=doubling)
    point = money(36, None, 0, trend, seconds=10).next_point
    assert (point.images, point.at_least) == (pytest.approx(images, abs=1), at_least)
    assert point.cost == pytest.approx(point.images / 10)


def test_the_terminal_has_the_decisions_and_the_brief_names_nobody(tmp_path):
    tasks = [
        made | {"data": {"text": "private words"}} for made in team({"id": 4, "email": ADDRESS})
    ]
    path, page = tmp_path / "export.json", tmp_path / "brief.html"
    path.write_text(json.dumps(tasks))

    def run(*flags):
        return " ".join(CliRunner().invoke(command, ["score", str(path), *flags]).stdout.split())

    full = run("--exclude-labeler", "1", "--exclude-labeler", "2")
    for words in ("Filters: not labeler 1,2", "Keep labeling?", "Precision", "Untouched", ADDRESS):
        assert words in full
    for brief in (run("--brief", "--html", str(page)), page.read_text(encoding="utf-8")):
        assert "A labeler may not be checking" in brief
        assert ADDRESS not in brief
        assert "private words" not in brief


def test_a_handful_of_images_decides_nothing():
    report = score([task(n, PREDICTED, PREDICTED[:1]) for n in range(1, 8)])
    assert [decision["answer"] for decision in report["decisions"]] == [*["unclear"] * 3, "no"]
    assert "cannot be told yet" in report["decisions"][3]["evidence"]


def test_a_saved_what_if_does_not_make_a_sound_model_look_stalled(service, stand_in):
    unsure = [box(score=0.5)]
    connected(service, stand_in, [task(n, unsure, unsure, f"v{n // 50}") for n in range(1, 700)])
    save_settings(service, 1, {"confidence_threshold": 0.9}, merge=True)
    review(service, 1)
    report = report_of(service, 1)
    assert (report["summary"]["score"], report["as_worked"]["score"]) == (0, 1)
    assert report["trend"]["level"] > 0.9
    assert recent_alerts(service) == []


def test_with_most_results_unscored_nothing_is_decided():
    relations = [{"type": "relation", "from_id": "a", "to_id": str(n)} for n in range(5)]
    report = score([task(n, [box(), *relations], [box(), *relations]) for n in range(1, 40)])
    assert {decision["answer"] for decision in report["decisions"]} == {"unclear"}
    assert "not scored" in report["decisions"][0]["evidence"]
