"""Choosing among the objects that suit a mention: by place, by measure, or by what has been said."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from deixis.models.open_en.description import Describer, NoReferentError
from deixis.models.open_en.geometry import ENDS, SIDES, Space, UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.meaning import PLACES, Link, Mention, Reference, Role

Keys = dict[int, float]
# How far apart two keys must be, as a share of the scene, for most people to agree on their order
BLUR = {"end": 0.003, "depth": 0.008, "middle": 0.02, "distance": 0.012, "side": 0.02, "looks": 0.03}
TIE, UNLIKELY = 1e-9, 0.03
LOOKS = ("size", "height", "length", "width")


class Ranker(Describer, ABC):
    wavering: Sequence[int] = ()
    """The last objects among which only chance could choose."""
    is_guess = False
    """Whether nothing at all told those apart."""
    settling: tuple[Sequence[int], int] | None = None
    """Such objects, and the one that a reply has named."""

    @abstractmethod
    def anchors(self, link: Mention) -> list[int]: ...

    def single_out(self, mention: Mention, found: list[int]) -> int:
        """Each cue narrows down what the one before has left."""
        ranks = self._ranks(mention, found) if found else None
        if len(found) > 1 and (mention[Role.EARLIER] or mention[Role.FIRST]):
            found = self._earlier(mention, found)
        elif len(found) > 1 and (mention.reference == Reference.FAMILIAR or not ranks):
            found = self._familiar(mention, found, is_ranked=bool(ranks))
        if mention[Role.ORDINAL] or (ranks and len(found) > 1):
            keys, blur = self._ranks(mention, found) or self._reading_order(found) if found else ({}, 0)
            order = sorted(keys, key=keys.__getitem__, reverse=True)
            skipped = int(number_in(mention[Role.ORDINAL][0].text) or 1) - 1 if mention[Role.ORDINAL] else 0
            chosen = self._likeliest(mention, {index: keys[index] for index in order[skipped:]}, blur)
        else:
            chosen = self._likeliest(mention, *self._by_relation(mention, found))
        self.singled.append(chosen)
        return chosen

    def narrow(self, mention: Mention, found: list[int]) -> list[int]:
        """For several things: "the two leftmost", those "on the left", or all that tie for "the cheapest"."""
        if not found or not (ranks := self._ranks(mention, found)):
            return found
        keys, _ = ranks
        if mention[Role.NUMBER] or mention[Role.ORDINAL]:
            order = sorted(keys, key=keys.__getitem__, reverse=True)
            count = int(number_in((mention[Role.NUMBER] or mention[Role.ORDINAL])[0].text) or 1)
            return sorted(order[:count] if mention[Role.NUMBER] else order[count - 1 : count])
        if mention[Role.MOST] or any(link.link in (Link.NEAREST, Link.FARTHEST) for link in mention.links):
            keys = self._by_measure(mention, found) if mention[Role.MOST] else keys
            return [index for index in keys if keys[index] > max(keys.values()) - TIE]
        for place in PLACES.intersection(mention.words):
            toward = self.scene.geometry.toward(place, self.present)
            there = {index for index, key in zip(self.present, toward.tolist(), strict=True) if key > TIE}
            found = [index for index in found if (index in there) != mention[place][0].negated]
        return found

    def pick(self, mention: Mention, found: list[int]) -> int:
        """For "what is behind it", which asks for one thing though it names none."""
        self.singled.append(chosen := self._likeliest(mention, *self._by_relation(mention, found)))
        return chosen

    def measures(self, word: str, among: Sequence[int]) -> Keys:
        """More, the more the word suits: from an attribute, or else from the objects' extents."""
        measures, scales = self.matcher.scale(word), self.matcher.vocabulary.scale_of(word)
        for name, place in scales if not measures else ():
            if (extents := self.scene.geometry.scale(name)) is not None:
                measures = dict(enumerate((math.copysign(1, place) * extents).tolist()))
                self.factors.add("looks")
            elif name in LOOKS:
                measures = self.matcher.scale("large" if place > 0 else "small")
            if measures:
                break
        if not measures or (among and measures.keys().isdisjoint(among)):
            raise UnseenError(word)
        return {index: measures[index] for index in among if index in measures}

    def is_reversed(self, word: str) -> bool:
        return any(place < 0 for _, place in self.matcher.vocabulary.scale_of(word)[:1])

    def _ranks(self, mention: Mention, found: list[int]) -> tuple[Keys, float] | None:
        """A key for each object, and how blurred they are. None if the mention has no word of order."""
        parts: list[tuple[Sequence[float], float]] = []
        for place in sorted(PLACES.intersection(mention.words)):
            blur = BLUR[
                "middle" if place not in ENDS else "end" if place in (Role.LEFT, Role.RIGHT) else "depth"
            ]
            parts.append((self.scene.geometry.toward(place, found).tolist(), blur))
            self.factors.add("place" if place in ENDS else "middle")
        for link in mention.links:
            if link.link in (Link.NEAREST, Link.FARTHEST):
                if not (anchors := self.anchors(link)):
                    raise NoReferentError
                distances = self.scene.geometry.remoteness(link.link, anchors)
                sign = -1 if link.link == Link.NEAREST else 1
                parts.append(
                    (
                        [-math.inf if index in anchors else sign * distances[index] for index in found],
                        BLUR["distance"],
                    )
                )
                self.factors.add("distance")
        keys = {index: sum(part[at] for part, _ in parts) for at, index in enumerate(found)}
        keys = {index: key for index, key in keys.items() if key > -math.inf}
        if not (
            mention[Role.MOST] or (mention.is_singular and any(map(self.is_a_measure, mention[Role.TERM])))
        ):
            return (keys, max(blur for _, blur in parts) * len(parts)) if parts else None
        measures = self._by_measure(mention, list(keys))
        if len(order := sorted(set(measures.values()))) == 0:
            return {}, 0
        # The measure comes first. Of two large things, the nearer looks larger.
        word = next(iter(mention[Role.MOST] or mention[Role.TERM])).text
        looks = [place for name, place in self.matcher.vocabulary.scale_of(word) if name in LOOKS]
        if (
            looks
            and not parts
            and self.scene.geometry.space == Space.PLANE
            and len(order) < len(measures)
            and not self.matcher.numbers
        ):
            keys = dict(
                zip(found, (looks[0] * self.scene.geometry.toward(Role.FRONT, found)).tolist(), strict=True)
            )
            self.factors.update(["looks"] if list(measures.values()).count(order[-1]) > 1 else ())
        return {index: 10 * order.index(measure) + keys[index] for index, measure in measures.items()}, BLUR[
            "looks"
        ]

    def _by_measure(self, mention: Mention, found: list[int]) -> Keys:
        term = next(iter(mention[Role.MOST] or filter(self.is_a_measure, mention[Role.TERM])))
        return {
            index: -measure if term.negated else measure
            for index, measure in self.measures(term.text, found).items()
        }

    def _reading_order(self, found: list[int]) -> tuple[Keys, float]:
        return dict(zip(found, self.scene.geometry.toward(Role.LEFT, found).tolist(), strict=True)), BLUR[
            "end"
        ]

    def _by_relation(self, mention: Mention, found: list[int]) -> tuple[Keys, float]:
        keys = dict.fromkeys(found, 0.0)
        for link in mention.links if len(found) > 1 else ():
            if (
                link.link in SIDES or link.link in (Link.NEAR, Link.COVERED, Link.COVERING)
            ) and not link.negated:
                remoteness = self.scene.geometry.remoteness(link.link, self.anchors(link)).tolist()
                keys = {index: key - remoteness[index] for index, key in keys.items()}
                self.factors.add("nearest")
        return keys, BLUR["side"]

    def _likeliest(self, mention: Mention, keys: Keys, blur: float) -> int:
        if not keys:
            raise NoReferentError
        best = max(keys.values())
        weights = {
            index: weight
            for index, key in keys.items()
            if (weight := math.exp((key - best) / blur)) > UNLIKELY
        }
        if len(weights) == 1:
            return next(iter(weights))
        if self.settling and self.settling[0] == sorted(weights):
            return self.settling[1]
        if not self.is_guess:
            self.wavering, self.is_guess = sorted(weights), min(weights.values()) > 1 - TIE
        total = sum(weights.values())
        options = sorted(
            ((weight / total, index) for index, weight in weights.items()), key=lambda option: -option[0]
        )
        return self.world.choose((id(mention), "which"), options)

    def _said_of(self, mention: Mention, found: list[int]) -> dict[int, int]:
        """Those of which all the mention's words have been said, with the turn that said the last."""
        names = {name for group in self.matches(mention) for _, match in group for name in match.attributes}
        turns = {
            index: [self.memory.known.get((self.scene.ids[index], name)) for name in names] for index in found
        }
        return {index: max(said, default=0) for index, said in turns.items() if None not in said}  # type: ignore[type-var,misc]

    def _earlier(self, mention: Mention, found: list[int]) -> list[int]:
        memory, ids = self.memory, self.scene.ids
        if mention[Role.FIRST]:
            return self.indices([memory.first]) if memory.first in self.ids(found) else found
        if not (mention[Role.NOUN] or mention[Role.TERM]):  # the one before
            return [
                index
                for index in found
                if ids[index] in [id for id in memory.singled if id != memory.it][-1:]
            ]
        said = self._said_of(mention, found)
        pool = list(said) or [index for index in found if ids[index] in memory.touched] or found
        recency = {index: memory.singled.get(ids[index], -1) for index in pool}
        pool = [index for index in pool if recency[index] == max(recency.values())]
        self.leaned.update(said.get(index, memory.touched.get(ids[index], memory.turn)) for index in pool)
        return pool

    def _familiar(self, mention: Mention, found: list[int], is_ranked: bool) -> list[int]:
        """ "The cube" is what the last turn called a cube. "The small one" is of its group or kind."""
        memory, ids, noun = self.memory, self.scene.ids, self.scene.noun
        just_named = [
            index for index in self._said_of(mention, found) if memory.singled.get(ids[index]) == memory.turn
        ]
        preferences = [[] if is_ranked or not (mention[Role.NOUN] or mention[Role.TERM]) else just_named]
        if mention.reference == Reference.FAMILIAR:
            kinds = {
                self.matcher.likeliest(index, noun)
                for index in self.indices(memory.found)
                if (ids[index], noun) in memory.known
            }
            group = (
                [index for index in found if ids[index] in (memory.them or ())]
                if len(memory.them or ()) > 1
                else []
            )
            preferences[:0] = (
                group,
                [index for index in found if self.matcher.likeliest(index, noun) in kinds and not is_ranked],
            )
        elif mention[Role.OTHER]:
            preferences[:0] = [[index for index in found if ids[index] in (memory.them or ())]]
        for preferred in preferences:
            if narrowed := [index for index in found if index in preferred]:
                self.leaned.update([memory.turn] if narrowed != found else ())
                found = narrowed
        return found
