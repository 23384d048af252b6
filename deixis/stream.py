"""The client of `WS /v1/stream`."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, SupportsFloat

from websockets.exceptions import ConnectionClosed, InvalidStatus

from deixis import schemas
from deixis.encoding import SceneLike, as_scene, to_json
from deixis.errors import DeixisError, RefusedError, http_refusal
from deixis.journal import Journal
from deixis.retry import keep_trying
from deixis.schemas import End, Event, HeardWord, Scores, Start, StreamError
from deixis.transport import Socket, Transport


class AsyncStream:
    """Each call sends one frame and returns its reply. A lost connection is reopened and replayed.

    Calls from several tasks take turns. One that fails or is cancelled leaves the words as they were.
    """

    def __init__(self, transport: Transport, start: Start) -> None:
        self.objects: list[schemas.SceneObject] = []
        """The scene as the server has read it."""
        self._transport, self._opening, self._journal = transport, start, Journal(start)
        self._lock = transport.lock()
        self._socket: Socket | None = None
        self._in_step = False  # the socket has heard what is in the journal, and owes no reply
        self._closed = False
        self._name, self._accepted = secrets.token_hex(12), 0

    async def __aenter__(self) -> Self:
        try:
            await self.send(self._opening)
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
        return await self.send(start_event(scene, model, dialog))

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
        directions = {name: value for name, value in given if name == "directions"}
        return await self.send(schemas.SceneChange(objects=given.objects, **directions))

    async def end(self) -> Scores:
        """Finish the utterance. Attached to a dialog, this stores the turn, and a retry adds no other."""
        return await self.send(End())

    async def send(self, *events: Event | Mapping[str, Any]) -> Scores:
        """Apply the events whole or not at all."""
        given = [schemas.EVENT.validate_python(event) for event in events]
        async with self._lock:
            if self._closed:
                raise DeixisError("the stream is closed")
            frame = [self._make_repeatable(event) for event in given]
            texts = [to_json(event) for event in frame]
            reply = await keep_trying(self._transport, lambda: self._attempt(frame, texts))
            self._journal.record(frame, texts, reply)
            self._accepted += 1
            if reply.objects is not None:
                self.objects = reply.objects
            return reply

    async def close(self) -> None:
        async with self._lock:
            self._closed = True
            await self._hang_up()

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
            reply = _accepted(await self._exchange(text))
            if reply.objects is not None:
                self.objects = reply.objects

    async def _exchange(self, text: str) -> Scores | StreamError:
        assert self._socket
        with suppress(ConnectionClosed):  # the server may have said why, and that is still to be read
            await self._socket.send(text)
        return schemas.STREAM_REPLY.validate_json(await self._socket.receive())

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
