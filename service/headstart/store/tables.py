"""The tables as the newest migration leaves them. Times are seconds since 1970."""

import pkgutil
from importlib import import_module
from pathlib import Path

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")  # SQLite counts up only in an INTEGER


def every_table() -> list[Table]:
    """Lists the tables of every module of the store, parents first."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return metadata.sorted_tables


def project_key() -> Column[int]:
    return Column("project_id", Integer, primary_key=True, autoincrement=False)


def annotation_key() -> list[Column[int]]:
    ids = (Column(name, BigInteger, primary_key=True) for name in ("task_id", "annotation_id"))
    return [project_key(), *ids]


projects = Table(
    "projects",
    metadata,
    project_key(),
    Column("title", Text, nullable=False, server_default=""),
    Column("identity", Text),  # when Label Studio created it; its id can be reused
    Column("controls", JSON),
    Column("people", JSON),
    Column("settings", JSON),
    Column("sweep", JSON),  # how far the look for unannounced changes has come
    Column("sweep_at", Double, nullable=False, server_default="0"),
    Column("synced_at", Double),  # when the last sweep ended
    Column("webhook_at", Double),
    Column("review_at", Double),  # when to look whether the trend has changed; null if it cannot
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("retry_at", Double, nullable=False, server_default="0"),
    Column("error", Text),
    Column("scored", BigInteger, nullable=False, server_default="0"),  # tasks, each time counted
)

inbox = Table(
    "inbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("project_id", Integer, nullable=False),
    Column("task_id", BigInteger),
    Column("annotation_id", BigInteger),
    Column("hint", LargeBinary),
    Column("live", Boolean, nullable=False),  # from a webhook, not from a sweep
    Column("received_at", Double, nullable=False),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("due_at", Double, nullable=False, server_default="0"),
    Column("error", Text),
    Index("inbox_due", "project_id", "live", "due_at", "id"),
    Index("inbox_task", "project_id", "task_id"),
)

tasks = Table(
    "tasks",
    metadata,
    project_key(),
    Column("task_id", BigInteger, primary_key=True, autoincrement=False),
    Column("updated_at", Double, nullable=False),
    Column("predictions", Integer, nullable=False, server_default="0"),
    sqlite_with_rowid=False,
)

# The regions of both sides, as compressed JSON. Reports read `scores`, and these only to draw.
annotations = Table(
    "annotations",
    metadata,
    *annotation_key(),
    Column("regions", LargeBinary, nullable=False),
    Index("annotations_id", "project_id", "annotation_id"),
)

# Packed records: see `store/scores.py`.
scores = Table(
    "scores",
    metadata,
    *annotation_key(),
    Column("image", LargeBinary, nullable=False),
    Column("notes", LargeBinary, nullable=False),
    Column("outcomes", LargeBinary, nullable=False),
    Column("final", LargeBinary, nullable=False),
    Column("pairs", LargeBinary, nullable=False),
    Column("edits", LargeBinary),
)

pages = Table(
    "pages",
    metadata,
    project_key(),
    Column("page", BigInteger, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("names", LargeBinary, nullable=False),
)

reports = Table(
    "reports",
    metadata,
    Column("report_id", Text, primary_key=True),
    Column("project_id", Integer, nullable=False),
    Column("kept_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# For each subject, such as one training session's trend, the state that was last alerted.
watches = Table(
    "watches",
    metadata,
    project_key(),
    Column("subject", Text, primary_key=True),
    Column("state", JSON, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("alert_id", Text, primary_key=True),
    Column("project_id", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("alert_id", Text, primary_key=True),
    Column("channel_key", Text, primary_key=True),  # a hash: the address is a secret
    Column("project_id", Integer, nullable=False),
    Column("channel", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("error", Text),
)

facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
