"""Whole dialogs about random scenes of a domain, with the truth at every step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from models.domain import Domain
from models.text import split_words
from training.dialog import captions, counting, follow_ups, questions
from training.dialog.answering import Outcome, remember, work_out
from training.dialog.lexicon import generated_words
from training.dialog.meaning import Meaning
from training.dialog.questions import Said
from training.dialog.speaker import ENGLISH, STRANGE, NotNowError, Speaker
from training.dialog.world import ObjectSet, World, members
from training.scenes import Objects, as_seen_unsurely, random_objects
from training.wording import common_words, mistype

CAPTIONS = {
    captions.two_neighbours: 45,
    captions.one_object: 18,
    captions.object_at_an_end: 20,
    captions.several_objects: 13,
    captions.nothing_in_particular: 4,
}
QUESTIONS = {
    questions.ask_value: 19,
    questions.ask_neighbour: 11,
    questions.ask_what_is_at: 1,
    questions.ask_either_or: 3,
    questions.ask_which_of_two: 1,
    questions.verify_value: 6,
    questions.verify_place: 4.5,
    questions.verify_likeness: 3.5,
    questions.verify_only: 0.5,
    questions.ask_side: 1.3,
    questions.ask_outside: 4,
    counting.count_described: 10,
    counting.count_either: 0.8,
    counting.count_all: 2,
    counting.count_others: 3.5,
    counting.count_besides: 0.6,
    counting.count_placed: 10,
    counting.count_alike: 8,
    counting.count_in_group: 12,
    counting.count_bare: 0.7,
    counting.ask_of_several: 3.5,
    counting.compare_counts: 1.3,
    counting.compare_with_number: 1.3,
}
FOLLOW_UPS = {
    follow_ups.another_attribute: 9,
    follow_ups.another_subject: 15,
    follow_ups.another_direction: 16,
    follow_ups.another_description: 12,
}
DETERMINERS = ("the", "a", "an", "any", "that")  # a strange word in their place would read as a description
FOREIGN = ("de", "es", "fr", "it", "nl", "pl", "pt", "ru", "sv", "tr")


@dataclass(frozen=True, slots=True)
class Memory:
    """What the object memory should hold after a turn."""

    known: tuple[ObjectSet, ...]
    marks: tuple[ObjectSet, ObjectSet, ObjectSet, ObjectSet]  # touched, focus, group, anchor
    recency: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Turn:
    text: str
    kind: str
    meaning: Meaning
    outcome: Outcome
    distances: tuple[int, ...]
    """For each step, how many stored turns back it leans, or 0."""
    objects: Objects
    """Every slot as the model is shown it. The same list until the scene changes."""
    present: ObjectSet
    memory: Memory

    @property
    def is_caption(self) -> bool:
        return self.meaning.operation in ("state", "hint")

    @property
    def scene(self) -> Objects:
        return [self.objects[slot] for slot in members(self.present)]


class Generator:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        known = set(generated_words(domain))
        self.strange_words = [word for word in common_words() if word not in known]
        self.light_words = set(ENGLISH.say(Random(), "noise.light").split())

    def dialog(self, rng: Random, objects: int, turns: int, unsure: bool = False) -> list[Turn]:
        """`turns` counts the caption and declined questions too."""
        ties, changing = rng.random() < 0.2, rng.random() < 0.2
        truth = random_objects(rng, self.domain, objects, ties)
        present = (1 << objects - (changing and objects > 1)) - 1
        world = World(self.domain, truth, present)
        speaker = Speaker(rng, world)
        shown = as_seen_unsurely(rng, self.domain, truth) if unsure else truth
        dialog: list[Turn] = []
        last: Meaning | None = None
        while len(dialog) < turns:
            if dialog and changing and not unsure and rng.random() < 0.2:
                world.arrange(*self._changed(rng, world, ties))
                shown = list(world.objects)
            moves: dict[Callable[[Speaker], Said], float]
            if not dialog and rng.random() < 0.6:
                moves = dict(CAPTIONS.items())
            else:
                moves = {partial(move, last=last): weight for move, weight in FOLLOW_UPS.items()} | QUESTIONS
            kind, said, outcome = self._draw(speaker, moves)
            distances = tuple(0 if s is None or s < 0 else world.turn - s for s in said.sources)
            if not outcome.declined:
                remember(world, said.meaning, outcome)
                last = said.meaning
            marks = world.touched, world.focus, world.group, world.anchor
            memory = Memory(tuple(world.known), marks, tuple(world.recency))
            text = self._as_typed(rng, said.text, outcome.answer == "out_of_domain")
            dialog.append(Turn(text, kind, said.meaning, outcome, distances, shown, world.present, memory))
        return dialog

    def _draw(
        self, speaker: Speaker, moves: dict[Callable[[Speaker], Said], float]
    ) -> tuple[str, Said, Outcome]:
        options, weights = list(moves), list(moves.values())
        while True:
            (move,) = speaker.rng.choices(options, weights)
            speaker.start_sentence(strange=move not in CAPTIONS and speaker.chance(0.03))
            try:
                said = move(speaker)
            except NotNowError:
                continue
            if speaker.topic:
                said = replace(said, text=f"{speaker.topic}. {said.text}")
            if STRANGE in said.text and move not in CAPTIONS:
                said = Said(said.text, Meaning("outside"))
            outcome = work_out(speaker.world, said.meaning)
            # Random references miss or blur far more often than people's do.
            if outcome.answer not in ("no_referent", "ambiguous") or speaker.chance(0.35):
                return getattr(move, "func", move).__name__, said, outcome

    def _changed(self, rng: Random, world: World, ties: bool) -> tuple[Objects, ObjectSet]:
        """Everything moves, or one object comes, goes or has an attribute changed."""
        objects, slot = list(world.objects), rng.randrange(len(world.objects))
        fresh = random_objects(rng, self.domain, len(objects), ties)
        match rng.choice(("move", "toggle", "toggle", "alter")):
            case "move":
                objects = [
                    old | {"x": new["x"], "y": new["y"]} for old, new in zip(objects, fresh, strict=True)
                ]
            case "alter":
                name = rng.choice(list(self.domain.attributes))
                objects[slot] = objects[slot] | {name: fresh[slot][name]}
            case _:
                slot = rng.choice((slot, len(objects) - 1, *members(world.focus)[:1]))
                return objects, world.present ^ 1 << slot
        return objects, world.present

    def _as_typed(self, rng: Random, text: str, outside: bool) -> str:
        """Add what people add, drop what they drop, and now and then use a word that the grammar lacks."""
        if outside and rng.random() < 0.08:
            return " ".join(rng.choices(common_words(rng.choice(FOREIGN), 1500), k=rng.randint(2, 9)))
        while STRANGE in text:
            text = text.replace(STRANGE, rng.choice(self.strange_words), 1)
        if rng.random() < 0.45:
            return text
        words = []
        for word in split_words(text):
            roll = rng.random()
            if word in self.light_words and roll < 0.06:
                words += [rng.choice(self.strange_words)] * (roll < 0.02 and word not in DETERMINERS)
            elif word == "its" and roll < 0.15:
                words.append("it's")
            elif roll > 0.98:
                words.append(mistype(rng, word) if len(word) > 3 else word)
            elif roll > 0.965:
                words += (word, ENGLISH.say(rng, "noise.filler") if roll > 0.969 else word)
            else:
                words.append(word)
        for rule, at, rate in (
            ("noise.opening", 0, 0.3),
            ("noise.opening", 0, 0.05),
            ("noise.closing", len(words) + 2, 0.15),
        ):
            if rng.random() < rate:
                aside = ENGLISH.say(rng, rule)
                if rng.random() < 0.15:
                    aside = " ".join(
                        [*rng.choices(self.strange_words, k=rng.randint(1, 2)), aside][
                            :: 1 if at == 0 else -1
                        ]
                    )
                words.insert(at, aside)
        return " ".join(words) or text
