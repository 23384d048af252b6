"""Which failures are tried again, and how soon."""

import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from deixis.errors import RefusedError, UnreachableError
from deixis.transport import BROKEN_LINK, Transport

Result = TypeVar("Result")

FIRST_PAUSE = 0.05
LONGEST_PAUSE = 1.0


async def keep_trying(transport: Transport, attempt: Callable[[], Awaitable[Result]]) -> Result:
    """The first retry is immediate: it mostly follows a connection that was closed while idle."""
    deadline, backoff = None, 0.0
    while True:
        pause = backoff * random.uniform(0.5, 1)
        try:
            return await attempt()
        except RefusedError as error:
            if not error.may_pass:
                raise
            failure: Exception = error
            pause = max(pause, error.retry_after)
        except BROKEN_LINK as error:
            failure = UnreachableError(f"no reply from {transport.url} ({error!r}); is `deixis serve` up?")
            failure.__cause__ = error
        deadline = deadline or time.monotonic() + transport.retry_for
        if time.monotonic() + pause >= deadline:
            raise failure
        await transport.sleep(pause)
        backoff = min(max(2 * backoff, FIRST_PAUSE), LONGEST_PAUSE)
