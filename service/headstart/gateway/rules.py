"""What the gateway must know to answer, and its copy on disk for when the database is down."""

import json
import logging
from hashlib import blake2b
from pathlib import Path

import msgspec
from msgspec import Struct

from headstart.environment import replace_secret
from headstart.gateway.protocol import AskedTask
from headstart.store import evalsets, gateway
from headstart.store.database import Connection

log = logging.getLogger(__name__)

USER = "headstart"  # as whom Label Studio logs in to the gateway


class Rules(Struct):
    route: gateway.Route
    held_out: set[int]  # the tasks of the eval set
    still_blind: set[tuple[int, int]]  # from before the share was lowered

    def is_blind(self, task: AskedTask) -> bool:
        """Decides from the task alone, so every process agrees with no database to ask."""
        if task.predictions:
            return False  # quick view would show them anyway
        key = f"{self.route.salt} {task.id} {task.created_ms}"
        chance = int.from_bytes(blake2b(key.encode(), digest_size=6).digest()) / 2**48
        return chance < self.route.blind_share or (task.id, task.created_ms) in self.still_blind


def read_rules(connection: Connection) -> dict[int, Rules]:
    return {
        project: Rules(
            route,
            evalsets.held_out_tasks(connection, project),
            gateway.blind_above(connection, project, route.blind_share),
        )
        for project, route in gateway.every(connection).items()
    }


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
