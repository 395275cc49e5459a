"""The days of a holiday calendar, under names that stay the same from year to year."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import MAXYEAR, MINYEAR, date, timedelta
from functools import lru_cache

lazy import holidays
lazy from holidays import HolidayBase
lazy from holidays.registry import COUNTRIES, EntityLoader

from mixwell.ingest.findings import listed
from mixwell.schemas.model import TradingDay

Days = frozenset[tuple[date, str]]

DAY_OFF = "Day off in lieu"
"""Every day that is given for a holiday on a weekend, or swapped to make a long weekend."""
WIDELY_KEPT = 2 / 3
"""A country's calendar has the holidays of this part of its subdivisions."""


def _black_friday(year: int) -> date:
    """The day after November's fourth Thursday."""
    earliest = date(year, 11, 23)
    return earliest + timedelta((4 - earliest.weekday()) % 7)


TRADING_DAYS: dict[TradingDay, tuple[str, Callable[[int], date]]] = {
    "valentines_day": ("Valentine's Day", lambda year: date(year, 2, 14)),
    "halloween": ("Halloween", lambda year: date(year, 10, 31)),
    "singles_day": ("Singles' Day", lambda year: date(year, 11, 11)),
    "black_friday": ("Black Friday", _black_friday),
    "cyber_monday": ("Cyber Monday", lambda year: _black_friday(year) + timedelta(3)),
    "christmas_eve": ("Christmas Eve", lambda year: date(year, 12, 24)),
    "new_years_eve": ("New Year's Eve", lambda year: date(year, 12, 31)),
}


def calendars_of(regions: Iterable[str]) -> dict[str, str] | None:
    """The code of each, if all are countries by name or code. `CA` alone may be California."""
    codes = {name.upper(): names[1] for names in COUNTRIES.values() for name in names}
    found = {own: codes.get(re.sub(r"[\W_]", "", own).upper(), "") for own in sorted(set(regions))}
    return found if found and all(found.values()) else None


def holiday_fault(code: str) -> str | None:
    """What is wrong with the name of a calendar, if anything."""
    country, _, part = code.upper().partition("-")
    if country not in EntityLoader.get_country_codes():
        return f"No holidays are known for `{code}`. Use a code such as DE or GB-SCT."
    if part and part not in (known := _subdivisions(country)):
        codes = listed((f"{country}-{own}" for own in known), most=60)
        return f"`{country}` has no subdivision `{part}`. It has {codes or 'none'}."
    return None


def trading_days(chosen: Iterable[TradingDay], years: range) -> Days:
    rules = [TRADING_DAYS[key] for key in chosen]
    return frozenset((day(year), name) for name, day in rules for year in years)


def listed_days(code: str, years: range) -> Days:
    """The holidays of just this country or subdivision, exactly as the library names them."""
    calendar = _calendar(code, years)
    return frozenset((day, name) for day in calendar for name in calendar.get_list(day))


@lru_cache(maxsize=256)
def public_days(code: str, years: range) -> Days:
    """Those of a subdivision such as `GB-SCT`, or those that most of a country has."""
    parts = [] if "-" in code else _subdivisions(code.upper())
    kept = Counter(day for part in parts for day in _renamed(f"{code}-{part}", years))
    widely = {day for day, count in kept.items() if count >= WIDELY_KEPT * len(parts)}
    return _renamed(code, years) | widely


def _renamed(code: str, years: range) -> Days:
    calendar = _calendar(code, range(0))
    moved = [
        re.escape(calendar.tr(label)).replace("%s", "(.+)")
        for kind in ("observed_estimated_label", "observed_label")
        if (label := getattr(calendar, kind, "%s")) != "%s"
    ]
    swapped = re.escape(calendar.tr(getattr(calendar, "substituted_label", ""))).replace("%s", ".+")
    given = re.compile("|".join([*moved, swapped, r"(?:Substitute|Bridge) .*|(.+) \(in lieu\)"]))
    around = range(max(years.start - 1, MINYEAR), min(years.stop, MAXYEAR) + 1)
    days = {(day, name.removesuffix(" (estimated)")) for day, name in listed_days(code, around)}

    def lasting(day: date, name: str) -> str:
        if match := given.fullmatch(name):
            # Where a holiday is not kept on its own date too, it has merely been moved.
            own = next(filter(None, match.groups()), None)
            is_extra = any((day + timedelta(shift), own) in days for shift in range(-14, 15))
            name = own if own and not is_extra else DAY_OFF
        return re.sub(r"^(King|Queen)'s Birthday$", "Sovereign's Birthday", name)

    return frozenset((day, lasting(day, name)) for day, name in days if day.year in years)


def _subdivisions(country: str) -> dict[str, str]:
    """The library's spelling of each, by its code in capitals."""
    return {code.upper(): code for code in _calendar(country, range(0)).subdivisions}


def _calendar(code: str, years: range) -> HolidayBase:
    country, _, part = code.upper().partition("-")
    subdivision = _subdivisions(country)[part] if part else None
    return holidays.country_holidays(country, subdivision, years, language="en_US")
