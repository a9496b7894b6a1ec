"""Answers Label Studio's calls. Nothing on their way touches the database or the queue."""

import time
from collections.abc import Callable
from typing import Any

from headstart.environment import Environment
from headstart.gateway import protocol
from headstart.gateway.journal import Answered, Journal
from headstart.gateway.lanes import LANES, PREDICTING, TRAINING, OpenCalls
from headstart.gateway.rules import Rules, load_copy, read_rules, save_copy
from headstart.labelstudio.backend import Call, Reply, basic, send
from headstart.store.database import Database

REFRESH_SECONDS = 0.5  # between looks at the database

Forward = Callable[[bytes], Reply]


class Relay:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        folder = environment.data_dir / "gateway"
        self._copy = folder / "rules.json"
        self.rules = self._saved = load_copy(self._copy)
        self.journal = Journal(folder / "journal")
        self.calls = OpenCalls()
        self._versions: dict[int, Any] = {}  # as each project's `/setup` last named it

    def refresh(self, database: Database) -> None:
        with database.read() as connection:
            self.rules = rules = read_rules(connection)
        if rules != self._saved:
            save_copy(self._copy, rules)
            self._saved = rules

    def answer(self, project: int, rules: Rules, call: Call, *, by_hook: bool = False) -> Reply:
        route, lane = rules.route, LANES[call.path]
        authorization = (by_hook and route.hook_authorization) or basic(route.login)

        def forward(body: bytes) -> Reply:
            return send(route.url, authorization, call._replace(body=body), lane.seconds)

        with self.calls.one_more(lane, project):
            if lane is PREDICTING:
                return self._predict(project, rules, call.body, forward)
            if lane is TRAINING and rules.held_out:
                event = protocol.without_tasks(call.body, rules.held_out)
                return Reply(200, b"{}") if event is None else forward(event)
            reply = forward(call.body)
        if call.path == "setup" and reply.status == 200:
            self._versions[project] = (protocol.read_object(reply.body) or {}).get("model_version")
        return reply

    def _predict(self, project: int, rules: Rules, body: bytes, forward: Forward) -> Reply:
        """A blind task goes to the model like any other, so both arms meet the same waits and
        failures. An eval task never does, since the request carries its labels."""
        asked = protocol.read_asked(body)
        tasks = asked.tasks
        blind = [rules.is_blind(task) for task in tasks]
        sent = [
            at
            for at, task in enumerate(tasks)
            if task.id not in rules.held_out and not (asked.interactive and blind[at])
        ]
        slots: list[Any] = [[] for _ in tasks]
        if tasks and not sent:
            return Reply(200, protocol.encode({"results": slots}))
        whole = len(sent) == len(tasks)
        reply = forward(body if whole else asked.only(sent))
        if reply.status >= 400 or (asked.interactive and whole):
            return reply

        answer = protocol.read_object(reply.body) or {}
        results = answer.get("results")
        if not isinstance(results, list) or len(results) != len(sent):
            if whole and not any(blind):
                return reply
            # Nobody can tell whose these are. To a lone one Label Studio asks again task by task.
            lone = isinstance(results, list) and len(results) == 1
            return reply._replace(body=protocol.encode({"results": [[]] if lone else []}))

        # Label Studio gives a prediction with no version the backend's.
        version = {"model_version": answer.get("model_version", self._versions.get(project))}
        share, now, notes = rules.route.blind_share, time.time(), []
        for at, slot in zip(sent, results, strict=True):
            made = protocol.predictions_in(slot)
            if not blind[at]:
                slots[at] = slot
                for prediction in made:
                    protocol.give_ids(prediction)
            versioned = [version | one for one in made]
            notes.append(Answered(project, tasks[at], blind[at], share, versioned, now))
        if not asked.interactive:
            self.journal.write(notes)
        return Reply(reply.status, protocol.encode(answer | {"results": slots}))
