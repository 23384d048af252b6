"""DETR's backbone, a ResNet-50 (He et al. 2016): in floats for GPUs, and in 8 bits for CPUs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto

from deixis.training.photos.builder import RUNTIME_OPERATORS, Builder, Value

PREFIX = "model.backbone.conv_encoder.model"
BLOCKS, EPSILON = (3, 4, 6, 3), 1e-5


class ResNet:
    def __init__(self, graph: Builder) -> None:
        self.graph = graph
        self.activations: dict[str, Value] = {}
        """Those that the 8-bit network needs a range for."""

    def __call__(self, pixels: Value) -> Value:
        """[batch, 2048, height / 32, width / 32]"""
        x = self.pool(self.convolve(self.enter(pixels), "conv1", "bn1", stride=2))
        for stage, blocks in enumerate(BLOCKS, start=1):
            for block in range(blocks):
                name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
                y = self.convolve(x, f"{name}.conv1", f"{name}.bn1")
                y = self.convolve(y, f"{name}.conv2", f"{name}.bn2", stride)
                y = self.convolve(y, f"{name}.conv3", f"{name}.bn3", relu=False)
                if block == 0:
                    x = self.convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride, relu=False)
                x = self.add(x, y, name)
        return self.leave(x)

    def enter(self, pixels: Value) -> Any:
        return self.activations.setdefault("pixels", pixels)

    def leave(self, x: Any) -> Value:
        return Value(x)

    def convolve(self, x: Any, name: str, norm: str, stride: int = 1, relu: bool = True) -> Any:
        y = self.graph("Conv", x, *self.folded(name, norm), **self.window(name, stride))
        return self.activations.setdefault(name, self.graph("Relu", y) if relu else y)

    def add(self, x: Any, y: Any, name: str) -> Any:
        return self.activations.setdefault(name, self.graph("Relu", self.graph("Add", x, y)))

    def pool(self, x: Any) -> Any:
        return self.graph("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def window(self, name: str, stride: int) -> dict[str, list[int]]:
        side = self.graph.shape_of(f"{PREFIX}.{name}.weight")[-1]
        return {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}

    def folded(self, name: str, norm: str) -> tuple[Value, Value]:
        """The kernel and the bias of a convolution together with its batch norm."""
        op, parts = self.graph, ("weight", "bias", "running_mean", "running_var")
        scale, shift, mean, variance = (op.weight(f"{PREFIX}.{norm}.{part}") for part in parts)
        gain = op("Div", scale, op("Sqrt", op("Add", variance, EPSILON)))
        kernel = op("Mul", op.weight(f"{PREFIX}.{name}.weight"), op("Unsqueeze", gain, [1, 2, 3]))
        return kernel, op("Sub", shift, op("Mul", mean, gain))


class Quantised(NamedTuple):
    """A tensor of bytes, each of which stands for `step` times its distance from `zero`."""

    levels: Value
    step: float
    zero: np.uint8


class QuantisedResNet(ResNet):
    """A range that starts at 0 clips as a ReLU would, so there are none."""

    def __init__(self, graph: Builder, ranges: Mapping[str, tuple[float, float]]) -> None:
        super().__init__(graph)
        self.ranges = ranges

    def enter(self, pixels: Value) -> Quantised:
        scale = self._scale("pixels")
        return Quantised(self.graph("QuantizeLinear", pixels, *scale), *scale)

    def leave(self, x: Quantised) -> Value:
        return self.graph("DequantizeLinear", *x)

    def convolve(self, x: Quantised, name: str, norm: str, stride: int = 1, relu: bool = True) -> Quantised:
        op, (kernel, bias), scale = self.graph, self.folded(name, norm), self._scale(name)
        levels, steps = op.quantised(kernel, op.shape_of(f"{PREFIX}.{name}.weight"))
        weights = levels, steps, np.int8(0)
        bias = op("Cast", op("Round", op("Div", bias, op("Mul", steps, x.step))), to=TensorProto.INT32)
        return Quantised(op("QLinearConv", *x, *weights, *scale, bias, **self.window(name, stride)), *scale)

    def add(self, x: Quantised, y: Quantised, name: str) -> Quantised:
        scale = self._scale(name)
        return Quantised(self.graph("QLinearAdd", *x, *y, *scale, domain=RUNTIME_OPERATORS), *scale)

    def pool(self, x: Quantised) -> Quantised:
        return x._replace(levels=super().pool(x.levels))

    def _scale(self, name: str) -> tuple[float, np.uint8]:
        low, high = self.ranges[name]
        step = (high - low) / 255
        return step, np.uint8(round(-low / step))
