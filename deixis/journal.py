"""What a new connection must be told to stand where the lost one stood."""

from collections.abc import Hashable, Sequence

from deixis.encoding import to_json
from deixis.schemas import Commit, End, Event, Hypothesis, Insert, Revoke, Scene, Scores, Start


class Journal:
    """Holds only accepted events, and of those only the ones that still matter."""

    def __init__(self, start: Start) -> None:
        self.utterance = start.utterance or 0
        self._start = start.model_copy(deep=True)
        self._edits: dict[Hashable, str] = {}
        self._hypotheses = 0
        self._open_hypothesis: Hashable = None

    def record(self, events: Sequence[Event], texts: Sequence[str], reply: Scores) -> None:
        for event, text in zip(events, texts, strict=True):
            match event:
                case Start():
                    self._start = Start.model_construct(dialog=event.dialog, model=reply.model)
                    self._edits.clear()
                case Insert() | Commit():
                    self._edits.setdefault((event.type, event.id), text)  # a repeat does nothing
                case Revoke():
                    del self._edits["insert", event.id]
                case Hypothesis():
                    self._replace_hypothesis(text, event.final)
                case End():
                    self._edits.clear()
        if reply.objects is not None and self._start.dialog is None:  # a dialog keeps its own scene
            self._start.scene = Scene(objects=reply.objects).model_copy(deep=True)
        self.utterance = reply.utterance + reply.final

    def replay(self) -> list[str]:
        """One event a frame, so that no limit on frames can refuse what was once accepted."""
        return [to_json(self._start.model_copy(update={"utterance": self.utterance})), *self._edits.values()]

    def _replace_hypothesis(self, text: str, final: bool) -> None:
        # An open one that is not last has been made final by the commit of a later word.
        if self._edits and next(reversed(self._edits)) == self._open_hypothesis:
            self._edits.popitem()
        self._hypotheses += 1
        self._edits[self._hypotheses] = text
        self._open_hypothesis = None if final else self._hypotheses
