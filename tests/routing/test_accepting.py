import json
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from headstart.demo.stand_in import stamp
from headstart.errors import InputError
from headstart.evalset import creating
from headstart.gateway.protocol import without_tasks
from headstart.labelstudio import annotating
from headstart.metrics.artifact import SetFrame
from headstart.routing import accepting
from headstart.routing.accepting import _new_audit, run_stored
from headstart.store.eval_records import EvalSet
from tests.support.open_project import OpenProject
from tests.support.projects import connect, connected, kept


def test_audits_that_are_begun_again_share_the_risk_until_one_is_applied():
    audits = []
    for _ in range(12):
        audits.append(_new_audit(audits, 0.05, anyway=True))
        audits[-1].drawn = [1]
    assert sum(audit.risk for audit in audits) <= 0.05
    audits[-1].applied_at = 1.0
    assert _new_audit(audits, None, anyway=False).risk == audits[0].risk


def test_an_accepted_annotation_is_no_training_event_until_someone_edits_it():
    accepted = {"id": 1, "task": 5, "last_action": "prediction", "lead_time": None}
    event = {"action": "ANNOTATION_CREATED", "annotation": accepted, "task": {"id": 5}}
    assert without_tasks(json.dumps(event).encode(), ()) is None
    edited = json.dumps(event | {"annotation": accepted | {"lead_time": 3.0}}).encode()
    assert without_tasks(edited, ()) == edited


def test_the_api_needs_the_token_and_a_sound_job(client, service, stand_in):
    connected(service, stand_in, [kept(1)])
    url = "/api/projects/1/accept"
    assert client.post(url, headers={"Authorization": "Bearer no"}).status_code == 401
    for body in (
        {"job": "all"},
        {"max_error": 7},
        {"job": "apply"},
        {"job": "undo", "restart": True},
    ):
        assert client.post(url, json=body).status_code == 400
    assert client.get(f"{url}/plan").status_code == 404
    assert client.post(url, json={}).json["running"]
    run_stored(service, 1)
    status = client.get(url).json
    assert not status["running"]
    assert "No open task has a prediction" in status["doing"]


def test_a_command_waits_out_the_services_look_for_a_job_but_not_a_job(service, stand_in):
    connected(service, stand_in, [kept(1)])
    with ThreadPoolExecutor() as pool:
        with service.database.lock("accept-1"):
            command = pool.submit(run, service, "plan")
            assert not wait([command], 0.3).done
        with pytest.raises(InputError, match="No open task has a prediction"):
            command.result()
    accepting.ask(service, 1, accepting.JobRequest("plan"))
    with service.database.lock("accept-1"), pytest.raises(InputError, match="is running"):
        run(service, "plan")


@pytest.fixture
def clock(monkeypatch):
    """Time passes only while the apply sleeps. `events` happen at their second."""

    def sleep(seconds):
        clock.now += seconds
        for second in [second for second in clock.events if start + second <= clock.now]:
            clock.events.pop(second)()

    start = time.time()
    clock = SimpleNamespace(now=start, events={}, time=lambda: clock.now, sleep=sleep)
    clock.passed = lambda: clock.now - start
    monkeypatch.setattr("headstart.routing.lull.time", clock)
    return clock


def run(service, job, **options):
    accepting.run_now(service, 1, accepting.JobRequest(job, **options))
    return accepting.plan_of(service, 1)


@pytest.fixture
def project(service, stand_in):
    """Its audit is done, and its task 1000 has no prediction."""
    generated = OpenProject(400, error=lambda confidence: 0)
    project = stand_in.add_project("Generated")
    project.put([*generated.tasks.values(), {"id": 1000}])
    connect(service, project)
    stand_in.webhooks.clear()
    while audit := run(service, "plan", max_error=0.2).audit:
        generated.label(audit)
        project.put(generated.tasks[id_] for id_ in audit)
    return project


def draft(project, task, saved_at):
    drafts = [{"id": task, "updated_at": stamp(datetime.fromtimestamp(saved_at, UTC))}]
    project.tasks[task]["drafts"] = drafts if saved_at else []


def accepted(project):
    return [t["id"] for t in project.tasks.values() for a in t["annotations"] if "last_action" in a]


@pytest.mark.parametrize(
    ("age", "wait", "waited"), [(10, True, 50), (-3600, True, 60), (900, True, 0), (10, False, 0)]
)
def test_an_apply_waits_while_a_draft_is_in_use(service, project, clock, age, wait, waited):
    draft(project, 1000, clock.now - age)
    plan = run(service, "apply", wait=wait)
    assert clock.passed() == pytest.approx(waited, abs=1.5)
    assert len(plan.accept) > 100
    assert accepted(project) == plan.accept
    run(service, "undo")
    assert accepted(project) == []


@pytest.fixture
def times(clock, monkeypatch):
    """When each annotation was made. Each takes a quarter of a second."""

    def slowly(*arguments, post=annotating.accept_prediction):
        times.append(clock.passed())
        post(*arguments)
        clock.sleep(0.25)

    times = []
    monkeypatch.setattr(annotating, "accept_prediction", slowly)
    return times


def test_an_apply_waits_for_a_labeler_who_is_back_from_a_break(service, project, clock, times):
    draft(project, 1000, clock.now - 600)
    clock.events = {3: lambda: draft(project, 1000, clock.now)}
    assert run(service, "apply").accept == accepted(project)
    assert min(times) < 3
    assert not any(3.5 < at < 63 for at in times)


def test_an_apply_writes_only_just_after_a_submit_or_when_all_are_idle(
    service, project, clock, times
):
    begun = accepting.plan_of(service, 1).accept[12]
    clock.events = {
        1: lambda: draft(project, 1000, clock.now),
        50: lambda: draft(project, 1000, clock.now),
        60: lambda: project.tasks[begun].update(locks=1),
        100: lambda: draft(project, 1000, 0),
    }
    plan = run(service, "apply")
    assert all(at <= 1.5 or 100 <= at <= 103.5 or at >= 159 for at in times)
    assert any(100 <= at <= 103.5 for at in times)
    assert accepted(project) == [task for task in plan.accept if task != begun]
    assert accepting.records_of(service, 1)[0].tasks == accepted(project)


def test_each_labeler_gets_a_tab_of_the_audit(client, service, stand_in, project):
    audit = run(service, "plan", restart=True).audit
    assert audit
    url = "/api/projects/1/accept/tab"
    assert client.post(url, json={"labelers": 0}).status_code == 400
    assert client.post(url, json={"labelers": 3}).json["tasks"] == len(audit)
    tabs = [tab["data"]["filters"]["items"] for tab in stand_in.tabs.values()]
    assert len(tabs) == 3
    assert sorted(item["value"] for tab in tabs for item in tab) == sorted(audit)


@pytest.mark.parametrize("labelers", [1, 3])
def test_a_task_drawn_for_the_eval_set_since_the_plan_is_in_no_tab(
    service, stand_in, project, labelers
):
    held_out, *others = run(service, "plan", restart=True).audit
    info = EvalSet(number=1, frames=1, seed=0, created_at=datetime.now(UTC))
    creating.store_set(service, 1, info, "", [SetFrame(task=1, source_task=held_out, data={})])
    accepting.audit_tab(service, 1, labelers)
    tabs = [tab["data"]["filters"]["items"] for tab in stand_in.tabs.values()]
    assert sorted(item["value"] for tab in tabs for item in tab) == sorted(others)


def test_an_apply_states_the_bound_that_its_plan_did(service, project):
    before = accepting.plan_of(service, 1).words.evidence.split(". ")[0]
    assert before.endswith("at most 20% of them")
    run(service, "apply")
    assert accepting.status_of(service, 1).words.evidence.startswith(before)
    (record,) = accepting.records_of(service, 1)
    assert record.bound == record.plan.bound == 0.2


def test_tasks_left_alone_during_an_apply_raise_the_bound(service, project, clock, times):
    planned = accepting.plan_of(service, 1).accept
    clock.events = {1: lambda: [project.tasks[id_].update(locks=1) for id_ in planned[-30:]]}
    run(service, "apply")
    (record,) = accepting.records_of(service, 1)
    assert 0 <= record.bound - len(planned) // 5 / (len(planned) - 30) < 0.001
    evidence = accepting.status_of(service, 1).words.evidence
    assert f"at most {record.bound * 100:g}% of them" in evidence
    assert "above 20% because" in evidence
