"""The exported step is the network that was trained."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from torch import nn

from deixis.models.resolver.conditions import condition_names, condition_sizes
from deixis.models.resolver.runner import Resolver
from deixis.models.scene import encode_objects
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.resolver.german import GermanGenerator
from deixis.training.resolver.model import Model
from deixis.training.resolver.train import PAPER, new_model
from deixis.training.scenes import random_objects


@pytest.fixture(scope="module", params=["clevr-en", "pento-de", "paper"])
def trio(request, english, german, tmp_path_factory):
    """A network, its exported bundle, and descriptions for them with confidences, the longest first."""
    served, rng = (english if request.param == "clevr-en" else german), Random(0)
    generator = (EnglishGenerator if served is english else GermanGenerator)(served.domain)
    examples = [
        replace(example, confidences=[rng.choice((1, 1, 0, rng.random())) for _ in example.words])
        for example in sorted(generator.draw(rng, 24), key=lambda example: -len(example.words))
    ]
    if request.param != "paper":
        return Model.load(served.bundle), served, examples
    model = new_model(served.domain, PAPER, generator.words(), seed=0)
    return model, Resolver(model.export(tmp_path_factory.mktemp("paper"), "paper")), examples


def test_chained_onnx_steps_equal_torch_over_whole_utterances(trio):
    model, served, examples = trio
    lengths = np.minimum(np.arange(1, len(examples[0].words) + 1)[:, None], [len(e.words) for e in examples])
    with torch.no_grad():
        logits = model.logits(examples, lengths)
    expected = model.network.probabilities(logits).reshape(*lengths.shape, -1)
    no_match = logits.no_match.sigmoid().reshape(lengths.shape)

    for row, example in enumerate(examples):
        state, scene = served.initial_state, served.encode_scene(example.scene)
        for at, (word, confidence) in enumerate(zip(example.words, example.confidences, strict=True)):
            [(state, scores)] = served.step([state], [word], [confidence], [scene])
            np.testing.assert_allclose(
                [*scores.scores.values()], expected[at, row, : len(scene.ids)], atol=2e-3
            )
            assert scores.no_match == pytest.approx(no_match[at, row].item(), abs=2e-3)


@pytest.mark.parametrize("silent", [1, 3])
def test_descriptions_without_words_do_not_disturb_their_batch(trio, silent):
    """The German generator makes one now and then."""
    model, _, examples = trio
    batch = [examples[0], *examples[:4], *[replace(examples[0], words=[], confidences=[])] * silent]
    lengths = np.array([[len(example.words) for example in batch]])
    with torch.no_grad():
        together = model.logits(batch, lengths).no_match.flatten()
        spoken = model.logits(batch[:-silent], lengths[:, :-silent]).no_match.flatten()
        before_a_word = model.logits(batch[:1], np.zeros((1, 1), int)).no_match.flatten()
    np.testing.assert_allclose(together, torch.cat([spoken, *[before_a_word] * silent]), atol=1e-3)


@pytest.mark.parametrize("sizes", [(0, 1, 3, 7, 12), (13, 15, 16), (61, 64)])
def test_a_result_does_not_depend_on_the_rest_of_the_batch(trio, sizes):
    _, served, examples = trio
    rng = Random(1)
    scenes = [
        served.encode_scene(encode_objects(random_objects(rng, served.domain, n), served.domain))
        for n in sizes
    ]
    states = [served.initial_state] * len(scenes)
    for _ in range(6):
        words = rng.choices([*examples[0].words, "", "two words", "qqq"], k=len(scenes))
        confidences = [rng.choice((1, rng.random())) for _ in scenes]
        together = served.step(states, words, confidences, scenes)
        for *row, (state, scores) in zip(states, words, confidences, scenes, together, strict=True):
            [(own_state, own_scores)] = served.step(*([entry] for entry in row))
            np.testing.assert_allclose(state, own_state, atol=1e-5)
            assert scores.scores == pytest.approx(own_scores.scores, abs=1e-4)
            assert scores.no_match == pytest.approx(own_scores.no_match, abs=1e-4)
        states = [state for state, _ in together]


@pytest.mark.parametrize("confidence", [0, 0.3, 0.85, 1])
@pytest.mark.parametrize("word", ["red", "unheardof", "light blue"])
def test_equation_1_against_torchs_own_gru(trio, word, confidence):
    model, served, examples = trio
    network, width = model.network, model.settings.width
    # torch's update gate keeps the old state where ours takes the new one.
    signs = torch.tensor([1.0, -1.0, 1.0]).repeat_interleave(width)
    cell = nn.GRUCell(model.settings.embedding, width)
    for side, layer in (("ih", network.word_gates), ("hh", network.state_gates)):
        getattr(cell, f"weight_{side}").data = signs[:, None] * layer.weight.data
        getattr(cell, f"bias_{side}").data = signs * layer.bias.data
    before = heard = torch.rand(1, width, generator=torch.Generator().manual_seed(0)) - 0.5
    for token in word.split():
        heard = cell(network.embed(torch.from_numpy(model.vocabulary.encode(token))), heard).detach()

    [(state, _)] = served.step(
        [before[0].numpy()], [word], [confidence], [served.encode_scene(examples[0].scene)]
    )
    np.testing.assert_allclose(state, (confidence * heard + (1 - confidence) * before)[0], atol=1e-5)


@pytest.mark.parametrize("last", ["cube", "", "light blue", "赤い"])
@pytest.mark.parametrize("has_loop", [True, False])
def test_a_replay_gives_the_states_of_the_steps(english, last, has_loop):
    checksums = dict(english.bundle.manifest.checksums)
    if not has_loop:
        del checksums["read.onnx"]
    manifest = english.bundle.manifest.model_copy(update={"checksums": checksums})
    resolver, scene = (
        Resolver(replace(english.bundle, manifest=manifest)),
        english.encode_scene(encode_objects([], english.domain)),
    )
    words, confidences, state = (
        ["the", "big", "qzxv", "red", last],
        [1, 0, 0.9, 0.5, 1],
        english.initial_state,
    )
    for word, confidence, read in zip(
        words, confidences, resolver.read(state, words, confidences, scene), strict=True
    ):
        [(state, _)] = english.step([state], [word], [confidence], [scene])
        np.testing.assert_allclose(read, state, atol=1e-6)


def test_every_gate_has_its_own_name(english):
    assert len(set(condition_names(english.domain))) == sum(condition_sizes(english.domain))
