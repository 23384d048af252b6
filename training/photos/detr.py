"""The graph of DETR (Carion et al. 2020), on the weights of facebook/detr-resnet-50."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from deixis.models.runtime import Graph
from deixis.training.photos.builder import Builder, Value
from deixis.training.photos.resnet import QuantisedResNet, ResNet

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WIDTH, HEADS, LAYERS, QUERIES = 256, 8, 6, 100
UNTRAINED = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}  # COCO named these classes, and never labelled them

Ranges = Mapping[str, tuple[float, float]]


def coco_classes(config: Path) -> dict[str, int]:
    names = json.loads(config.read_bytes())["id2label"]
    return {names[str(column)]: column for column in range(len(names)) if column not in UNTRAINED}


def build_detr(weights: Path, ranges: Ranges | None = None) -> bytes:
    """From `pixels` to `chances` [batch, 100, 92], `boxes` and `masks`. With `ranges`, in 8 bits."""
    op = Builder(weights)
    backbone = QuantisedResNet(op, ranges) if ranges else ResNet(op)
    features = backbone(op.pixels(["height", "width"], MEAN, DEVIATION))
    projection = (op.weight(f"model.input_projection.{part}") for part in ("weight", "bias"))
    grid = op("Transpose", op("Conv", features, *projection), perm=[0, 2, 3, 1])
    cells, places = op("Reshape", grid, [0, -1, WIDTH]), _places(op, grid)

    for layer in (f"model.encoder.layers.{index}" for index in range(LAYERS)):
        placed = op("Add", cells, places)
        cells = _feed_forward(op, layer, _attend(op, f"{layer}.self_attn", cells, placed, placed, cells))

    keys, queries = op("Add", cells, places), op.weight("model.query_position_embeddings.weight")
    slots = op("ConstantOfShape", op("Concat", op("Shape", cells, end=1), [QUERIES, WIDTH], axis=0))
    for layer in (f"model.decoder.layers.{index}" for index in range(LAYERS)):
        placed = op("Add", slots, queries)
        slots = _attend(op, f"{layer}.self_attn", slots, placed, placed, slots)
        slots = _attend(op, f"{layer}.encoder_attn", slots, op("Add", slots, queries), keys, cells)
        slots = _feed_forward(op, layer, slots)

    hidden = slots = op.norm(slots, "model.decoder.layernorm")
    for index in range(2):
        hidden = op("Relu", op.linear(hidden, f"bbox_predictor.layers.{index}"))
    boxes = op("Sigmoid", op.linear(hidden, "bbox_predictor.layers.2"))
    chances = op("Softmax", op.linear(slots, "class_labels_classifier"))
    return op.finish({"chances": chances, "boxes": boxes, "masks": _masks(op, grid)})


def measure_ranges(weights: Path, pictures: Iterable[NDArray[np.uint8]]) -> Ranges:
    """For each of the backbone's activations, its least and its greatest value in a typical picture."""
    op = Builder(weights)
    backbone = ResNet(op)
    backbone(op.pixels(["height", "width"], MEAN, DEVIATION))
    extremes = {
        f"{name} range": op("Concat", op("ReduceMin", values), op("ReduceMax", values), axis=0)
        for name, values in backbone.activations.items()
    }
    graph = Graph(op.finish(extremes), weights=weights)
    seen = np.reshape([graph({"pixels": pixels[None]}) for pixels in pictures], (-1, len(extremes), 2))
    typical = np.median(seen, axis=0).astype(float).round(3).tolist()
    return {
        name: (min(low, 0), high) for name, (low, high) in zip(backbone.activations, typical, strict=True)
    }


def _attend(op: Builder, name: str, x: Value, queries: Value, keys: Value, values: Value) -> Value:
    return op.norm(op("Add", x, op.attention(name, HEADS, queries, keys, values)), f"{name}_layer_norm")


def _feed_forward(op: Builder, layer: str, x: Value) -> Value:
    change = op.linear(op("Relu", op.linear(x, f"{layer}.fc1")), f"{layer}.fc2")
    return op.norm(op("Add", x, change), f"{layer}.final_layer_norm")


def _masks(op: Builder, grid: Value) -> Value:
    """[batch, 100, rows, columns]. A query attends to an outline, and a cell to its whole object."""
    outlines, kin = (
        op("ReduceMean", op.attended[f"model.{part}.layers.{LAYERS - 1}.{layer}"], [1], keepdims=0)
        for part, layer in (("decoder", "encoder_attn"), ("encoder", "self_attn"))
    )
    shape = op("Concat", [0, QUERIES], op("Shape", grid, start=1, end=3), axis=0)
    return op("Reshape", op("Log", op("Add", op("MatMul", outlines, kin), 1e-5)), shape)


def _places(op: Builder, grid: Value) -> Value:
    """[cells, 256]: sines and cosines of each cell's row, then of its column."""
    channels = np.arange(WIDTH // 2)
    rates, phases = 2 * math.pi / 10_000 ** (channels // 2 * 4 / WIDTH), channels % 2 * math.pi / 2
    shape = op("Concat", op("Shape", grid, start=1, end=3), [WIDTH // 2], axis=0)
    halves = []
    for axis, across in ((1, [1, 2]), (2, [1])):
        count = op("Cast", op("Gather", op("Shape", grid), axis), to=TensorProto.FLOAT)
        shares = op("Div", op("Add", op("Range", 0.0, count, 1.0), 1.0), count)
        waves = op("Sin", op("Add", op("Mul", op("Unsqueeze", shares, across), rates), phases))
        halves.append(op("Expand", waves, shape))
    return op("Reshape", op("Concat", *halves, axis=2), [-1, WIDTH])
