"""Turning a torch network into a bundle's files."""

import logging
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import safetensors.torch
import torch
from onnx import helper
from onnx.external_data_helper import set_external_data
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


def loop_over(step: bytes, file: str, state: str, inputs: Sequence[str]) -> bytes:
    """A graph of each next `state` for `inputs` with a leading axis of time, cut from the graph of one step.

    It has no weights of its own, and reads them from the `file` that holds `step`.
    """
    whole = onnx.shape_inference.infer_shapes(onnx.load_from_string(step))
    body = onnx.utils.Extractor(whole).extract_model([state, *inputs], [f"next_{state}"]).graph
    body.node.append(helper.make_node("Identity", [f"next_{state}"], ["each"]))
    body.output.append(helper.make_tensor_value_info("each", onnx.TensorProto.FLOAT, None))
    weights = [tensor for tensor in body.initializer if tensor.data_type == onnx.TensorProto.FLOAT]
    for tensor in weights:
        set_external_data(tensor, file, step.index(tensor.raw_data), len(tensor.raw_data))
        tensor.ClearField("raw_data")
        body.initializer.remove(tensor)
    given = [
        helper.make_tensor_value_info(each.name, each.type.tensor_type.elem_type, None) for each in body.input
    ]
    scan = helper.make_node(
        "Scan", [state, *inputs], ["last", "states"], body=body, num_scan_inputs=len(inputs)
    )
    states = helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph([scan], "loop", given, [states], weights)
    model = helper.make_model(graph, opset_imports=whole.opset_import, ir_version=whole.ir_version)
    return bytes(model.SerializeToString())


def save_weights(network: nn.Module) -> bytes:
    """The content of WEIGHTS, with which a bundle can be trained further."""
    return safetensors.torch.save({name: value.contiguous() for name, value in network.state_dict().items()})


def load_weights(network: nn.Module, bundle: Bundle) -> None:
    try:
        network.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
    except RuntimeError:
        raise SetupError(f"the weights in {bundle.folder} are of another network") from None
