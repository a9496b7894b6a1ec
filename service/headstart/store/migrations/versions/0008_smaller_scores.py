"""Regions are compressed, and scores lose their predicted regions, which the outcomes repeat."""

import sqlalchemy as sql
from alembic import op

from headstart.store.compression import compress

revision = "0008"
down_revision = "0007"

_ROWS_AT_ONCE = 200


def upgrade() -> None:
    op.drop_column("scores", "predicted")
    connection = op.get_bind()
    annotations = sql.Table("annotations", sql.MetaData(), autoload_with=connection)
    key = sql.tuple_(*annotations.primary_key)
    select = sql.select(annotations).order_by(*annotations.primary_key).limit(_ROWS_AT_ONCE)
    rows = connection.execute(select).all()
    while rows:
        first, last = rows[0][:3], rows[-1][:3]
        connection.execute(annotations.delete().where(key >= first, key <= last))
        smaller = [row._asdict() | {"regions": compress(row.regions)} for row in rows]
        connection.execute(annotations.insert(), smaller)
        rows = connection.execute(select.where(key > last)).all()
