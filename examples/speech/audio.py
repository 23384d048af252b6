"""Frames from a file or a microphone, cut into utterances at the pauses."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import BinaryIO

from examples.speech.recogniser import FRAME_BYTES, FRAMES_PER_SECOND, RATE

LEAD_IN = round(0.3 * FRAMES_PER_SECOND)
ONSET = round(0.15 * FRAMES_PER_SECOND)  # a click is shorter
PAUSE = round(0.7 * FRAMES_PER_SECOND)


def read_file(file: str | BinaryIO) -> list[bytes]:
    """Any rate, width and number of channels, in WAV or another format that FFmpeg reads."""
    import av

    resample = av.AudioResampler("s16", "mono", RATE).resample
    with av.open(file, "r") as container:
        frames = [*container.decode(audio=0), None]  # None flushes the resampler
        audio = b"".join(piece.to_ndarray().tobytes() for frame in frames for piece in resample(frame))
    return [
        audio[at : at + FRAME_BYTES].ljust(FRAME_BYTES, b"\0") for at in range(0, len(audio), FRAME_BYTES)
    ]


def read_microphone() -> Iterator[bytes]:
    """The queue keeps what is said while the recogniser is busy."""
    from sounddevice import RawInputStream, default

    if default.device[0] < 0:
        raise OSError("no microphone was found; give a sound file")
    frames: SimpleQueue[bytes] = SimpleQueue()
    with RawInputStream(
        RATE, FRAME_BYTES // 2, channels=1, dtype="int16", callback=lambda data, *_: frames.put(bytes(data))
    ):
        while True:
            yield frames.get()


def utterances(frames: Iterable[bytes], is_speech: Callable[[bytes], bool]) -> Iterator[Iterator[bytes]]:
    """Each utterance yields its frames as they arrive. Use it up before taking the next."""
    source, lead_in, voiced = iter(frames), deque[bytes](maxlen=LEAD_IN), 0

    def until_pause() -> Iterator[bytes]:
        yield from lead_in
        silent = 0
        for frame in source:
            yield frame
            silent = 0 if is_speech(frame) else silent + 1
            if silent == PAUSE:
                return

    for frame in source:
        lead_in.append(frame)
        voiced = voiced + 1 if is_speech(frame) else 0
        if voiced == ONSET:
            yield until_pause()
            lead_in.clear()
            voiced = 0
