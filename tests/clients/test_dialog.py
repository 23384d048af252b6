import asyncio
from io import BufferedReader, BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image

from deixis import AsyncClient, Client, RefusedError
from tests.service.talk import ANSWERS, QUESTIONS, TABLE, sample_image


def test_a_dialog_from_start_to_end(client):
    dialog = client.create_dialog(TABLE, caption="There is a red cube.")
    assert [dialog.ask(question).answer for question in QUESTIONS[:2]] == ANSWERS[:2]
    dialog.undo()
    dialog.set_scene(TABLE["objects"][:2])
    reopened = client.open_dialog(dialog.id)
    assert [thing["id"] for thing in reopened.objects] == ["a", "b"]
    assert reopened.objects == dialog.objects
    assert [turn.question for turn in reopened.read().turns] == QUESTIONS[:1]
    dialog.delete()
    with pytest.raises(RefusedError) as refusal:
        dialog.delete()
    assert (refusal.value.status, refusal.value.code) == (404, "unknown_dialog")


def test_the_async_client_asks_and_listens(server):
    async def talk():
        async with AsyncClient(server.url) as client:
            dialog = await client.create_dialog(TABLE)
            asked = await dialog.ask(QUESTIONS[0])
            async with dialog.stream() as stream:
                await stream.hypothesis(QUESTIONS[1])
                return asked, await stream.end()

    assert [(reply.turn, reply.answer) for reply in asyncio.run(talk())] == [(1, "red"), (2, "large")]


def test_an_image_is_bytes_or_a_path(client, tmp_path):
    (path := tmp_path / "scène 1.png").write_bytes(sample_image())
    dialogs = [
        client.create_dialog(image=image, caption="Größe") for image in (sample_image(), path, str(path))
    ]
    assert dialogs[0].objects
    assert dialogs[0].objects == dialogs[1].objects == dialogs[2].objects
    assert dialogs[0].read().caption == "Größe"


def test_an_image_is_an_open_file_a_pil_image_or_an_array(client):
    expected, image = client.create_dialog(image=sample_image()).objects, Image.open(BytesIO(sample_image()))
    pixels, sideways = np.asarray(image.convert("RGB")), image.rotate(90, expand=True)
    sideways.getexif()[ExifTags.Base.Orientation] = 6
    (written := BytesIO()).write(sample_image())
    files = [written, BufferedReader(BytesIO(sample_image())), memoryview(sample_image())]
    for given in [*files, image, sideways, image.convert("RGBA"), pixels, pixels.transpose(2, 0, 1) / 255]:
        assert client.create_dialog(given).objects == expected
    large = client.create_dialog(image=image.resize((image.width * 4, image.height * 4)))
    assert sorted(thing["color"] for thing in large.objects) == sorted(thing["color"] for thing in expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.zeros((2, 48, 64, 3))}, "has the shape"),
        ({"image": np.full((48, 64, 3), -0.4)}, "values from 0 to 1"),
        ({"image": 7}, "not int"),
        ({"scene": b'\xef\xbb\xbf\n{"objects": []}'}, "json.load"),
        ({"scene": object()}, "scene_from"),
        ({"scene": TABLE, "labels": ["cube"]}, "labels go with an image"),
        ({"scene": TABLE, "image": b""}, "either"),
    ],
)
def test_what_is_no_scene_or_image_is_named(client, arguments, message):
    with pytest.raises(ValueError, match=message):
        client.create_dialog(**arguments)


def test_a_whole_scene_may_be_made_of_numpy_values(client):
    cup = {
        "id": np.int64(7),
        "label": {np.str_("cup"): np.float32(1)},
        "box": np.arange(4.0) * 9,
        "full": np.True_,
    }
    labels = {np.int64(0): np.str_("cup")}
    dialog = client.create_dialog({"objects": [cup], "width": np.int32(64), "labels": labels})
    assert dialog.objects == [{"id": "7", "label": {"cup": 1}, "box": [0, 9, 18, 27], "full": True}]
    dialog.set_scene({"objects": np.array([cup]), "labels": labels.values()})
    assert dialog.ask("Is there a dog?").declined.code == "cannot_see"


def test_a_lost_reply_never_does_a_thing_twice(link):
    with Client(link.url) as client:
        link.lose = b"201 Created"
        dialog = client.create_dialog(TABLE)
        link.lose = b"200 OK"
        assert dialog.ask(QUESTIONS[0]).turn == 1
        with dialog.stream() as stream:
            stream.hypothesis(QUESTIONS[1])
            link.lose = b'"final":true'
            assert stream.end().turn == 2
            stream.hypothesis(QUESTIONS[1])
            assert stream.end().turn == 3
        link.lose = b"204 No Content"
        dialog.undo()
        assert [turn.answer for turn in dialog.read().turns] == ANSWERS[:2]
        link.lose = b"204 No Content"
        dialog.delete()
        assert link.lose is None


def test_a_reconnect_does_not_undo_anothers_scene_change(client, link):
    with Client(link.url) as unlucky:
        dialog = unlucky.create_dialog(TABLE)
        with dialog.stream() as stream:
            stream.set_scene(TABLE["objects"][:2])
            client.open_dialog(dialog.id).set_scene(TABLE["objects"][1:])
            link.cut()
            assert stream.hypothesis("the ball").scores.keys() == {"b", "c"}
            assert [thing["id"] for thing in stream.objects] == ["b", "c"]
            dialog.delete()
            link.cut()
            with pytest.raises(RefusedError, match="unknown_dialog"):
                stream.end()
            assert stream.start(TABLE).type == "ready"


def test_a_key_and_a_path_prefix(start_server, monkeypatch):
    key = "a-key-that-is-long-enough"
    server = start_server("--root-path", "/robot/deixis", env={"DEIXIS_API_KEY": key})
    url = f"{server.url}/robot/deixis/"
    with Client(url, api_key="wrong") as stranger:
        for call in (stranger.models, stranger.stream(TABLE).end):
            with pytest.raises(RefusedError, match="unauthorized"):
                call()
    monkeypatch.setenv("DEIXIS_API_KEY", f"{key}\n")
    with Client(url) as client, client.stream(TABLE) as stream:
        assert "clevr-en" in [model.name for model in client.models()]
        assert stream.hypothesis("the red cube").best == "a"


def test_both_clients_follow_the_proxy_variables(server, link, monkeypatch):
    async def list_models():
        async with AsyncClient(server.url) as client:
            return await client.models()

    monkeypatch.setenv("http_proxy", link.url)
    for exempt, relayed in [("127.0.0.1", 0), ("example.org", 2)]:
        monkeypatch.setenv("no_proxy", exempt)
        with Client(server.url) as client:
            assert client.models() == asyncio.run(list_models())
        assert len(link.connections) == relayed


@pytest.mark.parametrize("url", ["localhost:8000", "ws://127.0.0.1:8000/v1/stream", ""])
def test_a_mistaken_url_is_named(url):
    with pytest.raises(ValueError, match="expected a URL like"):
        Client(url)
