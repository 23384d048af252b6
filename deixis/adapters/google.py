"""Google Cloud Speech-to-Text: `StreamingRecognizeResponse`."""

from collections.abc import Iterator

from deixis.adapters.base import Adapter, Words
from deixis.adapters.message import Message
from deixis.schemas import Event


class Word(Message):
    word: str = ""
    confidence: float = 0


class Alternative(Message):
    transcript: str = ""
    confidence: float = 0
    words: tuple[Word, ...] = ()


class Result(Message):
    alternatives: tuple[Alternative, ...] = ()
    is_final: bool = False

    def heard(self) -> Words:
        """A confidence of 0 means that none was set."""
        best = self.alternatives[0] if self.alternatives else Alternative()
        # `words` is optional, and with diarisation it reaches back to the start of the audio.
        if len(best.words) != len(best.transcript.split()):
            return [(best.transcript, best.confidence or None)]
        return [(word.word, word.confidence or best.confidence or None) for word in best.words]


class Response(Message):
    results: tuple[Result, ...] = ()


class Google(Adapter):
    """A final result ends the utterance. The interim results of one response are consecutive pieces."""

    def _translate(self, message: object) -> Iterator[Event]:
        results = Response.read(message).results
        for result in results:
            if result.is_final:
                yield from self._phrase(result.heard(), final=True)
        if pieces := [result for result in results if result.alternatives and not result.is_final]:
            yield from self._phrase([word for piece in pieces for word in piece.heard()], final=False)
