"""Against the `paper` preset. Its time depends on the architecture alone, so the weights are untrained."""

from functools import partial

import torch

from benchmarks import turns, workload
from benchmarks.measure import median_seconds, ms, print_table
from benchmarks.servers import Bench
from deixis.models.bundle import Bundle
from deixis.models.detector.image import MAX_PIXELS
from deixis.models.dialog.network import CamMac
from deixis.models.dialog.runner import DialogModel
from deixis.models.perception.grid import GRID_SIDE, GridPerception
from deixis.training.dialog.grid import export_grid
from deixis.training.dialog.train import PRESETS

RESNET_101 = [3, 4, 23, 3]


async def compare(bench: Bench) -> None:
    model, image = DialogModel(Bundle.open("clevr"), bench.device), workload.picture()
    served = await turns.by_turn(bench)
    recomputed, stem_once = _tenth_turn(model, bench)
    resnet = GridPerception(_resnet(bench), bench.device)
    ours, theirs = (
        median_seconds(partial(eyes.perceive, image, MAX_PIXELS), bench.seconds / 4)
        for eyes in (model.perception, resnet)
    )
    comparisons = [
        ("Turn 10, over HTTP", served[10], "the `paper` preset in eager torch, recomputing", recomputed),
        ("The same", served[10], "the same, with the grid's stem run only once", stem_once),
        ("Turn 100, over HTTP", served[100], "turn 1", served[1]),
        ("PNG file to objects", ours, "PNG file to ResNet-101 grid, on ONNX Runtime", theirs),
    ]
    rows = ((work, ms(a), other, ms(b), f"{b / a:,.2f}x") for work, a, other, b in comparisons)
    print_table("Long dialogs and images, on one core", ("Work", "Deixis", "Against", "Time", "Ratio"), rows)


def _tenth_turn(model: DialogModel, bench: Bench) -> tuple[float, float]:
    """The caption and ten questions, from a ready grid: by whole steps, and with one run of the stem."""
    torch.set_num_threads(1)
    settings, dialog = PRESETS["paper"], workload.dialogs()[0]
    network = CamMac(settings, model.domain, len(model.vocabulary)).to(bench.device).eval()
    texts = (dialog.opening["caption"], *dialog.questions)
    sentences = [torch.tensor([model.read(text).tokens], device=bench.device) for text in texts]
    scene = torch.ones(1, 3 + settings.grid_channels, GRID_SIDE**2, device=bench.device)

    @torch.inference_mode()
    def answer(share_stem: bool) -> int:
        seen, state = None, network.initial_state(scene)
        for tokens in sentences:
            seen = seen if seen and share_stem else network.see(scene)
            state, trace = network.reason(network.understand(tokens), seen, state)
        return int(trace.log_probabilities.argmax())

    whole, shared = (median_seconds(partial(answer, share), bench.seconds / 4) for share in (False, True))
    return whole, shared


def _resnet(bench: Bench) -> bytes:
    graph = bench.cache / "resnet-101.onnx"
    if not graph.exists():
        from transformers import ResNetConfig, ResNetModel

        network = ResNetModel(ResNetConfig(depths=RESNET_101))
        with bench.folder() as folder, torch.no_grad():
            for _ in range(20):  # gives the batch norms statistics, without which activations explode
                network.train()(torch.randn(2, 3, 64, 64))
            network.save_pretrained(folder)
            graph.write_bytes(export_grid(str(folder)))
    return graph.read_bytes()
