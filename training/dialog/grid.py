"""The paper's image features: the third stage of a pretrained ResNet, 14 by 14 cells of 1,024 channels."""

import torch
from torch import Tensor, nn

from deixis.models.errors import SetupError
from deixis.models.perception.grid import GRID_PIXELS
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
