"""Learning from questions that people wrote, and from their answers. Nobody labelled their meanings.

An earlier model reads each question. Where that reading gives the person's answer, or without a scene could
give it, the reading is taught. Elsewhere only the kinds of question that have such an answer are.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle
from random import Random

from deixis.models.domain import Domain
from deixis.models.open_en.meaning import Meaning, Operation, Role, Tag, assemble
from deixis.models.open_en.reading import Line, Reading
from deixis.models.open_en.runner import OpenModel
from deixis.models.open_en.scene import OpenScene
from deixis.training.dialog.corpora import Dialog, Question
from deixis.training.open_en.generator import WEIGHTY
from deixis.training.open_en.objective import Example
from deixis.training.records import Record, mistakes_at
from deixis.training.scenes import random_objects

Op = Operation
NUMBERS = [Op.COUNT, Op.VARIETY, Op.DIFFERENCE, Op.TOTAL]
TRUTHS = [Op.EXIST, Op.BOTH, Op.VERIFY, Op.MOSTLY, Op.PORTION, Op.AGREE, Op.DISTINCT, Op.BALANCED]
TRUTHS += [Op.MORE, Op.FEWER, Op.EQUAL, Op.EVEN]
VALUES = [Op.VALUE, Op.CHOICE, Op.COMMONEST, Op.RAREST, Op.MAJORITY, Op.SHARED, Op.SIDE, Op.WHERE]
TRUSTED = 0.9
# A reading that passes over one of these words must show for it one of these operations, roles or links.
# Without that check a model would be taught its own slips, and hold to them ever more firmly.
TRACES = {
    "left leftmost": "left right next_left next_right rest among",
    "right rightmost": "left right next_left next_right near behind front",
    "front behind back rear background": "front back behind next_front next_behind covered covering",
    "closest nearest closer nearer near next beside": "front back left right nearest near together apart",
    "farthest furthest farther further far": "back behind farthest apart left right front",
    "middle center centre between": "middle between difference",
    "hidden hiding obscured covered blocked": "hidden covered covering",
    "same match matches identical similar": "same different twin odd agree equal shared commonest",
    "share": "same different twin odd agree shared commonest value",
    "different unique unlike differently": "odd different contrast distinct variety rarest",
    "not no neither non none cannot t": "negated odd different rarest apart",
    "two three four five six 2 3 4": "number odd twin middle between",
    "half third quarter": "fraction mostly commonest left right top bottom hidden covered",
    "than": "more less fewer mostly difference different odd common rarest commonest among front behind",
    "sides edges corners flat": "",
}
NEEDED = {word: set(traces.split()) for words, traces in TRACES.items() for word in words.split()}
BATCH = 256


def without_scenes(model: OpenModel, records: Sequence[Record]) -> list[Dialog]:
    """Questions on CLEVR scenes that are not given. Random ones stand in, for the words that they have."""
    rng, clevr = Random(0), Domain.load("clevr")
    scenes = cycle([model.perception.read({"objects": random_objects(rng, clevr, 7)}) for _ in range(50)])
    dialogs = []
    for record in records:
        with mistakes_at(record.place):
            if not {"question", "answer"} <= record.fields.keys():
                raise ValueError('each line needs a "question" and an "answer"')
            dialogs.append(
                Dialog(
                    next(scenes), None, [Question(record.fields["question"], str(record.fields["answer"]))]
                )
            )
    return dialogs


def examples(model: OpenModel, dialogs: Sequence[Dialog], has_scenes: bool) -> Iterator[Example]:
    for start in range(0, len(dialogs), BATCH):
        batch = dialogs[start : start + BATCH]
        states = [model.start(dialog.scene) for dialog in batch]
        lines, readings = model.readings(states, [dialog.questions[0].text for dialog in batch])
        for dialog, state, line, reading in zip(batch, states, lines, readings, strict=True):
            answer = str(dialog.questions[0].answer)
            kinds = NUMBERS if answer.isdigit() else TRUTHS if answer in ("yes", "no") else VALUES
            meaning = reading.meaning if reading.chance > TRUSTED else None
            if has_scenes and kinds is NUMBERS and reading.chance < TRUSTED:
                meaning = _as_a_count(model, line, reading)
            if not (
                meaning
                and meaning.operation in kinds
                and _heeds_every_word(meaning, reading.tags, line.words)
            ):
                is_sound = False
            elif has_scenes:
                verdict = model.hear(state, [reading._replace(meaning=meaning)]).verdict
                is_sound = bool(
                    verdict and verdict.finding and not verdict.doubt and verdict.finding.answer == answer
                )
            else:
                is_sound = _could_give(meaning, reading.tags, line.words, answer, state.scene)
            if meaning and is_sound:
                yield Example(line, [meaning.operation], meaning.predicate.negated, reading.tags)
            else:
                yield Example(line, [*kinds, Op.OUTSIDE])


def _as_a_count(model: OpenModel, line: Line, reading: Reading) -> Meaning | None:
    """Where the model wavers, a number that comes out right settles it. A yes would too often by chance."""
    passed_over = (word for word, tag in zip(line.words, reading.tags, strict=True) if tag.role == Role.NONE)
    is_whole = all(word in model.speller.indices and word not in WEIGHTY for word in passed_over)
    return assemble(Op.COUNT, False, line.words, reading.tags) if is_whole else None


def _heeds_every_word(meaning: Meaning, tags: Sequence[Tag], words: list[str]) -> bool:
    traces: list[str] = [meaning.operation, *(name for tag in tags for name in (tag.role, tag.link))]
    traces += ["negated"] * (meaning.predicate.negated or any(tag.negated for tag in tags))
    passed_over = [word for word, tag in zip(words, tags, strict=True) if tag.role == Role.NONE]
    for word in filter(NEEDED.__contains__, passed_over):
        if NEEDED[word].isdisjoint(traces):
            return False
    # "Left" twice needs two traces: "is the one on the left the same as the one on the right".
    sides = sum(word in ("left", "right") for word in words)
    return sides <= sum(trace in NEEDED["left"] for trace in traces)


def _could_give(
    meaning: Meaning, tags: Sequence[Tag], words: list[str], answer: str, scene: OpenScene
) -> bool:
    """Each describing word is one of the scene's, and the attribute asked for has the answer as a value."""
    matcher = scene.matcher
    if any(
        not matcher.match(word, tag.role == Role.NOUN).applies
        for word, tag in zip(words, tags, strict=True)
        if tag.role in (Role.NOUN, Role.TERM)
    ):
        return False
    asked = [matcher.attribute(term.text) for term in meaning.predicate[Role.ATTRIBUTE]] or [scene.noun]
    return (
        meaning.operation not in (Op.VALUE, Op.COMMONEST, Op.RAREST)
        or list(matcher.match(answer, False).attributes) == asked
    )
