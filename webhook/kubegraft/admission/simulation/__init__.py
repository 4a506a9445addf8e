"""Stands in for the API server around the decision function, for commands that have no cluster to ask."""

from kubegraft.admission.simulation.requests import request_for, resource_of
from kubegraft.admission.simulation.stages import Simulation, simulate, simulate_request

__all__ = ["Simulation", "request_for", "resource_of", "simulate", "simulate_request"]
