"""Scenes to talk about, and the least client that can do so. Every reply is checked against its schema."""

import json
import math
import random

import pytest
from websockets.sync.client import connect

from deixis import schemas
from tests.service.processes import PATIENCE, ROOT


def thing(id, x, y, description):
    size, color, material, shape = description.split()
    return {"id": id, "x": x, "y": y, "size": size, "color": color, "material": material, "shape": shape}


TABLE = {
    "objects": [
        thing("a", 0.2, 0.7, "large red metal cube"),
        thing("b", 0.5, 0.3, "small blue rubber sphere"),
        thing("c", 0.8, 0.5, "large green rubber cylinder"),
    ]
}
BOARD = {
    "objects": [
        {"id": "a", "x": 0.08, "y": 0.08, "color": "red", "shape": "X"},
        {"id": "b", "x": 0.92, "y": 0.25, "color": "blue", "shape": "T"},
        {"id": "c", "x": 0.42, "y": 0.92, "color": "green", "shape": "L"},
    ]
}
QUESTIONS = [
    "What color is the cube?",
    "What is its size?",
    "What color is the sphere?",
    "What is its material?",
    "What color is the cylinder?",
]
ANSWERS = ["red", "large", "blue", "rubber", "green"]


def camera_frame(number):
    """The table among seven more things, as a camera sees it: never twice the same."""
    others = [thing(f"o{n}", 0.1 + 0.13 * n, 0.1, "small gray metal cylinder") for n in range(6)]
    others += [thing("p", 0.5, 0.9, "small purple metal cylinder")]
    shake = math.sin(number) / 100
    return {"objects": [entry | {"x": entry["x"] + shake} for entry in TABLE["objects"] + others]}


def detections(size=10, frame=0, seed=0, lowest_score=0.9):
    """A red cup at the left and a blue laptop, among other things, as a detector sees them in one frame."""
    chance, objects = random.Random(seed), []
    others = (
        (chance.choice(["book", "bottle", "apple", "bowl", "fork"]), chance.choice(["green", "white"]))
        for _ in range(size)
    )
    for id, (label, color) in enumerate([("cup", "red"), ("laptop", "blue"), *others][:size]):
        left, top = (chance.uniform(80, 570) if id else 10) + math.sin(frame), chance.uniform(0, 400)
        box = [round(side, 2) for side in (left, top, left + 60, top + 70)]
        score = round(chance.uniform(lowest_score, 1), 3)
        objects.append({"id": str(id), "label": label, "score": score, "box": box, "color": color})
    return {"width": 640, "height": 480, "objects": objects}


def without_ids(scene):
    objects = [{key: entry[key] for key in entry if key != "id"} for entry in scene["objects"]]
    return scene | {"objects": objects}


def sample_image():
    return (ROOT / "service/samples/five-objects.webp").read_bytes()


def create(http, scene=TABLE, **fields):
    """The path of a new dialog."""
    reply = http.post("v1/dialogs", json={"scene": scene, **fields})
    assert reply.status_code == 201, reply.text
    return f"v1/dialogs/{schemas.DialogCreated.model_validate_json(reply.content).id}"


def post_question(http, dialog, question, key=None):
    return http.post(
        f"{dialog}/turns", json={"question": question}, headers={"Idempotency-Key": key} if key else {}
    )


def ask(http, dialog, question, key=None):
    reply = post_question(http, dialog, question, key)
    assert reply.status_code == 200, reply.text
    assert reply.json().keys() == schemas.TurnReply.model_validate_json(reply.content).model_fields_set
    return reply.json()


def turns(http, dialog):
    reply = http.get(dialog)
    schemas.DialogRecord.model_validate_json(reply.content)
    return reply.json()["turns"]


def refusal(reply):
    """The status and code of an error reply."""
    return reply.status_code, schemas.ErrorReply.model_validate_json(reply.content).error.code


def assert_same_turn(got, expected):
    """Equal but for the rounding that a different batch brings."""
    for field in ("turn", "answer", "objects", "declined"):
        assert got[field] == expected[field]
    for field in ("confidence", "history_attention"):
        assert got[field] == pytest.approx(expected[field], abs=2e-4)


def assert_same_scores(got, expected):
    assert got["scores"] == pytest.approx(expected["scores"], abs=1e-5)
    assert got["no_match"] == pytest.approx(expected["no_match"], abs=1e-5)


def events(script):
    """`+1:red` inserts, `+1:red@0.5` with a confidence; `-1` revokes; `!1` commits; `.` ends."""
    for step in script.split():
        step, _, confidence = step.partition("@")
        id, _, word = step[1:].partition(":")
        event = {"type": {"+": "insert", "-": "revoke", "!": "commit", ".": "end"}[step[0]]}
        details = {"id": id, "word": word, "confidence": confidence and float(confidence)}
        yield event | {name: value for name, value in details.items() if value != ""}


class Stream:
    def __init__(self, url, **options):
        self._opened = connect(url, proxy=None, open_timeout=PATIENCE, max_size=None, **options)
        self.socket = self._opened.__enter__()
        self.frames = 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._opened.__exit__(None, None, None)

    def receive(self):
        reply = json.loads(self.socket.recv(PATIENCE))
        assert reply.keys() == schemas.STREAM_REPLY.validate_python(reply).model_fields_set
        return reply

    def send(self, frame):
        self.socket.send(frame if isinstance(frame, str | bytes) else json.dumps(frame))
        reply = self.receive()
        assert reply["seq"] == self.frames
        self.frames += 1
        return reply

    def start(self, **fields):
        reply = self.send({"type": "start", **(fields or {"model": "clevr-en", "scene": TABLE})})
        assert reply["type"] == "ready", reply
        return reply

    def play(self, script):
        """Send each event in its own frame, and return the last reply."""
        replies = [self.send(event) for event in events(script)]
        assert all(reply["type"] == "scores" for reply in replies[:-1]), replies
        return replies[-1]

    def hear(self, text, **fields):
        return self.send({"type": "hypothesis", "text": text, **fields})


def fresh_scores(server, text, scene=TABLE):
    """What a new stream makes of `text`, whose words may have confidences: "red@0.5 cube"."""
    with Stream(server.ws_url) as stream:
        prior = stream.start(model="clevr-en", scene=scene)
        return (
            stream.play(" ".join(f"+{id}:{word}" for id, word in enumerate(text.split()))) if text else prior
        )
