"""Tells an owner's receiver that a job has ended, in the Standard Webhooks form.

The event's row says when it is next due, so a delivery outlives any process.
"""

import base64
import hmac
import logging
import time
from collections.abc import Callable
from functools import partial

import httpx
import sqlalchemy as sa

from mixwell.settings import Webhook, is_loopback
from mixwell.store import Store
from mixwell.store.events import PER_SECOND
from mixwell.store.states import note
from mixwell.store.tables import events

_log = logging.getLogger(__name__)
_ANSWER_SECONDS = 10
_LONGEST_PAUSE = 3600
_TRIED_SECONDS = 3 * 86400


def sweeps(store: Store) -> list[Callable[[], None]]:
    """One for each receiver, so that none waits for another."""
    hooks = store.settings.webhooks.items()
    for owner in set(store.settings.webhooks) - {"local", *store.settings.api_keys.values()}:
        _log.warning("MIXWELL_WEBHOOKS names `%s`, who has no API key.", owner)
    return [partial(_drop_unwanted, store), *(partial(deliver, store, *hook) for hook in hooks)]


def signature(key: bytes, id: str, timestamp: int, body: str) -> str:
    digest = hmac.digest(key, f"{id}.{timestamp}.{body}".encode(), "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def deliver(store: Store, owner: str, hook: Webhook) -> None:
    now = store.database.now
    due = events.select().filter_by(owner=owner).where(events.c.due_at <= now)
    with store.database.read() as connection:
        found = connection.execute(due.order_by(events.c.due_at).limit(100)).all()
    for event in found:
        this = events.update().filter_by(owner=owner, number=event.number)
        # This keeps other processes off it, and brings it back if this one dies.
        taken = this.filter_by(tries=event.tries).values(
            tries=event.tries + 1, due_at=now + store.settings.lease_seconds + _ANSWER_SECONDS
        )
        with store.database.write() as connection:
            if not connection.execute(taken).rowcount:
                continue
        fault = _post(hook, f"evt_{event.job_id}", event.body)
        pause = min(store.settings.sweep_seconds * 2 ** min(event.tries, 20), _LONGEST_PAUSE)
        again = fault and time.time() - event.number / PER_SECOND < _TRIED_SECONDS
        message = f"The webhook failed: {fault}." if fault else "The webhook was delivered."
        message += " That was its last try." * bool(fault and not again)
        with store.database.write(lock=owner) as connection:
            if connection.execute(this.values(due_at=now + pause if again else None)).rowcount:
                note(store, connection, event.job_id, message)
        if fault:
            _log.warning(message, extra={"fields": {"job_id": event.job_id}})


def _post(hook: Webhook, id: str, body: str) -> str | None:
    """What went wrong, in words that do not give the address away."""
    url, timestamp = httpx.URL(hook.url.get_secret_value()), int(time.time())
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": signature(hook.key, id, timestamp, body),
    }
    try:
        with (
            httpx.Client(timeout=_ANSWER_SECONDS, trust_env=not is_loopback(url.host)) as client,
            client.stream("POST", url, content=body, headers=headers) as answer,
        ):
            return None if answer.is_success else f"its receiver answered {answer.status_code}"
    except httpx.HTTPError as error:
        return f"its receiver did not answer ({type(error).__name__})"


def _drop_unwanted(store: Store) -> None:
    """Or an owner who is given a receiver later would be sent a week of old news."""
    unwanted = sa.and_(
        events.c.due_at <= store.database.now,
        events.c.tries == 0,
        events.c.owner.not_in(store.settings.webhooks),
    )
    with store.database.read() as connection:
        if not connection.scalar(sa.select(sa.exists().where(unwanted))):
            return
    with store.database.write() as connection:
        connection.execute(events.update().where(unwanted).values(due_at=None))
