"""One ONNX graph on one device."""

import os
from collections.abc import Mapping
from importlib.metadata import packages_distributions
from typing import Any, Literal

from numpy.typing import NDArray

from deixis.models.errors import SetupError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import

import onnxruntime

Device = Literal["cpu", "cuda"]

CUDA = "CUDAExecutionProvider"
PROVIDERS: dict[Device, list[Any]] = {
    "cpu": ["CPUExecutionProvider"],
    # TF32's rounding error grows in recurrent state.
    "cuda": [(CUDA, {"use_tf32": 0}), "CPUExecutionProvider"],
}

# One arena for all graphs. With one each, a process would hold the sum of their largest runs.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    None,
)


class Graph:
    """Thread-safe, and releases the GIL while it runs."""

    def __init__(self, model: bytes, device: Device = "cpu") -> None:
        options = onnxruntime.SessionOptions()
        # The graphs are too small to gain from a pool, which would ignore CPU quotas and spin when idle.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.add_session_config_entry("session.use_env_allocators", "1")
        if device == "cuda":
            _prepare_cuda()
        self.session = onnxruntime.InferenceSession(model, options, PROVIDERS[device], enable_fallback=False)
        self.session._model_bytes = None  # a second copy of the weights, which only the fallback reads
        # Without a GPU, ONNX Runtime offers CUDA all the same and then quietly uses the CPU.
        if device == "cuda" and CUDA not in self.session.get_providers():
            raise SetupError("CUDA did not start: check the GPU and its driver, or use --device cpu")
        self.input_names: list[str] = [entry.name for entry in self.session.get_inputs()]
        self.output_names: list[str] = [entry.name for entry in self.session.get_outputs()]

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self.session.run(self.output_names, inputs)
        return outputs


def _prepare_cuda() -> None:
    if CUDA not in onnxruntime.get_available_providers():
        raise SetupError("CUDA needs onnxruntime-gpu installed in place of onnxruntime")
    if len(set(packages_distributions()["onnxruntime"])) > 1:
        raise SetupError(
            "onnxruntime and onnxruntime-gpu overwrite each other: remove both, then install onnxruntime-gpu"
        )
    onnxruntime.preload_dlls()
