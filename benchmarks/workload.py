"""Dialogs and speech, with the replies that the bundles give them when run directly.

`open-en` keeps its readings of recent sentences, so a supply is endless and is never started afresh: by the
time that a dialog or a speech comes round again, it is new to the server.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from io import BytesIO
from itertools import cycle, groupby, islice
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import NamedTuple

from PIL import Image

from benchmarks.peers.sessions import Dialogs, Json, Listener
from deixis.coco import CATEGORIES
from deixis.models.domain import Domain
from deixis.service.web.status_routes import SAMPLES
from deixis.training.cam_mac.generator import Interview
from deixis.training.records import read_records
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.scenes import Objects, random_objects

TURNS, EVENTS = 10, 24  # of a dialog, and of a speech
DIALOGS, SPEECHES = 900, 320
MISHEARD, DOUBTED = 0.15, 0.25
LEAST_RIGHT = 0.85  # or the benchmark would time a model that declines
LABELS = [label for label in CATEGORIES.values() if label.isalpha() and label[-1] != "s"]
COLOURS = ["red", "green", "blue", "yellow", "white", "black", "brown", "gray", "pink"]
OPENINGS = ["", "", "please", "now", "could you", "can you please", "okay", "I want you to"]
VERBS = ["grab", "take", "pick up", "bring me", "get", "hand me", "fetch", "lift", "point at", "show me"]
CUPS = ["the cup", "the red cup", "that cup", "the red mug", "the mug", "that red cup"]
PLACES = ["", "on the left", "at the far left", "left of the laptop", "to the left of the blue laptop"]


class Dialog(NamedTuple):
    opening: Json
    questions: list[str]
    replies: list[Json]


class Speech(NamedTuple):
    start: Json
    events: list[Json]
    replies: list[Json]


class WrongAnswerError(Exception):
    pass


@cache
def dialogs(model: str = "open-en", turns: int = TURNS, count: int = DIALOGS) -> Iterator[Dialog]:
    """On 3 to 10 objects, as in CLEVR-Dialog, which every model can answer."""
    rng, clevr = Random(0), Domain.load("clevr")
    scenes = [random_objects(rng, clevr, rng.randint(3, 10)) for _ in range(count)]
    return cycle(_interviews(model, clevr, scenes, turns))


def everyday_dialogs(turns: int, count: int) -> list[Dialog]:
    """On ten of COCO's things, so that no two scenes have the same labels."""
    attributes = {"color": {"values": COLOURS}, "label": {"values": LABELS, "noun": True}}
    rng, domain = Random(0), Domain(name="things", attributes=attributes)
    return _interviews("open-en", domain, [random_objects(rng, domain, 10) for _ in range(count)], turns)


def _interviews(model: str, domain: Domain, scenes: list[Objects], turns: int) -> list[Dialog]:
    """A caption and its questions for each scene."""
    rng, direct, made, right = Random(0), Dialogs(model), [], 0
    for objects in scenes:
        interview = Interview(rng, domain, objects)
        opening = {"scene": {"objects": objects}, "caption": interview.caption().text, "model": model}
        [opened], asked = direct.answer([opening]), [interview.question() for _ in range(turns)]
        replies = [direct.answer([{"dialog": opened["id"], "question": turn.text}])[0] for turn in asked]
        right += sum(reply["answer"] == turn.answer for reply, turn in zip(replies, asked, strict=True))
        made.append(Dialog(opening, [turn.text for turn in asked], replies))
    if right < LEAST_RIGHT * len(made) * turns:
        raise WrongAnswerError(f"{model} answers only {right} of {len(made) * turns} as the generator does")
    return made


@cache
def speeches(model: str) -> Iterator[Speech]:
    """Generated descriptions of CLEVR's objects."""
    rng, generator = Random(0), EnglishGenerator(Domain.load("clevr"), noisy=False)
    draws = [generator.draw(rng, 8) for _ in range(SPEECHES)]
    return cycle(
        [
            _speech(rng, model, {"objects": own[0].scene.objects}, [each.words for each in own])
            for own in draws
        ]
    )


@cache
def recorded_speeches(file: Path) -> Iterator[Speech]:
    """People's descriptions, each on its own scene. They are the odd lines, which are kept for scoring."""
    rng, lines = Random(0), [record.fields for record in read_records(file)[::2]]
    made = []
    for _, group in islice(groupby(lines, itemgetter("scene")), SPEECHES):
        own = list(group)
        made.append(_speech(rng, "open-en", own[0]["scene"], [line["text"].split() for line in own]))
    return cycle(made)


def _speech(rng: Random, model: str, scene: Json, utterances: Iterable[Sequence[str]]) -> Speech:
    """One utterance after another. Some words are misheard, revoked and put right."""
    events: list[Json] = []
    for words in utterances:
        for id, word in enumerate(words):
            insert = {"type": "insert", "id": str(id), "word": word}
            if rng.random() < DOUBTED:
                insert["confidence"] = rng.randint(6, 9) / 10
            if rng.random() < MISHEARD:
                events += [insert | {"word": rng.choice(words)}, {"type": "revoke", "id": str(id)}]
            events.append(insert)
        events.append({"type": "end"})
    events[min(EVENTS, len(events)) - 1 :] = [{"type": "end"}]
    start, direct = {"type": "start", "model": model, "scene": scene}, Listener()
    return Speech(start, events, [direct.hear(event) for event in (start, *events)][1:])


def order_for_the_cup(rng: Random) -> list[Json]:
    """The events of one of 2,100 wordings, for a scene of `detections`."""
    words = " ".join(map(rng.choice, (OPENINGS, VERBS, CUPS, PLACES))).split()
    return [*({"type": "insert", "id": id, "word": word} for id, word in enumerate(words)), {"type": "end"}]


def answer_directly(scene: Json, question: str) -> str | None:
    direct = Dialogs()
    [opened] = direct.answer([{"scene": scene, "caption": ""}])
    return direct.answer([{"dialog": opened["id"], "question": question}])[0]["answer"]


def asked_of(scene: Json) -> list[tuple[str, str]]:
    """Questions on a scene of `detections`, with answers that no model had a part in."""
    labels = [entry["label"] for entry in scene["objects"]]
    return [
        ("What colour is the cup?", "red"),
        ("How many books are there?", str(labels.count("book"))),
        ("Is the laptop to the right of the cup?", "yes"),
        ("Are there any forks?", "yes" if "fork" in labels else "no"),
        ("How many green things are there?", str(sum(each["color"] == "green" for each in scene["objects"]))),
    ]


@cache
def picture(scale: int = 1, format: str = "PNG") -> bytes:
    """Seven objects. At scale 1 it has the size and format of a CLEVR image."""
    image, file = Image.open(SAMPLES / "seven-objects.webp").convert("RGB"), BytesIO()
    image.resize((480 * scale, 320 * scale)).save(file, format)
    return file.getvalue()


def check(replies: Sequence[Json], field: str, expected: Iterable[object]) -> None:
    for got, wanted in zip(replies, expected, strict=False):
        if got.get(field, ...) != wanted:
            raise WrongAnswerError(f"expected the {field} {wanted}, and got {got}")


def check_turns(replies: list[Json], expected: list[Json]) -> None:
    for got, wanted in zip(replies, expected, strict=True):
        same = all(got.get(field, ...) == wanted[field] for field in ("turn", "answer"))
        if not same or abs(got["confidence"] - wanted["confidence"]) > 0.01:
            raise WrongAnswerError(f"expected {wanted}, and got {got}")


def check_scores(replies: list[Json], expected: list[Json]) -> None:
    for got, wanted in zip(replies, expected, strict=True):
        if "scores" not in got or any(
            abs(got["scores"][id] - p) > 0.01 for id, p in wanted["scores"].items()
        ):
            raise WrongAnswerError(f"expected {wanted}, and got {got}")
