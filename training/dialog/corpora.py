"""Dialogs with known answers: CLEVR-Dialog's, a user's recordings, or generated ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from deixis.models.dialog.settings import DECLINES, MAX_OBJECTS, MAX_WORDS
from deixis.models.dialog.vocabulary import split_sentence
from deixis.models.domain import Domain
from deixis.models.scene import Scene, encode_objects, read_scene
from deixis.models.text import normalise
from deixis.training.clevr import LabelledImage, read_images, read_json
from deixis.training.dialog.generator import Turn
from deixis.training.records import Record, mistakes_at


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    answer: str | None
    """None where the right thing is to decline."""
    kind: str = ""
    source: int | None = None
    """The turn that it depends on, the caption being 0."""
    new_scene: Scene | None = None


@dataclass(frozen=True, slots=True)
class Dialog:
    scene: Scene
    caption: str | None
    questions: list[Question]
    image: Path | None = None


def read_official(folder: Path, split: str, domain: Domain) -> list[Dialog]:
    """CLEVR with CLEVR-Dialog's `clevr_SPLIT_raw*.json` in `dialogs/` (Kottur et al. 2019)."""
    images = read_images(folder, split)
    default = folder / "dialogs" / f"clevr_{split}_raw.json"
    path = next(default.parent.glob(f"{default.stem}*.json"), default)
    dialogs = []
    for entry in read_json(path):
        image = images[entry["image_filename"]]
        scene = read_scene(image.record, domain, MAX_OBJECTS)
        for dialog in entry["dialogs"]:
            rounds = zip(dialog["dialog"], dialog["graph"]["history"][1:], strict=True)
            questions = [
                Question(turn["question"], str(turn["answer"]), turn["template"], _source(facts))
                for turn, facts in rounds
            ]
            dialogs.append(Dialog(scene, dialog["caption"], questions, image.path))
    return dialogs


def _source(facts: dict[str, Any]) -> int | None:
    dependence = facts.get("dependence")
    return dependence + 1 if isinstance(dependence, int) else None


class RecordedTurn(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    question: str
    answer: str | None
    kind: str = ""

    @field_validator("question")
    @classmethod
    def _check_length(cls, text: str) -> str:
        if not 1 <= len(split_sentence(text)) <= MAX_WORDS:
            raise ValueError(f"a question has 1 to {MAX_WORDS} words")
        return text

    @field_validator("answer", mode="before")
    @classmethod
    def _spell_truth_values(cls, answer: Any) -> Any:
        return ("yes" if answer else "no") if isinstance(answer, bool) else answer

    @field_validator("answer")
    @classmethod
    def _check_answer(cls, answer: str | None) -> str | None:
        if answer is not None and not normalise(answer):
            raise ValueError("the answer is blank; give null where the model should decline")
        return answer


class RecordedDialog(BaseModel):
    model_config = ConfigDict(extra="allow")

    scene: dict[str, Any] | None = None
    image_filename: str | None = None
    caption: str | None = None
    turns: list[RecordedTurn] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(split_sentence(self.caption or "")) > MAX_WORDS:
            raise ValueError(f"a caption has at most {MAX_WORDS} words")
        # Other keys are the user's own, but a misspelt caption would be lost without a word.
        for key in get_close_matches("caption", self.model_extra or {}, cutoff=0.8):
            raise ValueError(f'unknown key "{key}"; did you mean "caption"?')
        return self


def read_recorded(
    records: Sequence[Record], domain: Domain, images: dict[str, LabelledImage] | None = None
) -> list[Dialog]:
    """Each record has a `scene`, or the `image_filename` of one of the CLEVR `images`."""
    spelling = {
        word: value for entry in domain.attributes.values() for word, value in entry.value_by_word.items()
    }
    dialogs = []
    for record in records:
        with mistakes_at(record.place):
            dialog = RecordedDialog.model_validate(record.fields)
            image = (images or {}).get(dialog.image_filename or "")
            if dialog.scene is None and image is None:
                raise ValueError(
                    'a dialog needs a "scene", or with --clevr the "image_filename" of a CLEVR image'
                )
            scene = read_scene(image.record if image else dialog.scene or {}, domain, MAX_OBJECTS)
        questions = []
        for turn in dialog.turns:
            answer = turn.answer and spelling.setdefault(normalise(turn.answer), normalise(turn.answer))
            questions.append(Question(turn.question, answer, turn.kind))
        dialogs.append(Dialog(scene, dialog.caption, questions, image.path if image else None))
    return dialogs


def from_generated(turns: Sequence[Turn], domain: Domain) -> Dialog:
    questions, scene = [], turns[0].scene
    for turn in turns[turns[0].is_caption :]:
        new_scene = encode_objects(turn.scene, domain) if turn.scene != scene else None
        answer = None if turn.outcome.answer in DECLINES else turn.outcome.answer
        questions.append(Question(turn.text, answer, turn.kind, new_scene=new_scene))
        scene = turn.scene
    caption = turns[0].text if turns[0].is_caption else None
    return Dialog(encode_objects(turns[0].scene, domain), caption, questions)


def with_history(texts: Sequence[str], answers: Sequence[str]) -> Iterator[str]:
    """The paper's CQ input: each text after all earlier ones and their answers."""
    history = ""
    for text, answer in zip(texts, answers, strict=True):
        yield f"{history} {text}"
        history += f" {text} {answer}" if answer not in DECLINES else ""
