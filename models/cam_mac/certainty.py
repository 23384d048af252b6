"""How sure a scene is of what a turn rests on. The network is trained on sure scenes, and cannot tell."""

from collections.abc import Sequence

import numpy as np

from deixis.models.domain import Domain
from deixis.models.scene import Scene


def certainty(
    scene: Scene, domain: Domain, words: Sequence[str], answer: str, evidence: Sequence[str]
) -> float:
    """The chance that the likeliest values are the true ones, among those that the turn speaks of."""
    agreement = np.maximum(scene.attributes, 1 - scene.attributes)  # [N, V]
    if agreement.min(initial=1) == 1:
        return 1.0
    said, chance = {*words, *(word.removesuffix("s") for word in words)}, 1.0
    for name, attribute in domain.attributes.items():
        if answer in attribute.values:
            rows = [scene.ids.index(id) for id in evidence]
            chance *= scene.attributes[rows, domain.columns[name, answer]].prod()
        elif values := {value for word, value in attribute.value_by_word.items() if word in said}:
            chance *= agreement[:, [domain.columns[name, value] for value in values]].prod()
        elif name in map(domain.attribute_by_word.get, said):
            chance *= (
                scene.attributes[:, [domain.columns[name, value] for value in attribute.values]].max(1).prod()
            )
    return float(chance)
