"""The client of the HTTP API. `deixis.blocking` runs this same code without an event loop."""

import secrets
from codecs import BOM_UTF8
from collections.abc import Iterable
from string import whitespace
from typing import Any, NamedTuple, Self
from urllib.parse import quote

from pydantic import BaseModel
from urllib3 import encode_multipart_formdata

from deixis import schemas
from deixis.encoding import SceneLike, as_scene, setting_of, to_json
from deixis.errors import RefusedError, http_refusal
from deixis.pictures import ImageLike, Picture, PictureRef, as_file, is_image, picture_of
from deixis.replies import Sight, TurnReply, View
from deixis.retry import keep_trying
from deixis.stream import AsyncStream, start_event
from deixis.transport import DEFAULT_URL, AsyncioTransport, NetworkTransport, Transport


class Body(NamedTuple):
    content: bytes
    type: str


class Frame(NamedTuple):
    """A scene or an image file, ready to send."""

    scene: schemas.Scene | None
    image: bytes
    labels: list[str]
    picture: PictureRef

    @classmethod
    def of(cls, scene: Any, image: ImageLike | None, labels: Iterable[str] | None) -> Self:
        if (scene is None) == (image is None):
            raise ValueError("give either a scene or an image")
        if image is None and not is_image(scene):
            if labels is not None:
                raise ValueError('labels go with an image; a scene has them under its own key "labels"')
            return cls(as_scene(scene), b"", [], picture_of(scene))
        file = as_file(scene if image is None else image)
        if file.lstrip(BOM_UTF8 + whitespace.encode()).startswith((b"{", b"[")):
            raise ValueError("that file is JSON, and no image: pass the scene that `json.load` reads from it")
        wanted = [labels] if isinstance(labels, str) else [] if labels is None else list(map(str, labels))
        return cls(None, file, wanted, Picture(file).remember())

    def form(self, **fields: str) -> Body:
        labels = (("labels", label) for label in self.labels)
        return Body(*encode_multipart_formdata([*fields.items(), *labels, ("image", ("image", self.image))]))

    def view(self, summary: schemas.DialogCreated) -> View:
        setting = setting_of(self.scene) if self.scene else vars(summary)
        return View.of(summary.objects, setting, self.picture)


class AsyncClient:
    """`url` may end in a path prefix, and `api_key` defaults to `DEIXIS_API_KEY`.

    `timeout` bounds the wait for a reply. A failure that may pass is retried for `retry_for` seconds.
    """

    _transport_type: type[NetworkTransport] = AsyncioTransport

    def __init__(
        self, url: str = DEFAULT_URL, api_key: str | None = None, timeout: float = 30, retry_for: float = 10
    ) -> None:
        self._transport: Transport = self._transport_type(url, api_key, timeout, retry_for)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def models(self) -> list[schemas.ModelInfo]:
        return schemas.ModelList.model_validate_json(await _call(self._transport, "GET", "/v1/models")).models

    async def create_dialog(
        self,
        scene: SceneLike | ImageLike | None = None,
        *,
        image: ImageLike | None = None,
        labels: Iterable[str] | None = None,
        caption: str | None = None,
        model: str | None = None,
        idempotency_key: str | None = None,
    ) -> "AsyncDialog":
        """Start a dialog about a scene or an image. `labels` are the things to look for in a photograph."""
        frame = Frame.of(scene, image, labels)
        fields = schemas.NewDialog(scene=frame.scene, caption=caption, model=model)
        body = _json(fields) if frame.scene else frame.form(**fields.model_dump(exclude_none=True))
        reply = await _call(self._transport, "POST", "/v1/dialogs", body, idempotency_key)
        summary = schemas.DialogCreated.model_validate_json(reply)
        return AsyncDialog(self._transport, summary, frame.view(summary))

    async def open_dialog(self, id: str) -> "AsyncDialog":
        """Go on with a stored dialog."""
        reply = await _call(self._transport, "GET", _dialog_path(id))
        summary = schemas.DialogCreated.model_validate_json(reply)
        return AsyncDialog(self._transport, summary, View.of(summary.objects, vars(summary)))

    def stream(self, scene: SceneLike, *, model: str | None = None) -> AsyncStream:
        """A stream about a scene. It connects on entering `with`, or else with its first event."""
        return AsyncStream(self._transport, start_event(scene, model, None), picture_of(scene))

    async def close(self) -> None:
        await self._transport.close()


class AsyncDialog:
    def __init__(self, transport: Transport, summary: schemas.DialogCreated, view: View) -> None:
        self.id, self.model = summary.id, summary.model
        self._transport, self._path, self._sight = transport, _dialog_path(summary.id), Sight(view)

    @property
    def objects(self) -> list[schemas.SceneObject]:
        """The scene as the server has read it."""
        return self._sight.view.objects

    async def ask(self, question: str, *, idempotency_key: str | None = None) -> TurnReply:
        """A question or a command. One that is declined is a reply with `declined` set, not an exception."""
        body, view = _json(schemas.Question(question=question)), self._sight.view
        reply = await _call(self._transport, "POST", f"{self._path}/turns", body, idempotency_key)
        return TurnReply.model_validate_json(reply).about(view)

    async def set_scene(
        self,
        scene: SceneLike | ImageLike | None = None,
        *,
        image: ImageLike | None = None,
        labels: Iterable[str] | None = None,
    ) -> None:
        """Say that things have moved, come or gone, with a scene or a new image of it."""
        frame = Frame.of(scene, image, labels)
        body = _json(frame.scene) if frame.scene else frame.form()
        reply = await _call(self._transport, "PUT", f"{self._path}/scene", body)
        self._sight.look(frame.view(schemas.DialogCreated.model_validate_json(reply)))

    async def read(self) -> schemas.DialogRecord:
        record = schemas.DialogRecord.model_validate_json(await _call(self._transport, "GET", self._path))
        if record.objects != self.objects:
            self._sight.look(View.of(record.objects, vars(record)))
        return record

    async def undo(self, turn: int | None = None) -> None:
        """Undo the last turn; given a number, only if that turn is the last."""
        if turn is None:
            turn = len((await self.read()).turns)
        await _call(self._transport, "DELETE", f"{self._path}/turns/{turn}")

    async def delete(self) -> None:
        await _call(self._transport, "DELETE", self._path)

    def stream(self, *, model: str | None = None) -> AsyncStream:
        """A stream attached to this dialog: each utterance is a question or a command."""
        return AsyncStream(self._transport, start_event(None, model, self.id), dialogs={self.id: self._sight})


async def _call(
    transport: Transport, method: str, path: str, body: Body | None = None, key: str | None = None
) -> bytes:
    content, headers = (body.content, {"Content-Type": body.type}) if body else (None, {})
    if method == "POST":
        headers["Idempotency-Key"] = key or secrets.token_hex(16)
    attempts = 0

    async def attempt() -> bytes:
        nonlocal attempts
        attempts += 1
        reply = await transport.request(method, path, content, headers)
        if reply.status >= 300:
            raise http_refusal(reply.status, reply.content, reply.headers.get("Retry-After", ""))
        return reply.content

    try:
        return await keep_trying(transport, attempt)
    except RefusedError as error:
        missing = "unknown_turn" if "/turns/" in path else "unknown_dialog"
        if method == "DELETE" and attempts > 1 and error.code == missing:
            return b""  # an earlier attempt did it, and its reply was lost
        raise


def _json(message: BaseModel) -> Body:
    return Body(to_json(message).encode(), "application/json")


def _dialog_path(id: str) -> str:
    return f"/v1/dialogs/{quote(id, safe='')}"
