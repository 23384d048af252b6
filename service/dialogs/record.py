"""What a stored dialog says, read without any model."""

from typing import NamedTuple

import orjson

from deixis.service.dialogs import entries
from deixis.service.dialogs.entries import Opening, StoredScene
from deixis.service.dialogs.log import Log


class Record(NamedTuple):
    id: str
    opening: Opening
    scene: StoredScene
    turns: list[orjson.Fragment]
    """Each a `deixis.schemas.Turn`, as JSON already: a day's turns at once would hold up other clients."""
    expires_at: float


async def read_record(log: Log) -> Record:
    turns: list[orjson.Fragment] = []
    async for _, entry in log:
        match entries.kind_of(entry):
            case "turn":
                turn = entries.decode_turn(entry)
                text = orjson.dumps({"question": turn["question"], **turn["reply"]})
                turns.append(orjson.Fragment(text.decode()))  # a copy, since orjson's buffer is far larger
            case "undo":
                del turns[-1:]
    opening, live = entries.decode_opening(log.first.entries[0]), log.first.scene
    scene = entries.decode_scene(live)["scene"] if live else opening["scene"]
    return Record(log.id, opening, scene, turns, log.first.expires_at)
