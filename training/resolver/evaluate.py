"""Scoring a bundle through the code that serves it, event by event."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from deixis.models.resolver.history import History
from deixis.models.resolver.runner import Resolver, Scores
from deixis.training.metrics import calibration_error
from deixis.training.resolver.events import Event
from deixis.training.resolver.examples import Example

SHARES = [tenth / 10 for tenth in range(11)]


@dataclass(frozen=True)
class Trace:
    example: Example
    replies: list[Scores]
    """Before the first event, and after each."""
    removals: dict[str, Scores] = field(default_factory=dict)
    """The last reply in scenes from which the target was taken out."""

    @property
    def leaders(self) -> list[str | None]:
        return [max(reply.scores, key=reply.scores.__getitem__, default=None) for reply in self.replies]

    @property
    def target(self) -> str | None:
        return None if self.example.target is None else self.example.scene.ids[self.example.target]

    @property
    def correct(self) -> list[bool]:
        return [leader == self.target for leader in self.leaders]


def follow(resolver: Resolver, example: Example) -> Trace:
    """Feed the example's logged events, or else its words, as the service would."""
    confidences = example.confidences or [1.0] * len(example.words)
    events = example.events or [
        Event(type="insert", id=str(at), word=word, confidence=confidence)
        for at, (word, confidence) in enumerate(zip(example.words, confidences, strict=True))
    ]
    history, scene = History(resolver.initial_state), resolver.encode_scene(example.scene)
    replies = [resolver.step([history.state], [""], [0], [scene])[0][1]]
    for event in events:
        event.apply(history)
        while word := history.next_word:
            chance = resolver.chance(word.confidence)
            history.advance(resolver.step([history.state], [word.text], [chance], [scene])[0][0])
        replies.append(resolver.step([history.state], [""], [0], [scene])[0][1])

    removals = {}
    if example.target is not None and resolver.domain.attributes:
        for name, shared in (("look_alikes", 1), ("twins", len(resolver.domain.attributes))):
            scene = resolver.encode_scene(example.without(example.look_alikes(shared)).scene)
            removals[name] = resolver.step([history.state], [""], [0], [scene])[0][1]
    return Trace(example, replies, removals)


def measure(traces: Sequence[Trace]) -> dict[str, float]:
    """Every figure that these traces define. docs/models/resolvers.md explains them."""
    matched = [trace for trace in traces if trace.target is not None]
    unmatched = [trace for trace in traces if trace.target is None]
    first_correct = [_share(t, t.correct.index(True, 1)) for t in matched if any(t.correct[1:])]
    first_final = [_share(t, _start_of_last_run(t.correct)) for t in matched if t.correct[-1]]
    samples: dict[str, Iterable[float]] = {
        "accuracy": (trace.correct[-1] for trace in matched),
        "best_is_target": (trace.replies[-1].best == trace.target for trace in matched),
        "false_no_match": (trace.replies[-1].best is None for trace in matched),
        "no_match_without_look_alikes": _nulls(t.removals.get("look_alikes") for t in matched),
        "no_match_without_twins": _nulls(t.removals.get("twins") for t in matched),
        "first_correct": first_correct,
        "first_correct_defined": (any(trace.correct[1:]) for trace in matched),
        "first_final": first_final,
        "first_final_defined": (trace.correct[-1] for trace in matched),
    }
    for kind in sorted({trace.example.kind for trace in traces}):
        suffix = f"_{kind}" if kind else ""
        samples[f"accuracy{suffix}"] = [t.correct[-1] for t in matched if kind in ("", t.example.kind)]
        samples[f"no_match{suffix}"] = _nulls(t.replies[-1] for t in unmatched if t.example.kind == kind)
    figures = {name: fmean(values) for name, sample in samples.items() if (values := list(sample))}
    tops = [max(reply.scores.values()) for trace in matched for reply in trace.replies[1:]]
    if tops:
        figures["calibration_error"] = calibration_error(tops, [c for t in matched for c in t.correct[1:]])
        figures["edit_overhead"] = edit_overhead([trace.leaders[1:] for trace in matched])
    return figures


def accuracy_over_time(traces: Sequence[Trace]) -> list[float]:
    """The accuracy at each of SHARES of an utterance's events: the paper's Figure 2."""
    runs = [trace.correct for trace in traces if trace.target is not None]
    return [fmean(run[round(share * (len(run) - 1))] for run in runs) for share in SHARES] if runs else []


def edit_overhead(leaders: Sequence[Sequence[str | None]]) -> float:
    """Needless changes of the leader over all changes. Each utterance needs one: to have a leader at all."""
    needless = sum(before != after for run in leaders for before, after in pairwise(run))
    return needless / (needless + len(leaders))


def _nulls(replies: Iterable[Scores | None]) -> list[bool]:
    return [reply.best is None for reply in replies if reply]


def _share(trace: Trace, event: int) -> float:
    return event / max(len(trace.replies) - 1, 1)


def _start_of_last_run(correct: Sequence[bool]) -> int:
    """The first event from which the target leads to the end."""
    return 1 + max((at for at, right in enumerate(correct) if not right), default=0)
