"""Endless English descriptions of random scenes, from a domain file alone."""

from collections.abc import Iterator
from itertools import islice
from random import Random

from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.scene import encode_objects
from deixis.models.text import split_words
from deixis.training.resolver.english import WORDING, Speaker
from deixis.training.resolver.examples import Example
from deixis.training.resolver.meanings import Meaning, Object, Thing, random_meaning
from deixis.training.resolver.noise import chatter, idle_words, recognise, stumble
from deixis.training.scenes import Objects, as_seen_unsurely, random_objects
from deixis.training.wording import Grammar, common_words, mistype, plural

CHATTER, FOREIGN, REMOVED = 0.13, 0.06, 0.17  # shares of the three ways to fit nothing
NOT_ONE, JOINED = 0.115, 0.055  # shares that ask for a group or for nothing, and for two objects or three
VAGUE = 0.07  # the share that says too little
PER_SCENE = 6
KNOWN_COMMON_WORDS = 600


class EnglishGenerator:
    """With `noisy` off, scenes are certain, descriptions have one reading, and no word is misheard."""

    def __init__(self, domain: Domain, noisy: bool = True) -> None:
        if domain.features:
            raise SetupError(f"{domain.name} has features, which no generator can describe: give --data")
        self.domain, self.noisy = domain, noisy
        self.grammar = Grammar(WORDING / "english.toml")
        phrases = [word for name, value in domain.values for word in domain.attributes[name].words(value)]
        self.value_words = sorted(set(split_words(" ".join(phrases))))
        self._own_words = {*self.value_words, *split_words(" ".join(domain.attribute_by_word))}
        meaningful = self._own_words | self.grammar.words(
            without=("chatter", "remark", "person", "topic", "doing", "when", "quality")
        )
        self._idle_words = [word for word in common_words() if word not in meaningful]
        pointing = self._own_words | set(self.grammar.say(Random(0), "pointing").split())
        self._small_talk = [word for word in common_words() if word not in pointing]

    def words(self) -> set[str]:
        """The words that a model trained on these descriptions knows."""
        noun = self.domain.attributes.get(self.domain.noun or "")
        plurals = split_words(" ".join(map(plural, noun.value_by_word if noun else ())))
        return (
            self._own_words | self.grammar.words() | set(plurals) | set(self._idle_words[:KNOWN_COMMON_WORDS])
        )

    def draw(self, rng: Random, count: int) -> list[Example]:
        return list(islice(self._examples(Speaker(self.domain, self.grammar, rng)), count))

    def _examples(self, speaker: Speaker) -> Iterator[Example]:
        rng = speaker.rng
        # A batch costs the square of its largest scene, so most have no large one.
        largest = rng.choice((7, 8, 10, 10, 16)) if self.noisy else 16
        while True:
            size = rng.randint(1, largest) if rng.random() < 0.4 else rng.randint(4, min(largest, 10))
            objects = random_objects(rng, self.domain, size, ties=rng.random() < 0.15)
            seen = (
                as_seen_unsurely(rng, self.domain, objects) if self.noisy and rng.random() < 0.1 else objects
            )
            scene = encode_objects(seen, self.domain)
            for _ in range(PER_SCENE):
                text, meaning, target = self._utterance(speaker, objects)
                words, confidences = self._speak(speaker, text)
                if not words:
                    continue
                if meaning is None or target is None:
                    yield Example(words, scene, None, confidences)
                    continue
                conditions = meaning.conditions(self.domain)
                if rng.random() < REMOVED and (rest := self._remove(rng, meaning, objects)):
                    left = [entry for entry, true in zip(seen, objects, strict=True) if true in rest]
                    yield Example(words, encode_objects(left, self.domain), None, confidences, conditions)
                elif self.noisy or meaning.has_one_reading(objects):
                    # Only sure attributes tie exactly. Of two objects in one place, one is a little ahead.
                    is_exact = seen is objects and not (meaning.links or meaning.target.place)
                    fitting = meaning.referents(objects) if is_exact else []
                    ties = [int(entry["id"]) for entry in fitting if entry is not target]
                    yield Example(words, scene, int(target["id"]), confidences, conditions, ties)

    def _utterance(self, speaker: Speaker, objects: Objects) -> tuple[str, Meaning | None, Object | None]:
        rng, chance = speaker.rng, speaker.rng.random()
        if chance < CHATTER:
            parts = [
                chatter(rng, speaker.say("chatter"), self._small_talk)
                for _ in range(rng.choice((1, 1, 1, 2)))
            ]
            return " ".join(parts), None, None
        meaning, target = random_meaning(rng, self.domain, objects)
        if chance < CHATTER + FOREIGN:
            return speaker.say("request", it=self._foreign(speaker, meaning.target)), None, None
        if chance < CHATTER + FOREIGN + NOT_ONE:
            return self._not_one(speaker, meaning, objects), None, None
        if chance < CHATTER + FOREIGN + NOT_ONE + JOINED:
            return self._joined(speaker, objects), None, None
        if rng.random() < VAGUE:
            meaning = self._brief(rng, target)
        if rng.random() < 0.07 and len(objects) > 1:
            wrong = speaker.plain(
                random_meaning(rng, self.domain, [o for o in objects if o is not target])[0]
            )
            broken_off = " ".join(wrong.split()[: rng.randint(2, 9)])
            it = speaker.say("restart", wrong=broken_off, it=speaker.plain(meaning))
        else:
            it = speaker.describe(meaning)
        if rng.random() < 0.15:
            it = " ".join(rng.choice([(self._idle(rng, 5), it)] * 2 + [(it, self._idle(rng, 4))]))
        return speaker.say("request", it=it), meaning, target

    def _not_one(self, speaker: Speaker, meaning: Meaning, objects: Objects) -> str:
        """A request for several objects, or to leave one alone, or a remark with an attribute in it."""
        rng, chance, it = speaker.rng, speaker.rng.random(), speaker.plain(meaning)
        if chance < 0.48:
            return speaker.say("forbidden", it=it, idle=self._idle(rng, 1))
        if chance < 0.7:
            return speaker.say("remark", value=rng.choice(self.value_words), idle=self._idle(rng, 1))
        other = speaker.plain(random_meaning(rng, self.domain, objects)[0])
        things = speaker.things(meaning.target.values)
        return speaker.say("request", it=speaker.say("several", things=things, other=other))

    def _joined(self, speaker: Speaker, objects: Objects) -> str:
        """As in "the red cube and the ball". Most parts are brief, as those are the most like a repair."""
        rng = speaker.rng
        it, other, third = (
            speaker.plain(
                self._brief(rng, rng.choice(objects))
                if rng.random() < 0.65
                else random_meaning(rng, self.domain, objects)[0]
            )
            for _ in range(3)
        )
        value, idle = rng.choice(self.value_words), self._idle(rng, 1)
        joined = speaker.say("joined", it=it, other=other, third=third, value=value, idle=idle)
        return speaker.say("request", it=joined)

    def _brief(self, rng: Random, entry: Object) -> Meaning:
        """One or two of an object's attributes, whether or not they single it out."""
        names = list(self.domain.attributes)
        named = rng.sample(names, rng.randint(1, min(2, len(names))))
        return Meaning(Thing({name: entry[name] for name in named}))

    def _foreign(self, speaker: Speaker, thing: Thing) -> str:
        """A description with a noun or an adjective that nothing in the domain has."""
        rng = speaker.rng
        part = "noun" if rng.random() < 0.7 else "adjective"
        word = speaker.say(f"foreign.{part}")
        if word in self._own_words or (part == "noun" and rng.random() < 0.4):
            part, word = "noun", rng.choice(self._idle_words)
        values = {name: value for name, value in thing.values.items() if rng.random() < 0.5}
        if part == "adjective":
            return speaker.thing(Thing(values, place=thing.place), adjective=word)
        values.pop(self.domain.noun or "", None)
        return speaker.thing(Thing(values, place=thing.place), head=word)

    def _idle(self, rng: Random, most: int) -> str:
        return idle_words(rng, self._idle_words, most)

    def _remove(self, rng: Random, meaning: Meaning, objects: Objects) -> Objects:
        """The scene without the target's look-alikes, or a landmark's; empty if something would still fit."""
        thing = rng.choice([meaning.target] * 3 + [link.landmark for link in meaning.links])
        gone = meaning.referents(objects) if rng.random() < 0.3 else list(filter(thing.fits, objects))
        rest = [entry for entry in objects if entry not in gone]
        return [] if meaning.referents(rest) else rest

    def _speak(self, speaker: Speaker, text: str) -> tuple[list[str], list[float] | None]:
        rng, words = speaker.rng, split_words(text)
        if rng.random() < 0.25:
            words = stumble(rng, words, [speaker.say("filler"), speaker.say("filler")], rate=0.08)
        if not self.noisy:
            return words, None
        if rng.random() < 0.25:
            words = [heard for word in words for heard in self._mishear(speaker, word)]
        if rng.random() < 0.25:
            return recognise(
                rng, words, [rng.choice(self.value_words), self._idle(rng, 1), self._idle(rng, 1)]
            )
        return words, None

    def _mishear(self, speaker: Speaker, word: str) -> list[str]:
        rng, chance = speaker.rng, speaker.rng.random()
        if chance < 0.04:
            return [mistype(rng, word)]
        if chance < 0.08:
            return [self._idle(rng, 1), word]
        if chance < 0.2 and f"misheard.{word}" in self.grammar:
            heard = speaker.say(f"misheard.{word}")
            return [word if heard in self._own_words else heard]
        return [] if chance > 0.85 and word in ("the", "of", "to", "is") else [word]
