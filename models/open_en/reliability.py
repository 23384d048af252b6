"""Why people may disagree with an answer that is exact for the scene. Calibration weighs each reason."""

import math

from deixis.models.open_en.geometry import Space
from deixis.models.open_en.verdict import Verdict

DETECTED = "detected"  # opens the name of a factor for what a detector may miss
SMALL = 0.08  # of a picture's side: people overlook smaller things, and detectors some more
CROWDING = 0.7  # each further object adds less doubt than the one before


def factors(verdict: Verdict, reading_chance: float) -> dict[str, float]:
    """How much of each factor the verdict's answer has."""
    answerer, scene = verdict.answerer, verdict.answerer.scene
    steps = dict.fromkeys(("any", *answerer.factors), 1.0) | {"reading": -math.log(max(reading_chance, 1e-9))}
    amounts = {
        name: amount for name, amount in steps.items() if name != "list"
    }  # which is exact, however long
    if scene.labels and verdict.finding and scene.geometry.space == Space.PICTURE:
        found, operation = verdict.finding.found, answerer.meaning.operation
        sides = 2 * scene.geometry.halves[found, :2].prod(1) ** 0.5 / scene.geometry.unit
        detected = steps | {
            operation: 1.0,
            f"{operation} of none": float(not found),
            f"{operation} of many": max(len(found) - 2, 0) ** CROWDING,
            f"{operation} of small": float((sides < SMALL).sum()) ** CROWDING,
            f"{operation} of any kind": float(
                not answerer.meaning.subject or not answerer.meaning.subject.has_own_words
            ),
        }
        amounts |= {f"{DETECTED} {name}": amount for name, amount in detected.items()}
    return amounts
