"""Random scenes of any domain."""

from random import Random
from typing import Any

from deixis.models.domain import Domain

Objects = list[dict[str, Any]]


def random_objects(rng: Random, domain: Domain, count: int, ties: bool = False) -> Objects:
    """Objects in wire form. With `ties` they stand on a coarse grid, as in scenes that people type."""
    if ties:
        side = rng.choice([side for side in (3, 5, 9) if side * side >= count] or [count])
        cells = rng.sample(range(side * side), count)
        places = [((cell % side + 0.5) / side, (cell // side + 0.5) / side) for cell in cells]
    else:
        # Whole steps keep any two objects clearly apart along both axes.
        steps = max(count, 40)
        xs, ys = ([(step + 0.5) / steps for step in rng.sample(range(steps), count)] for _ in "xy")
        places = list(zip(xs, ys, strict=True))
    # A real table holds several of a kind more often than even draws from a long list would.
    palette = {
        name: rng.sample(list(entry.values), rng.randint(min(3, len(entry.values)), len(entry.values)))
        if rng.random() < 0.3
        else list(entry.values)
        for name, entry in domain.attributes.items()
    }
    return [
        {"id": str(index), "x": x, "y": y} | {name: rng.choice(values) for name, values in palette.items()}
        for index, (x, y) in enumerate(places)
    ]


def as_seen_unsurely(rng: Random, domain: Domain, objects: Objects, rate: float = 0.15) -> Objects:
    """`objects` as a calibrated detector reports them: a value given 0.7 is true 70% of the time."""
    seen = [dict(entry) for entry in objects]
    for entry in seen:
        for name, attribute in domain.attributes.items():
            if rng.random() >= rate:
                continue
            rival = rng.choice([value for value in attribute.values if value != entry[name]])
            share = 1 - 0.5 * rng.random() ** 2
            leader, other = (entry[name], rival) if rng.random() < share else (rival, entry[name])
            entry[name] = None if rng.random() < 0.1 else {leader: share, other: 1 - share}
    return seen
