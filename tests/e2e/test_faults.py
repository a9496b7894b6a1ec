"""Whatever fails, the report ends up equal to a fresh scoring, and no alert is lost."""

import random
import signal
import threading

import pytest

from headstart.demo.simulation import CONTROL, simulate
from tests.support.build import findings
from tests.support.faults import LABEL_STUDIO_FAULTS, STALLED, Installation, deliver, webhooks_of
from tests.support.projects import kept, scored_afresh
from tests.support.real_parts import listens, wait_for
from tests.support.receiver import receiver


@pytest.mark.parametrize(
    ("seed", "database_url"), [(1, "sqlite"), (2, "postgresql")], indirect=["database_url"]
)
def test_nothing_is_lost(deployment, stand_in, seed):
    rng, tasks = random.Random(seed), list(simulate(STALLED))
    faults = ["web", "worker", "redis", "flush", *LABEL_STUDIO_FAULTS]
    rng.shuffle(faults)
    project = stand_in.add_project("Generated", [CONTROL])
    channel = deployment.enter_context(receiver())
    channel.status = 503
    deployment.variables["HEADSTART_ALERT_WEBHOOK_URL"] = channel.url
    deployment.variables["HEADSTART_SWEEP_SECONDS"] = "1"
    installation = Installation(deployment, stand_in)
    deployment.run("connect", project.id)

    size = len(tasks) // (2 * len(faults))
    for number, fault in enumerate(faults):
        before, during = (tasks[n * size : (n + 1) * size] for n in (2 * number, 2 * number + 1))
        stand_in.calls.clear()
        deliver(deployment, rng, webhooks_of(project, before))
        wait_for(lambda: stand_in.calls, 180, deployment.log)  # so that it strikes work under way
        installation.break_(fault)
        stand_in.calls.clear()
        deliver(deployment, rng, webhooks_of(project, during))
        if fault in LABEL_STUDIO_FAULTS:
            wait_for(lambda: stand_in.calls, 180, deployment.log)
        installation.fix(fault)

    expected = scored_afresh(project)
    assert expected["trend"]["state"] == "stalled"
    deployment.report_when(project.id, lambda r: findings(r) == expected and not r["notices"], 180)

    # The alert has only met a channel that was down. Both processes die before it is delivered.
    wait_for(lambda: channel.received, 180, deployment.log)
    installation.break_("web")
    installation.break_("worker")
    installation.fix("web")
    channel.status = 200
    deployment.run("alerts", "retry")

    def delivered():
        alerts = deployment.http.get("/api/alerts").json()
        return any(sent["state"] == "delivered" for sent in alerts[0]["deliveries"]) and alerts

    [alert] = wait_for(delivered, 180, deployment.log)
    assert alert["type"] == "stall"
    assert {call.headers["webhook-id"] for call in channel.received} == {alert["id"]}


@pytest.mark.parametrize("state", ["idle", "in a call that hangs", "without Redis"])
def test_sigterm_stops_each_process_within_five_seconds(deployment, stand_in, state):
    installation = Installation(deployment, stand_in)
    project = stand_in.add_project("Generated")
    deployment.run("connect", project.id)
    stand_in.submit(project, kept(1))
    deployment.report_when(project.id, lambda report: report["summary"]["kept"])
    called, released = threading.Event(), threading.Event()
    deployment.callback(released.set)
    if state == "without Redis":
        installation.break_("redis")
    elif state != "idle":
        stand_in.fault = lambda call: called.set() or (released.wait() and None)
        stand_in.submit(project, kept(2))
        assert called.wait(60)
    for process in (installation.web, installation.worker):
        process.send_signal(signal.SIGTERM)
    assert [installation.web.wait(5), installation.worker.wait(5)] == [0, 0]
    assert not listens(deployment.port)
