"""What a notebook or a robot waits for: `python -m benchmarks.library`. Times are the process's CPU."""

from collections.abc import Callable
from itertools import cycle
from statistics import median
from time import process_time
from timeit import Timer

import numpy as np

import deixis

COUNTS = (10, 256)
FRAMES = ((640, 480), (1920, 1080), (4000, 3000))
KINDS = ("cup", "book", "bottle", "fork", "apple")


def report(name: str, work: Callable[[], object], number: int = 20) -> None:
    seconds = median(Timer(work, timer=process_time).repeat(5, number)) / number
    print(f"{name:44}{seconds * 1000:9.2f} ms")


def detections(count: int, shift: int = 0) -> list[dict[str, object]]:
    """A laptop among other things, as a transformers pipeline gives them."""
    rows: list[dict[str, object]] = []
    for index in range(count):
        left, top = index % 16 * 38 + shift, index // 16 * 28
        box = {"xmin": left, "ymin": top, "xmax": left + 30, "ymax": top + 24}
        rows.append({"score": 0.9, "label": KINDS[index % len(KINDS)] if index else "laptop", "box": box})
    return rows


def time_scenes(local: "deixis.Local", count: int) -> None:
    rows = detections(count)
    scenes = cycle([deixis.scene_from(detections(count, shift), width=640, height=480) for shift in (0, 1)])
    dialog, guesses = local.create_dialog(next(scenes)), cycle(["pick up the", "pick up the laptop"])
    report(f"scene_from, {count} objects", lambda: deixis.scene_from(rows))
    report(f"set_scene without ids, {count} objects", lambda: dialog.set_scene(next(scenes)), 5)
    report(f"ask, {count} objects", lambda: dialog.ask("How many cups are right of the laptop?"))
    report(f"draw, {count} objects", dialog.ask("Where is the laptop?").draw, 1)
    with dialog.stream() as stream:
        report(f"a word, {count} objects", lambda: stream.hypothesis(next(guesses)))


def time_frame(width: int, height: int) -> None:
    frame, rows = np.full((height, width, 3), 128, np.uint8), detections(COUNTS[0])
    report(f"scene_from with a frame of {width} x {height}", lambda: deixis.scene_from(rows, image=frame), 4)


def main() -> None:
    started = process_time()
    with deixis.Local() as local:
        print(f"{'Local(), with its imports':44}{(process_time() - started) * 1000:9.0f} ms")
        for size in FRAMES:
            time_frame(*size)
        for count in COUNTS:
            time_scenes(local, count)


if __name__ == "__main__":
    main()
