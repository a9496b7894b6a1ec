"""The gateway's routes, the predictions that passed through it, and its experiment."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "0004"
down_revision = "0003"


def _key(*more: str) -> list[Column[int]]:
    project = Column("project_id", sql.Integer, primary_key=True, autoincrement=False)
    return [project, *(Column(name, sql.BigInteger, primary_key=True) for name in more)]


def upgrade() -> None:
    op.create_table("gateway_routes", *_key(), Column("route", sql.LargeBinary, nullable=False))
    op.create_table(
        "gateway_predictions",
        *_key("task_id", "born", "digest"),
        Column("withheld", sql.Boolean, nullable=False),
        Column("asked_at", sql.Double, nullable=False),
        Column("labeled_at", sql.Double, nullable=False),
        Column("body", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "gateway_arms",
        *_key("task_id", "born"),
        Column("blind", sql.Boolean, nullable=False),
        Column("share", sql.Double, nullable=False),
        Column("enrolled", sql.Boolean, nullable=False),
    )
    op.create_index("gateway_arms_blind", "gateway_arms", ["project_id", "blind", "share"])
    op.create_table(
        "gateway_trials",
        *_key("task_id", "annotation_id"),
        Column("blind", sql.Boolean, nullable=False),
        Column("share", sql.Double, nullable=False),
        *(
            Column(name, sql.LargeBinary, nullable=False)
            for name in ("predicted", "final", "pairs")
        ),
    )
