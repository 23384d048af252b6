"""The client of the HTTP API. `deixis.blocking` runs this same code without an event loop."""

import secrets
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote

from pydantic import BaseModel
from urllib3 import encode_multipart_formdata

from deixis import schemas
from deixis.encoding import SceneLike, as_scene, to_json
from deixis.errors import RefusedError, http_refusal
from deixis.retry import keep_trying
from deixis.stream import AsyncStream, start_event
from deixis.transport import DEFAULT_URL, AsyncioTransport, Transport

Image = bytes | str | PathLike[str]
"""An image file's content, or its path."""


class Body(NamedTuple):
    content: bytes
    type: str


class AsyncClient:
    """`url` may end in a path prefix, and `api_key` defaults to `DEIXIS_API_KEY`.

    `timeout` bounds the wait for a reply. A failure that may pass is retried for `retry_for` seconds.
    """

    _transport_type: type[Transport] = AsyncioTransport

    def __init__(
        self, url: str = DEFAULT_URL, api_key: str | None = None, timeout: float = 30, retry_for: float = 10
    ) -> None:
        self._transport = self._transport_type(url, api_key, timeout, retry_for)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def models(self) -> list[schemas.ModelInfo]:
        return schemas.ModelList.model_validate_json(await _call(self._transport, "GET", "/v1/models")).models

    async def create_dialog(
        self,
        scene: SceneLike | None = None,
        *,
        image: Image | None = None,
        caption: str | None = None,
        model: str | None = None,
        idempotency_key: str | None = None,
    ) -> "AsyncDialog":
        """Start a dialog about a scene or an image."""
        if (scene is None) == (image is None):
            raise ValueError("give either a scene or an image")
        fields = schemas.NewDialog(caption=caption, model=model)
        if image is None:
            fields.scene = as_scene(scene or [])
            body = _json(fields)
        else:
            content = image if isinstance(image, bytes) else Path(image).read_bytes()
            form = fields.model_dump(exclude_none=True) | {"image": ("image", content)}
            body = Body(*encode_multipart_formdata(form))
        reply = await _call(self._transport, "POST", "/v1/dialogs", body, idempotency_key)
        return AsyncDialog(self._transport, schemas.DialogCreated.model_validate_json(reply))

    async def open_dialog(self, id: str) -> "AsyncDialog":
        """Go on with a stored dialog."""
        reply = await _call(self._transport, "GET", _dialog_path(id))
        return AsyncDialog(self._transport, schemas.DialogCreated.model_validate_json(reply))

    def stream(self, scene: SceneLike, *, model: str | None = None) -> AsyncStream:
        """A stream about a scene. It connects on entering `with`, or else with its first event."""
        return AsyncStream(self._transport, start_event(scene, model, None))

    async def close(self) -> None:
        await self._transport.close()


class AsyncDialog:
    def __init__(self, transport: Transport, summary: schemas.DialogCreated) -> None:
        self.id, self.model, self.objects = summary.id, summary.model, summary.objects
        self._transport, self._path = transport, _dialog_path(summary.id)

    async def ask(self, question: str, *, idempotency_key: str | None = None) -> schemas.TurnReply:
        """A declined question is a reply with `declined` set, not an exception."""
        body = _json(schemas.Question(question=question))
        reply = await _call(self._transport, "POST", f"{self._path}/turns", body, idempotency_key)
        return schemas.TurnReply.model_validate_json(reply)

    async def set_scene(self, scene: SceneLike) -> None:
        """Say that things have moved, come or gone."""
        reply = await _call(self._transport, "PUT", f"{self._path}/scene", _json(as_scene(scene)))
        self.objects = schemas.DialogCreated.model_validate_json(reply).objects

    async def read(self) -> schemas.DialogRecord:
        record = schemas.DialogRecord.model_validate_json(await _call(self._transport, "GET", self._path))
        self.objects = record.objects
        return record

    async def undo(self, turn: int | None = None) -> None:
        """Undo the last turn; given a number, only if that turn is the last."""
        if turn is None:
            turn = len((await self.read()).turns)
        await _call(self._transport, "DELETE", f"{self._path}/turns/{turn}")

    async def delete(self) -> None:
        await _call(self._transport, "DELETE", self._path)

    def stream(self, *, model: str | None = None) -> AsyncStream:
        """A stream attached to this dialog: each utterance is a question."""
        return AsyncStream(self._transport, start_event(None, model, self.id))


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
