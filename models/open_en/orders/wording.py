"""How well each object suits a mention's own words: its noun, and the terms that describe it."""

import numpy as np

from deixis.models.open_en.colours import EXAMPLES, distances_to, likeness
from deixis.models.open_en.geometry import Array
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.matcher import NO, YES, Match
from deixis.models.open_en.meaning import Term
from deixis.models.open_en.orders.belief import FALSE, NEIGHBOUR, Suitability
from deixis.models.open_en.orders.caching import weakly_cached
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.scene import OpenScene

CACHED_WORDS = 2048
UNKNOWN = 0.15  # against an object of which the scene confirms it
BROADER, NARROWER = 0.9, 0.7  # a person, for "man"; a butter knife, for "knife" beside a knife
SAME_SENSE, SLOPE, AT_MOST = 0.76, 10, 0.7  # a label's chance, from the cosine of its vector with the words'
MODIFIER = 0.25  # a laptop, for "laptop bag"; a person, for "blue jeans"
OTHER_KIND = 0.4  # a pipe wrench, for "torque wrench"; a drill of the brand Bosch, for "Makita drill"
DESCRIBING = (
    WordClass.ADJECTIVE
    | WordClass.QUALITY
    | WordClass.ED
    | WordClass.ING
    | WordClass.COMPARATIVE
    | WordClass.SUPERLATIVE
).value
COLOUR_BLUR, COLOUR_REACH = 18, 45


def is_a_modifier(scene: OpenScene, term: Term, match: Match) -> bool:
    """Whether it names a kind, as "pipe" and "M6" do before a noun, and is no value of an attribute."""
    if term.negated or match.attributes not in ((), (scene.noun,)) or match.loose:
        return False
    return bool(match.sure and match.is_part) or not scene.vocabulary.phrase(term.text).classes & DESCRIBING


@weakly_cached(CACHED_WORDS)
def kind(scene: OpenScene, vectors: WordVectors, noun: str, *modifiers: str) -> Suitability:
    """Labels compete: one that only resembles the noun counts for little beside one that it names."""
    match = scene.matcher.match(noun, as_noun=True)
    known = _chances(scene, match)
    if match.loose:
        known[list(match.loose)] = np.maximum(known[list(match.loose)], BROADER)
    cosines = vectors.stack(scene.names) @ vectors.of(" ".join([*modifiers, noun]))
    guessed = np.exp(SLOPE * (cosines.astype(float) - SAME_SENSE)).clip(1e-4, AT_MOST)
    neighbours = _neighbours(scene, noun, match)
    if not known.any():
        guessed[neighbours] = AT_MOST
        return _guessed_kind(scene, noun, modifiers, guessed)
    preference, holds = known + FALSE * guessed, np.maximum(known, FALSE * guessed)
    if modifiers or (not match.is_exact and len(match.facts) > 1):
        fitting = known.nonzero()[0].tolist()
        kinds = np.array([_subkind(scene, index, noun, modifiers, cosines[index]) for index in fitting])
        preference[fitting] *= kinds[:, 0] / kinds[:, 0].max()
        holds[fitting] *= kinds[:, 1]
    if neighbours := [index for index in neighbours if not known[index]]:
        preference[neighbours], holds[neighbours] = NEIGHBOUR, min(AT_MOST, holds.max())
    return Suitability(preference, holds)


def _neighbours(scene: OpenScene, noun: str, match: Match) -> list[int]:
    """The objects that people may also call so: a mug, for "cup"; a ladle, for "spoon"."""
    phrase = scene.vocabulary.phrase
    if not (entry := phrase(noun).entry):
        return list(match.akin)
    return [at for at, name in enumerate(scene.names) if at in match.akin or phrase(name).entry == entry]


def _guessed_kind(scene: OpenScene, noun: str, modifiers: tuple[str, ...], guessed: Array) -> Suitability:
    phrase, match = scene.vocabulary.phrase, scene.matcher.match
    is_worn = not phrase(noun).broader.isdisjoint(phrase("clothing").senses)
    for word in (*modifiers, "person") if is_worn else modifiers:
        guessed = np.maximum(guessed, MODIFIER * _chances(scene, match(word, True)))
    is_well_known = phrase(noun).entry or any(map(str.isdigit, "".join([*modifiers, noun])))
    is_denied = is_well_known or (scene.labels and match(noun, True).attributes)
    return Suitability(guessed, np.minimum(guessed, MODIFIER) if is_denied else guessed)


def _subkind(
    scene: OpenScene, index: int, noun: str, modifiers: tuple[str, ...], cosine: float
) -> tuple[float, float]:
    """For an object that the noun fits, its preference and whether the whole name holds."""
    phrase, matcher = scene.vocabulary.phrase, scene.matcher
    label, said = phrase(scene.names[index]), phrase(noun)
    if not modifiers:
        return 1 if label.lemma == said.lemma else NARROWER, 1
    missing = [word for word in map(phrase, modifiers) if word.lemma not in label.parts]
    if not missing:
        return 1, 1
    is_other_kind = label.parts and label.value != said.value and len(missing) == len(modifiers)
    if is_other_kind and any(word.is_code for word in missing):
        return FALSE, FALSE
    # Any value that the vocabulary does not know may be what the modifier denies.
    texts = (matcher.likeliest(index, name) for name in matcher.values if name != scene.noun)
    is_named = any(
        text and text not in (YES, NO) and text[0].isalpha() and not phrase(text).entry for text in texts
    )
    return UNKNOWN * np.exp(SLOPE / 3 * (cosine - 1)), OTHER_KIND if is_other_kind or is_named else 1


@weakly_cached(CACHED_WORDS)
def looks(scene: OpenScene, *alternatives: Term) -> Suitability | None:
    """None where the scene says nothing of these terms."""
    checked = [found for term in alternatives if (found := _term(scene, term))]
    return Suitability.of_any(checked) if checked else None


def _term(scene: OpenScene, term: Term) -> Suitability | None:
    value, match = scene.vocabulary.phrase(term.text).value, scene.matcher.match(term.text, as_noun=False)
    is_a_colour = value in EXAMPLES and not term.negated
    if is_a_colour and (rgb := scene.mean_colours) is not None:
        distances = distances_to(value, rgb)
        holds = np.exp((COLOUR_REACH - distances) / COLOUR_BLUR).clip(FALSE, 1)
        return Suitability(np.exp((distances.min() - distances) / COLOUR_BLUR) + FALSE, holds)
    if not (match.applies or match.loose):
        return None
    chances = _chances(scene, match)
    if match.loose and not chances.any():
        chances[list(match.loose)] = BROADER
    silent = [
        index for index in scene.matcher.everything - (match.applies - match.unknown) if not chances[index]
    ]
    chances = 1 - chances if term.negated else chances
    preference = (np.maximum(chances, _nearly(scene, value, match)) if is_a_colour else chances) + FALSE
    holds = np.minimum(np.maximum(3 * chances, FALSE), 1)  # a third red is red enough
    if silent:
        preference[silent], holds[silent] = UNKNOWN, BROADER
    return Suitability(preference, holds)


def _nearly(scene: OpenScene, colour: str, match: Match) -> Array:
    """A measured colour, which is a distribution, may be a neighbour of the one that was said."""
    nearly = np.zeros(len(scene.objects))
    for name in match.attributes:
        for index, values in scene.matcher.values[name].items():
            if isinstance(values, list):
                nearly[index] = sum(chance * likeness(colour, text) for chance, text in values if text)
    return nearly


def _chances(scene: OpenScene, match: Match) -> Array:
    chances = np.zeros(len(scene.objects))
    chances.put(list(match.sure), 1)
    for index in match.doubtful - match.sure:
        for name in match.attributes:
            if isinstance(values := scene.matcher.values[name].get(index), list):
                chances[index] += sum(chance for chance, text in values if (name, text) in match.facts)
    return chances
