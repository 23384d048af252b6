"""A limit on a model's own computing, for a caller that must not be held up and can start again elsewhere."""

import math
from collections.abc import Callable
from contextvars import ContextVar
from time import thread_time
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

SECONDS = 0.01  # for one utterance; an ordinary one takes a fiftieth of that

_seconds: ContextVar[float] = ContextVar("patience", default=math.inf)


class OverdueError(Exception):
    """The work was given up, and has changed nothing."""


def impatiently(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    token = _seconds.set(SECONDS)
    try:
        return work(*arguments)
    finally:
        _seconds.reset(token)


class Deadline:
    """It starts when it is made, and never passes outside `impatiently`."""

    def __init__(self) -> None:
        self._end = thread_time() + _seconds.get()

    def check(self) -> None:
        if thread_time() > self._end:
            raise OverdueError
