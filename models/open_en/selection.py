"""Which objects a mention means, in one world. Objects go by their index in the scene."""

from collections.abc import Sequence

import numpy as np

from deixis.models.open_en.comparing import SIGNS, compared
from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import NEXT, SIDES, Array, Space, UnseenError
from deixis.models.open_en.lexicon import number_in, split_text
from deixis.models.open_en.matcher import spell
from deixis.models.open_en.meaning import SUPERLATIVES, Link, Mention, Reference, Role
from deixis.models.open_en.ranking import Ranker, skipped
from deixis.models.open_en.recalling import scope_of, unmentioned
from deixis.models.open_en.traits import FAINT, graded, with_traits

NOT_CONDITIONS = frozenset({Link.PLUS, Link.TOWARD, *SUPERLATIVES})
LEVELS = frozenset({Role.TOP, Role.BOTTOM, Role.MIDDLE, Role.ORDINAL})
NAMING = (Role.NOUN, Role.TERM, Role.ID)
FLOORS = ("floor", "ground")


class Selector(Ranker):
    def select(self, mention: Mention, within: Sequence[int] | None = None) -> list[int]:
        """With its conjuncts. `within` is all that the caller cares about."""
        found = self.select_alone(mention, within)
        for other in mention.links:
            if other.link == Link.PLUS:
                found = sorted({*found, *self.select(other, within)})
        return found

    def select_alone(self, mention: Mention, within: Sequence[int] | None = None) -> list[int]:
        scope = scope_of(self, mention)
        if within is not None and mention.reference == Reference.SOME:
            scope = sorted(set(scope).intersection(within))
        found = self.fitting(mention, scope)
        if mention.is_singular and (found or not mention[Role.ONLY]):
            found = [self.single_out(mention, found)]
        self.resolved[id(mention)] = scope, found
        self.note(mention, found)
        return found

    def fitting(self, mention: Mention, pool: Sequence[int]) -> list[int]:
        """Those of `pool` that suit every word. For one thing, places and superlatives are left to rank."""
        found = self.described(mention, pool)
        for link in mention.links:
            if link.link not in NOT_CONDITIONS:
                linked = set(self._linked(link, found, mention))
                found = [index for index in found if (index in linked) != link.negated]
        found = with_traits(self, mention, unmentioned(self, mention, found))
        if mention[Role.ONLY] and len(found) > 1:
            return []
        return found if mention.is_singular else self.narrow(mention, found)

    def anchors(self, link: Mention) -> list[int]:
        if id(link) not in self.resolved:
            if not (anchors := self.select(link)) and link.reference == Reference.ALL:
                raise NoReferentError
            self.resolved[id(link)] = self.resolved[id(link)][0], anchors
        return self.resolved[id(link)][1]

    def _linked(self, link: Mention, candidates: list[int], owner: Mention) -> list[int]:
        if link.link == Link.AMONG:
            return self.select(link, candidates)
        if link.link in SIGNS:
            return compared(self, link, candidates, owner)
        if link.link in (Link.ON, Link.IN):
            if (placed := self._placed(link)) is not None:
                return [index for index in candidates if index in placed]
            if owner.link != Link.NONE and self._is_the_setting(link):
                return self._grounded(link, candidates)
            if link == Mention(link.link, Reference.ONE):
                raise NoReferentError  # on something of which the reading has kept no word
        if link.link == Link.BETWEEN:
            degrees = self._between(link, candidates, owner)
        elif self.anchors(link) and candidates:
            degrees = self._related(link, candidates, owner)
        else:
            return []
        self.factors.update(
            ["relation"] if link.link in SIDES or link.link in NEXT else ["relation", "graded"]
        )
        return graded(self, owner, link, dict(zip(candidates, degrees[candidates].tolist(), strict=True)))

    def _related(self, link: Mention, candidates: list[int], owner: Mention) -> Array:
        """Left of "the cups" is left of them all, and next to them is next to any."""
        anchors, relation = self.anchors(link), link.link
        # A plane shows little of what covers what, so there a speaker who names one thing is believed.
        is_believed = owner.is_singular and not link.negated and self.scene.geometry.space == Space.PLANE
        if relation == Link.UNDER and is_believed and "relations" not in self.scene.record:
            relation = Link.BELOW  # the button under the title
        each = (
            self._with(anchors, candidates, owner)
            if relation == Link.WITH
            else self.degrees(relation, anchors)
        )
        if self.scene.geometry.is_guessed(relation, anchors, candidates):
            self.guessed = "what is behind what"
        if relation == Link.COVERED and is_believed:
            each = self._or_else(each, candidates, self.degrees(Link.BEHIND, anchors))
        if link.number and link.number < len(anchors):
            each = np.sort(each, 0)[-link.number :]  # behind two cups, of the five
        elif link.reference == Reference.SOME or relation not in SIDES:
            each = each.max(0, keepdims=True)
        elif len(anchors) > 1 and (link[Role.OTHER] or not link.words):
            each = each + np.eye(each.shape[1])[anchors]  # no thing is one of "the others"
        degrees: Array = each.min(0)
        return degrees

    def _with(self, anchors: list[int], candidates: list[int], owner: Mention) -> Array:
        """ "The plate with the steak" holds it, or is beside it. How many people have a dog, no box shows."""
        if not owner.is_singular:
            raise UnseenError("what belongs to what")
        held = np.maximum(self.degrees(Link.UNDER, anchors), self.degrees(Link.AROUND, anchors))
        return self._or_else(held, candidates, self.degrees(Link.NEAR, anchors))

    def _between(self, link: Mention, candidates: list[int], owner: Mention) -> Array:
        geometry, sides = self.scene.geometry, [self.select_alone(side) for side in link.conjuncts()]
        anchors = sorted({anchor for side in sides for anchor in side})
        self.resolved[id(link)] = self.resolved[id(link)][0], anchors
        degrees = geometry.between(sides[0], sides[-1])
        if not (owner.is_singular and not link.negated and all(sides) and len(anchors) > 1):
            return degrees
        flanked = self.degrees(Link.LEFT, anchors).max(0) * self.degrees(Link.RIGHT, anchors).max(0)
        flanked[anchors] = 0
        return self._or_else(degrees, candidates, flanked)

    def _or_else(self, degrees: Array, candidates: list[int], looser: Array) -> Array:
        """A speaker who names a thing that nothing fits may mean the relation more loosely."""
        if degrees[..., candidates].max(initial=0) > FAINT:
            return degrees
        self.factors.add("stretched")
        return looser

    def _placed(self, link: Mention) -> frozenset[int] | None:
        """Those that a key puts "in the kitchen" or "in bed 2". None if the place is no key's."""
        matcher, vocabulary = self.matcher, self.matcher.vocabulary
        terms = [term for role in NAMING for term in link[role]]
        matches = [matcher.match(term.text, term in link[Role.NOUN]) for term in terms]
        if link.links or any(matcher.noun in match.attributes and match.sure for match in matches):
            return None
        named = (name for term in terms for name in matcher.values if name == term.text)
        keys = (*named, *(name for match in matches if match.sure for name in match.attributes))
        place_keys = vocabulary.groups["locator"]
        if (key := next((key for key in keys if vocabulary.phrase(key).head in place_keys), None)) is None:
            return None
        wanted = {word for term in terms for word in _spelt(term.text)} - {key}
        places = {index: _spelt(matcher.likeliest(index, key) or "") - {key} for index in matcher.values[key]}
        if wanted and link.words.keys() <= {*NAMING}:
            if exact := frozenset(index for index, place in places.items() if place == wanted):
                return exact
            if all(key in match.attributes for match in matches):
                return frozenset.intersection(*(match.sure for match in matches))
        raise UnseenError(f"which {key} that is")

    def _is_the_setting(self, link: Mention) -> bool:
        """Where a scene has no table or kitchen among its objects, they are all on that, or in it."""
        nouns, vocabulary = link[Role.NOUN], self.matcher.vocabulary
        if (
            link.words.keys() - LEVELS != {Role.NOUN}
            or link.links
            or not nouns
            or link.reference == Reference.SOME
        ):
            return False
        match, phrase = self.matcher.match(nouns[0].text, as_noun=True), vocabulary.phrase(nouns[0].text)
        # A detector often misses a table, but not the fridge that it knows.
        kinds = ("ground",) if match.facts else ("ground", "setting", "room", "building")
        if match.sure or match.doubtful or not any(vocabulary.is_among(phrase, kind) for kind in kinds):
            return False
        if self.matcher.attribute("room"):  # the objects say which room they are in
            if vocabulary.is_among(phrase, "room"):
                return False
            if not vocabulary.is_among(phrase, "ground"):
                raise UnseenError(f"which rooms the {nouns[0].text} has")
        self.factors.add("ground")
        return True

    def _grounded(self, link: Mention, candidates: list[int]) -> list[int]:
        """What stands on the table is not on the floor."""
        geometry = self.scene.geometry
        if not LEVELS.isdisjoint(link.words):
            return sorted(set(candidates).intersection(self._row(link)))
        if link[Role.NOUN][0].text not in FLOORS or geometry.space != Space.ROOM or not geometry.has_extents:
            return candidates
        held = np.maximum(self.degrees(Link.ON, self.present), self.degrees(Link.IN, self.present)).max(0)
        return [index for index in candidates if held[index] < 0.5]

    def _row(self, shelf: Mention) -> list[int]:
        """Where a scene has no shelves among its objects, "the top shelf" is their highest row."""
        rows = self.scene.geometry.rows(self.present) if self.scene.geometry.has_extents else []
        start = len(rows) // 2 if shelf[Role.MIDDLE] else skipped(shelf)
        if len(rows) < 2 or start >= len(rows) or (shelf[Role.MIDDLE] and len(rows) % 2 == 0):
            raise UnseenError(f"which {shelf[Role.NOUN][0].text} that is")
        return (rows[::-1] if shelf[Role.BOTTOM] else rows)[start]


def _spelt(text: str) -> set[str]:
    """Its words, with "two" as "2"."""
    return {word if (number := number_in(word)) is None else spell(number) for word in split_text(text)}
