"""`deixis serve`: take the port, settle the key, and start the workers."""

import errno
import os
import re
import secrets
import socket
import sys
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

from deixis.models.errors import SetupError
from deixis.service.logs import log
from deixis.service.process.system import allow_more_sockets, exit_on_signals
from deixis.service.settings import Settings

BACKLOG = 2048
ORIGIN = re.compile(r"\*|null|[a-z][a-z\d+.-]*://[^/*]+")


def serve(settings: Settings) -> None:
    for origin in settings.origins:
        if not ORIGIN.fullmatch(origin):
            raise SetupError(f"--allow-origin {origin}: write an origin, such as http://localhost:3000, or *")
    exit_on_signals()
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # numpy would start one for each core, whatever the quota
    open_files = allow_more_sockets()
    listener = listen(settings)
    address, port = listener.getsockname()[:2]
    settings = replace(settings, api_key=settings.api_key.strip(), data_dir=settings.data_dir.expanduser())
    if not settings.api_key and not ip_address(address).is_loopback:
        if settings.uses_redis:
            raise SetupError("replicas must share one API key: set DEIXIS_API_KEY")
        key_file = settings.data_dir / "api-key"
        settings = replace(settings, api_key=_own_key(key_file))
        print(f"API key: {settings.api_key} (kept in {key_file}; DEIXIS_API_KEY overrides it)", flush=True)

    def announce(models: str) -> None:
        host = f"[{address}]" if ":" in address else address
        print(f"Deixis is serving {models} at http://{host}:{port}{settings.prefix}/", flush=True)
        if open_files is not None and open_files <= settings.max_streams:
            log("few_open_files", "warning", limit=open_files, max_streams=settings.max_streams)

    if settings.workers == 1:
        from deixis.service.process.worker import run_worker as run
    else:
        from deixis.service.process.supervisor import supervise as run
    run(settings, listener, announce)


def listen(settings: Settings) -> socket.socket:
    """Before the models load, so that a busy port fails at once. Early callers wait in the backlog."""
    host, port = settings.host.strip("[]"), settings.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            advice = f"stop the program that has it, or choose another, such as --port {port % 65535 + 1}"
            raise SetupError(f"port {port} is in use: {advice}") from None
        raise SetupError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # for its connections: only uvloop would
    if sys.platform == "linux":  # drops a client that has stopped reading, and the replies that wait for it
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, settings.request_seconds * 1000)
    return listener


def _own_key(file: Path) -> str:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        if not file.read_text().strip():
            file.write_text(secrets.token_hex(24) + "\n")
        return file.read_text().strip()
    except OSError as error:
        raise SetupError(f"cannot keep an API key in {file}: {error.strerror}; set DEIXIS_API_KEY") from None
