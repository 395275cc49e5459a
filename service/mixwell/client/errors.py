"""What the client raises."""

from collections.abc import Sequence

from mixwell.schemas.jobs import Job
from mixwell.schemas.problems import Problem


class MixwellError(Exception):
    """Its text is every problem's message, a line each."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(problem.message for problem in self.problems)


class RefusedError(MixwellError):
    """The service answered with an error."""

    def __init__(self, problems: Sequence[Problem], status: int = 422) -> None:
        super().__init__(problems)
        self.status = status


class UnreachableError(MixwellError):
    """No answer came from a Mixwell service, even after retries."""


class JobFailedError(MixwellError):
    """The job failed, or was cancelled."""

    def __init__(self, job: Job) -> None:
        if error := job.error:
            super().__init__(error.problems or [Problem(code=error.code, message=error.message)])
        else:
            super().__init__([Problem(code="cancelled", message=f"Job {job.id} was cancelled.")])
        self.job = job
        self.args = (job,)
