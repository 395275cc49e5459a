"""What owners call their jobs and datasets."""

from operator import not_
from typing import Annotated

from pydantic import Field

from mixwell.schemas.base import Schema

Title = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Labels = Annotated[
    dict[
        Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^=\x00]*$")],
        Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")],
    ],
    Field(max_length=32),
]


class Named(Schema):
    """What every request for a job has. They belong to the job, and change no result."""

    name: Title | None = Field(None, exclude_if=not_)
    labels: Labels = Field({}, exclude_if=not_)
    """Text to text, by which lists can be filtered. A key holds no `=`."""
