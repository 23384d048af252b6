"""One JSON object a line on stderr. A thread does the writing, so a slow reader holds up no request.

Through `logging` and its `QueueHandler`, a turn under load takes a fifth more CPU.
"""

import atexit
import logging
import os
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

import orjson

FLUSH_SECONDS = 0.1
LINES_PER_WRITE = 16  # under a pipe's atomic size, so that workers do not split each other's lines

_backlog: deque[bytes] = deque(maxlen=20_000)


def log(event: str, level: str = "info", **fields: object) -> None:
    """Never pass users' text, keys or dialog ids: whoever knows an id can read the dialog."""
    line = {"time": datetime.now(UTC), "level": level, "event": event, **fields}
    _backlog.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def log_failure(error: BaseException, **fields: object) -> None:
    """Leaves out the exception's message, which may quote a user."""
    stack = [f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)]
    log("failure", "error", exception=type(error).__name__, stack=stack, **fields)


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)
    logging.captureWarnings(True)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bad forms
    threading.Thread(target=_keep_flushing, name="log", daemon=True).start()
    atexit.register(flush)


def flush() -> None:
    with suppress(OSError, IndexError):  # a full disk; another thread took the last line
        while _backlog:
            lines = [_backlog.popleft() for _ in range(min(len(_backlog), LINES_PER_WRITE))]
            os.write(sys.stderr.fileno(), b"".join(lines))


def _keep_flushing() -> None:
    while True:
        time.sleep(FLUSH_SECONDS)
        flush()


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            log_failure(record.exc_info[1], logger=record.name)
        else:
            log("library", record.levelname.lower(), logger=record.name, message=record.getMessage())
