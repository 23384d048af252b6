"""One ONNX graph on one device."""

import mmap
import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from numpy.typing import NDArray

# Relative, so that `python -m models.check_gpu` runs in any copy of the repository.
from .errors import SetupError
from .vulkan import require_gpu

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import

import onnxruntime

Device = Literal["cpu", "cuda", "webgpu"]

VERSION: str = onnxruntime.__version__
PROVIDERS: dict[Device, str] = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "webgpu": "WebGpuExecutionProvider",
}

# All WebGPU sessions of a process share one device, and two that use it at once can crash the process.
_webgpu_lock = Lock()

# One arena for all graphs. With one each, a process would hold the sum of their largest runs.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    None,
)


class Graph:
    """Thread-safe, and releases the GIL while it runs."""

    def __init__(
        self, model: bytes | Path, device: Device = "cpu", weights: Path | None = None, threads: int = 1
    ) -> None:
        """`weights` holds the graph's external data. A `model` given as bytes stays in memory."""
        options = onnxruntime.SessionOptions()
        # Most graphs are too small to gain from a pool. The default one ignores CPU quotas, and spins.
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if weights:  # from memory, since ONNX Runtime refuses the links in the model hub's cache
            with weights.open("rb") as file:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            options.add_external_initializers_from_files_in_memory([weights.name], [mapped], [len(mapped)])
        options.log_severity_level = 3
        providers = _select(device, options)
        self._lock: AbstractContextManager[Any] = _webgpu_lock if device == "webgpu" else nullcontext()
        with self._lock:
            self.session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
        # Without a GPU, ONNX Runtime offers CUDA all the same and then quietly uses the CPU.
        if PROVIDERS[device] not in self.session.get_providers():
            raise SetupError(f"{device} did not start: check the GPU and its driver, or use --device cpu")
        self.input_names: list[str] = [entry.name for entry in self.session.get_inputs()]
        self.output_names: list[str] = [entry.name for entry in self.session.get_outputs()]

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        with self._lock:
            outputs: list[NDArray[Any]] = self.session.run(self.output_names, inputs)
        return outputs

    def operators_on(self, device: Device) -> list[str]:
        """For a graph on a GPU, the type of each node that runs there. Those that it lacks go to the CPU."""
        parts = self.session.get_provider_graph_assignment_info()
        there = (part for part in parts if part.ep_name == PROVIDERS[device])
        return [node.op_type for part in there for node in part.get_nodes()]


def _select(device: Device, options: onnxruntime.SessionOptions) -> list[Any] | None:
    """The session's list of providers. WebGPU is a plugin, which goes into the options instead."""
    if device == "cpu":
        # Only here: with the shared allocators, WebGPU gives wrong numbers and no error.
        options.add_session_config_entry("session.use_env_allocators", "1")
        return [PROVIDERS["cpu"]]
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if device == "webgpu":
        options.add_provider_for_devices([_webgpu_device()], {"powerPreference": "high-performance"})
        return None
    _prepare_cuda()
    # TF32's rounding error grows in recurrent state.
    return [(PROVIDERS["cuda"], {"use_tf32": 0}), PROVIDERS["cpu"]]


def _prepare_cuda() -> None:
    if PROVIDERS["cuda"] not in onnxruntime.get_available_providers():
        raise SetupError("CUDA needs onnxruntime-gpu installed in place of onnxruntime")
    if len(set(packages_distributions()["onnxruntime"])) > 1:
        raise SetupError(
            "onnxruntime and onnxruntime-gpu overwrite each other: remove both, then install onnxruntime-gpu"
        )
    onnxruntime.preload_dlls()


def _webgpu_device() -> Any:
    _register_webgpu()
    if sys.platform == "linux":
        require_gpu()
    for found in onnxruntime.get_ep_devices():
        if found.ep_name == PROVIDERS["webgpu"]:
            return found
    raise SetupError("WebGPU finds no GPU: check the GPU and its driver, or use --device cpu")


@cache
def _register_webgpu() -> None:
    try:
        import onnxruntime_ep_webgpu
    except ImportError:
        raise SetupError("WebGPU needs its provider: pip install onnxruntime-ep-webgpu") from None
    onnxruntime.register_execution_provider_library("webgpu", onnxruntime_ep_webgpu.get_library_path())
