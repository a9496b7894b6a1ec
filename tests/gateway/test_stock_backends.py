"""Backends as they come: one name for every version, a new name for none, and tasks left out."""

import random
import threading
import time
import uuid
from types import SimpleNamespace

import pytest

from headstart.core.backend import served_version
from headstart.gateway.route import store_route
from tests.support.build import box, left_out, outcomes
from tests.support.deployment import on_both_databases
from tests.support.ml_backend import asked
from tests.support.real_parts import wait_for


@pytest.fixture
def model(backend):
    """Its regions get new ids with each answer, and its scores differ in the last digits."""
    state = SimpleNamespace(x=10)
    backend.predict = lambda task: {
        "result": [box(state.x, id=uuid.uuid4().hex)],
        "score": 0.9 + random.random() * 1e-7,
    }
    return state


def versions(report):
    return [(row["first_version"], row["images"]) for row in report["by_version"]]


@on_both_databases
@pytest.mark.parametrize("name", ["HuggingFaceNER-v0.0.1", "v1", "7", ""])
def test_new_answers_under_one_name_are_new_versions(gateway, backend, model, work, report, name):
    backend.version = name
    work([1, 2, 3, 4])
    gateway.probe()
    for model.x, tasks in ((20, [5, 6]), (30, [7])):
        gateway.probe()
        work(tasks)
        gateway.probe()
    found = report()
    revised = [f"{name} (revision 2)".strip(), f"{name} (revision 3)".strip()]
    assert versions(found) == [(name, 4), (revised[0], 2), (revised[1], 1)]
    assert len(found["sessions"]) == 1
    assert found["current"]["version"] == revised[1]
    assert served_version(gateway.service, gateway.project.id, name) == revised[1]
    assert "revision" not in gateway.post("setup", {}).text + str(gateway.predict(9))


def test_a_new_name_with_the_same_answers_is_the_same_version(
    gateway, backend, model, work, report
):
    for task in range(1, 7):
        backend.version = str(1_800_000_000 + task)
        work([task])
        if task in (1, 4):
            report()  # what was scored before the probe is scored again
            gateway.probe()
    assert versions(report()) == [("1800000001", 6)]


def test_a_backend_that_names_its_versions_keeps_them_all(gateway, backend, model, work, report):
    for task in range(1, 7):
        backend.version, model.x = f"v{task}", 10 * task
        work([task])
        if task in (1, 4):
            gateway.probe()
    assert versions(report()) == [(f"v{task}", 1) for task in range(1, 7)]


def test_answers_at_random_make_no_versions(gateway, backend, work, report):
    draws = random.Random(0)
    backend.predict = lambda task: {"result": [box(draws.uniform(0, 50))]}
    for task in range(1, 7):
        work([task])
        gateway.probe()
    found = report()
    assert versions(found) == [("v1", 6)]
    assert any("answers at random" in notice for notice in found["notices"])


def test_probes_ask_about_three_fixed_tasks_with_no_labels(gateway, backend, model):
    gateway.predict(*(asked(task, annotations=[{"result": [box()]}]) for task in range(1, 6)))
    gateway.probe()
    gateway.predict(6, 7)
    gateway.hold_out(4)
    backend.received.clear()
    gateway.probe()
    gateway.probe()
    sent = [task for call in backend.received for task in call.json["tasks"]]
    assert {task["id"] for task in sent} == {3, 5, 6}
    assert not any(task["annotations"] for task in sent)
    assert {call.json["project"] for call in backend.received} == {"1.0"}


def test_a_fixed_task_that_fails_is_replaced_and_is_no_new_version(
    gateway, backend, model, work, report
):
    work([1, 2, 3])
    gateway.probe()
    backend.fault = lambda call: b'"id":2,' in call.body and (500, {}, {})
    for task in range(4, 10):
        work([task])
        gateway.probe()
    assert versions(report()) == [("v1", 9)]
    assert not any(b'"id":2,' in call.body for call in backend.received[-6:])


def test_probes_run_only_while_labeling_goes_on_and_nobody_waits(gateway, service, backend):
    def probes_sent():
        before = len(backend.received)
        time.sleep(0.06)
        for project in gateway.relay.probes_due():
            gateway.relay.probe(service, project)
        return len(backend.received) - before

    service.environment.variables["HEADSTART_PROBE_SECONDS"] = "0.05"
    assert probes_sent() == 0
    gateway.predict(1)
    assert [probes_sent(), probes_sent()] == [2, 0]  # a first answer is asked for twice
    gateway.post("webhook", {"action": "ANNOTATION_CREATED"})
    assert probes_sent() == 1

    release = threading.Event()
    backend.fault = lambda call: b'"id": 2,' in call.body and release.wait(60) and None
    labeler = threading.Thread(target=gateway.predict, args=(2,))
    labeler.start()
    wait_for(lambda: b'"id": 2,' in backend.received[-1].body)
    assert probes_sent() == 0
    release.set()
    labeler.join()
    assert probes_sent() > 0

    service.environment.variables["HEADSTART_PROBE_SECONDS"] = "60"
    for task in (3, 4):  # too soon, by the store and then by this process's own clock
        gateway.predict(task)
        assert probes_sent() == 0


@pytest.mark.parametrize("nothing", [[], [[]], [None]])
def test_what_a_backend_leaves_out_is_missed(gateway, backend, work, report, nothing):
    def answer(call):
        left = call.path == "/predict" and call.json["tasks"][0]["id"] % 2
        return left and (200, {"results": nothing}, {})

    backend.fault = answer
    work(range(1, 21), final=lambda task, regions: regions or [box(origin="manual")])
    found = report()
    assert outcomes(found) == {"kept": 10, "missed": 9}
    assert left_out(found) == {"no_prediction": 1}  # the first came before any prelabel


def test_an_error_is_no_miss(gateway, backend, work, label, report):
    work([1])
    backend.fault = lambda call: (500, {"results": []}, {})
    assert gateway.post("predict", {"tasks": [asked(2)]}).status_code == 500
    label(2, [box(origin="manual")])
    assert outcomes(report()) == {"kept": 1}


def test_a_smart_tool_backend_measures_nothing_and_says_so(gateway, backend, work, report):
    gateway.route(blind_share=0.5)
    backend.fault = lambda call: b'"context": null' in call.body and (200, {"results": []}, {})
    work(range(1, 81), final=lambda task, regions: [box(origin="manual")])
    assert all(gateway.predict(task, context={"result": []})[0] for task in range(1, 11))
    found = report()
    assert left_out(found) == {"no_prediction": 80}
    experiment = found["experiment"]
    assert (experiment["time"], experiment["more_blind_images"]) == (None, 0)
    assert "nothing is measured" in experiment["note"]
    assert any("Smart tools were used on 10 tasks" in notice for notice in found["notices"])


def test_no_more_blind_tasks_are_asked_for_where_there_can_be_none(gateway, client, settle, report):
    def sample():
        settle(sweep=True)
        experiment = report()["experiment"]
        page = client.get(f"/projects/{gateway.project.id}").text
        assert ("more blind" in page) == ("a random 5%" in page) == (not experiment["note"])
        return experiment["more_blind_images"], experiment["note"]

    assert sample() == (0, "No more tasks are being made blind.")
    gateway.route(blind_share=0.05)
    gateway.project.put(
        {"id": task, "predictions": [{"id": task, "result": []}]} for task in (1, 2)
    )
    more, note = sample()
    assert (more, note[:42]) == (0, "Every open task already holds a prediction")
    gateway.project.put([{"id": 3}])
    assert sample() == (30, None)


def test_the_user_is_told_what_would_help(gateway, service, backend, work, report):
    def told(words):
        return any(words in notice for notice in report()["notices"])

    for first in (1, 151):
        work(range(first, first + 150))
        gateway.probe()
        backend.version = "renamed"
        gateway.post("setup", {})
        gateway.probe()
    assert report()["trend"]["state"] == "fixed_model"
    assert told("same answers on 3 fixed tasks, though it takes new names")
    store_route(service, gateway.project.id, None)
    assert told("Have it send a new model_version each time")
