"""The dialog routes, with the shipped bundles."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest
from PIL import Image

from deixis.models.detector.image import FORMATS
from tests.service.talk import (
    ANSWERS,
    QUESTIONS,
    TABLE,
    ask,
    assert_same_turn,
    create,
    post_question,
    refusal,
    sample_image,
    thing,
    turns,
)

REPAINTED = {"objects": [*TABLE["objects"][1:], thing("a", 0.9, 0.9, "large yellow metal cube")]}


def test_questions_lean_on_earlier_turns(server):
    dialog = create(server.http)
    replies = [ask(server.http, dialog, question) for question in QUESTIONS]
    assert [reply["answer"] for reply in replies] == ANSWERS
    assert [reply["turn"] for reply in replies] == [1, 2, 3, 4, 5]
    assert [len(reply["history_attention"]) for reply in replies] == [1, 2, 3, 4, 5]
    assert replies[1]["objects"] == ["a"]
    assert turns(server.http, dialog) == [
        {"question": question, **reply} for question, reply in zip(QUESTIONS, replies, strict=True)
    ]


def test_the_examples_in_the_openapi_document_work(server):
    schemas = server.http.get("/openapi.json").json()["components"]["schemas"]
    dialog = create(server.http, **schemas["NewDialog"]["examples"][0])
    assert (
        ask(server.http, dialog, *schemas["Question"]["properties"]["question"]["examples"])["answer"]
        == "red"
    )


def test_a_dialog_is_read_back(server):
    record = server.http.get(create(server.http, caption="There is a blue sphere.")).json()
    assert (record["model"], record["caption"]) == ("clevr", "There is a blue sphere.")
    assert record["objects"] == TABLE["objects"]
    lifetime = datetime.fromisoformat(record["expires_at"]) - datetime.now(UTC)
    assert timedelta(hours=23) < lifetime <= timedelta(hours=24)


def test_a_question_can_refer_to_the_caption(server):
    dialog = create(server.http, caption="There is a sphere.")
    assert ask(server.http, dialog, "What is its color?")["answer"] == "blue"


def test_every_way_to_send_an_image_gives_the_same_objects(server):
    image = sample_image()
    encoded = base64.b64encode(image).decode()
    ways = [
        {"files": {"image": ("scene.png", image)}, "data": {"caption": "", "model": "clevr"}},
        {"json": {"image": encoded}},
        {"json": {"image": f"data:image/png;base64,{encoded}"}},
        {"json": {"image": base64.encodebytes(image).decode()}},
        {"json": {"image": base64.urlsafe_b64encode(image).decode().rstrip("=")}},
        {"content": image, "headers": {"Content-Type": "image/png"}},
    ]
    first, *others = [server.http.post("/v1/dialogs", **way).json() for way in ways]
    assert all(other["objects"] == first["objects"] for other in others)
    assert all(len(entry["box"]) == 4 for entry in first["objects"])
    count = ask(server.http, f"/v1/dialogs/{first['id']}", "How many objects are there?")
    assert count["answer"] == str(len(first["objects"]))


def test_what_was_said_of_an_object_follows_it_into_a_new_scene(server):
    dialog = create(server.http)
    ask(server.http, dialog, "What is the size of the cube?")
    assert server.http.put(f"{dialog}/scene", json=REPAINTED).json()["objects"] == REPAINTED["objects"]
    assert ask(server.http, dialog, "What is its color?")["answer"] == "yellow"
    assert server.http.put(f"{dialog}/scene", json={"objects": []}).status_code == 200
    assert server.http.get(dialog).json()["objects"] == []


def test_a_declined_question_is_not_stored(server):
    dialog = create(server.http)
    reply = ask(server.http, dialog, "What color is the brown cone next to the moon?")
    assert (reply["turn"], reply["answer"]) == (None, None)
    assert reply["declined"]["message"]
    assert turns(server.http, dialog) == []


def test_undo_takes_back_only_the_last_turn(server):
    dialog = create(server.http)
    expected = [ask(server.http, dialog, question) for question in QUESTIONS[:3]]
    assert refusal(server.http.delete(f"{dialog}/turns/2")) == (409, "not_last_turn")
    assert server.http.delete(f"{dialog}/turns/3").status_code == 204
    assert refusal(server.http.delete(f"{dialog}/turns/3")) == (404, "unknown_turn")
    assert server.http.delete(f"{dialog}/turns/2").status_code == 204
    assert_same_turn(ask(server.http, dialog, QUESTIONS[1]), expected[1])


def test_a_deleted_dialog_is_gone(server):
    dialog = create(server.http)
    assert server.http.delete(dialog).status_code == 204
    for reply in (
        server.http.get(dialog),
        server.http.delete(dialog),
        post_question(server.http, dialog, "?"),
    ):
        assert refusal(reply) == (404, "unknown_dialog")


def test_replay_equals_the_cached_state(server, tight):
    def converse(http):
        dialog = create(http, caption="There is a green cylinder.")
        replies = [ask(http, dialog, question) for question in QUESTIONS[:3]]
        http.put(f"{dialog}/scene", json={"objects": TABLE["objects"][:2]})
        replies += [ask(http, dialog, question) for question in ("Wie spät ist es?", QUESTIONS[3])]
        http.put(f"{dialog}/scene", json=REPAINTED)
        return replies + [ask(http, dialog, question) for question in QUESTIONS[:2]]

    misses = server.metric("deixis_cache_misses_total")
    hits = tight.metric("deixis_cache_hits_total")
    for cached, replayed in zip(converse(server.http), converse(tight.http), strict=True):
        assert_same_turn(replayed, cached)
    assert server.metric("deixis_cache_misses_total") == misses
    assert tight.metric("deixis_cache_hits_total") == hits


def test_a_cached_turn_is_one_step(server):
    dialog = create(server.http)
    before = server.metric("deixis_batch_size_sum", queue="clevr")
    for question in QUESTIONS:
        ask(server.http, dialog, question)
    assert server.metric("deixis_batch_size_sum", queue="clevr") == before + len(QUESTIONS)


@pytest.mark.parametrize("which", ["server", "tight"])
def test_a_retried_question_adds_one_turn(request, which):
    http = request.getfixturevalue(which).http
    dialog = create(http)
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: ask(http, dialog, QUESTIONS[0], key="k"), range(6)))
    ask(http, dialog, QUESTIONS[1])
    assert replies == [ask(http, dialog, QUESTIONS[0], key="k")] * 6
    assert refusal(post_question(http, dialog, QUESTIONS[2], key="k")) == (422, "idempotency_key_reused")
    assert len(turns(http, dialog)) == 2


@pytest.mark.parametrize("which", ["server", "tight"])
def test_a_declined_question_is_declined_again_under_its_key(request, which):
    http = request.getfixturevalue(which).http
    dialog = create(http)
    first = ask(http, dialog, "What is its size?", key="k")
    assert first["declined"]
    ask(http, dialog, QUESTIONS[0])
    assert ask(http, dialog, "What is its size?", key="k") == first
    assert ask(http, dialog, "What is its size?", key="other")["turn"] == 2


def test_a_late_retry_does_not_bring_an_undone_turn_back(server):
    dialog = create(server.http)
    first = ask(server.http, dialog, QUESTIONS[0], key="k")
    server.http.delete(f"{dialog}/turns/1")
    assert ask(server.http, dialog, QUESTIONS[0], key="k") == first
    assert turns(server.http, dialog) == []


def test_a_retried_creation_gives_the_same_dialog(server):
    def post(**fields):
        return server.http.post(
            "/v1/dialogs", json={"scene": TABLE, **fields}, headers={"Idempotency-Key": "c"}
        )

    first, second = post(), post()
    assert (second.status_code, second.json()) == (201, first.json())
    assert refusal(post(caption="There is a cube.")) == (422, "idempotency_key_reused")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain"])
def test_requests_as_people_send_them(server, encoding, content_type):
    def post(path, body):
        content = json.dumps(body, indent=2).replace("\n", "\r\n").encode(encoding)
        return server.http.post(path, content=content, headers={"Content-Type": content_type}).json()

    objects = [thing(1, 0.2, 0.7, "Large Red Metal Cube"), thing(2, 0.6, 0.2, "small GREY matte ball")]
    dialog = post("/v1/dialogs", {"scene": {"objects": objects}})
    reply = post(f"/v1/dialogs/{dialog['id']}/turns", {"question": QUESTIONS[0]})
    assert (reply["answer"], reply["objects"]) == ("red", ["1"])


@pytest.mark.parametrize("kind", sorted({*FORMATS} - {"HEIF"}))
def test_a_bare_image_is_read_whatever_its_content_type(server, kind):
    Image.open(BytesIO(sample_image())).save(file := BytesIO(), kind)
    expected = server.http.post("/v1/dialogs", files={"image": file.getvalue()}).json()["objects"]
    for headers in ({"Content-Type": "application/octet-stream"}, {}):
        reply = server.http.post("/v1/dialogs", content=file.getvalue(), headers=headers)
        assert reply.json()["objects"] == expected


@pytest.mark.parametrize(
    ("request_", "status", "code", "cause"),
    [
        ({"content": b""}, 400, "bad_json", "JSON"),
        ({"content": b"{'scene': 1}"}, 400, "bad_json", "line 1, column 2"),
        ({"content": '{"caption": "grün", "x": NaN}'}, 400, "bad_json", "at 'NaN}'"),
        ({"content": '{"caption": "grün"}'.encode("latin-1")}, 400, "bad_json", "UTF-8"),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 400, "bad_form", "boundary"),
        ({"files": {"file": ("a.png", b"x")}}, 400, "bad_form", "'file'"),
        ({"json": []}, 422, "bad_request", "object"),
        ({"json": {}}, 422, "bad_request", "either"),
        ({"json": {"scene": TABLE, "image": "AAAA"}}, 422, "bad_request", "either"),
        ({"json": {"scene": TABLE, "captoin": "hello"}}, 422, "bad_request", "captoin"),
        ({"json": {"scene": TABLE, "model": "pento-de"}}, 422, "unknown_model", "clevr"),
        ({"json": {"scene": {"objects": []}}}, 422, "bad_scene", "at least one"),
        ({"json": {"scene": {"objects": [thing(1, 0, 0, "big pink metal cube")]}}}, 422, "bad_scene", "pink"),
        ({"json": {"image": "https://example.invalid/scene.png"}}, 422, "bad_image", "no URLs"),
        ({"files": {"image": ("a.png", b"not an image")}}, 422, "bad_image", "image"),
    ],
)
def test_a_bad_creation_names_its_cause(server, request_, status, code, cause):
    reply = server.http.post("/v1/dialogs", **request_)
    assert refusal(reply) == (status, code)
    assert cause in reply.json()["error"]["message"]


def test_bad_requests_change_nothing(server):
    http, dialog = server.http, create(server.http)
    ask(http, dialog, QUESTIONS[0])
    before = http.get(dialog).json()
    assert refusal(post_question(http, dialog, " ?")) == (422, "empty_question")
    assert refusal(post_question(http, dialog, "red " * 500)) == (422, "too_many_words")
    assert refusal(post_question(http, dialog, None)) == (422, "bad_request")
    assert refusal(http.put(f"{dialog}/scene", json={"objects": [{}]})) == (422, "bad_scene")
    assert refusal(http.delete(f"{dialog}/turns/last")) == (422, "bad_request")
    assert refusal(http.get(f"{dialog}/turns")) == (405, "method_not_allowed")
    assert refusal(http.get("/v2/dialogs")) == (404, "not_found")
    assert http.get(dialog).json() == before
    assert ask(http, dialog, QUESTIONS[1])["answer"] == ANSWERS[1]
