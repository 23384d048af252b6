"""Running the network over whole dialogs, and the losses on what it did."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

from deixis.models.dialog.interpreter import Instructions
from deixis.models.dialog.network import CamMac, State, Trace
from deixis.models.dialog.vocabulary import PADDING
from deixis.training.dialog.batches import Batch, Grounding
from deixis.training.dialog.labels import IGNORED


def unroll(network: CamMac, batch: Batch, guided: float = 0.0) -> tuple[list[Trace], list[State]]:
    """Each turn's trace, and the state that it would leave.

    A share `guided` of the dialogs goes on from the true object memory, so that one early mistake does not
    make nonsense of every later target.
    """
    dialogs, turns, _ = batch.tokens.shape
    controls = _understand(network, batch.tokens.flatten(0, 1)).unflatten(0, (dialogs, turns))
    seen = [network.see(scene) for scene in batch.scenes.unbind(1)]
    state = network.initial_state(batch.scenes[:, 0])
    corrected = torch.rand(dialogs, device=controls.device) < guided
    traces, states = [], []
    for turn, turn_controls in enumerate(controls.unbind(1)):
        after, trace = network.reason(
            turn_controls, seen[turn % len(seen)], state, batch.grounding is not None
        )
        traces.append(trace)
        states.append(after)
        if batch.grounding and network.settings.grounded:
            objects = _where(corrected, batch.grounding.objects[:, turn], after.objects.detach())
            after = after._replace(objects=objects)
        state = State(
            *(_where(batch.stored[:, turn], new, old) for new, old in zip(after, state, strict=True))
        )
    return traces, states


def _where(dialogs: Tensor, these: Tensor, others: Tensor) -> Tensor:
    # On a CPU, lerp is several times faster than a broadcast torch.where.
    return others.lerp(these, dialogs.view(-1, *[1] * (these.dim() - 1)).to(these.dtype))


def _understand(network: CamMac, tokens: Tensor) -> Tensor:
    """In groups of like length: most sentences are far shorter than the longest."""
    lengths, order = (tokens != PADDING).sum(1).sort()
    bounds = [round(share * len(order)) for share in (0.4, 0.75, 0.93)]
    groups = zip(order.tensor_split(bounds), lengths.tensor_split(bounds), strict=True)
    controls = [network.understand(tokens[rows, : int(sizes[-1])]) for rows, sizes in groups if len(rows)]
    return torch.cat(controls)[order.argsort()]


def losses(network: CamMac, batch: Batch, guided: float = 0.0) -> dict[str, Tensor]:
    traces, states = unroll(network, batch, guided)
    answers = _by_turn(trace.log_probabilities for trace in traces)
    # A count that is far off has a huge loss, which says nothing that the grounding losses do not.
    surprise = _cross_entropy(answers.clamp(min=-20), batch.answers)
    right = (answers.argmax(-1) == batch.answers)[batch.answers != IGNORED].float().mean()
    figures = {"answer": surprise}
    if batch.grounding and network.settings.grounded:
        figures |= _grounding_losses(traces, states, batch, batch.grounding)
    return {"loss": torch.stack(list(figures.values())).sum(), "accuracy": right, **figures}


def _by_turn(tensors: Iterable[Tensor]) -> Tensor:
    return torch.stack(list(tensors), 1)


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Per turn, counting those that have no target: a rare target does not get a louder loss."""
    total = F.cross_entropy(logits.flatten(0, -2), targets.flatten(), reduction="sum")
    return total / targets.shape[:2].numel()


def _grounding_losses(
    traces: list[Trace], states: list[State], batch: Batch, truth: Grounding
) -> dict[str, Tensor]:
    told = Instructions(*map(_by_turn, zip(*(trace.instructions or () for trace in traces), strict=True)))
    turns = truth.about_scene.numel()
    about_scene = truth.about_scene[..., None, None].float()
    described = torch.cat([told.stated, told.denied], -1)
    words = F.binary_cross_entropy_with_logits(described, truth.descriptions, about_scene, reduction="sum")
    labels = *truth.step_options.unbind(-1), *truth.turn_options.unbind(-1)
    options = torch.stack(list(map(_cross_entropy, told[2:], labels))).sum()

    remembered = _by_turn(state.objects[:, :-1] for state in states).clamp(1e-6, 1 - 1e-6)
    stored = batch.stored[..., None, None].float()
    memory = F.binary_cross_entropy(remembered, truth.objects[:, :, :-1], stored, reduction="sum") / turns
    figures = {"words": words / turns, "options": 0.5 * options, "memory": 0.05 * memory}

    if traces[0].context.shape[1] > 1:  # context attention is on
        by_distance = _by_turn(trace.context.sum(-1).flip(-1) for trace in traces)  # [B, T, S, W + 1]
        in_reach = truth.distances < by_distance.shape[-1]
        on_source = by_distance.gather(-1, (truth.distances * in_reach).unsqueeze(-1)).squeeze(-1)
        figures["context"] = -0.2 * ((on_source + 1e-4).log() * in_reach * about_scene[..., 0]).sum() / turns
    return figures
