"""Rebuilding a dialog's state from its log. The answers have been given, so new ones are dropped."""

from functools import partial

from deixis.models.text import normalise
from deixis.models.tracking import Tracks
from deixis.service.dialogs import entries
from deixis.service.dialogs.dialog import Dialog, LastSceneChange
from deixis.service.dialogs.log import DivergedError, Log
from deixis.service.engines import DialogEngine
from deixis.service.store.base import Store, Version


async def open_dialog(engine: DialogEngine, store: Store, id: str, entry: bytes) -> Dialog:
    """The dialog after its opening. New dialogs start from their stored form too, just as a replay does."""
    model, opening = engine.model, entries.decode_opening(entry)
    state = model.start(model.perception.restore(opening["scene"]))
    if normalise(caption := opening["caption"] or ""):
        state, _ = await engine.step(state, model.read(caption, caption=True))
    read_log, version = partial(store.read, id), Version().after([entry])
    return Dialog(engine, read_log, (state,), state.scene, version, len(entry), {}, LastSceneChange())


async def replay(dialog: Dialog, log: Log) -> Dialog:
    """Take in the rest of the log, then the live scene. Raises DivergedError if `dialog` cannot."""
    undone, earlier_undone = await _find_undone(log)
    dialog = dialog.rewound(earlier_undone)
    live = log.first.scene
    if not dialog.states or (dialog.version.scene and not live):
        raise DivergedError
    model, log_bytes, receipts = dialog.engine.model, dialog.log_bytes, {}
    state, open_question = dialog.states[-1], dialog.open_question
    async for position, entry in log:
        kind = entries.kind_of(entry)
        log_bytes += 0 if kind == "opening" else len(entry)
        if kind == "scene" and position + 1 not in undone:
            scene = model.perception.restore(entries.decode_scene(entry)["scene"])
            state = model.change_scene(state, scene)
        elif kind == "undo":
            open_question = ()
        elif kind in ("turn", "receipt"):
            turn = entries.decode_turn(entry)
            open_question = turn.get("leaves_open", ())
            if turn["key"] is not None:
                receipts[turn["key"]] = position
            if kind == "turn" and position not in undone:
                state, _ = await dialog.engine.step(
                    state, model.read(turn["question"], settles=turn.get("settles", ()))
                )
                dialog = dialog.advanced(state)
    dialog.receipts.update(receipts)
    if log.first.version.scene != dialog.version.scene:
        change = entries.decode_scene(live)
        scene, tracks = model.perception.restore(change["scene"]), Tracks(*change.get("tracks", ()))
        dialog = dialog._replace(scene=scene, tracks=tracks)
    return dialog._replace(version=log.first.version, log_bytes=log_bytes, open_question=open_question)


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
