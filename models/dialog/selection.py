"""Our read unit. MAC's attends to one object; this one selects a set, which may be empty.

Each step mixes cues by the control state's attention over its options, so doubt about the words or about an
attribute shows as partial membership. Shapes: B dialogs, S steps, N objects, V values.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from deixis.models.dialog.cues import Layout, ObjectMemory, alone, beyond, decided, thermometer
from deixis.models.dialog.interpreter import Instructions
from deixis.models.dialog.options import RELATIONS
from deixis.models.dialog.settings import FRESH


class Reading(NamedTuple):
    chosen: Tensor  # [B, S, N]: the landmark, the subject and the result
    firm: Tensor  # [B, 1, N]: the part of the result that holds whichever of several anchors is meant
    sides: Tensor  # [B, 4, N]: on each side of the landmark
    familiar: Tensor  # [B, 2]: how much of the subject and of the result was "them" before this turn


def read_sets(
    told: Instructions, compared: Tensor, attribute_of: Tensor, layout: Layout, memory: ObjectMemory
) -> Reading:
    """`compared` [B, 1, V] marks the values of the attribute that "same" and "different" refer to."""
    described = _described(told, attribute_of, layout, memory)
    fitting = (described * (told.scope @ _scopes(layout, memory))).split(1, 1)
    salience = _salience(told.stated, layout, memory).unbind(1)
    links, orders, ranks = (option.split(1, 1) for option in (told.link, told.order, told.rank))

    nobody = torch.zeros_like(layout.present)
    landmark = _choose(fitting[0], nobody, salience[0], orders[0], ranks[0], layout)
    to_landmark = _relate(landmark, compared, layout)
    # Only the result can link to two earlier steps.
    linked = links[1][..., : 1 + len(RELATIONS)] @ torch.cat([layout.present, to_landmark], 1)
    subject = _choose(fitting[1] * linked.clamp(max=1), landmark, salience[1], orders[1], ranks[1], layout)
    to_subject = _relate(subject, compared, layout)
    between = to_subject[:, :1] * to_landmark[:, 1:2] + to_subject[:, 1:2] * to_landmark[:, :1]
    linked = links[2] @ torch.cat([layout.present, to_subject, to_landmark, between, landmark + subject], 1)
    result = _choose(fitting[2] * linked.clamp(max=1), subject, salience[2], orders[2], ranks[2], layout)

    each_anchor = links[2][..., 1:-2].unflatten(2, (2, -1)).sum(-1)  # [B, 1, 2]
    anchors = (each_anchor @ torch.cat([subject, landmark], 1)).sum(-1, keepdim=True).clamp(min=1)
    firm = result * (linked - anchors + 1).clamp(0, 1)
    chosen = torch.cat([landmark, subject, result], 1)
    return Reading(chosen, firm, to_landmark[:, :4], (chosen[:, 1:] * memory.marks[:, 2:3]).sum(-1))


def _described(told: Instructions, attribute_of: Tensor, layout: Layout, memory: ObjectMemory) -> Tensor:
    """[B, S, N]: has a stated value of each attribute named ("red or blue cubes"), and no denied one."""
    wanted = (told.stated @ attribute_of.T).clamp(max=1).sum(-1, keepdim=True)
    had = told.stated @ layout.values
    ever_had = told.stated @ layout.values.maximum(memory.known)
    by_match = torch.stack([had + (1 - wanted), had, ever_had + (1 - wanted)], 2).clamp(0, 1)
    return (told.match.unsqueeze(2) @ by_match).squeeze(2) * (1 - told.denied @ layout.values).relu()


def _scopes(layout: Layout, memory: ObjectMemory) -> Tensor:
    """[B, scopes, N]. Where no group stands, "ones" are everything, and "they" the last two singled out."""
    touched, *pronouns = memory.marks.split(1, 1)
    group = pronouns[1] * layout.present
    no_group = (group.sum(-1, keepdim=True) < 1.5).to(group.dtype)
    recency = memory.recency * layout.present
    last_two = (2 - beyond(recency).sum(-1)).clamp(0, 1) * recency.clamp(max=1)
    ones, several = group.maximum(no_group), group + no_group * (last_two - group)
    rows = [torch.zeros_like(ones), layout.present, *pronouns, ones, 1 - touched, layout.halves, several]
    return torch.cat(rows, 1) * layout.present


def _salience(stated: Tensor, layout: Layout, memory: ObjectMemory) -> Tensor:
    """[B, S, 3, N]: how well each object suits "the X", "the X one" and "that X"."""
    known = 1 - decided(stated @ (1 - memory.known))
    marks = decided(memory.marks)
    _, _, group, anchor = marks.split(1, 1)
    kin = decided(decided(anchor @ memory.known.transpose(1, 2)) @ layout.nouns)
    topical = known * alone(marks[:, 1::2]).amax(1, keepdim=True)
    return torch.stack([topical, topical + (2 * kin + 4 * group), 2 * FRESH * known + memory.recency], 2)


def _relate(anchors: Tensor, compared: Tensor, layout: Layout) -> Tensor:
    """[B, 1, N] -> [B, relations, N]: to how many of the anchors each object stands in each relation."""
    count = anchors.sum(-1, keepdim=True)
    alike = (anchors @ layout.values.transpose(1, 2) * compared) @ layout.values
    others = torch.cat([alike, count - alike, count.expand_as(alike)], 1) * (1 - anchors)
    return torch.cat([(anchors @ layout.relations).unflatten(2, (8, -1)).squeeze(1), others, anchors], 1)


def _choose(
    candidates: Tensor, previous: Tensor, salience: Tensor, order: Tensor, rank: Tensor, layout: Layout
) -> Tensor:
    """[B, 1, N]: the candidates that have this rank in this order, as in "the second from the left"."""
    distance = decided(previous) @ layout.distances
    rivals = beyond(torch.cat([-distance, distance, salience], 1)).flatten(1, 2).transpose(1, 2)
    ahead = torch.cat([candidates @ layout.places, candidates @ rivals], 2)  # [B, 1, orders * N]
    at_least = thermometer(ahead, 3).unflatten(2, (order.shape[2] - 1, -1))  # [B, 3, orders, N]
    one, two, three = (order[..., 1:].unsqueeze(1) @ at_least).squeeze(2).split(1, 1)
    others = one.maximum(1 - salience[:, 2:].clamp(max=1))
    chosen = candidates * (rank @ torch.cat([1 - one, one - two, two - three, others], 1))
    return chosen.clamp(0, 1)  # rounding can leave it just below 0, and logarithms follow
