"""What the service and the scorers know of any dialog model: states in, states and answers out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from deixis.models.bundle import Bundle
from deixis.models.detector.image import Picture
from deixis.models.errors import InputError
from deixis.models.runtime import Graph

GROUP_SIZE = 32
ALTERNATIVES, UNLIKELY = 3, 0.001
SURE_ENOUGH = 0.5
MAX_REPLIES = 3  # that narrow down one ambiguous question

DECLINES = {
    "out_of_domain": "The model cannot answer this. Ask in English about {attributes}, place or number.",
    "no_referent": "Nothing in the scene fits what the question refers to.",
    "ambiguous": "Several things fit what the question refers to, with different answers. Say which one.",
    "unsure": "The model is not sure enough of any answer.",
    "cannot_see": "The scene does not show this.",
}


class AnyScene(Protocol):
    @property
    def objects(self) -> list[dict[str, Any]]: ...


class Perception(Protocol):
    """Where a model's scenes come from."""

    @property
    def reads_images(self) -> bool: ...

    @property
    def is_slow(self) -> bool:
        """Whether one turn on such a scene takes milliseconds."""

    def read(self, record: Mapping[str, Any]) -> Any: ...
    def perceive(self, picture: Picture) -> AnyScene: ...
    def store(self, scene: Any) -> dict[str, Any]: ...
    def restore(self, stored: Mapping[str, Any], /) -> Any: ...
    def warm_up(self) -> Any: ...


class DialogState(Protocol):
    """Never changed in place, so a provisional or declined turn is undone by dropping its state."""

    @property
    def scene(self) -> AnyScene: ...

    @property
    def nbytes(self) -> int: ...


class Utterance(NamedTuple):
    words: list[str]
    is_caption: bool = False
    settles: tuple["Utterance", ...] = ()
    """The question that the model has just asked back about, and any replies that did not settle it."""
    confidences: Sequence[float] = ()
    """A recogniser's, for each word, if it has doubts."""
    is_streamed: bool = False
    """Whether the answer should point at an object, even if the words are no order."""
    is_asked: bool = False
    """Whether it was typed with a question mark. A recogniser's marks are only guesses."""


class Decline(NamedTuple):
    code: str
    message: str
    candidates: Sequence[str] = ()
    """The ids among which an ambiguous question wavers."""


class Order(NamedTuple):
    """What a command or a description singles out."""

    targets: list[str]
    best: str | None
    candidates: list[str]
    action: str | None
    destination: dict[str, str] | None


class Pointing(NamedTuple):
    scores: dict[str, float]
    no_match: float
    main: Order
    orders: list[Order]

    @classmethod
    def nowhere(cls, ids: Sequence[str]) -> "Pointing":
        return cls(dict.fromkeys(ids, 1 / max(len(ids), 1)), 1.0, Order([], None, [], None, None), [])

    def fields(self) -> dict[str, Any]:
        """As a reply has them."""
        orders = [order._asdict() for order in self.orders]
        return {"scores": self.scores, "no_match": self.no_match, **self.main._asdict(), "orders": orders}


class Answer(NamedTuple):
    answer: str | None
    """The best real answer, also when the model declines."""
    confidence: float
    alternatives: list[tuple[str, float]]
    objects: list[str]
    history_attention: list[float]
    """For the caption, then for each earlier turn."""
    unknown_words: list[str]
    declined: Decline | None
    text: str
    understood: str
    pointing: Pointing | None = None
    settled: bool = False
    """Whether the utterance was taken as a reply to the question that was asked back."""

    def open_question(self, before: Sequence[str], said: str) -> Sequence[str]:
        """What the next utterance may settle, after this answer to `said`."""
        if self.declined and self.declined.candidates:
            return (*before[:MAX_REPLIES], said) if self.settled else (said,)
        return before if self.declined else ()


class DialogModel(ABC):
    graph: Graph
    perception: Perception

    def __init__(self, bundle: Bundle) -> None:
        manifest = bundle.manifest
        self.bundle, self.name, self.domain = bundle, manifest.name, manifest.domain
        self.max_objects, self.max_words = manifest.limits["objects"], manifest.limits["words"]
        attributes = ", ".join(self.domain.attributes) or "the objects, their attributes"
        self.declines = {
            code: Decline(code, text.format(attributes=attributes)) for code, text in DECLINES.items()
        }

    @abstractmethod
    def split(self, text: str) -> list[str]: ...

    @abstractmethod
    def start(self, scene: Any) -> Any: ...

    @abstractmethod
    def change_scene(self, state: Any, scene: Any) -> Any: ...

    @abstractmethod
    def prepare(self, states: Sequence[Any], utterances: Sequence[Utterance]) -> Any:
        """What `run` takes. A step is `prepare`, `run`, `finish`; only `run` frees the GIL."""

    @abstractmethod
    def run(self, prepared: Any) -> Any: ...

    @abstractmethod
    def finish(
        self, states: Sequence[Any], utterances: Sequence[Utterance], ran: Any
    ) -> list[tuple[Any, Answer]]: ...

    def read(
        self,
        text: str,
        caption: bool = False,
        settles: Sequence[str] = (),
        confidences: Sequence[float] | None = None,
    ) -> Utterance:
        """A stream's words have `confidences`: one for each piece between spaces, or none if all are 1."""
        pieces = list(map(self.split, text.split())) if confidences else [self.split(text)]
        words, what = list(chain.from_iterable(pieces)), "caption" if caption else "question"
        if not words and not caption:
            raise InputError("empty_question", "the question has no words")
        if len(words) > self.max_words:
            raise InputError(
                "too_many_words", f"the {what} has {len(words)} words; the limit is {self.max_words}"
            )
        by_word = [each for piece, each in zip(pieces, confidences or (), strict=False) for _ in piece]
        is_streamed = confidences is not None
        is_asked = "?" in text[-4:] and not is_streamed
        return Utterance(words, caption, tuple(map(self.read, settles)), by_word, is_streamed, is_asked)

    def step(self, states: Sequence[Any], utterances: Sequence[Utterance]) -> list[tuple[Any, Answer]]:
        """One turn of each dialog. Many run in groups of like length, since padding costs as words do."""
        if (groups := round(len(states) / GROUP_SIZE)) < 2:
            return self.finish(states, utterances, self.run(self.prepare(states, utterances)))
        by_length = np.argsort([len(utterance.words) for utterance in utterances])
        results: dict[int, tuple[Any, Answer]] = {}
        for rows in map(np.ndarray.tolist, np.array_split(by_length, groups)):
            group = self.step([states[row] for row in rows], [utterances[row] for row in rows])
            results.update(zip(rows, group, strict=True))
        return [results[row] for row in range(len(states))]

    def replay(self, state: Any, turns: Sequence[tuple[AnyScene | None, Utterance]]) -> Iterator[Any]:
        """The state after each of one dialog's stored turns, some of which came with a new scene."""
        for scene, utterance in turns:
            [(state, _)] = self.step([self.change_scene(state, scene) if scene else state], [utterance])
            yield state

    def warm_up(self) -> None:
        self.step([self.start(self.perception.warm_up())], [self.read("what is it")])
