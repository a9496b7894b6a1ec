"""Labels many projects while one fault follows another, on real Redis and PostgreSQL."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import count
from typing import NamedTuple

import httpx
import psycopg
from redis import Redis

from headstart.core.service import Service
from headstart.demo.simulation import CONTROL, simulate
from headstart.environment import Environment
from tests.support import real_parts
from tests.support.build import box, findings
from tests.support.deployment import Deployment
from tests.support.faults import LABEL_STUDIO_FAULTS, STALLED, Installation, deliver, webhooks_of
from tests.support.faulty import Faulty, selected
from tests.support.ml_backend import LOGIN, Scripted, put_route, request_for
from tests.support.projects import connect, scored_afresh
from tests.support.real_parts import wait_for
from tests.support.receiver import receiver

SOUND, UNSOUND = 1, 2  # projects: the first one's backend and reads never hang
HANGING_CALLS = 80
FIRST_ASKED_TASK = 1_000_000  # above those that are labeled
PATIENCE_SECONDS = 600


class Outcome(NamedTuple):
    faults: Counter
    wrong_reports: list  # the projects whose report differs from a fresh scoring
    alerts: int
    lost_alerts: list
    predict_seconds: list  # of the sound project, whenever the web process ran
    failed_predictions: list


class Soak(ExitStack):
    def __init__(self, folder, projects, seed):
        super().__init__()
        self.folder, self.rng, self.project_count = folder, random.Random(seed), projects
        self.serving = threading.Lock()  # held while the web process is killed on purpose
        self.times, self.failed = [], []
        self.faults = {
            **{
                what: partial(self.broken, what)
                for what in ("worker", "redis", "flush", *LABEL_STUDIO_FAULTS)
            },
            "web": self.web_killed,
            "worker stalls": lambda: real_parts.stopped(self.installation.worker.pid),
            "redis stalls": self.redis_stalled,
            "postgresql stalls": self.postgresql_stalled,
            "postgresql drops connections": self.connections_dropped,
            "reads hang": self.reads_hanging,
            "empty replies": self.replies_empty,
            "backend hangs": self.backend_hanging,
            "channel is dead": self.channel_dead,
            "clock goes back": self.clock_set_back,
        }

    def start(self):
        self.database_url = self.enter_context(real_parts.postgresql_server())
        self.stand_in = self.enter_context(Faulty())
        self.channel = self.enter_context(receiver())
        self.backends = {id_: self.enter_context(Scripted()) for id_ in (SOUND, UNSOUND)}
        variables = self.stand_in.variables | {
            "DATABASE_URL": self.database_url,
            "HEADSTART_ALERT_WEBHOOK_URL": self.channel.url,
            "HEADSTART_SWEEP_SECONDS": "10",
        }
        self.site = self.enter_context(Deployment(self.folder, variables))
        self.projects = [
            self.stand_in.add_project(f"Generated {number}", [CONTROL])
            for number in range(self.project_count)
        ]
        with closing(Service(Environment(self.site.variables))) as service:
            for project in self.projects:
                connect(service, project)
            for id_, backend in self.backends.items():
                put_route(service, id_, backend.url)
        self.installation = Installation(self.site, self.stand_in)

    def run(self, fault_count=None, seconds=1.0, note=lambda *_: None):
        """Each kind of fault comes once, and then random ones up to `fault_count`."""
        self.start()
        names = list(self.faults)
        names += self.rng.choices(names, k=(fault_count or len(names)) - len(names))
        self.rng.shuffle(names)
        tasks = {project.id: list(simulate(STALLED)) for project in self.projects}
        with self.predicting():
            for number, name in enumerate(names):
                note(number, name)
                webhooks = []
                for project in self.projects:
                    own = tasks[project.id]
                    first, last = (len(own) * n // len(names) for n in (number, number + 1))
                    webhooks += webhooks_of(project, own[first:last])
                half = len(webhooks) // 2
                self.deliver(webhooks[:half])  # so that the fault strikes work under way
                with self.faults[name]():
                    self.deliver(webhooks[half:])
                    time.sleep(self.rng.uniform(0, 2 * seconds))
                self.stand_in.calls.clear()
        wrong = self.wrong_reports()
        return Outcome(Counter(names), wrong, *self.lost_alerts(), self.times, self.failed)

    def deliver(self, webhooks):
        """Sends them from several labelers at once."""
        parts = [(random.Random(self.rng.random()), webhooks[n::16]) for n in range(16)]
        with ThreadPoolExecutor(len(parts)) as pool:
            list(pool.map(lambda part: deliver(self.site, *part), parts))

    def wrong_reports(self):
        expected = {project.id: scored_afresh(project) for project in self.projects}
        self.stalled = {id_ for id_, e in expected.items() if e["trend"]["state"] == "stalled"}

        def wrong():
            reports = {id_: self.site.report(id_) for id_ in expected}
            return [i for i, r in reports.items() if findings(r) != expected[i] or r["notices"]]

        return _left_after_waiting(wrong)

    def lost_alerts(self):
        """Returns how many were raised, and those that were due and have not arrived."""

        def stored():
            return self.site.http.get("/api/alerts").json()

        def lost():
            alerts = stored()
            sent = {d.headers["webhook-id"] for d in self.channel.received if d.status == 200}
            raised = {alert["project_id"] for alert in alerts if alert["type"] == "stall"}
            return [*(self.stalled - raised), *({alert["id"] for alert in alerts} - sent)]

        assert self.stalled, "no alert is due, so none could be lost"
        missing = _left_after_waiting(lost)
        return len(stored()), missing

    @contextmanager
    def predicting(self):
        """Asks for the sound project's prelabels all the while, as labelers would."""
        done = threading.Event()

        def ask():
            with httpx.Client(
                base_url=self.site.url, auth=LOGIN, trust_env=False, timeout=60
            ) as http:
                for task in count(FIRST_ASKED_TASK):
                    with self.serving:
                        began = time.perf_counter()
                        try:
                            answer = http.post(f"/ml/{SOUND}/predict", json=request_for(task))
                            assert answer.raise_for_status().json()["results"][0]["result"]
                            self.times.append(time.perf_counter() - began)
                        except Exception as error:
                            self.failed.append(repr(error))
                    if done.wait(0.1):
                        return

        with ThreadPoolExecutor(1) as pool:
            asking = pool.submit(ask)
            try:
                yield
            finally:
                done.set()
            asking.result()

    @contextmanager
    def broken(self, what):
        self.installation.break_(what)
        yield
        self.installation.fix(what)

    @contextmanager
    def web_killed(self):
        with self.serving, self.broken("web"):
            yield

    def redis_stalled(self):
        with Redis("127.0.0.1", self.installation.redis_port) as redis:
            return real_parts.stopped(redis.info()["process_id"])

    @contextmanager
    def postgresql_stalled(self):
        with real_parts.stopped(real_parts.postgresql_pid(self.database_url)):
            yield
            time.sleep(self.rng.choice((0, 4)))  # shorter, or longer, than it takes to be noticed

    @contextmanager
    def connections_dropped(self):
        others = "pid <> pg_backend_pid() AND backend_type = 'client backend'"
        self.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        yield

    @contextmanager
    def reads_hanging(self):
        others = [str(project.id) for project in self.projects if project.id != SOUND]
        hanging, released = self.rng.sample(others, min(4, len(others))), threading.Event()
        self.stand_in.fault = lambda call: (
            call.query.get("project") in hanging and released.wait() and None
        )
        try:
            yield
        finally:
            self.stand_in.fault = None
            released.set()

    @contextmanager
    def replies_empty(self):
        self.stand_in.fault = lambda call: selected(call) and (200, {"total": 0, "tasks": []}, {})
        yield
        self.stand_in.fault = None

    @contextmanager
    def backend_hanging(self):
        def ask(task):
            with suppress(httpx.HTTPError):
                self.site.http.post(f"/ml/{UNSOUND}/predict", json=request_for(task), auth=LOGIN)

        released = threading.Event()
        self.backends[UNSOUND].predict = lambda task: released.wait() and {"result": [box()]}
        with ThreadPoolExecutor(HANGING_CALLS) as pool:
            try:
                for task in range(HANGING_CALLS):
                    pool.submit(ask, FIRST_ASKED_TASK + task)
                yield
            finally:
                released.set()

    @contextmanager
    def channel_dead(self):
        self.channel.status = 503
        yield
        self.channel.status = 200

    @contextmanager
    def clock_set_back(self):
        """Moves every due time a day ahead, which is what a process sees when its clock jumps."""
        with suppress(psycopg.errors.DeadlockDetected):
            self.sql(
                "UPDATE projects SET sweep_at = sweep_at + 86400, retry_at = retry_at + 86400, "
                "review_at = review_at + 86400; "
                "UPDATE inbox SET due_at = due_at + 86400 WHERE due_at > 0; "
                "UPDATE deliveries SET due_at = due_at + 86400; "
                "UPDATE projects SET sweep_at = extract(epoch FROM now()) + 86400"
            )
        yield

    def sql(self, statement):
        with psycopg.connect(self.database_url) as connection:
            connection.execute(statement)


def _left_after_waiting(problems):
    """Returns the problems that are left once they have had time to go."""
    with suppress(AssertionError, httpx.HTTPStatusError):
        wait_for(lambda: time.sleep(1) or not problems(), PATIENCE_SECONDS)
    return problems()
