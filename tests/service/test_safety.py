"""Safe by default: keys, origins, and what is kept or logged."""

import re
import shutil

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from deixis.models.bundle import Bundle
from tests.service.processes import run_deixis, wait_until
from tests.service.talk import QUESTIONS, TABLE, Stream, ask, create, post_question, refusal, sample_image

STRANGER = "https://stranger.invalid"


def handshake_status(url, **options):
    try:
        with Stream(url, **options):
            return 101
    except InvalidStatus as error:
        return error.response.status_code


def test_it_listens_on_loopback(server):
    assert "at http://127.0.0.1:" in server.log()


def test_another_address_makes_a_key_keeps_it_and_asks_for_it(start_server):
    server = start_server("--host", "0.0.0.0")
    key = re.search(r"API key: (\S{32,})", server.log())[1]
    assert (server.data_dir / "api-key").stat().st_mode & 0o777 == 0o600
    server.restart()
    for path in ("/v1/models", "/metrics", "/v1/dialogs/d", "/anything"):
        assert refusal(server.http.get(path, headers={"Authorization": "Bearer no"})) == (401, "unauthorized")
    assert refusal(post_question(server.http, "/v1/dialogs/d", QUESTIONS[0])) == (401, "unauthorized")
    for path in ("/healthz", "/readyz", "/", "/v1/samples", "/docs", "/openapi.json"):
        assert server.http.get(path).status_code == 200
    assert server.http.get("/playground/%2e%2e/settings.py").status_code == 404
    bearer = {"Authorization": f"Bearer {key}"}
    assert server.http.get("/v1/models", headers=bearer).status_code == 200
    assert handshake_status(server.ws_url) == 401
    assert handshake_status(server.ws_url, subprotocols=["bearer", "no"]) == 401
    assert handshake_status(server.ws_url, additional_headers=bearer) == 101
    with Stream(server.ws_url, subprotocols=["bearer", key]) as stream:
        assert stream.socket.subprotocol == "bearer"


def test_replicas_do_not_make_up_keys(tmp_path):
    run = run_deixis("serve", "--host", "0.0.0.0", "--port", 0, "--store", f"unix://{tmp_path}/redis")
    assert (run.returncode, run.stderr) == (
        1,
        "deixis: replicas must share one API key: set DEIXIS_API_KEY\n",
    )


@pytest.mark.parametrize("origin", [STRANGER, "null", "http://127.0.0.1:1"])
def test_pages_from_other_origins_are_refused(server, origin):
    dialog, headers = create(server.http), {"Origin": origin, "Content-Type": "text/plain"}
    for path, body in (("/v1/dialogs", {"scene": TABLE}), (f"{dialog}/turns", {"question": QUESTIONS[0]})):
        assert refusal(server.http.post(path, json=body, headers=headers)) == (403, "forbidden_origin")
    assert handshake_status(server.ws_url, origin=origin) == 403
    assert handshake_status(server.ws_url, origin=server.url) == 101


def test_a_page_cannot_pass_as_local_by_its_name(server):
    rebound = {"Host": "stranger.invalid:8000", "Origin": "http://stranger.invalid:8000"}
    assert refusal(server.http.get("/v1/models", headers=rebound)) == (403, "forbidden_host")
    for host in ("localhost:8000", "[::1]:8000", "upstream"):
        assert server.http.get("/v1/models", headers={"Host": host}).status_code == 200


def test_an_allowed_origin_may_call(start_server):
    page = "http://localhost:3000"
    server = start_server(
        env={"DEIXIS_ALLOW_ORIGIN": f"https://app.invalid, {page}/", "DEIXIS_API_KEY": "k/="}
    )
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = httpx.options(f"{server.url}/v1/dialogs", headers={"Origin": page, **asking})
    reply = server.http.post(f"{create(server.http)}/turns", json={"question": "?"}, headers={"Origin": page})
    assert (preflight.status_code, reply.status_code) == (200, 422)
    assert (
        preflight.headers["Access-Control-Allow-Origin"]
        == reply.headers["Access-Control-Allow-Origin"]
        == page
    )
    assert refusal(server.http.options("/v1/dialogs", headers={"Origin": STRANGER, **asking}))[0] == 403
    assert handshake_status(server.ws_url, origin=page, subprotocols=["bearer", "k%2F%3D"]) == 101


def test_no_text_or_id_is_logged_and_no_image_is_stored(server, stream):
    image = sample_image()
    id = server.http.post("/v1/dialogs", files={"image": image}, data={"caption": "xyzzy"}).json()["id"]
    assert re.fullmatch("[0-9a-f]{32}", id)
    ask(server.http, f"/v1/dialogs/{id}", "What color is the xyzzy?")
    server.http.get("/xyzzy?xyzzy")
    server.http.post(
        "/v1/dialogs", content="xyzzy", headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    stream.hear("xyzzy")
    server.http.get(f"/v1/dialogs/{id}", headers={"X-Request-ID": "the-last"})
    wait_until(lambda: "the-last" in server.log())
    for public in (server.log(), server.http.get("/metrics").text):
        assert "xyzzy" not in public
        assert id not in public
    assert all(image[2000:2064] not in file.read_bytes() for file in server.data_dir.iterdir())
    assert (server.data_dir / "dialogs.sqlite3").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("file", "damage", "cause", "workers"),
    [
        ("step.onnx", lambda content: content[:-1], "step.onnx is damaged", 1),
        ("manifest.json", lambda content: content.replace(b'"format": 1', b'"format": 2'), "format 2", 2),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused_by_name(tmp_path, file, damage, cause, workers):
    folder = shutil.copytree(Bundle.open("pento-de").folder, tmp_path / "mine")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    run = run_deixis("serve", "--port", 0, "--data-dir", tmp_path, "--bundle", folder, "--workers", workers)
    [line] = run.stderr.splitlines()
    assert run.returncode == 1
    assert str(folder) in line
    assert cause in line
