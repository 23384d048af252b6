"""What the programs here need of a recogniser, and the choice of one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated

from typer import BadParameter, Option

from deixis.schemas import Hypothesis

RATE = 16_000
FRAME_BYTES = 960  # 30 ms of 16-bit mono
FRAMES_PER_SECOND = 2 * RATE / FRAME_BYTES

Recogniser = Callable[[Iterable[bytes]], Iterator[Hypothesis]]
"""Takes the frames of one utterance as they come. Yields each new guess at its words, the last one final."""

WhisperName = Annotated[
    str | None, Option(help="A faster-whisper model, such as base, or its folder. Without it, PocketSphinx.")
]
Language = Annotated[str, Option(help="Such as en or de.")]
Step = Annotated[float, Option(min=0.1, help="Seconds of audio between Whisper's guesses.")]


def open_recogniser(whisper: str | None, language: str, step: float, hints: Sequence[str] = ()) -> Recogniser:
    """`hints` are words that are likely to be said. PocketSphinx has no way to take them."""
    if whisper:
        from examples.speech.whisper import Whisper

        return Whisper(whisper, language, step, hints)
    if language != "en":
        raise BadParameter("PocketSphinx knows only English; add --whisper base", param_hint="--language")
    from examples.speech.sphinx import Sphinx

    return Sphinx()
