"""The open model at work: one graph reads the words, and the rest is exact."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel

from deixis.models.bundle import Bundle
from deixis.models.dialog.model import (
    ALTERNATIVES,
    SURE_ENOUGH,
    UNLIKELY,
    Answer,
    Decline,
    DialogModel,
    Order,
    Utterance,
)
from deixis.models.domain import Domain
from deixis.models.open_en import phrasing
from deixis.models.open_en.answering import ORDERS
from deixis.models.open_en.follow_ups import completed
from deixis.models.open_en.geometry import Space
from deixis.models.open_en.lexicon import Lexicon, split_text
from deixis.models.open_en.meaning import Link, Meaning, Mention, Operation, Role
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.perception import OpenPerception
from deixis.models.open_en.reading import Choices, Line, Reading, Speller
from deixis.models.open_en.remembering import remember
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.verdict import Verdict, judge
from deixis.models.open_en.vocabulary import Vocabulary
from deixis.models.perception.objects import ObjectPerception, find_detector
from deixis.models.runtime import Device, Graph

GRAPH, WORDS, LEXICON = "reader.onnx", "words.json", "lexicon.json.gz"
SHIPPED, EVERYDAY = "open-en", "everyday"  # the bundle, and the domain whose words it always has
BYTES_PER_VALUE = 400  # of a scene, once its words have been matched


class OpenSettings(BaseModel):
    architecture: Literal["open"] = "open"
    base: str | None = None
    """For a bundle that is only a vocabulary, the shipped bundle that has the network."""
    network: dict[str, int] = {}
    choices: Choices = Choices()
    reliability: dict[str, float] = {}
    """For each factor of an answer, how often people agree with one that has it."""


class OpenState(NamedTuple):
    scene: OpenScene
    memory: Memory
    turns: int = 0

    @property
    def nbytes(self) -> int:
        return self.memory.nbytes + BYTES_PER_VALUE * sum(map(len, self.scene.objects))


class Heard(NamedTuple):
    """An utterance, up to its verdict."""

    meaning: Meaning | None
    chance: float
    verdict: Verdict | None
    settled: bool = False


@lru_cache(maxsize=4)
def _shared(folder: Path, _fingerprint: str, device: Device) -> tuple[Graph, Lexicon, list[str]]:
    """Models that differ only in their vocabulary share one network."""
    bundle = Bundle.open(folder)
    return (
        Graph(bundle.read(GRAPH), device),
        Lexicon.load(bundle.read(LEXICON)),
        orjson.loads(bundle.read(WORDS)),
    )


class OpenModel(DialogModel):
    perception: OpenPerception

    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        super().__init__(bundle)
        settings = OpenSettings.model_validate(bundle.manifest.settings)
        base = Bundle.open(settings.base) if settings.base else bundle
        settings = OpenSettings.model_validate(base.manifest.settings)
        self.reliability = settings.reliability
        self.graph, lexicon, words = _shared(base.folder, base.fingerprint, device)
        vocabulary = Vocabulary(lexicon, [self.domain, Domain.load(EVERYDAY)])
        self.speller = Speller(words, vocabulary, settings.choices)
        images = ObjectPerception(self.domain, self.max_objects, find_detector(bundle, device))
        self.perception = OpenPerception(vocabulary, images)

    def split(self, text: str) -> list[str]:
        return split_text(text)

    def start(self, scene: OpenScene) -> OpenState:
        return OpenState(scene, Memory())

    def change_scene(self, state: OpenState, scene: OpenScene) -> OpenState:
        return state._replace(scene=scene)

    def prepare(self, states: Sequence[OpenState], utterances: Sequence[Utterance]) -> tuple[list[Line], Any]:
        lines = [
            self.speller.line(each.words, state.scene.matcher, each.is_caption)
            for state, utterance in zip(states, utterances, strict=True)
            for each in (*utterance.settles, utterance)
        ]
        return lines, self.speller.encode(lines)

    def run(self, prepared: tuple[list[Line], Any]) -> tuple[list[Line], Any]:
        return prepared[0], self.graph(prepared[1])

    def finish(
        self, states: Sequence[OpenState], utterances: Sequence[Utterance], ran: tuple[list[Line], Any]
    ) -> list[tuple[OpenState, Answer]]:
        rows, results = iter(zip(ran[0], self.speller.decode(*ran), strict=True)), []
        for state, utterance in zip(states, utterances, strict=True):
            lines, readings = zip(*(next(rows) for _ in range(len(utterance.settles) + 1)), strict=True)
            after, answer = self.reply(state, readings, utterance.is_caption)
            results.append((after, answer._replace(unknown_words=self.speller.unknown_words(lines[-1]))))
        return results

    def reply(
        self, state: OpenState, readings: Sequence[Reading], is_caption: bool
    ) -> tuple[OpenState, Answer]:
        heard, turn = self.hear(state, readings, is_caption), 0 if is_caption else state.turns + 1
        (answer, stands), verdict, memory = self._answer(state, heard), heard.verdict, state.memory
        if stands and verdict and verdict.finding:
            memory = remember(verdict.answerer, verdict.finding, turn)
        return OpenState(state.scene, memory, turn), answer

    def hear(self, state: OpenState, readings: Sequence[Reading], is_caption: bool = False) -> Heard:
        """All but the last reading are of a question that was asked back about, and replies to that."""
        *earlier, (meaning, chance, _) = readings
        if earlier and meaning and (settled := self._settle(state, readings)):
            return settled
        if meaning is None or (meaning.operation == Operation.STATEMENT) != is_caption:
            return Heard(None, chance, None)
        if (whole := completed(meaning, state.memory.last, state.scene.matcher)) is None:
            return Heard(meaning, chance, None)
        return Heard(whole, chance, judge(state.scene, state.memory, whole))

    def _settle(self, state: OpenState, readings: Sequence[Reading]) -> Heard | None:
        question, *replies = readings
        asked = self.hear(state, [question])
        if not (asked.meaning and asked.verdict and asked.verdict.wavering):
            return None
        pool, chance = asked.verdict.wavering, asked.chance
        for reply in replies:
            meaning = reply.meaning
            if (
                not meaning
                or meaning.operation not in (Operation.DESCRIPTION, Operation.AGAIN)
                or not meaning.subject
            ):
                return None
            among = Mention(Link.AMONG, ids=asked.verdict.answerer.ids(pool))
            meaning.subject.links.append(among)
            verdict = judge(
                state.scene, state.memory, Meaning(Operation.DESCRIPTION, Mention(), meaning.subject)
            )
            meaning.subject.links.pop()
            if verdict.doubt not in (None, "ambiguous") or verdict.finding is None:
                return None
            pool, chance = verdict.wavering if verdict.doubt else verdict.finding.found, chance * reply.chance
        if len(pool) > 1:
            return Heard(asked.meaning, chance, asked.verdict._replace(wavering=pool), settled=True)
        settling = asked.verdict.wavering, pool[0]
        return Heard(
            asked.meaning, chance, judge(state.scene, state.memory, asked.meaning, settling), settled=True
        )

    def factors(self, scene: OpenScene, heard: Heard) -> dict[str, float]:
        """How much of each factor the answer has. The detected ones are for what a detector may miss."""
        assert heard.meaning and heard.verdict and heard.verdict.finding
        factors = dict.fromkeys(("any", *heard.verdict.answerer.factors), 1.0) | {
            "reading": -math.log(max(heard.chance, 1e-9))
        }
        if scene.labels and scene.geometry.space == Space.PICTURE:
            factors |= {
                f"detected {name}": 1.0
                for name in ("any", heard.meaning.operation, *heard.verdict.answerer.factors)
            }
            found = len(heard.verdict.finding.found)
            factors |= {"detected many": max(found - 1, 0) ** 0.7, "detected none": float(not found)}
        return factors

    def _answer(self, state: OpenState, heard: Heard) -> tuple[Answer, bool]:
        """And whether it stands, so that the memory takes it in."""
        scene, (meaning, _, verdict, settled) = state.scene, heard
        attention, understood = [0.0] * (state.turns + 1), phrasing.gloss(meaning) if meaning else ""
        reply = Answer(None, 0.0, [], [], attention, [], None, "", understood, None, settled)
        sure, code = 0.0, "out_of_domain" if meaning is None else verdict.doubt if verdict else "no_referent"
        if verdict and verdict.finding:
            sure, seen = self._confidences(scene, heard)
            answer, found, _ = verdict.finding
            others = [
                (str(text), round(share * sure * seen / verdict.share, 4))
                for text, share in verdict.chances.items()
                if text != answer
            ]
            alternatives = [other for other in others[:ALTERNATIVES] if other[1] >= UNLIKELY]
            reply = reply._replace(
                answer=answer,
                confidence=round(sure * seen, 4),
                alternatives=alternatives,
                objects=list(verdict.answerer.ids(found)),
            )
            for turn in verdict.answerer.leaned if state.memory.touched else ():
                attention[turn] = 1.0
        if meaning and (heard.chance < SURE_ENOUGH / 2 or (not code and sure <= SURE_ENOUGH)):
            code = "unsure"
        declined, text = self._decline(code, scene, verdict) if code else (None, "")
        if meaning and meaning.operation in ORDERS and code != "unsure":
            order = self._order(scene, meaning, None if code else verdict, declined)
            text = text or phrasing.order(scene, meaning, *verdict.finding[1:])  # type: ignore[index,union-attr]
            return reply._replace(text=text, order=order), not code
        if meaning and verdict and verdict.finding and reply.answer and not code:
            text = phrasing.sentence(scene, meaning, reply.answer, verdict.finding.found)
        return reply._replace(declined=declined, text=text), not code

    def _confidences(self, scene: OpenScene, heard: Heard) -> tuple[float, float]:
        """That the answer is right for the scene as given; and that a detector has missed nothing."""
        sure, seen = heard.verdict.share if heard.verdict else 0.0, 1.0
        for name, amount in self.factors(scene, heard).items():
            reliability = self.reliability.get(name, 1 / math.e if name == "reading" else 1) ** amount
            sure, seen = (
                (sure, seen * reliability) if name.startswith("detected") else (sure * reliability, seen)
            )
        return sure, seen

    def _decline(self, code: str, scene: OpenScene, verdict: Verdict | None) -> tuple[Decline, str]:
        declined = self.declines[code]
        if verdict and code == "ambiguous":
            candidates = verdict.answerer.ids(verdict.wavering)
            return declined._replace(candidates=candidates), phrasing.question_back(scene, verdict.wavering)
        if verdict and code == "cannot_see":
            unseen = str(verdict.unseen)
            text = (
                f"I cannot see {unseen}."
                if unseen.startswith("wh")
                else f'I cannot see anything about "{unseen}".'
            )
            return declined._replace(message=text.replace("I cannot see", "The scene does not show")), text
        return declined, phrasing.APOLOGIES[code]

    @staticmethod
    def _order(
        scene: OpenScene, meaning: Meaning, verdict: Verdict | None, declined: Decline | None
    ) -> Order:
        if meaning.predicate.negated:
            return Order([], None, [], None, None)
        action = " ".join(term.text for term in meaning.predicate[Role.VERB]) or None
        if verdict is None or verdict.finding is None:
            return Order([], None, list(declined.candidates if declined else ()), action, None)
        _, found, place = verdict.finding
        targets = list(verdict.answerer.ids(found))
        destination = (
            {"relation": phrasing.preposition(place[0]), "object": scene.ids[place[1]]} if place else None
        )
        return Order(targets, targets[0] if len(targets) == 1 else None, [], action, destination)
