"""What is kept: rows in SQL, and blobs in a folder or S3. The row decides; blobs follow it."""

from dataclasses import dataclass

from mixwell.settings import Settings, SettingsError
from mixwell.store.blobs import Blobs
from mixwell.store.database import Database


@dataclass(frozen=True)
class Store:
    database: Database
    blobs: Blobs
    settings: Settings


def open_store(settings: Settings) -> Store:
    """Connects on first use. Call `database.migrate()` once when a service starts."""
    folder = settings.data_dir.expanduser().resolve()
    try:
        if not (settings.database_url and settings.blob_url):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        blobs = Blobs(settings.blob_url or str(folder / "blobs"))
    except OSError as error:
        raise SettingsError(f"Cannot keep data in {error.filename}: {error.strerror}.") from error
    url = settings.database_url
    return Store(
        Database(url.get_secret_value() if url else folder / "mixwell.db"), blobs, settings
    )
