"""Reading a user's own descriptions, one JSON object a line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.resolver.history import History
from deixis.models.scene import read_scene
from deixis.models.text import split_tokens
from deixis.training.clevr import read_json
from deixis.training.records import Record, mistakes_at, read_records
from deixis.training.resolver.events import Event
from deixis.training.resolver.examples import MAX_OBJECTS, Example


class Recording(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    scene: dict[str, Any]
    target: str | None
    text: str | None = None
    events: list[Event] | None = None
    speaker: str = ""
    kind: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.text is None and self.events is None:
            raise ValueError('give the description as "text", or as a recogniser\'s "events"')
        return self


def read_with_scenes(path: Path, clevr_scenes: Path | None = None) -> list[Record]:
    """A record without a "scene" gets that of its "image_filename", or else of the line above."""
    with mistakes_at(f"{clevr_scenes} is not a CLEVR scenes file"):
        listed = read_json(clevr_scenes).get("scenes", []) if clevr_scenes else []
    by_image = {scene.get("image_filename"): scene for scene in listed}
    records, scene = read_records(path), None
    for record in records:
        if "scene" in record.fields:
            scene = record.fields["scene"]
        elif "image_filename" in record.fields:
            image = str(record.fields["image_filename"])
            if (scene := by_image.get(image)) is None:
                raise SetupError(f'{record.place}: give a "scene", or a --scenes file that has {image}')
        if scene is None:
            raise SetupError(f'{record.place}: "scene" is missing')
        if not isinstance(scene, dict):
            raise SetupError(f'{record.place}: "scene" must be {{"objects": [...]}}')
        record.fields["scene"] = scene
    return records


def read_examples(records: Sequence[Record], domain: Domain) -> list[Example]:
    return [_example(record, domain) for record in records]


def _example(record: Record, domain: Domain) -> Example:
    history = History(None)
    with mistakes_at(record.place):
        given = Recording.model_validate(record.fields)
        scene = read_scene(given.scene, domain, MAX_OBJECTS)
        if given.target is not None and given.target not in scene.ids:
            raise ValueError(f"the target {given.target!r} is not among the ids: {', '.join(scene.ids)}")
        if given.events is None:
            Event(type="hypothesis", text=given.text).apply(history)
            if not history.words:
                raise ValueError('"text" has no words')
    for index, event in enumerate(given.events or ()):
        with mistakes_at(f"{record.place}: events.{index}"):
            event.apply(history)
    heard = [(token, word.confidence) for word in history.words for token in split_tokens(word.text)]
    return Example(
        words=[token for token, _ in heard],
        scene=scene,
        target=None if given.target is None else scene.ids.index(given.target),
        confidences=[confidence for _, confidence in heard],
        name=record.place,
        speaker=given.speaker,
        kind=given.kind,
        events=given.events or (),
    )
