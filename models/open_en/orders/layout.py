"""What the reranker sees of where objects stand. Shapes: B descriptions, N objects, M landmarks.

A box is a centre and half-extents along three axes: right, front and up.
"""

import torch
from torch import Tensor

MASKED, TINY = -1e4, 1e-3
BLUR = 0.02  # of a rank, as a share of the scene
FACE = [0, 2]  # the axes of a picture
LOG_AREAS = (-5, -4.3, -3.7, -3, -2, -1)  # steps in the share of the frame that an object fills
LARGE = -4  # the one from which people name an object
OWN_FEATURES, STANDING_FEATURES, PAIR_FEATURES = 18 + len(LOG_AREAS) + 12, 27, 13


def own_features(boxes: Tensor, frame: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Whatever the words: [B, N, features]; and how much objects of different labels overlap, [B, N, N]."""
    centres, halves = (part / frame[:, None] for part in boxes.split(3, -1))
    low, high = (centres - halves)[..., FACE], (centres + halves)[..., FACE]
    log_sizes, areas = (halves + TINY).log(), halves[..., FACE].prod(-1, True) + TINY**2
    log_areas = log_sizes[..., FACE].sum(-1, True)
    at_an_edge = (-40 * torch.cat([1 + low, 1 - high], -1).relu()).exp()
    shape = [log_sizes / 2 + 0.7, log_sizes[..., :1] - log_sizes[..., 2:]]
    steps = (3 * (log_areas - log_areas.new_tensor(LOG_AREAS))).sigmoid()

    # Among those of its label. People describe what has a rival, and what is large enough to matter.
    is_alike = (labels @ labels.mT > 0.99) * (areas.mT > TINY**2).float()  # [B, N, N]
    is_larger = (4 * (log_areas.mT - log_areas)).sigmoid()
    alike, large = is_alike.sum(-1, True), is_alike @ (2 * (log_areas - LARGE)).sigmoid()
    sizes = torch.cat([areas.sqrt(), halves[..., 2:]], -1)
    largest = (is_alike[..., None] * sizes[:, None]).amax(2) + TINY
    among = [(alike + 0.5).log(), (alike < 1.5).float(), (large + 0.3).log(), (4 * (large - 1.5)).sigmoid()]
    among += [(-((is_alike * is_larger).sum(-1, True) - 0.5).relu()).exp(), (sizes / largest).clamp(max=1)]

    # What covers it
    common = torch.minimum(high[:, :, None], high[:, None]) - torch.maximum(low[:, :, None], low[:, None])
    common = common.relu().prod(-1) / 4 * (1 - torch.eye(boxes.shape[1], device=boxes.device))
    mine, theirs, is_nearer = (
        common / areas,
        common / areas.mT,
        (20 * (low[..., 1:] - low[..., 1:].mT)).sigmoid(),
    )
    covers = torch.stack([mine * is_alike, theirs * is_alike, mine * is_nearer, mine * (1 - is_alike)], 2)
    covered = [covers.amax(-1), (mine * (1 - is_larger)).sum(-1, True).clamp(max=1)]
    features = torch.cat([centres, centres.abs(), low, high, at_an_edge, *shape, steps, *among, *covered], -1)
    return features, torch.maximum(mine, theirs) * (1 - is_alike)


def standing(boxes: Tensor, rivals: Tensor) -> Tensor:
    """Among the rivals [B, N], along each axis, by size and by nearness to the middle."""
    size = (boxes[..., 3:] + TINY).log().mean(-1, True) / 8
    keys = torch.cat([boxes[..., :3], size, boxes[..., :1].abs()], -1).mT  # [B, keys, N]
    weights, total = rivals[:, None], rivals.sum(1)[:, None, None]
    is_ahead = ((keys[..., None, :] - keys[..., None]) / BLUR).sigmoid()
    ahead = (is_ahead @ weights[..., None])[..., 0] - weights / 2
    behind = total - weights - ahead
    offsets = keys - (keys * weights).sum(-1, True) / total
    spread = ((offsets**2 * weights).sum(-1, True) / total + TINY).sqrt()
    counts = torch.cat([ahead, behind], 1)
    ranks = (-torch.cat([counts, (counts - 1) ** 2], 1)).exp()  # first, and second, from each end
    return torch.cat([ranks, (offsets / spread / 2).tanh(), weights, total.log().expand_as(weights)], 1).mT


def toward(boxes: Tensor, landmarks: Tensor, rivals: Tensor) -> Tensor:
    """What is expected of each object's offset, gap and overlap toward each landmark [B, M, N]."""
    centres, halves = boxes.split(3, -1)
    offsets, reaches = centres[:, None] - centres[:, :, None], halves[:, None] + halves[:, :, None] + TINY
    gaps = _length((offsets.abs() - reaches).relu())  # [B, anchors, N, 1]
    distances = _length(offsets)
    is_other = (distances > 2 * TINY).float()
    log_rivals = (rivals + 1e-9).log()[:, None, :, None] + (1 - is_other) * MASKED
    extremes = (torch.cat([-gaps - 0.2 * distances, distances], -1) / BLUR + log_rivals).softmax(2)
    sides, overlaps = (offsets / reaches).tanh(), (1 - offsets.abs() / reaches).relu()[..., :2].prod(-1, True)
    touching, near = (-gaps / 0.02).exp(), (-gaps / 0.1).exp()
    pairs = torch.cat([sides, sides * near, touching, near, extremes, overlaps], -1)
    pairs = torch.cat([pairs * is_other, distances, 1 - is_other], -1)
    expected = landmarks @ pairs.flatten(2)  # [B, M, N * features]
    return expected.unflatten(2, (-1, PAIR_FEATURES)).transpose(1, 2).flatten(2)


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1, True) + TINY**2).sqrt()
