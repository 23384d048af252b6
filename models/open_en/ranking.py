"""Choosing among the objects that suit a mention: by place, by measure, or by nearness to a landmark."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deixis.models.open_en.description import Describer, NoReferentError
from deixis.models.open_en.geometry import ENDS, RIGHT, SIDES, Array, Space, UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.meaning import PLACES, SUPERLATIVES, Link, Mention, Role, Term
from deixis.models.open_en.recalling import SINGLED_OUT, recalled

Keys = dict[int, float]
# How far apart two keys must be, as a share of the scene, for most people to agree on their order
BLUR = {"end": 0.003, "depth": 0.008, "middle": 0.02, "distance": 0.012, "side": 0.02, "looks": 0.03}
TIE, UNLIKELY = 1e-9, 0.03
LOOKS = ("size", "height", "length", "width")
# A cube looks as large as a ball of its size that is this much nearer, as a share of the scene.
BULK = {"cube": 0.4, "cylinder": 0.25}
OUT_OF_LINE = 1.5  # the further cost of each step by which a thing stands clear of its anchor's outline
OTHER_ROW = 0.3  # and of standing in another row or column, as a share of the scene
BY_NEARNESS = {*SIDES, Link.NEAR, Link.BETWEEN, Link.COVERED, Link.COVERING}
COLUMN = 3  # how much taller than wide
SKIPPED = {"next": 1, "last": -1, "final": -1}
PROMINENT = 4  # times the area of any other: nine in ten of RefCOCO's bare nouns mean such a thing
STEP = 10  # between the keys of two measures, which no place makes up for


class Ranking(NamedTuple):
    keys: Keys
    """More, the better the object suits."""
    blur: float

    def order(self) -> list[int]:
        return sorted(self.keys, key=self.keys.__getitem__, reverse=True)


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
        is_ranked = self._is_ranked(mention)
        if len(found) > 1:
            found = recalled(
                self, mention, found, is_ranked or bool(mention[Role.ORDINAL] and mention[Role.NOUN])
            )
        if not found:
            raise NoReferentError
        if is_ranked or mention[Role.ORDINAL]:
            ranking = self._ranking(mention, found)
            keys = {index: ranking.keys[index] for index in ranking.order()[skipped(mention) :]}
            chosen = self._likeliest(mention, Ranking(keys, ranking.blur))
        else:
            chosen = self.pick(mention, found if mention.links else self._prominent(found))
        if len(found) > 1 and mention[Role.NOUN] and (is_ranked or self.settling):
            self.stated.append(([chosen], SINGLED_OUT))
        return chosen

    def _prominent(self, found: list[int]) -> list[int]:
        """A detector also finds what is in the background, which whoever asks about "the bus" overlooks."""
        scene = self.scene
        if len(found) > 1 and self.is_question and scene.labels and scene.geometry.space == Space.PICTURE:
            scores = [scene.objects[index].get("score", 1) for index in found]
            sizes = scene.geometry.halves[found, :2].prod(1) * scores
            if (PROMINENT * sizes >= sizes.max()).sum() == 1:
                self.factors.add("prominent")
                return [found[sizes.argmax()]]
        return found

    def pick(self, mention: Mention, found: list[int]) -> int:
        """Of several things behind it, people mean the nearest that is in line."""
        if len(found) == 1:
            self.singled.append(found[0])
            return found[0]
        remoteness = np.zeros(len(found))
        for link in mention.links:
            if link.link in BY_NEARNESS and not link.negated:
                remoteness += self._remoteness(link.link, self.anchors(link))[found]
                self.factors.add("nearest")
        return self._likeliest(mention, Ranking(_keys(found, -remoteness), BLUR["side"]))

    def narrow(self, mention: Mention, found: list[int]) -> list[int]:
        """For several things: "the two leftmost", those "on the left", or all that tie for "the cheapest"."""
        if not found or not self._is_ranked(mention):
            return found
        if mention.number:
            return sorted(self._ranking(mention, found).order()[: mention.number])
        if mention[Role.ORDINAL]:
            return self._ranking(mention, found).order()[skipped(mention) :][:1]
        if mention[Role.MOST] or any(link.link in SUPERLATIVES for link in mention.links):
            most = mention[Role.MOST]
            keys = self._measured(most[0], found) if most else self._ranking(mention, found).keys
            best = max(keys.values(), default=0)
            return [index for index, key in keys.items() if key > best - TIE]
        for place in PLACES.intersection(mention.words):
            self.factors.add("region")
            keys = _keys(self.present, self.toward(place, self.present))
            found = [index for index in found if (keys[index] > TIE) != mention[place][0].negated]
        return found

    def measures(self, word: str, among: Sequence[int]) -> Keys:
        """More, the more the word suits: from an attribute, or else from the objects' extents."""
        measures = self.matcher.scale(word)
        for name, place in () if measures else self.matcher.vocabulary.scale_of(word):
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

    def _measure_in(self, mention: Mention) -> Term | None:
        """ "Cheapest", or the "big" of "the big dog" where sizes are numbers."""
        terms = filter(self.is_a_measure, mention[Role.TERM] if mention.is_singular else ())
        return next(iter(mention[Role.MOST] or terms), None)

    def _is_ranked(self, mention: Mention) -> bool:
        return (
            not PLACES.isdisjoint(mention.words)
            or any(link.link in SUPERLATIVES for link in mention.links)
            or self._measure_in(mention) is not None
        )

    def _ranking(self, mention: Mention, found: list[int]) -> Ranking:
        """By the measure first and then by place. With no word of order, as one reads."""
        by_place, term = self._by_place(mention, found), self._measure_in(mention)
        if term is None:
            return by_place or self._as_read(found)
        measures = self._measured(term, list(by_place.keys) if by_place else found)
        steps = {measure: STEP * at for at, measure in enumerate(sorted(set(measures.values())))}
        is_tied = len(steps) < len(measures)
        ties = by_place.keys if by_place else self._by_looks(term, measures) if is_tied else {}
        keys = {index: steps[measure] + ties.get(index, 0) for index, measure in measures.items()}
        return Ranking(keys, BLUR["looks"])

    def _as_read(self, found: list[int]) -> Ranking:
        """A row from the left, and a column from the top."""
        across, down = self.toward(Role.LEFT, found), self.toward(Role.TOP, found)
        return Ranking(_keys(found, down if np.ptp(down) > COLUMN * np.ptp(across) else across), BLUR["end"])

    def _by_place(self, mention: Mention, found: list[int]) -> Ranking | None:
        geometry, keys, blurs = self.scene.geometry, np.zeros(len(self.scene.objects)), []
        for place in sorted(PLACES.intersection(mention.words)):
            keys[found] += self.toward(place, found) * (-1 if mention[place][0].negated else 1)
            is_sideways = place in (Role.LEFT, Role.RIGHT)
            blurs.append(BLUR["end" if is_sideways else "depth" if place in ENDS else "middle"])
            self.factors.add("place" if place in ENDS else "middle")
        for link in mention.links:
            if link.link in SUPERLATIVES:
                if not (anchors := self.anchors(link)):
                    raise NoReferentError
                keys += geometry.remoteness(link.link, anchors) * (-1 if link.link == Link.NEAREST else 1)
                found = [index for index in found if index not in anchors]
                blurs.append(BLUR["distance"])
                self.factors.add("distance")
        return Ranking(_keys(found, keys[found]), max(blurs) * len(blurs)) if blurs else None

    def _measured(self, term: Term, found: list[int]) -> Keys:
        sign = -1 if term.negated else 1
        return {index: sign * measure for index, measure in self.measures(term.text, found).items()}

    def _by_looks(self, term: Term, measures: Keys) -> Keys:
        """Of two large things on a plane, the nearer and the bulkier looks larger."""
        signs = [place for name, place in self.matcher.vocabulary.scale_of(term.text) if name in LOOKS]
        if not signs or self.scene.geometry.space != Space.PLANE or self.matcher.numbers:
            return {}
        if list(measures.values()).count(max(measures.values())) > 1:
            self.factors.add("looks")
        keys = _keys(list(measures), self.toward(Role.FRONT, list(measures)))
        for shape, bulk in BULK.items():
            for index in self.matcher.match(shape, as_noun=True).sure.intersection(keys):
                keys[index] += bulk
        sign = math.copysign(1, -signs[0] if term.negated else signs[0])
        return {index: sign * key for index, key in keys.items()}

    def _remoteness(self, link: Link, anchors: list[int]) -> Array:
        geometry = self.scene.geometry
        remoteness = self.world.once(geometry.remoteness, link, anchors)
        if link not in (Link.FRONT, Link.BEHIND):
            aside = self.world.once(geometry.out_of_line, link, anchors) if link in SIDES else 0
            is_aside: Array = np.atleast_2d(aside).min(0)
            return remoteness + OTHER_ROW * is_aside
        centres, halves = geometry.boxes(anchors)[:, [RIGHT, 3 + RIGHT]].T
        clearance = abs(centres - centres[anchors, None]) - halves - halves[anchors, None]
        out_of_line: Array = clearance.min(0).clip(0)
        return remoteness + OUT_OF_LINE * out_of_line

    def _likeliest(self, mention: Mention, ranking: Ranking) -> int:
        if not ranking.keys:
            raise NoReferentError
        best = max(ranking.keys.values())
        weights = {index: math.exp((key - best) / ranking.blur) for index, key in ranking.keys.items()}
        rivals = sorted(index for index, weight in weights.items() if weight > UNLIKELY)
        if len(rivals) == 1:
            chosen = rivals[0]
        elif self.settling and self.settling[0] == rivals:
            chosen = self.settling[1]
        else:
            if not self.is_guess:
                self.wavering, self.is_guess = rivals, all(weights[index] > 1 - TIE for index in rivals)
            total = sum(weights[index] for index in rivals)
            likeliest_first = sorted(rivals, key=weights.__getitem__, reverse=True)
            options = [(weights[index] / total, index) for index in likeliest_first]
            chosen = self.world.choose((id(mention), "which"), options)
        self.singled.append(chosen)
        return chosen


def _keys(indices: Sequence[int], keys: Array) -> Keys:
    return dict(zip(indices, keys.tolist(), strict=True))


def skipped(mention: Mention) -> int:
    """How many come before the one that is meant, as the start of a slice."""
    for term in mention[Role.ORDINAL]:
        return SKIPPED.get(term.text, int(number_in(term.text) or 1) - 1)
    return 0
