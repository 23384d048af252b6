"""Ordinary clients, and the places where a server is ordinarily run."""

import json
import re
import resource
import socket
import subprocess
import time
from http.client import HTTPResponse

import httpx
import psutil
import pytest

from deixis.service.process import launch, system
from deixis.service.settings import Settings
from tests.service.processes import (
    DEIXIS,
    PATIENCE,
    ROOT,
    Nginx,
    environment,
    free_port,
    run_deixis,
    wait_until,
)
from tests.service.talk import ANSWERS, QUESTIONS, Stream, ask, create, sample_image

H2C = b"Connection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAEAAEAA\r\nUpgrade: h2c\r\n"


@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_of_http2_is_ignored_wherever_the_packets_end(server, chunked):
    dialog, body = create(server.http), json.dumps({"question": QUESTIONS[0]}).encode()
    rest = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    if chunked:
        rest = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    request = b"POST /%s/turns HTTP/1.1\r\n%s%s" % (dialog.encode(), H2C, rest)
    cuts = range(request.index(b"\r\nUpgrade"), request.index(body) + 2)
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for cut in (len(request), *cuts):
            connection.sendall(request[:cut])
            time.sleep(0.003)
            connection.sendall(request[cut:])
            reply = HTTPResponse(connection)
            reply.begin()
            assert json.load(reply)["answer"] == ANSWERS[0]


def test_a_body_that_looks_like_an_upgrade_is_left_alone(server):
    caption = "a cube\r\nUpgrade: h2c\r\n\r\nthere"
    files = {"image": sample_image()}
    id = server.http.post("/v1/dialogs", files=files, data={"caption": caption}).json()["id"]
    assert server.http.get(f"/v1/dialogs/{id}").json()["caption"] == caption


def test_the_standard_event_loop_and_wrong_media_types(start_server, tmp_path):
    """As on Windows, whose registry often calls .js text (starlette 829)."""
    (tmp_path / "sitecustomize.py").write_text(
        "import mimetypes, sys\nsys.modules['uvloop'] = None\nmimetypes.add_type('text/plain', '.js')"
    )
    server = start_server(env={"PYTHONPATH": tmp_path})
    assert not any("uvloop" in mapped.path for mapped in psutil.Process(server.process.pid).memory_maps())
    assert server.http.get("/playground/main.js").headers["Content-Type"].startswith("text/javascript")
    assert ask(server.http, create(server.http), QUESTIONS[0])["answer"] == ANSWERS[0]
    with Stream(server.ws_url) as stream:
        stream.start()
        assert stream.hear("the red cube")["best"] == "a"
    assert server.stop() == 0


def test_replies_do_not_wait_for_acknowledgements():
    """Else, on the standard event loop, each body follows its head after 40 ms."""
    with launch.listen(Settings(port=0)) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_the_variables_of_a_kubernetes_service_are_not_settings():
    address = "tcp://127.0.0.1:80"
    links = {"DEIXIS_PORT": address, "DEIXIS_PORT_80_TCP": address, "DEIXIS_SERVICE_HOST": "127.0.0.1"}
    run = run_deixis("serve", "--allow-origin", "nonsense", env=links)  # refused once all options are read
    assert run.stderr.startswith("deixis: --allow-origin nonsense")


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_is_handled_while_the_models_load(tmp_path, workers):
    """PID 1 never gets a signal that it does not handle."""
    port = free_port()
    command = [*DEIXIS, "serve", "--port", str(port), "--data-dir", tmp_path, "--workers", str(workers)]
    with subprocess.Popen(command, cwd=ROOT, env=environment()) as process, socket.socket() as probe:
        try:
            wait_until(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("soft", "hard", "ceiling", "expected"),
    [
        (1024, 20_000, 20_000, 20_000),
        (1024, 2**30, 2**30, 2**20),
        (256, resource.RLIM_INFINITY, 24_576, 16_384),
        (4096, 4096, 4096, 4096),
    ],
)
def test_the_limit_on_open_files_is_raised_as_far_as_makes_sense(monkeypatch, soft, hard, ceiling, expected):
    limits = [soft, hard]

    def set_limits(_, wanted):
        if not 0 < wanted[0] <= ceiling:
            raise ValueError("current limit exceeds maximum limit")
        limits[:] = wanted

    monkeypatch.setattr(resource, "getrlimit", lambda _: tuple(limits))
    monkeypatch.setattr(resource, "setrlimit", set_limits)
    assert (system.allow_more_sockets(), limits) == (expected, [expected, hard])


def test_nginx_has_room_for_the_replicas_streams():
    config = (ROOT / "deploy/nginx.conf").read_text()
    needed = 2 * config.count("server deixis-") * Settings().max_streams
    [files] = re.findall(r"nofile: (\d+)", (ROOT / "deploy/compose.yaml").read_text())
    for name in ("worker_connections", "worker_rlimit_nofile"):
        assert needed < int(re.search(rf"{name} (\d+)", config)[1]) <= int(files)


def test_nginx_passes_on_what_a_replica_would_take(server, tmp_path):
    with Nginx(tmp_path, [server, server]) as nginx:
        url = f"{nginx.url}/deixis/nothing"
        reply = httpx.get(url, headers={"X-Request-ID": "mine", "Cookie": "a" * 30_000}, trust_env=False)
        assert (reply.status_code, reply.headers["X-Request-ID"]) == (404, "mine")
        assert httpx.get(url, trust_env=False).headers["X-Request-ID"]
