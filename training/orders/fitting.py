"""Fitting a reranker to recorded descriptions."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random
from statistics import fmean
from typing import NamedTuple

import numpy as np
import orjson
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from deixis.models.open_en.geometry import Space
from deixis.models.open_en.meaning import Mention
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.orders.belief import Belief
from deixis.models.open_en.orders.clauses import Clause, clauses_of
from deixis.models.open_en.orders.grounding import Grounder
from deixis.models.open_en.orders.listener import reranker_files
from deixis.models.open_en.orders.network import Reranker
from deixis.models.open_en.orders.reranking import (
    FITTED_CUES,
    INPUTS,
    UNKNOWN_CUE,
    Evidence,
    cues_of,
    unfitted,
)
from deixis.models.open_en.runner import OpenModel
from deixis.models.open_en.scene import OpenScene
from deixis.training.export import export_graph
from deixis.training.loop import DEVICE, Plan, fit
from deixis.training.orders.recordings import Episode

BATCH, SIZE_GROUPS, READ_AT_ONCE = 128, 5, 128
LEAST_USES = 4  # of a word, for a vector of its own
SIDE, OTHER_SIDE = re.compile("left|right"), {"left": "right", "right": "left"}
WORD_DROPOUT, VECTOR_NOISE, JITTER = 0.2, 0.05, 0.01


class Description(NamedTuple):
    scene: OpenScene
    clause: Clause
    belief: Belief
    target: int


class Example(NamedTuple):
    inputs: list[Tensor]
    unfitted: Tensor
    """[N]: the logarithm of the cues that count in full."""
    target: int


class Group(NamedTuple):
    """Examples, padded and stacked."""

    inputs: list[Tensor]
    unfitted: Tensor
    targets: Tensor


def read_literally(model: OpenModel, episodes: Sequence[Episode]) -> Iterator[Description]:
    """Each episode's first utterance, which leans on no other."""
    firsts = [(scene, said[0]) for scene, said in episodes if said and said[0].target]
    firsts = [(scene, said) for scene, said in firsts if 0 < len(model.split(said.text)) <= model.max_words]
    for start in range(0, len(firsts), READ_AT_ONCE):
        batch = firsts[start : start + READ_AT_ONCE]
        _, readings = model.readings(
            [model.start(scene) for scene, _ in batch], [said.text for _, said in batch]
        )
        for (scene, said), reading in zip(batch, readings, strict=True):
            clause = clauses_of(reading)[0]
            belief = Grounder(scene, Memory(), model.listener.vectors).believe(
                clause.meaning.subject or Mention()
            )
            yield Description(scene, clause, belief, scene.ids.index(said.target))


def fit_reranker(
    model: OpenModel, descriptions: Sequence[Description], space: Space, plan: Plan
) -> dict[str, bytes]:
    """Returns a bundle's files."""
    uses = Counter(cue for each in descriptions for cues in cues_of(each.clause) for cue in cues)
    cues = sorted(cue for cue, count in uses.items() if count >= LEAST_USES)
    evidence = Evidence(cues, model.listener.vectors)
    groups = _grouped([example for each in descriptions for example in _examples(evidence, each)])
    torch.manual_seed(plan.seed)
    network = Reranker(UNKNOWN_CUE + 1 + len(cues), evidence.vectors.width)
    fit(network, partial(_losses, network, groups), plan, "reranker")
    network.usual_length = fmean(len(each.clause.words) for each in descriptions)
    graph, cues_file = reranker_files(space)
    return {graph: _export(network), cues_file: orjson.dumps(cues)}


def _grouped(examples: list[Example]) -> list[Group]:
    """Scenes of like size, since padding costs as its square."""
    examples.sort(key=lambda each: len(each.unfitted))
    size = math.ceil(len(examples) / SIZE_GROUPS)
    groups = []
    for start in range(0, len(examples), size):
        inputs, counted, targets = zip(*examples[start : start + size], strict=True)
        *padded, weights = (
            pad_sequence(list(part), batch_first=True) for part in (*zip(*inputs, strict=True), counted)
        )
        groups.append(Group(padded, weights, torch.tensor(targets)))
    return groups


def _losses(network: Reranker, groups: list[Group], rng: Random, _: float) -> dict[str, Tensor]:
    group = rng.choice(groups)
    rows = torch.randint(len(group.targets), (BATCH,))
    cues, words, *others = (part[rows].to(DEVICE) for part in group.inputs)
    length = int((cues[..., 0] > 0).sum(1).max())
    inputs = [cues[:, :length], words[:, :length], *others]
    _perturb(*inputs)
    logits, targets = network(*inputs) + group.unfitted[rows].to(DEVICE), group.targets[rows].to(DEVICE)
    return {"loss": F.cross_entropy(logits, targets), "right": (logits.argmax(-1) == targets).float().mean()}


def _perturb(cues: Tensor, vectors: Tensor, _labels: Tensor, boxes: Tensor, *_others: Tensor) -> None:
    """In place. Ten thousand descriptions are soon learned by heart."""
    words = cues[..., 0]
    vectors += VECTOR_NOISE * torch.randn_like(vectors) * (words > 0)[..., None]
    words[(torch.rand_like(words, dtype=torch.float) < WORD_DROPOUT) & (words > 0)] = UNKNOWN_CUE
    boxes[..., :3] += JITTER * torch.randn_like(boxes[..., :3])


def _examples(evidence: Evidence, description: Description) -> Iterator[Example]:
    """As it was said, and in a mirror."""
    scene, clause, belief, target = description
    kept, inputs = evidence.of(scene, clause, belief)
    if target not in kept:
        return
    counted = torch.from_numpy(unfitted(belief)[kept]).clamp(min=1e-30).log().float()
    _, _, labels, boxes, *literal = inputs
    cues = [
        tuple(SIDE.sub(lambda side: OTHER_SIDE[side[0]], cue) for cue in each) for each in cues_of(clause)
    ]
    mirrored = [*evidence.of_words(cues), labels, boxes * np.array([-1, 1, 1, 1, 1, 1], np.float32), *literal]
    for arrays in (inputs, mirrored):
        yield Example(list(map(torch.from_numpy, arrays)), counted, kept.tolist().index(target))


def _export(network: Reranker) -> bytes:
    words, objects, width = 5, 7, network.word.in_features
    inputs = (
        torch.randint(1, network.cues.num_embeddings, (1, words, 3)),
        torch.randn(1, words, width) / 10,
        torch.randn(1, objects, width) / 10,
        torch.rand(1, objects, 6) / 2,
        -torch.rand(1, objects, len(FITTED_CUES)),
        torch.rand(1, objects),
        torch.rand(1, 3) + 0.3,
    )
    axes = {name: {1: "words" if name in ("cues", "words") else "objects"} for name in INPUTS[:-1]}
    return export_graph(network, dict(zip(INPUTS, inputs, strict=True)), ["logits"], axes)
