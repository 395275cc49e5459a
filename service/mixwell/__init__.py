"""Mixwell: what did each channel really do, and what should we do next?"""

# Every part of the service imports this package, and few of them need the client.
lazy from mixwell.client import Client, JobFailedError, MixwellError, RefusedError, UnreachableError

__all__ = ["Client", "JobFailedError", "MixwellError", "RefusedError", "UnreachableError"]
