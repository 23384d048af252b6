"""Azure Speech: the `recognizing` and `recognized` events, their results, or a result's JSON."""

from collections.abc import Iterator

from deixis.adapters.base import Adapter, Words
from deixis.adapters.message import Message
from deixis.schemas import Event


class Alternative(Message):
    lexical: str = ""
    confidence: float | None = None


class Phrase(Message):
    """An interim has only `Text`, and a final has a `RecognitionStatus`."""

    text: str | None = None
    recognition_status: str | int | None = None
    display_text: str = ""
    n_best: tuple[Alternative, ...] = ()
    offset: int | None = None  # tells a command said twice from a final passed twice

    def heard(self) -> Words:
        if self.n_best:  # the lexical form has "two" where the display form has "2"
            return [(self.n_best[0].lexical, self.n_best[0].confidence or None)]
        return [(self.text or self.display_text, None)]


class Azure(Adapter):
    """A final ends the utterance. One without text, such as `NoMatch`, takes the interim words back."""

    _last_final: Phrase | None = None

    def _translate(self, message: object) -> Iterator[Event]:
        result = getattr(message, "result", message)
        phrase = Phrase.read(getattr(result, "json", result) or "{}")
        final = phrase.recognition_status is not None
        if final and phrase.offset is not None:
            if phrase == self._last_final:
                return
            self._last_final = phrase
        if final or phrase.text is not None:
            yield from self._phrase(phrase.heard(), final)
