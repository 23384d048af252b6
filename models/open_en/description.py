"""Which objects suit a mention's own words, in one world. Objects go by their index in the scene."""

from collections.abc import Iterable, Sequence

from deixis.models.open_en.geometry import Array, UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.matcher import Match, spell
from deixis.models.open_en.meaning import Link, Mention, Role, Term
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.units import ratio, unit_among
from deixis.models.open_en.worlds import World

EITHER_WAY = [(0.5, True), (0.5, False)]
Alternatives = list[tuple[Term, Match]]
"""Words of which one must fit."""


class NoReferentError(Exception):
    pass


class Describer:
    is_question = False
    """A question may take more for granted than an order, on which a robot acts."""

    def __init__(self, scene: OpenScene, memory: Memory, world: World, asked: Sequence[Term] = ()) -> None:
        """`asked` are the attributes that the utterance itself names."""
        self.scene, self.memory, self.world, self.asked = scene, memory, world, asked
        self.matcher = matcher = scene.matcher
        self.present = (
            world.above_threshold("present", matcher.presence)
            if matcher.presence
            else list(range(len(scene.objects)))
        )
        self.topic: list[int] = []
        """What the utterance named before it came to its question."""
        # What came up on the way, for the reply and the memory:
        self.resolved: dict[int, tuple[list[int], list[int]]] = {}
        """By a mention's `id`, what it chose among and what it meant."""
        self.stated: list[tuple[list[int], str]] = []
        """Objects, and an attribute that has now been said of them."""
        self.singled: list[int] = []
        self.leaned: set[int] = set()
        """The earlier turns that were of use."""
        self.guessed: str | None = None
        """A word on which the scene has no evidence."""
        self.factors: set[str] = set()
        """Steps that people may take otherwise. Calibration gives each its reliability."""

    def may_point_back(self, pronoun: Mention) -> bool:
        """Whether it means what the utterance itself has named, if that has named anything."""
        return False

    def ids(self, indices: Iterable[int]) -> tuple[str, ...]:
        ids = self.scene.ids
        return tuple([ids[index] for index in indices])

    def stated_by_id(self) -> list[tuple[str, str]]:
        """Each object's attributes that the words have made known, as the memory keeps them."""
        return [(id, name) for indices, name in self.stated for id in self.ids(indices)]

    def indices(self, ids: Iterable[str]) -> list[int]:
        wanted, all_ids = set(ids), self.scene.ids
        return [index for index in self.present if all_ids[index] in wanted]

    def degrees(self, link: Link, anchors: Sequence[int]) -> Array:
        return self.world.once(self.scene.geometry.degrees, link, anchors)

    def toward(self, place: Role, among: Sequence[int]) -> Array:
        return self.world.once(self.scene.geometry.toward, place, among)

    # Attributes

    def attribute(self, word: str) -> str:
        if (name := self.matcher.attribute(word)) is None:
            raise UnseenError(word)
        return name

    def attributes(self, terms: Sequence[Term]) -> list[str]:
        """Several words may name one."""
        if len(terms) > 1 and (name := self.matcher.attribute(" ".join(term.text for term in terms))):
            return [name]
        return list(dict.fromkeys(self.attribute(term.text) for term in terms))

    def last_measure(self) -> list[Term]:
        """The measure that the last question was about, which "is that more than the cake?" leaves out."""
        if (last := self.memory.last) is None:
            return []
        links = (link for part in (last.predicate, last.subject) if part for link in part.links)
        asked = [*last.predicate[Role.ATTRIBUTE], *(term for link in links for term in link[Role.BASIS])]
        return [term for term in asked if self.matcher.attribute(term.text) in self.matcher.numbers]

    def in_units(self, name: str, words: Iterable[Term]) -> float:
        """How much of the attribute's own unit the unit among these words is."""
        said = unit_among(self.matcher.vocabulary.phrase(term.text).lemma for term in words)
        return ratio(said, self.matcher.glossary.unit_of(name))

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
            named = self._identified(term, mention)
            found = [index for index in found if index in named]
        if mention[Role.TERM]:  # it may be red in colour, but the scene says nothing of a red handle
            self.attributes(mention[Role.ATTRIBUTE])
        if mention[Role.WORN]:
            found = self._wearers(found)
        groups = self.matches(mention)
        suiting = self._suiting(groups, found, mention)
        if not suiting and mention.is_definite and any(match.akin for group in groups for _, match in group):
            # The speaker says that there is one, so "the round thing" may be a cylinder.
            self.factors.add("loose")
            groups = [[(term, match.widened()) for term, match in group] for group in groups]
            return self._suiting(groups, found, mention)
        return suiting

    def matches(self, mention: Mention) -> list[Alternatives]:
        """The noun first. Values of one attribute stand together, for "red and blue cubes" are not both."""
        match = self.matcher.match
        nouns, terms = mention[Role.NOUN], mention[Role.TERM]
        for term in terms if nouns else ():
            if self._is_one_name(term, compound := f"{term.text} {nouns[0].text}"):
                nouns, terms = [Term(compound), *nouns[1:]], [other for other in terms if other is not term]
                break
        if nouns and self._is_packaging(nouns[0], terms):
            nouns = nouns[1:]
        groups: dict[object, Alternatives] = {}
        for at, term in enumerate(terms):
            found = match(term.text, False)
            stands_alone = term.negated or len(found.attributes) != 1 or not found.is_exact or found.loose
            groups.setdefault(at if stands_alone else found.attributes, []).append((term, found))
        return [*([(noun, match(noun.text, True))] for noun in nouns), *groups.values()]

    def is_a_measure(self, term: Term) -> bool:
        """Whether the word is on a scale that the scene has as numbers or extents, and not as words."""
        if term.negated or self.matcher.match(term.text, as_noun=False).applies:
            return False
        if not (scales := self.matcher.vocabulary.scale_of(term.text)):
            return False
        return bool(self.matcher.scale(term.text)) or self.scene.geometry.scale(scales[0][0]) is not None

    def note(self, mention: Mention, found: list[int]) -> None:
        """The mention has made its words known of these objects."""
        for role in (Role.NOUN, Role.TERM):
            for term in mention[role]:
                if not term.negated:
                    names = self.matcher.match(term.text, role == Role.NOUN).attributes
                    self.stated += [(found, name) for name in names]

    def _identified(self, term: Term, mention: Mention) -> Iterable[int]:
        """ "Bolt 6" is the bolt with that id, or failing that, with a 6 in its label or as a value."""
        number, ids = number_in(term.text), self.matcher.ids
        index = ids.get(term.text.replace(" ", ""), None if number is None else ids.get(spell(number)))
        if index is not None:
            return [index]
        match = self.matcher.match(term.text, as_noun=False)
        is_a_name = number is None or mention[Role.NOUN] or match.attributes == ("number",)
        return match.sure if is_a_name else ()

    def _wearers(self, found: list[int]) -> list[int]:
        """A person's colour is that of their clothes. No scene shows what anything else wears."""
        people = self.matcher.match("person", as_noun=True)
        if not people.facts:
            raise UnseenError("what is worn")
        self.factors.add("worn")
        return [index for index in found if index in people.sure or index in people.doubtful]

    def _is_one_name(self, term: Term, compound: str) -> bool:
        """As "mobile phone" is."""
        return bool(
            not term.negated
            and not self.matcher.match(term.text, as_noun=False).applies
            and self.matcher.vocabulary.phrase(compound).senses
            and self.matcher.match(compound, as_noun=True).facts
        )

    def _is_packaging(self, noun: Term, terms: Sequence[Term]) -> bool:
        """ "Cartons of milk", where the label is only "milk"."""
        matcher, vocabulary = self.matcher, self.matcher.vocabulary
        if (
            not terms
            or matcher.labels
            or vocabulary.phrase(noun.text).lemma not in vocabulary.groups["package"]
        ):
            return False
        if not vocabulary.phrase(f"{terms[-1].text} {noun.text}").also:
            return False  # a laptop bag is no laptop
        contents, own = matcher.match(terms[-1].text, False), matcher.match(noun.text, True)
        is_a_label = contents.attributes == (matcher.noun,) and bool(contents.sure) and not contents.is_part
        return is_a_label and not terms[-1].negated and contents.sure.isdisjoint(own.sure)

    def _suiting(self, groups: list[Alternatives], found: list[int], mention: Mention) -> list[int]:
        for alternatives in groups:
            fitting: set[int] = set()
            for term, match in alternatives:
                fitting |= self._fitting(term, match, found, mention)
            found = [index for index in found if index in fitting]
        return found

    def _fitting(self, term: Term, match: Match, pool: list[int], mention: Mention) -> set[int]:
        fitting = set(match.sure.intersection(pool))
        if match.doubtful:
            fitting |= {
                index for index in pool if index in match.doubtful and self._falls_right(index, match)
            }
        if not match.is_exact:
            self.factors.add("inexact")
            fitting = self._so_labelled(term, fitting, mention) or fitting
        if match.unknown and self._is_telling(term, mention):
            return fitting | match.unknown.intersection(pool)
        if not fitting and mention.is_singular and term in mention[Role.TERM] and self.is_a_measure(term):
            return set(pool)  # "the big dog" is the biggest, so it is left to rank
        loose = set() if fitting else set(match.loose.intersection(pool))
        if not fitting and not loose and self._is_unknown(term, match, pool, mention):
            return self._guess(term, set(pool))
        is_settled = mention.is_singular and not (
            mention[Role.MOST] and term in mention[Role.NOUN] and match.unknown
        )
        if not term.negated and ((is_settled and fitting) or (loose and self._may_stretch(match, mention))):
            self.factors.update(["loose"] if loose else ())
            return fitting or loose
        unknown = loose.union(match.unknown.intersection(pool))
        if term.negated:
            fitting = self._lacking(match, set(pool) - fitting - unknown, mention)
        return fitting | self._guess(term, unknown)

    def _so_labelled(self, noun: Term, fitting: set[int], mention: Mention) -> set[int]:
        """A kayak is a canoe, but beside one that is called so it is not simply "the canoe"."""
        is_bare = mention.words == {Role.NOUN: [noun]} and all(at.link == Link.PLUS for at in mention.links)
        if not (self.is_question and mention.is_singular and is_bare):
            return set()
        matcher, phrase = self.matcher, self.matcher.vocabulary.phrase
        labels = {index: phrase(matcher.likeliest(index, matcher.noun) or "thing") for index in fitting}
        lemma = phrase(noun.text).lemma
        return {index for index, label in labels.items() if lemma in (label.lemma, label.head)}

    def _is_telling(self, noun: Term, mention: Mention) -> bool:
        """Whatever has the lowest battery, or is online, is a device. Not all that is red is one."""
        vocabulary = self.matcher.vocabulary
        if vocabulary.phrase(noun.text).lemma not in vocabulary.groups["vague"] or not self.is_question:
            return False
        return bool(mention[Role.MOST]) or not all(
            vocabulary.phrase(term.text).entry for term in mention[Role.TERM]
        )

    @staticmethod
    def _may_stretch(match: Match, mention: Mention) -> bool:
        """ "The man" is the person, and gold things are brown metal. But not every person is a man."""
        return mention.is_singular or match.is_figurative

    @staticmethod
    def _is_unknown(term: Term, match: Match, pool: list[int], mention: Mention) -> bool:
        """Whether the scene says nothing of these objects that bears on the word."""
        if term in mention[Role.NOUN]:
            if match.applies.isdisjoint(pool) and not match.attributes and (pool or not match.applies):
                raise UnseenError(term.text)
        elif mention[Role.NOUN] and match.attributes == ("label",) and not (match.is_part or term.negated):
            return True  # in "people with surfboards", another label is nothing that a person could be
        return match.applies.isdisjoint(pool)

    def _lacking(self, match: Match, others: set[int], mention: Mention) -> set[int]:
        """A thing without a colour is not "not red", but one that is not said to be fragile is not."""
        if not self.matcher.is_a_flag(match):
            others &= match.applies
        return (others - match.akin or others) if mention.is_singular else others

    def _guess(self, term: Term, unknown: set[int]) -> set[int]:
        if not unknown:
            return unknown
        self.guessed = term.text
        return unknown if self.world.choose(term.text, EITHER_WAY) else set()

    def _falls_right(self, index: int, match: Match) -> bool:
        names = (name for name in match.attributes if name in self.matcher.values)
        return any((name, self.value(index, name)) in match.facts for name in names)
