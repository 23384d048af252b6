"""Serving on CUDA. These skip unless there is an NVIDIA GPU and onnxruntime-gpu."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from deixis.models import runtime
from deixis.models.bundle import Bundle
from deixis.models.dialog.runner import DialogModel
from deixis.models.resolver.runner import Resolver
from deixis.service.catalog import load_model
from tests.service.processes import run_deixis
from tests.service.talk import BOARD, QUESTIONS, TABLE, Stream, ask, create, sample_image

HAS_GPU = runtime.CUDA in runtime.onnxruntime.get_available_providers() and shutil.which("nvidia-smi")
HEAVY = ("MatMul", "Gemm", "Conv", "GRU", "LSTM", "Einsum", "Attention")

needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="no GPU, or no onnxruntime-gpu")


def test_cuda_refuses_to_start_where_it_would_not_be_used(tmp_path):
    run = run_deixis(
        "serve", "--device", "cuda", "--port", 0, "--data-dir", tmp_path, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert run.returncode == 1
    assert "cuda" in run.stderr.splitlines()[-1].lower()


@pytest.fixture(params=[pytest.param("cuda", marks=needs_gpu), "cpu"])
def device(request):
    """With "cpu" these tests only show that they run, for the day when there is a GPU."""
    return request.param


def test_the_device_agrees_with_the_cpu_over_many_chained_steps(start_server, device):
    def measure(server):
        dialog = create(server.http)
        replies = [ask(server.http, dialog, question) for question in QUESTIONS * 20]
        numbers = [
            weight for reply in replies for weight in (reply["confidence"], *reply["history_attention"])
        ]
        with Stream(server.ws_url) as stream:
            for model, scene, text in (
                ("clevr-en", TABLE, "the red cube"),
                ("pento-de", BOARD, "das rote Kreuz"),
            ):
                stream.start(model=model, scene=scene)
                for _ in range(70):
                    numbers += stream.hear(text, confidence=0.9, final=True)["scores"].values()
        objects = server.http.post("/v1/dialogs", files={"image": sample_image()}).json()["objects"]
        numbers += [entry[axis] for entry in objects for axis in "xy"]
        return [reply["answer"] for reply in replies] + [entry["color"] for entry in objects], numbers

    tested = start_server("--device", device)
    assert {model["device"] for model in tested.http.get("/v1/models").json()["models"]} == {device}
    (words, numbers), (cpu_words, cpu_numbers) = measure(tested), measure(start_server("--device", "cpu"))
    assert words == cpu_words
    np.testing.assert_allclose(numbers, cpu_numbers, atol=1e-3)


def test_heavy_operators_run_on_the_device(monkeypatch, tmp_path, device):
    sessions, open_session = [], runtime.onnxruntime.InferenceSession

    def open_with_profiling(model, options, *arguments, **named):
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / str(len(sessions)))
        sessions.append(open_session(model, options, *arguments, **named))
        return sessions[-1]

    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", open_with_profiling)
    for kind, name in ((DialogModel, "clevr"), (Resolver, "clevr-en"), (Resolver, "pento-de")):
        load_model(kind, Bundle.open(name), device)
    profiles = [json.loads(Path(session.end_profiling()).read_text()) for session in sessions]
    nodes = [event["args"] for profile in profiles for event in profile if "provider" in event["args"]]
    providers = {node["provider"] for node in nodes if any(name in node["op_name"] for name in HEAVY)}
    assert providers == {f"{device.upper()}ExecutionProvider"}
