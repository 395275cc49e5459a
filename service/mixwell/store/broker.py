"""Redis and Celery wake a worker for each job. They may lose or repeat a message.

The rows decide whether a job runs, and whose turn it is.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from mixwell.kinds import Queue
from mixwell.settings import Settings, SettingsError
from mixwell.store.errors import UnavailableError

TASK = "mixwell.run"


def celery_app(settings: Settings) -> Celery:
    if settings.redis_url is None:
        raise SettingsError(
            "Set MIXWELL_REDIS_URL, such as redis://localhost:6379/0, "
            "or run `mixwell serve`, which brings its own Redis."
        )
    url = settings.redis_url.get_secret_value()
    if not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise SettingsError(
            "MIXWELL_REDIS_URL must begin with redis://, rediss:// or redis+socket://."
        )
    # These belong to some other program, and Celery would let them win over what is set here.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("mixwell", broker=url, set_as_current=False, fixups=[])
    app.conf.update(task_ignore_result=True, task_publish_retry=False, accept_content=["json"])
    if url.startswith("rediss://"):
        # By default kombu accepts any certificate. Options in the URL still replace this.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": "required"}
    try:
        app.connection_for_write()  # Reads the URL, and does not connect.
    except TypeError, ValueError:
        # The error's own text may quote the password.
        raise SettingsError(
            "MIXWELL_REDIS_URL cannot be read. Check its port and options, and percent-encode "
            "any / ? or # in its password."
        ) from None
    return app


class Broker:
    """The sending side. No call waits for a dead or frozen Redis more than a few seconds."""

    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)
        self._app.conf.broker_transport_options = {
            "socket_timeout": 2,
            "socket_connect_timeout": 2,
            "max_retries": 0,
        }

    def publish(self, job_id: str, queue: Queue) -> None:
        with _failures():
            self._app.send_task(TASK, args=[job_id], queue=queue)

    def length(self, queue: Queue) -> int:
        with _failures(), self._app.pool.acquire(block=True) as connection:
            return int(connection.default_channel.client.llen(queue))


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (KombuError, RedisError, OSError) as error:
        raise UnavailableError(f"Redis failed: {error}") from error
