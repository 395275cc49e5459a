"""What datasets and jobs have in common: an id, an owner, and pages."""

import re
import secrets
import time
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from mixwell.schemas.lists import ID_PATTERN
from mixwell.store.errors import NotFoundError

PAGE_BYTES = 1_000_000
"""A page ends with the row that takes its documents past this."""


def new_id() -> str:
    """Ids sort by the time at which they were made."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(8)[:15]}"


def owned(connection: sa.Connection, table: sa.Table, owner: str, id: str) -> sa.Row[Any]:
    if re.fullmatch(ID_PATTERN, id) and (
        row := connection.execute(_by_id(table), {"id": id, "owner": owner}).first()
    ):
        return row
    raise NotFoundError(f"There is no {table.name.removesuffix('s')} `{id[:64]}`.")


@cache
def _by_id(table: sa.Table) -> sa.Select[Any]:
    return table.select().where(
        table.c.id == sa.bindparam("id"), table.c.owner == sa.bindparam("owner")
    )


def page(
    connection: sa.Connection,
    table: sa.Table,
    limit: int,
    cursor: str | None,
    where: Iterable[sa.ColumnElement[bool]],
) -> tuple[Sequence[sa.Row[Any]], str | None]:
    """The newest rows that match and come before the cursor, and the next cursor."""
    query = table.select().where(*where)
    if cursor:
        query = query.where(table.c.id < cursor)
    query = query.order_by(table.c.id.desc())
    documents = (column for column in table.c if isinstance(column.type, sa.JSON))
    lengths = (sa.func.coalesce(sa.func.length(sa.cast(one, sa.Text)), 0) for one in documents)
    sizes = connection.execute(query.with_only_columns(table.c.id, *lengths).limit(limit + 1)).all()
    ids, total = list[str](), 0
    for id, *parts in sizes[:limit]:
        if total <= PAGE_BYTES:
            ids.append(id)
        total += sum(parts)
    rows = connection.execute(query.where(table.c.id.in_(ids))).all()
    return rows, ids[-1] if len(sizes) > len(ids) else None
