"""Mixwell: what did each channel really do, and what should we do next?"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mixwell.client import Client, JobFailedError, MixwellError, RefusedError, UnreachableError

__all__ = ["Client", "JobFailedError", "MixwellError", "RefusedError", "UnreachableError"]


def __getattr__(name: str) -> object:
    """Every part of the service imports this package, and few of them need the client."""
    if name not in __all__:
        raise AttributeError(f"module 'mixwell' has no attribute {name!r}")
    from mixwell import client

    return getattr(client, name)
