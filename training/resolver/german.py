"""Generated German descriptions of Pentomino boards, and mirror images of recorded ones."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from random import Random

from deixis.models.domain import Domain
from deixis.models.resolver.layout import SIDES
from deixis.models.scene import encode_objects
from deixis.models.text import split_words
from deixis.training.resolver.english import WORDING
from deixis.training.resolver.examples import Example
from deixis.training.resolver.meanings import OPPOSITE, TOWARD, Link, Meaning, Object, Thing, distance
from deixis.training.resolver.noise import chatter, idle_words, stumble
from deixis.training.scenes import Objects
from deixis.training.wording import Grammar, common_words, mostly_first

BOARD = 6  # fields per side
CHATTER, NOT_ONE = 0.16, 0.08  # shares of all utterances
TERSE, RAMBLING, ABSENT = 0.2, 0.2, 0.27  # shares of the descriptions
# Far rarer than ABSENT, or a piece that fits half of a description would pass for a slip of the tongue.
MISNAMED = {"color": 0.005, "shape": 0.03}
KNOWN_COMMON_WORDS = 300
WAYS = {
    "left": ("links", "link"),
    "right": ("rechts", "recht"),
    "back": ("oben", "ober"),
    "front": ("unten", "unter"),
}
MIRRORS = (
    {"link": "recht", "recht": "link"},
    {"oben": "unten", "unten": "oben", "obere": "untere", "untere": "obere", "oberst": "unterst"}
    | {
        "unterst": "oberst",
        "oberhalb": "unterhalb",
        "unterhalb": "oberhalb",
        "über": "unter",
        "unter": "über",
    },
)
# Counted positions do not survive a mirror.
COUNTED = re.compile(r"(erst|zweit|dritt|viert|letzt)e.?")


class GermanGenerator:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.grammar = domain, Grammar(WORDING / "german.toml")
        meaningful = self.grammar.words(without="chatter") | self._own_words()
        self._idle_words = [w for word in common_words("de") if (w := word.casefold()) not in meaningful]
        pointing = self._own_words() | {*split_words(self.grammar.say(Random(0), "pointing"))}
        self._small_talk = [w for word in common_words("de") if (w := word.casefold()) not in pointing]

    def words(self) -> set[str]:
        ways = {stem + ending for _, stem in WAYS.values() for ending in ("e", "en")}
        return self._own_words() | self.grammar.words() | ways | set(self._idle_words[:KNOWN_COMMON_WORDS])

    def draw(self, rng: Random, count: int) -> list[Example]:
        return [self._example(rng) for _ in range(count)]

    def _own_words(self) -> set[str]:
        colours, shapes = (self.domain.attributes[name].value_by_word for name in ("color", "shape"))
        return {*shapes, *(stem + ending for stem in colours for ending in ("", "e", "en", "es", "er"))}

    def _example(self, rng: Random) -> Example:
        objects, chance = self._board(rng), rng.random()
        if chance < CHATTER + NOT_ONE:
            text = self._chatter(rng, objects[0]) if chance < CHATTER else self._not_one(rng, objects)
            return Example(split_words(text), encode_objects(objects, self.domain), None)

        is_absent = rng.random() < ABSENT
        parts, meaning, ties = self._describe(rng, objects[0], objects, in_full=is_absent)
        words, conditions = self._speak(rng, parts, objects), meaning.conditions(self.domain)
        if is_absent and meaning.target.values:
            scene = encode_objects(self._near_misses(rng, meaning.target, objects), self.domain)
            return Example(words, scene, None, conditions=conditions)
        return Example(words, encode_objects(objects, self.domain), 0, conditions=conditions, ties=ties)

    def _board(self, rng: Random) -> Objects:
        # Boards with few colours have the look-alikes that call for more than a colour and a quadrant.
        values = {name: list(attribute.values) for name, attribute in self.domain.attributes.items()}
        if rng.random() < 0.3:
            values = {name: rng.sample(options, rng.randint(2, 5)) for name, options in values.items()}
        cells = rng.sample(range(BOARD**2), 15 if rng.random() < 0.8 else rng.randint(1, 15))
        pieces: Objects = [
            {"id": str(index), "x": (cell % BOARD + 0.5) / BOARD, "y": (cell // BOARD + 0.5) / BOARD}
            | {name: rng.choice(options) for name, options in values.items()}
            for index, cell in enumerate(cells)
        ]
        if rng.random() < 0.15:
            pieces[-1] |= {name: pieces[0][name] for name in values}
        return pieces

    def _near_misses(self, rng: Random, thing: Thing, objects: Objects) -> Objects:
        """The board with another colour or shape for each piece that looks as `thing` says."""
        board = [dict(entry) for entry in objects]
        for entry in board:
            if Thing(thing.values).fits(entry):
                name = rng.choice(list(thing.values))
                entry[name] = rng.choice([v for v in self.domain.attributes[name].values if v != entry[name]])
        return board

    def _chatter(self, rng: Random, piece: Object) -> str:
        if rng.random() < 0.2:
            return self.grammar.say(rng, "chatter.looks", **self._looks(rng, piece))
        return chatter(rng, self.grammar.say(rng, "chatter.any"), self._small_talk)

    def _not_one(self, rng: Random, objects: Objects) -> str:
        """A request for several pieces, or to leave one alone."""
        piece, other = rng.choice(objects), rng.choice(objects)
        it, second = (" ".join(self._describe(rng, entry, objects)[0]) for entry in (piece, other))
        if rng.random() < 0.45:
            return self.grammar.say(rng, "forbidden", it=it, idle=self._idle(rng, 1))
        where = self._say(rng, "quadrant", _halves(piece))
        pieces = self.grammar.say(
            rng, "several", it=it, second=second, where=where, **self._looks(rng, piece)
        )
        return self.grammar.say(rng, "request", it=pieces)

    def _looks(self, rng: Random, piece: Object) -> dict[str, str]:
        return {name: self._word(rng, name, piece[name]) for name in ("color", "shape")}

    def _speak(self, rng: Random, parts: list[str], objects: Objects) -> list[str]:
        if (chance := rng.random()) < 0.07:
            wrong = " ".join(self._describe(rng, rng.choice(objects), objects)[0]).split()
            rule = "restart" if chance < 0.04 else "contrast"
            start = " ".join(wrong[: rng.randint(2, 6)])
            parts = [self.grammar.say(rng, rule, wrong=start, it=parts[0]), *parts[1:]]
        if rng.random() < RAMBLING:
            for _ in range(rng.randint(1, 3)):
                aside = self.grammar.say(rng, "aside") if rng.random() < 0.15 else self._idle(rng, 6)
                parts.insert(rng.randint(0, len(parts)), aside)
        words = split_words(self.grammar.say(rng, "request", it=" ".join(parts)))
        fillers = [self.grammar.say(rng, "filler"), self._idle(rng, 1)]
        return stumble(rng, words, fillers, 0.1 * rng.random() ** 2)

    def _idle(self, rng: Random, most: int) -> str:
        return idle_words(rng, self._idle_words, most)

    def _describe(
        self, rng: Random, target: Object, objects: Objects, in_full: bool = False
    ) -> tuple[list[str], Meaning, list[int]]:
        """Colour, shape and quadrant as far as the speaker cares to, and mostly more if others fit as well.

        Returns the phrases, their meaning, and the pieces that they do not tell from the target.
        """
        is_terse = rng.random() < TERSE
        chances = {"color": 0.92, "shape": 0.85 if in_full or is_terse else 0.55}
        looks = {name: target[name] for name, chance in chances.items() if rng.random() < chance}
        meaning = Meaning(thing := Thing(looks))
        alone = len(meaning.referents(objects)) == 1
        parts = []
        if not is_terse and rng.random() < (0.75 if alone else 0.9):
            halves = _halves(target)
            thing.halves = tuple(halves if rng.random() < 0.9 else [rng.choice(halves)])
            parts.append(self._say(rng, "quadrant" if thing.halves[1:] else "half", thing.halves, slip=True))
        rivals = [entry for entry in meaning.referents(objects) if entry is not target]
        parts.insert(rng.randrange(2), self._piece(rng, thing))
        if rng.random() < 0.06:
            parts.append(f"{self.grammar.say(rng, 'again')} {self._piece(rng, thing)}")
        if is_terse or rng.random() > (0.85 if rivals else 0.15):
            return parts, meaning, [int(entry["id"]) for entry in rivals]
        detail = self._detail(rng, target, rivals, objects, meaning)
        parts.insert(len(parts) if rng.random() < 0.8 else rng.randrange(2), detail)
        return parts, meaning, []

    def _detail(
        self, rng: Random, target: Object, rivals: Objects, objects: Objects, meaning: Meaning
    ) -> str:
        neighbours = [entry for entry in objects if 0 < distance(entry, target) < 1.1 / BOARD]
        if neighbours and rng.random() < 0.3:
            return self._beside(rng, target, rng.choice(neighbours), meaning)
        ahead = [
            side for side in SIDES if all(TOWARD[side](target) > TOWARD[side](entry) for entry in rivals)
        ]
        if rivals and ahead and rng.random() < 0.5:
            meaning.target.place = (rng.choice(ahead),)
            return self._say(rng, "extreme", meaning.target.place)
        # The piece's place within its quadrant.
        column, row = (int(target[axis] * BOARD) % (BOARD // 2) for axis in "xy")
        if rng.random() < 0.12:
            lines = [self.grammar.say(rng, f"row.{row}"), self.grammar.say(rng, f"column.{column}")]
            return " ".join(rng.sample(lines, rng.randint(1, 2)))
        edges = list(compress(SIDES, (column == 0, column == 2, row == 0, row == 2)))
        if len(edges) == 2 and rng.random() < 0.6:
            return self._say(rng, "corner", edges)
        middle = self.grammar.say(rng, "middle")
        if not edges:
            return middle
        edge = self._say(rng, "edge", [rng.choice(edges)])
        return " ".join(rng.sample([edge, middle], 2)) if len(edges) == 1 and rng.random() < 0.5 else edge

    def _beside(self, rng: Random, target: Object, neighbour: Object, meaning: Meaning) -> str:
        landmark = Thing({name: neighbour[name] for name in ("color", "shape")[: rng.randint(1, 2)]})
        side = next(side for side in SIDES if Link(landmark, side).holds(target, neighbour))
        meaning.links.append(Link(landmark, "adjacent"))
        if side in ("left", "right") and rng.random() < 0.5:
            side = "near"
        else:
            meaning.links.append(Link(landmark, side))
        words = [self._word(rng, name, value) for name, value in landmark.values.items()]
        return self.grammar.say(rng, f"link.{side}", landmark=" ".join([f"{words[0]}en", *words[1:]]))

    def _piece(self, rng: Random, thing: Thing) -> str:
        words = {name: self._word(rng, name, value) for name, value in thing.values.items()}
        for name in words:
            if rng.random() < MISNAMED[name]:
                thing.values[name] = rng.choice(list(self.domain.attributes[name].values))
                words[name] = self._word(rng, name, thing.values[name])
        bare = words.get("color", "")
        colour = bare + self.grammar.say(rng, "ending") * (bare[-1:] not in ("", "a"))
        if bare and rng.random() < 0.03:
            wrong = self._word(rng, "color", rng.choice(list(self.domain.attributes["color"].values)))
            colour = f"{wrong}e {self.grammar.say(rng, 'repair')} {colour}"
        rule = "piece" if "shape" in words else "shapeless"
        return self.grammar.say(rng, rule, colour=colour, bare=bare, shape=words.get("shape", ""))

    def _say(self, rng: Random, rule: str, sides: Sequence[str], slip: bool = False) -> str:
        """A rule about one side, or about a horizontal and a vertical one."""
        slots: dict[str, str] = {}
        for slot, side in (("way", sides[0]), ("side", sides[0]), ("vertical", sides[-1])):
            slots[slot], slots[f"{slot}_"] = WAYS[side]
            if slip and rng.random() < 0.02:
                wrong = WAYS[OPPOSITE[side]][0]
                slots[slot] = f"{wrong} {self.grammar.say(rng, 'repair')} {slots[slot]}"
        return self.grammar.say(rng, rule, **slots)

    def _word(self, rng: Random, name: str, value: str) -> str:
        synonyms = self.domain.attributes[name].values[value]
        # The colours' own names are English, but a shape's is the letter that it looks like.
        return mostly_first(rng, synonyms if name == "color" else (value, *synonyms))


def _halves(piece: Object) -> list[str]:
    return [side for side in SIDES if TOWARD[side](piece) > 0]


def mirror(rng: Random, example: Example) -> Example:
    """The board flipped along either axis, both or neither, with the words to match."""
    words, positions = example.words, example.scene.positions.copy()
    for axis, swaps in enumerate(MIRRORS):
        if rng.random() < 0.5 and not any(map(COUNTED.fullmatch, words)):
            positions[:, axis] = 1 - positions[:, axis]
            words = [_swap(word, swaps) for word in words]
    return replace(example, words=words, scene=replace(example.scene, positions=positions))


def _swap(word: str, swaps: dict[str, str]) -> str:
    stem = next((stem for stem in swaps if word.startswith(stem) and len(word) <= len(stem) + 2), None)
    return swaps[stem] + word[len(stem) :] if stem else word
