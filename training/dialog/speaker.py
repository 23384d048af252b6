"""Ways to refer to the objects of a scene, given what has been said."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from deixis.models.dialog.options import DIRECTIONS, OTHERS
from deixis.training.dialog.describer import Describer, NotNowError
from deixis.training.dialog.meaning import LANDMARK, OPPOSITE, Link, Selection
from deixis.training.dialog.world import ObjectSet, World, members
from deixis.training.wording import mostly_first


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


class Speaker(Describer):
    def __init__(self, rng: Random, world: World) -> None:
        super().__init__(rng, world.domain)
        self.world = world
        self.start_sentence()

    def start_sentence(self, strange: bool = False) -> None:
        self.strange = strange
        self.topic = ""
        """What is said first, so that the question can say "it": "look at the cube"."""
        self._it_is_taken = False

    def one_of(self, objects: ObjectSet) -> int:
        if not objects:
            raise NotNowError
        return self.rng.choice(members(objects))

    def comparison(self, attribute: str, other: Reference, step: int) -> tuple[str, Selection]:
        """ "Bigger than the cube": of two values, having this one while the cube has the other."""
        value, words = self.rng.choice(list(self.domain.attributes[attribute].comparatives.items()))
        selection = Selection(
            (self.domain.columns[attribute, value],), link=Link("different", step, attribute)
        )
        return f"{mostly_first(self.rng, words)} than {other.text}", selection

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
            self._other: 2.5,
            self._one_of_them: 4,
            self._negated: 1.2,
        }
        reference = self.rng.choices(list(ways), list(ways.values()))[0](without)
        return (
            self._introduce(reference)
            if pronoun and not self._it_is_taken and self.chance(0.08)
            else reference
        )

    def _introduce(self, reference: Reference) -> Reference:
        self._it_is_taken = True
        order = reference.selection.order or ""
        if order == "familiar" and not reference.selection.denied and self.chance(0.3):
            self.topic = self.say("topic.new", **self.indefinites(reference.selection.stated))
        elif order in DIRECTIONS and reference.selection == Selection(order=order, singular=True):
            self.topic = self.say("topic.place", x=reference.text, **self.place_words(order))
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
        if not stated:
            raise NotNowError
        selection = Selection(stated, order="recent", singular=True)
        found = members(world.choose(selection, world.known_as(stated), 0))
        source = max(world.known_since[found[0], column] for column in stated) if found else None
        description = self.describe(stated, head="one" if self.chance(0.15) else None)
        return Reference(self.say("refer.earlier", d=description), selection, source=source)

    def _negated(self, without: str | None) -> Reference:
        """ "The cube that isn't red"."""
        slot = self.one_of(self.world.present)
        stated = self.traits(slot, self.rng.choice((0, 1, 1, 2)), without)
        rival = self.one_of(self.world.matching(stated) & ~(1 << slot))
        denied = self.traits(rival, 1)
        if self.world.having[denied[0]] >> slot & 1:
            raise NotNowError
        description = self.describe(stated, head=self.rng.choice((None, "one")))
        text = self.say("refer.negated", d=description, p=self.predicate(denied), v=self.word(denied[0]))
        return Reference(text, Selection(stated, denied, singular=True))

    def _clash(self, column: int, other: int) -> bool:
        return self.domain.values[column][0] == self.domain.values[other][0]

    def _direct(self, without: str | None) -> Reference:
        world = self.world
        among = world.present & (world.group if world.group.bit_count() > 1 and self.chance(0.3) else -1)
        among = among & world.focus or among if self.chance(0.1) else among
        stated = self.telling_traits(among, without)
        description = self.describe(stated, head="one" if self.chance(0.35) else None)
        text = self.say("refer.direct", d=description)
        order = "familiar_one" if description.endswith(" one") else "familiar"
        if len(stated) == 1 and not self.is_noun(stated[0]) and self.chance(0.06):
            text, order = f"the {self.word(stated[0])}", "familiar_one"
        elif len(stated) == 2 and self.is_noun(stated[1]) and self.chance(0.08):
            kind, order = self.describe(stated[1:], many=True), "familiar"
            text = self.say("refer.one_of", v=self.word(stated[0]), ds=kind)
            if not self._it_is_taken and self.chance(0.5):
                self._it_is_taken = True  # a sentence has one topic
                self.topic, text = self.say("topic.among", ds=kind), f"the {self.word(stated[0])} one"
        elif stated and self.chance(0.04):
            head = "one" if self.chance(0.4) else None
            description = self.describe(stated[1:], head=head)
            text = self.say("refer.with_clause", d=description, p=self.predicate(stated[:1]))
            order = "familiar_one" if description.endswith("one") else "familiar"
        return Reference(text, Selection(stated, order=order, singular=True))

    def _other(self, without: str | None) -> Reference:
        world = self.world
        if self.several().bit_count() == 2 and self.chance(0.6):
            selection = Selection(scope="several", order="recent", rank=OTHERS, singular=True)
            return Reference(self.say("refer.other_one"), selection, source=world.turn - 1)
        stated = self.traits(self.one_of(world.focus & world.present), self.rng.choice((1, 1, 2)), without)
        if not stated:
            raise NotNowError
        selection = Selection(stated, order="recent", rank=OTHERS, singular=True)
        description = self.describe(stated, head="one" if self.chance(0.3) else None)
        return Reference(self.say("refer.other", d=description), selection, source=world.turn - 1)

    def several(self) -> ObjectSet:
        """What "they" or "those two" would mean."""
        return self.world.candidates(Selection(scope="several"), [])

    def _one_of_them(self, without: str | None) -> Reference:
        """ "The bigger of the two", "the leftmost of them"."""
        several = self.several()
        if several.bit_count() < 2:
            raise NotNowError
        them = self.say("refer.of_them", n=self.number(several.bit_count()))
        selection = Selection(scope="several", singular=True)
        if self.chance(0.5):
            order = self.rng.choice((*DIRECTIONS, "central"))
            text = self.say("refer.extreme_of", them=them, **self.place_words(order))
            return Reference(text, replace(selection, order=order), source=self.world.turn - 1)
        stated = self.telling_traits(several, without)
        description = self.describe(stated, head="one").removesuffix(self.rng.choice(("one", "-")))
        text = self.say("refer.described_of", d=description, them=them)
        return Reference(text, replace(selection, stated=stated), source=self.world.turn - 1)

    def _by_place(self, without: str | None) -> Reference:
        order = self.rng.choice((*DIRECTIONS, *DIRECTIONS, "central"))
        stated = self._optional_traits(self.world.present, without)
        slots = self.place_words(order)
        selection = Selection(stated, order=order, singular=True)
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
        if without and len(self.attributes) > 1 and self.chance(0.15):
            shared = self.rng.choice([name for name in self.attributes if name != without])
            names = {"x": landmark.text, "xs": landmark.possessive, "attr": self.attribute_name(shared)}
            where, selection = self.say("same.which", **names), Selection(link=Link("same", LANDMARK, shared))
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

    def meant_by(self, reference: Reference) -> int:
        """An object that fits. If none does, any: people ask about what is not there, too."""
        return self.one_of(self.resolve(reference) or self.world.present)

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
