"""CPU seconds from a photograph's file to its objects: `python -m benchmarks.detectors [IMAGE...]`.

The peer is OWL-ViT in transformers, on one thread. The contenders take turns, so they share any noise.
"""

import asyncio
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import median
from time import process_time

import numpy as np
import torch
from transformers import AutoTokenizer, OwlViTForObjectDetection

from deixis.models.bundle import Bundle
from deixis.models.detector.image import open_picture
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.photos.owl_vit import PROMPT, SIDE
from deixis.models.photos.weights import OWL_VIT
from deixis.service.images import Images
from deixis.service.settings import Settings
from deixis.service.web.status_routes import SAMPLES
from deixis.training.photos.owl_vit import DEVIATION, MEAN

LABELS, ROUNDS = ["plate", "cup", "laptop"], 2
PEER = "OWL-ViT in transformers"


def main() -> None:
    files = [path.read_bytes() for path in [*map(Path, sys.argv[1:])] or SAMPLES.glob("*.jpg")]
    images = Images(
        Settings(photo_threads=1), cache(lambda name: open_dialog_model(Bundle.open(name))), "cpu"
    )
    torch.set_num_threads(1)
    peer = OwlViTForObjectDetection.from_pretrained(OWL_VIT.repository, revision=OWL_VIT.revision)
    tokenizer = AutoTokenizer.from_pretrained(OWL_VIT.repository, revision=OWL_VIT.revision)
    words = tokenizer(list(map(PROMPT.format, LABELS)), padding=True, return_tensors="pt")

    def ours(file: bytes, labels: list[str] | None = None) -> int:
        return len(asyncio.run(images.see(None, file, labels, ""))[1].objects)

    @torch.no_grad()
    def theirs(file: bytes) -> int:
        pixels = (np.divide(open_picture(file).image.resize((SIDE, SIDE)), 255) - MEAN) / DEVIATION
        found = peer(pixel_values=torch.tensor(pixels).float().permute(2, 0, 1)[None], **words)
        return int((found.logits.sigmoid().amax(2) > 0.1).sum())

    contenders = {"Deixis": ours, "Deixis, with labels": lambda file: ours(file, LABELS), PEER: theirs}
    seconds = defaultdict(list)
    for file in [files[0], *files * ROUNDS]:
        for name, read in contenders.items():
            started = process_time()
            assert read(file), f"{name} found nothing"
            seconds[name].append(process_time() - started)
    for name, (first, *later) in seconds.items():
        spread, ratio = f"{min(later):.2f} to {max(later):.2f}", median(seconds[PEER][1:]) / median(later)
        print(
            f"{name}: {median(later):.2f} s ({spread}), {ratio:.1f}x the peer; the first took {first:.1f} s"
        )


if __name__ == "__main__":
    main()
