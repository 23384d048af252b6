"""Compares each graph on the GPU with the CPU, and times both: `python -m models.check_gpu` in a clone.

It needs only numpy, onnxruntime and the GPU's provider, and exits with 1 unless every graph agrees.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .errors import SetupError
from .made_up_inputs import MadeUpInputs
from .runtime import VERSION, Device, Graph

GPUS: tuple[Device, ...] = ("cuda", "webgpu")
WEIGHTLESS = ("bundles/photos/*-*", "read.onnx")
TOLERANCE = 1e-3
STEPS_WITHOUT_STATE, LASTING_STEPS = 2, 3
SCALES = (1, 1 / 4, 1 / 16)
HEAVY_OPERATORS = ("Attention", "Conv", "Einsum", "Gemm", "GRU", "LSTM", "MatMul")


class Drift(NamedTuple):
    peak: float
    lasting: float
    """What one row of the batch keeps up for some steps. A fault does, unlike rounding at a near tie."""

    @property
    def is_tolerable(self) -> bool:
        return self.lasting <= TOLERANCE  # which a NaN is not


def drift(tested: Graph, reference: Graph, batch_size: int, steps: int) -> Drift:
    """The largest differences in any output, while each graph carries its own state from step to step."""
    inputs = MadeUpInputs(reference, batch_size)
    state = reference_state = inputs.first_state()
    differences = []  # [steps, batch]
    for _ in range(steps if inputs.state_names else STEPS_WITHOUT_STATE):
        for scale in SCALES:  # a graph that expects probabilities can overflow where they add up to more
            drawn = inputs.draw(reference_state, scale)
            expected = reference(drawn)
            if not any(np.isnan(output).any() for output in expected):
                break
        outputs = tested(drawn | state)
        differences.append(
            np.max([_by_row(*pair, batch_size) for pair in zip(outputs, expected, strict=True)], 0)
        )
        state, reference_state = inputs.state_after(outputs), inputs.state_after(expected)
    stretches = sliding_window_view(differences, min(LASTING_STEPS, len(differences)), axis=0)
    return Drift(float(stretches.max()), float(stretches.min(-1).max()))


def _by_row(found: NDArray[Any], expected: NDArray[Any], batch_size: int) -> NDArray[Any]:
    """Differences [batch]: absolute for small values, and relative for large. Like infinities agree."""
    if found.shape != expected.shape:
        return np.full(batch_size, np.inf)
    with np.errstate(invalid="ignore"):
        gaps = np.abs(found.astype(float) - expected) / np.maximum(1, np.abs(expected))
    rows = batch_size if expected.shape[:1] == (batch_size,) else 1
    return np.broadcast_to(
        np.where(found == expected, 0, gaps).reshape(rows, -1).max(1, initial=0), batch_size
    )


def milliseconds(graph: Graph, batch_size: int, runs: int) -> float:
    """The median time of a step, with its copies to and from the device."""
    inputs = MadeUpInputs(graph, batch_size)
    step = partial(graph, inputs.draw(inputs.first_state()))
    return 1000 * median(repeat(step, number=1, repeat=runs))


def check(
    file: Path, device: Device, steps: int, batch_sizes: Sequence[int], runs: int, weights: Path | None
) -> bool:
    model = file.read_bytes()
    tested, reference = Graph(model, device, weights), Graph(model, "cpu", weights)
    on_device, on_cpu = tested.operators_on(device), tested.operators_on("cpu")
    print(f"{_label(file)}: {len(on_device)} nodes on {device}, {len(on_cpu)} on the CPU")
    if heavy := sorted({name for name in on_cpu if any(part in name for part in HEAVY_OPERATORS)}):
        print(f"  left to the CPU: {', '.join(heavy)}")
    print(f"  batch     peak  lasting  {device:>6} ms  one core ms")
    verdicts = []
    for size in batch_sizes if MadeUpInputs(reference, 1).is_batched else [1]:
        differs = drift(tested, reference, size, steps)  # which also compiles the kernels for this size
        there, here = (milliseconds(graph, size, runs) for graph in (tested, reference))
        verdicts.append(differs.is_tolerable and bool(on_device))
        figures = f"{differs.peak:7.1e}  {differs.lasting:7.1e}  {there:9.3f}  {here:11.3f}"
        print(f"  {size:5}  {figures}  {'ok' if verdicts[-1] else 'FAILED'}", flush=True)
    return all(verdicts)


def graphs_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*.onnx") if not any(map(file.match, WEIGHTLESS)))


def _label(file: Path) -> str:
    return f"{file.resolve().parent.name}/{file.name}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="a graph or a folder; by default all shipped",
    )
    add("--device", choices=GPUS, help="by default each one that starts")
    add("--steps", type=_positive, default=100, help="chained steps to compare")
    add("--batch-sizes", type=_positive, nargs="+", default=[1, 8, 64, 256], metavar="N")
    add("--runs", type=_positive, default=20, help="timed runs of each batch size")
    add("--weights", type=Path, metavar="FILE", help="for a photograph detector's graph")
    options = parser.parse_args()

    files: list[Path] = []
    for path in options.paths or [Path(__file__).parent]:
        if not (found := [path] if path.is_file() else graphs_in(path)):
            parser.error(f"there is no graph at {path}")
        files += found

    print(f"ONNX Runtime {VERSION}")
    verdicts = []
    for device in [options.device] if options.device else GPUS:
        for file in files:
            try:
                verdicts.append(
                    check(file, device, options.steps, options.batch_sizes, options.runs, options.weights)
                )
            except SetupError as error:
                print(f"no {device}: {error}")
                break
            except Exception as error:  # ONNX Runtime's errors have no base class of their own
                print(f"{_label(file)} FAILED on {device}: {error}")
                verdicts.append(False)
    if not verdicts:
        sys.exit("There is no GPU to check.")
    if not all(verdicts):
        sys.exit(f"{verdicts.count(False)} of {len(verdicts)} graphs failed.")


def _positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


if __name__ == "__main__":
    main()
