"""What Headstart assumes of Label Studio, held against the real one."""

from contextlib import closing
from datetime import datetime

import pytest
from msgspec.structs import replace

from headstart.admin import connecting, rotation
from headstart.admin.project_checks import check_project
from headstart.core.service import Service
from headstart.core.webhook import own_webhooks
from headstart.demo.stand_in import StandInProject
from headstart.environment import Environment
from headstart.labelstudio import reads, webhooks
from headstart.labelstudio.client import LabelStudio, LabelStudioError
from headstart.labelstudio.tasks import seconds
from tests.support.build import BOX_CONFIG, box, outcomes
from tests.support.deployment import base_variables
from tests.support.faulty import Faulty
from tests.support.projects import report_of
from tests.support.real_parts import free_port, label_studio_server

PREDICTION = {"result": [box(id="a")], "model_version": "v1"}
KEPT = {"result": [box(id="a", origin="prediction")], "lead_time": 3}
TASK = {"data": {"image": "/a.png"}, "predictions": [PREDICTION]}
DONE = TASK | {"annotations": [KEPT]}


@pytest.fixture
def service(tmp_path, label_studio):
    """Nothing listens at its address, so every webhook is lost."""
    variables = base_variables(tmp_path) | label_studio.variables | {"HEADSTART_WEBHOOK_SECRET": ""}
    variables["HEADSTART_PUBLIC_URL"] = f"http://127.0.0.1:{free_port()}"
    with closing(Service(Environment(variables))) as made:
        yield made


def connect(service, project):
    connecting.connect(service, project)
    connecting.backfill(service, project, 0)


def faults(service, project):
    return {f.check: f"{f.detail} {f.fix}" for f in check_project(service, project) if not f.ok}


@pytest.mark.parametrize("kind", ["personal", "legacy"])
def test_a_running_service_follows_a_project_from_connect_on(deployment, label_studio, kind):
    project, (first, second, third) = label_studio.create_project(BOX_CONFIG, [DONE, TASK, TASK])
    deployment.variables |= label_studio.variables | {"HEADSTART_SWEEP_SECONDS": "3600"}
    if kind == "legacy":
        deployment.variables["LABEL_STUDIO_API_KEY"] = label_studio.legacy_token()
    deployment.variables["HEADSTART_WEBHOOK_SECRET"] = ""
    deployment.serve()
    for _ in range(2):
        deployment.run("connect", project)
    assert len(webhooks.list_webhooks(label_studio.api, project)) == 1

    def after(method, path, body=None, **expected):
        answer = label_studio.call(method, path, body)
        deployment.report_when(project, lambda report: outcomes(report) == expected)
        return answer

    made = after("POST", f"tasks/{second}/annotations/", KEPT, kept=2)["id"]
    moved = {"result": [box(x=14, id="a")]}
    after("PATCH", f"annotations/{made}/", moved, kept=1, adjusted=1)
    after("DELETE", f"annotations/{made}/", kept=1)
    after("DELETE", f"tasks/{first}/")
    after("POST", f"tasks/{third}/annotations/", KEPT, kept=1)
    assert deployment.json("doctor")["ok"]

    label_studio.call("DELETE", f"projects/{project}/")
    assert "headstart forget" in deployment.run("doctor", status=1).stdout
    assert outcomes(deployment.report(project)) == {"kept": 1}
    deployment.run("forget", project, "--yes")


def test_reconcile_finds_what_is_never_announced(service, label_studio, settle):
    project, (first, second) = label_studio.create_project(BOX_CONFIG, [DONE, DONE])
    connect(service, project)

    def kept_after(method, path, body=None):
        answer = label_studio.call(method, path, body, return_task_ids="true")
        settle(sweep=True)
        return report_of(service, project)["summary"]["kept"], answer

    count, imported = kept_after("POST", f"projects/{project}/import", [DONE | {"predictions": []}])
    assert count == 2
    bulk = [PREDICTION | {"task": imported["task_ids"][0]}]
    assert kept_after("POST", f"projects/{project}/import/predictions", bulk)[0] == 3
    [annotation] = label_studio.call("GET", f"tasks/{first}/annotations/")
    assert kept_after("DELETE", f"annotations/{annotation['id']}/")[0] == 2
    assert kept_after("DELETE", f"tasks/{second}/")[0] == 1
    assert kept_after("DELETE", f"projects/{project}/tasks/")[0] == 0
    assert report_of(service, project)["notices"] == []


def test_reading_never_runs_the_model_and_leaves_nothing(service, label_studio, settle):
    bare = [DONE | {"predictions": []}, {"data": TASK["data"]}]
    project, _ = label_studio.create_project(
        BOX_CONFIG, bare, evaluate_predictions_automatically=True
    )
    with Faulty() as backend:
        backend.fault = lambda call: (200, {"model_version": "v1", "results": []}, {})
        label_studio.call("POST", "ml/", {"project": project, "url": backend.url, "title": "Live"})
        backend.calls.clear()
        connect(service, project)
        settle(sweep=True)
        assert faults(service, project) == {}
        assert backend.calls == []
        assert label_studio.call("GET", f"projects/{project}/exports/") == []
        assert label_studio.call("GET", "dm/views/", project=project) == []

        label_studio.call("GET", "tasks/", project=project)  # the usual way to read does run it
        assert "/predict" in [call.path for call in backend.calls]


def test_the_stand_in_answers_as_label_studio_does(label_studio, stand_in):
    skipped = TASK | {"annotations": [KEPT | {"was_cancelled": True}]}
    real, ids = label_studio.create_project(BOX_CONFIG, [DONE, TASK, skipped, DONE])
    info = reads.project_info(label_studio.api, real)
    copy = StandInProject(real, info.title, ["label"], info.created_at)
    listed = label_studio.call("GET", "tasks/", project=real, fields="all", review="true")
    copy.tasks = {task["id"]: task for task in listed["tasks"]}
    stand_in.projects[real] = copy
    since = seconds(datetime.fromisoformat(copy.tasks[ids[1]]["updated_at"]))

    def brief(page):
        tasks = [(task.id, task.stamp, task.may_be_annotated) for task in page.tasks]
        return page.total, page.total_predictions, tasks

    def answers(api):
        info, top = reads.project_info(api, real), reads.newest_change(api, real)
        with pytest.raises(LabelStudioError) as missing:
            reads.newest_change(api, 2**31 - 1)
        return [
            (info.id, info.title, info.created_at, info.controls, info.task_number),
            (top.total, top.total_predictions, top.tasks[0].updated_at),
            brief(reads.list_tasks(api, real, reads.Listed, 0, None)),
            brief(reads.list_tasks(api, real, reads.Listed, ids[0], since)),
            brief(reads.list_tasks(api, real, reads.Listed, ids[-1], None)),
            [(one.stamp, task) for one, task in reads.fetch_listed(api, real, [*ids[1:], 2**30])],
            [reads.has_annotations(api, real, id_) for id_ in (*ids, 2**30)],
            missing.value.status,
        ]

    assert answers(LabelStudio(stand_in.url, "key")) == answers(label_studio.api)


def test_rotation_changes_nothing_of_the_webhook_but_its_secret(service, label_studio):
    project, _ = label_studio.create_project(BOX_CONFIG)
    connect(service, project)
    [before] = own_webhooks(service, project)
    assert rotation.rotate_webhook_secret(service) == 1
    [after] = own_webhooks(service, project)
    assert after.has_secret(service.environment.secrets().webhook)
    assert before.headers != after.headers
    assert replace(after, headers=before.headers, updated_at=before.updated_at) == before
    connecting.forget(service, project)
    assert webhooks.list_webhooks(label_studio.api, project) == []


def test_doctor_names_each_fault_of_a_project_and_its_mend(service, label_studio):
    project, (_, task) = label_studio.create_project(BOX_CONFIG, [DONE, TASK])
    assert "headstart connect" in faults(service, project)["project"]
    connect(service, project)
    label_studio.call("POST", f"projects/{project}/import", [DONE])  # imports have no webhook
    assert faults(service, project) == {}

    label_studio.call("POST", f"tasks/{task}/annotations/", KEPT)
    assert "cannot reach" in faults(service, project)["delivery"]
    [webhook] = own_webhooks(service, project)
    label_studio.call("PATCH", f"webhooks/{webhook.id}/", {"is_active": False, "headers": {}})
    for problem in ("switched off", "current secret", "TASKS_DELETED"):
        assert problem in faults(service, project)["webhook"]
    connect(service, project)
    assert faults(service, project) == {}

    label_studio.call("POST", "predictions/", PREDICTION | {"task": task, "model_version": "v2"})
    assert faults(service, project) == {}
    details = [finding.detail for finding in check_project(service, project)]
    assert any("from 'v1'. 'v2' has newer predictions" in detail for detail in details)
    label_studio.call("PATCH", f"projects/{project}/", {"show_collab_predictions": False})
    assert "switched off" in faults(service, project)["prelabels"]
    label_studio.call("PATCH", f"projects/{project}/", {"show_collab_predictions": True})
    assert "No model version" in faults(service, project)["prelabels"]
    assert "choose 'v2'" in faults(service, project)["prelabels"]
    label_studio.call("PATCH", f"projects/{project}/", {"model_version": "v2"})
    assert faults(service, project) == {}


def test_with_stock_settings_connect_names_the_setting_to_change(deployment, tmp_path):
    with label_studio_server(tmp_path, SSRF_PROTECTION_ENABLED=None) as stock:
        project, _ = stock.create_project(BOX_CONFIG)
        deployment.variables |= stock.variables
        [line] = deployment.run("connect", project, status=2).stderr.splitlines()
    assert "SSRF_PROTECTION_ENABLED=false" in line
