"""Datasets and results in memory, read as the store's are."""

from dataclasses import dataclass

from mixwell.planning.sources import Sources
from mixwell_workers.work import Result


@dataclass(frozen=True)
class Kept:
    result: Result

    @property
    def kind(self):
        return self.result.summary.kind

    def has(self, file):
        return file in self.result.files

    def file(self, name):
        return self.result.files[name]

    def document(self, name):
        documents = {"summary": self.result.summary, **self.result.documents}
        return documents[name].model_dump_json().encode()

    def table(self, name):
        return self.result.tables[name]


class Memory(dict):
    def table(self, dataset_id):
        return self[dataset_id]

    def result(self, job_id):
        return Kept(self[job_id])


def sources(**by_id):
    """Of these tables and `Result`s."""
    return Sources(Memory(by_id))
