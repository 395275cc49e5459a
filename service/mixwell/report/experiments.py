"""The findings and the report of ranked experiments."""

import json

from mixwell.ingest.findings import counted
from mixwell.report import vega
from mixwell.report.charts.intervals import Interval, interval_chart
from mixwell.report.content import Figure, Listing, Report, Section
from mixwell.report.fit_results import fit_behind
from mixwell.report.opening import Opening, resting_on
from mixwell.report.provenance import only_groups, provenance, settings
from mixwell.report.tables import Cell, Table
from mixwell.report.voice import Voice
from mixwell.report.words import between, chance, level, named
from mixwell.schemas.base import settled
from mixwell.schemas.experiments import Experiment, ExperimentSummary
from mixwell.schemas.results import FitSummary
lazy from mixwell.store.outputs import Outputs

_MOST_PROTOCOLS = 3


def experiment_opening(summary: ExperimentSummary, fit: FitSummary | None) -> Opening:
    voice, tests = Voice.of(fit, summary.target), summary.tests
    first = tests[0]
    caution = " So it would not repay its cost within a year." * (first.value < first.cost)
    found = [
        f"The best test is of {voice.name(first.channel)}: {_change(first, voice)}. Its result "
        f"should add {voice.result(first.value)} to {voice.outcome} in a year, through better use "
        f"of the {voice.effort}, and running it should cost {voice.result(first.cost)}.{caution}",
        f"Its standard error would be about {voice.result(first.standard_error)}, so it could find "
        f"a lift of {voice.result(first.smallest_effect)}. The fit expects "
        f"{voice.estimate(first.expected_lift, summary.request.interval)}, so the chance of "
        f"finding an effect is {chance(first.power)}.",
    ]
    if not first.value:
        found[0] = (
            f"No test within these limits is likely to change the best use of the {voice.effort}. "
            f"The one that would teach most is of {voice.name(first.channel)}: "
            f"{_change(first, voice)}."
        )
    least = first.value / 10
    if others := [voice.label(own.channel) for own in tests[1:] if own.value - own.cost > least]:
        found.append(f"A test of {named(others)} would also be worth its cost.")
    if first.method == "forecast":
        found.append(
            "With no controls, whatever else happens during the test is mistaken for its effect. "
            "A test that splits geos or audiences is usually more precise."
        )
    return resting_on(fit, summary, found, _ranking(tests, voice))


def _change(test: Experiment, voice: Voice) -> str:
    verb = {0: "stop it", 0.5: "halve it", 2: "double it"}.get(test.scale)
    count = len(test.treated) + len(test.controls)
    where = f" in {len(test.treated):,} of {count:,} groups" * bool(test.controls)
    return (
        f"{verb or f'multiply it by {test.scale:g}'} for {counted(test.periods, 'period')}{where}"
    )


def _ranking(tests: list[Experiment], voice: Voice) -> Table:
    columns: dict[str, list[Cell | str]] = {
        "Channel": [voice.label(test.channel) for test in tests],
        "Test": [_change(test, voice).capitalize() for test in tests],
    }
    columns[f"Change in {voice.effort}"] = [voice.cost(test.spend_change) for test in tests]
    figures = {"Value": "value", "Cost": "cost", "Standard error": "standard_error"}
    for head, name in figures.items():
        columns[head] = [voice.result(getattr(test, name)) for test in tests]
    return Table.of(columns | {"Power": [chance(test.power) for test in tests]}, labels=2)


def experiment_report(outputs: Outputs) -> Report:
    summary = ExperimentSummary.model_validate_json(outputs.document("summary"))
    request, tests = summary.request, summary.tests
    fit = fit_behind(outputs, request.fit_id)
    voice, first = Voice.of(fit, summary.target), experiment_opening(summary, fit)
    caption = (
        "The best design for each channel. Its value is what a year's budget should gain from its "
        "result. Its cost is the expected loss while it runs. Both count each "
        f"{voice.unit} as worth {voice.result(summary.break_even)} of {voice.outcome}."
    )
    longest = counted(settled(request.max_periods), "period")
    parts: list[Figure | Listing | None] = [
        Listing("Best first", caption, first.table),
        _worth(tests, voice),
        _lifts(tests, voice, level(settled(request.interval))),
    ]
    protocols = [_protocol(test, voice) for test in tests[:_MOST_PROTOCOLS]]
    return Report(
        kind="Experiments report",
        title=f"Which test to run on `{summary.target}`",
        facts=[f"Up to {longest}", *only_groups(request.groups)],
        opening=first,
        sections=[
            Section("The tests", parts),
            *protocols,
            Section("For the analyst", [settings(request)]),
        ],
        provenance=provenance(outputs.job, summary.provenance),
        names=[summary.target, *(voice.label(test.channel) for test in tests)],
    )


def _worth(tests: list[Experiment], voice: Voice) -> Figure:
    names = vega.distinct(voice.label(test.channel) for test in tests)
    colours = {"Value": vega.BLUE, "Cost": vega.ORANGE}
    rows = [
        {"name": name, "place": place, "kind": kind, "amount": getattr(test, kind.lower())}
        for place, (name, test) in enumerate(zip(names, tests, strict=True))
        for kind in colours
    ]
    x, y = vega.amount("amount", voice.outcome), vega.paired("name", list(colours))
    bars = vega.layer("bar", None, None, x=x, color=vega.keyed("kind", colours), **y)
    caption = "A test repays its cost within a year where the first bar is the longer."
    return Figure("worth", "Value against cost", caption, vega.chart(rows, [bars], 30 * len(tests)))


def _lifts(tests: list[Experiment], voice: Voice, sure: str) -> Figure:
    rows = [
        Interval(voice.label(own.channel), own.expected_lift, own.smallest_effect) for own in tests
    ]
    caption = (
        f"The lift that the fit expects, with {sure} intervals. The upright red mark is the "
        "smallest that the test would find four times in five."
    )
    spec = interval_chart(rows, voice.outcome, currency=voice.outcome_currency)
    return Figure("lifts", "What each test could find", caption, spec)


def _protocol(test: Experiment, voice: Voice) -> Section:
    entry = test.lift_test
    steps = [
        f"Repeat the {voice.effort} of {between(settled(entry.start), settled(entry.end))}, but "
        f"{_change(test, voice)}. That makes it {voice.cost(test.usual_spend * test.scale)} in the "
        f"place of {voice.cost(test.usual_spend)}. Change nothing else because of the test.",
        test.analysis,
        "Put the lift into the entry below, add that to `model.lift_tests`, and fit again. If you "
        "refit on data that holds the test's own periods, the model sees the test there, and the "
        "entry would count it twice.",
    ]
    rows = {"Treated": ", ".join(test.treated), "Controls": ", ".join(test.controls)}
    rows["Entry"] = json.dumps(entry.model_dump(mode="json"), ensure_ascii=False)
    kept = {name: text for name, text in rows.items() if text}
    table = Table.of({"Part": list(kept), "Is": list(kept.values())}, labels=2)
    listing = Listing("The design", "The entry's dates are those whose spend is repeated.", table)
    return Section(f"How to test {voice.name(test.channel)}", [listing], notes=steps)
