"""What a reply says of a plan."""

from deixis.models.dialog.model import Answer, Order, Pointing
from deixis.models.open_en import phrasing
from deixis.models.open_en.orders.following import Plan
from deixis.models.open_en.orders.resolving import Resolution
from deixis.models.open_en.scene import OpenScene
from deixis.models.resolver.best import LEAST_PROBABILITY


def answer(scene: OpenScene, plan: Plan, turn: int) -> Answer:
    attention = [0.0] * turn
    for leaned in plan.leaned:
        attention[leaned] = 1.0
    main = _order(scene, plan.main)
    allowed = (each for each in plan.resolutions if not each.clause.is_forbidden)
    orders = [main if each is plan.main else _order(scene, each) for each in allowed]
    pointing = Pointing(scores(scene, plan), max(1 - plan.main.target.match, 0), main, orders)
    share = pointing.scores[main.best] if main.best else bool(main.targets)
    confidence, text = round((1 - pointing.no_match) * share, 4), _sentence(scene, plan.main)
    understood = ", then ".join(map(_gloss, plan.resolutions))
    return Answer(None, confidence, [], main.targets, attention, [], None, text, understood, pointing)


def scores(scene: OpenScene, plan: Plan) -> dict[str, float]:
    return dict(zip(scene.ids, plan.main.target.scores.tolist(), strict=True))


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


def _sentence(scene: OpenScene, resolution: Resolution) -> str:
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


def _gloss(resolution: Resolution) -> str:
    clause = resolution.clause
    _, _, parts = phrasing.gloss(clause.meaning).partition(": ")
    return f"{'do not ' * clause.is_forbidden}{clause.action or 'description'}: {parts}".rstrip(": ")
