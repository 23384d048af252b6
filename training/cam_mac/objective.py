"""CAM-MAC over whole dialogs, and the losses on what it did."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from deixis.models.cam_mac.network import CamMac
from deixis.models.dialog.vocabulary import PADDING
from deixis.training.cam_mac.batches import GUIDED_STEPS, IGNORED, Batch

PROBE_WEIGHT, PROBE_GAIN = 0.15, 8


class Student(nn.Module):
    """The network, and for training only, a linear probe of its memory for what the questioner knows."""

    def __init__(self, network: CamMac, facts: int) -> None:
        super().__init__()
        self.network, self.probe = network, nn.Linear(network.settings.width, facts)
        nn.init.zeros_(self.probe.weight)
        nn.init.constant_(self.probe.bias, -2)  # most facts are not known

    def losses(self, batch: Batch, guided: float = 0.0) -> dict[str, Tensor]:
        logits, memories, attention = unroll(self.network, batch, guided)
        asked = batch.answers != IGNORED
        losses = {"answer": F.cross_entropy(logits[asked], batch.answers[asked])}
        if guidance := batch.guidance:
            targets = guidance.attention
            divergence = (
                torch.xlogy(targets, targets) - targets * (attention[:, :, -GUIDED_STEPS:] + 1e-9).log()
            )
            losses["attention"] = divergence.sum((2, 3)).mean()
            if self.network.settings.multi_turn_memory:
                told = F.binary_cross_entropy_with_logits(
                    self.probe(PROBE_GAIN * memories), guidance.knowledge, reduction="none"
                )
                losses["probe"] = PROBE_WEIGHT * (told.sum(-1) * batch.stored).mean()
        accuracy = (logits.argmax(-1) == batch.answers)[asked].float().mean()
        return {"loss": torch.stack(list(losses.values())).sum(), "accuracy": accuracy, **losses}


def unroll(network: CamMac, batch: Batch, guided: float = 0.0) -> tuple[Tensor, Tensor, Tensor]:
    """Each turn's answer logits [B, T, answers], last memory [B, T, D] and attention [B, T, S, N].

    A share `guided` of the turns retrieves what it should have attended to. Early in training, that keeps one
    mistake from making nonsense of the rest of the dialog.
    """
    controls = _understand(network, batch.tokens.flatten(0, 1)).unflatten(0, batch.answers.shape)
    knowledge = network.see(batch.scenes)
    targets = controls.new_zeros(*controls.shape[:3], knowledge.mask.shape[1])  # [B, T, S, N]
    if batch.guidance:
        chosen = torch.rand(*batch.answers.shape, 1, 1, device=controls.device) < guided
        targets[:, :, -GUIDED_STEPS:] = batch.guidance.attention * chosen
    free = 1 - targets.sum(-1, keepdim=True)
    history, memory = network.initial_state(len(controls))
    turns = []
    for at, (turn_controls, stored) in enumerate(
        zip(controls.unbind(1), batch.stored.unbind(1), strict=True)
    ):
        fused, _ = network.recall(turn_controls, history)
        written, attentions = memory * network.settings.multi_turn_memory, []
        for step, control in enumerate(fused.unbind(1)):
            attentions.append(network.read(control, written, knowledge))
            attention = targets[:, at, step].addcmul(free[:, at, step], attentions[-1])
            written = network.write(control, written, knowledge.retrieve(attention))
        turns.append((control, written, torch.stack(attentions, 1)))
        history = history.lerp(network.remember(turn_controls, history), stored[:, None, None])
        memory = memory.lerp(written, stored[:, None])
    last_controls, memories, on_scene = (torch.stack(parts, 1) for parts in zip(*turns, strict=True))
    return network.output(last_controls, memories), memories, on_scene


def _understand(network: CamMac, tokens: Tensor) -> Tensor:
    """In groups of like length: most sentences are far shorter than the longest."""
    lengths, order = (tokens != PADDING).sum(1).sort()
    bounds = [round(share * len(order)) for share in (0.35, 0.75)]
    groups = zip(order.tensor_split(bounds), lengths.tensor_split(bounds), strict=True)
    controls = [network.understand(tokens[rows, : int(sizes[-1])]) for rows, sizes in groups if len(rows)]
    return torch.cat(controls)[order.argsort()]
