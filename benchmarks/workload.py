"""Generated dialogs and speech, with the replies that the bundles give them when run directly."""

from functools import cache
from io import BytesIO
from random import Random
from typing import NamedTuple

from PIL import Image

from benchmarks.peers.sessions import Dialogs, Json, Listener
from deixis.models.bundle import Bundle
from deixis.models.domain import Domain
from deixis.models.resolver.runner import Resolver
from deixis.service.web.status_routes import SAMPLES
from deixis.training.cam_mac.generator import Interview
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.scenes import random_objects

TURNS = 10
MISHEARD = 0.15


class Dialog(NamedTuple):
    opening: Json
    questions: list[str]
    replies: list[Json]


class Speech(NamedTuple):
    start: Json
    events: list[Json]
    """They finish with `end`, so they can be played again."""
    replies: list[Json]


class WrongAnswerError(Exception):
    pass


@cache
def dialogs(model: str = "clevr", turns: int = TURNS, count: int = 128) -> list[Dialog]:
    """A caption and its questions on 3 to 10 objects, as in CLEVR-Dialog."""
    rng, direct, made = Random(0), Dialogs(model), []
    clevr = Domain.load("clevr")
    for _ in range(count):
        objects = random_objects(rng, clevr, rng.randint(3, 10))
        interview = Interview(rng, clevr, objects)
        caption = interview.caption().text
        made.append(answered(direct, objects, caption, [interview.question().text for _ in range(turns)]))
    return made


def answered(direct: Dialogs, objects: list[Json], caption: str, questions: list[str]) -> Dialog:
    opening = {"scene": {"objects": objects}, "caption": caption, "model": direct.model.name}
    [opened] = direct.answer([opening])
    replies = [direct.answer([{"dialog": opened["id"], "question": question}])[0] for question in questions]
    return Dialog(opening, questions, replies)


@cache
def speeches() -> list[Speech]:
    """Four descriptions each. Some words are misheard, revoked and put right."""
    rng, resolver, made = Random(0), Resolver(Bundle.open("clevr-en")), []
    generator = EnglishGenerator(resolver.domain, noisy=False)
    for _ in range(64):
        examples, events = generator.draw(rng, 4), []
        for example in examples:
            for id, word in enumerate(example.words):
                insert = {
                    "type": "insert",
                    "id": str(id),
                    "word": word,
                    "confidence": rng.randint(6, 10) / 10,
                }
                if rng.random() < MISHEARD:
                    events += [
                        insert | {"word": rng.choice(example.words)},
                        {"type": "revoke", "id": str(id)},
                    ]
                events.append(insert)
            events.append({"type": "end"})
        start = {"type": "start", "model": "clevr-en", "scene": {"objects": examples[0].scene.objects}}
        direct = Listener(resolver)
        made.append(Speech(start, events, [direct.hear(event) for event in (start, *events)][1:]))
    return made


@cache
def picture(scale: int = 1, format: str = "PNG") -> bytes:
    """Seven objects. At scale 1 it has the size and format of a CLEVR image."""
    image, file = Image.open(SAMPLES / "seven-objects.webp").convert("RGB"), BytesIO()
    image.resize((480 * scale, 320 * scale)).save(file, format)
    return file.getvalue()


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
