"""A dialog at one revision. Each change gives a new one, so trying a change costs nothing to take back."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import orjson

from deixis.models.dialog.runner import DialogState
from deixis.models.scene import Scene
from deixis.models.text import normalise
from deixis.service.dialogs import entries
from deixis.service.dialogs.entries import Change, Opening, Reply, SceneChange, Turn
from deixis.service.engines import DialogEngine
from deixis.service.errors import Refusal

OBJECT_BYTES = 1024  # about what Python takes for an object's dict, id and encoding
RECEIPT_BYTES = 256  # and for a receipt, beside its entry


class Dialog(NamedTuple):
    engine: DialogEngine
    state: DialogState
    revision: int
    """The number of stored entries that the state has taken in."""
    turns: int
    log_bytes: int
    receipts: Mapping[str, bytes]
    """The entry of each turn that came with an idempotency key, undone or not."""
    unsaved: tuple[bytes, ...] = ()

    @property
    def nbytes(self) -> int:
        receipts = self.log_bytes + RECEIPT_BYTES * len(self.receipts) if self.receipts else 0
        return self.state.nbytes + OBJECT_BYTES * (1 + len(self.state.scene.objects)) + receipts

    async def answer(self, question: str) -> tuple[DialogState, Reply]:
        state, answer = await self.engine.step(self.state, self.engine.model.read(question))
        return state, entries.reply_of(answer, self.turns + 1)

    async def ask(self, question: str, key: str | None = None) -> tuple["Dialog", Reply]:
        if key is not None and key in self.receipts:
            earlier: Turn = orjson.loads(self.receipts[key])
            if normalise(earlier["question"]) != normalise(question):
                raise Refusal("idempotency_key_reused", "this idempotency key came with another question")
            return self, earlier["reply"]
        state, reply = await self.answer(question)
        if reply["declined"]:
            return self, reply
        entry = entries.encode(Turn(kind="turn", question=question, key=key, reply=reply))
        receipts = self.receipts if key is None else {**self.receipts, key: entry}
        unsaved = (*self.unsaved, entry)
        return self._replace(state=state, turns=self.turns + 1, receipts=receipts, unsaved=unsaved), reply

    def change_scene(self, scene: Scene) -> "Dialog":
        store = self.engine.model.perception.store
        if (stored := store(scene)) == store(self.state.scene):
            return self  # a camera that reports a still table does not fill the log
        entry = entries.encode(SceneChange(kind="scene", scene=stored))
        state = self.engine.model.change_scene(self.state, scene)
        return self._replace(state=state, unsaved=(*self.unsaved, entry))

    def saved(self) -> "Dialog":
        """This dialog, once the store has its unsaved entries."""
        log_bytes = self.log_bytes + sum(map(len, self.unsaved))
        return self._replace(revision=self.revision + len(self.unsaved), log_bytes=log_bytes, unsaved=())

    async def replay(self, log: Sequence[bytes], changes: Sequence[Change]) -> "Dialog":
        """Take in stored entries. Their answers have been given, so the model's new ones are dropped."""
        model, state, turns = self.engine.model, self.state, self.turns
        for change in entries.standing(changes):
            if change["kind"] == "turn":
                state, _ = await self.engine.step(state, model.read(change["question"]))
                turns += 1
            else:
                state = model.change_scene(state, model.perception.restore(change["scene"]))
                await asyncio.sleep(0)  # a long run of scenes must not hold up other sessions
        receipts = dict(self.receipts)
        for entry, stored in zip(log, changes, strict=True):
            if stored["kind"] == "turn" and stored["key"] is not None:
                receipts[stored["key"]] = entry
        return self._replace(state=state, turns=turns, receipts=receipts, unsaved=tuple(log)).saved()


async def open_dialog(engine: DialogEngine, opening: Opening, entry: bytes) -> Dialog:
    """The dialog at revision 1. New dialogs start from their stored form too, just as a replay does."""
    model = engine.model
    state = model.start(model.perception.restore(opening["scene"]))
    if normalise(caption := opening["caption"] or ""):
        state, _ = await engine.step(state, model.read(caption, caption=True))
    return Dialog(engine, state, revision=1, turns=0, log_bytes=len(entry), receipts={})
