"""A retico module: words in, the object that they refer to out. It needs the `retico` extra."""

import logging
from typing import Any

from retico_core import AbstractModule, IncrementalUnit, UpdateMessage, UpdateType
from retico_core.text import TextIU

from deixis.blocking import Stream
from deixis.errors import DeixisError
from deixis.schemas import Destination, End, HeardWord, Hypothesis, Order, Orders, Scores

logger = logging.getLogger(__name__)


class ReferenceIU(IncrementalUnit):  # type: ignore[misc]
    """`payload` is the id of the one object to act on, or None; `scores` is the server's whole reply.

    The reply's fields for orders are the unit's own too.
    """

    scores: Scores
    targets: list[str]
    best: str | None
    candidates: list[str]
    action: str | None
    destination: Destination | None
    orders: list[Order]
    text: str | None
    understood: str | None

    @staticmethod
    def type() -> str:
        return "Reference IU"


class ReferenceModule(AbstractModule):  # type: ignore[misc]
    """Each update revokes the last reference and adds a new one. The utterance's last is committed.

    An utterance ends with a word marked `final`, or when all its words are committed. Turn the second rule
    off with `end_on_commit=False` for a recogniser that commits words while the speaker goes on.
    The stream stays the caller's, to close, or to change its scene from any thread.
    """

    def __init__(
        self, stream: Stream, end_on_commit: bool = True, sleep_interval: float = 0.002, **options: Any
    ) -> None:
        super().__init__(sleep_interval=sleep_interval, **options)  # retico's 0.2 s would delay every word
        self.stream, self.end_on_commit = stream, end_on_commit
        self._words: dict[object, TextIU] = {}
        self._committed: set[object] = set()
        self._standing: ReferenceIU | None = None

    @staticmethod
    def name() -> str:
        return "Deixis Reference Module"

    @staticmethod
    def description() -> str:
        return "Says which object a speaker means, word by word"

    @staticmethod
    def input_ius() -> list[type]:
        return [TextIU]

    @staticmethod
    def output_iu() -> type:
        return ReferenceIU

    def process_update(self, update_message: UpdateMessage) -> UpdateMessage:
        output, changed = UpdateMessage(), None
        for word, update in update_message:
            if update is UpdateType.ADD:
                if self._is_finished():  # one message may hold two utterances
                    self._resolve(changed, output)
            elif word.iuid not in self._words:
                continue  # its utterance has ended
            changed = word
            if update is UpdateType.REVOKE:
                del self._words[word.iuid]
            else:
                self._words[word.iuid] = word
                if update is UpdateType.COMMIT:
                    self._committed.add(word.iuid)
        if changed is not None:
            self._resolve(changed, output)
        return output

    def _is_finished(self) -> bool:
        if not self._words:
            return False
        is_final: bool = getattr(next(reversed(self._words.values())), "final", False)
        return is_final or (self.end_on_commit and self._committed.issuperset(self._words))

    def _resolve(self, grounded_in: TextIU, output: UpdateMessage) -> None:
        """Sends all the words each time, so the first update after an outage puts everything right."""
        if self._standing is not None:
            self._standing.revoked = True
            output.add_iu(self._standing, UpdateType.REVOKE)
            self._standing = None
        units, is_finished = list(self._words.values()), self._is_finished()
        if is_finished:
            self._words, self._committed = {}, set()
        try:
            words = [
                HeardWord(word=word, confidence=_confidence(unit))
                for unit in units
                for word in (unit.text or "").split()
            ]
            scores = self.stream.send(Hypothesis(words=words), *([End()] if is_finished else []))
        except (DeixisError, ValueError) as error:  # raising would end the module's thread for good
            logger.error("no reference for this update: %s", error)
            return
        reference = self.create_iu(grounded_in)
        reference.payload, reference.scores, reference.committed = scores.best, scores, is_finished
        for name in Orders.model_fields:
            setattr(reference, name, getattr(scores, name))
        output.add_iu(reference, UpdateType.ADD)
        if is_finished:
            output.add_iu(reference, UpdateType.COMMIT)
        else:
            self._standing = reference


def _confidence(unit: TextIU) -> float | None:
    confidence = getattr(unit, "confidence", None)
    return None if confidence is None else float(confidence)
