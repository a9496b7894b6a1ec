"""What the gateway has found by asking a backend again: when its answers changed."""

from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql
from msgspec import Struct
from sqlalchemy import Boolean, Column, Connection, Double, LargeBinary, Text

from headstart.store.database import upsert
from headstart.store.queries import count_where, read_rows
from headstart.store.tables import metadata, project_key

probes = sql.Table(
    "gateway_probes", metadata, project_key(), Column("state", LargeBinary, nullable=False)
)

stretches = sql.Table(
    "gateway_stretches",
    metadata,
    project_key(),
    Column("since", Double, primary_key=True),
    Column("until", Double, nullable=False),
    Column("version", Text),
    Column("first_name", Text, nullable=False),
    Column("last_name", Text, nullable=False),
    Column("renames", Boolean, nullable=False),
)


class Stretch(NamedTuple):
    """A time during which a backend's answers stayed the same."""

    since: float  # the first probe that got these answers
    until: float  # the last
    version: str | None  # None while it answers at random: its own names then stand
    first_name: str  # as the backend named itself at those two probes
    last_name: str
    renames: bool  # it has been seen to take a new name with no new answers


class FixedTask(Struct):
    task: dict[str, Any]  # as Label Studio sends it, with no labels or predictions
    answer: Any = None  # None while the present version's is not known
    failures: int = 0  # in a row


class Probes(Struct):
    url: str  # of the backend that was asked
    tasks: list[FixedTask] = []
    asked_at: float = 0
    unsteady: list[bool] = []  # for the latest rounds, whether asking twice gave two answers
    highest_backend: int = 1  # the highest `Route.backend_number` that has a stretch


def get_probes(connection: Connection, project: int) -> Probes | None:
    found = connection.scalar(sql.select(probes.c.state).where(probes.c.project_id == project))
    return msgspec.json.decode(found, type=Probes) if found else None


def put_probes(connection: Connection, project: int, state: Probes) -> None:
    row = {"project_id": project, "state": msgspec.json.encode(state)}
    upsert(connection, probes, [row], update=["state"])


def stretches_from(connection: Connection, project: int, moment: float) -> list[Stretch]:
    """Lists the stretch that began last before `moment`, and all later ones."""
    own = stretches.c.project_id == project
    start = sql.select(sql.func.max(stretches.c.since)).where(own, stretches.c.since <= moment)
    later = stretches.c.since >= (connection.scalar(start) or 0)
    return read_rows(connection, Stretch, stretches, own, later, by=["since"])


def count_named(connection: Connection, project: int, name: str) -> int:
    """Counts the stretches in which the backend had this name."""
    named = sql.or_(stretches.c.first_name == name, stretches.c.last_name == name)
    return count_where(connection, stretches.c.project_id == project, named)


def put_stretch(connection: Connection, project: int, stretch: Stretch) -> None:
    row = {"project_id": project, **stretch._asdict()}
    upsert(connection, stretches, [row], update=Stretch._fields[1:])
