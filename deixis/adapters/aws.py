"""Amazon Transcribe streaming: `TranscriptEvent`."""

from collections.abc import Iterator

from pydantic import AliasChoices, Field

from deixis.adapters.base import Adapter, Message, Words
from deixis.schemas import Event


class Item(Message):
    content: str
    type: str = Field(default="pronunciation", validation_alias=AliasChoices("Type", "type", "item_type"))
    confidence: float | None = None


class Alternative(Message):
    transcript: str = ""
    items: list[Item] | None = None


class Result(Message):
    result_id: str | None = None
    is_partial: bool = False
    alternatives: list[Alternative] | None = None

    def heard(self) -> Words:
        best = self.alternatives[0] if self.alternatives else Alternative()
        if not best.items:
            return [(best.transcript, None)]
        return [(item.content, item.confidence) for item in best.items if item.type != "punctuation"]


class Transcript(Message):
    results: tuple[Result, ...] = ()


class TranscriptEvent(Message):
    transcript: Transcript | None = None
    transcript_event: "TranscriptEvent | None" = None  # some SDKs wrap the event in its name


class AWS(Adapter):
    """A result that is no longer partial ends the utterance."""

    _finished_id = ""

    def _translate(self, message: object) -> Iterator[Event]:
        event = TranscriptEvent.read(message)
        transcript = (event.transcript_event or event).transcript
        for result in transcript.results if transcript else ():
            if result.result_id != self._finished_id:
                yield from self._phrase(result.heard(), final=not result.is_partial)
                if not result.is_partial:
                    self._finished_id = result.result_id or ""
