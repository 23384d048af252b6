"""`deixis-train open-en`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from deixis.models.bundle import Bundle
from deixis.models.errors import SetupError
from deixis.models.open_en.lexicon import Lexicon
from deixis.models.open_en.runner import LEXICON, OpenModel
from deixis.training.clevr import read_json
from deixis.training.dialog.corpora import Dialog, Lines, read_recorded, with_labels
from deixis.training.loop import Plan
from deixis.training.open_en import human
from deixis.training.open_en.calibration import fit_reliability
from deixis.training.open_en.train import train_bundle
from deixis.training.open_en.wordnet import build_lexicon
from deixis.training.options import Minutes, Out, Resume, Seed, StartFrom, Steps, checkpoint_for
from deixis.training.orders import teaching
from deixis.training.orders.recordings import read_episodes
from deixis.training.records import read_records

Files = list[Path] | None


def train(
    out: Out,
    wordnet: Annotated[
        Path | None, Option(help="WordNet's database folder, unless --start-from has a lexicon.")
    ] = None,
    questions: Annotated[
        Files, Option(help="People's questions and answers on CLEVR, without scenes.")
    ] = None,
    data: Annotated[Files, Option(help="People's questions and answers, with scenes.")] = None,
    descriptions: Annotated[Files, Option(help="People's descriptions, with scenes and targets.")] = None,
    calibrate: Annotated[
        Files, Option(help="Questions with scenes, to fit confidences to. Only even lines are read.")
    ] = None,
    labels: Annotated[
        Path | None, Option(help="A JSON list: the `labels` of those scenes that have any.")
    ] = None,
    minutes: Minutes = 20,
    steps: Steps = None,
    learning_rate: float = 3e-3,
    seed: Seed = 0,
    resume: Resume = False,
    start_from: StartFrom = None,
) -> None:
    """Train the open model's reader on generated English, and with --start-from on people's too."""
    earlier = Bundle.open(start_from) if start_from else None
    if not earlier and (questions or data or descriptions or not wordnet):
        raise SetupError("train first with --wordnet alone; then give people's questions, with --start-from")
    known_labels = read_json(labels) if labels else None

    def recorded(model: OpenModel, path: Path, lines: Lines) -> list[Dialog]:
        return read_recorded(
            lines.of(read_records(path)), model.domain, with_labels(model.perception.read, known_labels)
        )

    examples = []
    if earlier:
        teacher = OpenModel(earlier)
        examples += [
            list(human.examples(teacher, human.without_scenes(teacher, read_records(path)), False))
            for path in questions or ()
        ]
        examples += [
            list(human.examples(teacher, recorded(teacher, path, Lines.ALL), True)) for path in data or ()
        ]
        examples += [
            list(teaching.examples(teacher, read_episodes(read_records(path), teacher.perception.read)))
            for path in descriptions or ()
        ]
    lexicon = (
        Lexicon.load(earlier.read(LEXICON)) if earlier and not wordnet else build_lexicon(wordnet or Path())
    )
    plan = Plan(minutes, steps, seed, learning_rate, muon=True, checkpoint=checkpoint_for(out), resume=resume)
    bundle = train_bundle(lexicon, examples, earlier, plan, out)
    if calibrate:
        model = OpenModel(bundle)
        dialogs = [dialog for path in calibrate for dialog in recorded(model, path, Lines.EVEN)]
        bundle.manifest.settings["reliability"] = fit_reliability(model, dialogs)
        bundle.record_accuracy({})
    print(f"Wrote {out}. Serve it with: deixis serve --bundle {out}")
