"""Whole dialogs about random scenes of a domain, with the truth at every step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from deixis.models.domain import Domain
from deixis.training.dialog import captions, counting, follow_ups, groups, questions
from deixis.training.dialog.answering import COMPARISONS, Outcome, remember, work_out
from deixis.training.dialog.describer import STRANGE, NotNowError
from deixis.training.dialog.meaning import Meaning
from deixis.training.dialog.questions import Said
from deixis.training.dialog.speaker import Speaker
from deixis.training.dialog.typist import Typist
from deixis.training.dialog.world import ObjectSet, World, members
from deixis.training.scenes import Objects, as_seen_unsurely, random_objects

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
    questions.ask_either_or: 4,
    questions.verify_value: 8,
    questions.verify_place: 4.5,
    questions.verify_likeness: 4.5,
    questions.verify_only: 0.5,
    questions.ask_side: 1.3,
    questions.ask_outside: 4,
    counting.count_described: 10,
    counting.count_either: 0.8,
    counting.count_with_alternatives: 1.5,
    counting.count_except: 0.5,
    counting.count_neither: 0.4,
    counting.count_all: 3,
    counting.count_others: 3.5,
    counting.count_besides: 0.6,
    counting.count_placed: 10,
    counting.count_alike: 8,
    counting.count_in_group: 12,
    groups.ask_their_value: 1.5,
    groups.ask_of_their_values: 4,
    groups.verify_all: 3,
    groups.verify_both: 0.7,
    groups.verify_one_of_them: 1,
    groups.ask_which_of_two: 4,
    groups.compare_counts: 2,
    groups.compare_with_number: 1.8,
}
FOLLOW_UPS = {
    follow_ups.another_attribute: 9,
    follow_ups.another_subject: 15,
    follow_ups.another_direction: 16,
    follow_ups.another_description: 12,
    follow_ups.another_number: 25,
    follow_ups.count_bare: 1.8,
}
YES_OR_NO = ("exist", "verify", "most", "agree", "differ", "distinct", *COMPARISONS)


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
        self.typist = Typist(domain)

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
                moves = {partial(move, last=last): weight for move, weight in FOLLOW_UPS.items()}
                moves.update(QUESTIONS.items())
            kind, said, outcome = self._draw(speaker, moves)
            distances = tuple(0 if s is None or s < 0 else world.turn - s for s in said.sources)
            if not outcome.declined:
                remember(world, said.meaning, outcome)
                last = said.meaning
            marks = world.touched, world.focus, world.group, world.anchor
            memory = Memory(tuple(world.known), marks, tuple(world.recency))
            text = self.typist.type(rng, said.text, outcome.answer == "out_of_domain")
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
            if said.meaning.operation in YES_OR_NO and speaker.chance(0.04):
                said = replace(said, text=speaker.say("noise.yes_or_no", q=said.text))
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
