"""Outcomes say what a cut-off takes away. No table changes: `rescoring` writes them anew."""

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    pass
