"""`connect --ml-backend` and `disconnect`, against the real Label Studio."""

from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
from msgspec.structs import replace

from headstart.core.backend import route_of
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import UnavailableError
from headstart.gateway.connecting import connecting
from headstart.gateway.route import store_route
from headstart.gateway.rules import USER
from headstart.labelstudio import attaching, webhooks
from headstart.labelstudio.backend import basic
from tests.support.build import BOX_CONFIG, box
from tests.support.ml_backend import Scripted
from tests.support.real_parts import wait_for

_BACKEND = "id url title auth_method basic_auth_user is_interactive extra_params"
_HOOK = "id url headers is_active actions send_for_all_actions send_payload"


class Site:
    """A project with one task, a backend, and Headstart."""

    def __init__(self, label_studio, deployment, backend):
        self.call, self.deployment, self.backend = label_studio.call, deployment, backend
        self.project, (self.task,) = label_studio.create_project(BOX_CONFIG, [{"image": "a.png"}])
        self.gateway = f"{deployment.url}/ml/{self.project}"
        deployment.variables |= label_studio.variables

    def attach(self, **more):
        fields = {"project": self.project, "url": f"{self.backend.url}/", "title": "Mine", **more}
        return self.call("POST", "ml/", fields)

    def connect(self, *more, status=0):
        more = more or ("--ml-backend", self.backend.url)
        return self.deployment.run("connect", self.project, *more, status=status)

    def state(self):
        def listed(path, fields):
            found = self.call("GET", path, project=self.project)
            rows = [{name: row[name] for name in fields.split()} for row in found]
            return sorted(rows, key=lambda row: row["id"])

        version = self.call("GET", f"projects/{self.project}/")["model_version"] or ""
        return listed("ml/", _BACKEND), listed("webhooks/", _HOOK), version

    def assert_one_route(self):
        backends, hooks, version = self.state()
        assert [(b["url"], b["title"]) for b in backends] == [(self.gateway, version)]
        active = {hook["url"] for hook in hooks if hook["is_active"]}
        assert active == {f"{self.gateway}/webhook", f"{self.deployment.url}/webhook"}
        self.backend.received.clear()
        self.call("POST", f"tasks/{self.task}/annotations/", {"result": [box()]})
        wait_for(lambda: self.backend.calls("/webhook"))
        (event,) = self.backend.calls("/webhook")
        assert event.json["action"] == "ANNOTATION_CREATED"
        return event

    def gateway_finding(self, status):
        findings = self.deployment.run("doctor", self.project, status=status).stdout
        return next(line for line in findings.splitlines() if "gateway:" in line)


@pytest.fixture
def site(label_studio, deployment):
    with Scripted() as backend:
        yield Site(label_studio, deployment, backend)


def test_a_project_with_no_backend_gets_one_and_loses_it_again(site):
    stored = {"task": site.task, "result": [], "model_version": "imported"}
    site.call("POST", "predictions/", stored)
    site.call("PATCH", f"projects/{site.project}/", {"model_version": "imported"})
    before = site.state()
    site.deployment.serve()
    site.connect()
    site.assert_one_route()
    site.deployment.run("disconnect", site.project)
    assert site.state() == before
    assert "no gateway" in site.deployment.run("disconnect", site.project).stdout


def test_a_project_is_put_back_after_label_studio_has_changed_its_time_zone(site):
    before = site.state()
    site.deployment.serve()
    site.connect()
    with closing(Service(Environment(site.deployment.variables))) as service:
        route = route_of(service, site.project)
        created = datetime.fromisoformat(route.before.identity)
        elsewhere = created.astimezone(timezone(timedelta(hours=2))).isoformat()
        known_as = replace(route.before, identity=elsewhere)
        store_route(service, site.project, replace(route, before=known_as))
    site.connect()
    site.deployment.run("disconnect", site.project)
    assert site.state() == before


def test_a_backend_that_label_studio_saved_twice_is_there_once(site, monkeypatch):
    def twice(*arguments):
        monkeypatch.undo()
        attaching.point_backend(*arguments)
        return attaching.point_backend(*arguments)

    site.deployment.serve()
    monkeypatch.setattr(attaching, "point_backend", twice)
    service = Service(Environment(site.deployment.variables))
    with closing(service), connecting(service, site.project, site.backend.url, None) as route:
        assert [backend["url"] for backend in site.state()[0]] == [site.gateway]
    login = USER, route.password
    attaching.point_backend(service.label_studio, site.project, None, site.gateway, login)
    site.connect()
    site.assert_one_route()


def test_an_attached_backend_keeps_its_settings_and_is_put_back(site):
    login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "model", "basic_auth_pass": "p@ss"}
    site.attach(**login, is_interactive=True, extra_params={"a": 1})
    hook = site.call("GET", "webhooks/", project=site.project)[0]
    own = {"headers": {"Authorization": "Token mine", "X-Team": "a"}}
    own |= {"send_for_all_actions": False, "actions": ["ANNOTATION_CREATED"]}
    site.call("PATCH", f"webhooks/{hook['id']}/", own)
    site.call("POST", "webhooks/", {"project": site.project, "url": hook["url"]})  # a double
    del site.deployment.variables["HEADSTART_WEBHOOK_SECRET"]
    site.deployment.serve()
    site.deployment.run("connect", site.project)
    before = site.state()

    assert f"HEADSTART_BACKEND_PASSWORD_{site.project}" in site.connect(status=2).stderr
    site.deployment.variables[f"HEADSTART_BACKEND_PASSWORD_{site.project}"] = "p@ss"
    site.connect()
    del site.deployment.variables[f"HEADSTART_BACKEND_PASSWORD_{site.project}"]
    assert "20% of tasks" in site.connect("--blind-share", "0.2").stdout
    site.deployment.run("rotate", "webhook-secret")
    event = site.assert_one_route()
    assert (event.headers["Authorization"], event.headers["X-Team"]) == ("Token mine", "a")
    assert site.gateway_finding(0).startswith("ok")
    setup = site.backend.calls("/setup")[-1]
    assert setup.headers["Authorization"] == basic(("model", "p@ss"))
    assert setup.json["extra_params"] == {"a": 1}

    site.call("PATCH", f"webhooks/{before[1][1]['id']}/", {"is_active": True})
    assert "passes it by" in site.gateway_finding(1)
    assert "20% of tasks" in site.connect().stdout
    site.assert_one_route()

    site.deployment.run("forget", site.project, "--yes")
    assert site.state() == (before[0], before[1][:2], before[2])
    assert site.backend.calls("/health")[-1].headers["Authorization"] == basic(("model", "p@ss"))


@pytest.mark.parametrize("off_before", [False, True])
def test_a_training_webhook_that_goes_off_is_a_fault_that_connect_fixes(site, off_before):
    def switch_off():
        site.call("PATCH", f"webhooks/{hook['id']}/", {"is_active": False})

    site.attach()
    [hook] = site.call("GET", "webhooks/", project=site.project)
    if off_before:  # as its user wants it
        switch_off()
    site.deployment.serve()
    site.connect()
    if off_before:
        assert site.gateway_finding(0).endswith("training events is off.")
        return
    switch_off()
    assert "training events is off or gone" in site.gateway_finding(1)
    site.connect()
    site.assert_one_route()


def test_a_connect_that_fails_leaves_the_project_as_it_was(site, monkeypatch):
    attached = site.attach()
    before = site.state()
    assert "headstart serve" in site.connect(status=2).stderr
    assert "from 0 to 1" in site.connect("--blind-share", "5", status=2).stderr
    assert "not the gateway's" in site.connect("--ml-backend", site.gateway, status=2).stderr
    assert site.state() == before

    def refuse(*_, **__):
        raise UnavailableError("Made to fail.")

    site.deployment.serve()
    service = Service(Environment(site.deployment.variables))

    def connect(then=lambda: None):
        with connecting(service, site.project, site.backend.url, None):
            then()

    with pytest.raises(UnavailableError, match="Made to fail"):
        connect(then=refuse)  # the very last step
    assert site.state() == before

    # Now the undoing fails too, as when Label Studio goes down halfway.
    with monkeypatch.context() as patch, pytest.raises(UnavailableError, match="half changed"):
        patch.setattr(webhooks, "change", refuse)
        connect()
    service.database.close()
    site.connect()
    site.assert_one_route()

    site.backend.fault = lambda call: (500, {}, {})
    assert "Nothing was changed" in site.deployment.run("disconnect", site.project, status=2).stderr
    site.backend.fault = lambda call: None
    site.deployment.run("disconnect", site.project)
    assert site.state() == before

    site.attach(title=f"Beside {attached['title']}")
    assert "2 ML backends" in site.connect(status=2).stderr


def test_batches_and_smart_tools_in_two_web_processes(site):
    more = [{"image": f"{number}.png"} for number in range(39)]
    imported = site.call("POST", f"projects/{site.project}/import", more, return_task_ids="true")
    tasks = {site.task, *imported["task_ids"]}
    backend = site.attach(is_interactive=True)["id"]
    site.deployment.serve("--processes", "2")
    site.connect("--ml-backend", site.backend.url, "--blind-share", "0.5")

    def retrieved():
        selected = {"selectedItems": {"all": True, "excluded": []}}
        action = {"id": "retrieve_tasks_predictions", "project": site.project}
        site.call("POST", "dm/actions/", selected, **action)
        return sorted(p["task"] for p in site.call("GET", "predictions/", project=site.project))

    def suggested(task):
        site.call("POST", f"tasks/{task}/annotations/", {"result": [box()]})
        click = {"task": task, "context": {"result": []}}
        return site.call("POST", f"ml/{backend}/interactive-annotating", click)["data"]

    served = retrieved()
    assert retrieved() == served
    assert set() < set(served) < tasks
    assert suggested(served[0]) == site.backend.predict(None)
    assert suggested(min(tasks.difference(served))) == site.backend.predict(None)
