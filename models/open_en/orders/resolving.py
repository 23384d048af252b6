"""From one clause's beliefs to a decision: the objects to act on, or those to ask back about."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from deixis.models.open_en.geometry import Array, Space
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.meaning import (
    LOOSE_LINKS,
    LOOSE_ROLES,
    Link,
    Meaning,
    Mention,
    Operation,
    Reference,
    Role,
)
from deixis.models.open_en.orders.clauses import Clause
from deixis.models.open_en.orders.grounding import Belief, Grounder
from deixis.models.open_en.orders.placing import unrelated
from deixis.models.open_en.orders.reranking import RerankerGraph
from deixis.models.open_en.verdict import judge
from deixis.models.resolver.best import LEAD, LEAST_PROBABILITY

HOLDERS = (Link.ON, Link.IN, Link.TOWARD)
PLAIN = 0.9  # the literal score above which people's habits are not consulted
IN_HAND, ALREADY_THERE = 5, 0.1  # for what is to be put somewhere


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


class Resolver:
    def __init__(self, grounder: Grounder, rerankers: Mapping[Space, RerankerGraph], ordering: float) -> None:
        """`ordering` is the chance that the utterance is an order at all."""
        self.grounder, self.scene, self.memory, self.ordering = (
            grounder,
            grounder.scene,
            grounder.memory,
            ordering,
        )
        self.reranker = rerankers.get(self.scene.geometry.space)

    def resolve(
        self, clause: Clause, prior: Array | None = None, place_prior: Array | None = None
    ) -> Resolution:
        subject, links = clause.meaning.subject, clause.meaning.predicate.links
        nothing = Choice(np.full(len(self.scene.objects), 1 / len(self.scene.objects)))
        if subject is None:
            return Resolution(clause, nothing)
        relation, place, earlier = self._destination(links, place_prior)
        if links and (task := self.memory.task) and task.targets:
            in_hand = self.grounder.mask(self.grounder.exact.indices(task.targets), 1 / IN_HAND)
            prior = in_hand if prior is None else prior * in_hand
        if relation and place and place.chosen and relation != Link.TOWARD:
            free = unrelated(self.scene.geometry, relation, place.chosen, np.ones(len(place.chosen)))
            movable = (
                np.ones(len(nothing.scores)) if free is None else np.maximum(free.preference, ALREADY_THERE)
            )
            movable[place.chosen] = ALREADY_THERE**2
            prior = movable if prior is None or earlier else prior * movable
        choices = [self._choose(part, clause, prior, earlier) for part in subject.conjuncts()]
        target = choices[0] if len(choices) == 1 else _together(choices)
        if clause.is_forbidden:
            return Resolution(clause, Choice(target.scores))
        if place and not {*place.chosen}.isdisjoint(target.chosen):
            place = Choice(place.scores)
        return Resolution(clause, target, relation, place)

    def _choose(self, mention: Mention, clause: Clause, prior: Array | None, hints: list[Mention]) -> Choice:
        belief = self.grounder.believe(mention, prior)
        self._hint(belief, hints)
        literal = scores = _normalised(belief.weights())
        if self.reranker and (belief.unchecked or literal.max() < PLAIN or literal @ belief.holds < PLAIN):
            scores = self.reranker.scores(self.scene, clause, belief)
        choice = Choice(scores, self.ordering * float(scores @ belief.holds))
        fitting = (belief.holds > LEAST_PROBABILITY).nonzero()[0].tolist()
        is_named = bool(mention[Role.NOUN] or mention[Role.TERM] or prior is not None)
        if (
            not mention.is_singular
            and mention.reference != Reference.SOME
            and (len(fitting) > 1 or mention[Role.NUMBER])
        ):
            choice.chosen = self._all(mention) if self.ordering > LEAST_PROBABILITY else []
            choice.match = self.ordering if choice.chosen else min(choice.match, LEAST_PROBABILITY)
        elif (
            mention.reference == Reference.SOME
            and is_named
            and not belief.unchecked
            and self._any_will_do(clause)
        ):
            choice.chosen = [int(scores.argmax())] if choice.match > LEAST_PROBABILITY else []
        else:
            _single_out(choice, literal, belief.holds * self.ordering)
        return choice

    def _any_will_do(self, clause: Clause) -> bool:
        """ "Bring me a mug" leaves the choice open. "A man on a horse" means a certain one."""
        task = self.memory.task
        return clause.meaning.operation == Operation.COMMAND or bool(task and task.candidates)

    def _all(self, mention: Mention) -> list[int]:
        """Which things a plural takes in is a matter of logic. A word that cannot be checked leaves none."""
        is_bare = not (mention[Role.NOUN] or mention[Role.TERM] or mention.links) and mention[Role.NUMBER]
        alone = replace(
            mention,
            reference=Reference.THEM if is_bare else mention.reference,
            links=[link for link in mention.links if link.link != Link.PLUS],
        )
        if _is_loose(alone):
            return []
        verdict = judge(self.scene, self.memory, Meaning(Operation.DESCRIPTION, Mention(), alone))
        found = verdict.finding.found if verdict.finding and not verdict.doubt else []
        is_that_many = all(number_in(number.text) == len(found) for number in mention[Role.NUMBER])
        return found if is_that_many else []

    def _destination(
        self, links: list[Mention], prior: Array | None
    ) -> tuple[Link | None, Choice | None, list[Mention]]:
        """Of "by the plate on the desk near the lamp", what holds. Those before it may hint at the target."""
        if not links:
            return None, None, []
        holders = [at for at, link in enumerate(links) if link.link in HOLDERS]
        at = next((at for at in holders if links[at].link == Link.TOWARD), holders[0] if holders else 0)
        place = self._place(links[at], links[at + 1 :], prior)
        if not place.chosen and not place.candidates and links[at].link == Link.ON and len(links) > 1:
            return self._destination([*links[:at], *links[at + 1 :]], prior)  # few detectors see a worktop
        return links[at].link, place, links[:at]

    def _place(self, link: Mention, hints: list[Mention], prior: Array | None) -> Choice:
        belief = self.grounder.believe(link, prior)
        self._hint(belief, hints)
        scores = _normalised(belief.weights())
        choice = Choice(scores, self.ordering * float(scores @ belief.holds))
        if link.link == Link.BETWEEN or link.linked(Link.PLUS) or link.negated:
            return Choice(scores)  # no one object is that place
        if link.reference == Reference.SOME and "kind" in belief.cues and choice.match > LEAST_PROBABILITY:
            choice.chosen = [int(scores.argmax())]
        else:
            _single_out(choice, scores, belief.holds * self.ordering)
        return choice

    def _hint(self, belief: Belief, hints: list[Mention]) -> None:
        """They may choose among objects that fit, but need not hold."""
        holds, unchecked = belief.holds, belief.unchecked
        for hint in hints:
            self.grounder.relate(hint, belief)
        belief.holds, belief.unchecked = holds, unchecked


def _single_out(choice: Choice, literal: Array, holds: Array) -> None:
    """Habits may raise a doubt, but never settle one: the words must tell the leader from the rest."""
    scores = choice.scores
    [close] = ((LEAD * scores > scores.max()) | (LEAD * literal > literal.max())).nonzero()
    if len(close) > 1:
        fitting = [index for index in close.tolist() if holds[index] > LEAST_PROBABILITY]
        choice.candidates = fitting if len(fitting) > 1 else []
    elif scores[close[0]] * holds[close[0]] >= LEAST_PROBABILITY:
        choice.chosen = close.tolist()


def _together(choices: list[Choice]) -> Choice:
    """Of "the cup and the plate", all or nothing."""
    chosen = dict.fromkeys(index for choice in choices for index in choice.chosen)
    open_choice = next((choice for choice in choices if not choice.chosen), None)
    scores = _normalised(np.sum([choice.scores * (choice.match + 1e-6) for choice in choices], 0))
    return Choice(scores, min(choice.match for choice in choices), [] if open_choice else list(chosen))


def _is_loose(mention: Mention) -> bool:
    is_loose = mention.link in LOOSE_LINKS or not mention.words.keys().isdisjoint(LOOSE_ROLES)
    return is_loose or any(map(_is_loose, mention.links))


def _normalised(weights: Array) -> Array:
    return weights / weights.sum()
