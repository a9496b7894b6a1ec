"""`headstart accept` on the real Label Studio, with a generated model and scripted labelers."""

import json
from contextlib import closing

import pytest

from headstart.admin import connecting
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import InputError
from headstart.labelstudio import annotating
from headstart.report.from_store import project_report
from headstart.routing import accepting
from headstart.web.keys import login_link
from tests.support.deployment import TOKEN
from tests.support.open_project import CONFIG, OpenProject, choice
from tests.support.real_parts import wait_for

MAX_ERROR = 0.3  # so that a small project will do


def unlike(result):
    return choice("b" if result[0]["value"]["choices"] == ["a"] else "a")


class Site:
    def __init__(self, label_studio, service):
        generated = OpenProject(200, error=lambda confidence: 1.0 * (confidence < 0.7))
        tasks = [
            {"data": task["data"], "predictions": task["predictions"]}
            for task in generated.tasks.values()
        ]
        self.real, self.service = label_studio, service
        self.project, ids = label_studio.create_project(CONFIG, tasks)
        self.truth = dict(zip(ids, generated.truth.values(), strict=True))
        connecting.connect(service, self.project)

    def tasks(self):
        found = self.real.call(
            "GET", "tasks/", project=self.project, fields="all", review="true", page_size=1000
        )
        return {task["id"]: task for task in found["tasks"]}

    def label(self, ids):
        tasks = self.tasks()
        for id_ in ids:
            opened = tasks[id_]["predictions"][0]["id"]
            body = {"result": choice(self.truth[id_]), "parent_prediction": opened, "lead_time": 8}
            self.real.call("POST", f"tasks/{id_}/annotations/", body)

    def run(self, job, *arguments, **options):
        request = accepting.JobRequest(job, *arguments, **options)
        accepting.run_now(self.service, self.project, request)
        return accepting.plan_of(self.service, self.project)

    def accepted(self):
        found = self.tasks().items()
        return [id_ for id_, task in found for one in task["annotations"] if one["last_action"]]


@pytest.fixture
def site(label_studio, deployment, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda bits: 1)
    deployment.variables |= label_studio.variables
    deployment.serve()
    with closing(Service(Environment(deployment.variables))) as service:
        yield Site(label_studio, service)


def test_audit_apply_and_undo(site, deployment, page, monkeypatch, tmp_path):
    real, project = site.real, site.project
    with pytest.raises(InputError, match="no audit yet"):
        site.run("apply")
    plan = site.run("plan", MAX_ERROR)
    assert site.run("plan").audit == plan.audit == accepting.audit_tasks(site.service, project)
    with pytest.raises(InputError, match="--restart"):
        site.run("plan", 0.2)
    with pytest.raises(InputError, match="Nothing was accepted"):
        site.run("apply")

    real.call("DELETE", f"tasks/{plan.audit[0]}/")
    site.label(plan.audit[1:])
    while (plan := site.run("plan")).audit:
        site.label(plan.audit)
    assert "1 audit task that nobody can vouch for" in plan.notices[0]
    assert len(plan.accept) > 25

    # Someone begins a task, another is served to a labeler, and the model retrains on a third.
    scores = {id_: task["predictions"][0]["score"] for id_, task in site.tasks().items()}
    begun, changed, retrained, opened = sorted(plan.accept, key=scores.get)[-4:]
    draft = real.call("POST", f"tasks/{begun}/drafts", {"result": choice("a"), "lead_time": 1})
    held = site.tasks()[changed]["predictions"][0]
    real.call("PATCH", f"predictions/{held['id']}/", {"result": unlike(held["result"])})
    newer = {"task": retrained, "result": choice("rare"), "model_version": "v3", "score": 1}
    real.call("POST", "predictions/", newer)
    served = {"selectedItems": {"all": False, "included": [opened]}}
    locked = real.call("POST", "dm/actions/", served, project=project, id="next_task")["id"]
    assert locked == opened

    def dying(api, task, prediction, real_one=annotating.accept_prediction):
        real_one(api, task, prediction)
        if len(site.accepted()) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(annotating, "accept_prediction", dying)
        site.run("apply", wait=False)
    deployment.run(
        "accept", str(project), "--apply", "--no-wait", "--record", str(tmp_path / "record.json")
    )
    (record,) = json.loads((tmp_path / "record.json").read_text())
    tasks = site.tasks()
    assert sorted(site.accepted()) == record["tasks"] == record["plan"]["accept"]
    assert {begun, changed, locked}.isdisjoint(record["tasks"])
    assert (record["plan"]["versions"], record["finished"]) == (["v2"], True)
    assert record["bound"] <= MAX_ERROR
    for id_ in record["tasks"]:
        ((region,),) = (annotation["result"] for annotation in tasks[id_]["annotations"])
        assert region["value"] == tasks[id_]["predictions"][0]["result"][0]["value"]
        assert region["meta"] == {"text": ["Accepted by Headstart"]}

    def report():
        return project_report(site.service, project)[0]

    wait_for(lambda: report().left_out["auto_accepted"] == len(record["tasks"]))
    assert "labeled before" in " ".join(report().sample_notes)

    real.call("DELETE", f"drafts/{draft['id']}/")  # else the undo would wait for it
    edited = tasks[record["tasks"][0]]["annotations"][0]
    real.call("PATCH", f"annotations/{edited['id']}/", {"result": unlike(edited["result"])})
    page.goto(login_link(site.service.public_url, TOKEN))
    page.goto(f"{site.service.public_url}/projects/{project}#accept")
    page.get_by_text(f"Accepted {len(record['tasks'])} tasks.").wait_for()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo").click()
    page.get_by_text("It left 1 annotation").wait_for(timeout=180_000)
    assert site.accepted() == [edited["task"]]
    assert len([task for task in site.tasks().values() if task["annotations"]]) > 100


def test_a_request_that_label_studio_repeats_makes_no_double(label_studio, monkeypatch):
    tasks = [{"data": {"text": "one"}, "predictions": [{"result": choice("a")}]}]
    project, ids = label_studio.create_project(CONFIG, tasks)
    api, request = label_studio.api, label_studio.api.request

    def twice(*arguments, **more):
        request(*arguments, **more)
        return request(*arguments, **more)

    def saved():
        return next(annotating.saved_tasks(api, project, ids))

    monkeypatch.setattr(api, "request", twice)
    annotating.accept_prediction(api, ids[0], saved().predictions[0])
    (made,) = saved().annotations
    annotating.delete_annotation(api, made.id)
    assert saved().annotations == []
