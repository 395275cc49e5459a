"""Finding and renaming an owner's jobs and datasets."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

import sqlalchemy as sa

from mixwell.schemas.lists import Filter, JobFilter
from mixwell.schemas.names import MOST_LABELS, Renaming
from mixwell.schemas.problems import invalid
from mixwell.store import Store, rows
from mixwell.store.tables import jobs, needs


def matching(
    store: Store, table: sa.Table, owner: str, wanted: Filter
) -> Iterator[sa.ColumnElement[bool]]:
    yield table.c.owner == owner
    if wanted.name:
        yield table.c.name.icontains(wanted.name, autoescape=True)
    for label in wanted.label:
        key, has_value, value = label.partition("=")
        pairs = store.database.pairs(table.c.labels)
        yield sa.exists().where(pairs.c.key == key, *[pairs.c.value == value] * bool(has_value))
    for moment, holds in (
        (wanted.created_after, table.c.created_at.__ge__),
        (wanted.created_before, table.c.created_at.__lt__),
    ):
        if moment:
            yield holds(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    if isinstance(wanted, JobFilter):
        yield jobs.c.parent_id == wanted.parent_id
        for name in ("state", "kind", "verdict"):
            if given := getattr(wanted, name):
                yield jobs.c[name] == given
        if wanted.dataset_id:
            yield jobs.c.id.in_(sa.select(needs.c.job_id).filter_by(needed_id=wanted.dataset_id))


def rename(store: Store, table: sa.Table, owner: str, id: str, change: Renaming) -> sa.Row[Any]:
    with store.database.write(lock=owner) as connection:
        row = rows.owned(connection, table, owner, id)
        merged = {} if change.labels is None else row.labels | change.labels
        labels = {key: value for key, value in merged.items() if value is not None}
        if len(labels) > MOST_LABELS:
            message = f"That would make {len(labels)} labels, and the limit is {MOST_LABELS}."
            raise invalid("too_long", message, "labels")
        name = change.name if "name" in change.model_fields_set else row.name
        connection.execute(table.update().filter_by(id=id).values(name=name, labels=labels))
        return rows.owned(connection, table, owner, id)
