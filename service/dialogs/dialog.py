"""A dialog at one version. Each change gives a new one, so trying a change costs nothing to take back."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from deixis import schemas
from deixis.models.dialog.model import Answer, AnyScene, DialogState
from deixis.models.text import normalise
from deixis.models.tracking import NO_TRACKS, Tracks
from deixis.service.camera import next_frame
from deixis.service.dialogs import entries
from deixis.service.dialogs.entries import Reply, SceneChange, Turn, Undo
from deixis.service.engines import DialogEngine
from deixis.service.errors import Refusal
from deixis.service.settings import Settings
from deixis.service.store.base import Store, Version
from deixis.service.threads import run_by_size

VALUE_BYTES, RECEIPT_BYTES = 100, 128  # about what Python takes for one, beside its text
SIGHTING_BYTES = 64  # of a request, which take as long as following an object of the last frame
SHORT_TURNS, UNDO_STATES = 32, 4  # a short dialog replays after an undo; a longer one keeps some states


def memory_for(stored_scene: bytes) -> int:
    return 2 * len(stored_scene) + VALUE_BYTES * stored_scene.count(b",")


Heard = Sequence[float] | None
"""For words from a stream, their confidences, as `DialogModel.read` takes them."""


class Dialog(NamedTuple):
    engine: DialogEngine
    store: Store
    id: str
    states: tuple[DialogState, ...]
    """After each of the last few turns. When undos have used them up, only a replay can go on."""
    scene: AnyScene
    """The live scene, which no state need have seen."""
    version: Version
    log_bytes: int
    receipts: dict[str, int]
    """Each idempotency key's position in the log. Versions share it, and `saved` alone adds to it."""
    scene_bytes: int
    """The memory that the largest of its scenes takes."""
    tracks: Tracks = NO_TRACKS
    turns: int = 0
    open_question: Sequence[str] = ()
    """What the model has just asked back about, which the next utterance may settle."""
    is_shared: bool = False
    """Whether another worker has changed it lately, as one that serves its camera would."""
    unsaved: tuple[bytes, ...] = ()
    unsaved_key: str | None = None
    unsaved_scene: bytes = b""

    @property
    def state(self) -> DialogState:
        """Where the next turn starts: after the last turn, and in the live scene. No frame between counts."""
        last = self.states[-1]
        store = self.engine.model.perception.store
        if self.scene is last.scene or store(self.scene) == store(last.scene):
            return last
        return self.engine.model.change_scene(last, self.scene)  # type: ignore[no-any-return]

    @property
    def nbytes(self) -> int:
        size = len(self.receipts) * (RECEIPT_BYTES + len(next(reversed(self.receipts), "")))
        for state in self.states:
            size += state.nbytes + (0 if state.scene is self.scene else self.scene_bytes)
        return size + self.scene_bytes

    async def answer(self, question: str, heard: Heard = None) -> Reply:
        """Without making it a turn."""
        _, answer = await self._step(question, heard)
        return entries.reply_of(answer, self.turns + 1)

    async def ask(self, question: str, key: str | None = None, heard: Heard = None) -> tuple["Dialog", Reply]:
        if key is not None and key in self.receipts:
            return self, await self._first_reply(question, key)
        state, answer = await self._step(question, heard)
        reply = entries.reply_of(answer, self.turns + 1)
        entry = Turn(kind="receipt" if answer.declined else "turn", question=question, key=key, reply=reply)
        if heard is not None:
            entry["confidences"] = heard
        if answer.settled:
            entry["settles"] = self.open_question
        if left_open := answer.open_question(self.open_question, question):
            entry["leaves_open"] = left_open
        dialog, logged = self._replace(open_question=left_open), [entries.encode(entry)]
        if answer.declined:
            is_news = key is not None or left_open is not self.open_question
            return (dialog._logging(*logged, key=key) if is_news else self), reply
        if state.scene is not self.states[-1].scene:
            used = SceneChange(kind="scene", scene=self.engine.model.perception.store(self.scene))
            logged.insert(0, entries.encode(used))
        return dialog.advanced(state)._logging(*logged, key=key), reply

    async def _step(self, question: str, heard: Heard) -> tuple[DialogState, Answer]:
        read = partial(self.engine.model.read, settles=self.open_question, confidences=heard)
        return await self.engine.step(self.state, await run_by_size(len(question), read, question))

    async def undo(self, turn: int) -> tuple["Dialog", None]:
        if not 1 <= turn <= self.turns:
            raise Refusal("unknown_turn", f"there is no such turn; the dialog has {self.turns}")
        if turn != self.turns:
            raise Refusal("not_last_turn", f"only the last turn can be undone, which is turn {self.turns}")
        return self.rewound(1)._replace(open_question=())._logging(entries.encode(Undo(kind="undo"))), None

    async def change_scene(self, given: schemas.Scene, size: int, settings: Settings) -> "Dialog":
        """`size` is that of the request, in bytes."""
        size += SIGHTING_BYTES * (len(self.scene.objects) + len(self.tracks.lost))
        return await run_by_size(size, self._change_scene, given, settings)

    def _change_scene(self, given: schemas.Scene, settings: Settings) -> "Dialog":
        model = self.engine.model
        scene, tracks = next_frame(model, self.scene, self.tracks, given, settings)
        stored = model.perception.store(scene)
        if stored == model.perception.store(self.scene) and not self.tracks.lost:
            return self
        live = entries.encode(SceneChange(kind="scene", scene=stored, tracks=list(tracks)))
        size = max(self.scene_bytes, memory_for(live))
        return self._replace(scene=scene, tracks=tracks, unsaved_scene=live, scene_bytes=size)

    def advanced(self, state: DialogState) -> "Dialog":
        earlier = self.states[-UNDO_STATES:] if self.turns >= SHORT_TURNS else ()
        return self._replace(states=(*earlier, state), turns=self.turns + 1)

    def rewound(self, turns: int) -> "Dialog":
        return self._replace(states=self.states[:-turns], turns=self.turns - turns) if turns else self

    def saved(self, version: Version) -> "Dialog":
        """This dialog, once the store has what was unsaved."""
        if not self.unsaved and not self.unsaved_scene:
            return self
        if self.unsaved_key is not None:
            self.receipts[self.unsaved_key] = version.revision - 1
        log_bytes = self.log_bytes + sum(map(len, self.unsaved))
        return self._replace(
            version=version, log_bytes=log_bytes, unsaved=(), unsaved_key=None, unsaved_scene=b""
        )

    def _logging(self, *added: bytes, key: str | None = None) -> "Dialog":
        return self._replace(unsaved=(*self.unsaved, *added), unsaved_key=key)

    async def _first_reply(self, question: str, key: str) -> Reply:
        """A restored store may hold something else there. The keeper then catches up and asks again."""
        for entry in (await self.store.read(self.id, self.receipts[key], 1)).entries:
            earlier = entries.decode_turn(entry)
            if earlier.get("key") == key and normalise(earlier["question"]) == normalise(question):
                return earlier["reply"]
        raise Refusal("idempotency_key_reused", "this idempotency key came with another question")
