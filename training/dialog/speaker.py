"""Picking ways to refer to objects, and the words for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from models.dialog.options import DIRECTIONS, OTHERS
from training.dialog.meaning import LANDMARK, OPPOSITE, Link, Selection
from training.dialog.world import ObjectSet, World, members
from training.wording import Grammar, mostly_first, plural

ENGLISH = Grammar(Path(__file__).with_name("english.toml"))
STRANGE = "\ue000"
"""Stands in a sentence for a word that the domain lacks."""


class NotNowError(Exception):
    """The scene, or the dialog so far, gives no occasion for this kind of phrase."""


@dataclass(frozen=True, slots=True)
class Reference:
    text: str
    selection: Selection
    landmark: Selection | None = None
    source: int | None = None
    """The earlier turn that the phrase leans on."""

    @property
    def possessive(self) -> str:
        return "its" if self.text == "it" else f"{self.text}'s"


class Speaker:
    def __init__(self, rng: Random, world: World) -> None:
        self.rng, self.world, self.domain = rng, world, world.domain
        self.attributes = list(self.domain.attributes)
        self.start_sentence()

    def start_sentence(self, strange: bool = False) -> None:
        """With `strange`, descriptions get a word from outside the domain."""
        self.strange = strange
        self.topic = ""
        """What is said first, so that the question can say "it": "look at the cube"."""
        self._it_is_taken = False

    def say(self, rule: str, **slots: str) -> str:
        return ENGLISH.say(self.rng, rule, **slots)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def one_of(self, objects: ObjectSet) -> int:
        if not objects:
            raise NotNowError
        return self.rng.choice(members(objects))

    # Words

    def attribute_name(self, attribute: str) -> str:
        names = (attribute, *self.domain.attributes[attribute].synonyms)
        return self.rng.choice(names[:2]) if self.chance(0.7) else mostly_first(self.rng, names)

    def word(self, column: int) -> str:
        if self.strange and self.chance(0.6):
            return STRANGE
        name, value = self.domain.values[column]
        words = (value, *self.domain.attributes[name].values[value])
        return self.rng.choice(words[:3]) if self.chance(0.4) else mostly_first(self.rng, words)

    def number(self, number: int) -> str:
        spelled = self.say("number.words").split()
        return spelled[number] if number < len(spelled) and self.chance(0.55) else str(number)

    def is_noun(self, column: int) -> bool:
        return self.domain.values[column][0] == self.domain.noun

    def describe(self, stated: Sequence[int], many: bool = False, head: str | None = None) -> str:
        """ "Big red cube". `head` takes the place of "thing" where no noun is stated."""
        qualities = [column for column in stated if not self.is_noun(column)]
        if qualities and head is None and self.chance(0.04):
            last = self.rng.choice(qualities)
            before = self.describe([column for column in stated if column != last], many)
            return f"{before} {self._afterthought(last, many)}"
        words = list(map(self._adjective, qualities))
        if self.chance(0.2):
            self.rng.shuffle(words)
        if self.chance(0.01):
            words.insert(0, self.say("noise.adjective"))
        if len(words) == 2 and self.chance(0.03):
            words.insert(1, "and")
        for column in filter(self.is_noun, stated):
            if not self.chance(0.15):
                noun = self.word(column)
                return " ".join([*words, plural(noun) if many and noun != STRANGE else noun])
            words.append(self._adjective(column))
        return " ".join([*words, head or self.say("things" if many else "thing")])

    def predicate(self, stated: Sequence[int], many: bool = False) -> str:
        """What follows "is" or "are": "red", "a red cube", "made of metal"."""
        if not stated:
            raise NotNowError
        name, value = self.domain.values[stated[-1]]
        attribute = self.domain.attributes[name]
        if len(stated) == 1 and value in attribute.adjectives and self.chance(0.3):
            return mostly_first(self.rng, attribute.adjectives[value])
        if any(map(self.is_noun, stated)) or self.chance(0.1):
            description = self.describe(stated, many, self.rng.choice((None, "ones" if many else "one")))
            return description if many else indefinite(description)
        if len(stated) == 1 and self.chance(0.25):
            return f"{self._verb(name)} {self.word(stated[0])}"
        if len(stated) == 2 and self.chance(0.2):
            return f"both {' and '.join(map(self._adjective, stated))}"
        return self.rng.choice((" and ", " and ", " ")).join(map(self._adjective, stated))

    def indefinites(
        self, stated: Sequence[int], other: bool = False, head: str | None = None
    ) -> dict[str, str]:
        """A description in each form that the grammar has a slot for."""
        one, many = self.describe(stated, head=head), self.describe(stated, True, head and f"{head}s")
        if other:
            one, many, a_one = f"other {one}", f"other {many}", f"another {one}"
        else:
            a_one = indefinite(one)
        if not any(map(self.is_noun, stated)) and self.chance(0.7):
            adjectives = " ".join(map(self._adjective, stated))
            any_one = f"{self.rng.choice(('anything', 'something'))} {'else' * other} {adjectives}"
        else:
            any_one = f"any {one}"
        return {"d": one, "ds": many, "a_d": a_one, "any_d": any_one}

    def comparison(self, attribute: str, other: Reference, step: int) -> tuple[str, Selection]:
        """ "Bigger than the cube": of two values, having this one while the cube has the other."""
        value, words = self.rng.choice(list(self.domain.attributes[attribute].comparatives.items()))
        selection = Selection(
            (self.domain.columns[attribute, value],), link=Link("different", step, attribute)
        )
        return f"{mostly_first(self.rng, words)} than {other.text}", selection

    def _verb(self, attribute: str) -> str:
        """ "What is {} made of" lends its ending to "made of metal". Most attributes have none."""
        return self.rng.choice(self.domain.attributes[attribute].questions or ("",)).partition("{}")[2]

    def _afterthought(self, column: int, many: bool) -> str:
        """What follows the noun: "made of metal", "that is red"."""
        name = self.domain.values[column][0]
        if verb := self._verb(name):
            return f"{verb} {self.word(column)}"
        rule = "refer.that_are" if many else "refer.that_is"
        return self.say(rule, v=self.word(column), attr=self.attribute_name(name))

    def _adjective(self, column: int) -> str:
        name, value = self.domain.values[column]
        attribute = self.domain.attributes[name]
        if value in attribute.adjectives and self.chance(0.8):
            return mostly_first(self.rng, attribute.adjectives[value])
        if attribute.noun:
            return f"{self.word(column)} {name.removesuffix('e')}ed"
        if self.chance(0.03):  # "red-coloured", "shiny-looking"
            named = self.attribute_name(name).removesuffix("e") + "ed"
            return f"{self.word(column)} {self.rng.choice((named, named, 'looking'))}"
        return self.word(column)

    # Descriptions

    def traits(self, slot: int | None, count: int, without: str | None = None) -> tuple[int, ...]:
        """Some values of an object, or of none in particular."""
        names = [name for name in self.attributes if name != without]
        picked = self.rng.sample(names, min(count, len(names)))
        if picked and self.domain.noun in names and self.domain.noun not in picked and self.chance(0.3):
            picked[0] = self.domain.noun
        if slot is None:
            values = {name: self.rng.choice(list(self.domain.attributes[name].values)) for name in picked}
            return tuple(sorted(self.domain.columns[pair] for pair in values.items()))
        return tuple(sorted(self.world.column(slot, name) for name in picked))

    def some_traits(self, among: ObjectSet, sizes: Sequence[int] = (1, 1, 1, 2, 2, 3)) -> tuple[int, ...]:
        """Values that mostly fit at least one of `among`."""
        slot = self.one_of(among) if among and self.chance(0.7) else None
        return self.traits(slot, self.rng.choice(sizes))

    def telling_traits(self, among: ObjectSet, without: str | None = None) -> tuple[int, ...]:
        """Values that mostly single out one of `among`, but now and then fit several or none."""
        if not among or self.chance(0.06):
            return self.traits(None, self.rng.choice((1, 2, 2, 3)), without)
        slot = self.one_of(among)
        for count in self.rng.choice(((1, 1, 2, 2, 3, 4), (1, 2, 3, 4), (2, 2, 3, 4), (3, 4))):
            stated = self.traits(slot, count, without)
            if (self.world.matching(stated) & among).bit_count() == 1 or self.chance(0.12):
                break
        return stated

    # References

    def refer(self, without: str | None = None, simple: bool = False, pronoun: bool = True) -> Reference:
        """A phrase for one object, seldom naming the attribute `without`. A `simple` one has no landmark."""
        without = without if self.chance(0.9) else None
        single = (self.world.focus & self.world.present).bit_count() == 1
        ways = {
            self._it: (pronoun and not self._it_is_taken) * (30 if single else 4),
            self._earlier: 30 * any(self.world.known),
            self._direct: 26,
            self._by_place: 13,
            self._related: 0 if simple else 13,
            self._other: 1.5,
        }
        reference = self.rng.choices(list(ways), list(ways.values()))[0](without)
        return (
            self._introduce(reference)
            if pronoun and not self._it_is_taken and self.chance(0.06)
            else reference
        )

    def _introduce(self, reference: Reference) -> Reference:
        self._it_is_taken = True
        if reference.selection.order == "familiar" and self.chance(0.3):
            self.topic = self.say("topic.new", **self.indefinites(reference.selection.stated))
        else:
            self.topic = self.say("topic.known", x=reference.text)
        return replace(reference, text=self.say("topic.it"))

    def _it(self, _: str | None) -> Reference:
        self._it_is_taken = True
        focus = Selection(scope="focus", singular=True)
        return Reference(self.say("refer.it"), focus, source=self.world.turn - 1)

    def _earlier(self, without: str | None) -> Reference:
        world = self.world
        facts = [fact for fact in world.known_since if self.domain.values[fact[1]][0] != without]
        stated = self.telling_traits(world.present, without)
        if facts and self.chance(0.93):
            slot, column = self.rng.choice(facts)
            more = [c for s, c in facts if s == slot and c != column and not self._clash(c, column)]
            stated = tuple(sorted([column, *self.rng.sample(more, min(len(more), self.chance(0.2)))]))
        selection = Selection(stated, order="recent", singular=True)
        found = members(world.choose(selection, world.known_as(stated), 0))
        source = max(world.known_since[found[0], column] for column in stated) if found else None
        description = self.describe(stated, head="one" if self.chance(0.15) else None)
        return Reference(self.say("refer.earlier", d=description), selection, source=source)

    def _clash(self, column: int, other: int) -> bool:
        return self.domain.values[column][0] == self.domain.values[other][0]

    def _direct(self, without: str | None) -> Reference:
        world = self.world
        among = world.present & (world.group if world.group.bit_count() > 1 and self.chance(0.3) else -1)
        stated = self.telling_traits(among, without)
        description = self.describe(stated, head="one" if self.chance(0.35) else None)
        text = self.say("refer.direct", d=description)
        order = "familiar_one" if description.endswith(" one") else "familiar"
        if stated and self.chance(0.04):
            head = "one" if self.chance(0.4) else None
            description = self.describe(stated[1:], head=head)
            text = self.say("refer.with_clause", d=description, p=self.predicate(stated[:1]))
            order = "familiar_one" if description.endswith("one") else "familiar"
        return Reference(text, Selection(stated, order=order, singular=True))

    def _other(self, without: str | None) -> Reference:
        world = self.world
        if (world.group & world.present).bit_count() == 2:
            selection = Selection(scope="ones", order="recent", rank=OTHERS, singular=True)
            return Reference(self.say("refer.other", d="one"), selection, source=world.turn - 1)
        stated = self.traits(self.one_of(world.focus & world.present), self.rng.choice((1, 1, 2)), without)
        if not stated:
            raise NotNowError
        selection = Selection(stated, order="recent", rank=OTHERS, singular=True)
        description = self.describe(stated, head="one" if self.chance(0.3) else None)
        return Reference(self.say("refer.other", d=description), selection, source=world.turn - 1)

    def _by_place(self, without: str | None) -> Reference:
        order = self.rng.choice((*DIRECTIONS, *DIRECTIONS, "central"))
        stated = self._optional_traits(self.world.present, without)
        slots = self.place_words(order)
        selection = Selection(stated, order=order, singular=True)
        if self.world.group.bit_count() > 1 and self.chance(0.2):
            text = self.say("refer.extreme_of", d="one", **slots)
            return Reference(
                text, Selection(scope="group", order=order, singular=True), None, self.world.turn - 1
            )
        head = "one" if self.chance(0.3) else None
        if head and not stated:
            selection = replace(selection, scope="ones")
        slots["d"] = self.describe(stated, head=head)
        if order == "central" or self.chance(0.85):
            return Reference(self.say("refer.extreme", **slots), selection)
        rank = self.rng.choice((0, 1, 1, 1, 2))
        nth = self.say(("refer.first", "refer.second", "refer.third")[rank])
        text = self.say("refer.ranked", nth=nth, from_end=self.say(f"{order}.from"), **slots)
        return Reference(text, replace(selection, rank=rank))

    def _related(self, without: str | None) -> Reference:
        landmark = self.refer(simple=True)
        where, selection = self.neighbour_of(landmark, LANDMARK)
        fitting = self.world.candidates(selection, [self.resolve(landmark)])
        stated = self._optional_traits(
            fitting if fitting and self.chance(0.9) else self.world.present, without
        )
        description = self.describe(stated, head="one" if self.chance(0.25) else None)
        text = self.say("refer.related", d=description, where=where)
        return Reference(
            text, replace(selection, stated=stated, singular=True), landmark.selection, landmark.source
        )

    def _optional_traits(self, among: ObjectSet, without: str | None) -> tuple[int, ...]:
        slot = self.one_of(among) if among and self.chance(0.95) else None
        return self.traits(slot, self.rng.choice((0, 0, 0, 1, 1, 1, 2)), without)

    def resolve(self, reference: Reference) -> ObjectSet:
        world, landmark = self.world, 0
        if reference.landmark:
            landmark = world.choose(reference.landmark, world.candidates(reference.landmark, []), 0)
        return world.choose(reference.selection, world.candidates(reference.selection, [landmark]), landmark)

    # Places

    def place_words(self, order: str) -> dict[str, str]:
        return {"most": self.say(f"{order}.most"), "at_end": self.say(f"{order}.end")}

    def where(self, relation: str, anchor: Reference) -> str:
        """ "To the left of the cube", or "to its left"."""
        if anchor.text == "it" and relation in DIRECTIONS and self.chance(0.35):
            return self.say(f"{relation}.its")
        text = "itself" if anchor.text == "it" and self.chance(0.05) else anchor.text
        return self.say(f"{relation}.of", x=text, xs=anchor.possessive)

    def neighbour_of(self, anchor: Reference, step: int) -> tuple[str, Selection]:
        """The next object in some direction, or the nearest or farthest one."""
        if self.chance(0.15):
            order = "nearest" if self.chance(0.8) else "farthest"
            return self.where(order, anchor), Selection(link=Link("apart", step), order=order)
        direction = self.rng.choice(DIRECTIONS)
        where = f"{self.say('link.just')} {self.where(direction, anchor)}"
        return where, Selection(link=Link(direction, step), order=OPPOSITE[direction])


def indefinite(description: str) -> str:
    return f"{'an' if description[0] in 'aeiou' else 'a'} {description}"
