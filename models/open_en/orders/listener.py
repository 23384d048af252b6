"""The part of the open model that answers orders."""

from collections.abc import Sequence

import orjson

from deixis.models.bundle import Bundle
from deixis.models.dialog.model import Answer, Pointing
from deixis.models.open_en.geometry import Space
from deixis.models.open_en.meaning import Operation
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.orders import reporting
from deixis.models.open_en.orders.following import Plan, follow, remember
from deixis.models.open_en.orders.reranking import Evidence, RerankerGraph
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.phrasing import APOLOGIES
from deixis.models.open_en.reading import Reading
from deixis.models.open_en.scene import OpenScene
from deixis.models.runtime import Device, Graph

VECTORS = "vectors.npz"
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


class Listener:
    def __init__(self, vectors: WordVectors, rerankers: dict[Space, RerankerGraph]) -> None:
        self.vectors, self.rerankers = vectors, rerankers

    def plan(self, scene: OpenScene, memory: Memory, versions: Versions) -> Plan:
        return reporting.mixed(
            [
                (share, follow(scene, memory, reading, self.vectors, self.rerankers))
                for share, reading in versions
            ]
        )

    def point(self, scene: OpenScene, memory: Memory, versions: Versions) -> Pointing:
        """For words that are no order, such as a question: which object they are about."""
        if not scene.objects:
            return Pointing.nowhere(scene.ids)
        plan = self.plan(scene, memory, versions)
        return Pointing.nowhere(scene.ids)._replace(scores=reporting.scores(scene, plan))

    def answer(
        self, scene: OpenScene, memory: Memory, versions: Versions, turn: int
    ) -> tuple[Memory, Answer] | None:
        """None where the words name nothing to act on: "turn left"."""
        attention = [0.0] * turn
        if not scene.objects:
            pointing = Pointing.nowhere(scene.ids)
            return memory, Answer(
                None, 0, [], [], attention, [], None, APOLOGIES["no_referent"], "", pointing
            )
        plan = self.plan(scene, memory, versions)
        if plan.main.clause.meaning.subject is None:
            return None
        pointing = reporting.pointing(scene, plan)
        for leaned in plan.grounder.exact.leaned if memory.touched else ():
            attention[leaned] = 1.0
        targets, best, *_ = pointing.main
        confidence = round((1 - pointing.no_match) * (pointing.scores[best] if best else bool(targets)), 4)
        text, understood = reporting.sentence(scene, plan.main), reporting.gloss(plan)
        return remember(plan, turn), Answer(
            None, confidence, [], targets, attention, [], None, text, understood, pointing
        )
