"""Turning a torch network into a bundle's files."""

import logging
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from deixis.models.bundle import Bundle
from deixis.models.errors import SetupError
from deixis.models.runtime import Graph

OPSET = 20  # newer ones lack some CUDA kernels
WEIGHTS = "weights.safetensors"


def export_graph(
    module: nn.Module,
    example: Mapping[str, Tensor],
    outputs: Sequence[str],
    axes: Mapping[str, Mapping[int, str]],
    tolerance: float = 1e-3,
) -> bytes:
    """Export `module(*example.values())` and check the graph against it.

    `axes` names each input's variable axes. In the example they must be longer than 1, and differ.
    """
    inputs = tuple(example.values())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            module.eval(),
            inputs,
            input_names=list(example),
            output_names=list(outputs),
            dynamic_shapes=tuple(dict(axes.get(name, {})) for name in example),
            opset_version=OPSET,
            verbose=False,
        )
        expected = module(*inputs)
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of the machine that trained
    model: bytes = program.model_proto.SerializeToString()

    results = Graph(model)({name: tensor.numpy() for name, tensor in example.items()})
    wanted = [expected] if isinstance(expected, Tensor) else expected
    for name, result, tensor in zip(outputs, results, wanted, strict=True):
        np.testing.assert_allclose(result, tensor.numpy(), tolerance, tolerance, err_msg=f"exported {name}")
    return model


def save_weights(network: nn.Module) -> bytes:
    """The content of WEIGHTS, with which a bundle can be trained further."""
    return safetensors.torch.save({name: value.contiguous() for name, value in network.state_dict().items()})


def load_weights(network: nn.Module, bundle: Bundle) -> None:
    try:
        network.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
    except RuntimeError:
        raise SetupError(f"the weights in {bundle.folder} are of another network") from None
