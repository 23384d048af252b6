"""Which objects a mention means, in one world. Objects go by their index in the scene."""

from collections.abc import Sequence

from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import NEXT, SIDES, UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.meaning import Link, Mention, Reference, Role
from deixis.models.open_en.ranking import Ranker

SUPERLATIVES = (Link.NEAREST, Link.FARTHEST)
# Where a scene has no such object, all its objects are taken to be on it or in it.
GROUNDS = frozenset(
    {
        "table",
        "tabletop",
        "desk",
        "bench",
        "workbench",
        "shelf",
        "counter",
        "surface",
        "floor",
        "ground",
        "screen",
        "page",
        "room",
        "board",
        "workspace",
        "tray",
    }
)


class Selector(Ranker):
    def select(self, mention: Mention, within: Sequence[int] | None = None) -> list[int]:
        """With its conjuncts. `within` is all that the caller cares about."""
        found = self.select_alone(mention, within)
        for other in mention.links:
            if other.link == Link.PLUS:
                found = sorted({*found, *self.select(other, within)})
        return found

    def select_alone(self, mention: Mention, within: Sequence[int] | None = None) -> list[int]:
        scope = self._scope(mention)
        if within is not None and mention.reference == Reference.SOME:
            scope = [index for index in scope if index in within]
        found = self.fitting(mention, scope)
        if mention.is_singular:
            found = [self.single_out(mention, found)]
        self.resolved[id(mention)] = scope, found
        self.note(mention, found)
        return found

    def fitting(self, mention: Mention, pool: Sequence[int]) -> list[int]:
        """Those of `pool` that suit every word. For one thing, places and superlatives are left to rank."""
        found = self.described(mention, pool)
        for link in mention.links:
            if link.link not in (Link.PLUS, Link.TOWARD, *SUPERLATIVES):
                linked = set(self._linked(link, found, mention))
                found = [index for index in found if (index in linked) != link.negated]
        found = self.with_traits(mention, self._unmentioned(mention, found))
        if mention[Role.ONLY] and len(found) > 1:
            return []
        return found if mention.is_singular else self.narrow(mention, found)

    def anchors(self, link: Mention) -> list[int]:
        if id(link) in self.resolved:
            return self.resolved[id(link)][1]
        if not (anchors := self.select(link)) and link.reference == Reference.ALL:
            raise NoReferentError
        self.resolved[id(link)] = self.resolved[id(link)][0], anchors
        return anchors

    def _scope(self, mention: Mention) -> list[int]:
        memory, ids = self.memory, mention.ids
        if ids is None and mention.reference == Reference.IT:
            ids = (memory.it,) if memory.it else ()
        elif ids is None and mention.reference == Reference.THEM:
            ids = (
                tuple(memory.singled)[-2:] if memory.them is None and len(memory.singled) > 1 else memory.them
            )
            if ids is None and (mention[Role.NOUN] or mention.link == Link.AMONG):
                return self.present  # "these cubes" and "in this group" may open a conversation
            if ids is None:
                raise NoReferentError
        elif ids is None and mention.reference == Reference.ONES and len(memory.them or ()) > 1:
            ids = memory.them
        if ids is None:
            return self.present
        self.leaned.add(memory.turn)
        return self.indices(ids)

    def _unmentioned(self, mention: Mention, found: list[int]) -> list[int]:
        """For "the other one", "other things" and "the rest". A relation leaves its anchor out by itself."""
        memory = self.memory
        if not (mention[Role.OTHER] or mention[Role.REST]):
            return found
        if not mention[Role.REST] and any(link.link not in (Link.PLUS, Link.AMONG) for link in mention.links):
            return found
        self.leaned.add(memory.turn)
        if mention[Role.REST] and memory.rest:
            return [index for index in found if self.scene.ids[index] in memory.rest]
        if mention.link not in (Link.SUBJECT, Link.SECOND) and not mention.is_singular:
            return found  # behind other things
        is_bare = not (mention.is_singular or mention[Role.NOUN] or mention[Role.TERM])
        mentioned = (
            memory.touched if is_bare else (memory.it,) if mention.is_singular else (*memory.found, memory.it)
        )
        others = [index for index in found if self.scene.ids[index] not in mentioned]
        return [index for index in others if index not in self.singled]

    def _linked(self, link: Mention, candidates: list[int], owner: Mention) -> list[int]:
        match link.link:
            case Link.AMONG:
                return self.select(link, candidates)
            case Link.SAME | Link.DIFFERENT | Link.MORE | Link.LESS:
                return self._compared(link, candidates, owner)
            case Link.ON | Link.IN if owner.link != Link.NONE and self._is_the_ground(link):
                return candidates
            case Link.BETWEEN:
                sides = [self.select_alone(side) for side in link.conjuncts()]
                degrees = self.scene.geometry.between(sides[0], sides[-1])
            case _:
                if not (anchors := self.anchors(link)) or not candidates:
                    return []
                each = self.scene.geometry.degrees(link.link, anchors)
                is_beyond_all = link.reference != Reference.SOME and link.link in SIDES
                degrees = each.min(0) if is_beyond_all else each.max(0)
        if link.link not in SIDES and link.link not in NEXT:
            self.factors.add("graded")
        self.factors.add("relation")
        graded = dict(zip(candidates, degrees[candidates].tolist(), strict=True))
        if owner.is_singular and (best := max(graded.values(), default=0)) > 0.1:
            graded = {
                index: degree / best for index, degree in graded.items()
            }  # the speaker says that one fits
        return self.world.above_threshold(id(link), graded)

    def _is_the_ground(self, link: Mention) -> bool:
        nouns, matcher = link[Role.NOUN], self.scene.matcher
        if len(link.words) != 1 or link.links or not nouns or nouns[0].text not in GROUNDS:
            return False
        match = matcher.match(nouns[0].text, as_noun=True)
        self.factors.add("ground")
        return not match.sure and not match.doubtful

    def _compared(self, link: Mention, candidates: list[int], owner: Mention) -> list[int]:
        words = [term.text for term in link[Role.BASIS] or owner[Role.ATTRIBUTE] or self.asked]
        if amounts := link[Role.AMOUNT]:
            amount, numbers = number_in(amounts[0].text), self.scene.matcher.numbers
            measures = self.measures(
                (words or list(numbers)[: len(numbers) == 1] or [amounts[0].text])[0], candidates
            )
            if amount is None or not any(measures.keys() <= column.keys() for column in numbers.values()):
                raise UnseenError(amounts[0].text)
            # "Cheaper" turns the scale upside down, and the amount with it.
            limits = [-amount if words and self.is_reversed(words[0]) else amount]
        elif not (anchors := self.anchors(link)):
            return []
        elif link.link in (Link.SAME, Link.DIFFERENT):
            names = list(map(self.attribute, words)) or self.looks()
            if any(value is None for anchor in anchors for value in self.values(anchor, names)) and words:
                raise UnseenError(words[0])
            wanted = [(anchor, self.values(anchor, names)) for anchor in anchors]
            others = (
                candidates
                if link.reference == Reference.SOME
                else [index for index in candidates if index not in anchors]
            )
            found = [
                index
                for index in others
                if None not in (own := self.values(index, names)) or not words
                if any(
                    anchor != index and (own == theirs) == (link.link == Link.SAME)
                    for anchor, theirs in wanted
                )
            ]
            self.stated += [(found, name) for name in names if link.link == Link.SAME]
            return found
        else:
            measures = self.measures(words[0] if words else "large", [*candidates, *anchors])
            if not (limits := [measures[anchor] for anchor in anchors if anchor in measures]):
                raise UnseenError(words[0])
        sign = {Link.MORE: 1, Link.LESS: -1}.get(link.link, 0)
        test = any if link.reference == Reference.SOME else all
        fits = {
            index: test((own > limit) - (own < limit) == sign for limit in limits)
            for index, own in measures.items()
        }
        return [index for index in candidates if fits.get(index, link.negated)]
