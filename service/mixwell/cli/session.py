"""What every command that calls the service shares: a client, interruption and exit codes."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, NoReturn
lazy from concurrent.futures import ThreadPoolExecutor

import typer

from mixwell.kinds import KINDS
lazy from mixwell.cli.printing import note, print_json, print_opening, say
lazy from mixwell.client import (
    Client,
    Fit,
    JobFailedError,
    MixwellError,
    RefusedError,
    Run,
    UnreachableError,
)
lazy from mixwell.report.opening import opening
lazy from mixwell.schemas.problems import InvalidInputError, Problem, invalid
lazy from mixwell.settings import SettingsError
lazy from mixwell_stan.toolchain import ToolchainError

_PANEL = "Service and output"
Url = Annotated[
    str | None,
    typer.Option(
        envvar="MIXWELL_URL",
        help="A running service (its key goes in MIXWELL_API_KEY). Without it, one is started.",
        rich_help_panel=_PANEL,
    ),
]
DataDir = Annotated[
    Path,
    typer.Option(
        envvar="MIXWELL_DATA_DIR",
        help="Without --url: where datasets and results are kept.",
        rich_help_panel=_PANEL,
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON document.", rich_help_panel=_PANEL)
]
Report = Annotated[
    Path, typer.Option(dir_okay=False, help="Where to save the report.", rich_help_panel=_PANEL)
]
NoReport = Annotated[
    bool, typer.Option("--no-report", help="Save no report.", rich_help_panel=_PANEL)
]
DATA_DIR = Path("mixwell-data")
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Exit(IntEnum):
    JOB_FAILED = 1
    BAD_INPUT = 2
    UNHEALTHY = 3
    NO_SERVICE = 4
    INTERRUPTED = 130


def interrupt_on_stops() -> None:
    """Every request to stop acts as Ctrl-C, except a hang-up under `nohup` and the like."""
    for number in _STOPS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


@contextmanager
def reported(as_json: bool) -> Iterator[None]:
    """Whatever goes wrong within becomes a plain message and an exit code."""
    interrupt_on_stops()
    try:
        yield
    except JobFailedError as error:
        is_input = error.job.error and error.job.error.code == "invalid_input"
        _fail(Exit.BAD_INPUT if is_input else Exit.JOB_FAILED, error.problems, as_json)
    except MixwellError as error:
        is_input = isinstance(error, RefusedError) and error.status in (400, 404, 409, 413, 422)
        _fail(Exit.BAD_INPUT if is_input else Exit.NO_SERVICE, error.problems, as_json)
    except InvalidInputError as error:
        _fail(Exit.BAD_INPUT, error.problems, as_json)
    except (SettingsError, ToolchainError) as error:
        _fail(Exit.NO_SERVICE, [Problem(code="no_service", message=str(error))], as_json)
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"Cannot use {error.filename or 'a file'}: {error.strerror}."
        _fail(Exit.BAD_INPUT, [Problem(code="file", message=message)], as_json)
    except KeyboardInterrupt:
        _fail(Exit.INTERRUPTED, [Problem(code="interrupted", message="Interrupted.")], as_json)


def _fail(code: Exit, problems: Sequence[Problem], as_json: bool) -> NoReturn:
    if as_json:
        print_json({"problems": problems})
    for problem in problems:
        note(problem.message)
    raise typer.Exit(code)


@contextmanager
def connected(url: str | None, data_dir: Path, as_json: bool) -> Iterator[Client]:
    with reported(as_json):
        # Three retries outlast a blip, and a wrong URL is still reported within two seconds.
        options: dict[str, Any] = {"progress": not as_json or None, "retries": 3}
        with Client(url, **options) if url else Client.local(data_dir, **options) as client:
            yield client


def finished(submit: Callable[[], Run[Any]]) -> Run[Any]:
    """Submit a job and wait for it. Ctrl-C cancels it, wherever it runs."""
    run = None
    try:
        with _uninterrupted():
            run = submit()
        return run.wait()
    except KeyboardInterrupt:
        if run:
            with suppress(MixwellError):
                run.cancel()
        raise
    except UnreachableError:
        if run:
            print(f"The job is not lost. Follow it with: mixwell watch {run.id}", file=sys.stderr)
        raise


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds back one signal, so that a job cannot be accepted without our learning its id."""
    held: list[int] = []

    def hold(number: int, frame: object) -> None:
        if held:
            raise KeyboardInterrupt
        held.append(number)

    earlier = {number: signal.signal(number, hold) for number in _STOPS}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def check_writable(path: Path, *inputs: Path | None) -> None:
    """Before any work, so that a slip in a path costs no fit and no input file."""
    if path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs):
        raise invalid("file", f"{path} is an input, and would be overwritten. Choose another name.")
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise invalid("file", f"Cannot write {path}. Choose another place.")


def concluded(
    client: Client, run: Run[Any], report: Path | None, as_json: bool, audit: bool = False
) -> None:
    """Print a job's result and save its report, and then perhaps those of its audit. A verdict of
    `fail` has its own exit code."""
    document, has_failed = _shown(client, run, report, as_json)
    if audit:
        audited = finished(lambda: client.audit(run.id))
        document["audit"] = _shown(client, audited, report and audit_path(report), as_json)[0]
    if as_json:
        print_json(document)
    if has_failed:
        raise typer.Exit(Exit.UNHEALTHY)


def audit_path(report: Path) -> Path:
    return report.with_stem(f"{report.stem}-audit")


def _shown(
    client: Client, run: Run[Any], report: Path | None, as_json: bool
) -> tuple[dict[str, Any], bool]:
    """What `--json` prints, and whether the verdict is `fail`."""
    summary, fit = run.summary, None
    if fit_id := getattr(summary.request, "fit_id", None):
        with suppress(RefusedError):
            fit = client.get_fit(fit_id).summary
    with ThreadPoolExecutor(1) as thread:
        # The service draws the report while this process loads what words the findings.
        saving = thread.submit(run.save_report, report) if report else None
        first = opening(summary, fit) if KINDS[run.job.kind].opening else None
        if not as_json:
            if first:
                print_opening(first)
            say(f"Job: {run.id}")
    saved = saving and saving.result()
    if saved and not as_json:
        say(f"Report: {saved}", "bold")
    shares = {"shares": run.shares} if as_json and isinstance(run, Fit) else {}
    document = {"id": run.id, "summary": summary, **shares, "report": saved}
    return document, bool(first and first.verdict == "fail")
