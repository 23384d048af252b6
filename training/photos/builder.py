"""Writing an ONNX graph whose weights stay in a published safetensors file.

Each initialiser is an offset into that file, so the graph is small enough to ship. Whatever is computed
from weights alone, such as a transpose or a rounding to 8 bits, ONNX Runtime folds when it loads the graph.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from deixis.models.photos.weights import TENSORS

OPSET, IR_VERSION, RUNTIME_OPERATORS = 20, 10, "com.microsoft"
HEADER_START = 8  # after the header's own length
WEIGHT_LEVELS = 63.0  # 7 bits, since AVX2 adds pairs of products in 16 bits, and would saturate
LEAST_PEAK = 1e-4  # so that the bias of a dead channel fits in 32 bits


class Value(str):
    """A tensor in the graph, by its name."""


class Builder:
    def __init__(self, weights: Path, in_8_bits: bool = False) -> None:
        """`in_8_bits` is for the linear layers."""
        self._in_8_bits = in_8_bits
        with weights.open("rb") as file:
            length = int.from_bytes(file.read(HEADER_START), "little")
            self._stored = json.loads(file.read(length))
        self._data_start = HEADER_START + length
        self._inputs: list[Any] = []
        self._nodes: list[NodeProto] = []
        self._initialisers: dict[object, TensorProto] = {}
        self.attended: dict[str, Value] = {}
        """Each attention layer's weights [batch, heads, queries, keys]."""

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        """Adds a node. An operand is a `Value`, or numbers; Python's floats become float32."""
        output = Value(f"v{len(self._nodes)}")
        names = [each if isinstance(each, Value) else self._constant(each) for each in operands]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def input(self, name: str, element: int, shape: Sequence[int | str]) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, element, shape))
        return Value(name)

    def weight(self, name: str) -> Value:
        if name not in self._initialisers:
            stored = self._stored[name]
            assert stored["dtype"] == "F32"
            start, end = stored["data_offsets"]
            tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=stored["shape"])
            tensor.data_location = TensorProto.EXTERNAL
            place = {"location": TENSORS, "offset": self._data_start + start, "length": end - start}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            self._initialisers[name] = tensor
        return Value(name)

    def shape_of(self, name: str) -> list[int]:
        return list(self._stored[name]["shape"])

    def finish(self, outputs: Mapping[str, Value]) -> bytes:
        named = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        initialisers = list(self._initialisers.values())
        graph = helper.make_graph([*self._nodes, *named], "photos", self._inputs, results, initialisers)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME_OPERATORS, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()
        )

    def _constant(self, numbers: Any) -> str:
        array = np.asarray(numbers)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        key = array.dtype, array.shape, array.tobytes()
        tensor = numpy_helper.from_array(array, f"c{len(self._initialisers)}")
        return self._initialisers.setdefault(key, tensor).name

    # Layers, by the names of their weights

    def pixels(self, size: Sequence[int | str], mean: Sequence[float], deviation: Sequence[float]) -> Value:
        """The input, which is bytes [batch, height, width, 3], as floats [batch, 3, height, width]."""
        given = self.input("pixels", TensorProto.UINT8, ["batch", *size, 3])
        planes = self("Cast", self("Transpose", given, perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
        centred = self("Sub", planes, 255 * np.reshape(mean, (3, 1, 1)))
        return self("Div", centred, 255 * np.reshape(deviation, (3, 1, 1)))

    def linear(self, x: Value, name: str) -> Value:
        if self._in_8_bits:
            product = self._product_in_8_bits(x, f"{name}.weight")
        else:
            product = self("MatMul", x, self("Transpose", self.weight(f"{name}.weight")))
        return self("Add", product, self.weight(f"{name}.bias"))

    def _product_in_8_bits(self, x: Value, name: str) -> Value:
        """Each token has its own scale, since a few hold far larger values than the rest."""
        weights, steps = self.quantised(self.weight(name), self.shape_of(name))
        peaks = self._peaks(x, [-1], keepdims=1)
        levels = self("QuantizeLinear", self("Div", x, peaks), 1 / 127, np.uint8(128))
        operands = levels, self("Transpose", weights), 1 / 127, steps, np.uint8(128)
        return self("Mul", self("MatMulIntegerToFloat", *operands, domain=RUNTIME_OPERATORS), peaks)

    def quantised(self, weights: Value, shape: Sequence[int]) -> tuple[Value, Value]:
        """Their levels, and a step for each output. Loading holds all that is folded, so none is a copy."""
        steps = self("Div", self._peaks(weights, [*range(1, len(shape))], keepdims=0), WEIGHT_LEVELS)
        return self("QuantizeLinear", weights, steps, np.zeros(shape[0], np.int8), axis=0), steps

    def _peaks(self, x: Value, axes: list[int], keepdims: int) -> Value:
        highest, lowest = (self(reduce, x, axes, keepdims=keepdims) for reduce in ("ReduceMax", "ReduceMin"))
        return self("Max", highest, self("Neg", lowest), LEAST_PEAK)

    def norm(self, x: Value, name: str, **attributes: float) -> Value:
        weights = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self("LayerNormalization", x, *weights, **attributes)

    def unit(self, x: Value) -> Value:
        return self("Div", x, self("Add", self("ReduceL2", x, [-1]), 1e-6))

    def attention(
        self, name: str, heads: int, queries: Value, keys: Value, values: Value, bias: Any = None
    ) -> Value:
        """[batch, queries, width], from tensors [batch, length, width]."""
        width = self.shape_of(f"{name}.q_proj.weight")[0]

        def by_head(x: Value, order: list[int]) -> Value:
            return self("Transpose", self("Reshape", x, [0, 0, heads, width // heads]), perm=order)

        scaled = self("Mul", self.linear(queries, f"{name}.q_proj"), (width // heads) ** -0.5)
        keys = by_head(self.linear(keys, f"{name}.k_proj"), [0, 2, 3, 1])
        logits = self("MatMul", by_head(scaled, [0, 2, 1, 3]), keys)
        weights = self.attended[name] = self("Softmax", logits if bias is None else self("Add", logits, bias))
        mixed = self("MatMul", weights, by_head(self.linear(values, f"{name}.v_proj"), [0, 2, 1, 3]))
        joined = self("Reshape", self("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, width])
        return self.linear(joined, f"{name}.out_proj")
