"""The exported step is the network that was trained."""

from itertools import product
from random import Random

import numpy as np
import onnx
import psutil
import pytest
import torch

from deixis.models.cam_mac.network import CamMac
from deixis.models.cam_mac.runner import GRAPH
from deixis.models.cam_mac.settings import MacSettings
from deixis.models.perception.stems import ObjectStem
from deixis.models.scene import encode_objects
from deixis.training.cam_mac.batches import CLEVR_OBJECTS, MARKS, Batcher
from deixis.training.cam_mac.objective import Student, unroll
from deixis.training.export import load_weights
from deixis.training.scenes import random_objects


def test_chained_onnx_steps_equal_torch_over_whole_dialogs(model, clevr):
    settings = MacSettings.model_validate(model.bundle.manifest.settings)
    stem = ObjectStem(len(clevr.values), CLEVR_OBJECTS, settings.width)
    network = CamMac(settings, stem, len(model.vocabulary), len(settings.answers))
    load_weights(Student(network, CLEVR_OBJECTS * (len(clevr.attributes) + MARKS)), model.bundle)
    batch = Batcher(model.vocabulary, settings.answers, False).generated(Random(1), clevr, 16)
    with torch.no_grad():
        logits, memories, _ = unroll(network, batch)

    history, memory = (tensor.numpy() for tensor in network.initial_state(len(batch.tokens)))
    for turn, stored in enumerate(batch.stored.T.bool().numpy()):
        inputs = {"tokens": batch.tokens[:, turn].numpy(), "scene": batch.scenes.numpy()}
        next_history, next_memory, answers, *_ = model.graph(inputs | {"history": history, "memory": memory})
        np.testing.assert_allclose(next_memory, memories[:, turn], atol=2e-3)
        np.testing.assert_allclose(answers, logits[:, turn].softmax(-1), atol=2e-3)
        history[stored], memory[stored] = next_history[stored], next_memory[stored]


def test_a_result_does_not_depend_on_the_rest_of_the_batch(model, clevr):
    rng = Random(2)
    texts = [
        "and size",
        "how many cubes are there",
        "if there is a thing to the left of it, what is its color",
    ] * 2
    states = [model.start(encode_objects(random_objects(rng, clevr, n), clevr)) for n in (0, 1, 3, 5, 9, 10)]
    for _ in range(3):
        rng.shuffle(texts)
        utterances = [model.read(text) for text in texts]
        together = model.step(states, utterances)
        for state, utterance, (after, answer) in zip(states, utterances, together, strict=True):
            [(alone, own_answer)] = model.step([state], [utterance])
            assert answer.confidence == pytest.approx(own_answer.confidence, abs=2e-3)
            assert (answer.objects, answer.declined) == (own_answer.objects, own_answer.declined)
            for tensor, own_tensor in zip(after.carried, alone.carried, strict=True):
                np.testing.assert_allclose(tensor, own_tensor, atol=1e-3)
        states = [after for after, _ in together]


def test_the_graph_takes_no_size_from_its_example(model):
    """ONNX Runtime's optimiser trusts declared shapes, and the example has seven tokens."""
    graph = onnx.load_from_string(model.bundle.read(GRAPH)).graph
    declared = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    [lstm] = [node for node in graph.node if node.op_type == "LSTM"]
    assert declared[lstm.output[0]][0].dim_param == "words"
    assert [name for name, axes in declared.items() if 7 in [axis.dim_value for axis in axes]] == []


def test_new_shapes_take_no_more_memory(model, clevr):
    """ONNX Runtime keeps its memory plans for ever, so there must not be one for each shape."""
    states = [model.start(encode_objects(random_objects(Random(n), clevr, n), clevr)) for n in range(1, 11)]
    utterances = [model.read("big " * n) for n in range(1, 65)]
    model.step(states[-1:], utterances[-1:])
    before = psutil.Process().memory_info().rss
    for state, utterance in product(states, utterances):
        model.step([state], [utterance])
    assert psutil.Process().memory_info().rss - before < 6 << 20
