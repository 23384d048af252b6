"""Scoring a dialog bundle through the code that serves it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from deixis.models.detector.image import open_picture
from deixis.models.dialog.model import DECLINES, Answer, DialogModel, DialogState
from deixis.models.domain import Domain
from deixis.models.errors import InputError
from deixis.models.text import normalise
from deixis.training.cam_mac.batches import CLEVR_OBJECTS
from deixis.training.cam_mac.generator import Interview
from deixis.training.dialog.corpora import Dialog, Question, with_history
from deixis.training.metrics import calibration_error
from deixis.training.scenes import random_objects

BATCH = 32
HELD_OUT_SEED = "held out"  # training seeds its batches with "SEED/STEP"


@dataclass(frozen=True, slots=True)
class Result:
    dialog: Dialog
    turn: int
    question: Question
    answer: Answer

    @property
    def given(self) -> str | None:
        return None if self.answer.declined else self.answer.answer

    @property
    def right(self) -> bool:
        given, question = self.given, self.question
        return given == question.answer or normalise(given or "") in (
            *question.also_right,
            normalise(question.answer or "") or None,
        )

    @property
    def wrong(self) -> bool:
        """An answer was given, and it is not right."""
        return self.given is not None and not self.right


def ask_all(model: DialogModel, dialogs: Sequence[Dialog], true_history: bool = False) -> list[Result]:
    """`true_history` matters only to a CQ bundle, whose history otherwise holds its own answers."""
    batches = (dialogs[start : start + BATCH] for start in range(0, len(dialogs), BATCH))
    return [result for batch in batches for result in _ask(model, batch, true_history)]


def _ask(model: DialogModel, dialogs: Sequence[Dialog], true_history: bool) -> list[Result]:
    states = [_opened(model, dialog) for dialog in dialogs]
    results: list[list[Result]] = [[] for _ in dialogs]
    open_questions: list[Sequence[str]] = [() for _ in dialogs]
    for turn in range(max(len(dialog.questions) for dialog in dialogs)):
        rows = [row for row, dialog in enumerate(dialogs) if turn < len(dialog.questions)]
        utterances = []
        for row in rows:
            question = dialogs[row].questions[turn]
            text = question.text
            if model.bundle.manifest.settings.get("concatenate_history"):
                text = _with_history(dialogs[row], results[row], text, true_history)
            utterances.append(model.read(text, settles=open_questions[row]))
        for row, (state, answer) in zip(
            rows, model.step([states[row] for row in rows], utterances), strict=True
        ):
            states[row] = states[row] if answer.declined else state
            question = dialogs[row].questions[turn]
            open_questions[row] = answer.open_question(open_questions[row], question.text)
            results[row].append(Result(dialogs[row], turn + 1, question, answer))
    return [result for dialog in results for result in dialog]


def _opened(model: DialogModel, dialog: Dialog) -> DialogState:
    state: DialogState = model.start(dialog.scene)
    if dialog.caption:
        [(state, _)] = model.step([state], [model.read(dialog.caption, caption=True)])
    return state


def _with_history(dialog: Dialog, earlier: list[Result], text: str, true_history: bool) -> str:
    texts = [dialog.caption or "", *(result.question.text for result in earlier), text]
    answers = [
        (result.question.answer if true_history else result.given) or "out_of_domain" for result in earlier
    ]
    *_, last = with_history(texts, ["", *answers, ""])
    return last


def from_pixels(model: DialogModel, dialogs: Iterable[Dialog]) -> list[Dialog]:
    """The same dialogs about what is seen in their images. A refused image leaves an empty scene."""
    scenes: dict[object, object] = {}
    seen = []
    for dialog in dialogs:
        assert dialog.image is not None
        if dialog.image not in scenes:
            try:
                scenes[dialog.image] = model.perception.perceive(open_picture(dialog.image.read_bytes()))
            except InputError:
                scenes[dialog.image] = model.perception.read({"objects": []})
        seen.append(replace(dialog, scene=scenes[dialog.image]))
    return seen


def generate(model: DialogModel, domain: Domain, count: int, turns: int) -> list[Dialog]:
    """Answerable questions of CLEVR-Dialog's kinds, about any domain's objects."""
    rng, dialogs = Random(HELD_OUT_SEED), []
    for _ in range(count):
        objects = random_objects(rng, domain, rng.randint(3, CLEVR_OBJECTS))
        interview = Interview(rng, domain, objects)
        caption, drawn = interview.caption(may_be_idle=False), iter(interview.question, None)
        answerable = islice((turn for turn in drawn if turn.answer not in DECLINES), turns)
        questions = [Question(turn.text, turn.answer) for turn in answerable]
        dialogs.append(Dialog(model.perception.read({"objects": objects}), caption.text, questions))
    return dialogs


def share(flags: Iterable[object]) -> float:
    counted = [bool(flag) for flag in flags]
    return sum(counted) / len(counted) if counted else float("nan")


def summarise(results: Sequence[Result]) -> dict[str, float]:
    """Figures that apply to these questions. A decline is wrong unless a decline is the right answer."""
    answered = [result for result in results if result.given is not None]
    figures = {
        "accuracy": share(result.right for result in results),
        "wrong": share(result.wrong for result in results),
        "answerable declined": share(r.answer.declined for r in results if r.question.answer is not None),
        "unanswerable declined": share(r.answer.declined for r in results if r.question.answer is None),
        "attention on the dependence": share(
            _peak(r) == r.question.source for r in results if r.question.source is not None
        ),
    }
    if answered:
        figures["calibration error"] = calibration_error(
            [r.answer.confidence for r in answered], [r.right for r in answered]
        )
    if (last := max(result.turn for result in results)) >= 30:
        figures["first ten turns"] = share(r.right for r in results if r.turn <= 10)
        figures["last ten turns"] = share(r.right for r in results if r.turn > last - 10)
    return {name: figure for name, figure in figures.items() if figure == figure}


def _peak(result: Result) -> int:
    weights = result.answer.history_attention
    return weights.index(max(weights))
