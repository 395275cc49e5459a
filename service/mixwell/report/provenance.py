"""The small print that ties a report to its job, its request and its data."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from mixwell.ingest.findings import counted
from mixwell.report.content import Listing
from mixwell.report.tables import Table
from mixwell.schemas.base import Schema
from mixwell.schemas.results import Provenance
lazy from mixwell.store.records import JobRecord


def provenance(job: JobRecord, source: Provenance) -> list[str]:
    finished = datetime.fromtimestamp(job.finished_at or job.created_at, UTC)
    facts = [
        f"Job {job.id}",
        f"finished {finished:%Y-%m-%d %H:%M} UTC",
        source.seed is not None and f"seed {source.seed}",
        source.data_hash and f"data {source.data_hash[:12]}",
        *(f"{name} {version}" for name, version in source.versions.items()),
    ]
    return [fact for fact in facts if fact]


def only_groups(groups: list[str] | None) -> list[str]:
    return [f"Only {counted(len(groups), 'group')}"] if groups else []


def settings(request: Schema) -> Listing:
    fields = dict(_flattened(request.model_dump(mode="json", exclude_none=True)))
    table = Table.of({"Setting": list(fields), "Value": list(fields.values())}, labels=2)
    return Listing("Settings", "The request, with every default resolved.", table, is_folded=True)


def _flattened(fields: dict[str, Any], path: str = "") -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{path}{name}.")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            for place, item in enumerate(value):
                yield f"{path}{name}[{place}]", json.dumps(item, ensure_ascii=False)
        elif value != []:
            yield path + name, json.dumps(value, ensure_ascii=False)
