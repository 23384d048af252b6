"""Training the detector and exporting its bundle."""

from pathlib import Path

import torch

from deixis.models.bundle import Bundle, Manifest
from deixis.models.detector.camera import HEIGHT, WIDTH
from deixis.models.detector.network import DetectorNetwork
from deixis.models.detector.runner import FINDER, MAX_OBJECTS, READER
from deixis.models.detector.windows import CROP_SIZE
from deixis.models.domain import Domain
from deixis.training.detector.data import ExampleFile
from deixis.training.detector.objective import DetectorObjective
from deixis.training.detector.stage import STAGE
from deixis.training.export import WEIGHTS, export_graph, load_weights, save_weights
from deixis.training.loop import Plan, fit


def train_detector(
    out: Path,
    domain: Domain,
    rendered: list[ExampleFile],
    real: list[ExampleFile],
    plan: Plan,
    start: Bundle | None = None,
    bfloat16: bool = False,
) -> Bundle:
    torch.manual_seed(plan.seed)
    network = DetectorNetwork(len(domain.values))
    if start:
        load_weights(network, start)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    run = fit(network, DetectorObjective(network, domain, rendered, real, bfloat16), plan, "detector")
    manifest = Manifest(
        name=f"{domain.name}-detector",
        kind="detector",
        domain=domain,
        limits={"objects": MAX_OBJECTS},
        settings=STAGE.model_dump(),
        training=[*(start.manifest.training if start else []), run],
    )
    return Bundle.write(out, manifest, export(network))


def export(network: DetectorNetwork) -> dict[str, bytes]:
    network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    picture = torch.randint(90, 140, (1, HEIGHT // 2, WIDTH // 2, 3), dtype=torch.uint8)
    crops = torch.randint(90, 140, (5, CROP_SIZE, CROP_SIZE, 3), dtype=torch.uint8)
    inputs = {"crops": crops, "windows": 20 + 20 * torch.rand(5, 3)}
    return {
        FINDER: export_graph(network.finder, {"picture": picture}, ["cells", "familiar"], {}),
        READER: export_graph(network.reader, inputs, ["readings"], {name: {0: "windows"} for name in inputs}),
        WEIGHTS: save_weights(network),
    }
