"""Dialogs with known answers: CLEVR-Dialog's, a user's recordings, or generated ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from deixis.models.dialog.model import DECLINES
from deixis.models.dialog.vocabulary import split_sentence
from deixis.models.domain import Domain
from deixis.models.open_en.scene import has_labels
from deixis.models.text import normalise
from deixis.training.clevr import LabelledImage, read_images, read_json
from deixis.training.records import Record, mistakes_at

MAX_WORDS = 64
NOBODYS = "?"  # the answer where too few agree on any
AGREEING = 3  # of VQA's ten people, for an answer to be right

Reader = Callable[[Mapping[str, Any]], Any]
"""Makes a model's scene from its record."""


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    answer: str | None
    """None where the right thing is to decline."""
    kind: str = ""
    source: int | None = None
    """The turn that it depends on, the caption being 0."""
    also_right: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Dialog:
    scene: Any
    caption: str | None
    questions: list[Question]
    image: Path | None = None


class Lines(StrEnum):
    """One half of a file may be studied, and the other scored."""

    ALL = "all"
    ODD = "odd"
    EVEN = "even"

    def of(self, records: list[Record]) -> list[Record]:
        return records if self == Lines.ALL else records[self == Lines.EVEN :: 2]


def with_labels(read: Reader, labels: list[str] | None) -> Reader:
    """Scenes of labelled objects gain the detector's `labels`."""
    return lambda scene: read(
        {"labels": labels, **scene} if labels and has_labels(scene.get("objects", [])) else scene
    )


def read_official(folder: Path, split: str, read: Reader) -> list[Dialog]:
    """CLEVR with CLEVR-Dialog's `clevr_SPLIT_raw*.json` in `dialogs/` (Kottur et al. 2019)."""
    images = read_images(folder, split)
    default = folder / "dialogs" / f"clevr_{split}_raw.json"
    path = next(default.parent.glob(f"{default.stem}*.json"), default)
    dialogs = []
    for entry in read_json(path):
        image = images[entry["image_filename"]]
        scene = read(image.record)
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
    answers: list[str] = []
    """Those of several people."""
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
    kind: str = ""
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
    records: Sequence[Record], domain: Domain, read: Reader, images: dict[str, LabelledImage] | None = None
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
            scene = read(image.record if image else dialog.scene or {})
        questions = []
        for turn in dialog.turns:
            answer = turn.answer and spelling.setdefault(normalise(turn.answer), normalise(turn.answer))
            others = frozenset(
                normalise(text) for text in turn.answers if turn.answers.count(text) >= AGREEING
            )
            answer = answer if not turn.answers or answer in others else min(others, default=NOBODYS)
            questions.append(Question(turn.question, answer, turn.kind or dialog.kind, also_right=others))
        dialogs.append(Dialog(scene, dialog.caption, questions, image.path if image else None))
    return dialogs


def with_history(texts: Sequence[str], answers: Sequence[str]) -> Iterator[str]:
    """The paper's CQ input: each text after all earlier ones and their answers."""
    history = ""
    for text, answer in zip(texts, answers, strict=True):
        yield f"{history} {text}"
        history += f" {text} {answer}" if answer not in DECLINES else ""
