"""Generated dialogs and speech, with the replies that the bundles give them when run directly."""

from collections.abc import Iterable, Sequence
from functools import cache
from io import BytesIO
from random import Random
from typing import NamedTuple

from PIL import Image

from benchmarks.peers.sessions import Dialogs, Json, Listener
from deixis.models.domain import Domain
from deixis.service.web.status_routes import SAMPLES
from deixis.training.cam_mac.generator import Interview
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.scenes import random_objects

TURNS, EVENTS = 10, 24  # of a dialog, and of a speech
DIALOGS, SPEECHES = 640, 256
"""More than `open-en` keeps the readings and scenes of, so that one which comes round again is new to it."""
MISHEARD, DOUBTED = 0.15, 0.25
LEAST_RIGHT = 0.85  # or the benchmark would time a model that declines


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
def dialogs(model: str = "open-en", turns: int = TURNS, count: int = DIALOGS) -> list[Dialog]:
    """A caption and its questions on 3 to 10 objects, as in CLEVR-Dialog, which every model can answer."""
    rng, direct, made, right = Random(0), Dialogs(model), [], 0
    clevr = Domain.load("clevr")
    for _ in range(count):
        objects = random_objects(rng, clevr, rng.randint(3, 10))
        interview = Interview(rng, clevr, objects)
        opening = {"scene": {"objects": objects}, "caption": interview.caption().text, "model": model}
        [opened], asked = direct.answer([opening]), [interview.question() for _ in range(turns)]
        replies = [direct.answer([{"dialog": opened["id"], "question": turn.text}])[0] for turn in asked]
        right += sum(reply["answer"] == turn.answer for reply, turn in zip(replies, asked, strict=True))
        made.append(Dialog(opening, [turn.text for turn in asked], replies))
    if right < LEAST_RIGHT * count * turns:
        raise WrongAnswerError(f"{model} answers only {right} of {count * turns} as the generator does")
    return made


@cache
def speeches(model: str) -> list[Speech]:
    """Descriptions, one after another. Some words are misheard, revoked and put right."""
    rng, made, generator = Random(0), [], EnglishGenerator(Domain.load("clevr"), noisy=False)
    for _ in range(SPEECHES):
        examples, events = generator.draw(rng, 8), []
        for example in examples:
            for id, word in enumerate(example.words):
                insert = {"type": "insert", "id": str(id), "word": word}
                if rng.random() < DOUBTED:
                    insert["confidence"] = rng.randint(6, 9) / 10
                if rng.random() < MISHEARD:
                    events += [
                        insert | {"word": rng.choice(example.words)},
                        {"type": "revoke", "id": str(id)},
                    ]
                events.append(insert)
            events.append({"type": "end"})
        events[EVENTS - 1 :] = [{"type": "end"}]
        start = {"type": "start", "model": model, "scene": {"objects": examples[0].scene.objects}}
        direct = Listener()
        made.append(Speech(start, events, [direct.hear(event) for event in (start, *events)][1:]))
    return made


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
