"""PocketSphinx with its own US English model: a streaming recogniser that needs no download."""

import re
from collections.abc import Iterable, Iterator

from pocketsphinx import Decoder

from deixis.schemas import HeardWord, Hypothesis
from examples.speech.recogniser import RATE

NOT_A_WORD = re.compile(r"<.*>|\[.*\]|\(.*\)")  # <sil>, [NOISE], and the pronunciation's number in the(2)


class Sphinx:
    def __init__(self) -> None:
        self._decoder = Decoder(samprate=RATE, loglevel="FATAL")

    def __call__(self, frames: Iterable[bytes]) -> Iterator[Hypothesis]:
        decoder, standing = self._decoder, ""
        decoder.start_utt()
        for frame in frames:
            decoder.process_raw(frame)
            if (guess := decoder.hyp()) and guess.hypstr != standing:
                standing = guess.hypstr
                yield Hypothesis(words=[HeardWord(word=word) for word in standing.split()])
        decoder.end_utt()
        # Posteriors come from the lattice, so only the final guess has them. Rounding carries some past 1.
        words = [
            HeardWord(word=word, confidence=min(segment.prob, 1.0))
            for segment in decoder.seg() or ()
            if (word := NOT_A_WORD.sub("", segment.word))
        ]
        yield Hypothesis(words=words, final=True)
