"""Generated requests and frames find no 500 and no dropped socket."""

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
]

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
                    {"scene": TABLE, "caption": "a cube", "model": "clevr", "image": None},
                ),
                ("PUT", f"{dialog}/scene", TABLE),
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
        {"type": "scene", **TABLE},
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
            frame = chance.choice([chance.choice(sound), chance.sample(sound, 3)])
            text = json.dumps(mutate(frame, chance) if chance.random() < 0.5 else frame)
            reply = stream.send(text[: chance.randrange(len(text))] if chance.random() < 0.05 else text)
            assert reply.get("code") != "internal_error", text
            assert sum(reply.get("scores", {}).values()) in (0, pytest.approx(1, abs=1e-4))
