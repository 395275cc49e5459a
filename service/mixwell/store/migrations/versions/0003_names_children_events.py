"""Names and labels, child jobs, verdicts and events."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Integer, Text, false

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("datasets", "jobs"):
        op.add_column(table, Column("labels", JSON, nullable=False, server_default="{}"))
    for name in ("name", "verdict", "parent_id"):
        op.add_column("jobs", Column(name, Text))
    for name in ("place", "awaited"):
        op.add_column("jobs", Column(name, Integer, nullable=False, server_default="0"))
    op.create_index("jobs_by_parent", "jobs", ["parent_id", "owner", "id"])
    op.create_index("jobs_by_turn", "jobs", ["state", "queue", "awaited", "owner", "place", "id"])
    op.create_index("jobs_by_start", "jobs", ["owner", "queue", "started_at"])
    op.create_index("jobs_by_verdict", "jobs", ["verdict", "owner", "id"])
    op.execute("UPDATE jobs SET verdict = 'unread' WHERE kind = 'fit' AND state = 'succeeded'")

    op.add_column("needs", Column("lasts", Boolean, nullable=False, server_default=false()))
    op.execute(
        "UPDATE needs SET lasts = TRUE WHERE job_id IN (SELECT id FROM jobs WHERE kind = 'fit')"
    )

    op.create_table(
        "events",
        Column("owner", Text, primary_key=True),
        Column("number", BigInteger, primary_key=True),
        Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
        Column("body", Text, nullable=False),
        Column("due_at", Double),
        Column("tries", Integer, nullable=False),
    )
    op.create_index("events_by_job", "events", ["job_id"])
    op.create_index("events_by_number", "events", ["number"])
    op.create_index("events_by_due", "events", ["due_at"])
