"""Units of measure, for a question that names one and a key such as `weight_kg` that names another."""

from collections.abc import Iterable
from typing import NamedTuple

from deixis.models.open_en.geometry import UnseenError

SIZES: dict[str, dict[str, float]] = {
    "mass": {
        "mg milligram": 1e-6,
        "g gram gramme": 1e-3,
        "kg kilo kilogram": 1,
        "tonne": 1000,
        "oz ounce": 0.028349523125,
        "lb pound": 0.45359237,
    },
    "length": {
        "mm millimetre millimeter": 1e-3,
        "cm centimetre centimeter": 0.01,
        "m metre meter": 1,
        "km kilometre kilometer": 1000,
        "inch": 0.0254,
        "ft foot": 0.3048,
        "mile": 1609.344,
    },
    "volume": {"ml millilitre milliliter": 1e-3, "cl": 0.01, "l litre liter": 1},
    "time": {"sec second": 1, "minute": 60, "hr hour": 3600, "day": 86400, "week": 604800},
    "dollars": {"usd dollar buck": 1},
    "euros": {"eur euro": 1},
    "sterling": {"gbp quid": 1},
    "change": {"cent penny pence": 0.01},
}
MONEY = {"dollars", "euros", "sterling"}


class Unit(NamedTuple):
    name: str
    measures: str
    size: float


UNITS = {
    name: Unit(name, measures, size)
    for measures, sizes in SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}


def unit_among(lemmas: Iterable[str]) -> Unit | None:
    return next(filter(None, map(UNITS.get, lemmas)), None)


def ratio(said: Unit | None, kept: Unit | None) -> float:
    """How many of the key's unit one of the question's is. A key without one is taken to be in that."""
    if said is None or (said.name, kept and kept.measures) == ("pound", "sterling"):
        return 1
    if kept is None:
        return said.size if said.measures == "change" else 1
    both = {said.measures, kept.measures}
    if len(both) > 1 and not ("change" in both and both & MONEY):
        raise UnseenError(said.name)
    return said.size / kept.size
