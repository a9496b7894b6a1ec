"""Versions by behaviour, cut-offs and the challenger, all of which work through the gateway."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "0005"
down_revision = "0004"


def _project() -> Column[int]:
    return Column("project_id", sql.Integer, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.add_column("gateway_predictions", Column("handling", sql.LargeBinary))
    op.add_column("gateway_predictions", Column("uncut", sql.LargeBinary))
    op.create_index("gateway_predictions_time", "gateway_predictions", ["project_id", "asked_at"])
    op.create_table(
        "gateway_smart_tasks", _project(), Column("task_id", sql.BigInteger, primary_key=True)
    )
    op.create_table("gateway_probes", _project(), Column("state", sql.LargeBinary, nullable=False))
    op.create_table(
        "gateway_stretches",
        _project(),
        Column("since", sql.Double, primary_key=True),
        Column("until", sql.Double, nullable=False),
        Column("version", sql.Text),
        Column("first_name", sql.Text, nullable=False),
        Column("last_name", sql.Text, nullable=False),
        Column("renames", sql.Boolean, nullable=False),
    )
    op.create_table(
        "gateway_images",
        _project(),
        Column("task_id", sql.BigInteger, primary_key=True),
        Column("annotation_id", sql.BigInteger, primary_key=True),
        Column("cutoffs", sql.BigInteger, nullable=False),
        Column("on_hold", sql.Boolean, nullable=False),
        Column("challenger", sql.BigInteger, nullable=False),
        Column("side", sql.Integer, nullable=False),
        Column("share", sql.Double, nullable=False),
        Column("annotated_at", sql.Double, nullable=False),
        *(Column(name, sql.LargeBinary) for name in ("predicted", "final", "pairs")),
    )
    held = ["project_id", "on_hold", "annotated_at"]
    op.create_index("gateway_images_held", "gateway_images", held)
    op.create_index("gateway_images_challenger", "gateway_images", ["project_id", "challenger"])
