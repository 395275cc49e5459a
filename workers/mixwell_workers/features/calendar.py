"""What time alone explains: a trend that can bend, seasons and holidays."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixwell.data.holidays import listed_days, public_days, trading_days
from mixwell.data.panel import Floats, Mask, Panel
from mixwell.schemas.base import Schema
from mixwell.schemas.model import ModelSettings, TradingDay

Dates = NDArray[np.datetime64]

YEAR = 365.25
WEEKDAYS = ("Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
BENDS_PER_YEAR = 3
MOST_BENDS = 20


class CalendarTerm(NamedTuple):
    name: Literal["trend", "trend_bend", "season", "weekday", "holiday"]
    term: str | None
    harmonic: int = 0


class Calendar(Schema):
    """Frozen at fit time, so that any later panel gets the same columns."""

    last_period: int
    trend: bool
    bends: int
    """The trend may change slope at this many evenly spaced periods."""
    seasons: int
    weekdays: bool
    country: str | None
    holidays: list[str]
    trading_days: tuple[TradingDay, ...] = ()
    dated_by_last_day: bool = False
    lasting_names: bool = False
    """Otherwise holidays are as the library lists them, as in presets and the first stored fits."""

    @classmethod
    def of(cls, panel: Panel, settings: ModelSettings) -> "Calendar":
        last = max(int(panel.period[panel.observed].max()), 1)
        years = last * (panel.days_per_period or 7) / YEAR
        bends = min(max(round(years * BENDS_PER_YEAR), 2), MOST_BENDS, last // 6)
        calendar = cls(
            last_period=last,
            trend=bool(settings.trend),
            bends=bends if settings.trend else 0,
            seasons=settings.seasons or 0,
            weekdays=panel.frequency == "day" and bool(settings.seasons or settings.trend),
            country=settings.holidays,
            holidays=[],
            trading_days=tuple(settings.trading_days),
            dated_by_last_day=settings.dated_by == "last_day",
            lasting_names=not settings.preset,
        )
        return calendar.model_copy(update={"holidays": sorted(calendar._holidays(panel))})

    @property
    def terms(self) -> list[CalendarTerm]:
        return [
            *([CalendarTerm("trend", None)] if self.trend else []),
            *(CalendarTerm("trend_bend", str(bend + 1)) for bend in range(self.bends)),
            *(
                CalendarTerm("season", f"{wave}{harmonic}", harmonic)
                for harmonic in range(1, self.seasons + 1)
                for wave in ("sin", "cos")
            ),
            *(CalendarTerm("weekday", day) for day in WEEKDAYS if self.weekdays),
            *(CalendarTerm("holiday", name) for name in self.holidays),
        ]

    def columns(self, panel: Panel) -> Floats:
        """[row, term] The trend runs from 0 to 1 over the fitted periods."""
        elapsed = panel.period / self.last_period
        columns = [elapsed] if self.trend else []
        columns += [np.maximum(elapsed - knot, 0) for knot in self._knots(1, self.bends + 1)]
        days = panel.time.astype(np.int64)
        for harmonic in range(1, self.seasons + 1):
            angle = 2 * np.pi * harmonic * days / YEAR
            columns += [np.sin(angle), np.cos(angle)]
        if self.weekdays:
            columns += [((days + 3) % 7 == day).astype(float) for day in range(1, 7)]
        found = self._holidays(panel)
        columns += [found.get(name, False) * np.ones(len(panel)) for name in self.holidays]
        return np.column_stack(columns) if columns else np.empty((len(panel), 0))

    def future_bending(self, panel: Panel) -> Floats:
        """[row] The sd of the trend after the fitted periods, were it to go on bending as often
        as before, by slopes with an sd of 1."""
        elapsed = panel.period / self.last_period
        knots = self._knots(self.bends + 1, int(elapsed.max() * (self.bends + 1)) + 1)
        return np.linalg.norm(np.maximum(elapsed[:, None] - knots, 0), axis=1)  # type: ignore[no-any-return]

    def _knots(self, first: int, stop: int) -> Floats:
        return np.arange(first, stop) / (self.bends + 1)

    def _holidays(self, panel: Panel) -> dict[str, Mask]:
        """[row] For each holiday that falls in any row's period, the rows whose period that is."""
        if not self.country:
            return {}
        times, row_time = np.unique(panel.time.astype(np.datetime64), return_inverse=True)
        starts, ends = _spans(times, panel, self.dated_by_last_day)
        years = range(starts[0].item().year, ends[-1].item().year + 1)
        days = (public_days if self.lasting_names else listed_days)(self.country, years)
        found: dict[str, Mask] = {}
        for day, name in days | trading_days(self.trading_days, years):
            if (within := (starts <= np.datetime64(day)) & (np.datetime64(day) < ends)).any():
                found[name] = within | found.get(name, False)
        return {name: within[row_time] for name, within in found.items()}


def _spans(times: Dates, panel: Panel, dated_by_last_day: bool) -> tuple[Dates, Dates]:
    """The first day of each period, and the day after its last."""
    if months := MONTHS_IN.get(panel.frequency):
        first = (times.astype("datetime64[M]").astype(int) // months * months).astype("M8[M]")
        return first.astype("M8[D]"), (first + np.timedelta64(months, "M")).astype("M8[D]")
    days = round(panel.days_per_period or 1)
    starts = times - np.timedelta64(days - 1 if dated_by_last_day else 0, "D")
    return starts, starts + np.timedelta64(days, "D")
