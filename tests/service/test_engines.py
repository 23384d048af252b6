"""Whatever crowd a step is part of, and wherever it runs, its result is the one that it gets alone."""

import asyncio
import threading
from random import Random

import numpy as np
import pytest

from deixis.models import patience
from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.resolver.runner import Resolver
from deixis.models.scene import encode_objects
from deixis.service.engines import DialogEngine, ResolverEngine
from deixis.training.scenes import random_objects
from tests.service.talk import QUESTIONS, detections


def watched(model):
    """For each run of the graph from now on, whether it was in a thread."""
    graph, in_thread = model.graph, []

    def run(inputs):
        in_thread.append(threading.current_thread() is not threading.main_thread())
        return graph(inputs)

    run.input_names, model.graph = graph.input_names, run
    return in_thread


def scene(rng, model, size):
    return encode_objects(random_objects(rng, model.domain, size), model.domain)


async def together(engine, rows):
    return await asyncio.gather(*(engine.step(*row) for row in rows))


@pytest.mark.parametrize("streams", [3, 200])
def test_words_about_scenes_of_all_sizes(streams):
    rng, model = Random(0), Resolver(Bundle.open("clevr-en"))
    scenes = [model.encode_scene(scene(rng, model, size)) for size in (0, 2, 5, 12, 13, 16, 64)]
    words = ["red", "cube", "", "light blue", "qzxv"]
    rows = [
        (model.initial_state, rng.choice(words), rng.random(), rng.choice(scenes)) for _ in range(streams)
    ]
    alone = [model.step(*zip(row))[0] for row in rows]
    in_thread = watched(model)
    results = asyncio.run(together(ResolverEngine(model), rows))
    assert any(in_thread) == (streams == 200)
    for (state, scores), (own_state, own_scores) in zip(results, alone, strict=True):
        np.testing.assert_allclose(state, own_state, atol=1e-5)
        assert scores.scores == pytest.approx(own_scores.scores, abs=1e-4)


@pytest.mark.parametrize("clients", [4, 7, 100])
def test_turns(clients):
    rng, model = Random(0), open_dialog_model(Bundle.open("clevr"))
    states = [model.start(scene(rng, model, rng.randint(1, 32))) for _ in range(clients)]
    rows = [(state, model.read(rng.choice(QUESTIONS))) for state in states]
    alone = [model.step(*zip(row))[0] for row in rows]
    in_thread = watched(model)
    results = asyncio.run(together(DialogEngine(model), rows))
    assert any(in_thread)
    for (state, answer), (own_state, own_answer) in zip(results, alone, strict=True):
        np.testing.assert_allclose(state.carried[1], own_state.carried[1], atol=1e-4)
        assert answer.confidence == pytest.approx(own_answer.confidence, abs=2e-4)


def test_a_turn_that_takes_too_long_for_the_loop_gives_the_same_answer(monkeypatch):
    model = open_dialog_model(Bundle.open("open-en"))
    state = model.start(model.perception.read(detections(lowest_score=0.3)))
    rows = [(state, model.read(question)) for question in ("what is next to the cup", "how many books")]
    alone = [model.step(*zip(row))[0][1] for row in rows]
    monkeypatch.setattr(patience, "SECONDS", -1)
    assert [answer for _, answer in asyncio.run(together(DialogEngine(model), rows))] == alone


@pytest.mark.parametrize(("clients", "overlaps"), [(1, True), (8, False)])
def test_a_graph_stays_on_the_loop_where_a_thread_would_gain_nothing(clients, overlaps):
    model = open_dialog_model(Bundle.open("clevr"))
    rows = [(model.start(scene(Random(0), model, 5)), model.read(QUESTIONS[0]))] * clients
    in_thread = watched(model)
    asyncio.run(together(DialogEngine(model, overlaps), rows))
    assert in_thread == [False]
