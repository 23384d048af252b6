"""Bringing a dialog from store format 1, whose log has every scene that was ever sent."""

import asyncio
from collections.abc import Sequence

from deixis.service.dialogs import entries
from deixis.service.store.base import Store


async def migrate(store: Store, id: str) -> None:
    """One write, so a crash leaves the dialog whole in one format or the other."""
    log: list[bytes] = []
    while (page := await store.read(id, len(log))).entries:
        log += page.entries
        await asyncio.sleep(0)
    if not page.version.log:  # or another request has done it meanwhile
        await store.upgrade(id, len(log), *await asyncio.to_thread(_compact, log))


def _compact(log: Sequence[bytes]) -> tuple[list[bytes], bytes]:
    """The new log and the live scene. Of an undone turn only its receipt is left."""
    turns: list[tuple[bytes, bytes]] = []  # each with the scene at its time
    receipts, scene = [], b""
    for entry in log[1:]:
        match entries.kind_of(entry):
            case "scene":
                scene = entry
            case "turn":
                turns.append((scene, entry))
            case "undo":
                if (undone := entries.decode_turn(turns.pop()[1]))["key"] is not None:
                    undone["kind"] = "receipt"
                    receipts.append(entries.encode(undone))
    kept, logged = [log[0], *receipts], b""
    for used, turn in turns:
        kept += [turn] if used == logged else [used, turn]
        logged = used
    return kept, scene
