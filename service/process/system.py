"""What a serving process asks of the operating system."""

import signal
import sys
from contextlib import suppress

MOST_FILES = 1 << 20  # a container's hard limit may be a billion, and on macOS it is infinite


def exit_on_signals() -> None:
    """With 0, also when uvicorn raises the signal again after the drain. By default PID 1 ignores SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))


def allow_more_sockets() -> int | None:
    """The limit on open files, once raised. The usual 1,024 would come long before --max-streams."""
    if sys.platform == "win32":
        return None
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, wanted = (
        MOST_FILES if limit == resource.RLIM_INFINITY else min(limit, MOST_FILES) for limit in limits
    )
    while wanted > soft:
        with suppress(ValueError, OSError):  # macOS has a ceiling of its own
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, limits[1]))
            return wanted
        wanted //= 2
    return soft
