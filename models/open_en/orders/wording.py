"""How well each object suits a mention's own words: its noun, and the terms that describe it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deixis.models.open_en.colours import EXAMPLES, distances_to
from deixis.models.open_en.geometry import Array
from deixis.models.open_en.matcher import Match
from deixis.models.open_en.meaning import Mention, Role, Term
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.scene import OpenScene

FALSE = 0.01  # the chance that people say what the scene denies
UNKNOWN = 0.15  # against an object of which the scene confirms it
BROADER, NARROWER = 0.9, 0.45  # a person, for "man"; a butter knife, for "knife" beside a knife
SAME_SENSE, SLOPE, AT_MOST = 0.76, 10, 0.7  # a label's chance, from the cosine of its vector with the words'
MODIFIER = 0.25  # a laptop, for "laptop bag"
OTHER_KIND, OTHER_NAME = 0.3, 0.75  # a pipe wrench, for a known kind ("torque wrench"); or any other name
COLOUR_BLUR, COLOUR_REACH = 18, 45


class Suitability(NamedTuple):
    """Both [N]. A word that the scene cannot check prefers no object, and holds of all."""

    preference: Array
    holds: Array
    """The chance that the words are true of the object."""


class Wording:
    def __init__(self, scene: OpenScene, vectors: WordVectors) -> None:
        self.scene, self.matcher, self.vectors = scene, scene.matcher, vectors
        self.size = len(scene.objects)

    def kind(self, nouns: list[tuple[Term, Match]], mention: Mention) -> Suitability:
        """Labels compete: what a dictionary does not match counts only where it matches nothing."""
        noun, match = nouns[0]
        known = self._chances(match)
        known[list(match.loose)] = np.maximum(known[list(match.loose)], BROADER)
        modifiers = [term.text for term in mention[Role.TERM] if self._modifies_a_label(term)]
        phrase = self.scene.vocabulary.phrase(noun.text)
        cosines = self.vectors.stack(self.scene.names) @ self.vectors.of(" ".join([*modifiers, phrase.text]))
        likeness = cosines.astype(np.float64)
        guessed = np.exp(SLOPE * (likeness - SAME_SENSE)).clip(1e-4, AT_MOST)
        if not known.any():
            for modifier in modifiers:
                guessed = np.maximum(guessed, MODIFIER * self._chances(self.matcher.match(modifier, True)))
            if phrase.entry or phrase.is_code or (self.scene.labels and match.attributes):
                return Suitability(guessed, np.minimum(guessed, MODIFIER))
            return Suitability(guessed, guessed)
        preference = known + FALSE * guessed
        if not match.is_exact and len(match.facts) > 1:
            preference *= self._closeness_of_names(noun, likeness, bool(modifiers))
        return Suitability(preference, np.maximum(known, FALSE * guessed))

    def _closeness_of_names(self, noun: Term, likeness: Array, has_modifiers: bool) -> Array:
        if has_modifiers:
            return np.exp(SLOPE / 3 * (likeness - likeness.max()))
        phrase = self.scene.vocabulary.phrase
        is_named = np.array([phrase(label).lemma == phrase(noun.text).lemma for label in self.scene.names])
        return np.where(is_named | ~is_named.any(), 1, NARROWER)

    def _modifies_a_label(self, term: Term) -> bool:
        entry = self.scene.vocabulary.phrase(term.text).entry
        attributes = self.matcher.match(term.text, as_noun=False).attributes
        return not term.negated and (not entry or entry.is_noun) and attributes in ((), (self.scene.noun,))

    def looks(self, alternatives: list[tuple[Term, Match]], nouns: Sequence[Term]) -> Suitability | None:
        """None where the scene says nothing of these terms."""
        checked = [found for term, match in alternatives if (found := self._term(term, match, nouns))]
        if len(checked) < 2:
            return checked[0] if checked else None
        return Suitability(*np.max(checked, 0))

    def _term(self, term: Term, match: Match, nouns: Sequence[Term]) -> Suitability | None:
        phrase = self.scene.vocabulary.phrase(term.text)
        if phrase.value in EXAMPLES and not term.negated and (rgb := self.scene.mean_colours) is not None:
            distances = distances_to(phrase.value, rgb)
            holds = np.exp((COLOUR_REACH - distances) / COLOUR_BLUR).clip(FALSE, 1)
            return Suitability(np.exp((distances.min() - distances) / COLOUR_BLUR) + FALSE, holds)
        is_modifier = bool(nouns) and match.attributes == (self.scene.noun,) and not term.negated
        if not (match.applies or match.loose) or (is_modifier and not match.is_part and not phrase.entry):
            return None
        chances = self._chances(match)
        if not chances.any():
            chances[list(match.loose)] = BROADER
        is_silent = chances == 0
        is_silent[list(match.applies - match.unknown)] = False
        if (
            is_modifier
            and not phrase.is_code
            and (match.is_part or (phrase.entry and phrase.entry.attribute == "label"))
        ):
            is_a_kind = self.scene.vocabulary.phrase(f"{term.text} {nouns[0].text}").senses
            holds = np.where(is_silent, 1, np.maximum(chances, OTHER_KIND if is_a_kind else OTHER_NAME))
            return Suitability(np.maximum(chances, UNKNOWN), holds)
        chances = 1 - chances if term.negated else chances
        return Suitability(
            np.where(is_silent, UNKNOWN, chances + FALSE),
            np.where(is_silent, BROADER, (3 * chances).clip(FALSE, 1)),  # a third red is red enough
        )

    def _chances(self, match: Match) -> Array:
        chances = np.zeros(self.size)
        chances[list(match.sure)] = 1
        for index in match.doubtful - match.sure:
            for name in match.attributes:
                if isinstance(values := self.matcher.values[name].get(index), list):
                    chances[index] += sum(chance for chance, text in values if (name, text) in match.facts)
        return chances
