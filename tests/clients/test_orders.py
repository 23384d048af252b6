"""What the clients carry for `open-en`: orders, hints and whole scenes."""

import numpy as np
import pytest

from deixis import Client
from deixis.drawing import DESTINATION, TARGET
from tests.clients.desk import DESK
from tests.clients.test_drawing import marked

# Without ids, a relation names places in the list. Only the relation says which apple is in the bowl.
BOWL = {"label": "bowl", "position": [0, 1, 0]}
LEFT, RIGHT = ({"label": "apple", "position": [x, 1, 0]} for x in (-0.4, 0.4))
BEFORE = {"objects": [BOWL, LEFT, RIGHT], "viewer": [0, 0, 1]}
AFTER = {"objects": [RIGHT, LEFT, BOWL], "viewer": np.array([0, 2, 1]), "relations": [[0, "in", 2]]}


def test_a_stream_gives_hints_and_an_order(local):
    with local.stream(DESK) as stream:
        assert {"cup", "laptop", "red"} <= set(stream.words)
        reply = stream.hypothesis("put the red cup in the bowl")
    assert (reply.targets, reply.action, reply.destination.object) == (["red"], "put", "bowl")
    assert marked(reply) == {"red": TARGET, "bowl": DESTINATION}


@pytest.mark.parametrize("ids", [[], [2, 1, 0]], ids=["tracked", "given"])
def test_a_whole_scene_is_sent_and_outlives_a_lost_connection(link, ids):
    scene = AFTER
    if ids:
        objects = [entry | {"trackId": id} for entry, id in zip(AFTER["objects"], ids, strict=True)]
        scene = AFTER | {"objects": objects, "relations": [[2, "in", 0]]}
    with Client(link.url) as client, client.stream(BEFORE) as stream:
        assert stream.hypothesis("the apple on the left").best == "1"
        assert stream.set_scene(scene).best == "2"  # the viewer has walked round the table
        for text in ("the apple in the bowl", "the apple on the left"):
            unbroken = stream.hypothesis(text)
            link.cut()
            assert stream.hypothesis(text).scores == pytest.approx(unbroken.scores)
            assert unbroken.best == "2"
