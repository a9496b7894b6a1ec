"""An installation whose parts can be broken, and labeling whose webhooks are unreliable."""

import time
from contextlib import ExitStack, suppress

import httpx
from redis import Redis

from headstart.demo.simulation import Run
from headstart.demo.stand_in import created_webhook
from tests.support.faulty import absent, refusal
from tests.support.projects import AS_LABEL_STUDIO, deletion
from tests.support.real_parts import free_port, listens, redis_server, wait_for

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

    def fix(self, what):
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
            answer = deployment.http.post("/webhook", json=body, headers=AS_LABEL_STUDIO)
            assert answer.status_code in (200, 503), answer.text
