"""The `mixwell` command. Commands import what they need as they run, so that help is instant."""

import typer

from mixwell.cli import datasets, decisions, fit, jobs, questions, service

app = typer.Typer(
    help="What did each channel really do, and what should we do next?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (fit, decisions, questions, datasets, jobs, service):
    app.add_typer(module.commands)


def main() -> None:
    app()
