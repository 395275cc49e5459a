"""The Python client."""

from mixwell.client.client import Client
from mixwell.client.errors import JobFailedError, MixwellError, RefusedError, UnreachableError
from mixwell.client.runs import Fit, Run

__all__ = [
    "Client",
    "Fit",
    "JobFailedError",
    "MixwellError",
    "RefusedError",
    "Run",
    "UnreachableError",
]
