"""Random inputs for a graph, from nothing but the names, types and shapes that it declares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .runtime import Graph

Arrays = dict[str, NDArray[Any]]

STATE_PREFIX = "next_"
SHORTEST_AXIS = 7
LARGEST_ID = SHORTEST_AXIS - 1  # so that an integer will do as a token, a length or an index


class MadeUpInputs:
    """The batch is the first variable axis that leads an input. An output `next_X` is the next input `X`."""

    def __init__(self, graph: Graph, batch_size: int) -> None:
        self._inputs, self._output_names = graph.session.get_inputs(), graph.output_names
        self._rng = np.random.default_rng(0)
        self.state_names = [name for name in graph.input_names if STATE_PREFIX + name in graph.output_names]
        leading = [axis for entry in self._inputs for axis in entry.shape[:1] if not isinstance(axis, int)]
        self.is_batched = bool(leading)
        # Unlike lengths, so that two axes which a kernel mixes up do not fit by chance.
        variable = (axis for entry in self._inputs for axis in entry.shape if not isinstance(axis, int))
        self._lengths = {axis: SHORTEST_AXIS + index for index, axis in enumerate(dict.fromkeys(variable))}
        self._lengths |= dict.fromkeys(leading[:1], batch_size)

    def first_state(self) -> Arrays:
        drawn = self.draw({})
        return {name: np.zeros_like(drawn[name]) for name in self.state_names}

    def state_after(self, outputs: Sequence[NDArray[Any]]) -> Arrays:
        named = dict(zip(self._output_names, outputs, strict=True))
        return {name: named[STATE_PREFIX + name] for name in self.state_names}

    def draw(self, state: Mapping[str, NDArray[Any]], scale: float = 1) -> Arrays:
        """A step's inputs. Those that share an axis with a state that has grown are as long as it is."""
        lengths = dict(self._lengths)
        for entry in self._inputs:
            if entry.name in state:
                lengths.update(zip(entry.shape, state[entry.name].shape, strict=True))
        drawn = {
            entry.name: self._array(entry.type, [lengths.get(axis, axis) for axis in entry.shape], scale)
            for entry in self._inputs
            if entry.name not in state
        }
        return {**drawn, **state}

    def _array(self, onnx_type: str, shape: list[int], scale: float) -> NDArray[Any]:
        element = onnx_type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype("float32" if element == "float" else element)
        if dtype.kind == "f":
            return self._rng.uniform(0, scale, shape).astype(dtype)
        if dtype == np.uint8:  # pixels
            return self._rng.integers(0, 256, shape, dtype)
        array = self._rng.integers(1, LARGEST_ID + 1, shape).astype(dtype)
        if array.ndim > 1:
            array[1::2, ..., (shape[-1] + 1) // 2 :] = 0  # every other row ends in padding
        return array
