"""Event logs and a list of sites become a panel with a row for each site and open period."""

from collections.abc import Callable
from datetime import date
from typing import cast

import polars as pl

from mixwell.ingest.cells.numbers import narrowed
from mixwell.ingest.description import describe
from mixwell.ingest.findings import Findings, did_you_mean, listed
from mixwell.ingest.limits import DEFAULT_LIMITS, Limits
from mixwell.ingest.names import by_name
from mixwell.panel.roles import Roles
from mixwell.panel.rollup import KEYS, Calendar, Tally, left_out, read_days, refuse_name_clashes
from mixwell.schemas.datasets import WEEKDAYS, Description, EventLog, PanelRequest, SiteList
from mixwell.schemas.problems import invalid

MAX_KINDS = 100


def build_panel(
    request: PanelRequest, load: Callable[[str], pl.DataFrame], limits: Limits = DEFAULT_LIMITS
) -> tuple[pl.DataFrame, Description]:
    """`load` gives the table of a dataset. Events that are left out are told in the notes."""
    findings = Findings()
    listing = load(request.sites.dataset_id)
    sites = _read_sites(Roles(listing, findings, group=request.sites.site), request.sites)
    logs = [
        _read_log(
            Roles(load(log.dataset_id), findings, group=log.site),
            log,
            f"events.{index}",
            sites,
            request,
        )
        for index, log in enumerate(request.events)
    ]
    findings.raise_errors()
    sites, events = cast(pl.DataFrame, sites), cast(list[pl.DataFrame], logs)
    notes = [warning.message for warning in findings.warnings]
    end = request.end or _last_day(sites, events)
    notes.append(f"The panel runs to {end} at the latest. The option `end` sets another day.")
    sites = sites.with_columns(closed=pl.min_horizontal("closed", pl.lit(end)))
    is_open = (pl.col("opened") <= pl.col("closed")).fill_null(False)
    if len(unopened := sites.filter(~is_open)["group"]):
        notes.append(f"Not open by then, and left out: {listed(unopened)}.")
    used = (request.sites.site, request.sites.opened, request.sites.closed)
    facts = {name: cells for name, cells in by_name(listing).items() if name not in used}
    kinds = [log["name"].unique().sort().to_list() for log in events]
    keys = [request.sites.site, request.period, "days_open", "age", "log_age"]
    names = [*keys, *facts, *(name for names in kinds for name in names)]
    advice = "Give the events another `name`, or rename the column in the list of sites."
    refuse_name_clashes(names, "events", advice, findings)
    findings.raise_errors()
    calendar = Calendar(request.period, WEEKDAYS.index(request.week_starts))
    rows = _open_periods(sites.filter(is_open), calendar, limits, len(names))
    counts: dict[str, pl.Series] = {}
    for index, (log, names) in enumerate(zip(events, kinds, strict=True)):
        inside = _inside(log, sites, f"events.{index}", notes)
        tally = Tally(rows, inside.with_columns(start=calendar.start(pl.col("day"))), names)
        sums = tally.sums(inside["amount"].to_numpy())
        counts |= {name: narrowed(pl.Series(sums[place])) for place, name in enumerate(names)}
    age = pl.int_range(pl.len()).over("group")
    dating = rows.select(*KEYS, "days_open", age=age, log_age=age.log1p())
    copies = {name: cells.gather(rows["listed"]) for name, cells in facts.items()}
    table = pl.DataFrame(dict(zip(keys, dating, strict=True)) | counts | copies)
    return table, describe(table, notes)


def _read_sites(roles: Roles, sites: SiteList) -> pl.DataFrame | None:
    site = roles.labels(sites.site, "sites.site")
    opened = read_days(roles, sites.opened, "sites.opened", may_be_blank=True)
    closed = pl.repeat(None, roles.table.height, dtype=pl.Date, eager=True)
    closing = read_days(roles, sites.closed, "sites.closed", True) if sites.closed else closed
    if site is None or opened is None or closing is None:
        return None
    again = ~site.is_first_distinct().to_numpy()
    roles.refuse(
        again, "duplicate_site", sites.site, "sites.site", "repeats", "List each site once."
    )
    reversed_ = (closing < opened).fill_null(False).to_numpy()
    fault = f"comes before `{sites.opened}`"
    roles.refuse(
        reversed_,
        "closed_before_opened",
        str(sites.closed),
        "sites.closed",
        fault,
        "Correct one of them.",
    )
    return pl.DataFrame({"group": site, "opened": opened, "closed": closing}).with_row_index(
        "listed"
    )


def _read_log(
    roles: Roles, log: EventLog, field: str, sites: pl.DataFrame | None, request: PanelRequest
) -> pl.DataFrame | None:
    height = roles.table.height
    site = roles.labels(log.site, f"{field}.site")
    day = read_days(roles, log.date, f"{field}.date")
    kind = roles.labels(log.kind, f"{field}.kind") if log.kind else pl.Series([""] * height)
    amount = roles.numbers(log.amount, f"{field}.amount", "Fill it in.") if log.amount else 1
    if kind is not None and log.kind:
        roles.warn_of_look_alikes(log.kind, kind)
        if kind.n_unique() > MAX_KINDS:
            message = f"`{log.kind}` has over {MAX_KINDS} kinds of event, and each takes a column."
            roles.findings.error("too_many_levels", message, f"{field}.kind", log.kind)
    if site is not None and sites is not None and request.unlisted_sites == "refuse":
        unlisted = ~site.is_in(sites["group"].implode())
        if unlisted.any():
            advice = did_you_mean(site.filter(unlisted)[0], sites["group"])
            advice += " To leave such events out, set `unlisted_sites` to `skip`."
            fault = "is not in the list of sites"
            roles.refuse(
                unlisted.to_numpy(), "unknown_site", log.site, f"{field}.site", fault, advice
            )
    if site is None or day is None or kind is None or amount is None:
        return None
    name = kind if not log.kind or not log.name else f"{log.name}_" + kind
    events = pl.DataFrame({"group": site, "day": day, "name": name, "amount": amount})
    if not log.kind:
        events = events.with_columns(name=pl.lit(log.name or log.amount or "events"))
    return events.with_row_index("row", offset=1)


def _last_day(sites: pl.DataFrame, logs: list[pl.DataFrame]) -> date:
    """The last event or closing that has happened. Days still to come would be false zeros."""
    events = pl.concat([log["day"] for log in logs])
    days = pl.concat([events, sites["closed"]])
    return cast(date, days.filter(days <= date.today()).max() or events.max())


def _open_periods(
    sites: pl.DataFrame, calendar: Calendar, limits: Limits, width: int
) -> pl.DataFrame:
    if sites.is_empty():
        raise invalid("no_rows", "No site is open before the panel's last day.", "sites.opened")
    days = sites.select((pl.col("closed") - pl.col("opened")).dt.total_days().sum()).item()
    limits.check_shape(days // {"day": 1, "week": 7, "month": 31}[calendar.period], width)
    starts = pl.date_ranges(calendar.start(pl.col("opened")), "closed", calendar.every)
    first = pl.max_horizontal("start", "opened")
    last = pl.min_horizontal(calendar.end(pl.col("start")), "closed")
    rows = sites.sort("group").with_columns(start=starts).explode("start")
    limits.check_shape(rows.height)
    return rows.with_columns(days_open=(last - first).dt.total_days() + 1)


def _inside(log: pl.DataFrame, sites: pl.DataFrame, field: str, notes: list[str]) -> pl.DataFrame:
    """The events within their site's dates. The others are told in the notes."""
    is_early = (pl.col("day") < pl.col("opened")).fill_null(True)
    reason = pl.coalesce(
        pl.when(pl.col("listed").is_null()).then(pl.lit("at a site that is not listed")),
        pl.when(is_early).then(pl.lit("before the site opened")),
        pl.when(pl.col("day") > pl.col("closed")).then(pl.lit("after the site's last day")),
    )
    events = log.join(sites, on="group", how="left", maintain_order="left").with_columns(
        reason=reason
    )
    notes += left_out(events, f"`{field}`", "event")
    return events.filter(pl.col("reason").is_null())
