"""`deixis-train open-en`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from deixis.models.bundle import Bundle
from deixis.models.errors import SetupError
from deixis.models.open_en.lexicon import Lexicon
from deixis.models.open_en.runner import LEXICON, OpenModel
from deixis.training.clevr import read_json
from deixis.training.dialog.corpora import Lines, read_recorded, with_labels
from deixis.training.loop import Plan
from deixis.training.open_en import tagged
from deixis.training.open_en.calibration import fit_reliability
from deixis.training.open_en.train import train_bundle
from deixis.training.open_en.wordnet import build_lexicon
from deixis.training.options import Minutes, Out, Resume, Seed, StartFrom, Steps, checkpoint_for
from deixis.training.records import read_records

Files = list[Path] | None


def train(
    out: Out,
    wordnet: Annotated[
        Path | None, Option(help="WordNet's database folder, unless --start-from has a lexicon.")
    ] = None,
    data: Annotated[Files, Option(help="A public set of people's sentences, whose tags are shipped.")] = None,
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
    """Train the open model's reader on generated English, and on tagged sentences."""
    earlier = Bundle.open(start_from) if start_from else None
    if not (earlier or wordnet):
        raise SetupError("give --wordnet, or --start-from a bundle that has a lexicon")
    sentences = tagged.written() + [sentence for path in data or () for sentence in tagged.people(path)]
    lexicon = (
        Lexicon.load(earlier.read(LEXICON)) if earlier and not wordnet else build_lexicon(wordnet or Path())
    )
    plan = Plan(minutes, steps, seed, learning_rate, muon=True, checkpoint=checkpoint_for(out), resume=resume)
    bundle = train_bundle(lexicon, sentences, earlier, plan, out)
    if calibrate:
        model = OpenModel(bundle)
        read = with_labels(model.perception.read, read_json(labels) if labels else None)
        records = [record for path in calibrate for record in Lines.EVEN.of(read_records(path))]
        dialogs = read_recorded(records, model.domain, read)
        bundle.manifest.settings["reliability"] = fit_reliability(model, dialogs)
        bundle.record_accuracy({})
    print(f"Wrote {out}. Serve it with: deixis serve --bundle {out}")
