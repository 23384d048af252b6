"""Which objects suit a mention's own words, in one world. Objects go by their index in the scene."""

from collections import Counter
from collections.abc import Iterable, Sequence

from deixis.models.open_en.geometry import UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.matcher import Match, spell
from deixis.models.open_en.meaning import Link, Mention, Role, Term
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.worlds import World

ABSENT, PRESENT = (
    0.1,
    0.5,
)  # a detector's scores: below the first an object is not there, and above the second it is
EITHER_WAY = [(0.5, True), (0.5, False)]


class NoReferentError(Exception):
    pass


class Describer:
    def __init__(self, scene: OpenScene, memory: Memory, world: World, asked: Sequence[Term] = ()) -> None:
        """`asked` are the attributes that the utterance itself names."""
        self.scene, self.memory, self.world, self.asked = scene, memory, world, asked
        self.matcher = scene.matcher
        scores = {
            index: (entry.get("score", 1) - ABSENT) / (PRESENT - ABSENT)
            for index, entry in enumerate(scene.objects)
        }
        is_certain = min(scores.values(), default=1) >= 1
        self.present = (
            list(scores)
            if is_certain
            else world.above_threshold(
                "present", {index: min(max(score, 0), 1) for index, score in scores.items()}
            )
        )
        # What came up on the way, for the reply and the memory:
        self.resolved: dict[int, tuple[list[int], list[int]]] = {}
        """By a mention's `id`, what it chose among and what it meant."""
        self.stated: list[tuple[list[int], str]] = []
        self.singled: list[int] = []
        self.leaned: set[int] = set()
        self.guessed: str | None = None
        """A word on which the scene has no evidence."""
        self.factors: set[str] = set()
        """Steps that people may take otherwise. Calibration gives each its reliability."""

    def ids(self, indices: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.scene.ids[index] for index in indices)

    def indices(self, ids: Iterable[str]) -> list[int]:
        wanted = set(ids)
        return [index for index in self.present if self.scene.ids[index] in wanted]

    # Attributes

    def attribute(self, word: str) -> str:
        if (name := self.matcher.attribute(word)) is None:
            raise UnseenError(word)
        return name

    def looks(self) -> list[str]:
        """The attributes in which things can be alike or differ, where none is named."""
        return [name for name in self.matcher.values if name not in self.matcher.numbers]

    def value(self, index: int, name: str) -> str | None:
        value = self.matcher.values[name].get(index)
        return self.world.choose((index, name), value) if isinstance(value, list) else value

    def values(self, index: int, names: Iterable[str]) -> tuple[str | None, ...]:
        return tuple([self.value(index, name) for name in names])

    # Words

    def described(self, mention: Mention, pool: Sequence[int]) -> list[int]:
        found = list(pool)
        for term in mention[Role.ID]:
            number, ids = number_in(term.text), self.matcher.ids
            wanted = ids.get(term.text.replace(" ", ""), None if number is None else ids.get(spell(number)))
            labelled = (
                self.matcher.match(term.text, as_noun=False).sure
                if wanted is None and mention[Role.NOUN]
                else ()
            )
            found = [index for index in found if index == wanted or index in labelled]
        for term in mention[Role.ATTRIBUTE] if mention[Role.TERM] else ():
            self.attribute(term.text)  # it may be red in colour, but the scene says nothing of a red handle
        for alternatives in self.matches(mention):
            found = self._suiting(alternatives, found, mention)
        return found

    def matches(self, mention: Mention) -> list[list[tuple[Term, Match]]]:
        """The noun first. Values of one attribute stand together, for "red and blue cubes" are not both."""
        nouns, terms = list(mention[Role.NOUN]), list(mention[Role.TERM])
        for at, term in enumerate(terms if nouns else ()):  # a mobile phone
            compound = f"{term.text} {nouns[0].text}"
            if (
                self.matcher.vocabulary.phrase(compound).senses
                and not term.negated
                and not self.matcher.match(term.text, False).applies
                and self.matcher.match(compound, True).facts
            ):
                nouns[0] = Term(compound)
                del terms[at]
                break
        groups: dict[object, list[tuple[Term, Match]]] = {
            (at,): [(noun, self.matcher.match(noun.text, True))] for at, noun in enumerate(nouns)
        }
        for at, term in enumerate(terms):
            match = self.matcher.match(term.text, as_noun=False)
            stands_alone = term.negated or len(match.attributes) != 1 or not match.is_exact
            groups.setdefault(at if stands_alone else match.attributes, []).append((term, match))
        return list(groups.values())

    def _suiting(
        self, alternatives: list[tuple[Term, Match]], pool: list[int], mention: Mention
    ) -> list[int]:
        found: set[int] = set()
        for term, match in alternatives:
            fitting = {
                index
                for index in pool
                if index in match.sure or (index in match.doubtful and self._falls_right(index, match))
            }
            loose = frozenset() if fitting else match.loose.intersection(pool)
            if not match.is_exact:
                self.factors.add("inexact")
            # In "people with surfboards", another label is nothing that a person could be.
            is_label = match.attributes == ("label",) and not match.is_part and not term.negated
            is_other_label = is_label and not fitting and mention[Role.NOUN] and term in mention[Role.TERM]
            if (match.applies.isdisjoint(pool) and not loose) or is_other_label:
                if term in mention[Role.NOUN] and not match.attributes:
                    raise UnseenError(term.text)
                if mention.is_singular and self.is_a_measure(term):
                    return pool  # "the big dog" is the biggest, so it is left to rank
                unknown = set(pool)
            elif mention.is_singular and (fitting or loose) and not term.negated:
                self.factors.update(() if fitting else ["loose"])
                fitting, unknown = fitting or set(loose), set()
            else:
                unknown = {*loose, *match.unknown.intersection(pool)}
                if (
                    term.negated
                ):  # a thing without a colour is not "not red", but one that is not said to be fragile is not
                    is_flag = all(
                        self.matcher.values[name].get(index) == "yes"
                        for name in match.attributes
                        for index in match.applies
                    )
                    fitting = {
                        index
                        for index in pool
                        if index not in fitting and (is_flag or index in match.applies)
                    } - unknown
            if unknown:
                self.guessed = term.text
                fitting |= unknown if self.world.choose(term.text, EITHER_WAY) else set()
            found |= fitting
        return [index for index in pool if index in found]

    def _falls_right(self, index: int, match: Match) -> bool:
        return any(
            (name, self.value(index, name)) in match.facts
            for name in match.attributes
            if name in self.matcher.values
        )

    def is_a_measure(self, term: Term) -> bool:
        """Whether the word is on a scale that the scene has as numbers or extents, and not as words."""
        scales = self.matcher.vocabulary.scale_of(term.text)
        if term.negated or not scales or self.matcher.match(term.text, as_noun=False).applies:
            return False
        return bool(self.matcher.scale(term.text)) or self.scene.geometry.scale(scales[0][0]) is not None

    def note(self, mention: Mention, found: list[int]) -> None:
        """The mention has made its words known of these objects."""
        for role in (Role.NOUN, Role.TERM):
            for term in mention[role]:
                if not term.negated:
                    self.stated += [
                        (found, name) for name in self.matcher.match(term.text, role == Role.NOUN).attributes
                    ]

    # Traits

    def with_traits(self, mention: Mention, found: list[int]) -> list[int]:
        for term in mention[Role.HIDDEN]:
            covered = self.scene.geometry.degrees(Link.COVERED, self.present).max(0) if found else []
            degrees = {index: float(covered[index]) for index in found}
            best = max(degrees.values(), default=0) if mention.is_singular and not term.negated else 1
            hidden = self.world.above_threshold(
                id(mention), {index: degree / max(best, 0.1) for index, degree in degrees.items()}
            )
            found = [index for index in found if (index in hidden) != term.negated]
            self.factors.add("hidden")
        if not (mention[Role.ODD] or mention[Role.TWIN] or mention[Role.COMMON]):
            return found
        self.factors.add("trait")
        names = [self.attribute(term.text) for term in mention[Role.ATTRIBUTE]]
        if mention[Role.ODD]:
            return self._sharing(found, names, 1, 1) if names else self._odd_one_out(found)
        if mention[Role.TWIN]:
            return self._sharing(found, names or self.looks(), 2, len(found))
        tally = Counter(self.values(index, names) for index in self.present)
        return [index for index in found if tally[self.values(index, names)] == max(tally.values())]

    def _sharing(self, found: list[int], names: list[str], fewest: int, most: int) -> list[int]:
        values = {index: self.values(index, names) for index in found}
        tally = Counter(values.values())
        return [index for index, own in values.items() if fewest <= tally[own] <= most and any(own)]

    def _odd_one_out(self, found: list[int]) -> list[int]:
        """Alone in an attribute in which the others are most alike."""
        lone = {name: self._sharing(found, [name], 1, 1) for name in self.looks()}
        variety = {
            name: len({self.value(index, name) for index in found}) for name in lone if len(lone[name]) == 1
        }
        asked = [name for term in self.asked if (name := self.matcher.attribute(term.text)) in variety]
        best = [name for name in variety if variety[name] == min(variety.values())]
        return sorted({lone[name][0] for name in [name for name in asked if name in best] or best})
