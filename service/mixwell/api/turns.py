"""A few places that owners take turns at."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """An owner gets a place only while holding fewer than are free, so nobody takes the last few.

    Of four places, one owner gets two, and two other owners one each. Owners who wait are served
    in rotation, however many requests each has waiting.
    """

    def __init__(self, places: int) -> None:
        self._places = places
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    def take_if_free(self, owner: str) -> bool:
        if is_free := self._held[owner] < self._places - self._held.total():
            self._held[owner] += 1
        return is_free

    async def take(self, owner: str) -> None:
        if self.take_if_free(owner):
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(owner, deque()).append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back(owner)
            raise

    def give_back(self, owner: str) -> None:
        self._held[owner] -= 1
        if owner in self._waiting:
            self._waiting[owner] = self._waiting.pop(owner)
        for other, line in self._waiting.items():
            while line and (line[0].cancelled() or self.take_if_free(other)):
                if not (turn := line.popleft()).cancelled():
                    turn.set_result(None)

    @asynccontextmanager
    async def taken(self, owner: str) -> AsyncIterator[None]:
        await self.take(owner)
        try:
            yield
        finally:
            self.give_back(owner)
