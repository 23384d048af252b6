"""A frame: one event, or an array of them that is applied whole or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from deixis.models.errors import InputError
from deixis.schemas import EVENT, End, Event, Start
from deixis.service.context import Context
from deixis.service.errors import Refusal
from deixis.service.inputs import parse_json, validate
from deixis.service.settings import Settings
from deixis.service.stream.session import Reply, Session
from deixis.service.stream.start import start_session


def read_frame(text: str | None, settings: Settings) -> list[Event]:
    if text is None:
        raise Refusal("bad_frame", "frames are JSON text, and this one is binary; the service takes no audio")
    if len(text if text.isascii() else text.encode()) > settings.max_frame_bytes:
        raise Refusal("too_large", f"a frame has at most {settings.max_frame_bytes} bytes")
    content = parse_json(text, settings)
    if not isinstance(content, list):
        return [validate(EVENT.validate_python, content, "bad_event")]
    if not 1 <= len(content) <= settings.max_frame_events:
        raise Refusal("bad_frame", f"an array holds from 1 to {settings.max_frame_events} events")
    events: list[Event] = []
    for index, entry in enumerate(content):
        with _blame_event(index):
            events.append(validate(EVENT.validate_python, entry, "bad_event"))
    if any(isinstance(event, End) for event in events[:-1]):
        raise Refusal("bad_frame", "end must be the last event of its frame")
    return events


async def apply_frame(
    context: Context, before: Session | None, events: Sequence[Event]
) -> tuple[Session, Reply]:
    """The session after a frame, and the reply. `before` is left as it was, whatever happens."""
    session = before.copy() if before else None
    if len(events) == 1:
        session = await _apply(context, session, events[0])
    else:
        for index, event in enumerate(events):
            with _blame_event(index):
                session = await _apply(context, session, event)
    assert session
    return session, await session.reply(events[-1], before.scene if before else None)


async def _apply(context: Context, session: Session | None, event: Event) -> Session:
    if isinstance(event, Start):
        if session and session.new_dialog_scene:
            raise Refusal("bad_frame", "send start in a frame after the one that changes the dialog's scene")
        return await start_session(context, event, session.utterance if session else 0)
    if session is None:
        raise Refusal("not_started", 'the first event must be {"type": "start", ...}')
    session.edit(event)
    return session


@contextmanager
def _blame_event(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Refusal(error.code, f"event {index}: {error.message}") from None
