"""The simulator that a request names."""

from mixwell.schemas.simulations import SimulationRequest, SiteSimulation
from mixwell_workers.simulation.revenue import simulate_revenue
from mixwell_workers.simulation.simulated import Simulated
from mixwell_workers.simulation.sites import simulate_sites


def simulate(request: SimulationRequest) -> Simulated:
    if isinstance(request, SiteSimulation):
        return simulate_sites(request)
    return simulate_revenue(request)
