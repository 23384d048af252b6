"""One definition of each relation of place, for scenes on a plane, in a picture or in a room.

Relations are graded from 0 to 1. Shapes: A anchors, N objects, and three axes: right, front and up.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray
from propcache import cached_property

from deixis.models.open_en.depth import Depth
from deixis.models.open_en.meaning import Link, Role
from deixis.models.scene import LEVEL

Array = NDArray[np.float64]
RIGHT, FRONT, UP = range(3)

SIDES = {
    Link.LEFT: (RIGHT, -1),
    Link.RIGHT: (RIGHT, 1),
    Link.FRONT: (FRONT, 1),
    Link.BEHIND: (FRONT, -1),
    Link.ABOVE: (UP, 1),
    Link.BELOW: (UP, -1),
}
NEXT = {
    Link.NEXT_LEFT: Link.LEFT,
    Link.NEXT_RIGHT: Link.RIGHT,
    Link.NEXT_FRONT: Link.FRONT,
    Link.NEXT_BEHIND: Link.BEHIND,
}
ENDS = dict(zip((Role.LEFT, Role.RIGHT, Role.FRONT, Role.BACK, Role.TOP, Role.BOTTOM), SIDES, strict=True))
INVERSES = {Link.ON: Link.UNDER, Link.IN: Link.AROUND, Link.COVERED: Link.COVERING, Link.NEAR: Link.NEAR}
INVERSES |= {Link.LEFT: Link.RIGHT, Link.FRONT: Link.BEHIND, Link.ABOVE: Link.BELOW}
INVERSES |= {inverse: link for link, inverse in INVERSES.items()}
STATED_RELATIONS = {
    "in": Link.IN,
    "inside": Link.IN,
    "contains": Link.AROUND,
    "holding": Link.AROUND,
    "on": Link.ON,
    "on top of": Link.ON,
    "under": Link.UNDER,
    "above": Link.ABOVE,
    "below": Link.BELOW,
    "next to": Link.NEAR,
    "near": Link.NEAR,
    "left of": Link.LEFT,
    "right of": Link.RIGHT,
    "in front of": Link.FRONT,
    "behind": Link.BEHIND,
}
PLANE_RADIUS, ROOM_RADIUS = 0.058, 0.1  # of an object whose extent is not given
SHADOW = 3.2  # on a plane seen as CLEVR's is, how many radii an object hides behind its centre
ROW = 1.6  # how much longer than deep
MAX_PAIRS = 1024  # of anchors, for "between"


class UnseenError(Exception):
    """The scene has no evidence on this, and missing evidence is not "no"."""


class Space(Enum):
    PLANE = auto()  # x and y; it may be a table seen from the front, or a page
    PICTURE = auto()  # boxes; what ends lower is nearer
    ROOM = auto()  # metres


class Geometry:
    def __init__(self, record: Mapping[str, Any], sizes: Callable[[], Mapping[int, float] | None]) -> None:
        """`sizes` ranks the objects from -1 to 1, where an attribute does."""
        self._record, objects = record, record["objects"]
        self.has_extents = True
        self.turns_to_face = False
        """Whether the speaker stands amid the objects, and so faces whichever they name."""
        self.is_view_unknown = False
        self._viewer: Array | None = None
        if objects and all("position" in entry for entry in objects):
            self._lay_out_room(objects, record.get("viewer"))
        elif (
            objects
            and all("box" in entry for entry in objects)
            and not ("x" in objects[0] and "label" not in objects[0])
        ):
            self._lay_out_picture(np.array([entry["box"] for entry in objects], float), record)
        else:
            self._lay_out_plane(objects, sizes() or {})
        index = {entry["id"]: at for at, entry in enumerate(objects)}
        self._states_relations = "relations" in record
        self._stated = {
            triple
            for one, words, other in record.get("relations", ())
            for link in [STATED_RELATIONS[words]]
            for triple in ((index[one], link, index[other]), (index[other], INVERSES[link], index[one]))
        }

    def _lay_out_plane(self, objects: Sequence[Mapping[str, Any]], sizes: Mapping[int, float]) -> None:
        self.space, self.has_extents, self.unit, self._real = Space.PLANE, False, 1.0, [RIGHT, FRONT]
        self._centres = np.array(
            [(entry["x"] - 0.5, entry["y"] - 0.5, 0.5 - entry["y"]) for entry in objects]
        ).reshape(-1, 3)
        ranks = np.array([sizes.get(index, 0) for index in range(len(objects))]).clip(-1, 1)
        self.halves = np.repeat(PLANE_RADIUS * (1 + ranks[:, None] / 3), 3, 1)

    def _lay_out_picture(self, boxes: Array, record: Mapping[str, Any]) -> None:
        left, top, right, bottom = boxes.T
        width, height = (
            record.get("width", right.max() + left.min()),
            record.get("height", bottom.max() + top.min()),
        )
        self.space, self.unit, self._real = Space.PICTURE, max(width, height, LEVEL), [RIGHT, UP]
        self._centres = np.stack([left + right - width, 2 * bottom - height, height - top - bottom], 1) / 2
        self.halves = np.stack([right - left, bottom - top, bottom - top], 1) / 2 + LEVEL * self.unit

    def _lay_out_room(self, objects: Sequence[Mapping[str, Any]], viewer: list[float] | None) -> None:
        positions = np.array([entry["position"] for entry in objects], float)
        middle, span = (positions.min(0) + positions.max(0)) / 2, np.ptp(positions, axis=0)
        self.space, self.unit, self._real = Space.ROOM, max(span.max(), ROOM_RADIUS), [RIGHT, FRONT, UP]
        self.has_extents = all("extent" in entry for entry in objects)
        self.halves = np.array([entry.get("extent", [2 * ROOM_RADIUS] * 3) for entry in objects]) / 2 + LEVEL
        self._centres = positions - middle
        # With no viewer, the speaker stands in the middle of a room, and at the origin before a table.
        standing = np.array(viewer if viewer else middle if self.unit > 2.5 else [0, 0, 0]) - middle
        self._viewer, self.turns_to_face = standing[:2], bool((abs(standing[:2]) < span[:2] / 2).all())
        self._ahead, self.is_view_unknown = -self._viewer, self.turns_to_face and not viewer

    def seen(self, named: Sequence[int]) -> Array:
        """[N, 3], from the scene's middle. A speaker amid the objects turns to face those that they name."""
        if self._viewer is None:
            return self._centres
        ahead = self._heading(list(named)) if self.turns_to_face else self._ahead
        x, y = ahead / length if (length := float(np.hypot(*ahead))) > LEVEL else (0, 1)
        return self._centres @ np.array([[y, -x, 0], [-x, -y, 0], [0, 0, 1]])

    def _heading(self, named: list[int]) -> Array:
        """People face a row, or a long thing such as a window, squarely."""
        centres, halves = self._centres[named, :2], self.halves[named, :2]
        ahead, spans = centres.mean(0) - self._viewer, (centres + halves).max(0) - (centres - halves).min(0)
        is_row = self.is_view_unknown and spans.max() > ROW * spans.min()
        return ahead * (spans == spans.min()) if is_row else ahead

    def facing(self, named: list[int]) -> "Geometry":
        """For a speaker who says that they look at these."""
        if self._viewer is None or not named:
            return self
        turned = copy(self)
        turned._ahead, turned.turns_to_face = self._heading(named), False
        return turned

    def boxes(self, named: Sequence[int]) -> Array:
        """[N, 6]: centres as seen, and half-extents, as shares of the scene."""
        return np.concatenate([self.seen(named), self.halves], 1) / self.unit

    # Places in the whole scene

    def toward(self, place: Role, among: Sequence[int]) -> Array:
        """[len(among)]: more, the better each object suits the place. Above 0, it counts as being there."""
        points = self.seen(among) / self.unit
        if place in ENDS:
            axis, sign = SIDES[ENDS[place]]
            return sign * points[among, axis]
        if place == Role.APART:
            gaps = self.gaps(among)
            gaps[range(len(among)), among] = np.inf if len(points) > 1 else 0
            return gaps.min(1) / self.unit - 0.15
        if place == Role.CORNER:
            return (abs(self._centres) + self.halves)[among][:, self._real[:2]].sum(1) / self.unit
        ground = points[:, self._real[:2]]
        if place == Role.MIDMOST:
            beyond = ground[None] > ground[among, None] + LEVEL, ground[None] < ground[among, None] - LEVEL
            return -np.concatenate(beyond, 2).sum(1).max(1) - np.hypot(*ground[among].T)
        if len(among) < 3:
            return 0.15 - np.hypot(*ground[among].T)
        return 0.15 - np.hypot(*(ground[among] - np.median(ground[among], 0)).T)

    def scale(self, name: str) -> Array | None:
        """[N]: the measure of that name, where the objects have extents."""
        if not self.has_extents:
            return None
        real = self.halves[:, self._real]
        measures = {
            "size": real.prod(1),
            "height": self.halves[:, UP],
            "length": real.max(1),
            "width": real[:, :-1].max(1),
        }
        return measures.get(name)

    # Relations to anchors

    def gaps(self, anchors: Sequence[int]) -> Array:
        """[A, N]: how far apart their surfaces are. Centres count a little, for things that overlap."""
        centres, halves = self._centres.T[self._real], self.halves.T[self._real]
        offsets = abs(centres[:, None] - centres[:, anchors, None])
        if self.space == Space.PLANE:
            return _lengths(offsets)
        clear = np.maximum(offsets - halves[:, None] - halves[:, anchors, None], 0)
        return 0.85 * _lengths(clear) + 0.15 * _lengths(offsets)

    def degrees(self, link: Link, anchors: Sequence[int]) -> Array:
        """[A, N]: how well each object stands in the relation to each anchor."""
        degrees = self._measure(link, anchors)
        if self._stated:
            rows = {anchor: row for row, anchor in enumerate(anchors)}
            for one, stated, other in self._stated:
                if other in rows and stated in (link, INVERSES.get(link)):
                    degrees[rows[other], one] = stated == link or (one, link, other) in self._stated
        degrees[range(len(anchors)), anchors] = 0
        return degrees

    def remoteness(self, link: Link, anchors: Sequence[int]) -> Array:
        """[N]: of several things on that side, people mean the least remote: near, and in line."""
        distances = self.distances(link, anchors)
        return distances.min(0) if link in SIDES else distances.mean(0)

    def distances(self, link: Link, anchors: Sequence[int]) -> Array:
        """[A, N], as shares of the scene. Toward a side, being out of line counts too."""
        if link not in SIDES:
            return self.gaps(anchors) / self.unit
        axis, _ = SIDES[link]
        points = self.seen(anchors) / self.unit
        offsets = abs(points - points[anchors, None])
        aside = 1 if self.space == Space.PICTURE else 0.5  # higher in a picture is much further away
        across = offsets[..., RIGHT] * 2.5 if axis != RIGHT else offsets[..., self._real[1]] * aside
        return offsets[..., axis] + across

    def out_of_line(self, link: Link, anchors: Sequence[int]) -> Array | float:
        """[A, N]: 1 for what is in another row than the anchor, or for above and below, in another column."""
        axis, _ = SIDES[NEXT.get(link, link)]
        if axis == FRONT or not self.has_extents:
            return 0
        across = [other for other in self._real if other != axis]
        points, halves = self.seen(anchors)[:, across], self.halves[:, across]
        return 1.0 * (abs(points - points[anchors, None]) > halves + halves[anchors, None]).any(-1)

    def rows(self, among: Sequence[int]) -> list[list[int]]:
        """From the top: things at one height, with clear space between them and the next."""
        tops, bottoms = (self._centres[:, UP] + sign * self.halves[:, UP] for sign in (1, -1))
        rows, floor = list[list[int]](), np.inf
        for index in sorted(among, key=lambda index: -tops[index]):
            if tops[index] < floor:
                rows.append([])
            rows[-1].append(index)
            floor = min(floor, bottoms[index])
        return rows

    def between(self, ones: Sequence[int], others: Sequence[int]) -> Array:
        """[N]: near the line from one of `ones` to one of `others`, and not beyond its ends."""
        pairs = [(one, other) for one in ones for other in others if one != other]
        if len(pairs) > MAX_PAIRS:
            raise UnseenError("which things are meant by between")
        if not pairs:
            return np.zeros(len(self._centres))
        points, (starts, ends) = self._centres[:, self._real[:2]], np.array(pairs).T
        line, offsets = (points[ends] - points[starts])[:, None], points - points[starts, None]
        length = np.hypot(line[..., 0], line[..., 1]) + LEVEL
        along = (offsets * line).sum(-1) / length**2
        aside = abs(offsets[..., 0] * line[..., 1] - offsets[..., 1] * line[..., 0]) / length
        margins = self.halves[:, self._real[:2]].min(1)[:, None] * self.has_extents + LEVEL
        inside = (along * length > margins[starts]) & ((1 - along) * length > margins[ends] + 10 * LEVEL)
        degrees = inside * _ramp(aside / (length + 0.25 * self.unit), 0.34, 0.16)
        degrees[range(len(pairs)), starts] = degrees[range(len(pairs)), ends] = 0
        return degrees.max(0)

    def _measure(self, link: Link, anchors: Sequence[int]) -> Array:
        if link in SIDES or link in NEXT:
            return self._to_the_side(link, anchors)
        if link == Link.NEAR:
            return self._near(anchors)
        if link in (Link.COVERED, Link.COVERING):
            return self._covered(anchors, 1 if link == Link.COVERED else -1)
        if not self.has_extents:
            return self._in_one_place(link, anchors)
        things, bases = np.arange(len(self._centres))[None], np.array(anchors)[:, None]
        if link == Link.UNDER:
            beneath = _ramp(self._overlap(things, bases), 0.3, 0.6) * self._to_the_side(Link.BELOW, anchors)
            return np.maximum(
                self._held(Link.ON, bases, things), beneath * (1 - self._held(Link.ON, things, bases))
            )
        return self._held(Link.IN, bases, things) if link == Link.AROUND else self._held(link, things, bases)

    def _to_the_side(self, link: Link, anchors: Sequence[int]) -> Array:
        axis, sign = SIDES[NEXT.get(link, link)]
        points = sign * self.seen(anchors)[:, axis]
        offsets = points - points[anchors, None]
        if link in NEXT:
            offsets = np.where(offsets > LEVEL, offsets + self.unit * self.out_of_line(link, anchors), np.inf)
            return (np.isfinite(offsets) & (offsets < offsets.min(1, keepdims=True) + LEVEL)).astype(float)
        if not self.has_extents:
            return (offsets > LEVEL).astype(float)
        halves = self.halves.min(1)
        smaller = np.minimum(halves, halves[anchors, None])
        degrees = _ramp(offsets / smaller, 0.15, 0.5)  # boxes in a row are level
        return self._depth.amended(degrees, anchors, sign) if self._is_depth_in_a_picture(link) else degrees

    def is_guessed(self, link: Link, anchors: Sequence[int], others: Sequence[int]) -> bool:
        """Whether a picture fails to show this relation for some of the pairs."""
        if self._stated or not self._is_depth_in_a_picture(link):
            return False
        return bool(self._depth.is_unknown(anchors)[:, others].any())

    def _is_depth_in_a_picture(self, link: Link) -> bool:
        return self.space == Space.PICTURE and link in (Link.FRONT, Link.BEHIND)

    @cached_property
    def _depth(self) -> Depth:
        return Depth(self._record["objects"], self._record.get("height"))

    def _near(self, anchors: Sequence[int]) -> Array:
        """Within about one object's size, or a little more if nothing else is nearer."""
        gaps = self.gaps(anchors)
        if self.space == Space.PLANE:
            sizes, gaps = 0.13, gaps - 0.1
        else:
            diameters = 2 * np.sqrt((self.halves[:, self._real] ** 2).mean(1))
            sizes = np.sqrt(diameters * diameters[anchors, None])
        gaps[range(len(anchors)), anchors] = np.inf
        if self.has_extents:  # a cup is not next to the table that it stands on
            things, bases = np.arange(len(self._centres))[None], np.array(anchors)[:, None]
            for held in ((Link.ON, things, bases), (Link.ON, bases, things), (Link.IN, bases, things)):
                gaps[self._held(*held) > 0.5] = np.inf
        reach = np.clip(gaps.min(1, keepdims=True) + 0.4 * sizes, 0.75 * sizes, 2 * sizes)
        return _ramp((gaps - reach) / sizes, 0.2, -0.2)

    def _covered(self, anchors: Sequence[int], sign: int) -> Array:
        """Partly hidden by the anchor, or with a sign of -1, partly hiding it."""
        if self.space == Space.ROOM:
            raise UnseenError("what hides what")
        centres, halves = self._centres.T, self.halves.T
        across, depth, up = centres[:, None] - centres[:, anchors, None]
        widths, _, heights = halves[:, None] + halves[:, anchors, None]
        in_line = (sign * depth < 0) * _ramp(abs(across) / widths, 1.05, 0.8)
        if self.space == Space.PICTURE:
            return in_line * _ramp(abs(up) / heights, 1, 0.8)
        hiding = halves[UP, anchors, None] if sign > 0 else halves[UP]
        return in_line * _ramp(abs(depth) / (SHADOW * hiding + heights / 2), 1.15, 0.85)

    def _in_one_place(self, link: Link, anchors: Sequence[int]) -> Array:
        """Without extents, only things at one spot show which holds which."""
        offsets = self._centres - self._centres[anchors, None]
        together = np.hypot(offsets[..., RIGHT], offsets[..., FRONT]) < (
            0.035 if self.space == Space.PLANE else 0.08
        )
        together[range(len(anchors)), anchors] = False
        if self.space == Space.ROOM:
            together &= offsets[..., UP] * (1 if link in (Link.ON, Link.IN) else -1) > (
                -0.02 if link in (Link.IN, Link.AROUND) else 0
            )
        elif link in (Link.ON, Link.UNDER):
            together[:] = False
        if not together.any() and not self._states_relations:
            raise UnseenError("what is in, on or under what")
        return 1.0 * together

    def _overlap(self, things: NDArray[np.int64], bases: NDArray[np.int64]) -> Array:
        """The share of each thing's footprint that lies within its base's."""
        centres, halves = self._centres.T[self._real[:-1]], self.halves.T[self._real[:-1]]
        offsets, thing, base = (
            abs(centres[:, things] - centres[:, bases]),
            halves[:, things],
            halves[:, bases],
        )
        shared = np.minimum(thing + base - offsets, 2 * np.minimum(thing, base))
        return (np.maximum(shared, 0) / (2 * thing)).prod(0)

    def _held(self, link: Link, things: NDArray[np.int64], bases: NDArray[np.int64]) -> Array:
        """On, or in. A picture shows a top from above, so there a thing stands anywhere within its base."""
        height, base_height = 2 * self.halves[things, UP], 2 * self.halves[bases, UP]
        sunk = self._centres[bases, UP] + base_height / 2 - (self._centres[things, UP] - height / 2)
        bulk = self.halves[:, self._real].prod(1)
        within = _ramp(self._overlap(things, bases), 0.35, 0.7) * _ramp(sunk / base_height, 1.12, 1.02)
        smaller = _ramp(bulk[things] / bulk[bases], 1, 0.7)
        if link == Link.IN:
            return within * smaller * _ramp(sunk / height, 0.15, 0.35)
        slack = 0.03 + 0.15 * np.minimum(height, base_height) if self.space == Space.ROOM else 0.15 * height
        resting = _ramp(abs(sunk) / slack, 1.5, 1)
        return within * (resting if self.space == Space.ROOM else np.maximum(resting, smaller * (sunk > 0)))


def _ramp(values: Array, zero: float, one: float) -> Array:
    """0 at `zero` and 1 at `one`, straight between them and flat beyond."""
    return np.minimum(np.maximum((values - zero) / (one - zero), 0), 1)


def _lengths(vectors: Array) -> Array:
    """Their axes come first, since NumPy is slow to sum over a short last one."""
    return np.sqrt(np.square(vectors).sum(0))
