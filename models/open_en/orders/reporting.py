"""What a reply says of a plan."""

from collections.abc import Sequence

import numpy as np

from deixis.models.dialog.model import Order, Pointing
from deixis.models.open_en import phrasing
from deixis.models.open_en.orders.following import Plan
from deixis.models.open_en.orders.resolving import Choice, Resolution
from deixis.models.open_en.scene import OpenScene
from deixis.models.resolver.best import LEAST_PROBABILITY


def mixed(plans: Sequence[tuple[float, Plan]]) -> Plan:
    """The likeliest version's plan, with the scores of all. It acts only if most agree and none forbids."""
    _, plan = max(plans, key=lambda version: version[0])
    if len(plans) > 1:
        main, targets = plan.main, [(share, each.main.target) for share, each in plans]
        agreeing = sum(share for share, target in targets if target.chosen == main.target.chosen)
        stands = agreeing > LEAST_PROBABILITY and not any(each.main.clause.is_forbidden for _, each in plans)
        main.target = Choice(
            np.sum([share * target.scores for share, target in targets], 0),
            sum(share * target.match for share, target in targets),
            main.target.chosen if stands else [],
            main.target.candidates,
        )
    return plan


def scores(scene: OpenScene, plan: Plan) -> dict[str, float]:
    return dict(zip(scene.ids, plan.main.target.scores.tolist(), strict=True))


def pointing(scene: OpenScene, plan: Plan) -> Pointing:
    orders = [_order(scene, each) for each in plan.resolutions if not each.clause.is_forbidden]
    no_match = max(1 - plan.main.target.match, 0)
    return Pointing(scores(scene, plan), no_match, _order(scene, plan.main), orders)


def _order(scene: OpenScene, resolution: Resolution) -> Order:
    clause, target, place, ids = resolution.clause, resolution.target, resolution.place, scene.ids
    if clause.is_forbidden:
        return Order([], None, [], None, None)
    targets = [ids[index] for index in target.chosen]
    destination = None
    if resolution.relation and place and place.chosen:
        destination = {"relation": phrasing.preposition(resolution.relation), "object": ids[place.chosen[0]]}
    best = targets[0] if len(targets) == 1 else None
    action = None if resolution.relation and not destination else clause.action  # it cannot be done yet
    return Order(targets, best, [ids[index] for index in target.candidates], action, destination)


def sentence(scene: OpenScene, resolution: Resolution) -> str:
    target, place = resolution.target, resolution.place
    if resolution.clause.is_forbidden:
        return "I will not."
    if target.candidates:
        return phrasing.question_back(scene, target.candidates)
    if not target.chosen:
        return phrasing.APOLOGIES["unsure" if target.match > LEAST_PROBABILITY else "no_referent"]
    names = phrasing.names_of(scene, target.chosen)
    names = names[0].upper() + names[1:]
    if not (resolution.relation and place):
        return f"{names}."
    if place.chosen:
        there = phrasing.name_of(scene, place.chosen[0])
        return f"{names}, {phrasing.preposition(resolution.relation)} {there}."
    return f"{names}. {phrasing.question_back(scene, place.candidates) if place.candidates else 'Where to?'}"


def gloss(plan: Plan) -> str:
    return ", then ".join(_gloss(each) for each in plan.resolutions)


def _gloss(resolution: Resolution) -> str:
    clause = resolution.clause
    _, _, parts = phrasing.gloss(clause.meaning).partition(": ")
    return f"{'do not ' * clause.is_forbidden}{clause.action or 'description'}: {parts}".rstrip(": ")
