"""A report as one HTML file, with no script and nothing to fetch."""

import re
from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from mixwell.report import vega
from mixwell.report.advice import TONES
from mixwell.report.content import Figure, Report
from mixwell.report.drawing import draw
from mixwell.report.words import printable

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_CHECK_TITLES = {
    "r_hat": "Chains agree",
    "group_r_hat": "Chains agree on groups",
    "ess": "Enough draws",
    "prior_only": "Learned from the data",
    "groups": "Stopped and slipping",
    "delay": "Timing",
    "collinearity": "Channels differ",
}


def page(report: Report) -> str:
    figures = report.figures
    drawn = draw([vega.themed(figure) for figure in figures], vega.VERSION)
    # Vega has escaped every text in these.
    pictures = {
        figure.name: Markup(svg.decode()) for figure, svg in zip(figures, drawn, strict=True)
    }
    return _template().render(
        report=report,
        pictures=pictures,
        policy=POLICY,
        marked=partial(_marked, _name_pattern(report.names)),
        tones=TONES,
        plain=vega.plain,
        printable=printable,
        check_title=lambda name: _CHECK_TITLES.get(name) or name.replace("_", " ").capitalize(),
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("mixwell.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["figure"] = lambda part: isinstance(part, Figure)
    return environment.get_template("report.html")


def _name_pattern(names: list[str]) -> re.Pattern[str]:
    awkward = sorted((printable(name) for name in names if "`" in name), key=len, reverse=True)
    return re.compile(f"`({'|'.join([*map(re.escape, awkward), '[^`]+'])})`")


def _marked(names: re.Pattern[str], text: str) -> Markup:
    pieces = names.split(printable(text))
    name = Markup('<bdi class="name">{}</bdi>')
    return Markup().join(
        name.format(piece) if place % 2 else escape(piece) for place, piece in enumerate(pieces)
    )
