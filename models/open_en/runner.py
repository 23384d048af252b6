"""The open model at work: one graph reads the words, and the rest is exact."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, islice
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
    Utterance,
)
from deixis.models.domain import Domain
from deixis.models.hearing.confidence import chance_of
from deixis.models.open_en import phrasing
from deixis.models.open_en.follow_ups import completed
from deixis.models.open_en.lexicon import Lexicon, split_text
from deixis.models.open_en.meaning import ORDERS, Link, Meaning, Mention, Operation
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.orders.hearing import versions
from deixis.models.open_en.orders.listener import VECTORS, Listener, Versions, is_an_order, load_rerankers
from deixis.models.open_en.orders.mending import Mender, Rereading, with_mends
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.perception import OpenPerception
from deixis.models.open_en.reader import LineReader, Pending
from deixis.models.open_en.reading import Choices, Line, Reading, Speller
from deixis.models.open_en.reliability import DETECTED, factors
from deixis.models.open_en.remembering import remember
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.verdict import Verdict, judge
from deixis.models.open_en.vocabulary import Vocabulary
from deixis.models.perception.objects import ObjectPerception, find_detector
from deixis.models.runtime import Device, Graph

GRAPH, WORDS, LEXICON = "reader.onnx", "words.json", "lexicon.json.gz"
SHIPPED, EVERYDAY = "open-en", "everyday"  # the bundle, and the domain whose words it always has


class OpenSettings(BaseModel):
    architecture: Literal["open"] = "open"
    base: str | None = None
    """For a bundle that is only a vocabulary, the shipped bundle that has the network."""
    network: dict[str, int] = {}
    choices: Choices = Choices()
    reliability: dict[str, float] = {}
    """For each factor of an answer, how often people agree with one that has it."""
    confidence_odds: float = 100
    """Multiplies the odds of a recogniser's confidence, to give equation 1's p."""


class OpenState(NamedTuple):
    scene: OpenScene
    memory: Memory
    turns: int = 0

    @property
    def nbytes(self) -> int:
        return self.memory.nbytes + self.scene.nbytes


class Batch(NamedTuple):
    """For each utterance: the lines of what it may settle, and one for each of its versions."""

    pending: Pending
    shares: list[list[float]]
    """Of each utterance's versions."""


Said = tuple[Versions, list[Rereading]]
Read = tuple[Line, list[Said]]
"""An utterance's line; and the versions and mends of what it may settle, then its own."""


class Heard(NamedTuple):
    """An utterance, up to its verdict."""

    meaning: Meaning | None
    chance: float
    verdict: Verdict | None
    settled: bool = False


@lru_cache(maxsize=4)
def _shared(folder: Path, _fingerprint: str, device: Device) -> tuple[Graph, Lexicon, list[str], Listener]:
    """Models that differ only in their vocabulary share one network."""
    bundle = Bundle.open(folder)
    vectors = WordVectors.load(bundle.read(VECTORS))
    return (
        Graph(bundle.path(GRAPH), device),
        Lexicon.load(bundle.read(LEXICON)),
        orjson.loads(bundle.read(WORDS)),
        Listener(vectors, load_rerankers(bundle, vectors, device)),
    )


class OpenModel(DialogModel):
    perception: OpenPerception

    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        super().__init__(bundle)
        settings = OpenSettings.model_validate(bundle.manifest.settings)
        base = Bundle.open(settings.base) if settings.base else bundle
        settings = OpenSettings.model_validate(base.manifest.settings | bundle.manifest.settings)
        self.reliability, self.confidence_odds = settings.reliability, settings.confidence_odds
        self.graph, lexicon, words, self.listener = _shared(base.folder, base.fingerprint, device)
        if base is not bundle:
            vectors, rerankers = self.listener.vectors, self.listener.rerankers
            self.listener = Listener(vectors, rerankers | load_rerankers(bundle, vectors, device))
        vocabulary = Vocabulary(lexicon, [self.domain, Domain.load(EVERYDAY)])
        self.speller = Speller(words, vocabulary, settings.choices)
        self.reader = LineReader(self.speller, self.graph)
        self.mender = Mender(self.reader, self.listener)
        images = ObjectPerception(self.domain, self.max_objects, find_detector(bundle, device))
        self.perception = OpenPerception(vocabulary, images)

    def split(self, text: str) -> list[str]:
        return split_text(text)

    def start(self, scene: OpenScene) -> OpenState:
        return OpenState(scene, Memory())

    def change_scene(self, state: OpenState, scene: OpenScene) -> OpenState:
        return state._replace(scene=scene)

    def prepare(self, states: Sequence[OpenState], utterances: Sequence[Utterance]) -> Batch:
        lines, shares = [], []
        for state, utterance in zip(states, utterances, strict=True):
            chances = [chance_of(confidence, self.confidence_odds) for confidence in utterance.confidences]
            heard = versions(utterance.words, chances)
            matcher, marks = state.scene.matcher, (utterance.is_caption, utterance.is_asked)
            lines += [
                self.speller.line(each.words, matcher, False, each.is_asked) for each in utterance.settles
            ]
            lines += [self.speller.line(words, matcher, *marks) for _, words in heard]
            shares.append([share for share, _ in heard])
        return Batch(self.reader.prepare(lines), shares)

    def run(self, prepared: Batch) -> Batch:
        return Batch(self.reader.run(prepared.pending), prepared.shares)

    def finish(
        self, states: Sequence[OpenState], utterances: Sequence[Utterance], ran: Batch
    ) -> list[tuple[OpenState, Answer]]:
        results, decoded = [], self._decode([state.scene for state in states], utterances, ran)
        for state, utterance, (line, said) in zip(states, utterances, decoded, strict=True):
            readings, heard = self._weigh(state, said)
            after, answer = self.reply(state, readings, utterance.is_caption, heard)
            if readings[-1].mended:
                answer = answer._replace(understood=with_mends(answer.understood, readings[-1]))
            if utterance.is_streamed and not answer.pointing:
                answer = answer._replace(pointing=self.listener.point(state.scene, state.memory, heard))
            results.append((after, answer._replace(unknown_words=self.speller.unknown_words(line))))
        return results

    def replay(self, state: OpenState, turns: Sequence[tuple[Any, Utterance]]) -> Iterator[OpenState]:
        """A reading depends on no earlier turn, so the graph runs once for all."""
        changes, utterances = zip(*turns, strict=True)
        _, *scenes = accumulate(changes, lambda last, new: new or last, initial=state.scene)
        ran = self.run(self.prepare(list(map(self.start, scenes)), utterances))
        for scene, (_, said) in zip(scenes, self._decode(scenes, utterances, ran), strict=True):
            state = self.change_scene(state, scene)
            readings, heard = self._weigh(state, said)
            state, _ = self.reply(state, readings, False, heard)
            yield state

    def _decode(
        self, scenes: Sequence[OpenScene], utterances: Sequence[Utterance], ran: Batch
    ) -> Iterator[Read]:
        rows = iter(self.reader.finish(ran.pending))
        parts = [
            (scene, part, [(share, next(rows)) for share in (shares if part is utterance else [1.0])])
            for scene, utterance, shares in zip(scenes, utterances, ran.shares, strict=True)
            for part in (*utterance.settles, utterance)
        ]
        rereadings = self.mender.reread([(scene, part, heard[-1][1]) for scene, part, heard in parts])
        said, end = zip((heard for *_, heard in parts), rereadings, strict=True), 0
        for utterance, shares in zip(utterances, ran.shares, strict=True):
            end += len(utterance.settles) + len(shares)
            yield ran.pending.lines[end - 1], list(islice(said, len(utterance.settles) + 1))

    def _weigh(self, state: OpenState, said: list[Said]) -> tuple[list[Reading], Versions]:
        """The readings of what an utterance may settle, then its own; and its versions."""
        weighed = [self.mender.versions(state.scene, state.memory, *each) for each in said]
        return [heard[-1][1] for heard in weighed], weighed[-1]

    def readings(self, states: Sequence[OpenState], texts: Sequence[str]) -> tuple[list[Line], list[Reading]]:
        pairs = zip(states, map(self.read, texts), strict=True)
        lines = [
            self.speller.line(said.words, state.scene.matcher, False, said.is_asked) for state, said in pairs
        ]
        return lines, self.reader(lines)

    def reply(
        self, state: OpenState, readings: Sequence[Reading], is_caption: bool, versions: Versions = ()
    ) -> tuple[OpenState, Answer]:
        """A question is read with every word that may have been said, and an order in all its versions."""
        (scene, memory, _), turn = state, 0 if is_caption else state.turns + 1
        heard = self.hear(state, readings, is_caption)
        is_order = not (is_caption or heard.settled) and is_an_order(readings[-1], memory)
        if is_order and (done := self.listener.answer(scene, memory, versions or [(1, readings[-1])], turn)):
            return OpenState(scene, done[0], turn), done[1]
        (answer, stands), verdict = self._answer(state, heard), heard.verdict
        if stands and verdict and verdict.finding:
            memory = remember(verdict.answerer, verdict.finding, turn)
        return OpenState(scene, memory, turn), answer

    def hear(self, state: OpenState, readings: Sequence[Reading], is_caption: bool = False) -> Heard:
        """All but the last reading are of a question that was asked back about, and replies to that."""
        *earlier, (meaning, chance, *_) = readings
        if earlier and meaning and (settled := self._settle(state, readings)):
            return settled
        if (
            meaning is None
            or meaning.operation in ORDERS
            or (meaning.operation == Operation.STATEMENT) != is_caption
        ):
            return Heard(None, chance, None)
        if (whole := completed(meaning, state.memory, state.scene.matcher)) is None:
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
            subject = replace(meaning.subject, links=[*meaning.subject.links, among])
            verdict = judge(state.scene, state.memory, Meaning(Operation.DESCRIPTION, Mention(), subject))
            if verdict.doubt not in (None, "ambiguous") or verdict.finding is None:
                return None
            pool, chance = verdict.wavering if verdict.doubt else verdict.finding.found, chance * reply.chance
        if len(pool) > 1:
            return Heard(asked.meaning, chance, asked.verdict._replace(wavering=pool), settled=True)
        settling = asked.verdict.wavering, pool[0]
        return Heard(
            asked.meaning, chance, judge(state.scene, state.memory, asked.meaning, settling), settled=True
        )

    def _answer(self, state: OpenState, heard: Heard) -> tuple[Answer, bool]:
        """And whether it stands, so that the memory takes it in."""
        scene, (meaning, _, verdict, settled) = state.scene, heard
        attention, understood = [0.0] * (state.turns + 1), phrasing.gloss(meaning) if meaning else ""
        reply = Answer(None, 0.0, [], [], attention, [], None, "", understood, None, settled)
        sure, code = 0.0, "out_of_domain" if meaning is None else verdict.doubt if verdict else "no_referent"
        if verdict and verdict.finding:
            sure, seen = self._confidences(verdict, heard.chance)
            answer, found = verdict.finding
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
        if meaning and verdict and verdict.finding and reply.answer and not code:
            text = phrasing.sentence(scene, meaning, reply.answer, verdict.finding.found)
        return reply._replace(declined=declined, text=text), not code

    def _confidences(self, verdict: Verdict, reading_chance: float) -> tuple[float, float]:
        """That the answer is right for the scene as given; and that a detector has missed nothing."""
        sure, seen = verdict.share, 1.0
        for name, amount in factors(verdict, reading_chance).items():
            reliability = self.reliability.get(name, 1 / math.e if name == "reading" else 1) ** amount
            sure, seen = (
                (sure, seen * reliability) if name.startswith(DETECTED) else (sure * reliability, seen)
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
