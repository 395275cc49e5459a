"""The options that settle how a file is read, under the names that the service's messages use."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mixwell.cli.arguments import names
lazy from mixwell.cli.printing import note
lazy from mixwell.client import Client, RefusedError
lazy from mixwell.schemas.datasets import UploadOptions
lazy from mixwell.schemas.jobs import Dataset


def _option(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Reading the file (only where it is ambiguous)")


Sheet = Annotated[str | None, _option("A workbook's sheet: its name, or its number from 1.")]
Encoding = Annotated[str | None, _option("Such as utf-8, cp1252 or shift_jis.")]
Delimiter = Annotated[str | None, _option("One of , ; | and tab.")]
HeaderRow = Annotated[int | None, _option("The line with the column names, counting from 1.")]
Decimal = Annotated[str | None, _option("point or comma.")]
DateOrder = Annotated[str | None, _option("dmy, mdy or ymd.")]
DateFormat = Annotated[str | None, _option("A strftime pattern, such as %d%m%Y.")]
Text = Annotated[list[str] | None, _option("Columns to keep exactly as they were typed.")]
Missing = Annotated[list[str] | None, _option("More spellings of a missing value.")]
BlankAsZero = Annotated[list[str] | None, _option("Columns in which a missing value means zero.")]


def upload(client: Client, file: Path, given: dict[str, Any]) -> Dataset:
    """`given` is all of a command's options. What was interpreted in the file is noted."""
    options = {name: given[name] or None for name in UploadOptions.model_fields if name in given}
    for name in options.keys() & {"text", "blank_as_zero"}:
        options[name] = names(options[name])
    try:
        dataset = client.upload(file, **options)
    except RefusedError as error:
        for place, problem in enumerate(error.problems):
            flags = [_flag(name) for name in options if f"`{name}" in problem.message]
            if flags:
                hint = f"{problem.message} On the command line, that is {' or '.join(flags)}."
                error.problems[place] = problem.model_copy(update={"message": hint})
        raise
    for text in dataset.notes:
        note(f"{file.name}: {text}")
    return dataset


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
