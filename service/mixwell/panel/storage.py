"""The panel that a fit saw, as it is stored beside the model: plain arrays, and JSON."""

import io
import json
from dataclasses import dataclass, fields
from typing import Any, get_type_hints

import numpy as np
import polars as pl
from pydantic import TypeAdapter
from pydantic_core import to_json

from mixwell.ingest.findings import Findings
from mixwell.panel.controls import FIELD as CONTROLS
from mixwell.panel.panel import Panel
from mixwell.panel.roles import Roles

PANEL_FILE = "panel.npz"


@dataclass(frozen=True)
class FittedData:
    """All that later questions need of the table that was fitted."""

    panel: Panel
    levels: dict[str, list[str]]
    """Of each control that holds categories, sorted. Some have no term in the panel."""

    @classmethod
    def of(cls, panel: Panel, table: pl.DataFrame) -> FittedData:
        roles = Roles(table, Findings())
        names = sorted({term.column for term in panel.control_terms if term.level is not None})
        labels = {name: roles.labels(name, CONTROLS) for name in names}
        levels = {name: own.unique().sort() for name, own in labels.items() if own is not None}
        return cls(panel, {name: own.to_list() for name, own in levels.items()})

    def to_bytes(self) -> bytes:
        values = {field.name: getattr(self.panel, field.name) for field in fields(Panel)}
        arrays = {name: own for name, own in values.items() if isinstance(own, np.ndarray)}
        rest = {name: own for name, own in values.items() if name not in arrays}
        document = np.frombuffer(to_json({"panel": rest, "levels": self.levels}), np.uint8)
        content = io.BytesIO()
        np.savez_compressed(content, allow_pickle=False, document=document, **arrays)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> FittedData:
        """Its format is that of the fit's summary. A field that it lacks takes its default."""
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            values: dict[str, Any] = dict(stored)
        document, types = json.loads(values.pop("document").tobytes()), get_type_hints(Panel)
        for name, own in document["panel"].items():
            values[name] = None if own is None else TypeAdapter(types[name]).validate_python(own)
        return cls(Panel(**values), document["levels"])
