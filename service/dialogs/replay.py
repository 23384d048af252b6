"""Rebuilding a dialog's state from its log. The answers have been given, so new ones are dropped."""

from collections.abc import Sequence
from functools import reduce

from deixis.models.text import normalise
from deixis.models.tracking import Tracks
from deixis.service.dialogs import entries
from deixis.service.dialogs.dialog import Dialog, memory_for
from deixis.service.dialogs.entries import Turn
from deixis.service.dialogs.log import DivergedError, Log
from deixis.service.engines import DialogEngine
from deixis.service.store.base import Store, Version
from deixis.service.threads import in_thread, run_by_size

TURNS_AT_ONCE = 32


async def open_dialog(engine: DialogEngine, store: Store, id: str, entry: bytes) -> Dialog:
    """The dialog after its opening. New dialogs start from their stored form too, just as a replay does."""
    model, opening = engine.model, entries.decode_opening(entry)
    state = model.start(await run_by_size(len(entry), model.perception.restore, opening["scene"]))
    if normalise(caption := opening["caption"] or ""):
        state, _ = await engine.step(state, model.read(caption, caption=True))
    version = Version().after([entry])
    return Dialog(engine, store, id, (state,), state.scene, version, len(entry), {}, memory_for(entry))


async def replay(dialog: Dialog, log: Log) -> Dialog:
    """Take in the rest of the log, then the live scene. Raises DivergedError if `dialog` cannot."""
    undone, earlier_undone = await _find_undone(log)
    dialog = dialog.rewound(earlier_undone)
    live = log.first.scene
    if not dialog.states or (dialog.version.scene and not live):
        raise DivergedError
    log_bytes, scene_bytes, receipts = dialog.log_bytes, max(dialog.scene_bytes, memory_for(live)), {}
    scene, open_question = b"", dialog.open_question
    turns: list[tuple[bytes, Turn]] = []
    async for position, entry in log:
        kind = entries.kind_of(entry)
        log_bytes += 0 if kind == "opening" else len(entry)
        if kind == "scene" and position + 1 not in undone:
            scene, scene_bytes = entry, max(scene_bytes, memory_for(entry))
        elif kind == "undo":
            open_question = ()
        elif kind in ("turn", "receipt"):
            turn = entries.decode_turn(entry)
            open_question = turn.get("leaves_open", ())
            if turn["key"] is not None:
                receipts[turn["key"]] = position
            if kind == "turn" and position not in undone:
                turns.append((scene, turn))
                scene = b""
        if len(turns) == TURNS_AT_ONCE:
            dialog, turns = await in_thread(_take_again, dialog, turns), []
    if turns:
        dialog = await in_thread(_take_again, dialog, turns)
    dialog.receipts.update(receipts)
    if log.first.version.scene != dialog.version.scene:
        dialog = await run_by_size(len(live), _showing, dialog, live)
    return dialog._replace(
        version=log.first.version, log_bytes=log_bytes, scene_bytes=scene_bytes, open_question=open_question
    )


def _take_again(dialog: Dialog, turns: Sequence[tuple[bytes, Turn]]) -> Dialog:
    """Each turn comes with the scene that it was the first to use, if any."""
    model = dialog.engine.model
    said = [
        (
            model.perception.restore(entries.decode_scene(scene)["scene"]) if scene else None,
            model.read(
                turn["question"], settles=turn.get("settles", ()), confidences=turn.get("confidences")
            ),
        )
        for scene, turn in turns
    ]
    return reduce(Dialog.advanced, model.replay(dialog.states[-1], said), dialog)


def _showing(dialog: Dialog, live: bytes) -> Dialog:
    change = entries.decode_scene(live)
    scene = dialog.engine.model.perception.restore(change["scene"])
    return dialog._replace(scene=scene, tracks=Tracks(*change.get("tracks", ())))


async def _find_undone(log: Log) -> tuple[set[int], int]:
    """The positions of its turns that it undoes, and the number of earlier turns that it undoes."""
    standing, undone, earlier = [], set(), 0
    async for position, entry in log:
        match entries.kind_of(entry):
            case "turn":
                standing.append(position)
            case "undo" if standing:
                undone.add(standing.pop())
            case "undo":
                earlier += 1
    return undone, earlier
