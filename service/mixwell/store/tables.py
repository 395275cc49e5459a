"""The SQL tables. Times are seconds since 1970, by the database's clock."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
)

REVISION = "0003"
"""The migration that leads to these tables."""

metadata = MetaData()

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("name", Text),
    Column("hash", Text, nullable=False),
    Column("description", JSON, nullable=False),
    Column("truth", JSON),
    Column("created_at", Double, nullable=False),
    Column("idempotency_key", Text),
    Column("request_hash", Text),
    Column("labels", JSON, nullable=False, server_default="{}"),
    Index("datasets_by_owner", "owner", "id"),
    Index("datasets_by_key", "owner", "idempotency_key", unique=True),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("request", JSON, nullable=False),
    Column("resolved", JSON, nullable=False),
    Column("idempotency_key", Text),
    Column("attempt", Integer, nullable=False),
    # The blob folder of the latest attempt. It is unique, so it also fences off earlier ones.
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
    Column("name", Text),
    Column("labels", JSON, nullable=False, server_default="{}"),
    # `unread` for a fit that is older than this column, until a sweep has read its summary.
    Column("verdict", Text),
    Column("parent_id", Text),
    Column("place", Integer, nullable=False, server_default="0"),
    Column("awaited", Integer, nullable=False, server_default="0"),
    Index("jobs_by_parent", "parent_id", "owner", "id"),
    Index("jobs_by_turn", "state", "queue", "awaited", "owner", "place", "id"),
    Index("jobs_by_start", "owner", "queue", "started_at"),
    Index("jobs_by_verdict", "verdict", "owner", "id"),
    Index("jobs_by_owner", "owner", "id"),
    Index("jobs_by_owner_and_kind", "owner", "kind", "id"),
    Index("jobs_by_state", "state", "owner", "id"),
    Index("jobs_by_owner_kind_and_state", "owner", "kind", "state", "id"),
    Index("jobs_by_key", "owner", "idempotency_key", unique=True),
    Index("jobs_by_end", "finished_at"),
)

# The datasets and other jobs that each job reads.
needs = Table(
    "needs",
    metadata,
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("needed_id", Text, primary_key=True),
    # Whether the job goes on needing it after it has succeeded.
    Column("lasts", Boolean, nullable=False, server_default=false()),
    Index("needs_by_needed", "needed_id"),
)

log_entries = Table(
    "log_entries",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("time", Double, nullable=False),
    Column("message", Text, nullable=False),
    Index("log_entries_by_job", "job_id"),
)

events = Table(
    "events",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("body", Text, nullable=False),
    # When its webhook is next to be tried, if at all.
    Column("due_at", Double),
    Column("tries", Integer, nullable=False),
    Index("events_by_job", "job_id"),
    Index("events_by_number", "number"),
    Index("events_by_due", "due_at"),
)

# Blob folders that no row points to, and when each may be removed.
trash = Table(
    "trash",
    metadata,
    Column("folder", Text, primary_key=True),
    Column("due_at", Double, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seen_at", Double, nullable=False),
)
