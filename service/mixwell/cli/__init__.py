"""The `mixwell` command. Commands import what they need as they run, so that help is instant."""

import typer

from mixwell.cli import catalogue, datasets, decisions, fit, jobs, questions, repeats, service

app = typer.Typer(
    help="What did each channel really do, and what should we do next?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (fit, repeats, decisions, questions, datasets, catalogue, jobs, service):
    app.add_typer(module.commands)


def main() -> None:
    app()
