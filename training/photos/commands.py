"""`deixis-train photos` and `deixis-train detect`."""

import random
import time
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import orjson
import torch
from tqdm import tqdm
from typer import Argument, Option

from deixis.models.boxes import overlaps
from deixis.models.bundle import Bundle, Manifest, TrainingRun
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.photos import pretrained
from deixis.models.photos.detector import Candidates, Detector
from deixis.models.photos.detr import Detr, pixels_of
from deixis.models.photos.look_words import LOOK_WORDS
from deixis.models.photos.pretrained import SHIPPED, PhotoSettings, Pretrained
from deixis.models.photos.reader import likely_objects
from deixis.models.photos.weights import DETR, OWL_VIT, SIGLIP
from deixis.training.dialog.corpora import Lines
from deixis.training.export import export_graph
from deixis.training.loop import command_line
from deixis.training.options import Out, Seed
from deixis.training.photos import colours
from deixis.training.photos.calibration import LEAST_OVERLAP, fit_calibration, hits
from deixis.training.photos.data import Photograph, boxes_of, photographs_in, unscored_photographs
from deixis.training.photos.detr import build_detr, coco_classes, measure_ranges
from deixis.training.photos.look_words import fit_look_words
from deixis.training.photos.owl_vit import build_owl_vit_images, build_owl_vit_texts
from deixis.training.photos.siglip import build_siglip_images
from deixis.training.records import mistakes_at, read_records

RANGE_PHOTOGRAPHS, OWL_VIT_PHOTOGRAPHS = 16, 80
ABSENT_LABELS = 5  # beside those of a photograph's objects, as a user's list would have


def train(
    out: Out,
    data: Annotated[list[Path], Option(help='Recordings with an "image" and its true boxes.')],
    seed: Seed = 0,
) -> None:
    """Build the photograph detectors' graphs, and fit their scores and the colour network.

    It uses only the photographs that no odd line of --data is about. Run `deixis download photos` first.
    """
    started, photographs = time.process_time(), unscored_photographs(data)
    detr, owl_vit, classes = DETR.path(), OWL_VIT.path(), coco_classes(DETR.path("config.json"))
    ranges = measure_ranges(detr, (pixels_of(each.open().image) for each in photographs[:RANGE_PHOTOGRAPHS]))
    files = {
        pretrained.DETR_GRAPH: build_detr(detr),
        pretrained.DETR_8_BITS: build_detr(detr, ranges),
        pretrained.OWL_VIT_IMAGES: build_owl_vit_images(owl_vit),
        pretrained.OWL_VIT_TEXTS: build_owl_vit_texts(owl_vit),
        pretrained.SIGLIP_GRAPH: build_siglip_images(siglip := SIGLIP.path(), in_8_bits=False),
        pretrained.SIGLIP_8_BITS: build_siglip_images(siglip, in_8_bits=True),
        LOOK_WORDS: fit_look_words().dump(),
    }
    settings = PhotoSettings(classes=classes, usual_colours=colours.USUAL)
    manifest = Manifest(
        name=SHIPPED, kind="detector", domain=Domain(name=SHIPPED), settings=settings.model_dump()
    )
    detectors = Pretrained(Bundle.write(out, manifest, files))

    settings.calibrations["detr"], found = _calibrate_detr(detectors.detr, photographs)
    settings.calibrations["owl-vit"] = _calibrate_owl_vit(detectors, photographs, random.Random(seed))
    examples = colours.labelled_examples(found, list(classes))
    files[pretrained.COLOUR_GRAPH] = _export(examples, seed)

    minutes = round((time.process_time() - started) / 60, 1)
    run = TrainingRun(command=command_line(), seed=seed, steps=colours.STEPS, minutes=minutes)
    manifest.settings, manifest.training = settings.model_dump(), [run]
    right = fmean(colours.cross_validate(examples))
    Bundle.write(out, manifest, files).record_accuracy({"colours, cross-validated": right})
    print(f"Wrote {out}. Colours are right for {right:.1%} of {len(examples.colours)} held-out objects.")


def _candidates(detector: Detector, photograph: Photograph, labels: list[str]) -> Candidates:
    return Candidates.among(detector.detect([photograph.open().image], labels)[0])


def _calibrate_detr(
    detr: Detr, photographs: list[Photograph]
) -> tuple[list[float], list[tuple[Photograph, Candidates]]]:
    """Also each photograph's objects, as they would be served."""
    labels = list(detr.classes)
    found = [(each, _candidates(detr, each, labels)) for each in tqdm(photographs, "DETR", disable=None)]
    calibration = fit_calibration((seen.clues(), hits(seen, labels, each)) for each, seen in found)
    return calibration, [(each, likely_objects(seen, calibration)[0]) for each, seen in found]


def _calibrate_owl_vit(
    detectors: Pretrained, photographs: list[Photograph], rng: random.Random
) -> list[float]:
    examples = []
    for photograph in tqdm(photographs[:OWL_VIT_PHOTOGRAPHS], "OWL-ViT", disable=None):
        present = {entry["label"] for entry in photograph.scene["objects"]}
        labels = sorted({*present, *rng.sample(detectors.everyday_labels, ABSENT_LABELS)})
        seen = _candidates(detectors.owl_vit, photograph, labels)
        examples.append((seen.clues(), hits(seen, labels, photograph)))
    return fit_calibration(examples)


def _export(examples: colours.Examples, seed: int) -> bytes:
    few = examples.rows(torch.arange(3))
    inputs = {"tints": few.tints, "clues": few.clues, "usual": few.usual}
    axes = {name: {0: "objects"} for name in inputs}
    return export_graph(colours.fit_colours(examples, seed), inputs, ["chances"], axes)


def detect(
    data: Annotated[Path, Argument(help='Recordings. Lines without an "image" are left out.')],
    out: Annotated[Path, Argument(help="The file to write, which `deixis-train evaluate` can score.")],
    lines: Annotated[Lines, Option(help="Which lines of DATA to take, counting from 1.")] = Lines.ALL,
    bundle: Annotated[str, Option(help="What `deixis-train photos` wrote.")] = SHIPPED,
) -> None:
    """Give recordings the scenes that are detected in their photographs, to score a model from pixels.

    A line with a `target` gets `fitting`: the detected boxes whose IoU with the true one is at least 0.5.
    """
    detectors = Pretrained(Bundle.open(bundle))
    rows = list(photographs_in(data, lines.of(read_records(data))))
    if not rows:
        raise SetupError(f'no line of {data} has an "image"')
    scenes: dict[Path, dict[str, Any]] = {}
    written = []
    for record, photograph in tqdm(rows, "lines", disable=None):
        if photograph.path not in scenes:
            [scenes[photograph.path]] = detectors.read([photograph.open()])
        with mistakes_at(record.place):
            written.append(_with_scene(record.fields, scenes[photograph.path]))
    out.write_bytes(b"".join(orjson.dumps(fields) + b"\n" for fields in written))
    print(f"Wrote {len(written):,} lines about {len(scenes):,} photographs to {out}")


def _with_scene(fields: dict[str, Any], scene: dict[str, Any]) -> dict[str, Any]:
    detected = {name: value for name, value in fields.items() if name != "image"} | {"scene": scene}
    if (target := fields.get("target")) is not None:
        ids = [str(entry.get("id", index)) for index, entry in enumerate(fields["scene"]["objects"])]
        fits = overlaps(boxes_of(scene), boxes_of(fields["scene"]))[:, ids.index(str(target))]
        detected["fitting"] = [str(index) for index in np.flatnonzero(fits >= LEAST_OVERLAP)]
    return detected
