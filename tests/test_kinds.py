from dataclasses import replace
from importlib import import_module

import pytest
from typer.testing import CliRunner

from mixwell.cli import questions
from mixwell.kinds import KINDS, load


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_part_that_a_row_names_exists(kind):
    assert all(callable(load(name)) for name in (kind.check, kind.opening, kind.report) if name)
    assert load(kind.summary).model_fields["kind"].default == kind.name
    assert callable(import_module(f"mixwell_workers.jobs.{kind.name}").run)


def test_a_row_makes_a_command_with_its_own_options(monkeypatch):
    monkeypatch.setattr(questions, "commands", questions.typer.Typer())
    row = replace(KINDS["scenario"], command="guess", options={"window.start": "From when."})
    questions._add_command(row)
    shown = CliRunner().invoke(questions.commands, ["--help"], env={"COLUMNS": "200"}).output
    assert all(text in shown for text in ("--window-start", "From when.", "--set", "scenario.html"))
