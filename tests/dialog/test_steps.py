"""The exported step is the network that was trained."""

from random import Random

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from models.dialog.cues import ObjectMemory
from models.dialog.interpreter import Instructions
from models.dialog.network import CamMac
from models.dialog.runner import DialogModel
from models.dialog.selection import read_sets
from models.dialog.settings import DECLINES
from models.scene import encode_objects
from training.dialog.batches import generated_batch
from training.dialog.generator import Generator
from training.dialog.objective import unroll
from training.dialog.train import PLAIN, Recipe, write_bundle
from training.export import load_weights
from training.scenes import random_objects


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
