"""The clean curve on the report and the page, and its alerts."""

import random
import re
import time
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from headstart.admin import connecting
from headstart.cli.eval_output import print_status
from headstart.evalset import creating, labeling, sets, versions
from headstart.evalset.alerting import review_set
from headstart.labelstudio.tasks import Prediction
from headstart.metrics import scorer
from headstart.metrics.artifact import SetFrame
from headstart.metrics.task_files import predictions_of, truth_of_set
from headstart.report.from_store import project_report
from headstart.store import audits, evalsets, projects
from headstart.store.accept_records import Audit
from headstart.store.eval_records import EvalSet, LabelingStatus, LabelProblem, UnsettledTask
from headstart.web.page import offline_page
from tests.support.build import box, prediction, task
from tests.support.deployment import on_both_databases

FRAMES = 60


class Project:
    def __init__(self, service, stand_in, client, settle):
        self.service, self.client, self.settle = service, client, settle
        self.tasks = stand_in.add_project("Generated", ["label"])
        connecting.connect(service, 1)

    def freeze(self, number=1, days_old=0):
        frames = [
            SetFrame(task=n, source_task=9000 + n, data={}, result=[box()]) for n in range(FRAMES)
        ]
        drawn = datetime.now(UTC) - timedelta(days=days_old)
        info = EvalSet(number=number, frames=FRAMES, seed=0, created_at=drawn)
        creating.store_set(self.service, 1, info, "", frames)
        stored = sets.find_set(self.service, 1)
        labeling.store_frozen(self.service, stored, sets.contents_of(self.service, stored))

    def version(self, name, kept, right):
        """Labelers keep a share of its prelabels, and it is right on a share of the eval set."""
        self.label(name, kept)
        self.score(name, right)

    def label(self, name, kept=0.5):
        first, rng = len(self.tasks.tasks) + 1, random.Random(name)
        self.tasks.put(
            task(first + n, [box()], [box()] if rng.random() < kept else [], name)
            for n in range(150)
        )
        self.settle(sweep=True)

    def score(self, name, right):
        found = [prediction(n, [box()], name, task=n) for n in range(round(right * FRAMES))]
        response = self.client.put(f"/api/projects/1/eval/scores/{name}", json=found)
        assert response.status_code == 200, response.text

    def from_backend(self, name, right, whose="own"):
        stored = sets.find_set(self.service, 1)
        truth = truth_of_set(sets.contents_of(self.service, stored))
        found = [{"result": [box()] * (n < right * FRAMES)} for n in range(FRAMES)]
        predicted = predictions_of(msgspec.convert(found, list[Prediction]))
        scored = scorer.score(truth, predicted, versions.options_of(self.service, 1))
        if whose != "unknown":
            return versions.record(self.service, stored, name, "backend", scored, whose)
        with self.service.database.write() as connection:  # as the migration leaves older scores
            return evalsets.add_score(
                connection, stored, name, "backend", whose, time.time(), scored
            )

    def names(self):
        """Of the live versions and of the candidates."""
        clean = self.clean
        return tuple([one["version"] for one in clean[key]] for key in ("versions", "candidates"))

    @property
    def clean(self):
        return self.client.get("/api/projects/1/report").json["eval"]

    def alerts(self):
        review_set(self.service, sets.find_set(self.service, 1))
        listed = self.client.get("/api/alerts").json
        return [alert["type"] for alert in listed if alert["type"].startswith("eval")]


@pytest.fixture
def project(service, stand_in, client, settle):
    made = Project(service, stand_in, client, settle)
    assert made.clean is None
    made.freeze()
    return made


def test_a_rise_that_the_eval_set_does_not_show_is_said_and_alerted_once(project):
    project.version("v1", kept=0.4, right=0.5)
    project.version("v2", kept=0.8, right=0.5)
    assert project.clean["divergence"]["since"] == "v1"
    assert "clean score is not" in project.clean["words"]["title"]
    assert project.alerts() == ["eval_diverged"]
    project.version("v3", kept=0.85, right=0.52)
    assert project.alerts() == ["eval_diverged"]
    assert project.client.get("/api/projects/1/eval").json == project.clean


def test_an_audit_of_the_surest_tasks_is_no_rise(project):
    project.version("v1", kept=0.4, right=0.5)
    project.version("v2", kept=0.4, right=0.5)
    project.label("v2", kept=1)
    assert project.clean["divergence"]
    audit = Audit(number=1, max_error=0.05, risk=0.04, seed=0, drawn=list(range(301, 451)))
    with project.service.database.write() as connection:
        audits.save(connection, 1, audit)
    assert project.clean["divergence"] is None


@pytest.mark.parametrize(
    ("kept", "right", "title"),
    [(0.8, 0.9, "really got better"), (0.42, 0.52, "No clear change")],
)
def test_other_changes_raise_no_alert(project, kept, right, title):
    project.version("v1", kept=0.4, right=0.5)
    project.version("v2", kept, right)
    assert title in project.clean["words"]["title"]
    assert project.alerts() == []


@on_both_databases
def test_scoring_again_overwrites_no_point_and_refreshes_the_page(project):
    project.version("v1", kept=0.4, right=0.5)
    project.score("v1", 0.5)
    assert project.names() == (["v1"], [])
    before, curve = project.client.get("/api/projects/1/revision").json, project.clean["versions"]
    project.score("v1", 0)
    assert project.clean["versions"] == curve
    (other,) = project.clean["candidates"]
    assert (other["scores"]["map"], other["baseline"]) == (0, "v1")
    assert project.client.get("/api/projects/1/revision").json != before
    assert (
        project.client.delete(f"/api/projects/1/eval/candidates/{other['id']}").status_code == 200
    )
    assert project.names() == (["v1"], [])


def test_a_candidate_moves_no_advice_and_hides_no_broken_release(project):
    project.label("v1")
    live = project.from_backend("v1", 0.8)
    words = project.clean["words"]
    project.from_backend("worse", 0.5, "other")
    project.from_backend("v1", 1, "other")  # another model under the live one's name
    project.score("from a file", 0.1)
    assert project.names() == (["v1"], ["worse", "v1", "from a file"])
    assert (project.clean["words"], project.alerts()) == (words, [])
    assert project.clean["candidates"][0]["difference"]["map"]["high"] < 0
    assert project.client.delete(f"/api/projects/1/eval/candidates/{live}").status_code == 400

    project.from_backend("v2", 0.5)
    assert project.clean["words"]["title"] == "The model got worse"
    assert project.alerts() == ["eval_dropped"]
    project.from_backend("v3", 0.52)
    assert project.clean["words"]["action"] == "Consider going back to v1."
    assert project.alerts() == ["eval_dropped"]
    project.from_backend("v1", 0.8)
    assert project.names()[0] == ["v1", "v2", "v3", "v1"]
    assert "got better" in project.clean["words"]["title"]


def test_live_versions_are_in_the_order_of_release(project):
    for name, right in (("next", 0.1), ("new", 0.9), ("old", 0.5)):
        project.score(name, right)
    assert project.names() == ([], ["next", "new", "old"])
    assert "No live model version" in project.clean["words"]["title"]
    project.label("old")
    project.label("new")
    assert project.names() == (["old", "new"], ["next"])
    assert "got better" in project.clean["words"]["title"]
    project.from_backend("next", 0.1)
    assert project.names() == (["old", "new", "next"], [])


def test_no_advice_to_go_back_to_the_version_that_is_live(project):
    project.version("good", kept=0.5, right=0.9)
    project.version("bad", kept=0.5, right=0.3)
    project.label("good")
    assert project.clean["words"]["title"] == "An earlier version is live again"
    project.score("next", 0.9)
    assert (project.clean["candidates"][0]["baseline"], project.alerts()) == ("good", [])


@pytest.mark.parametrize(
    ("used", "scored", "live", "candidates"),
    [
        ("a", "ac", "a", "c"),
        ("a", "acd", "a", "cd"),
        ("a", "aca", "a", "c"),
        ("", "aca", "a", "c"),
        ("", "ab", "ab", ""),
        ("ac", "abc", "abc", ""),
    ],
)
def test_older_scores_are_told_apart_by_what_followed(project, used, scored, live, candidates):
    for name in used:
        project.label(name)
    for name in scored:
        project.from_backend(name, (ord(name) - 96) / 5, "unknown")
    assert project.names() == (list(live), list(candidates))


def test_an_eval_task_that_gets_labeled_is_alerted(project):
    assert project.clean["in_training"] == FRAMES
    assert "Still in the training project" in project.clean["notices"][0]
    project.tasks.put([task(9001, None, [], was_cancelled=True), task(9002, None, [box()])])
    project.settle(sweep=True)
    assert project.clean["labeled_in_training"] == [9002]
    assert project.alerts() == project.alerts() == ["eval_labeled"]


@on_both_databases
def test_a_replaced_set_keeps_its_history_and_its_own_curve(project):
    project.version("v1", kept=0.9, right=1)
    assert project.alerts() == ["eval_saturated"]
    project.freeze(number=2, days_old=400)
    project.version("v2", kept=0.9, right=0.5)
    assert [(v["version"], v["difference"]) for v in project.clean["versions"]] == [("v2", {})]
    assert "over a year old" in project.clean["notices"][1]
    assert project.alerts() == ["eval_old", "eval_saturated"]
    old = project.client.get("/api/projects/1/eval/sets/1").json
    assert (old["set"]["state"], old["versions"][0]["version"]) == ("archived", "v1")


def test_the_routes_need_the_token_and_files_their_key(project, service):
    with service.database.write() as connection:
        evalsets.put_file(connection, 1, "abc", b"picture")
    stranger, key = project.client.application.test_client(), sets.find_set(service, 1).key
    for path in ("", "/sets/1/eval-set.json", "/files/wrong/abc.png"):
        assert stranger.get(f"/api/projects/1/eval{path}").status_code == 401
    assert stranger.get(f"/api/projects/1/eval/files/{key}/abc.png").data == b"picture"
    paths = project.client.get("/api/openapi.json").json["paths"]
    assert "/api/projects/{project_id}/eval" in paths


@on_both_databases
def test_forgetting_a_project_deletes_its_sets(project, service):
    with service.database.write() as connection:
        assert len(evalsets.held_out_tasks(connection, 1)) == FRAMES
        projects.delete(connection, 1)
        assert (evalsets.every(connection), evalsets.held_out_tasks(connection, 1)) == ([], set())


def test_the_dashboard_links_to_open_disagreements(project, service):
    problem = LabelProblem("other_class", "One has <i>dog</i>.")
    progress = LabelingStatus(
        open=[UnsettledTask(5, "http://127.0.0.1/projects/2/data?task=5", [], [problem])]
    )
    sets.save(service, sets.find_set(service, 1), progress=progress)
    shown = project.client.get("/projects/1").text
    assert 'data?task=5">Task 5</a>: <span class="problems">One has &lt;i&gt;dog' in shown


def test_the_terminal_lists_the_versions(project, service, capsys):
    project.version("[bold]v1", kept=0.4, right=0.5)
    project.version("v2", kept=0.8, right=0.5)
    print_status(sets.status(service, sets.find_set(service, 1)), as_json=False)
    shown = capsys.readouterr().out
    assert "60 frames, 0 days old" in shown
    assert re.search(r"\[bold\]v1 +50.5%", shown)


def test_the_offline_page_draws_both_curves_with_names_as_text(project, service, page, tmp_path):
    project.version("v1", kept=0.4, right=0.5)
    project.version("<b>v2&amp;", kept=0.8, right=0.5)
    (tmp_path / "report.html").write_text(offline_page(project_report(service, 1)[0], "Generated"))
    page.goto((tmp_path / "report.html").as_uri() + "#eval")
    page.wait_for_selector("#eval-chart .points > *")
    assert page.locator("#eval-chart .points > *").count() == 4
    ticks = page.locator("#eval-chart [aria-label='x-axis tick label'] text")
    assert ticks.all_text_contents() == ["v1", "<b>v2&amp;"]
    assert "clean score is not" in page.inner_text("#eval")
