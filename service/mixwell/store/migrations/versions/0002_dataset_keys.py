"""A dataset remembers the idempotency key and the request that made it."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("datasets", Column("idempotency_key", Text))
    op.add_column("datasets", Column("request_hash", Text))
    op.create_index("datasets_by_key", "datasets", ["owner", "idempotency_key"], unique=True)
