"""Several workers on one socket. A worker that dies is replaced.

uvicorn's supervisor runs only its stock server, which closes streams before their last reply.
"""

import multiprocessing
import os
import signal
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from threading import Thread

from prometheus_client.multiprocess import mark_process_dead

from deixis.models.errors import SetupError
from deixis.service import logs
from deixis.service.process.system import exit_on_signals
from deixis.service.settings import Settings

SPAWN = multiprocessing.get_context("spawn")  # a fork would copy the log thread's locks, held or not


def supervise(settings: Settings, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    logs.start_logging()
    workers: dict[Connection, BaseProcess] = {}  # each end of a pipe sees the other's process die

    def start() -> Connection:
        pipe, far_end = SPAWN.Pipe()
        with far_end:
            workers[pipe] = SPAWN.Process(target=_work, args=(settings, listener, far_end))
            workers[pipe].start()
        return pipe

    with tempfile.TemporaryDirectory(prefix="deixis-metrics-") as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        try:
            on_ready(max(map(_await_report, [start() for _ in range(settings.workers)])))
            while ended := wait(workers):
                dead = workers.pop(next(pipe for pipe in workers if pipe in ended))
                dead.join()
                mark_process_dead(dead.pid)  # type: ignore[no-untyped-call]
                logs.log("worker_died", "error", pid=dead.pid, exit_code=dead.exitcode)
                _await_report(start())
        finally:
            listener.close()
            for pipe in workers:
                pipe.close()
            for worker in multiprocessing.active_children():
                worker.join()


def _await_report(pipe: Connection) -> str:
    """What a worker serves, once it is ready."""
    try:
        outcome: str | SetupError = pipe.recv()
    except EOFError:
        raise SetupError("a worker died while it was starting") from None
    if isinstance(outcome, SetupError):
        raise outcome
    return outcome


def _work(settings: Settings, listener: socket.socket, pipe: Connection) -> None:
    exit_on_signals()
    Thread(target=_stop_when_closed, args=(pipe,), daemon=True).start()
    from deixis.service.process.worker import run_worker  # here, so that the supervisor stays small

    try:
        run_worker(settings, listener, pipe.send)
    except SetupError as error:
        with suppress(BrokenPipeError):  # another worker has said it first
            pipe.send(error)


def _stop_when_closed(pipe: Connection) -> None:
    """The supervisor is stopping, or dead. On Windows a signal from it would leave no time to drain."""
    wait([pipe])
    signal.raise_signal(signal.SIGTERM)
