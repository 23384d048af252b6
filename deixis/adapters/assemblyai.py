"""AssemblyAI's streaming API, version 3: `Turn`."""

from collections.abc import Iterator

from deixis.adapters.base import Adapter
from deixis.adapters.message import Message
from deixis.schemas import Event


class Word(Message):
    text: str
    confidence: float | None = None


class Response(Message):
    type: str = "Turn"
    turn_order: int = 0
    end_of_turn: bool = False
    transcript: str = ""
    words: tuple[Word, ...] = ()


class AssemblyAI(Adapter):
    """`end_of_turn` ends the utterance, once: with formatting on, each turn ends a second time."""

    _finished_turn = -1

    def _translate(self, message: object) -> Iterator[Event]:
        response = Response.read(message)
        if response.type == "Begin":
            self._finished_turn = -1
            self._abandon_segment()
        elif response.type == "Turn" and response.turn_order > self._finished_turn:
            # `transcript` lags behind: it may hold only the words that are final.
            heard = [(word.text, word.confidence) for word in response.words] or [(response.transcript, None)]
            yield from self._phrase(heard, response.end_of_turn, response.turn_order)
            if response.end_of_turn:
                self._finished_turn = response.turn_order
