"""What a dialog's log says, read without any model."""

from typing import Any, NamedTuple

from deixis.service.dialogs import entries
from deixis.service.dialogs.entries import Opening, Turn
from deixis.service.store.base import Log


class Record(NamedTuple):
    id: str
    opening: Opening
    objects: list[dict[str, Any]]
    turns: list[Turn]
    revision: int
    expires_at: float


def read_record(id: str, log: Log) -> Record:
    opening = entries.decode_opening(log.entries[0])
    scene, turns = opening["scene"], []
    for change in entries.standing(entries.decode_changes(log.entries[1:])):
        if change["kind"] == "turn":
            turns.append(change)
        else:
            scene = change["scene"]
    return Record(id, opening, scene["objects"], turns, len(log.entries), log.expires_at)
