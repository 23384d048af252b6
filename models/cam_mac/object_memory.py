"""Dialog bundles trained with Deixis 0.1, whose graphs also carry a memory for each object."""

from dataclasses import replace

import numpy as np

from deixis.models.bundle import Bundle
from deixis.models.cam_mac.runner import MacModel, MacState
from deixis.models.runtime import Device
from deixis.models.scene import Floats, Scene

COUNTS = tuple(map(str, range(33)))
DECLINE_CODES = ("out_of_domain", "no_referent", "ambiguous")
MARKS = 5  # what is remembered of an object beside its values; the last is how recently it was meant
VERDICTS = ("yes", "no", "none", "left", "right", "front", "behind", "neither")


class ObjectMemoryModel(MacModel):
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
        fresh, (history, memory, objects) = self.start(scene), state.carried
        remembered = dict(zip(state.ids, objects.T, strict=False))
        gone = [id for id, row in remembered.items() if id not in scene.ids and row.max() > 0.5]
        gone = sorted(gone, key=lambda id: -remembered[id][-1])[: self.max_objects]
        ids = (*scene.ids, *gone)
        encoded, objects = (
            np.pad(array, ((0, 0), (0, len(gone)))) for array in (fresh.encoded, fresh.carried[-1])
        )
        for column, id in enumerate(ids):
            objects[:, column] = remembered.get(id, 0)
        return replace(state, scene=scene, ids=ids, encoded=encoded, carried=(history, memory, objects))

    def _certainty(self, scene: Scene, words: list[str], answer: str, evidence: list[str]) -> float:
        return 1.0  # these networks were trained on unsure attributes

    def _doubt(self, confidence: float, doubts: dict[str, float], unknown_words: list[str]) -> str | None:
        """These networks were taught when to decline, unknown words included."""
        return super()._doubt(1, doubts, [])

    def _evidence(self, state: MacState, answer: str, attention: Floats) -> list[str]:
        """The objects that were asked for. Where there are none, or one was checked, it is the subject."""
        subject, found = attention[-2:] > 0.5
        if self._selects_sets and answer in VERDICTS:
            found = subject if answer != "yes" else subject & found if (subject & found).any() else found
        return [id for id, is_chosen in zip(state.scene.ids, found.tolist(), strict=False) if is_chosen]
