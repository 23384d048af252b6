"""Recorded commands and descriptions, with the objects that their speakers meant."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from deixis.models.open_en.scene import OpenScene
from deixis.models.resolver.history import History, standing
from deixis.training.dialog.corpora import Reader
from deixis.training.records import Record, mistakes_at
from deixis.training.resolver.events import Event


class Said(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str = ""
    events: list[Event] | None = None
    confidences: list[Annotated[float, Field(ge=0, le=1)]] = []
    target: str | None
    """None where the right thing is to act on nothing."""
    fitting: list[str] | None = None
    """Among detected objects, those that count as the target. A detector may have missed it."""
    destination: str | None = None
    kind: str = ""

    @property
    def right_ids(self) -> list[str]:
        return list(filter(None, [self.target])) if self.fitting is None else self.fitting

    @model_validator(mode="after")
    def _take_the_standing_words(self) -> Self:
        if self.events is not None:
            history = History(None)
            for event in self.events:
                event.apply(history)
            self.text, self.confidences = standing(history.words)
        elif not self.text.strip():
            raise ValueError('give the words as "text", or as a recogniser\'s "events"')
        if len(self.confidences) not in (0, len(self.text.split())):
            raise ValueError('"confidences" needs a number for each word of the text')
        return self


COMMANDS = TypeAdapter(list[Said])


class Episode(NamedTuple):
    """One description, or commands in the order in which they were given."""

    scene: OpenScene
    said: list[Said]


def read_episodes(records: Sequence[Record], read: Reader) -> list[Episode]:
    """Lines about one scene share its object."""
    episodes: list[Episode] = []
    last: Any = None
    for record in records:
        with mistakes_at(record.place):
            fields = record.fields
            scene = episodes[-1].scene if fields["scene"] == last else read(fields["scene"])
            said, last = COMMANDS.validate_python(fields.get("commands", [fields])), fields["scene"]
            for each in said:
                if strays := {*each.right_ids, each.destination} - {None, *scene.ids}:
                    raise ValueError(f"no object has the id {strays.pop()!r}")
            episodes.append(Episode(scene, said))
    return episodes
