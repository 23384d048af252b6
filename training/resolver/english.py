"""Putting a meaning into English, for any domain."""

from dataclasses import replace
from pathlib import Path
from random import Random

from models.domain import Domain
from models.resolver.layout import SIDES
from training.resolver.meanings import OPPOSITE, Link, Meaning, Thing
from training.wording import Grammar, mostly_first, plural

WORDING = Path(__file__).parent / "wording"
SLIP = 0.025  # how often a word comes out wrong at first, and is put right


class Speaker:
    def __init__(self, domain: Domain, grammar: Grammar, rng: Random) -> None:
        self.domain, self.grammar, self.rng = domain, grammar, rng

    def say(self, rule: str, **slots: str) -> str:
        return self.grammar.say(self.rng, rule, **slots)

    def describe(self, meaning: Meaning) -> str:
        """The description, with the ways of saying it that move its parts about."""
        target, chance = meaning.target, self.rng.random()
        noun = self.domain.noun or ""
        if chance < 0.09 and (target.values or target.place or meaning.links):
            return self._corrected(meaning)
        if chance < 0.15 and len(target.values) > 1:
            name = self.rng.choice(list(target.values))
            rest = self._plain(_without(meaning, name))
            return f"{rest} {self.say('afterthought', value=self._word(name, target.values[name]))}"
        if (
            chance < 0.18
            and noun in target.values
            and not meaning.links
            and target != Thing({noun: target.values[noun]})
        ):
            things = plural(self._word(noun, target.values[noun], head=True))
            return self.say("among", things=things, it=self._plain(_without(meaning, noun)))
        if chance < 0.21 and len(target.values) > 1 and meaning == Meaning(Thing(target.values)):
            words = [self._word(*pair) for pair in target.values.items()]
            return self.say("spelled_out", value=words[0], rest=" ".join(words[1:]))
        if chance > 0.86 and len(meaning.links) == 1:
            return self._landmark_first(meaning)
        if chance > 0.93 and target.place and not meaning.links and meaning.rank == 1:
            it = self.thing(replace(target, place=()))
            return self.say("link.first", link=self._place(target.place, "after"), it=it)
        if chance > 0.85 and len(target.excluded) == 1:
            [(name, values)] = target.excluded.items()
            if len(values) == 1:
                if target == Thing(target.values, target.excluded) and not meaning.links and chance > 0.92:
                    wrong = self.thing(Thing(target.values | {name: values[0]}))
                    return self.say("the_other", wrong=wrong)
                it = self._plain(replace(meaning, target=replace(target, excluded={})))
                return self.say("not_first", value=self._word(name, values[0]), it=it)
        return self._plain(meaning)

    def thing(self, thing: Thing, rank: int = 1, head: str = "", adjective: str = "") -> str:
        """A noun phrase. `head` and `adjective` are for words from outside the domain."""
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
        after += [self._exclusion(name, values) for name, values in thing.excluded.items()]
        if thing.place:
            first, last = self._placed(thing.place, rank)
            before.insert(0 if rng.random() < 0.85 else len(before), first)
            after.append(last)
        if not head and not (any(before) and rng.random() < 0.06):
            head = self.say("generic")
        return " ".join([self.say("the"), *before, head, *after])

    def _plain(self, meaning: Meaning) -> str:
        it = self.thing(meaning.target, meaning.rank)
        match meaning.links:
            case []:
                return it
            case [Link(relation=None, distance="near") as one, Link(relation=None, distance="near") as other]:
                links = self.say(
                    "link.between", first=self.thing(one.landmark), second=self.thing(other.landmark)
                )
            case [one, other]:
                links = self.say("link.both", first=self._link(one), second=self._link(other))
            case [Link(relation=str(side), distance=None) as one] if (
                side in SIDES and self.rng.random() < 0.07
            ):
                where = self.say(f"link.of_it.{OPPOSITE[side]}")
                if where.split()[-2:-1] != ["the"]:  # "with the ball on the left" places the ball
                    return f"{it} {self.say('link.inverse', landmark=self.thing(one.landmark), where=where)}"
                links = self._link(one)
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

    def _landmark_first(self, meaning: Meaning) -> str:
        [link] = meaning.links
        rule, it = f"link.of_it.{link.relation or link.distance}", self.thing(meaning.target, meaning.rank)
        if rule not in self.grammar:
            return self._plain(meaning)
        back_link = f"{self.say('link.just') if link.relation and link.distance else ''} {self.say(rule)}"
        landmark = self.thing(link.landmark)
        return self.say("link.fronted", it=it, link=self._link(link), landmark=landmark, back_link=back_link)

    def _corrected(self, meaning: Meaning) -> str:
        """The whole description with one part wrong, and then only that part again."""
        rng, target = self.rng, meaning.target
        if len(meaning.links) == 1 and (link := meaning.links[0]).relation in SIDES and rng.random() < 0.6:
            side = OPPOSITE[link.relation]
            wrong = replace(meaning, links=[replace(link, relation=side)])
            again = self.say(f"link.of_it.{link.relation}") if rng.random() < 0.6 else self._link(link)
            right = f"{self.say('the_one')} {again}"
        elif target.place and not meaning.links and rng.random() < 0.6:
            place = (rng.choice([side for side in SIDES if side != target.place[0]]),)
            wrong = replace(meaning, target=replace(target, place=place))
            right = self.thing(Thing(place=target.place), meaning.rank)
            if meaning.rank == 1 and rng.random() < 0.6:
                right = rng.choice(
                    [self._place(target.place, "after"), f"{self.say('the')} {' '.join(target.place)}"]
                )
        elif target.values:
            name = rng.choice(list(target.values))
            value = target.values[name]
            slip = self._other(name, value)
            wrong = replace(meaning, target=replace(target, values=target.values | {name: slip}))
            kept = {
                other: said for other, said in target.values.items() if other == name or rng.random() < 0.2
            }
            right = (
                self.thing(Thing(kept)) if meaning.links or rng.random() < 0.75 else self._word(name, value)
            )
            if rng.random() < 0.1:
                right = f"not {self._word(name, slip)} {right}"
        else:
            return self._plain(meaning)
        return f"{self._plain(wrong)} {self.say('repair')} {right}"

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
        if place[0] in SIDES and self.rng.random() < SLIP:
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
        article = "the" * (self.rng.random() < 0.4)
        return f"{self._word(name, self._other(name, value), head)} {self.say('repair')} {article} {word}"

    def _word(self, name: str, value: str, head: bool = False) -> str:
        attribute = self.domain.attributes[name]
        adjectives = () if head else attribute.adjectives.get(value, ())
        return mostly_first(self.rng, [*adjectives, value, *attribute.values[value]])

    def _other(self, name: str, value: str) -> str:
        return self.rng.choice([other for other in self.domain.attributes[name].values if other != value])


def _without(meaning: Meaning, name: str) -> Meaning:
    values = {other: value for other, value in meaning.target.values.items() if other != name}
    return replace(meaning, target=replace(meaning.target, values=values))
