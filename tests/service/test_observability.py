"""Probes, metrics and logs, and the batching that they report."""

from pathlib import Path

from deixis.schemas import ModelList
from tests.service.processes import wait_until
from tests.service.talk import QUESTIONS, Stream, ask, create, post_question


def test_the_probes_and_the_models(server):
    assert server.http.get("/healthz").status_code == server.http.get("/readyz").status_code == 200
    models = ModelList.model_validate_json(server.http.get("/v1/models").content).models
    assert {model.name: model.kind for model in models} == {
        "clevr": "dialog",
        "cam-mac": "dialog",
        "open-en": "dialog",
        "clevr-en": "resolver",
        "pento-de": "resolver",
    }
    [ready] = wait_until(lambda: server.events("ready"))
    assert {model.device for model in models} == {ready["device"]}
    assert (ready["device"] == "cpu") == bool(ready["why_not_cuda"])


def test_serving_does_not_load_torch(server):
    assert "libtorch" not in Path(f"/proc/{server.process.pid}/maps").read_text()


def test_metrics_count_what_happened(start_server):
    server = start_server()
    dialog = create(server.http)
    for question in (*QUESTIONS[:2], "What color is the brown cone next to the moon?"):
        ask(server.http, dialog, question)
    post_question(server.http, dialog, "")
    with Stream(server.ws_url) as stream:
        stream.start()
        stream.play("+1:red")
        assert server.metric("deixis_open_streams") == 1
    assert server.metric("deixis_request_seconds_count", route="/v1/dialogs/{id}/turns", status="200") == 3
    assert server.metric("deixis_request_seconds_count", route="/v1/dialogs", status="201") == 1
    assert server.metric("deixis_frame_seconds_count") == 2
    assert server.metric("deixis_queue_wait_seconds_count", queue="clevr") == 3
    assert server.metric("deixis_cache_hits_total") == 3
    assert server.metric("deixis_declines_total") == 1
    assert server.metric("deixis_errors_total", code="empty_question") == 1


def test_a_request_is_logged_under_its_id(server):
    assert server.http.get("/healthz", headers={"X-Request-ID": "mine"}).headers["X-Request-ID"] == "mine"
    id = server.http.get("/v1/dialogs/d", headers={"X-Request-ID": 'odd "one"'}).headers["X-Request-ID"]
    [line] = wait_until(lambda: [line for line in server.events("request") if line["request_id"] == id])
    assert "odd" not in id
    assert (line["method"], line["route"], line["status"]) == ("GET", "/v1/dialogs/{id}", 404)
