"""The first tables."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("name", Text),
        Column("hash", Text, nullable=False),
        Column("description", JSON, nullable=False),
        Column("truth", JSON),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("queue", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("request", JSON, nullable=False),
        Column("resolved", JSON, nullable=False),
        Column("idempotency_key", Text),
        Column("attempt", Integer, nullable=False),
        Column("folder", Text),
        Column("lease_until", Double),
        Column("phase", Text, nullable=False),
        Column("fraction", Double, nullable=False),
        Column("error", JSON),
        Column("outputs", JSON),
        Column("created_at", Double, nullable=False),
        Column("published_at", Double, nullable=False),
        Column("started_at", Double),
        Column("finished_at", Double),
    )
    op.create_table(
        "needs",
        Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("needed_id", Text, primary_key=True),
    )
    op.create_table(
        "log_entries",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
        Column("time", Double, nullable=False),
        Column("message", Text, nullable=False),
    )
    op.create_table(
        "trash", Column("folder", Text, primary_key=True), Column("due_at", Double, nullable=False)
    )
    op.create_table(
        "workers", Column("name", Text, primary_key=True), Column("seen_at", Double, nullable=False)
    )
    op.create_index("datasets_by_owner", "datasets", ["owner", "id"])
    op.create_index("jobs_by_owner", "jobs", ["owner", "id"])
    op.create_index("jobs_by_owner_and_kind", "jobs", ["owner", "kind", "id"])
    op.create_index("jobs_by_state", "jobs", ["state", "owner", "id"])
    op.create_index("jobs_by_owner_kind_and_state", "jobs", ["owner", "kind", "state", "id"])
    op.create_index("jobs_by_key", "jobs", ["owner", "idempotency_key"], unique=True)
    op.create_index("jobs_by_end", "jobs", ["finished_at"])
    op.create_index("needs_by_needed", "needs", ["needed_id"])
    op.create_index("log_entries_by_job", "log_entries", ["job_id"])
