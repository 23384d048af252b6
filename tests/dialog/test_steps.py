"""The exported step is the network that was trained."""

from itertools import product
from random import Random

import numpy as np
import onnx
import psutil
import pytest
import torch
import torch.nn.functional as F

from deixis.models.dialog.cues import ObjectMemory
from deixis.models.dialog.interpreter import Instructions
from deixis.models.dialog.network import CamMac
from deixis.models.dialog.runner import GRAPH, DialogModel
from deixis.models.dialog.selection import read_sets
from deixis.models.dialog.settings import DECLINES
from deixis.models.scene import encode_objects
from deixis.training.dialog.batches import generated_batch
from deixis.training.dialog.generator import Generator
from deixis.training.dialog.objective import unroll
from deixis.training.dialog.train import PLAIN, Recipe, write_bundle
from deixis.training.export import load_weights
from deixis.training.scenes import random_objects


@pytest.fixture(scope="module", params=["shipped", "plain"])
def pair(request, model, clevr, tmp_path_factory):
    """A network and its exported bundle."""
    if request.param == "shipped":
        network = CamMac(model.settings, clevr, len(model.vocabulary))
        load_weights(network, model.bundle)
        return network.eval(), model
    torch.manual_seed(0)
    network = CamMac(PLAIN, clevr, len(model.vocabulary))
    recipe = Recipe("plain", clevr, PLAIN)
    return network, DialogModel(
        write_bundle(network, recipe, model.vocabulary, [], tmp_path_factory.mktemp("plain"))
    )


def test_chained_onnx_steps_equal_torch_over_whole_dialogs(pair, clevr):
    network, served = pair
    generator, rng = Generator(clevr), Random(1)
    drawn = (generator.dialog(rng, rng.randint(1, 16), 30) for _ in range(16))
    dialogs = [dialog for dialog in drawn if all(turn.scene == dialog[0].objects for turn in dialog)]
    answers = served.settings.answers(clevr)
    with torch.no_grad():
        traces, states = unroll(network, generated_batch(dialogs, clevr, served.vocabulary, answers))

    assert len(dialogs) > 8
    for row, dialog in enumerate(dialogs):
        state = served.start(encode_objects(dialog[0].objects, clevr))
        for turn, trace, expected in zip(dialog, traces, states, strict=True):
            ((after, answer),) = served.step([state], [served.read(turn.text, turn.is_caption)])
            best = trace.log_probabilities[row, : -len(DECLINES)].exp().max()
            assert answer.confidence == pytest.approx(best.item(), abs=2e-3)
            np.testing.assert_allclose(after.memory, expected.memory[row], atol=2e-3)
            np.testing.assert_allclose(after.history, expected.history[row], atol=2e-3)
            np.testing.assert_allclose(after.objects, expected.objects[row, :, : len(state.ids)], atol=2e-3)
            state = state if turn.outcome.declined else after


def test_true_instructions_select_the_true_objects(model, clevr):
    """The read unit and the generator give each option one meaning."""
    generator, rng = Generator(clevr), Random(3)
    dialogs = [generator.dialog(rng, rng.randint(1, 12), 11) for _ in range(100)]
    batch = generated_batch(dialogs, clevr, model.vocabulary, model.settings.answers(clevr))
    network, truth = CamMac(model.settings, clevr, len(model.vocabulary)), batch.grounding
    labels = *truth.step_options.unbind(-1), *truth.turn_options.unbind(-1)
    sizes = *network.interpret.step_sizes[2:], *network.interpret.turn_sizes
    options = [F.one_hot(label.clamp(min=0), size).float() for label, size in zip(labels, sizes, strict=True)]

    memory = network.initial_state(batch.scenes[:, 0]).objects
    for turn in range(11):
        told = Instructions(*(part[:, turn] for part in (*truth.descriptions.chunk(2, -1), *options)))
        compared = (told.compared @ network.attribute_of).unsqueeze(1)
        layout = network.see(batch.scenes[:, turn])
        reading = read_sets(told, compared, network.attribute_of, layout, ObjectMemory.unpack(memory))
        sets = (reading.chosen.round() @ 2.0 ** torch.arange(memory.shape[-1])).long().tolist()
        assert list(map(tuple, sets)) == [dialog[turn].outcome.chosen for dialog in dialogs]
        memory = truth.objects[:, turn]


def test_a_result_does_not_depend_on_the_rest_of_the_batch(pair, clevr):
    _, served = pair
    rng = Random(2)
    texts = [
        "size",
        "how many cubes are there",
        "what is the colour of the thing to the left of the nearest one",
    ] * 2
    states = [
        served.start(encode_objects(random_objects(rng, clevr, n), clevr)) for n in (0, 1, 3, 9, 16, 32)
    ]
    for _ in range(3):
        rng.shuffle(texts)
        utterances = [served.read(text) for text in texts]
        together = served.step(states, utterances)
        for state, utterance, (after, answer) in zip(states, utterances, together, strict=True):
            ((alone, own_answer),) = served.step([state], [utterance])
            assert answer.confidence == pytest.approx(own_answer.confidence, abs=2e-4)
            assert (answer.objects, answer.declined) == (own_answer.objects, own_answer.declined)
            for part in ("history", "memory", "objects"):
                np.testing.assert_allclose(getattr(after, part), getattr(alone, part), atol=1e-4)
        states = [after for after, _ in together]


def test_the_graph_takes_no_size_from_its_example(pair):
    """ONNX Runtime's optimiser trusts declared shapes, and the example has seven tokens."""
    graph = onnx.load_from_string(pair[1].bundle.read(GRAPH)).graph
    declared = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    [lstm] = [node for node in graph.node if node.op_type == "LSTM"]
    assert declared[lstm.output[0]][0].dim_param == "words"
    assert [name for name, axes in declared.items() if 7 in [axis.dim_value for axis in axes]] == []


def test_new_shapes_take_no_more_memory(model, clevr):
    """ONNX Runtime keeps its memory plans for ever. One for each shape would be some 40 MB here."""
    states = [model.start(encode_objects(random_objects(Random(n), clevr, n), clevr)) for n in range(1, 33)]
    utterances = [model.read("big " * n) for n in range(1, 65)]
    model.step(states[-1:], utterances[-1:])
    before = psutil.Process().memory_info().rss
    for state, utterance in product(states, utterances):
        model.step([state], [utterance])
    assert psutil.Process().memory_info().rss - before < 15 << 20


def test_alternatives_are_the_next_likeliest_answers(model, clevr):
    rng, answers, counts = Random(4), model.settings.answers(clevr)[: -len(DECLINES)], set()
    colours = list(clevr.attributes["color"].values)
    for _ in range(200):
        [thing] = random_objects(rng, clevr, 1)
        weights = {colour: rng.random() ** 4 for colour in rng.sample(colours, rng.randint(1, 6))}
        thing["color"] = {colour: weight / sum(weights.values()) for colour, weight in weights.items()}
        turn = [model.start(encode_objects([thing], clevr))], [model.read("what color is the object")]
        chances = model.graph(model.prepare(*turn))[3][0, : len(answers)]
        first, *others = np.argsort(-chances)[:4]
        [(_, answer)] = model.step(*turn)
        assert (answer.answer, answer.confidence) == (answers[first], round(float(chances[first]), 4))
        likely = [(answers[at], round(float(chances[at]), 4)) for at in others if chances[at] >= 0.001]
        assert answer.alternatives == likely
        counts.add(len(likely))
    assert counts == {0, 1, 2, 3}
