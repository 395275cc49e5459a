"""What time and place explain: a trend that can bend, seasons, holidays, start-up and regions."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mixwell.models.holidays import listed_days, public_days, trading_days
from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.schemas.base import Schema
from mixwell.schemas.model import ModelSettings, TradingDay

Dates = NDArray[np.datetime64]

YEAR = 365.25
WEEKDAYS = ("Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
BENDS_PER_YEAR = 3
MOST_BENDS = 20
# A trend of counts keeps this part of its slope each week beyond the data.
WEEKLY_DAMPING = 0.92
# Start-up terms fade to 1/e in so many weeks. Each needs groups several times as old.
START_UP_WEEKS, FADINGS_SEEN = (1, 3, 9, 27), 6
ANY_HOLIDAY = "Any holiday"


class CalendarTerm(NamedTuple):
    name: Literal[
        "trend", "trend_bend", "season", "weekday", "holiday", "length", "start_up", "region"
    ]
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
    country: str | dict[str, str] | None
    """One for all groups, or one for each region."""
    holidays: list[str]
    trading_days: tuple[TradingDay, ...] = ()
    dated_by_last_day: bool = False
    lasting_names: bool = False
    """Otherwise holidays are as the library lists them, as in presets and the first stored fits."""
    month_days: tuple[int, ...] = ()
    """[period] The lengths of fiscal months. Later ones are as a year before."""
    damping: float = 1.0
    start_ups: tuple[float, ...] = ()
    """How many periods each start-up term takes to fade."""
    openings: dict[str, int] = Field({})
    """The first period of each fitted group, where that matters."""
    regions: tuple[str, ...] = ()

    @classmethod
    def of(cls, panel: Panel, settings: ModelSettings, counts: bool, opens: bool) -> Calendar:
        """With `opens`, groups are taken to be new in their first row."""
        last = max(int(panel.period[panel.observed].max()), 1)
        weeks = (panel.days_per_period or 7) / 7
        years = last * weeks * 7 / YEAR
        fadings = [time / weeks for time in START_UP_WEEKS if opens and time >= weeks / 2]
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
            month_days=() if settings.preset else _month_days(panel, settings),
            damping=WEEKLY_DAMPING**weeks if counts else 1,
            start_ups=[time for time in fadings if FADINGS_SEEN * time <= panel.longest_group],
            openings=dict(zip(panel.group_names, panel.first_period, strict=True)) if opens else {},
            regions=sorted(set(panel.regions)),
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
            *([CalendarTerm("length", None)] if self.month_days else []),
            *(CalendarTerm("start_up", f"{periods:.3g}") for periods in self.start_ups),
            *(CalendarTerm("region", name) for name in self.regions),
        ]

    def columns(self, panel: Panel) -> Floats:
        """[row, term] The trend runs from 0 to 1 over the fitted periods."""
        elapsed = self._elapsed(panel)
        columns = [elapsed] if self.trend else []
        columns += [np.maximum(elapsed - knot, 0) for knot in self._knots(1, self.bends + 1)]
        days = panel.time.astype(np.int64)
        for harmonic in range(1, self.seasons + 1):
            angle = 2 * np.pi * harmonic * days / YEAR
            columns += [np.sin(angle), np.cos(angle)]
        if self.weekdays:
            columns += [((days + 3) % 7 == day).astype(float) for day in range(1, 7)]
        by_name = self._holidays(panel)
        columns += [by_name.get(name, False) * np.ones(len(panel)) for name in self.holidays]
        if self.month_days:
            columns.append(self._days(panel.period) / 7 - YEAR / 12 / 7)
        age = self.age(panel)
        columns += [np.exp(-age / periods) for periods in self.start_ups]
        columns += [_in_region(panel, name).astype(float) for name in self.regions]
        return np.column_stack(columns) if columns else np.empty((len(panel), 0))

    def age(self, panel: Panel) -> Ints:
        """[row] Periods since its group opened."""
        first = map(self.openings.get, panel.group_names, panel.first_period, strict=True)
        return np.maximum(panel.period - np.fromiter(first, np.int64)[panel.group], 0)

    def future_bending(self, panel: Panel) -> Floats:
        """[row] The sd of the trend after the fitted periods, were it to go on bending as often
        as before, by slopes with an sd of 1."""
        elapsed = self._elapsed(panel)
        knots = self._knots(self.bends + 1, int(elapsed.max() * (self.bends + 1)) + 1)
        return np.linalg.norm(np.maximum(elapsed[:, None] - knots, 0), axis=1)

    def _elapsed(self, panel: Panel) -> Floats:
        ahead = np.maximum(panel.period - self.last_period, 0)
        damped = np.r_[0, np.cumsum(self.damping ** np.arange(1, ahead.max() + 1))]
        return (panel.period - ahead + damped[ahead]) / self.last_period  # type: ignore[no-any-return]

    def _days(self, period: Ints) -> Ints:
        known = len(self.month_days)
        year = min(known, 12)
        same = np.where(period < known, period, known - year + (period - known) % year)
        return np.array(self.month_days)[same]  # type: ignore[no-any-return]

    def _knots(self, first: int, stop: int) -> Floats:
        return np.arange(first, stop) / (self.bends + 1)

    def _holidays(self, panel: Panel) -> dict[str, Mask]:
        """[row] For each holiday that falls in any row's period, the rows whose period that is."""
        if not isinstance(self.country, dict):
            return self._kept_in(self.country, panel) if self.country else {}
        by_name: dict[str, Mask] = {}
        for region, code in self.country.items():
            there = _in_region(panel, region)
            for name, rows in self._kept_in(code, panel).items():
                # Each holiday is seen seldom, so together they teach what one usually does.
                for term in (name, ANY_HOLIDAY):
                    by_name[term] = (rows & there) | by_name.get(term, False)
        return {name: rows for name, rows in by_name.items() if rows.any()}

    def _kept_in(self, country: str, panel: Panel) -> dict[str, Mask]:
        dates = panel.time.astype(np.datetime64)
        times, first_row, row_time = np.unique(dates, return_index=True, return_inverse=True)
        lengths = self._days(panel.period[first_row]) if self.month_days else None
        starts, ends = _spans(times, panel, self.dated_by_last_day, lengths)
        years = range(starts[0].item().year, ends[-1].item().year + 1)
        days = (public_days if self.lasting_names else listed_days)(country, years)
        by_name: dict[str, Mask] = {}
        for day, name in days | trading_days(self.trading_days, years):
            if (within := (starts <= np.datetime64(day)) & (np.datetime64(day) < ends)).any():
                by_name[name] = within | by_name.get(name, False)
        return {name: within[row_time] for name, within in by_name.items()}


def _in_region(panel: Panel, name: str) -> Mask:
    return np.array([region == name for region in panel.regions])[panel.group]


def _spans(
    times: Dates, panel: Panel, dated_by_last_day: bool, lengths: Ints | None
) -> tuple[Dates, Dates]:
    """The first day of each period, and the day after its last."""
    if lengths is None and (months := MONTHS_IN.get(panel.frequency)):
        first = (times.astype("datetime64[M]").astype(int) // months * months).astype("M8[M]")
        return first.astype("M8[D]"), (first + np.timedelta64(months, "M")).astype("M8[D]")
    days = np.asarray(round(panel.days_per_period or 1) if lengths is None else lengths)
    starts = times - ((days - 1) * dated_by_last_day).astype("m8[D]")
    return starts, starts + days.astype("m8[D]")


def _month_days(panel: Panel, settings: ModelSettings) -> tuple[int, ...]:
    """[period] Empty unless the periods are months of whole weeks."""
    periods, first_row = np.unique(panel.period, return_index=True)
    steps = np.diff(panel.time[first_row]).astype(np.int64)
    if panel.frequency != "month" or len(steps) < 3 or np.remainder(steps, 7).any():
        return ()
    days = np.zeros(periods[-1] + 1, dtype=np.int64)
    measured = periods[1:] if settings.dated_by == "last_day" else periods[:-1]
    days[measured] = steps * (np.diff(periods) == 1)
    # A length that the dates do not show is that of the same month of the other quarters.
    for unknown in np.flatnonzero(days == 0):
        alike = days[unknown % 3 :: 3]
        days[unknown] = np.median(alike[alike > 0]) if alike.any() else 28
    return tuple(days.tolist())
