"""A frame: one event, or an array of them that is applied whole or not at all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

from deixis.models.errors import InputError
from deixis.schemas import EVENT, End, Event, SceneChange, Start
from deixis.service.context import Context
from deixis.service.dialogs.dialog import Dialog
from deixis.service.errors import Refusal
from deixis.service.inputs import parse_json, validate
from deixis.service.settings import Settings
from deixis.service.stream.scorers import Reply
from deixis.service.stream.session import Session
from deixis.service.stream.start import start_session
from deixis.service.threads import LARGE, run_by_size

EVENT_SIZE = LARGE // 8  # what an event counts beside its text: a short `start` may lay out a large scene
PARSING_SPEED = 4  # times that of reading a scene


async def apply_frame(context: Context, before: Session | None, text: str | None) -> tuple[Session, Reply]:
    """The session after a frame, and the reply. `before` is left as it was, whatever happens."""
    size = len(text or "")
    events = await run_by_size(size // PARSING_SPEED, _read_events, text, context.settings)
    if len(events) == 1 and isinstance(events[0], SceneChange):
        await context.frames.submit(None)
    dialogs: dict[str, Dialog] = {}
    for index, event in enumerate(events):
        if isinstance(event, Start) and event.dialog and event.dialog not in dialogs:
            with _blame_event(index) if len(events) > 1 else nullcontext():
                dialogs[event.dialog] = await context.dialogs.look_up(event.dialog)
    session = await run_by_size(size + EVENT_SIZE * len(events), _apply_all, context, before, events, dialogs)
    return session, await session.reply(events[-1], before.scorer.scene if before else None, size)


def _read_events(text: str | None, settings: Settings) -> list[Event]:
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


def _apply_all(
    context: Context, before: Session | None, events: Sequence[Event], dialogs: Mapping[str, Dialog]
) -> Session:
    session = before.copy() if before else None
    if len(events) == 1:
        return _apply(context, session, events[0], dialogs)
    for index, event in enumerate(events):
        with _blame_event(index):
            session = _apply(context, session, event, dialogs)
    assert session
    return session


def _apply(context: Context, session: Session | None, event: Event, dialogs: Mapping[str, Dialog]) -> Session:
    if isinstance(event, Start):
        if session and session.new_dialog_scene:
            raise Refusal("bad_frame", "send start in a frame after the one that changes the dialog's scene")
        dialog = dialogs[event.dialog] if event.dialog else None
        return start_session(context, event, dialog, session.utterance if session else 0)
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
