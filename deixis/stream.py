"""The client of `WS /v1/stream`."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Self, SupportsFloat

from pydantic import Field, TypeAdapter
from websockets.exceptions import ConnectionClosed, InvalidStatus

from deixis import schemas
from deixis.encoding import SceneLike, as_event, as_scene, setting_of, to_json
from deixis.errors import DeixisError, RefusedError, http_refusal
from deixis.journal import Journal
from deixis.pictures import PictureRef, picture_of
from deixis.replies import Scores, Sight, View
from deixis.retry import keep_trying
from deixis.schemas import End, Event, HeardWord, SceneChange, Start, StreamError
from deixis.transport import Socket, Transport

REPLY: TypeAdapter[Scores | StreamError] = TypeAdapter(
    Annotated[Scores | StreamError, Field(discriminator="type")]
)


class AsyncStream:
    """Each call sends one frame and returns its reply. A lost connection is reopened and replayed.

    Calls from several tasks take turns. One that fails or is cancelled leaves the words as they were.
    """

    def __init__(
        self,
        transport: Transport,
        start: Start,
        picture: PictureRef = None,
        dialogs: Mapping[str, Sight] = {},
    ) -> None:
        self.words: list[str] = []
        """The scene's words, for a recogniser that takes phrase hints."""
        self._sight, self._dialogs = Sight(View.of([], setting_of(start.scene), picture)), dialogs
        self._transport, self._opening, self._journal = transport, start, Journal(start)
        self._lock = transport.lock()
        self._socket: Socket | None = None
        self._in_step = False  # the socket has heard what is in the journal, and owes no reply
        self._closed = False
        self._name, self._accepted = secrets.token_hex(12), 0

    @property
    def objects(self) -> list[schemas.SceneObject]:
        """The scene as the server has read it."""
        return self._sight.view.objects

    async def __aenter__(self) -> Self:
        try:
            await self._send([self._opening], self._sight.view.picture)
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def start(
        self, scene: SceneLike | None = None, *, model: str | None = None, dialog: str | None = None
    ) -> Scores:
        """Clear the words and set a scene, or attach to a dialog."""
        return await self._send([start_event(scene, model, dialog)], picture_of(scene))

    async def insert(self, id: str | int, word: str, confidence: SupportsFloat | None = None) -> Scores:
        return await self.send(schemas.Insert(id=str(id), word=word, confidence=_number(confidence)))

    async def revoke(self, id: str | int) -> Scores:
        return await self.send(schemas.Revoke(id=str(id)))

    async def commit(self, id: str | int, confidence: SupportsFloat | None = None) -> Scores:
        return await self.send(schemas.Commit(id=str(id), confidence=_number(confidence)))

    async def hypothesis(
        self, heard: str | Iterable[str | tuple[str, SupportsFloat | None]], *, final: bool = False
    ) -> Scores:
        """The whole current guess for the uncommitted words: a text, words, or (word, confidence) pairs."""
        if isinstance(heard, str):
            return await self.send(schemas.Hypothesis(text=heard, final=final))
        pairs = ((entry, None) if isinstance(entry, str) else entry for entry in heard)
        words = [HeardWord(word=word, confidence=_number(confidence)) for word, confidence in pairs]
        return await self.send(schemas.Hypothesis(words=words, final=final))

    async def set_scene(self, scene: SceneLike) -> Scores:
        """Replace the scene and keep the words."""
        given = as_scene(scene)
        change = SceneChange(objects=given.objects, **setting_of(given))
        return await self._send([change], picture_of(scene))

    async def end(self) -> Scores:
        """Finish the utterance. Attached to a dialog, this stores the turn, and a retry adds no other."""
        return await self.send(End())

    async def send(self, *events: Event | Mapping[str, Any]) -> Scores:
        """Apply the events whole or not at all."""
        return await self._send(list(map(as_event, events)))

    async def close(self) -> None:
        async with self._lock:
            self._closed = True
            await self._hang_up()

    async def _send(self, events: Sequence[Event], picture: PictureRef = None) -> Scores:
        async with self._lock:
            if self._closed:
                raise DeixisError("the stream is closed")
            frame = [self._make_repeatable(event) for event in events]
            texts = [to_json(event) for event in frame]
            reply = await keep_trying(self._transport, lambda: self._attempt(frame, texts))
            scene = self._journal.record(frame, texts, reply)
            self._accepted += 1
            self._follow(reply, scene, picture)
            return reply.about(self._sight.view)

    def _follow(self, reply: Scores, sent: schemas.Scene | None = None, picture: PictureRef = None) -> None:
        """Take up the scene that a reply brings. It keeps a picture only if that is of the same scene."""
        if reply.words is not None:
            self.words = reply.words
        view, dialog = self._sight.view, self._dialogs.get(self._journal.dialog or "")
        objects = view.objects if reply.objects is None else reply.objects
        if sent:
            view = View.of(objects, setting_of(sent), picture)
            if dialog:
                dialog.look(view)
        elif reply.objects is None:
            return
        elif dialog and dialog.view.shows(objects):
            view = dialog.view
        elif self._journal.dialog and not view.shows(objects):
            view = View(objects)
        self._sight.look(view._replace(objects=objects))

    def _make_repeatable(self, event: Event) -> Event:
        if isinstance(event, End) and event.idempotency_key is None:
            # The key changes only with an accepted frame, so the caller's own retry has it too.
            return event.model_copy(update={"idempotency_key": f"{self._name}-{self._accepted}"})
        return event

    async def _attempt(self, frame: Sequence[Event], texts: Sequence[str]) -> Scores:
        in_step, self._in_step = self._in_step, False
        if not in_step:
            await self._reconnect()
            if frame and isinstance(start := frame[0], Start):  # the old dialog may be gone: do not replay it
                number = self._journal.utterance if start.utterance is None else start.utterance
                texts = [to_json(start.model_copy(update={"utterance": number})), *texts[1:]]
            else:
                await self._replay()
                in_step = True
        reply = await self._exchange(texts[0] if len(texts) == 1 else f"[{','.join(texts)}]")
        self._in_step = in_step or isinstance(reply, Scores)
        return _accepted(reply)

    async def _reconnect(self) -> None:
        await self._hang_up()
        try:
            self._socket = await self._transport.connect()
        except InvalidStatus as error:
            reply = error.response
            retry_after = reply.headers.get("Retry-After", "")
            raise http_refusal(reply.status_code, bytes(reply.body), retry_after) from None

    async def _replay(self) -> None:
        for text in self._journal.replay():
            self._follow(_accepted(await self._exchange(text)))

    async def _exchange(self, text: str) -> Scores | StreamError:
        assert self._socket
        with suppress(ConnectionClosed):  # the server may have said why, and that is still to be read
            await self._socket.send(text)
        return REPLY.validate_json(await self._socket.receive())

    async def _hang_up(self) -> None:
        socket, self._socket = self._socket, None
        if socket:
            await socket.close()


def start_event(scene: SceneLike | None, model: str | None, dialog: str | None) -> Start:
    return Start(scene=None if scene is None else as_scene(scene), model=model, dialog=dialog)


def _accepted(reply: Scores | StreamError) -> Scores:
    if isinstance(reply, StreamError):
        raise RefusedError(reply.code, reply.message)
    return reply


def _number(confidence: SupportsFloat | None) -> float | None:
    return None if confidence is None else float(confidence)
