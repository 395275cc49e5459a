import asyncio

from mixwell.api.turns import Turns


def test_nobody_gets_the_last_places():
    turns = Turns(4)
    assert [owner for owner in "aaabbccd" if turns.take_if_free(owner)] == list("aabc")


def test_owners_who_wait_are_served_in_rotation_and_those_who_left_are_not():
    async def served():
        turns, order = Turns(1), []

        async def visit(owner):
            async with turns.taken(owner):
                order.append(owner)
                await asyncio.sleep(0)

        await turns.take("a")
        visits = [asyncio.create_task(visit(owner)) for owner in "aaaxbb"]
        await asyncio.sleep(0)
        visits[3].cancel()
        turns.give_back("a")
        await asyncio.wait(visits)
        return "".join(order), turns.take_if_free("c")

    assert asyncio.run(served()) == ("babaa", True)
