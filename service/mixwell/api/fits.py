"""The route that checks a fit without queueing it."""

from typing import Annotated

from fastapi import APIRouter

from mixwell.api.context import Caller
from mixwell.api.errors import responses
from mixwell.api.submission import body_of
from mixwell.kinds import KINDS
from mixwell.planning.fits import prepare_fit
from mixwell.schemas.fits import FitCheck, FitSubmission
from mixwell.store.holdings import Holdings

router = APIRouter(prefix="/fits", tags=["fits"])


@router.post("/check", responses=responses(400, 404, 413))
async def check_fit(
    caller: Caller, request: Annotated[FitSubmission, body_of(KINDS["fit"])]
) -> FitCheck:
    """The request with every default resolved, or the errors that a fit would give.

    Nothing is queued.
    """
    return await caller.compute(_resolved, request)


def _resolved(holdings: Holdings, request: FitSubmission) -> FitCheck:
    prepared = prepare_fit(request, holdings.sources())
    return FitCheck(request=prepared.request, warnings=prepared.warnings)
