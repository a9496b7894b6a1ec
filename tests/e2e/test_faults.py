"""Whatever fails, the report ends up equal to a fresh scoring, and no alert is lost."""

import random
import signal
import threading
import time
from contextlib import ExitStack, suppress

import httpx
import pytest
from redis import Redis

from headstart.demo.run import free_port
from headstart.demo.simulation import CONTROL, Run, simulate
from headstart.demo.stand_in import created_webhook
from tests.support.build import findings
from tests.support.faulty import absent, refusal
from tests.support.projects import AS_LABEL_STUDIO, deletion, kept, scored_afresh
from tests.support.real_parts import listens, redis_server, wait_for
from tests.support.receiver import receiver

STALLED = (Run(900, 0.0, 0.0, 100),)
LABEL_STUDIO_FAULTS = {
    "slow": lambda call: time.sleep(0.3),
    "absent": absent,
    "500": lambda call: refusal(500),
    "429": lambda call: refusal(429, Retry_After="1"),
}


class Installation:
    def __init__(self, deployment, stand_in):
        self.deployment, self.stand_in, self.redis_port = deployment, stand_in, free_port()
        self.redis = deployment.enter_context(ExitStack())
        deployment.variables |= stand_in.variables | {"REDIS_URL": self.start_redis()}
        self.worker = deployment.start("worker")
        self.web = deployment.serve()

    def start_redis(self):
        return self.redis.enter_context(redis_server(self.deployment.folder, self.redis_port))

    def break_(self, what):
        if what in ("web", "worker"):
            getattr(self, what).kill()
        elif what == "redis":
            self.redis.close()
        elif what == "flush":
            Redis("127.0.0.1", self.redis_port).flushall()
        else:
            self.stand_in.fault = LABEL_STUDIO_FAULTS[what]

    def mend(self, what):
        self.stand_in.fault = None
        if what == "web":
            wait_for(lambda: not listens(self.deployment.port))
            self.web = self.deployment.serve()
        elif what == "worker":
            self.worker = self.deployment.start("worker")
        elif what == "redis":
            self.start_redis()


def webhooks_of(project, tasks):
    """Labels the tasks, and changes or deletes some again. The same for every seed."""
    for task in tasks:
        if not task["predictions"]:
            continue
        task["annotations"][0]["result"] = []  # the model is of no use, which raises an alert
        project.put([task])
        yield created_webhook(project, task)
        earlier = project.tasks.get(task["id"] - 41)
        if earlier and task["id"] % 20 == 0:
            del project.tasks[earlier["id"]]
            yield deletion(project, "tasks", earlier["id"])
        elif earlier and task["id"] % 20 == 7:
            project.put([earlier | {"annotations": []}])
            yield deletion(project, "annotations", earlier["id"])
        elif earlier and task["id"] % 20 == 14:
            changed = earlier["annotations"][0] | {
                "result": earlier["predictions"][0]["result"][:1]
            }
            project.put([earlier | {"annotations": [changed]}])
            yield created_webhook(project, project.tasks[earlier["id"]])


def deliver(deployment, rng, webhooks):
    """Some not at all, some twice, and in any order. Label Studio never tries again."""
    sent = [body for body in webhooks for _ in range(rng.choice((0, 1, 1, 1, 2)))]
    rng.shuffle(sent)
    for body in sent:
        with suppress(httpx.TransportError):
            deployment.http.post("/webhook", json=body, headers=AS_LABEL_STUDIO).raise_for_status()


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
        installation.mend(fault)

    expected = scored_afresh(project)
    assert expected["trend"]["state"] == "stalled"
    deployment.report_when(project.id, lambda r: findings(r) == expected and not r["notices"], 180)

    # The alert has only met a channel that was down. Both processes die before it is delivered.
    wait_for(lambda: channel.received, 180, deployment.log)
    installation.break_("web")
    installation.break_("worker")
    installation.mend("web")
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
