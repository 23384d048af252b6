"""Whisper made incremental: it transcribes the utterance so far, again and again."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from deixis.schemas import MAX_WORD_LENGTH, HeardWord, Hypothesis
from examples.speech.recogniser import FRAMES_PER_SECOND, RATE

# Whisper pads all audio to 30 s. A third of that costs a seventh, which lets a CPU keep up with a speaker.
LEAST_WINDOW, MOST_WINDOW = 10, 30
FEATURES_PER_SECOND = 100
MOST_TOKENS = 448
NO_SPEECH = 0.6  # Whisper's own threshold. In mere noise it would hear one of the hints
TOKENS_PER_SECOND = 8  # more than anyone says: it cuts short a decoder that is caught in a loop


class Whisper:
    """`model` is a faster-whisper name or folder. It guesses anew after each `step_seconds` of audio."""

    def __init__(self, model: str, language: str, step_seconds: float = 1, hints: Sequence[str] = ()) -> None:
        self._whisper = WhisperModel(model, device="cpu", compute_type="int8")
        self._tokenizer = tokenizer = Tokenizer(
            self._whisper.hf_tokenizer, self._whisper.model.is_multilingual, "transcribe", language
        )
        self._prompt = self._whisper.get_prompt(
            tokenizer, [], without_timestamps=True, hotwords=", ".join(hints)
        )
        self._step = round(step_seconds * FRAMES_PER_SECOND)

    def __call__(self, frames: Iterable[bytes]) -> Iterator[Hypothesis]:
        audio = b""
        for count, frame in enumerate(frames, 1):
            audio += frame
            if count % self._step == 0:
                yield Hypothesis(words=self._transcribe(audio))
        yield Hypothesis(words=self._transcribe(audio), final=True)

    def _transcribe(self, audio: bytes) -> list[HeardWord]:
        """A word's confidence is the mean probability of its tokens."""
        samples = np.frombuffer(audio, np.int16)[-MOST_WINDOW * RATE :].astype(np.float32) / 2**15
        seconds = len(samples) / RATE
        window = min(max(math.ceil(seconds) + 3, LEAST_WINDOW), MOST_WINDOW)
        features = self._whisper.feature_extractor(np.pad(samples, (0, window * RATE - len(samples))))
        encoded = self._whisper.encode(features[:, : window * FEATURES_PER_SECOND])
        # Half of the length is kept for the prompt.
        length = min(2 * max(math.ceil((seconds + 1) * TOKENS_PER_SECOND), len(self._prompt)), MOST_TOKENS)
        [result] = self._whisper.model.generate(
            encoded, [self._prompt], beam_size=1, max_length=length, return_no_speech_prob=True
        )
        tokens = [token for token in result.sequences_ids[0] if token < self._tokenizer.eot]
        if not tokens or result.no_speech_prob > NO_SPEECH:
            return []
        [words] = self._whisper.find_alignment(
            self._tokenizer, [tokens], encoded, round(seconds * FEATURES_PER_SECOND)
        )
        return [
            HeardWord(word=word["word"].strip()[:MAX_WORD_LENGTH], confidence=float(word["probability"]))
            for word in words
            if any(map(str.isalnum, word["word"]))
        ]
