"""Putting a meaning into English, for any domain."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random

from deixis.models.domain import Domain
from deixis.models.resolver.layout import SIDES
from deixis.training.resolver.meanings import OPPOSITE, Link, Meaning, Thing
from deixis.training.wording import Grammar, mostly_first, plural

WORDING = Path(__file__).parent / "wording"
SLIP = 0.025  # how often a word comes out wrong at first, and is put right


class Speaker:
    def __init__(self, domain: Domain, grammar: Grammar, rng: Random) -> None:
        self.domain, self.grammar, self.rng = domain, grammar, rng

    def say(self, rule: str, **slots: str) -> str:
        return self.grammar.say(self.rng, rule, **slots)

    def describe(self, meaning: Meaning) -> str:
        """Plainly, or in one of the ways that move the parts about, if that suits the meaning."""
        ways: dict[Callable[[Meaning], str | None], int] = {
            self.plain: 24,
            self._corrected: 13,
            self._contrasted: 4,
            self._afterthought: 6,
            self._among: 7,
            self._spelled_out: 4,
            self._landmark_first: 12,
            self._place_first: 7,
            self._superlative_apart: 12,
            self._exclusion_apart: 14,
        }
        [way] = self.rng.choices(list(ways), list(ways.values()))
        return way(meaning) or self.plain(meaning)

    def thing(self, thing: Thing, rank: int = 1, head: str = "", adjective: str = "") -> str:
        """A noun phrase. `head` and `adjective` are for words that name no value."""
        rng, before, after = self.rng, [adjective], []
        for name, attribute in self.domain.attributes.items():
            if (value := thing.values.get(name)) is None:
                continue
            if attribute.noun and rng.random() < 0.88:
                head = head or self._slip(name, value, head=True)
            elif rng.random() < 0.08:
                called = mostly_first(rng, [name, *attribute.synonyms])
                after.append(self.say("after", value=self._slip(name, value), name=called))
            else:
                before.append(self._slip(name, value) + (f" {self.say('suffix')}" * (rng.random() < 0.04)))
        if rng.random() < 0.15:
            rng.shuffle(before)
        if rng.random() < 0.04:
            before.insert(rng.randrange(len(before) + 1), self.say("decoration"))
        for name, values in thing.excluded.items():
            if len(values) == 1 and rng.random() < 0.1:
                before.append(f"non {self._word(name, values[0])}")
            else:
                after.append(self._exclusion(name, values))
        if thing.place:
            first, last = self._placed(thing.place, rank)
            before.insert(0 if rng.random() < 0.85 else len(before), first)
            after.append(last)
        if not (head or any(before)) and rng.random() < 0.12:
            return " ".join([self.say("whatever"), *after])
        if thing.place and any(before) and not thing.values and rng.random() < 0.15:
            return " ".join([*before, head, *after])
        if not head and not (any(before) and rng.random() < (0.2 if thing.place else 0.06)):
            head = self.say("generic")
        return " ".join([self.say("the"), *before, head, *after])

    def plain(self, meaning: Meaning) -> str:
        it = self.thing(meaning.target, meaning.rank)
        match meaning.links:
            case []:
                return it
            case [Link(pair=True) as one]:
                links = self.say("link.amid", things=self.things(one.landmark.values))
            case [Link(relation=None, distance="near") as one, Link(relation=None, distance="near") as other]:
                first, second = self.thing(one.landmark), self.thing(other.landmark)
                links = self.say("link.between", first=first, second=second)
            case [one, other]:
                links = self.say("link.both", first=self._link(one), second=self._link(other))
            case [Link(relation=str(side), distance=None) as one] if (
                side in SIDES and self.rng.random() < 0.12
            ):
                where, landmark = self.say(f"link.seen_from.{OPPOSITE[side]}"), self.thing(one.landmark)
                stranded = self.say(f"link.{OPPOSITE[side]}", side=OPPOSITE[side], landmark="")
                return f"{it} {self.say('link.inverse', landmark=landmark, where=where, stranded=stranded)}"
            case _:
                links = self._link(meaning.links[0])
        return f"{it} {self.say('sits')} {links}"

    def _link(self, link: Link) -> str:
        landmark = self.thing(link.landmark)
        if link.relation is None:
            return self.say(f"link.{link.distance}", landmark=landmark)
        if link.relation not in SIDES:
            name = link.relation.removeprefix("same ")
            called = mostly_first(self.rng, [name, *self.domain.attributes[name].synonyms])
            return self.say("link.same", landmark=landmark, name=called)
        said = self.say(f"link.{link.relation}", side=link.relation, landmark=landmark)
        if self.rng.random() < 2 * SLIP:
            wrong = self.rng.choice([side for side in SIDES if side != link.relation])
            said = f"{self.say(f'link.{wrong}', side=wrong, landmark='')} {self.say('repair')} {said}"
        return f"{self.say('link.just')} {said}" if link.distance else said

    def _afterthought(self, meaning: Meaning) -> str | None:
        values = meaning.target.values
        if len(values) < 2 - bool(meaning.target.place):
            return None
        name = self.rng.choice(list(values))
        late = self.say("afterthought", value=self._word(name, values[name]))
        return f"{self.plain(_without(meaning, name))} {late}"

    def _among(self, meaning: Meaning) -> str | None:
        """As in "the smaller of the two red cubes"."""
        values = meaning.target.values
        shared = {
            name: values[name] for name in values if name == self.domain.noun or self.rng.random() < 0.5
        }
        rest = _without(meaning, *shared)
        if not shared or rest == Meaning(Thing()):
            return None
        it = self.plain(rest)
        if self.rng.random() < 0.6:
            it = it.strip().removesuffix(" one").removesuffix(" thing")
        return self.say("among_first" if meaning.links else "among", things=self.things(shared), it=it)

    def _spelled_out(self, meaning: Meaning) -> str | None:
        values = meaning.target.values
        if not values or meaning != Meaning(Thing(values)):
            return None
        first, *rest = (self._word(*pair) for pair in values.items())
        return self.say("spelled_out" if rest else "single", value=first, rest=" ".join(rest))

    def _landmark_first(self, meaning: Meaning) -> str | None:
        if len(meaning.links) != 1 or (link := meaning.links[0]).pair:
            return None
        if (rule := f"link.of_it.{link.relation or link.distance}") not in self.grammar:
            return None
        it, landmark = self.thing(meaning.target, meaning.rank), self.thing(link.landmark)
        back_link = f"{self.say('link.just') if link.relation and link.distance else ''} {self.say(rule)}"
        return self.say("link.fronted", it=it, link=self._link(link), landmark=landmark, back_link=back_link)

    def _place_first(self, meaning: Meaning) -> str | None:
        target = meaning.target
        if not target.place or meaning != Meaning(target):
            return None
        it = self.thing(replace(target, place=()))
        return self.say("link.first", link=self._place(target.place, "after"), it=it)

    def _superlative_apart(self, meaning: Meaning) -> str | None:
        """As in "the closest cube to the ball" and "the furthest one to the left"."""
        match meaning:
            case Meaning(Thing(place=()), [Link(landmark, None, str(way), pair=False)]):
                mark = self.thing(landmark)
            case Meaning(Thing(place=(way,)), []):
                mark = ""
            case _:
                return None
        ordinal = self.say(f"rank.{meaning.rank}") if meaning.rank > 1 else ""
        frame = self.say(f"apart.{way}", side=way, landmark=mark, noun="*")
        before, after = frame.split("*")
        return f"{self.thing(replace(meaning.target, place=()), adjective=f'{ordinal} {before}')} {after}"

    def _exclusion_apart(self, meaning: Meaning) -> str | None:
        target = meaning.target
        excluded = [(name, value) for name, values in target.excluded.items() for value in values]
        if len(excluded) != 1:
            return None
        [(name, value)] = excluded
        if self.rng.random() < 0.5:
            return self.say("the_other", wrong=self.thing(Thing(target.values | {name: value})))
        it = self.plain(replace(meaning, target=replace(target, excluded={})))
        return self.say("not_first", value=self._word(name, value), it=it)

    def _corrected(self, meaning: Meaning) -> str | None:
        """The whole description with one part wrong, and then only that part again."""
        if not (mistake := self._mistake(meaning)):
            return None
        return f"{self.plain(mistake[0])} {self.say('repair')} {mistake[1]}"

    def _contrasted(self, meaning: Meaning) -> str | None:
        """As in "not the big ball, the little one"."""
        if not (mistake := self._mistake(meaning)):
            return None
        return self.say("contrast", wrong=self.plain(mistake[0]), it=mistake[1])

    def _mistake(self, meaning: Meaning) -> tuple[Meaning, str] | None:
        """The meaning with one part wrong, and the words that put that part right."""
        rng, target = self.rng, meaning.target
        if len(meaning.links) == 1 and not (link := meaning.links[0]).pair:
            if link.relation in SIDES and rng.random() < 0.5:
                again = self.say(f"link.of_it.{link.relation}") if rng.random() < 0.6 else self._link(link)
                wrong = replace(link, relation=OPPOSITE[link.relation])
                return replace(meaning, links=[wrong]), f"{self.say('the_one')} {again}"
            if link.landmark.values and rng.random() < 0.7:
                # What is put right last is taken for the landmark, if it repeats the landmark's other words.
                wrong = replace(link, landmark=self._misnamed(link.landmark)[1])
                whole = len(link.landmark.values) > 1 and rng.random() < 0.6
                return replace(meaning, links=[wrong]), self.thing(link.landmark) if whole else self._link(
                    link
                )
        if target.place and not meaning.links and rng.random() < 0.6:
            if meaning.rank > 1 and rng.random() < 0.5:
                rank = rng.choice([rank for rank in (1, 2, 3, 4) if rank != meaning.rank])
                return replace(
                    meaning, rank=rank
                ), f"the {self.say(f'rank.{meaning.rank}')} {self.say('one')}"
            place = (rng.choice([side for side in SIDES if side != target.place[0]]),)
            right = self.thing(Thing(place=target.place), meaning.rank)
            if meaning.rank == 1 and rng.random() < 0.5:
                bare = f"{self.say('the')} {' '.join(target.place)}"
                right = rng.choice([self._place(target.place, "after"), bare])
            return replace(meaning, target=replace(target, place=place)), right
        if not target.values:
            return None
        name, slipped = self._misnamed(target)
        if any(name in link.landmark.values for link in meaning.links):
            return None  # it would be taken for the landmark's
        kept = {
            other: value for other, value in target.values.items() if other == name or rng.random() < 0.25
        }
        whole = bool(meaning.links) or rng.random() < 0.75
        right = self.thing(Thing(kept)) if whole else self._word(name, target.values[name])
        if rng.random() < 0.12:
            right = self.say("denial", wrong=self._word(name, slipped.values[name]), it=right)
        return replace(meaning, target=slipped), right

    def _misnamed(self, thing: Thing) -> tuple[str, Thing]:
        name = self.rng.choice(list(thing.values))
        return name, replace(thing, values=thing.values | {name: self._other(name, thing.values[name])})

    def things(self, values: dict[str, str]) -> str:
        """A plural, without its article."""
        noun = self.domain.noun or ""
        head = plural(self._word(noun, values[noun], head=True)) if noun in values else self.say("generics")
        return " ".join([*(self._word(name, values[name]) for name in values if name != noun), head])

    def _placed(self, place: tuple[str, ...], rank: int) -> tuple[str, str]:
        """What goes before the adjectives, and what after the noun."""
        rng, side = self.rng, place[0]
        if rank > 1 or (len(place) == 1 and side in SIDES and rng.random() < 0.04):
            ordinal, start = self.say(f"rank.{rank}"), self.say("rank.from", side=side)
            if rank > 1 and rng.random() < 0.25:
                superlative = f"{ordinal} {self.say(f'rank.{side}', side=side)}"
                to_me = f"to {self.say('me')}" if side == "front" else ""
                return rng.choice([(superlative, ""), (superlative, to_me), ("", f"{superlative} {to_me}")])
            return (ordinal, start) if rng.random() < 0.7 else ("", f"{self.say('sits')} {ordinal} {start}")
        if rng.random() < 0.33:
            return self._place(place, "before"), ""
        return "", f"{self.say('sits')} {self._place(place, 'after')}"

    def _place(self, place: tuple[str, ...], position: str) -> str:
        if len(place) == 2:
            return self.say(
                f"place.corner.{position}", side=place[0], depth=self.say(f"place.{place[1]}.depth")
            )
        said = self.say(f"place.{place[0]}.{position}", side=place[0])
        if place[0] in SIDES and self.rng.random() < 2 * SLIP:
            wrong = OPPOSITE[place[0]]
            return f"{self.say(f'place.{wrong}.{position}', side=wrong)} {self.say('repair')} {said}"
        return said

    def _exclusion(self, name: str, values: list[str]) -> str:
        words = [self._word(name, value) for value in values]
        return self.say("neither" if words[1:] else "without", value=words[0], other=words[-1])

    def _slip(self, name: str, value: str, head: bool = False) -> str:
        word = self._word(name, value, head)
        if self.rng.random() > SLIP:
            return word
        for _ in range(self.rng.choice((1, 1, 1, 1, 1, 2))):
            word = self.say("slip", wrong=self._word(name, self._other(name, value), head), it=word)
        return word

    def _word(self, name: str, value: str, head: bool = False) -> str:
        attribute = self.domain.attributes[name]
        adjectives = () if head else attribute.adjectives.get(value, ())
        return mostly_first(self.rng, [*adjectives, value, *attribute.values[value]])

    def _other(self, name: str, value: str) -> str:
        return self.rng.choice([other for other in self.domain.attributes[name].values if other != value])


def _without(meaning: Meaning, *names: str) -> Meaning:
    values = {name: value for name, value in meaning.target.values.items() if name not in names}
    return replace(meaning, target=replace(meaning.target, values=values))
