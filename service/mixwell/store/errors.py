"""Why the store says no."""

from typing import ClassVar


class RefusedError(Exception):
    """The message is safe to show to the client."""

    code: ClassVar[str]


class NotFoundError(RefusedError):
    """Also for what belongs to another owner, so that ids reveal nothing."""

    code = "not_found"


class MalformedError(RefusedError):
    code = "bad_request"


class InUseError(RefusedError):
    code = "in_use"


class WrongStateError(RefusedError):
    code = "wrong_state"


class KeyReusedError(RefusedError):
    code = "idempotency_key_reused"


class QueueFullError(RefusedError):
    code = "queue_full"


class UnavailableError(Exception):
    """The database, the blobs or the broker failed, perhaps briefly. The text is for operators."""
