"""The graphs of SigLIP (Zhai et al. 2023), on the weights of google/siglip-base-patch16-224."""

from pathlib import Path

import numpy as np
from onnx import TensorProto

from deixis.models.photos.appearance import SIDE
from deixis.training.photos.builder import Builder, Value

PATCH, TRAINED_GRID, WIDTH, HEADS, LAYERS, TOKENS = 16, 14, 768, 12, 12, 64
EPSILON = 1e-6


def build_siglip_images(weights: Path, in_8_bits: bool) -> bytes:
    """From `pixels` [batch, 160, 160, 3] to `embeddings` [batch, 768]."""
    op, name = Builder(weights, in_8_bits), "vision_model.embeddings"
    kernel = (op.weight(f"{name}.patch_embedding.{part}") for part in ("weight", "bias"))
    grid = op("Conv", op.pixels([SIDE, SIDE], [0.5] * 3, [0.5] * 3), *kernel, strides=[PATCH, PATCH])
    patches = op("Transpose", op("Reshape", grid, [0, WIDTH, -1]), perm=[0, 2, 1])
    # Each patch takes the nearest of the places that it was trained on.
    kept = np.linspace(0, TRAINED_GRID - 1, SIDE // PATCH).round().astype(np.int64)
    places = op(
        "Gather",
        op.weight(f"{name}.position_embedding.weight"),
        np.ravel(TRAINED_GRID * kept[:, None] + kept),
    )
    x = _norm(op, _encode(op, "vision_model", op("Add", patches, places)), "vision_model.post_layernorm")
    return op.finish({"embeddings": op.unit(_pool(op, x, "vision_model.head"))})


def build_siglip_texts(weights: Path) -> bytes:
    """From `tokens` [batch, 64], padded as in its training, to `embeddings` [batch, 768]."""
    op, name = Builder(weights, in_8_bits=True), "text_model.embeddings"
    tokens = op.input("tokens", TensorProto.INT64, ["batch", TOKENS])
    words = op("Gather", op.weight(f"{name}.token_embedding.weight"), tokens)
    x = _encode(op, "text_model", op("Add", words, op.weight(f"{name}.position_embedding.weight")))
    last = _norm(op, op("Gather", x, -1, axis=1), "text_model.final_layer_norm")
    return op.finish({"embeddings": op.unit(op.linear(last, "text_model.head"))})


def _encode(op: Builder, model: str, x: Value) -> Value:
    for layer in (f"{model}.encoder.layers.{index}" for index in range(LAYERS)):
        normed = _norm(op, x, f"{layer}.layer_norm1")
        x = op("Add", x, op.attention(f"{layer}.self_attn", HEADS, normed, normed, normed))
        x = _feed_forward(op, x, f"{layer}.layer_norm2", f"{layer}.mlp")
    return x


def _feed_forward(op: Builder, x: Value, norm: str, name: str) -> Value:
    hidden = op("Gelu", op.linear(_norm(op, x, norm), f"{name}.fc1"), approximate="tanh")
    return op("Add", x, op.linear(hidden, f"{name}.fc2"))


def _norm(op: Builder, x: Value, name: str) -> Value:
    return op.norm(x, name, epsilon=EPSILON)


def _pool(op: Builder, x: Value, name: str) -> Value:
    """[batch, 768]: one learned query attends to the patches. Its three projections are stored as one."""

    def projected(source: Value, part: int) -> Value:
        """[batch, length, heads, width of a head]"""
        matrix, bias = (
            op("Slice", op.weight(f"{name}.attention.in_proj_{kind}"), [part * WIDTH], [(part + 1) * WIDTH])
            for kind in ("weight", "bias")
        )
        return op(
            "Reshape", op("Add", op("MatMul", source, op("Transpose", matrix)), bias), [0, 0, HEADS, -1]
        )

    query = op("Mul", projected(op.weight(f"{name}.probe"), 0), (WIDTH // HEADS) ** -0.5)
    weights = op("Softmax", op("ReduceSum", op("Mul", query, projected(x, 1)), [-1]), axis=1)
    mixed = op("Reshape", op("ReduceSum", op("Mul", weights, projected(x, 2)), [1]), [0, WIDTH])
    pooled = op.linear(mixed, f"{name}.attention.out_proj")
    return _feed_forward(op, pooled, f"{name}.layernorm", f"{name}.mlp")
