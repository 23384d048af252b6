"""A sound file or the microphone, through a local recogniser, into a running Deixis."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from pocketsphinx import Vad

from deixis import Client, DeixisError, Stream
from deixis.schemas import Hypothesis, Order, Scores
from deixis.transport import DEFAULT_URL
from examples.speech.audio import read_file, read_microphone, utterances
from examples.speech.recogniser import Language, Step, WhisperName, open_recogniser


def listen(
    scene: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A scene, as JSON.")],
    sound: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="Without it, the microphone.")
    ] = None,
    whisper: WhisperName = None,
    language: Language = "en",
    step: Step = 1,
    model: Annotated[str | None, typer.Option(help="By default the resolver that fits the scene.")] = None,
    confidences: Annotated[bool, typer.Option(help="Weigh each word by the recogniser's own.")] = False,
    url: str = DEFAULT_URL,
) -> None:
    """Print the object that is meant after each of the recogniser's guesses, and at a pause the order."""
    try:
        with Client(url) as client, client.stream(read_scene(scene), model=model) as stream:
            recognise = open_recogniser(whisper, language, step, stream.words)
            frames = read_file(str(sound)) if sound else read_microphone()
            for utterance in utterances(frames, Vad(Vad.MEDIUM_STRICT).is_speech):
                follow(recognise(utterance), stream, confidences)
    except (DeixisError, OSError, ValueError) as error:
        raise SystemExit(f"error: {error}") from None


def follow(guesses: Iterator[Hypothesis], stream: Stream, confidences: bool) -> None:
    for guess in guesses:
        heard = [(entry.word, entry.confidence if confidences else None) for entry in guess.words or ()]
        scores = stream.hypothesis(heard, final=guess.final)
        words = " ".join(word for word, _ in heard)
        print(f"{'final' if guess.final else '':6}{words:48} {verdict(scores, stream)}", flush=True)
    reply = stream.end()
    for order in reply.orders:
        if order.targets:
            print(f"order {in_words(order, stream)}", flush=True)
    if reply.text:
        print(f"say   {reply.text}", flush=True)


def verdict(scores: Scores, stream: Stream) -> str:
    if scores.best is not None:
        return f"{scores.scores[scores.best]:4.0%} {name(scores.best, stream)}"
    if several := scores.targets or scores.candidates:
        return "     " + (" and " if scores.targets else " or ").join(name(id, stream) for id in several)
    return f"{scores.no_match:4.0%} nothing fits" if scores.no_match >= 0.5 else "     no single object"


def in_words(order: Order, stream: Stream) -> str:
    words = [order.action, " and ".join(name(id, stream) for id in order.targets)]
    if order.destination:
        words += [order.destination.relation, name(order.destination.object, stream)]
    return " ".join(filter(None, words))


def name(id: str, stream: Stream) -> str:
    thing = next(thing for thing in stream.objects if thing["id"] == id)
    return (
        " ".join(value for key, value in thing.items() if key != "id" and isinstance(value, str))
        + f" (id {id})"
    )


def read_scene(path: Path) -> dict[str, object]:
    try:
        scene: dict[str, object] = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    return scene


if __name__ == "__main__":
    typer.run(listen)
