"""The PentoRef reader, on a small model-written corpus in its layout."""

import json

import pytest
from praatio import textgrid

from deixis.models.bundle import Bundle
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.training.resolver.folds import Split, assign
from deixis.training.resolver.pentoref import read_folds, read_take, spoken_words
from tests.resolver.talk import run

PENTOMINO = Domain.load("pentomino")
PIECES = [
    ("tile-0", "X", "red", "grid1.0-2"),
    ("tile-1", "T", "magenta", "grid2.1-0"),
    ("tile-2", "U", "gray", "grid3.2-1"),
    ("tile-3", "I", "cyan", "grid4.2-2"),
]
EPISODES = {
    "r1": [
        (["<sil>", "das", "ro:te", "Kreuz", "ja"], "tile-0"),
        (["<sil>"], "tile-1"),
        (["ohne", "Ziel"], None),
        (["das", "pinke", "$T", '<v="ist">is\'</v>', "oben"], "tile-1"),
    ],
    "r2": [(["der", "Balken", "unten", "rechts"], "tile-3")],
}


@pytest.fixture
def clone(tmp_path):
    data = tmp_path / "pentoref/TAKE_PENTOREF/derived_data"
    pieces = "".join(
        f'<piece id="{id}" type="{shape}" color="{colour}"><start-field>{field}</start-field></piece>'
        for id, shape, colour, field in PIECES
    )
    for speaker, episodes in EPISODES.items():
        (scenes := data / "multimodal_data/scene_information" / speaker).mkdir(parents=True)
        (transcripts := data / "transcription_annotation" / speaker).mkdir(parents=True)
        words, spans = [], []
        for number, (labels, target) in enumerate(episodes, 1):
            spans.append((10 * number, 10 * number + 8, str(number)))
            # The first word begins before its episode does; its midpoint is what counts.
            words += [
                (10 * number + at - 0.25, 10 * number + at + 0.5, label) for at, label in enumerate(labels)
            ]
            words.append((10 * number + 8.25, 10 * number + 9, "dazwischen"))
            (scenes / f"{speaker}_{number}.xml").write_text(f"<setting><pieces>{pieces}</pieces></setting>")
            if target:
                (scenes / f"{speaker}_{number}-final-selected.txt").write_text(f"{target}\n")
        grid = textgrid.Textgrid()
        grid.addTier(textgrid.IntervalTier("A-words", words, 0, 60))
        grid.addTier(textgrid.IntervalTier("Episode", spans, 0, 60))
        grid.save(str(transcripts / f"{speaker}.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    return tmp_path / "pentoref"


def test_episodes_with_words_a_scene_and_a_target(clone):
    examples = read_take(clone, PENTOMINO)
    assert [(e.name, e.speaker, " ".join(e.words), e.scene.ids[e.target]) for e in examples] == [
        ("r1_1", "r1", "das rote kreuz ja", "tile-0"),
        ("r1_4", "r1", "das pinke t ist oben", "tile-1"),
        ("r2_1", "r2", "der balken unten rechts", "tile-3"),
    ]
    assert [(o["color"], o["shape"], 6 * o["x"], 6 * o["y"]) for o in examples[0].scene.objects] == [
        ("red", "X", 0.5, 2.5),
        ("magenta", "T", 4.5, 0.5),
        ("gray", "U", 2.5, 4.5),
        ("cyan", "I", 5.5, 5.5),
    ]


@pytest.mark.parametrize(
    ("label", "words"),
    [
        ("<sil>", []),
        ("$T", ["t"]),
        ("grü:ne", ["grüne"]),
        ('<m="links">lings</m>', ["links"]),
        ('<p="gelb">ge', ["gelb"]),
    ],
)
def test_markup(label, words):
    assert spoken_words(label) == words


def test_folds_come_from_the_file_or_else_stay_put_as_data_grows(clone):
    examples = read_take(clone, PENTOMINO)
    assert assign(examples, Split.SPEAKER, {}) == ["r1", "r1", "r2"]
    assert assign(examples * 2, Split.TEN, read_folds(clone))[:3] == assign(examples, Split.TEN, {})
    (clone / "folds.json").write_text('{"r1_1": 7, "r1_4": 2, "r2_1": 7}')
    assert assign(examples, Split.TEN, read_folds(clone)) == ["7", "2", "7"]


def test_a_wrong_folder_and_a_damaged_scene_are_named(clone, tmp_path):
    with pytest.raises(SetupError, match="is not a PentoRef clone"):
        read_take(tmp_path, PENTOMINO)
    next(clone.rglob("r2_1.xml")).write_text("<setting>")
    with pytest.raises(SetupError, match=r"r2_1\.xml: no element found"):
        read_take(clone, PENTOMINO)


def test_a_folds_bundle_never_sees_what_it_is_scored_on(clone, tmp_path):
    options = ["--steps", 2, "--german-steps", 2, "--folds", "speaker", "--report", tmp_path / "report"]
    run("resolver", "--pentoref", clone, "--out", tmp_path / "mine", *options)
    folds = [tmp_path / "mine-folds/speaker" / number for number in "01"]
    assert [Bundle.open(fold).manifest.settings["recordings"] for fold in folds] == [1, 2]
    assert json.loads((folds[1] / "held-out.jsonl").read_text())["text"] == "der balken unten rechts"
    assert "folds speaker/accuracy" in Bundle.open(tmp_path / "mine").manifest.accuracy
