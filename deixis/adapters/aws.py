"""Amazon Transcribe streaming: `TranscriptEvent`."""

from collections.abc import Iterator

from deixis.adapters.base import Adapter, Words
from deixis.adapters.message import Message
from deixis.schemas import Event


class Item(Message):
    content: str = ""  # a `speaker-change` has none
    type: str = ""
    item_type: str = ""  # in the `amazon-transcribe` SDK
    confidence: float | None = None


class Alternative(Message):
    transcript: str = ""
    items: tuple[Item, ...] = ()


class Result(Message):
    result_id: str | None = None
    is_partial: bool = False
    alternatives: tuple[Alternative, ...] = ()

    def heard(self) -> Words:
        best = self.alternatives[0] if self.alternatives else Alternative()
        if not best.items:
            return [(best.transcript, None)]
        words = (item for item in best.items if "punctuation" not in (item.type, item.item_type))
        return [(item.content, item.confidence) for item in words]


class Transcript(Message):
    results: tuple[Result, ...] = ()


class TranscriptEvent(Message):
    transcript: Transcript | None = None
    # SDKs wrap the event in its name, or in `value`.
    transcript_event: "TranscriptEvent | None" = None
    value: "TranscriptEvent | None" = None


class AWS(Adapter):
    """A result that is no longer partial ends the utterance."""

    _finished_id = ""

    def _translate(self, message: object) -> Iterator[Event]:
        event = TranscriptEvent.read(message)
        transcript = (event.transcript_event or event.value or event).transcript
        for result in transcript.results if transcript else ():
            if result.result_id != self._finished_id and (result.alternatives or not result.is_partial):
                yield from self._phrase(result.heard(), not result.is_partial, result.result_id)
                if not result.is_partial:
                    self._finished_id = result.result_id or ""
