"""Whenever items arrive, each gets its own result, in batches within the limits."""

import asyncio
from random import Random

import pytest

from deixis.service import camera
from deixis.service.batcher import Batcher

MAX_SIZE = 4


@pytest.mark.parametrize(("lanes", "least_share"), [(1, 1), (2, 1), (2, 2), (2, MAX_SIZE)])
@pytest.mark.parametrize("seed", range(20))
def test_any_arrivals(seed, lanes, least_share):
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
        batcher = Batcher("test", run, MAX_SIZE, lanes, least_share)
        clients = (client(batcher, range(100 * n, 100 * n + rng.randint(1, 30))) for n in range(seed + 1))
        await asyncio.wait_for(asyncio.gather(*clients), 30)

    asyncio.run(crowd())
    assert all(others < lanes and size <= MAX_SIZE for others, size in starts)
    assert {size for others, size in starts if others} <= set(range(least_share, MAX_SIZE + 1))
    if seed >= 15:
        assert max(others for others, _ in starts) == lanes - 1


@pytest.mark.parametrize(("clients", "size"), [(2, 1), (6, 3), (24, 12), (64, 32), (200, 32)])
def test_a_crowd_of_any_size_keeps_both_lanes_busy(clients, size):
    starts, under_way, model = [], [], asyncio.Lock()

    async def run(items):
        starts.append((len(under_way), len(items)))
        under_way.append(items)
        async with model:
            for _ in range(10):
                await asyncio.sleep(0)
        under_way.remove(items)
        return items

    async def client(batcher):
        while len(starts) < 30:
            await batcher.submit(0)

    async def crowd():
        batcher = Batcher("test", run, 32, lanes=2)
        await asyncio.gather(*(client(batcher) for _ in range(clients)))

    asyncio.run(crowd())
    assert starts[:30] == [(0, size), *[(1, size)] * 29]


def test_a_batch_is_whatever_waits_now_and_its_failure_is_its_own():
    batches = []

    async def invert(numbers):
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def submit():
        batcher = Batcher("test", invert, max_size=2)
        together = await asyncio.gather(*map(batcher.submit, [1, 2, 0, 0, 4]), return_exceptions=True)
        return together + await asyncio.gather(*map(batcher.submit, [8, 10]))

    results = asyncio.run(submit())
    assert batches == [[1, 2], [0, 0], [4], [8, 10]]
    assert results[:2] + results[4:] == [1, 0.5, 0.25, 0.125, 0.1]
    assert isinstance(results[2], ZeroDivisionError)


def test_a_word_passes_a_backlog_of_frames(monkeypatch):
    monkeypatch.setattr(camera, "GIVING_WAY_SECONDS", 60)
    done = []

    async def frame(queue):
        await queue.submit(None)
        done.append("frame")

    async def word():
        for _ in range(camera.WORD_STEPS + 1):
            await asyncio.sleep(0)
        done.append("word")

    async def crowd():
        queue = camera.frame_queue()
        await asyncio.gather(*(frame(queue) for _ in range(100)), word())

    asyncio.run(crowd())
    assert len(done) == 101 and done.index("word") <= camera.FRAMES_AT_ONCE
