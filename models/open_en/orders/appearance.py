"""Words that only the pixels can check: "striped", "kneeling", "with a beard"."""

from collections import defaultdict

import numpy as np

from deixis.models.open_en.geometry import Array
from deixis.models.open_en.meaning import Link, Tag
from deixis.models.open_en.orders.clauses import Clause
from deixis.models.open_en.scene import OpenScene
from deixis.models.photos.look_words import shipped_look_words

WITHIN_ITS_BOX = (Link.NONE, Link.WITH, Link.IN, Link.ON)
SHARPNESS = 50  # about half of SigLIP's own, since a sum of words is no sentence


def by_appearance(scene: OpenScene, clause: Clause, weights: Array) -> Array:
    """Shares out each kind's weight anew among its objects that have a `siglip` embedding."""
    kinds = defaultdict(list)
    for index, entry in enumerate(scene.objects):
        if "siglip" in entry:
            kinds[scene.names[index]].append(index)
    if not kinds or (said := _vector_of(scene, clause)) is None:
        return weights
    weights = weights.copy()
    for alike in kinds.values():
        logits = SHARPNESS * np.array([scene.objects[index]["siglip"] for index in alike]) @ said
        shares = (weights[alike] + 1e-300) * np.exp(logits - logits.max())
        weights[alike] = weights[alike].sum() * shares / shares.sum()
    return weights


def _vector_of(scene: OpenScene, clause: Clause) -> Array | None:
    """A label says nothing of which thing with that label is meant."""
    table, found = shipped_look_words().vectors, []
    for word, tag in zip(clause.words, clause.tags, strict=True):
        lemma = scene.vocabulary.phrase(word).lemma
        vector = table.get(word, table.get(lemma))
        is_a_label = tag.link == Link.SUBJECT and lemma in scene.names
        if vector is not None and not is_a_label and _is_about_the_subject(tag, clause):
            found.append(-vector if tag.negated else vector)
    return np.sum(found, 0, float) / len(found) ** 0.5 if found else None


def _is_about_the_subject(tag: Tag, clause: Clause) -> bool:
    """Or about what it has or is in, and not about a landmark or a destination."""
    for _ in clause.tags:  # the reader's pointers may form a ring
        parent = tag.parent - clause.offset - 1
        if tag.link not in WITHIN_ITS_BOX or not 0 <= parent < len(clause.tags):
            break
        tag = clause.tags[parent]
    return tag.link == Link.SUBJECT
