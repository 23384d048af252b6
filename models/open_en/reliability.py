"""Why people may disagree with an answer that is exact for the scene. Calibration weighs each reason."""

import math

from deixis.models.open_en.answering import Answerer
from deixis.models.open_en.geometry import Space
from deixis.models.open_en.meaning import Operation
from deixis.models.open_en.verdict import Verdict

DETECTED = "detected"  # opens the name of a factor for what a detector may miss
EXACT = ("label", "list")  # in a true scene; only a detector's may not be what people see
SMALL = 0.08  # of a picture's side: people overlook smaller things, and detectors some more
CROWDING = 0.7  # each further object adds less doubt than the one before


def factors(verdict: Verdict, reading_chance: float) -> dict[str, float]:
    """How much of each factor the verdict's answer has."""
    answerer, scene = verdict.answerer, verdict.answerer.scene
    steps = dict.fromkeys(("any", *answerer.factors), 1.0) | {"reading": -math.log(max(reading_chance, 1e-9))}
    amounts = {name: amount for name, amount in steps.items() if name not in EXACT}
    if scene.labels and verdict.finding and scene.geometry.space == Space.PICTURE:
        detected = _of_detections(answerer, verdict.finding.found, steps)
        amounts |= {f"{DETECTED} {name}": amount for name, amount in detected.items()}
    return amounts


def _of_detections(answerer: Answerer, found: list[int], steps: dict[str, float]) -> dict[str, float]:
    geometry, operation, subject = (
        answerer.scene.geometry,
        answerer.meaning.operation,
        answerer.meaning.subject,
    )
    if operation == Operation.VALUE and subject and not (subject.words or subject.links or answerer.asked):
        return {"any": 1.0}  # "what do you see?" asks for no more than what was detected
    sides = 2 * geometry.halves[found, :2].prod(1) ** 0.5 / geometry.unit
    return steps | {
        operation: 1.0,
        f"{operation} of none": float(not found),
        f"{operation} of many": max(len(found) - 2, 0) ** CROWDING,
        f"{operation} of small": float((sides < SMALL).sum()) ** CROWDING,
        f"{operation} of any kind": float(not (subject and subject.has_own_words)),
    }
