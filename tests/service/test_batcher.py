"""Whenever items arrive, each gets its own result, in batches within the limits."""

import asyncio
from random import Random

import pytest

from service.batcher import Batcher

MAX_SIZE = 4


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("seed", range(20))
def test_any_arrivals(seed, lanes):
    rng, under_way, starts = Random(seed), [], []

    async def dawdle(most):
        for _ in range(rng.randint(0, most)):
            await asyncio.sleep(0)

    async def run(items):
        starts.append((len(under_way), len(items)))
        under_way.append(items)
        await dawdle(8)
        under_way.remove(items)
        return [-item for item in items]

    async def client(batcher, items):
        for item in items:
            await dawdle(6)
            assert await batcher.submit(item) == -item

    async def crowd():
        batcher = Batcher("test", run, MAX_SIZE, lanes)
        clients = (client(batcher, range(100 * n, 100 * n + rng.randint(1, 30))) for n in range(seed + 1))
        await asyncio.wait_for(asyncio.gather(*clients), 30)

    asyncio.run(crowd())
    assert all(others < lanes and size <= MAX_SIZE for others, size in starts)
    assert {size for others, size in starts if others} <= {MAX_SIZE}
    if seed >= 15:
        assert max(others for others, _ in starts) == lanes - 1
