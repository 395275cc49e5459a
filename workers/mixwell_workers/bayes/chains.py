"""One run of CmdStan's sampler."""

import io
import logging
import re
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from cmdstanpy import CmdStanModel

from mixwell.panel.panel import Floats
from mixwell_workers.work import WorkError, Workspace

logging.getLogger("cmdstanpy").disabled = True

Point = dict[str, Any]
Values = dict[str, Floats]

# What CmdStan prints when a chain cannot begin. CmdStanPy's error leaves out the first, and after
# the second CmdStan exits as if all were well.
CANNOT_BEGIN = ("Initialization failed", "Exception initializing step size")
# Half of a large panel's output, and of no use but to start the next run.
DEVIATES = ("level_deviate", "strength_deviate")


@dataclass(frozen=True)
class Run:
    """The metric is never adapted: warm-up tunes the step size alone."""

    phase: str
    metric: Floats
    warmup: int
    draws: int
    acceptance: float
    step_size: list[float] | float = 0.3
    max_depth: int = 9
    with_gradients: bool = False


@dataclass(frozen=True)
class Chains:
    values: Values
    """[chain, draw, ...] The program's variables, and the sampler's, such as `divergent__`."""
    positions: Floats
    """[chain, draw, parameter] Unconstrained. Empty unless the run was `with_gradients`."""
    gradients: Floats
    last_points: list[Point]


class _Console(io.TextIOBase):
    """Turns the chains' console lines into progress. Their files stay empty until the end."""

    def __init__(self, run: Run, chains: int, workspace: Workspace) -> None:
        self.run, self.workspace = run, workspace
        self.done = [0] * chains
        self.is_stuck = False

    def write(self, text: str) -> int:
        if iteration := re.match(r"Chain \[(\d+)\] Iteration:\s*(\d+)", text):
            self.done[int(iteration[1]) - 1] = int(iteration[2])
            total = len(self.done) * (self.run.warmup + self.run.draws)
            self.workspace.progress(self.run.phase, sum(self.done) / total)
        elif any(words in text for words in CANNOT_BEGIN):
            self.is_stuck = True
        return len(text)


def run_chains(
    program: CmdStanModel,
    data: Path,
    run: Run,
    starts: list[Point],
    seed: int,
    workspace: Workspace,
) -> Chains:
    adaptation = {
        "adapt_delta": run.acceptance,
        "adapt_init_phase": 0,
        "adapt_metric_window": 0,
        "adapt_step_size": run.warmup,
    }
    console = _Console(run, len(starts), workspace)
    try:
        with redirect_stdout(console):
            fit = program.sample(
                data=data,
                chains=len(starts),
                parallel_chains=workspace.cores,
                seed=seed,
                inits=starts,
                inv_metric=run.metric,
                step_size=run.step_size,
                iter_warmup=run.warmup,
                iter_sampling=run.draws,
                max_treedepth=run.max_depth,
                adapt_engaged=run.warmup > 0,
                save_diagnostics=run.with_gradients,
                output_dir=workspace.folder,
                show_console=True,
                refresh=max((run.warmup + run.draws) // 50, 1),
                **(adaptation if run.warmup else {}),  # type: ignore[arg-type]
            )
    except (RuntimeError, ValueError) as error:
        if signal := re.search(r"retcodes=\[[^\]]*-(\d+)", str(error)):
            raise ChildProcessError(
                f"A chain was ended by signal {signal[1]}. The usual cause is a lack of memory."
            ) from error
        if not console.is_stuck:
            raise
    if console.is_stuck:
        raise WorkError(
            "The sampler found no values that make this data possible. Check the target for "
            "extreme values, and that any priors and lift tests are in its units."
        )

    variables = fit.metadata.method_vars | fit.metadata.stan_vars
    by_chain, last_points = [], []
    for file in fit.csv_files:
        table = _read(file)
        chain = {name: variable.extract_reshape(table) for name, variable in variables.items()}
        last_points.append({name: chain[name][-1].copy() for name in starts[0]})
        by_chain.append({name: chain[name].copy() for name in chain if name not in DEVIATES})
    values = {name: np.stack([chain.pop(name) for chain in by_chain]) for name in list(by_chain[0])}
    if not run.with_gradients:
        return Chains(values, np.empty(0), np.empty(0), last_points)
    latent = np.stack([_read(file) for file in fit.diagnostic_files or []])
    positions, _momenta, gradients = np.split(latent[..., len(fit.metadata.method_vars) :], 3, -1)
    return Chains(values, positions, gradients, last_points)


def _read(file: str) -> Floats:
    """[draw, column] Polars reads these several times faster than CmdStanPy does."""
    with Path(file).open() as lines:
        names = next(line for line in lines if not line.startswith("#")).strip().split(",")
    table = pl.read_csv(file, comment_prefix="#", schema=dict.fromkeys(names, pl.Float64))
    Path(file).unlink()
    return table.to_numpy()
