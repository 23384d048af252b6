"""The graphs of OWL-ViT (Minderer et al. 2022), on the weights of google/owlvit-base-patch32."""

from pathlib import Path

import numpy as np
from onnx import TensorProto

from deixis.models.photos.owl_vit import MAX_TOKENS, SIDE
from deixis.training.photos.builder import Builder, Value

MEAN, DEVIATION = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
PATCH, WIDTH, QUERY_WIDTH, LAYERS = 32, 768, 512, 12
VISION, TEXT = "owlvit.vision_model", "owlvit.text_model"


def build_owl_vit_images(weights: Path) -> bytes:
    """From `pixels` and `queries` to `chances` [batch, patches, labels] and `boxes` [batch, patches, 4]."""
    op = Builder(weights)
    kernel = op.weight(f"{VISION}.embeddings.patch_embedding.weight")
    grid = op("Conv", op.pixels([SIDE, SIDE], MEAN, DEVIATION), kernel, strides=[PATCH, PATCH])
    patches = op("Transpose", op("Reshape", grid, [0, WIDTH, -1]), perm=[0, 2, 1])
    one_each = op("Concat", op("Shape", patches, end=1), [1, WIDTH], axis=0)
    x = op(
        "Concat", op("Expand", op.weight(f"{VISION}.embeddings.class_embedding"), one_each), patches, axis=1
    )
    x = op("Add", x, op.weight(f"{VISION}.embeddings.position_embedding.weight"))
    x = op.norm(_encode(op, VISION, op.norm(x, f"{VISION}.pre_layernorm"), 12), f"{VISION}.post_layernorm")
    whole, patches = op("Slice", x, [0], [1], [1]), op("Slice", x, [1], [SIDE**2], [1])
    hidden = patches = op.norm(op("Mul", patches, whole), "layer_norm")

    queries = op("Transpose", op.input("queries", TensorProto.FLOAT, ["labels", QUERY_WIDTH]))
    cosines = op("MatMul", op.unit(op.linear(patches, "class_head.dense0")), queries)
    scale = op("Add", op("Elu", op.linear(patches, "class_head.logit_scale")), 1.0)
    logits = op("Mul", op("Add", cosines, op.linear(patches, "class_head.logit_shift")), scale)

    for index in range(2):
        hidden = op("Gelu", op.linear(hidden, f"box_head.dense{index}"))
    boxes = op("Sigmoid", op("Add", op.linear(hidden, "box_head.dense2"), _box_bias()))
    return op.finish({"chances": op("Sigmoid", logits), "boxes": boxes})


def build_owl_vit_texts(weights: Path) -> bytes:
    """From `tokens` [batch, length], without padding, to `queries` [batch, 512]."""
    op = Builder(weights)
    tokens = op.input("tokens", TensorProto.INT64, ["batch", "length"])
    length = op("Shape", tokens, start=1)
    words = op("Gather", op.weight(f"{TEXT}.embeddings.token_embedding.weight"), tokens)
    places = op("Slice", op.weight(f"{TEXT}.embeddings.position_embedding.weight"), [0], length)
    future = np.triu(np.full((MAX_TOKENS, MAX_TOKENS), -1e9), 1)
    mask = op("Slice", future, [0, 0], op("Concat", length, length, axis=0))
    last = op("Gather", _encode(op, TEXT, op("Add", words, places), 8, mask), -1, axis=1)
    projection = op("Transpose", op.weight("owlvit.text_projection.weight"))
    return op.finish({"query": op.unit(op("MatMul", op.norm(last, f"{TEXT}.final_layer_norm"), projection))})


def _encode(op: Builder, model: str, x: Value, heads: int, mask: Value | None = None) -> Value:
    for layer in (f"{model}.encoder.layers.{index}" for index in range(LAYERS)):
        normed = op.norm(x, f"{layer}.layer_norm1")
        x = op("Add", x, op.attention(f"{layer}.self_attn", heads, normed, normed, normed, mask))
        hidden = op.linear(op.norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp.fc1")
        hidden = op("Mul", hidden, op("Sigmoid", op("Mul", hidden, 1.702)))  # CLIP's quick GELU
        x = op("Add", x, op.linear(hidden, f"{layer}.mlp.fc2"))
    return x


def _box_bias() -> np.ndarray:
    """[patches, 4]: the logits of a box as large as its patch, on the patch's lower right corner."""
    count = SIDE // PATCH
    rows, columns = np.divmod(np.arange(count**2), count)
    boxes = np.stack([columns + 1, rows + 1, *np.ones((2, count**2))], axis=1) / count
    bias: np.ndarray = np.log(boxes + 1e-4) - np.log1p(1e-4 - boxes)
    return bias
