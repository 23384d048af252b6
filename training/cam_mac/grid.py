"""The paper's image features: the third stage of a pretrained ResNet, 14 by 14 cells of 1,024 channels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from deixis.models.detector.image import open_picture
from deixis.models.errors import SetupError
from deixis.models.perception.grid import GRID_PIXELS, GridPerception, scene_of_cells
from deixis.models.scene import Scene
from deixis.training.dialog.corpora import Dialog
from deixis.training.export import export_graph

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class GridFeatures(nn.Module):
    def __init__(self, backbone: str) -> None:
        super().__init__()
        try:
            from transformers import ResNetModel

            resnet = ResNetModel.from_pretrained(backbone, use_safetensors=True)
        except ImportError:
            raise SetupError('the paper preset needs the "paper" extra, for its ResNet') from None
        except OSError as error:
            raise SetupError(f"cannot load the ResNet {backbone}: {str(error).splitlines()[0]}") from None
        self.stages = nn.Sequential(resnet.embedder, *resnet.encoder.stages[:3])

    def forward(self, pixels: Tensor) -> Tensor:
        """[height, width, 3] bytes -> [cells, channels]."""
        image = (pixels / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_DEVIATION)
        features: Tensor = self.stages(image.permute(2, 0, 1).unsqueeze(0))
        return features[0].flatten(1).T


def export_grid(backbone: str) -> bytes:
    pixels = torch.randint(256, (GRID_PIXELS, GRID_PIXELS, 3), dtype=torch.uint8)
    return export_graph(GridFeatures(backbone), {"pixels": pixels}, ["grid"], {})


@dataclass
class CachedGrids:
    """Each image's grid, made once and kept on disk: all of CLEVR's come to 28 GB."""

    perception: GridPerception
    folder: Path

    def __call__(self, dialog: Dialog) -> Scene:
        assert dialog.image is not None
        path = self.folder / f"{dialog.image.stem}.npy"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(
                path,
                self.perception.perceive(open_picture(dialog.image.read_bytes())).features.astype(np.float16),
            )
        return scene_of_cells(np.load(path).astype(np.float32))
