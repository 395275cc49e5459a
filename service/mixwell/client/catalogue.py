"""Listing, renaming and deleting jobs and datasets, and hearing of changes."""

import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from typing import Any, overload

from mixwell.client.connection import Connection, path_of
from mixwell.client.runs import Run
from mixwell.schemas.jobs import Dataset, Event, Job, Page, State
from mixwell.schemas.lists import Deletion


class Catalogue:
    """Keywords are the API's filters. `labels` is a mapping, in which None is any value."""

    _connection: Connection

    def jobs(
        self, state: State | None = None, kind: str | None = None, **filters: Any
    ) -> Iterator[Job]:
        """Newest first."""
        return self._pages(Page[Job], "jobs", filters | {"state": state, "kind": kind})

    def datasets(self, **filters: Any) -> Iterator[Dataset]:
        """Newest first."""
        return self._pages(Page[Dataset], "datasets", filters)

    def delete_jobs(self, *, dry_run: bool = False, **filters: Any) -> Deletion:
        return self._delete("jobs", filters | {"dry_run": dry_run})

    def delete_datasets(self, *, dry_run: bool = False, **filters: Any) -> Deletion:
        return self._delete("datasets", filters | {"dry_run": dry_run})

    @overload
    def rename(self, what: Dataset, **changes: Any) -> Dataset: ...
    @overload
    def rename(self, what: Job | Run[Any], **changes: Any) -> Job: ...
    def rename(self, what: Dataset | Job | Run[Any], **changes: Any) -> Any:
        """Set `name`, or add to `labels`. None removes either, or one label."""
        route, schema = ("datasets", Dataset) if isinstance(what, Dataset) else ("jobs", Job)
        response = self._connection.send("PATCH", path_of(route, what.id), body=changes)
        return self._connection.parse(schema, response.content)

    def events(self, after: int | None = None) -> Generator[Event]:
        """Each change of state of your jobs, from this call or after an event's `id`.

        It never ends, and carries on across restarts of the service.
        """
        if after is None:
            with closing(self._connection.events(path_of("events"), "id")) as ids:
                if not (first := next(ids, None)):
                    raise self._connection.unreachable("it sends no events")
            after = int(first)
        return self._events_after(after)

    def _events_after(self, after: int) -> Generator[Event]:
        while True:
            with closing(self._connection.events(path_of("events"), after=after)) as stream:
                for text in stream:
                    yield (event := self._connection.parse(Event, text))
                    after = event.id
            time.sleep(0.25)

    def _delete(self, route: str, filters: Mapping[str, Any]) -> Deletion:
        response = self._connection.send("DELETE", path_of(route), query=as_query(filters))
        return self._connection.parse(Deletion, response.content)

    def _pages(
        self, schema: type[Page[Any]], route: str, filters: Mapping[str, Any]
    ) -> Iterator[Any]:
        cursor = None
        while True:
            page = self._connection.read(schema, path_of(route), cursor=cursor, **as_query(filters))
            yield from page.items
            if not (cursor := page.next_cursor):
                return


def as_query(fields: Mapping[str, Any]) -> dict[str, Any]:
    query = dict(fields)
    if labels := query.pop("labels", None):
        query["label"] = [key if text is None else f"{key}={text}" for key, text in labels.items()]
    return query
