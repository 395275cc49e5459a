"""Everything that an operator can set, as `MIXWELL_*` environment variables."""

import ipaddress
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    HttpUrl,
    Json,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode

from mixwell.ingest.limits import Limits

MB = 1_000_000
Seconds = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]


class SettingsError(Exception):
    """The service cannot start as it is set up. The message says what to change."""


class Webhook(BaseModel, frozen=True, extra="forbid"):
    url: SecretStr
    secret: SecretStr

    @property
    def key(self) -> bytes:
        return b64decode(self.secret.get_secret_value().removeprefix("whsec_"), validate=True)

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        with suppress(ValueError):
            if HttpUrl(self.url.get_secret_value()) and len(self.key) >= 24:
                return self
        raise ValueError(
            "each owner needs an http or https `url`, and a `secret` of `whsec_` and 24 bytes or "
            "more in Base64 (`openssl rand -base64 32` makes those)"
        )


class Settings(
    BaseSettings,
    env_prefix="MIXWELL_",
    env_ignore_empty=True,
    extra="ignore",
    frozen=True,
    allow_inf_nan=False,
):
    data_dir: Path = Path("mixwell-data")
    database_url: SecretStr | None = None
    blob_url: str | None = None
    redis_url: SecretStr | None = None

    api_keys: Annotated[dict[str, str], NoDecode, Field(repr=False)] = {}
    """The owner of each key."""
    allowed_hosts: Annotated[list[str], NoDecode] = []
    webhooks: Annotated[dict[str, Webhook], Json, NoDecode] = Field({}, validate_default=False)
    """By owner."""
    max_upload_mb: Annotated[float, Field(gt=0)] = Limits.upload_bytes / MB
    max_rows: Count = Limits.rows
    max_columns: Count = Limits.columns
    max_channels: Count = Limits.channels
    max_control_terms: Count = Limits.control_terms
    max_model_mb: Count = Limits.model_bytes // MB
    max_queued_jobs: Count = 100
    api_memory_mb: Count | None = None
    api_timeout_seconds: Seconds = 240
    retention_days: Annotated[float, Field(gt=0)] | None = None

    cores: Count | None = None
    slots: Count | None = None
    quick_slots: Count = 1
    job_memory_mb: Count | None = None
    job_timeout_seconds: Seconds = 6 * 3600
    job_niceness: Annotated[int, Field(ge=0, le=19)] = 10
    max_attempts: Count = 3
    lease_seconds: Seconds = 30
    sweep_seconds: Seconds = 3
    grace_seconds: Annotated[float, Field(ge=0)] = 5

    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("api_keys", mode="before")
    @classmethod
    def _read_keys(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        owners: dict[str, str] = {}
        for entry in value.split(","):
            if not (match := re.fullmatch(r"([\w.@-]{1,64}):([!-~]{16,})", entry.strip())):
                raise ValueError(
                    "write `owner:key` pairs with commas between them, each key of 16 characters "
                    "or more (`openssl rand -hex 24` makes one)"
                )
            if owners.setdefault(match[2], match[1]) != match[1]:
                raise ValueError("two owners have the same key")
        return owners

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _read_hosts(cls, value: Any) -> Any:
        return value.lower().replace(",", " ").split() if isinstance(value, str) else value

    @property
    def limits(self) -> Limits:
        return Limits(
            upload_bytes=int(self.max_upload_mb * MB),
            rows=self.max_rows,
            columns=self.max_columns,
            channels=self.max_channels,
            control_terms=self.max_control_terms,
            model_bytes=self.max_model_mb * MB,
        )

    def check_host(self, host: str) -> None:
        if not self.api_keys and not is_loopback(host):
            raise SettingsError(
                f"Listening on {host or 'every address'} without keys would open all data to the "
                "network. Set MIXWELL_API_KEYS to `owner:key` pairs, or listen on 127.0.0.1."
            )


def load_settings(variables: Mapping[str, str] = {}) -> Settings:
    """`variables` win over this process's environment."""
    given: dict[str, Any] = {
        name.removeprefix("MIXWELL_").lower(): value
        for name, value in variables.items()
        if name.startswith("MIXWELL_") and value
    }
    try:
        return Settings(**given)
    except ValidationError as error:
        # Pydantic's own text quotes the values, which may be secrets.
        faults = [
            f"MIXWELL_{str(fault['loc'][0]).upper()}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        ]
        raise SettingsError(" ".join(faults)) from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
