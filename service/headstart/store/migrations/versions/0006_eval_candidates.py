"""Eval scores record whose backend made them, which tells live versions from candidates."""

import sqlalchemy as sql
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("eval_scores", sql.Column("backend", sql.Text))
    op.execute("UPDATE eval_scores SET backend = 'unknown' WHERE source = 'backend'")
