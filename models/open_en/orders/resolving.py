"""From one clause's beliefs to a decision: the objects to act on, or those to ask back about."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from deixis.models.open_en.geometry import Array
from deixis.models.open_en.meaning import Link, Mention, Operation, Reference, Role
from deixis.models.open_en.orders.appearance import by_appearance
from deixis.models.open_en.orders.belief import Belief, largest
from deixis.models.open_en.orders.clauses import Clause
from deixis.models.open_en.orders.grounding import Grounder
from deixis.models.open_en.orders.placing import Landmark, unrelated
from deixis.models.open_en.orders.plurals import members
from deixis.models.open_en.orders.reranking import RerankerGraph
from deixis.models.resolver.best import LEAD, LEAST_PROBABILITY

HOLDERS = (Link.ON, Link.IN, Link.TOWARD)
TRUSTED = 0.85  # places and relations count so much less for each unchecked word
CERTAIN_CUES = {"context", "kind", "looks"}
PLAIN, PLAIN_POWER = 0.9, 0.3  # the literal score above which it also counts beside habits, and how much
CLEAR = 0.8  # the least score of an object to act on
DENIED = 0.03  # against the best, how well words hold of an object that they deny
MOST_DENIED = 0.1  # the share of the scores that all such objects may have
TAKEN = 0.9  # the score of the one that is taken, where any will do
IN_HAND, ALREADY_THERE = 5, 0.1  # for what is to be put somewhere


class Sureness(NamedTuple):
    """Of a reading."""

    ordering: float
    """That it is an order."""
    trust: float
    """That its places and relations are those that were meant."""


@dataclass(slots=True)
class Choice:
    """What one mention comes to."""

    scores: Array
    match: float = 0
    """The chance that the words fit what the scores point at."""
    chosen: list[int] = field(default_factory=list)
    candidates: list[int] = field(default_factory=list)


@dataclass(slots=True)
class Resolution:
    clause: Clause
    target: Choice
    relation: Link | None = None
    place: Choice | None = None


class Chooser:
    def __init__(self, grounder: Grounder, reranker: RerankerGraph | None, sureness: Sureness) -> None:
        self.grounder, self.reranker, self.sureness = grounder, reranker, sureness
        self.scene, self.memory = grounder.scene, grounder.memory

    def resolve(
        self, clause: Clause, prior: Array | None = None, place_prior: Array | None = None
    ) -> Resolution:
        subject, links = clause.meaning.subject, clause.meaning.predicate.links
        if subject is None:
            belief = self.grounder.unbiased()
            return Resolution(clause, Choice(self._scores(belief, clause)))
        relation, place, hints = self._destination(links, place_prior)
        if relation and place:
            prior = self._movable(relation, place.chosen) * (1 if prior is None else prior)
        choices = [self._choose(part, clause, prior, hints) for part in subject.conjuncts()]
        target = choices[0] if len(choices) == 1 else _together(choices)
        if clause.is_forbidden:
            return Resolution(clause, Choice(target.scores))
        if place and not {*place.chosen}.isdisjoint(target.chosen):
            place = Choice(place.scores)
        return Resolution(clause, target, relation, place)

    def _movable(self, relation: Link, places: list[int]) -> Array:
        """What is to be put somewhere is likely in hand, and not there yet."""
        grounder, task = self.grounder, self.memory.task
        prior = grounder.mask(grounder.exact.indices(task.targets if task else ()), 1 / IN_HAND)
        if places and (
            free := unrelated(self.scene.geometry, relation, Landmark(places, np.ones(len(places))))
        ):
            prior *= np.maximum(free.preference, ALREADY_THERE)
        prior[places] *= ALREADY_THERE**2
        return prior

    def _choose(self, mention: Mention, clause: Clause, prior: Array | None, hints: list[Mention]) -> Choice:
        belief = self.grounder.believe(mention, prior)
        self._hint(belief, hints)
        scores = by_appearance(self.scene, clause, _within_the_words(self._scores(belief, clause), belief))
        holds = belief.holds * self.sureness.ordering
        choice = Choice(scores, float(scores @ holds))
        is_any = mention.reference == Reference.SOME
        is_plural = (mention.number or 0) > 1 if is_any else not mention.is_singular
        if is_plural and (mention[Role.NUMBER] or (holds > LEAST_PROBABILITY).sum() > 1):
            is_an_order = self.sureness.ordering > LEAST_PROBABILITY
            choice.chosen = members(self.scene, self.memory, mention, scores) if is_an_order else []
            choice.match = self.sureness.ordering if choice.chosen else min(choice.match, LEAST_PROBABILITY)
        elif self._any_will_do(mention, clause) and not belief.unchecked:
            _take_any(choice, holds)
        else:
            _single_out(choice, belief.weights(), holds)
        return choice

    def _scores(self, belief: Belief, clause: Clause) -> Array:
        """The literal ones. Where they leave a doubt, people's habits decide, if those are known."""
        literal = _normalised(belief.weights())
        if self.reranker and self._is_open_to_habit(belief, clause):
            is_plain = (
                belief.is_named
                and not belief.unchecked
                and largest(literal) * (literal @ belief.holds) > PLAIN
            )
            if not is_plain:
                return self.reranker.scores(self.scene, clause, belief)
            if not belief.cues.keys() <= CERTAIN_CUES:
                return _normalised(self.reranker.scores(self.scene, clause, belief) * literal**PLAIN_POWER)
        trust = TRUSTED**belief.unchecked * self.sureness.trust * belief.trust
        if trust > 0.999 or belief.cues.keys() <= CERTAIN_CUES:
            return literal
        return trust * literal + (1 - trust) * _normalised(belief.weights_by(CERTAIN_CUES))

    def _is_open_to_habit(self, belief: Belief, clause: Clause) -> bool:
        """Habits were fitted to lone descriptions, so the conversation and a plain command go before them."""
        is_alone = belief.cues["context"] is self.grounder.present and bool(clause.words)
        if clause.meaning.operation != Operation.COMMAND:
            return is_alone
        return is_alone and belief.unchecked > 0 and len(belief.rivals()) > 1

    def _any_will_do(self, mention: Mention, clause: Clause) -> bool:
        """ "Bring me a mug" leaves the choice open, and so does "either". "A man on a horse" does not."""
        is_named = clause.meaning.operation == Operation.COMMAND and mention.has_own_words
        is_another = mention[Role.OTHER] and self.memory.task and self.memory.task.targets
        is_a_reply = not clause.is_new and self.memory.task and self.memory.task.candidates
        return mention.reference == Reference.SOME and bool(is_named or is_another or is_a_reply)

    def _destination(
        self, links: list[Mention], prior: Array | None
    ) -> tuple[Link | None, Choice | None, list[Mention]]:
        """Of "by the plate on the desk near the lamp", what holds. Those before it may hint at the target."""
        if not links:
            return None, None, []
        holders = [at for at, link in enumerate(links) if link.link in HOLDERS]
        at = next((at for at in holders if links[at].link == Link.TOWARD), holders[0] if holders else 0)
        place = self._place(links[at], links[at + 1 :], prior)
        if links[at].link in (Link.ON, Link.IN) and links[1:] and not (place.chosen or place.candidates):
            return self._destination([*links[:at], *links[at + 1 :]], prior)  # few detectors see a worktop
        return links[at].link, place, links[:at]

    def _place(self, link: Mention, hints: list[Mention], prior: Array | None) -> Choice:
        belief = self.grounder.believe(link, prior)
        self._hint(belief, hints)
        scores = _within_the_words(_normalised(belief.weights()), belief)
        holds = belief.holds * self.sureness.ordering
        choice = Choice(scores, float(scores @ holds))
        if link.link == Link.BETWEEN or link.linked(Link.PLUS) or link.negated:
            return choice  # no one object is that place
        if link.reference == Reference.SOME and "kind" in belief.cues:
            _take_any(choice, holds)
        else:
            _single_out(choice, scores, holds)
        return choice

    def _hint(self, belief: Belief, hints: list[Mention]) -> None:
        """They may choose among objects that fit, but need not hold."""
        holds, unchecked = belief.holds, belief.unchecked
        for hint in hints:
            self.grounder.relate(hint, belief)
        belief.holds, belief.unchecked = holds, unchecked


def _within_the_words(scores: Array, belief: Belief) -> Array:
    """Where the words fit something, neither habits nor a crowd give much to the objects that they deny."""
    fit = largest(belief.holds)
    is_denied = belief.holds < DENIED * fit
    if fit < LEAST_PROBABILITY or (share := scores @ is_denied) <= MOST_DENIED:
        return scores
    allowed = (scores + 1e-12 * belief.weights()) * ~is_denied
    return MOST_DENIED * scores * is_denied / share + (1 - MOST_DENIED) * _normalised(allowed)


def _take_any(choice: Choice, holds: Array) -> None:
    if holds[leader := int(choice.scores.argmax())] > LEAST_PROBABILITY:
        choice.chosen, choice.scores = [leader], (1 - TAKEN) * choice.scores
        choice.scores[leader] += TAKEN


def _single_out(choice: Choice, literal: Array, holds: Array) -> None:
    """Habits may raise a doubt, but never settle one: the words must tell the leader from the rest."""
    scores = choice.scores
    top = scores.item(leader := int(scores.argmax()))
    is_close = (scores > top / LEAD) | (literal > largest(literal) / LEAD)
    if np.count_nonzero(is_close) > 1 or top < CLEAR:
        is_close = is_close if np.count_nonzero(is_close) > 1 else scores > top / LEAD**2
        fitting = (is_close & (holds > LEAST_PROBABILITY)).nonzero()[0].tolist()
        choice.candidates = fitting if len(fitting) > 1 else []
    elif top * min(holds[leader], choice.match) >= LEAST_PROBABILITY:
        choice.chosen = [leader]


def _together(choices: list[Choice]) -> Choice:
    """Of "the cup and the plate", all or nothing."""
    chosen = dict.fromkeys(index for choice in choices for index in choice.chosen)
    is_whole = all(choice.chosen for choice in choices)
    scores = _normalised(np.sum([choice.scores * (choice.match + 1e-6) for choice in choices], 0))
    return Choice(scores, min(choice.match for choice in choices), list(chosen) if is_whole else [])


def _normalised(weights: Array) -> Array:
    return weights / np.add.reduce(weights)
