"""A few named values that the processes of one installation share."""

import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.store.database import upsert
from headstart.store.tables import facts

PAYLOAD_MISSING_AT = "payload_missing_at"  # when a webhook last came without its payload
INSTALLATION = "installation"
RESTORED = "restored "  # and a project's id, until it is connected again
BACKENDS = "backends "  # and a project's id: the addresses that its promotions involved
LOGGED_OUT = "logged out "  # and a login's id


def get(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(sql.select(facts.c.value).where(facts.c.name == name))
    return value


def starting_with(connection: Connection, prefix: str) -> dict[str, str]:
    select = sql.select(facts.c.name, facts.c.value).where(facts.c.name.startswith(prefix))
    return dict(connection.execute(select).all())


def put(connection: Connection, name: str, value: str, *, replace: bool = True) -> None:
    upsert(connection, facts, [{"name": name, "value": value}], ["value"] if replace else [])


def remove(connection: Connection, name: str) -> None:
    connection.execute(sql.delete(facts).where(facts.c.name == name))
