"""Several workers on one socket. A worker that dies is replaced."""

import multiprocessing
import os
import signal
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from prometheus_client.multiprocess import mark_process_dead

from deixis.models.errors import SetupError
from deixis.service import logs
from deixis.service.settings import Settings

SPAWN = multiprocessing.get_context("spawn")  # a fork would copy the log thread's locks, held or not


def supervise(settings: Settings, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    logs.start_logging()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers: list[BaseProcess] = []

    def start(count: int) -> str:
        """Returns when the new workers are ready, with what they serve."""
        reports = []
        for _ in range(count):
            report, reporter = SPAWN.Pipe(duplex=False)
            worker = SPAWN.Process(target=_work, args=(settings, listener, reporter))
            worker.start()
            workers.append(worker)
            reports.append(report)
            reporter.close()
        return max(map(_await_report, reports))

    with tempfile.TemporaryDirectory(prefix="deixis-metrics-") as metrics, suppress(KeyboardInterrupt):
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        try:
            on_ready(start(settings.workers))
            while ended := wait([worker.sentinel for worker in workers]):
                for worker in [worker for worker in workers if worker.sentinel in ended]:
                    worker.join()
                    workers.remove(worker)
                    mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]
                    logs.log("worker_died", "error", pid=worker.pid, exit_code=worker.exitcode)
                start(len(ended))
        finally:
            listener.close()
            for worker in workers:
                worker.terminate()
            for worker in workers:
                worker.join()


def _await_report(report: Connection) -> str:
    try:
        outcome: str | SetupError = report.recv()
    except EOFError:
        raise SetupError("a worker died while it was starting") from None
    if isinstance(outcome, SetupError):
        raise outcome
    return outcome


def _work(settings: Settings, listener: socket.socket, reporter: Connection) -> None:
    with suppress(KeyboardInterrupt):
        from deixis.service.process.worker import run_worker  # here, so that the supervisor stays small

        try:
            run_worker(settings, listener, reporter.send)
        except SetupError as error:
            reporter.send(error)
