"""Tells a backend's versions apart by asking it again about a few fixed tasks.

Stock backends retrain under one name, and some take a new name with nothing trained.
"""

import json
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from headstart.analysis.versions import revised
from headstart.core.service import Service
from headstart.gateway import protocol
from headstart.gateway.rules import Rules
from headstart.labelstudio.backend import PREDICT_SECONDS, Call, basic, send
from headstart.labelstudio.tasks import decode_leniently
from headstart.store import backend_versions, gateway, inbox
from headstart.store.backend_versions import FixedTask, Probes, Stretch
from headstart.store.database import Connection
from headstart.store.gateway import Route
from headstart.text import Json

FIXED_TASKS = 3
MOST_FAILURES = 3  # in a row, before a task is replaced: it may have been deleted
ROUNDS_KEPT = 10
RANDOM_FROM = 2  # of those rounds, with two answers to one question
NOISE = 1e-4  # a GPU does not repeat its numbers exactly


@dataclass
class Traffic:
    """What this process has seen of a project's calls. A probe is made in their likeness."""

    request: Json = field(default_factory=dict)  # the last one to `/predict`, less its tasks
    tasks: deque[Json] = field(default_factory=lambda: deque(maxlen=FIXED_TASKS))  # with regions
    setup_name: Any = None  # the version that `/setup` last named
    trainings: int = 0
    unlearned: bool = False  # a person has annotated during an apply, since the last training
    active: bool = False  # there have been calls since the last round
    next_round: float = 0  # by the monotonic clock

    @property
    def probe_is_due(self) -> bool:
        return self.active and bool(self.tasks) and self.next_round <= time.monotonic()


class ProbeAnswer(NamedTuple):
    content: Any
    name: str


def probe(
    service: Service, project: int, rules: Rules, traffic: Traffic, idle: Callable[[], bool]
) -> None:
    """Runs one round and stores what it found, unless another process has just done so."""
    with service.database.lock(f"probe-{project}") as ours:
        with service.database.read() as connection:
            state = backend_versions.get_probes(connection, project)
        same_backend = state is not None and state.url == rules.route.url
        if not (state and same_backend):
            state = Probes(rules.route.url, highest_backend=state.highest_backend if state else 1)
        if not ours or abs(time.time() - state.asked_at) < service.environment.probe_seconds:
            return
        traffic.active, state.asked_at = False, time.time()
        _choose_tasks(state, traffic, rules.held_out)

        def ask(task: Json) -> ProbeAnswer | None:
            while not idle():  # labelers go first
                time.sleep(0.05)
            return _ask(rules, traffic, task)

        found = _compare(state, ask, traffic)
        with service.database.write() as connection:
            if not gateway.get(connection, project):
                return  # it was disconnected meanwhile
            if found:
                _note(connection, project, state, *found, rules.route, same_backend=same_backend)
                state.highest_backend = max(state.highest_backend, rules.route.backend_number)
            backend_versions.put_probes(connection, project, state)


def answers_at_random(state: Probes) -> bool:
    return sum(state.unsteady) >= RANDOM_FROM


def _choose_tasks(state: Probes, traffic: Traffic, held_out: set[int]) -> None:
    kept = [fixed for fixed in state.tasks if fixed.failures < MOST_FAILURES]
    known = {fixed.task["id"] for fixed in state.tasks}
    recent = {task["id"]: task for task in list(traffic.tasks) if task["id"] not in known}
    unlabeled: Json = {"annotations": [], "predictions": [], "drafts": []}
    more = [FixedTask(_as_json(task) | unlabeled) for task in recent.values()]
    state.tasks = [fixed for fixed in kept + more if fixed.task["id"] not in held_out][:FIXED_TASKS]


def _compare(
    state: Probes, ask: Callable[[Json], ProbeAnswer | None], traffic: Traffic
) -> tuple[str, bool | None] | None:
    """Asks about each task. Returns the backend's name and whether its answers have changed, which
    is None if there were none to compare with. Returns None if the round tells nothing."""
    answers: list[ProbeAnswer | None] = []
    changed: bool | None = None
    repeated = unsteady = False
    for fixed in state.tasks:
        trainings, answer = traffic.trainings, ask(fixed.task)
        fixed.failures = 0 if answer else fixed.failures + 1
        differs = answer is not None and not same_content(answer.content, fixed.answer)
        if answer and differs and not repeated:  # a new answer counts only if it is given twice
            repeated, again = True, ask(fixed.task)
            if not again or not same_content(answer.content, again.content):
                if not again or traffic.trainings != trainings:
                    return None  # it failed, or may have learned in between
                unsteady = True
        if answer and fixed.answer is not None and not changed:
            changed = differs
            if changed:  # those asked before may have got the version before
                answers = [None] * len(answers)
        answers.append(answer)

    if not (latest := next(filter(None, reversed(answers)), None)):
        return None
    state.unsteady = [*state.unsteady, unsteady][-ROUNDS_KEPT:]
    if unsteady and not answers_at_random(state):
        return None
    for fixed, answer in zip(state.tasks, answers, strict=True):
        if changed or fixed.answer is None:
            fixed.answer = answer and answer.content
    return latest.name, changed


def _note(
    connection: Connection,
    project: int,
    state: Probes,
    name: str,
    changed: bool | None,
    route: Route,
    *,
    same_backend: bool,
) -> None:
    """Extends the last stretch or begins one, and has the tasks in between scored again."""
    last = next(iter(backend_versions.stretches_from(connection, project, math.inf)), None)
    now = max(state.asked_at, last.until + 0.001 if last else 0)  # even if the clock jumps back
    at_random = answers_at_random(state)
    if changed is None:
        changed = not (last and same_backend and name == last.last_name)

    if last and (last.version is None) == at_random and (at_random or not changed):
        renames = last.renames or (name != last.last_name and not at_random)
        stretch = last._replace(until=now, last_name=name, renames=renames)
    else:
        version = name
        told_by_number = route.backend_number > state.highest_backend
        if last and last.version is not None and name == last.last_name and not told_by_number:
            version = revised(name, backend_versions.count_named(connection, project, name) + 1)
        renames = bool(last and same_backend and last.renames)
        stretch = Stretch(now, now, None if at_random else version, name, name, renames)
    backend_versions.put_stretch(connection, project, stretch)

    if last and (stretch.since, stretch.renames) != (last.since, last.renames):
        inbox.add_tasks(connection, project, gateway.scored_since(connection, project, last.until))


def _ask(rules: Rules, traffic: Traffic, task: Json) -> ProbeAnswer | None:
    """Returns the backend's answer, or None if it fails on this task."""
    route = rules.route
    call = Call("POST", "predict", body=protocol.encode(traffic.request | {"tasks": [task]}))
    reply = send(route.url, basic(route.login), call, PREDICT_SECONDS)
    predicted = protocol.read_predicted(reply, 1, traffic.setup_name)
    if predicted.slots is None:
        return None
    made = _as_json(predicted.versioned(0))
    content = [[one.get("score"), _without_ids(one["result"])] for one in made]
    name = made[-1]["model_version"]
    return ProbeAnswer(content, "" if name is None else str(name).replace("\0", ""))


def _as_json(value: Any) -> Any:
    """Returns the value as it would come back from the store, with null in place of NaN."""
    return decode_leniently(json.dumps(value).encode())


def _without_ids(results: Any) -> Any:
    """Drops what stock backends make up anew for each answer."""
    if not isinstance(results, list):
        return results
    made_up = ("id", "from_id", "to_id", "parentID", "meta")
    return [
        {k: v for k, v in result.items() if k not in made_up}
        if isinstance(result, dict)
        else result
        for result in results
    ]


def same_content(a: Any, b: Any) -> bool:
    """Compares two JSON values, and takes numbers that differ only by noise as equal."""
    if a == b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_content(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same_content, a, b))
    numbers = isinstance(a, float) and isinstance(b, float)
    return numbers and math.isclose(a, b, rel_tol=NOISE, abs_tol=NOISE / 100)
