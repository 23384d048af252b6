"""What goes over the wire, for the server and its clients.

Requests refuse fields that they do not know, so that a misspelt one is not silently lost.
Replies ignore them, so that an old client works with a new server.
"""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, model_validator

MAX_WORD_LENGTH = 128
MAX_TEXT_LENGTH = 16_384
MAX_LABELS = 100
CUBE: dict[str, Any] = {
    "id": "a",
    "x": 0.2,
    "y": 0.7,
    "size": "large",
    "color": "red",
    "material": "metal",
    "shape": "cube",
}
"""The OpenAPI document's example."""

Id = Annotated[str, Field(min_length=1, max_length=128, coerce_numbers_to_str=True)]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Word = Annotated[str, Field(max_length=MAX_WORD_LENGTH, coerce_numbers_to_str=True)]
Probability = Annotated[float, Field(ge=0, le=1, strict=True, allow_inf_nan=False)]
Labels = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_WORD_LENGTH)]],
    Field(max_length=MAX_LABELS, fail_fast=True, description="the things to look for in a photograph"),
]
SceneObject = Annotated[
    dict[str, Any],
    Field(
        description="`id`; a `box`, a `position`, or `x` and `y`; a `label`, and attributes",
        examples=[CUBE],
    ),
]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Scene(BaseModel):
    """A list of objects, or a CLEVR scene record as it is."""

    model_config = ConfigDict(extra="allow")

    objects: list[SceneObject] = Field(fail_fast=True)


class Problem(BaseModel):
    """Why a request was refused or a question declined: `code` for programs, `message` for people."""

    code: str
    message: str


class Decline(Problem):
    candidates: list[str] = Field(default=[], description="the ids among which an ambiguous question wavers")


class ErrorReply(BaseModel):
    error: Problem


# Dialogs


class NewDialog(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"scene": {"objects": [CUBE]}}]})

    scene: Scene | None = None
    image: str | None = Field(default=None, description="base64 or a data URL, in place of `scene`")
    caption: Text | None = None
    model: Id | None = None
    labels: Labels | None = None


class NewFrame(Request):
    """In place of a scene. Without `labels`, those of the last scene are looked for."""

    image: str | None = Field(default=None, description="base64 or a data URL")
    labels: Labels | None = None


class DialogCreated(BaseModel):
    id: str
    model: str
    objects: list[SceneObject]
    width: float | None = Field(default=None, description="in the pixels of the boxes, if the scene says")
    height: float | None = None
    labels: list[str] | None = Field(default=None, description="every label that the detector can give")
    expires_at: datetime


class Question(Request):
    question: Text = Field(examples=["What colour is the cube?"])


class Alternative(BaseModel):
    answer: str
    confidence: float


class Destination(BaseModel):
    relation: str
    object: str


class Order(BaseModel):
    """What a command or a description singles out."""

    targets: list[str] = Field(default=[], description="the ids to act on")
    best: str | None = Field(default=None, description="the one object to act on")
    candidates: list[str] = Field(default=[], description="where one object is meant and several fit")
    action: str | None = Field(default=None, description="the verb as it was said")
    destination: Destination | None = None


class Orders(Order):
    """The plain fields are the main order's."""

    orders: list[Order] = Field(default=[], description="every order of the utterance, as they were said")
    text: str | None = Field(default=None, description="a sentence for a speech synthesiser")
    understood: str | None = Field(default=None, description="how the words were read")


class TurnReply(Orders):
    """When the model declines, `turn` and `answer` are null, and the dialog has no new turn."""

    turn: int | None
    answer: str | None
    confidence: float
    alternatives: list[Alternative]
    objects: list[str] = Field(description="the ids that the answer rests on")
    history_attention: list[float] = Field(description="the caption's weight, then each earlier turn's")
    unknown_words: list[str]
    declined: Decline | None
    scores: dict[str, float] = Field(default={}, description="for a command: which object is meant")
    no_match: float | None = Field(default=None, description="for a command: the chance that nothing fits")


class Turn(TurnReply):
    question: str


class DialogRecord(DialogCreated):
    caption: str | None
    turns: list[Turn]


class ModelInfo(BaseModel):
    name: str
    kind: Literal["dialog", "resolver"]
    device: Literal["cpu", "cuda", "webgpu"]
    domain: str
    attributes: dict[str, list[str]]
    reads_images: bool
    limits: dict[str, int]
    accuracy: dict[str, float]
    fingerprint: str


class ModelList(BaseModel):
    models: list[ModelInfo]


class Sample(BaseModel):
    name: str
    url: str = Field(description="relative to the server's root")
    source: str | None = Field(default=None, description="where a photograph was published")
    licence: str | None = Field(default=None, description="the address of its licence")


class SampleList(BaseModel):
    samples: list[Sample]


# The stream


class BaseEvent(Request):
    utterance: int | None = Field(default=None, ge=0, le=2**53, strict=True)


class Start(BaseEvent):
    type: Literal["start"] = "start"
    model: Id | None = None
    scene: Scene | None = None
    dialog: Id | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.scene is None) == (self.dialog is None):
            raise ValueError('give either "scene" or "dialog"')
        return self


class Insert(BaseEvent):
    type: Literal["insert"] = "insert"
    id: Id
    word: Word
    confidence: Probability | None = None


class Revoke(BaseEvent):
    type: Literal["revoke"] = "revoke"
    id: Id


class Commit(BaseEvent):
    type: Literal["commit"] = "commit"
    id: Id
    confidence: Probability | None = None


class HeardWord(BaseModel):
    """A recogniser's other fields, such as times, are ignored."""

    word: Word
    confidence: Probability | None = None


class Hypothesis(BaseEvent):
    type: Literal["hypothesis"] = "hypothesis"
    words: Annotated[list[HeardWord], Field(fail_fast=True)] | None = None
    text: Text | None = None
    confidence: Probability | None = Field(default=None, description="for each word without its own")
    final: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.words is None) == (self.text is None):
            raise ValueError('give either "words" or "text"')
        return self


class SceneChange(BaseEvent, Scene):
    model_config = ConfigDict(extra="allow")

    type: Literal["scene"] = "scene"


class End(BaseEvent):
    type: Literal["end"] = "end"
    idempotency_key: Id | None = None


Event = Annotated[
    Start | Insert | Revoke | Commit | Hypothesis | SceneChange | End, Field(discriminator="type")
]


class Scores(Orders):
    """The reply to a frame. Its type is `ready` when the frame's last event is `start`."""

    type: Literal["scores", "ready"]
    seq: int
    utterance: int
    scores: dict[str, float]
    no_match: float
    unknown_words: list[str]
    final: bool
    # Only after a start or a change of scene:
    model: str | None = None
    objects: list[SceneObject] | None = None
    words: list[str] | None = Field(default=None, description="the scene's words, as hints for a recogniser")
    # Only when attached to a dialog:
    answer: str | None = None
    confidence: float | None = None
    answer_objects: list[str] = []
    declined: Decline | None = None
    turn: int | None = None


class StreamError(Problem):
    """`seq` is null when the connection itself is refused."""

    type: Literal["error"] = "error"
    seq: int | None


EVENT: TypeAdapter[Event] = TypeAdapter(Event)
STREAM_REPLY: TypeAdapter[Scores | StreamError] = TypeAdapter(
    Annotated[Scores | StreamError, Field(discriminator="type")]
)

CLOSE_RESTART = 1012
"""The server is shutting down: reconnect and replay."""
CLOSE_BUSY = 1013
"""Too many open streams: try again later."""
CLOSE_IDLE = 4408
"""No frame came for too long: reconnect when there is one to send."""
