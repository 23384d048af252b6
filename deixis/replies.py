"""Replies that can show themselves on the scene that they are about."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

from PIL import Image

from deixis import drawing, schemas
from deixis.pictures import ImageLike, Picture, PictureRef


class View(NamedTuple):
    """A scene as the server has read it, with what only the caller has."""

    objects: list[schemas.SceneObject]
    size: tuple[float, float] | None = None
    picture: PictureRef = None

    @classmethod
    def of(
        cls, objects: list[schemas.SceneObject], setting: Mapping[str, Any], picture: PictureRef = None
    ) -> Self:
        width, height = _pixels(setting.get("width")), _pixels(setting.get("height"))
        return cls(objects, (width, height) if width and height else None, picture)

    def background(self) -> Picture | None:
        return self.picture() if self.picture else None

    def shows(self, objects: list[schemas.SceneObject]) -> bool:
        return _places(self.objects) == _places(objects)


class Sight:
    """The view that a dialog or a stream has now. Its picture lasts for as long."""

    def __init__(self, view: View) -> None:
        self.look(view)

    def look(self, view: View) -> None:
        self.view, self._picture = view, view.background()


class Drawable:
    """The view is a slot and no field, so a reply compares, copies and serialises as it came."""

    __slots__ = ()

    def about(self, view: View) -> Self:
        object.__setattr__(self, "_view", view)
        return self

    def draw(self, image: ImageLike | None = None) -> Image.Image:
        """The scene with this reply's objects marked, on `image` or else on the picture that it came from."""
        view: View = getattr(self, "_view", View([]))
        picture = view.background() if image is None else Picture.of(image)
        return drawing.draw(view.objects, self._marks(), view.size, picture)

    def _repr_html_(self) -> str | None:
        if view := getattr(self, "_view", None):
            return drawing.as_html(self.draw(), self._caption(), view.objects, self._marks())
        return None

    def _marks(self) -> drawing.Marks:
        raise NotImplementedError

    def _caption(self) -> list[str | None]:
        raise NotImplementedError


class TurnReply(schemas.TurnReply, Drawable):
    __slots__ = ("_view",)

    def _marks(self) -> drawing.Marks:
        return _marks_of(self, self.objects, self.declined)

    def _caption(self) -> list[str | None]:
        return _caption_of(self, self.answer, self.confidence, self.declined)


class Scores(schemas.Scores, Drawable):
    __slots__ = ("_view",)

    def _marks(self) -> drawing.Marks:
        marks = _marks_of(self, self.answer_objects, self.declined)
        chances = {id: score * (1 - self.no_match) for id, score in self.scores.items()}
        return marks._replace(chances=chances if self.answer is None else {})

    def _caption(self) -> list[str | None]:
        return _caption_of(self, self.answer, self.confidence, self.declined)


def _marks_of(reply: schemas.Orders, evidence: list[str], declined: schemas.Decline | None) -> drawing.Marks:
    roles = dict.fromkeys(evidence, drawing.EVIDENCE)
    for order in [*reply.orders, reply]:
        roles |= dict.fromkeys(order.candidates, drawing.CANDIDATE)
        roles |= {order.destination.object: drawing.DESTINATION} if order.destination else {}
        roles |= dict.fromkeys(order.targets or filter(None, [order.best]), drawing.TARGET)
    roles |= dict.fromkeys(declined.candidates if declined else (), drawing.CANDIDATE)
    return drawing.Marks(roles, {})


def _caption_of(
    reply: schemas.Orders, answer: str | None, confidence: float | None, declined: schemas.Decline | None
) -> list[str | None]:
    outcome = f"answer: {answer} ({confidence or 0:.0%})" if answer else None
    return [
        reply.text or answer or (declined.message if declined else None),
        f"declined: {declined.code}" if declined else outcome,
        reply.understood and f"understood: {reply.understood}",
    ]


def _pixels(side: Any) -> float | None:
    """A NaN or an infinity reaches the server as a null, and some models ignore the size altogether."""
    with suppress(TypeError, ValueError):
        if 0 < float(side) < math.inf:
            return float(side)
    return None


def _places(objects: list[schemas.SceneObject]) -> list[tuple[str, Any]]:
    return [(entry["id"], entry.get("box")) for entry in objects]
