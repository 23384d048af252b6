"""Dialog bundles trained with Deixis 0.1, whose graphs also carry a memory for each object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deixis.models.bundle import Bundle
from deixis.models.cam_mac.runner import MacRunner, MacState
from deixis.models.dialog.encoding import encode_scene
from deixis.models.runtime import Device
from deixis.models.scene import Scene

COUNTS = tuple(map(str, range(33)))
DECLINE_CODES = ("out_of_domain", "no_referent", "ambiguous")
MARKS = 5  # what is remembered of an object beside its values; the last is how recently it was meant
VERDICTS = ("yes", "no", "none", "left", "right", "front", "behind", "neither")


class ObjectMemoryModel(MacRunner):
    """These networks were trained on unsure attributes and unknown words, and taught when to decline."""

    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        super().__init__(bundle, device)
        settings = bundle.manifest.settings
        values = (value for _, value in self.domain.values)
        self.answers = (*values, *COUNTS, *settings["word_answers"], *DECLINE_CODES)
        self._selects_sets = settings["grounded"]

    def start(self, scene: Scene) -> MacState:
        state = super().start(scene)
        objects = np.zeros((len(self.domain.values) + MARKS, state.encoded.shape[1]), np.float32)
        return replace(state, carried=(*state.carried, objects))

    def change_scene(self, state: MacState, scene: Scene) -> MacState:
        """What was said of an id stays with it, even while a detector loses sight of it."""
        history, memory, objects = state.carried
        columns = {id: column for column, id in enumerate(state.ids)}
        is_known = (objects.max(0, initial=0) > 0.5).tolist()
        gone = [id for id, column in columns.items() if is_known[column] and id not in scene.ids]
        ids = (*scene.ids, *sorted(gone, key=lambda id: -objects[-1, columns[id]])[: self.max_objects])
        seen = encode_scene(scene)
        encoded = np.hstack([seen, np.zeros((len(seen), len(ids) - len(scene.ids)), np.float32)])
        with_blank = np.hstack([objects, np.zeros((len(objects), 1), np.float32)])
        objects = with_blank[:, [columns.get(id, -1) for id in ids]]
        return replace(state, scene=scene, ids=ids, encoded=encoded, carried=(history, memory, objects))

    def _evidence(self, ids: Sequence[str], answer: str, attention: list[list[float]]) -> list[str]:
        """Those that were asked for. Where there are none, or one was checked, it is the subject."""
        subject, found = (
            [id for id, share in zip(ids, step, strict=False) if share > 0.5] for step in attention
        )
        if self._selects_sets and answer in VERDICTS:
            return subject if answer != "yes" else [id for id in found if id in subject] or found
        return found
