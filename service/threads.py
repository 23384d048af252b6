"""Keeping one client's large input from holding up the event loop, which all clients share."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

LARGE = 4096
"""In characters. Any less is read within a few milliseconds, and mostly quicker than a thread wakes."""
PIECE = 1 << 16

_threads = ThreadPoolExecutor(8, "large inputs")


async def run_by_size(size: int, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Run `work`, whose time grows with `size`: at once if that is small, and else in a thread."""
    return work(*arguments) if size < LARGE else await in_thread(work, *arguments)


def in_thread(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Awaitable[Result]:
    return asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)


def pieces(text: bytes, start: int = 0) -> Iterator[bytes]:
    """A thread gives way only between calls into C, so a huge text goes through them in pieces."""
    return (text[at : at + PIECE] for at in range(start, len(text), PIECE))
