"""A simulation: a new dataset that carries its own truth."""

from mixwell.schemas.results import Provenance
from mixwell.schemas.simulations import SimulationRequest, SimulationSummary
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.simulation.generate import simulate
from mixwell_workers.work import Result, Workspace


def run(request: SimulationRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("simulating", 0.0)
    simulated = simulate(request)
    name = f"Simulated {request.simulator}, seed {request.seed}"
    summary = SimulationSummary(
        request=request,
        dataset_id=inputs.add_dataset(name, simulated.table, simulated.truth),
        rows=simulated.table.height,
        columns=simulated.columns,
        truth=simulated.truth,
        provenance=Provenance(seed=request.seed),
    )
    return Result(summary)
