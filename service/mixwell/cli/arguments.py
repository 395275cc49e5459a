"""Requests, put together from a file, options and `--set`."""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

lazy from mixwell.schemas.problems import invalid

Request = dict[str, Any]
RequestFile = Annotated[
    Path | None,
    typer.Option(
        "--request", help="A JSON file with the request, as the API takes it. Options add to it."
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Any field of the request; may repeat."),
]
Name = Annotated[str | None, typer.Option(help="What to call the job.")]
Labels = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Labels to find the job by.")
]


class ListingCommand(TyperCommand):
    """Reads `--channels tv radio` as `--channels tv --channels radio`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for option in self.params if option.multiple for name in option.opts}
        spread: list[str] = []
        option, values = None, 0
        for word in args:
            if word.startswith("-"):
                option, values = word if word in lists else None, 0
            elif option:
                # Where options come first, the command's own file may follow a list.
                is_file = args[0].startswith("-") and _is_data_file(word)
                spread += [option] * (values > 0 and not is_file)
                values += 1
            spread.append(word)
        return super().parse_args(ctx, spread)


def _is_data_file(word: str) -> bool:
    return "." in word and "=" not in word and Path(word).is_file()


def read_request(file: Path | None) -> Request:
    try:
        request = json.loads(file.read_bytes()) if file else {}
    except ValueError as error:
        raise invalid("json_invalid", f"{file} is not valid JSON: {error}.") from error
    if not isinstance(request, dict):
        raise invalid("json_invalid", f"{file} must hold a JSON object.")
    return request


def put(request: Request, field: str, value: Any) -> None:
    """`field` is a path such as `model.max_lag`. Null leaves the request as it is."""
    if value is not None:
        _place(request, field.split("."), value)


def put_settings(request: Request, settings: list[str] | None) -> None:
    for field, value in pairs(settings, "--set", "model.max_lag=8").items():
        _place(request, field.split("."), value)


def _place(request: Request, path: list[str], value: Any) -> None:
    """An object adds to the one that is there."""
    for step in path[:-1]:
        if not isinstance(request.get(step), dict):
            request[step] = {}
        request = request[step]
    if isinstance(value, dict) and isinstance(request.get(path[-1]), dict):
        for name, inner in value.items():
            _place(request[path[-1]], [name], inner)
    else:
        request[path[-1]] = value


def pairs(words: Iterable[str] | None, option: str, example: str) -> dict[str, Any]:
    found = {}
    for word in words or ():
        # A name may hold `=`, and so may a JSON value.
        parts = re.fullmatch(r'(.+?)=([\[{"].*|[^=]*)', word, re.DOTALL)
        if not parts:
            raise invalid("usage", f"{option} takes NAME=VALUE, as in {example}, not `{word}`.")
        found[parts[1]] = literal(parts[2])
    return found


def labels_of(words: Iterable[str] | None) -> dict[str, str]:
    """Their values stay text."""
    for word in (word for word in words or () if "=" not in word):
        raise invalid("usage", f"--label takes KEY=VALUE, as in team=brand, not `{word}`.")
    return dict(word.split("=", 1) for word in words or ())


def literal(text: str | None) -> Any:
    """A number, `true`, `null`, a list or an object where it is one, and otherwise the text."""
    try:
        return None if text is None else json.loads(text)
    except ValueError:
        return text


def names(words: list[str] | None, known: Collection[str] = ()) -> list[str] | None:
    """Commas separate names, except within the name of a column."""
    if words is None:
        return None
    lists = ([word] if word in known else word.split(",") for word in words)
    return [name if name in known else name.strip() for part in lists for name in part if name]
