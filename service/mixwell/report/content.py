"""What a report is made of, whatever the kind of job."""

from dataclasses import dataclass, field
from typing import Any

from mixwell.report.opening import Opening
from mixwell.report.tables import Table
from mixwell.schemas.results import Check

Spec = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    name: str
    """What the chart is called in the API."""
    title: str
    caption: str
    spec: Spec
    is_half: bool = False
    """Whether it shares its row with a neighbour."""


@dataclass(frozen=True)
class Listing:
    title: str
    caption: str
    table: Table
    is_folded: bool = False
    """Whether it stays closed until it is asked for."""


@dataclass(frozen=True)
class Section:
    title: str
    parts: list[Figure | Listing | None]
    """Null where a job has nothing to show."""
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Sentences that come before the parts."""


@dataclass(frozen=True)
class Tile:
    title: str
    figure: str
    note: str


@dataclass(frozen=True)
class Brief:
    """What joins the verdict and the findings on the first page."""

    tiles: list[Tile]
    figures: list[Figure] = field(default_factory=list)
    trust: dict[str, str] = field(default_factory=dict)
    """For each rating, the channels that have it and what it means."""
    actions: list[str] = field(default_factory=list)
    opening: Opening | None = None
    """A shorter one than the report's, whose rest is in its sections."""


@dataclass(frozen=True)
class Report:
    """In all its text, backticks mark a name."""

    kind: str
    title: str
    facts: list[str]
    opening: Opening
    sections: list[Section]
    provenance: list[str]
    names: list[str]
    """The user's own names, which may hold backticks themselves."""
    brief: Brief = Brief([])

    @property
    def figures(self) -> list[Figure]:
        parts = [*self.brief.figures, *(part for own in self.sections for part in own.parts)]
        return [part for part in parts if isinstance(part, Figure)]
