"""WebGPU on Chromium's software Vulkan driver, and CUDA where there is an NVIDIA GPU."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

from deixis.models.bundle import SHIPPED_BUNDLES
from deixis.models.check_gpu import TOLERANCE, drift, graphs_in
from deixis.models.runtime import Graph, onnxruntime
from deixis.models.vulkan import ALLOW_SOFTWARE
from tests import needs
from tests.service.processes import ROOT, environment, run_deixis
from tests.service.talk import BOARD, QUESTIONS, Stream, ask, create, sample_image

SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers() and shutil.which("nvidia-smi")
NEEDS_CUDA = pytest.mark.skipif(not HAS_CUDA, reason="no NVIDIA GPU, or no onnxruntime-gpu")
SAMPLE = "service/samples/five-objects.json"


@pytest.fixture
def software_vulkan():
    """The variables with which the only Vulkan driver computes on the CPU."""
    needs.module("onnxruntime_ep_webgpu", "it comes with the webgpu extra")
    if not find_library("vulkan"):
        needs.missing("the Vulkan loader (libvulkan1) is not installed")
    if not SWIFTSHADER.exists():
        needs.missing("Debian's chromium, which has the software Vulkan driver, is not installed")
    return {"VK_ICD_FILENAMES": SWIFTSHADER, ALLOW_SOFTWARE: 1}


@pytest.fixture(params=["webgpu", pytest.param("cuda", marks=NEEDS_CUDA)])
def gpu(request):
    """A device, and the variables that it needs."""
    return request.param, request.getfixturevalue("software_vulkan") if request.param == "webgpu" else {}


def check_gpu(folder, *arguments, env):
    """Runs the command in a Python that has no packages but those that it claims to need."""
    installed = Path(np.__file__).parents[1]
    for pattern in ("numpy*", "onnxruntime*", "nvidia*"):
        for path in installed.glob(pattern):
            (folder / path.name).symlink_to(path)
    command = [sys.executable, "-S", "-m", "models.check_gpu", *map(str, arguments)]
    variables = environment(env | {"PYTHONPATH": folder})
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=1200)


def test_every_shipped_graph_agrees_with_the_cpu_over_chained_steps(gpu, tmp_path):
    device, env = gpu
    run = check_gpu(tmp_path, "--device", device, "--steps", 8, "--batch-sizes", 2, "--runs", 1, env=env)
    assert run.returncode == 0, run.stdout + run.stderr
    shipped = [f"{file.parent.name}/{file.name}" for file in graphs_in(SHIPPED_BUNDLES)]
    assert re.findall(rf"^(\S+): [1-9]\d* nodes on {device}", run.stdout, re.MULTILINE) == shipped
    assert run.stdout.count(" ok\n") == len(shipped)
    assert not re.search("left to the CPU: .*(Conv|Gemm|MatMul)", run.stdout), run.stdout


def test_a_server_on_the_gpu_answers_as_on_the_cpu_while_its_models_run_at_once(server, start_server, gpu):
    def converse(server):
        dialog = create(server.http)
        replies = [ask(server.http, dialog, question) for question in QUESTIONS]
        return [reply["answer"] for reply in replies], [reply["confidence"] for reply in replies]

    def listen(server):
        with Stream(server.ws_url) as stream:
            stream.start(model="pento-de", scene=BOARD)
            reply = stream.hear("das rote Kreuz", confidence=0.9, final=True)
        return reply["best"], list(reply["scores"].values())

    def look(server):
        objects = server.http.post("/v1/dialogs", files={"image": sample_image()}).json()["objects"]
        return [entry["color"] for entry in objects], [entry[axis] for entry in objects for axis in "xy"]

    device, env = gpu
    tested = start_server("--device", device, env=env, patience=600)  # a software driver compiles slowly
    assert {model["device"] for model in tested.http.get("/v1/models").json()["models"]} == {device}
    with ThreadPoolExecutor() as pool:
        results = {task: pool.submit(task, tested) for task in (converse, listen, look)}
    for task, result in results.items():
        (words, numbers), (cpu_words, cpu_numbers) = result.result(), task(server)
        assert words == cpu_words
        np.testing.assert_allclose(numbers, cpu_numbers, atol=TOLERANCE)


def refusal_of(*arguments, env):
    run = run_deixis(*arguments, env=env)
    assert (run.returncode, run.stdout) == (1, "")
    return run.stderr.splitlines()[-1]


def test_cuda_refuses_to_start_where_it_would_not_be_used(tmp_path):
    command = ["serve", "--device", "cuda", "--port", 0, "--data-dir", tmp_path]
    assert "cuda" in refusal_of(*command, env={"CUDA_VISIBLE_DEVICES": ""}).lower()


def test_webgpu_refuses_a_software_driver_that_was_not_asked_for(software_vulkan, tmp_path):
    unasked = software_vulkan | {ALLOW_SOFTWARE: ""}
    command = ["serve", "--device", "webgpu", "--port", 0, "--data-dir", tmp_path]
    assert "no GPU with a Vulkan driver" in refusal_of(*command, env=unasked)

    # Under a name that does not give it away, as all are to an old loader.
    driver = json.loads(SWIFTSHADER.read_text())
    driver["ICD"]["library_path"] = os.fspath(SWIFTSHADER.parent / driver["ICD"]["library_path"])
    (tmp_path / "driver.json").write_text(json.dumps(driver))
    renamed = unasked | {"VK_ICD_FILENAMES": tmp_path / "driver.json"}
    assert "no GPU with a Vulkan driver" in refusal_of("ask", SAMPLE, "--device", "webgpu", env=renamed)


@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux can a variable hide the GPU from WebGPU")
def test_the_check_fails_without_a_gpu(tmp_path):
    run = check_gpu(tmp_path, env={"CUDA_VISIBLE_DEVICES": "", "VK_ICD_FILENAMES": tmp_path / "none.json"})
    assert (run.returncode, run.stderr.splitlines()[-1]) == (1, "There is no GPU to check.")


def accumulator(gain):
    """Its state is a sum that each step multiplies by `gain`, and a history that grows, with a mask."""
    text = f"""
        <ir_version: 10, opset_import: ["" : 20]>
        step (float[batch, 1] sum, float[batch, past] history, float[batch, past] mask, float[batch, 1] x)
            => (float[batch, 1] next_sum, float[batch, longer] next_history, float[batch, 1] answer)
            <float gain = {{{gain}}}> {{
            added = Add(sum, x)
            next_sum = Mul(added, gain)
            answer = Neg(x)
            kept = Mul(history, mask)
            next_history = Concat<axis = 1>(kept, x)
        }}"""
    return Graph(onnx.parser.parse_model(text).SerializeToString())


def test_the_check_finds_an_error_that_shows_only_over_many_steps():
    exact, leaky = accumulator(1.0), accumulator(0.9998)
    assert drift(leaky, exact, batch_size=3, steps=2).is_tolerable
    assert not drift(leaky, exact, batch_size=3, steps=25).is_tolerable


@pytest.mark.parametrize(
    ("error", "steps", "is_tolerable"), [(0.5, [4], True), (0.5, [4, 5, 6], False), (np.nan, [4], False)]
)
def test_the_check_passes_a_near_tie_but_not_a_fault_in_one_row(error, steps, is_tolerable):
    exact, clock = accumulator(1.0), itertools.count()

    def faulty(inputs):
        *state, answer = exact(inputs)
        answer[-1] += error if next(clock) in steps else 0
        return [*state, answer]

    found = drift(faulty, exact, batch_size=64, steps=10)
    assert found.is_tolerable == is_tolerable
    assert not found.peak <= TOLERANCE
