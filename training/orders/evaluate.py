"""Scoring orders through the code that serves them. Scores depend on the standing words alone."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from deixis.models.dialog.model import Pointing
from deixis.models.errors import InputError
from deixis.models.open_en.runner import OpenModel
from deixis.training.metrics import calibration_error
from deixis.training.orders.recordings import Episode, Said

PRECISION = 0.9


class Result(NamedTuple):
    said: Said
    pointing: Pointing
    understood: str

    @property
    def leader(self) -> str | None:
        return max(self.pointing.scores, key=self.pointing.scores.__getitem__, default=None)

    @property
    def is_right(self) -> bool:
        return self.leader in self.said.right_ids if self.said.target else not self.pointing.main.targets

    @property
    def probability(self) -> float:
        return max(self.pointing.scores.values(), default=0) * (1 - self.pointing.no_match)


def follow_all(model: OpenModel, episodes: Iterable[Episode]) -> list[Result]:
    results = []
    for episode in episodes:
        state = model.start(episode.scene)
        for said in episode.said:
            try:
                utterance = model.read(said.text, confidences=said.confidences)
            except InputError:  # no words, or too many
                results.append(Result(said, Pointing.nowhere(episode.scene.ids), ""))
                continue
            [(after, answer)] = model.step([state], [utterance])
            assert answer.pointing
            state = state if answer.declined else after
            results.append(Result(said, answer.pointing, answer.understood))
    return results


def summarise(results: Sequence[Result]) -> dict[str, float]:
    """docs/models/orders.md explains the figures."""
    meant = [result for result in results if result.said.target]
    acted = [result for result in meant if result.pointing.main.best]
    placed = [(result.said.destination, result.pointing.main.destination) for result in results]
    samples = {
        "leader is right": [result.is_right for result in meant],
        "best is given": [result.pointing.main.best is not None for result in meant],
        "a given best is right": [result.pointing.main.best in result.said.right_ids for result in acted],
        "destination is right": [(given or {}).get("object") == id for id, given in placed if id],
        "a given destination is right": [given["object"] == id for id, given in placed if id and given],
        "no best where none is meant": [
            not each.pointing.main.best for each in results if not each.said.target
        ],
        "no target where none is meant": [result.is_right for result in results if not result.said.target],
    }
    figures = {name: fmean(sample) for name, sample in samples.items() if sample}
    if meant:
        probabilities, rights = [result.probability for result in meant], samples["leader is right"]
        tops = [max(result.pointing.scores.values()) for result in meant]
        figures[f"share covered at {PRECISION:.0%} right"] = _coverage(probabilities, rights)
        figures["calibration error"] = calibration_error(tops, rights)
    return figures


def _coverage(probabilities: Sequence[float], rights: Sequence[bool]) -> float:
    """The largest share that a threshold on the probability lets through, with that many right."""
    ordered = np.array(rights)[np.argsort(probabilities)[::-1]]
    counts = np.arange(1, len(ordered) + 1)
    return float(counts[ordered.cumsum() >= PRECISION * counts].max(initial=0) / len(ordered))
