"""What the gateway must know to answer, and its copy on disk for when the database is down."""

import json
import logging
from hashlib import blake2b
from pathlib import Path

import msgspec
from msgspec import Struct

from headstart.environment import replace_secret
from headstart.gateway.protocol import AskedTask
from headstart.store import alerts, audits, evalsets, gateway, projects
from headstart.store.accept_records import AcceptJob
from headstart.store.database import Connection

log = logging.getLogger(__name__)

USER = "headstart"  # as whom Label Studio logs in to the gateway
REACHED = "prelabel_from"  # the subject under which the level that was reached is remembered


class Rules(Struct):
    route: gateway.Route
    held_out: set[int]  # the tasks of the eval set
    still_blind: set[tuple[int, int]]  # from before the share was lowered
    on_hold: bool = False  # all prelabels are withheld until they reach `prelabel_from`
    accept_job: AcceptJob | None = None  # that is running

    def is_blind(self, task: AskedTask) -> bool:
        if task.predictions:
            return False  # quick view would show them anyway
        drawn = _chance(self.route.salt, task) < self.route.blind_share
        return drawn or (task.id, task.created_ms) in self.still_blind

    def is_challenged(self, task: AskedTask) -> bool:
        challenger = self.route.challenger
        if not challenger:
            return False
        return _chance(f"{self.route.salt} {challenger.id}", task) < challenger.share


def _chance(salt: str, task: AskedTask) -> float:
    """Draws a number from 0 to 1 by hashing the task, so that every process gets the same."""
    key = f"{salt} {task.id} {task.created_ms}"
    return int.from_bytes(blake2b(key.encode(), digest_size=6).digest()) / 2**48


def read_rules(connection: Connection) -> dict[int, Rules]:
    routes = gateway.every(connection)
    saved = {p.project_id: p.settings or {} for p in (projects.every(connection) if routes else ())}
    jobs = {p: job for p, (_, job) in audits.jobs(connection).items()} if routes else {}
    return {
        project: Rules(
            route,
            evalsets.held_out_tasks(connection, project),
            gateway.blind_above(connection, project, route.blind_share),
            is_on_hold(connection, project, saved.get(project, {}).get("prelabel_from")),
            jobs.get(project),
        )
        for project, route in routes.items()
    }


def is_on_hold(connection: Connection, project: int, prelabel_from: float | None) -> bool:
    """Tells whether the prelabels have yet to reach the score from which they are shown."""
    if not prelabel_from:
        return False
    return prelabel_from > (alerts.watched(connection, project).get(REACHED) or 0)


def save_copy(path: Path, rules: dict[int, Rules]) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    replace_secret(path, json.dumps(msgspec.to_builtins(rules)))  # it holds passwords


def load_copy(path: Path) -> dict[int, Rules]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[int, Rules])
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError as error:
        log.warning("%s cannot be read, and is written again from the database: %s", path, error)
        return {}
