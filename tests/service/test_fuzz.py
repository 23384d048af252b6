"""Generated requests and frames find no 500 and no dropped socket, in a server whose memory is capped."""

import copy
import json
import os
import random

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from deixis.service.web.app import App
from tests.service.processes import Server
from tests.service.talk import BOARD, TABLE, Stream, ask, create, detections, events, without_ids

SCALE = int(os.environ.get("FUZZ_SCALE", 1))
ODD = [
    None,
    True,
    -1,
    0.5,
    1e308,
    2**70,
    float("nan"),
    "",
    " ",
    "\0",
    "\ud800",
    "ß" * 200,
    [],
    {},
    [{}],
    {"": 1},
    "红" * 300,
    "\ufdfa" * 5000,  # each is normalised to four words
    [0.5] * 5000,
    dict.fromkeys(map(str, range(2000)), 0.5),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Without the detectors of photographs, whose weights are more than the cap allows."""
    folder = tmp_path_factory.mktemp("capped")
    with Server(folder, "--photo-weights", folder) as running:
        yield running.cap_memory()


def any_scene(chance):
    """Up to ten times the table, with ids, a tracker's ids or none, as detectors send them."""
    id_key, objects = chance.choice(["id", "ID", "track_id", "class_id"]), []
    for number in range(chance.choice([1, 3, 30])):
        color = chance.choice([{"color": "Red"}, {"colour": {"red": 0.6, "blue": 0.3}}, {"color": None}])
        place = {"x": chance.uniform(-0.01, 1.01), "y": chance.random(), "box": [1, 2, 3, 4]}
        objects.append(
            {id_key: number, "size": "large", "material": "metal", "shape": "cube"} | color | place
        )
    return {"objects": objects}


def any_open_scene(chance):
    """Up to the limit of objects, in a picture, on a plane or in a room, with attributes of every kind."""
    scene, way = detections(chance.choice([1, 10, 10, 100, 256]), seed=chance.random()), chance.randrange(3)
    extras = {
        "label": {"wine glass": 0.5, "cup": 0.4},
        "color": {"red": 0.6, "blue": 0.4},
        "score": 0.5,
        "rgb": [200, 30, 0],
        "price": 2.5,
        "is_open": True,
        "size": None,
        "code": "M6",
    }
    for entry in scene["objects"]:
        entry |= dict(chance.sample(sorted(extras.items()), chance.randrange(3)))
        x, y = (side / 640 for side in entry["box"][:2])
        if way:
            del entry["box"]
            entry |= {"x": x, "y": y} if way == 1 else {"position": [x, y, 0], "extent": [0.1, 0.1, y]}
    settings = {
        "viewer": [0, -1, 1],
        "labels": ["cup", "laptop", "book", *(f"kind {number}" for number in range(800))],
        "relations": [["0", "in", entry["id"]] for entry in scene["objects"][1:9]],
    }
    scene |= dict(chance.sample(sorted(settings.items()), chance.randrange(3)))
    return scene if "relations" in scene or chance.random() < 0.7 else without_ids(scene)


def any_words(chance):
    """A question or an order, or several of them in one breath."""
    things = ["it", "them", "the cup", "the other one", "both apples", "the cheapest book", "a wine glass"]
    places = ["", "", " next to {}", " behind {}", " in {}", " between {} and {}", " furthest from {}"]
    forms = [
        "how many books are near {}",
        "what colour is {}",
        "where is {}",
        "pick up {}",
        "put {} on {}",
        "no, {}",
    ]

    def thing():
        return chance.choice(things) + chance.choice(places).format(*chance.choices(things, k=2))

    count = chance.choice([1, 1, 1, 2, 5])
    return " and then ".join(form.format(thing(), thing()) for form in chance.choices(forms, k=count))


def check_orders(reply, ids):
    for order in (reply, *reply.get("orders", ())):
        targets, destination = order.get("targets", []), order.get("destination")
        assert {*targets, *order.get("candidates", ())} <= ids
        assert order.get("best") is None or [order["best"]] == targets
        assert destination is None or destination["object"] in ids - {*targets}


api = schemathesis.openapi.from_dict(
    App().openapi(), config=schemathesis.Config.from_dict({"phases": {"coverage": {"enabled": SCALE > 1}}})
)


@api.parametrize()
@hypothesis.settings(
    max_examples=15 * SCALE,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
def test_the_openapi_document(server, case):
    if "id" in (case.path_parameters or {}):
        case.path_parameters["id"] = create(server.http).split("/")[-1]
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    case.call_and_validate(base_url=server.url, checks=checks)


def mutate(value, chance):
    """`value`, with one thing in it replaced or left out."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        return chance.choice(ODD)
    value = copy.copy(value)
    place = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[place] = mutate(value[place], chance)
    if chance.random() < 0.1:
        del value[place]
    return value


def test_damaged_scenes_and_questions(server):
    chance, dialog = random.Random(0), create(server.http)
    for _ in range(100 * SCALE):
        method, path, body = chance.choice(
            [
                (
                    "POST",
                    "/v1/dialogs",
                    {"scene": any_scene(chance), "caption": "a cube", "model": "clevr", "image": None},
                ),
                ("POST", "/v1/dialogs", {"scene": any_open_scene(chance), "caption": "there is a cup"}),
                ("PUT", f"{dialog}/scene", any_scene(chance)),
                ("POST", f"{dialog}/turns", {"question": "How many cubes?"}),
            ]
        )
        assert server.http.request(method, path, content=json.dumps(mutate(body, chance))).status_code < 500


def test_questions_and_orders_on_any_open_scene(server):
    chance, created = random.Random(0), server.http.post("/v1/dialogs", json={"scene": detections()}).json()
    dialog, objects, ordered = f"/v1/dialogs/{created['id']}", created["objects"], 0
    for _ in range(40 * SCALE):
        scene = any_open_scene(chance)
        for body in (scene, mutate(scene, chance)):
            reply = server.http.put(f"{dialog}/scene", content=json.dumps(body))
            assert reply.status_code in ((200,) if body is scene else (200, 400, 413, 422)), reply.text
            objects = reply.json().get("objects", objects)
        for words in (any_words(chance) for _ in range(4)):
            if len(words.split()) <= 64:
                check_orders(reply := ask(server.http, dialog, words), {entry["id"] for entry in objects})
                ordered += bool(reply.get("targets"))
    assert ordered and server.http.get(dialog).json()["objects"] == objects


@pytest.mark.parametrize("seed", range(3))
def test_damaged_frames(server, seed):
    chance = random.Random(seed)
    sound = [
        {"type": "start", "model": "pento-de", "scene": BOARD, "utterance": 0},
        {"type": "start", "dialog": create(server.http).split("/")[-1]},
        {"type": "start", "scene": TABLE},
        *({"type": "scene", **any_scene(chance)} for _ in range(4)),
        {
            "type": "hypothesis",
            "words": [{"word": "how", "confidence": 0.5}, {"word": "many"}],
            "final": True,
        },
        {"type": "hypothesis", "text": "what color is the cube"},
        {"type": "end", "idempotency_key": "k"},
        *events("+1:red@0.5 +2:cube -1 -2 !1@0.2 !2 ."),
    ]
    with Stream(server.ws_url) as stream:
        for _ in range(400 * SCALE):
            frame = chance.choice([chance.choice(sound), chance.choices(sound, k=chance.choice([3, 3, 30]))])
            text = json.dumps(mutate(frame, chance) if chance.random() < 0.5 else frame)
            reply = stream.send(text[: chance.randrange(len(text))] if chance.random() < 0.05 else text)
            assert reply.get("code") != "internal_error", text
            assert sum(reply.get("scores", {}).values()) in (0, pytest.approx(1, abs=1e-4))


@pytest.mark.parametrize("attached", [False, True])
def test_orders_word_by_word_on_any_open_scene(server, attached):
    chance, scene = random.Random(attached), detections()
    source = {"dialog": create(server.http, scene).split("/")[-1]} if attached else {"scene": scene}
    with Stream(server.ws_url) as stream:
        stream.start(**source)
        for _ in range(60 * SCALE):
            words = [
                {"word": word, "confidence": chance.choice([1, 1, 0.6, 0])}
                for word in any_words(chance).split()
            ]
            sound = [{"type": "scene", **any_open_scene(chance)}, {"type": "end"}]
            frame = chance.choice([*sound, *[{"type": "hypothesis", "words": words}] * 3])
            reply = stream.send(json.dumps(mutate(frame, chance) if chance.random() < 0.3 else frame))
            assert reply.get("code") != "internal_error", frame
            if reply["type"] != "error":
                check_orders(reply, reply["scores"].keys())
                assert sum(reply["scores"].values()) in (0, pytest.approx(1, abs=1e-3))


def test_departed_clients_leave_nothing_behind(server):
    def visit(number):
        with Stream(server.ws_url) as stream:
            stream.start()
            for word in range(100):
                assert stream.hear(f"{100 * number + word:a>16384}")["type"] == "scores"
        return server.resident_megabytes()

    sizes = [visit(number) for number in range(10 * SCALE)]
    assert sizes[-1] - sizes[1] < 5  # the words come to 13 MB
