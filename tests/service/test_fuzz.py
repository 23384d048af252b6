"""Generated requests and frames find no 500 and no dropped socket, in a server whose memory is capped."""

import copy
import json
import os
import random
import resource

import hypothesis
import psutil
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from deixis.service.web.app import App
from tests.service.processes import Server
from tests.service.talk import BOARD, TABLE, Stream, create, events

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
SPARE_BYTES = 400 << 20  # each thread's stack takes 8 MB of it


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Past the cap an allocation fails, which gives the 500 that these tests look for."""
    with Server(tmp_path_factory.mktemp("capped")) as running:
        if hasattr(resource, "prlimit"):
            cap = psutil.Process(running.process.pid).memory_info().data + SPARE_BYTES
            resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield running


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
                ("PUT", f"{dialog}/scene", any_scene(chance)),
                ("POST", f"{dialog}/turns", {"question": "How many cubes?"}),
            ]
        )
        assert server.http.request(method, path, content=json.dumps(mutate(body, chance))).status_code < 500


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


def test_departed_clients_leave_nothing_behind(server):
    def visit(number):
        with Stream(server.ws_url) as stream:
            stream.start()
            for word in range(100):
                assert stream.hear(f"{100 * number + word:a>16384}")["type"] == "scores"
        return server.resident_megabytes()

    sizes = [visit(number) for number in range(10 * SCALE)]
    assert sizes[-1] - sizes[1] < 5  # the words come to 13 MB
