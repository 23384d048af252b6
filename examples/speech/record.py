"""Synthesise descriptions, recognise them incrementally, and log every guess that the recogniser made."""

import io
import json
import subprocess
import wave
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Annotated, Any

import onnxruntime
import typer
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from tqdm import tqdm

from deixis.models.domain import Domain
from deixis.training.resolver.pentoref import read_take
from deixis.training.resolver.recordings import read_with_scenes
from examples.speech.audio import LEAD_IN, read_file
from examples.speech.recogniser import FRAME_BYTES, Language, Step, WhisperName, open_recogniser

PIPER_VOICES, PIPER_VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
ESPEAK_WORDS_PER_MINUTE = 120
SILENCE = [bytes(FRAME_BYTES)] * LEAD_IN

Voice = Callable[[str], bytes]
"""From a text to the content of a WAV file."""


def record(
    source: Annotated[Path, typer.Argument(exists=True, help="A JSON Lines file, or a clone of PentoRef.")],
    log: Path,
    count: Annotated[
        int | None, typer.Option(min=1, help="Draw so many that have a target. By default, every line.")
    ] = None,
    whisper: WhisperName = None,
    language: Language = "en",
    step: Step = 1,
    seed: int = 0,
) -> None:
    """Write a log that `examples.speech.replay` and `deixis-train evaluate resolver --data` read."""
    drawn = read_descriptions(source)
    if count:
        meant = [description for description in drawn if description.get("target") is not None]
        drawn = Random(seed).sample(meant, min(count, len(meant)))
    recognise = open_recogniser(whisper, language, step)
    speak = piper(seed) if language == "en" else espeak(language)
    with log.open("w", encoding="utf-8", buffering=1) as lines:
        for description in tqdm(drawn, unit="utterance"):
            frames = [*SILENCE, *read_file(io.BytesIO(speak(description["text"]))), *SILENCE]
            events = [guess.model_dump(exclude_none=True) for guess in recognise(frames)]
            print(json.dumps(description | {"events": events}, ensure_ascii=False), file=lines)


def read_descriptions(source: Path) -> list[dict[str, Any]]:
    """Each with its "text", "target" and "scene"."""
    if source.is_file():
        return [line.fields for line in read_with_scenes(source)]
    return [
        {
            "text": " ".join(episode.words),
            "target": episode.scene.ids[episode.target],
            "scene": {"objects": episode.scene.objects},
        }
        for episode in read_take(source, Domain.load("pentomino"))
        if episode.target is not None
    ]


def piper(seed: int) -> Voice:
    onnxruntime.set_seed(seed)  # the voice draws its own noise
    voice = PiperVoice.load(*(hf_hub_download(PIPER_VOICES, PIPER_VOICE + end) for end in ("", ".json")))

    def speak(text: str) -> bytes:
        with wave.open(content := io.BytesIO(), "wb") as file:
            voice.synthesize_wav(text, file)
        return content.getvalue()

    return speak


def espeak(language: str) -> Voice:
    command = ["espeak-ng", "-v", language, "-s", str(ESPEAK_WORDS_PER_MINUTE), "--stdout"]
    return lambda text: subprocess.check_output(command, input=text.encode())


if __name__ == "__main__":
    typer.run(record)
