"""What one owner has in the store, as work on whole tables reads it."""

from dataclasses import dataclass

import polars as pl

from mixwell.planning.sources import Sources
from mixwell.schemas.jobs import Job
from mixwell.store import Store, datasets, jobs, outputs


@dataclass(frozen=True)
class Holdings:
    """Another owner's id is a 404, like an unknown one."""

    store: Store
    owner: str

    def table(self, dataset_id: str) -> pl.DataFrame:
        return datasets.table(self.store, datasets.get(self.store, self.owner, dataset_id))

    def result(self, job_id: str) -> outputs.Outputs:
        return outputs.of(self.store, self.owner, job_id)

    def job(self, job_id: str) -> Job:
        return jobs.get(self.store, self.owner, job_id).shown()

    def children(self, job_id: str) -> list[Job]:
        return [child.shown() for child in jobs.children(self.store, self.owner, job_id)]

    def sources(self) -> Sources:
        """For one check."""
        return Sources(self, self.store.settings.limits)
