"""The part of the open model that answers orders."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import orjson

from deixis.models.bundle import Bundle
from deixis.models.dialog.model import Answer, Pointing
from deixis.models.open_en.geometry import Space
from deixis.models.open_en.meaning import Operation
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.orders import reporting
from deixis.models.open_en.orders.caching import weakly_cached
from deixis.models.open_en.orders.clauses import bearing_words
from deixis.models.open_en.orders.following import Plan, follow
from deixis.models.open_en.orders.remembering import memory_after
from deixis.models.open_en.orders.reranking import Evidence, RerankerGraph
from deixis.models.open_en.orders.resolving import Choice, Sureness
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.phrasing import APOLOGIES
from deixis.models.open_en.reading import Reading
from deixis.models.open_en.scene import OpenScene
from deixis.models.resolver.best import LEAST_PROBABILITY
from deixis.models.runtime import Device, Graph

VECTORS = "vectors.npz"
CACHED_PLANS = 1024
MISREADING, TRUST_STEP = (
    0.25,
    0.04,
)  # the power of a reading's chance that is its trust, and how that is rounded
Versions = Sequence[tuple[float, Reading]]


def reranker_files(space: Space) -> tuple[str, str]:
    """Its graph, and the cues that it knows."""
    return f"reranker-{space.name.lower()}.onnx", f"reranker-{space.name.lower()}.json"


def load_rerankers(bundle: Bundle, vectors: WordVectors, device: Device) -> dict[Space, RerankerGraph]:
    return {
        space: RerankerGraph(
            Graph(bundle.path(graph), device), Evidence(orjson.loads(bundle.read(cues)), vectors)
        )
        for space in Space
        for graph, cues in [reranker_files(space)]
        if graph in bundle.manifest.checksums
    }


def is_an_order(reading: Reading, memory: Memory) -> bool:
    """ "No, the blue one" corrects whatever came before it, which may be a question."""
    return reading.is_order and (reading.operation != Operation.AGAIN or memory.task is not None)


@dataclass(unsafe_hash=True, slots=True)
class Gist:
    """All that a plan depends on, beside its scene. Most of a stream's words leave it as it was."""

    parts: tuple[object, ...]
    sureness: Sureness
    memory: Memory = field(hash=False)
    reading: Reading = field(compare=False)


class Listener:
    def __init__(self, vectors: WordVectors, rerankers: dict[Space, RerankerGraph]) -> None:
        self.vectors, self.rerankers = vectors, rerankers
        self._follow = weakly_cached(CACHED_PLANS)(self._follow_anew)

    def _follow_anew(self, scene: OpenScene, gist: Gist) -> Plan:
        reranker = self.rerankers.get(scene.geometry.space)
        return follow(scene, gist.memory, gist.reading, gist.sureness, self.vectors, reranker)

    def follow(self, scene: OpenScene, memory: Memory, reading: Reading) -> Plan:
        ordering = round(reading.ordering, 2)
        trust = round(reading.chance**MISREADING / TRUST_STEP) * TRUST_STEP
        words = tuple(reading.words) if scene.geometry.space in self.rerankers else ()
        parts = (reading.operation, words, *bearing_words(reading))
        return self._follow(scene, Gist(parts, Sureness(ordering, trust), memory, reading))

    def plan(self, scene: OpenScene, memory: Memory, versions: Versions) -> Plan:
        plans = [(share, self.follow(scene, memory, reading)) for share, reading in versions]
        return _mixed(plans) if len(plans) > 1 else plans[0][1]

    def point(self, scene: OpenScene, memory: Memory, versions: Versions) -> Pointing:
        """For words that are no order, such as a question: which object they are about."""
        scores = reporting.scores(scene, self.plan(scene, memory, versions)) if scene.objects else {}
        return Pointing.nowhere(())._replace(scores=scores)

    def answer(
        self, scene: OpenScene, memory: Memory, versions: Versions, turn: int
    ) -> tuple[Memory, Answer] | None:
        """None where the words name nothing to act on: "turn left"."""
        if not scene.objects:
            pointing, text = Pointing.nowhere(()), APOLOGIES["no_referent"]
            return memory, Answer(None, 0, [], [], [0.0] * turn, [], None, text, "", pointing)
        plan = self.plan(scene, memory, versions)
        if plan.main.clause.meaning.subject is None:
            return None
        if turn not in plan.replies:
            plan.replies[turn] = memory_after(scene, memory, plan, turn), reporting.answer(scene, plan, turn)
        return plan.replies[turn]


def _mixed(plans: Sequence[tuple[float, Plan]]) -> Plan:
    """The likeliest version's plan, with the scores of all. It acts only if most agree and none forbids."""
    _, plan = max(plans, key=lambda version: version[0])
    own, targets = plan.main.target, [(share, each.main.target) for share, each in plans]
    agreeing = sum(share for share, target in targets if target.chosen == own.chosen)
    stands = agreeing > LEAST_PROBABILITY and not any(each.main.clause.is_forbidden for _, each in plans)
    target = Choice(
        reduce(np.add, [share * target.scores for share, target in targets]),
        sum(share * target.match for share, target in targets),
        own.chosen if stands else [],
        own.candidates,
    )
    main = replace(plan.main, target=target)
    resolutions = [main if each is plan.main else each for each in plan.resolutions]
    return Plan(resolutions, main, plan.is_correction, plan.leaned, plan.stated if stands else [])
