"""Commands that watch, cancel and download jobs."""

import re
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, Literal
lazy from concurrent.futures import ThreadPoolExecutor

import typer
lazy import polars as pl

from mixwell.cli.arguments import ListingCommand, names
from mixwell.cli.session import DATA_DIR, AsJson, DataDir, Url, concluded, connected
from mixwell.kinds import KINDS
lazy from mixwell.cli.printing import print_json, say
lazy from mixwell.client import Client, Run
lazy from mixwell.ingest.export import write_table
lazy from mixwell.ingest.findings import did_you_mean
lazy from mixwell.report.workbook.flattening import rows_of
lazy from mixwell.schemas.jobs import State
lazy from mixwell.schemas.lists import ID_PATTERN
lazy from mixwell.schemas.problems import invalid

commands = typer.Typer()

_CHANNELS = Path("channels.csv")
JobId = Annotated[
    str, typer.Argument(metavar="JOB", help="A job's id or name, or `last` for the newest.")
]


def find(client: Client, job_id: str, *kinds: str, state: State | None = "succeeded") -> Run[Any]:
    """By its id or its name, or `last`. Given `kinds`, the newest of those in this state."""
    name, state = None if job_id == "last" else job_id, state if kinds else None
    if not re.fullmatch(ID_PATTERN, job_id):
        for job in client.jobs(state, kinds[0] if len(kinds) == 1 else None, name=name):
            if name in (None, job.name) and job.kind in (kinds or KINDS):
                return client.job(job.id)
    if name is None:
        wanted = "finished " * bool(state) + (" or ".join(kinds) or "job")
        raise invalid("not_found", f"There is no {wanted} yet.")
    return client.job(job_id)


@commands.command()
def watch(
    job_id: JobId, url: Url = None, data_dir: DataDir = DATA_DIR, as_json: AsJson = False
) -> None:
    """Wait for a job, and print its result. Ctrl-C stops watching, and does not cancel it."""
    with connected(url, data_dir, as_json) as client:
        concluded(client, find(client, job_id).wait(), None, as_json)


@commands.command()
def cancel(
    job_id: JobId, url: Url = None, data_dir: DataDir = DATA_DIR, as_json: AsJson = False
) -> None:
    """End a queued or running job."""
    with connected(url, data_dir, as_json) as client:
        job = find(client, job_id).cancel()
        if as_json:
            print_json(job)
        else:
            say(f"Job {job.id} is {job.state}.")


@commands.command(cls=ListingCommand)
def download(
    job_id: JobId,
    to: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder: the job's id by default.")
    ] = None,
    format: Annotated[Literal["csv", "parquet", "json"], typer.Option(help="For tables.")] = "csv",
    charts: Annotated[
        Literal["svg", "png", "json"] | None, typer.Option(help="Also each chart, in this format.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Only these, such as report, summary or fitted.")
    ] = None,
    url: Url = None,
    data_dir: DataDir = DATA_DIR,
    as_json: AsJson = False,
) -> None:
    """Save a job's report, workbook, channel table, result documents, tables and draws."""
    with connected(url, data_dir, as_json) as client:
        run = find(client, job_id).wait()
        routes = _downloads(run, format, charts)
        if wanted := names(only):
            known = [file.stem for file in routes]
            for name in set(wanted) - set(known):
                raise invalid("not_found", f"This job has no `{name}`. {did_you_mean(name, known)}")
            routes = {file: route for file, route in routes.items() if file.stem in wanted}
        folder = to or Path(_file_name(run.id))

        def save(file: Path) -> Path:
            query = {"format": file.suffix[1:]} if len(routes[file]) > 1 else {}
            content, path = run.fetch(*routes[file], **query), folder / file
            content = _channel_table(run) if file == _CHANNELS else content
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            return path

        with ThreadPoolExecutor(2) as pool:
            saved = list(pool.map(save, routes))
        if as_json:
            print_json({"id": run.id, "files": saved})
        for path in [] if as_json else saved:
            say(str(path))


def _downloads(run: Run[Any], format: str, charts: str | None) -> dict[Path, tuple[str, ...]]:
    """The route of each file."""
    endings = {"report": "html", "summary": "json", "shares": "json", "curves": "json"}
    routes: dict[Path, tuple[str, ...]] = {
        Path(f"{name}.{ending}"): (name,)
        for name, ending in (endings | {"workbook": "xlsx", "draws": "nc"}).items()
        if name in run.job.links
    }
    if getattr(run.summary, "channels", None):
        routes[_CHANNELS] = ("summary",)
    for name in run.table_names:
        routes[Path("tables", f"{_file_name(name)}.{format}")] = ("tables", name)
    for name in run.chart_names if charts and "report" in run.job.links else ():
        routes[Path("charts", f"{_file_name(name)}.{charts}")] = ("charts", name)
    return routes


def _channel_table(run: Run[Any]) -> bytes:
    rows = rows_of(run.summary.model_dump()["channels"])
    write_table(pl.DataFrame(rows, infer_schema_length=None), "csv", file := BytesIO())
    return file.getvalue()


def _file_name(name: str) -> str:
    """Whatever a service calls something, it stays within the folder."""
    return "".join(letter if letter.isalnum() or letter == "-" else "_" for letter in name)
