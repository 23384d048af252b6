"""How well each object suits a mention's own words: its noun, and the terms that describe it."""

import numpy as np

from deixis.models.open_en.colours import EXAMPLES, distances_to, likeness
from deixis.models.open_en.geometry import Array
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.matcher import NO, YES, Match
from deixis.models.open_en.meaning import Term
from deixis.models.open_en.orders.belief import FALSE, Suitability
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.scene import OpenScene

UNKNOWN = 0.15  # against an object of which the scene confirms it
BROADER, NARROWER = 0.9, 0.45  # a person, for "man"; a butter knife, for "knife" beside a knife
SAME_SENSE, SLOPE, AT_MOST = 0.76, 10, 0.7  # a label's chance, from the cosine of its vector with the words'
MODIFIER = 0.25  # a laptop, for "laptop bag"
OTHER_KIND = 0.4  # a pipe wrench, for "torque wrench"; a drill of the brand Bosch, for "Makita drill"
DESCRIBING = (
    WordClass.ADJECTIVE
    | WordClass.QUALITY
    | WordClass.ED
    | WordClass.ING
    | WordClass.COMPARATIVE
    | WordClass.SUPERLATIVE
)
COLOUR_BLUR, COLOUR_REACH = 18, 45


class Wording:
    def __init__(self, scene: OpenScene, vectors: WordVectors) -> None:
        self.scene, self.matcher, self.vectors = scene, scene.matcher, vectors
        self.size = len(scene.objects)

    def is_a_modifier(self, term: Term, match: Match) -> bool:
        """Whether it names a kind, as "pipe" and "M6" do before a noun, and is no value of an attribute."""
        phrase = self.scene.vocabulary.phrase(term.text)
        if term.negated or match.attributes not in ((), (self.scene.noun,)) or match.loose:
            return False
        return bool(match.sure and match.is_part) or not phrase.classes & DESCRIBING

    def kind(self, noun: Term, match: Match, modifiers: list[str]) -> Suitability:
        """Labels compete: what a dictionary does not match counts only where it matches nothing."""
        known = self._chances(match)
        known[list(match.loose)] = np.maximum(known[list(match.loose)], BROADER)
        cosines = self.vectors.stack(self.scene.names) @ self.vectors.of(" ".join([*modifiers, noun.text]))
        guessed = np.exp(SLOPE * (cosines.astype(float) - SAME_SENSE)).clip(1e-4, AT_MOST)
        if not known.any():
            phrase = self.scene.vocabulary.phrase(noun.text)
            for modifier in modifiers:
                guessed = np.maximum(guessed, MODIFIER * self._chances(self.matcher.match(modifier, True)))
            is_well_known = phrase.entry or any(map(str.isdigit, "".join([*modifiers, noun.text])))
            is_denied = is_well_known or (self.scene.labels and match.attributes)
            return Suitability(guessed, np.minimum(guessed, MODIFIER) if is_denied else guessed)
        preference, holds = known + FALSE * guessed, np.maximum(known, FALSE * guessed)
        if modifiers or (not match.is_exact and len(match.facts) > 1):
            fitting = known.nonzero()[0].tolist()
            kinds = np.array([self._subkind(index, noun, modifiers, cosines[index]) for index in fitting])
            preference[fitting] *= kinds[:, 0] / kinds[:, 0].max()
            holds[fitting] *= kinds[:, 1]
        return Suitability(preference, holds)

    def _subkind(self, index: int, noun: Term, modifiers: list[str], cosine: float) -> tuple[float, float]:
        """For an object that the noun fits, its preference and whether the whole name holds."""
        phrase = self.scene.vocabulary.phrase
        label, said = phrase(self.scene.names[index]), phrase(noun.text)
        if not modifiers:
            return 1 if label.lemma == said.lemma else NARROWER, 1
        missing = [word for word in map(phrase, modifiers) if word.lemma not in label.parts]
        if not missing:
            return 1, 1
        is_other_kind = label.parts and label.value != said.value and len(missing) == len(modifiers)
        if is_other_kind and any(word.is_code for word in missing):
            return FALSE, FALSE
        # Any value that the vocabulary does not know may be what the modifier denies.
        texts = (
            self.matcher.likeliest(index, name) for name in self.matcher.values if name != self.scene.noun
        )
        is_named = any(
            text and text not in (YES, NO) and text[0].isalpha() and not phrase(text).entry for text in texts
        )
        return UNKNOWN * np.exp(SLOPE / 3 * (cosine - 1)), OTHER_KIND if is_other_kind or is_named else 1

    def looks(self, alternatives: list[tuple[Term, Match]]) -> Suitability | None:
        """None where the scene says nothing of these terms."""
        checked = [found for term, match in alternatives if (found := self._term(term, match))]
        return Suitability.of_any(checked) if checked else None

    def _term(self, term: Term, match: Match) -> Suitability | None:
        phrase = self.scene.vocabulary.phrase(term.text)
        if phrase.value in EXAMPLES and not term.negated and (rgb := self.scene.mean_colours) is not None:
            distances = distances_to(phrase.value, rgb)
            holds = np.exp((COLOUR_REACH - distances) / COLOUR_BLUR).clip(FALSE, 1)
            return Suitability(np.exp((distances.min() - distances) / COLOUR_BLUR) + FALSE, holds)
        if not (match.applies or match.loose):
            return None
        chances = self._chances(match)
        if not chances.any():
            chances[list(match.loose)] = BROADER
        is_silent = chances == 0
        is_silent[list(match.applies - match.unknown)] = False
        chances = 1 - chances if term.negated else chances
        nearly = self._nearly(phrase.value, match) if phrase.value in EXAMPLES and not term.negated else 0
        return Suitability(
            np.where(is_silent, UNKNOWN, np.maximum(chances, nearly) + FALSE),
            np.where(is_silent, BROADER, (3 * chances).clip(FALSE, 1)),  # a third red is red enough
        )

    def _nearly(self, colour: str, match: Match) -> Array:
        """A measured colour, which is a distribution, may be a neighbour of the one that was said."""
        nearly = np.zeros(self.size)
        for name in match.attributes:
            for index, values in self.matcher.values[name].items():
                if isinstance(values, list):
                    nearly[index] = sum(chance * likeness(colour, text) for chance, text in values if text)
        return nearly

    def _chances(self, match: Match) -> Array:
        chances = np.zeros(self.size)
        chances[list(match.sure)] = 1
        for index in match.doubtful - match.sure:
            for name in match.attributes:
                if isinstance(values := self.matcher.values[name].get(index), list):
                    chances[index] += sum(chance for chance, text in values if (name, text) in match.facts)
        return chances
