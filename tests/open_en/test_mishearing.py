"""Misheard words, and a recogniser's confidences. The sentences are model-written."""

import json
from random import Random

import pytest

from deixis.models.hearing.confidence import chance_of
from deixis.models.hearing.sounds import sound_of
from tests.conversation import Conversation
from tests.open_en.scenes import DESK, thing

TOYS = [
    thing("a", "cube", [10, 200, 60, 250], color="red"),
    thing("ball", "ball", [150, 200, 200, 250], color="green"),
    thing("c", "cube", [300, 200, 350, 250], color="blue"),
    thing("cylinder", "cylinder", [450, 200, 500, 250], color="yellow"),
]


def typed(model, scene, text):
    (conversation := Conversation(model, scene)).ask(text)
    return conversation.last


def heard(model, scene, text, confidence=0.4):
    state = model.start(model.perception.read({"objects": scene}))
    return model.step([state], [model.read(text, confidences=[confidence] * len(text.split()))])[0][1]


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("the read cuba", "a"),
        ("pick up the blew cube", "c"),
        ("give me the cube on the write", "c"),
        ("take the yellow salinger", "cylinder"),
    ],
)
def test_nonsense_that_sounds_like_the_scene_is_mended(model, text, target):
    assert typed(model, TOYS, text).pointing.main.targets == [target]
    assert heard(model, TOYS, text).pointing.main.targets == [target]


def test_understood_shows_the_mends(model):
    understood = typed(model, TOYS, "the read cuba").understood
    assert understood == 'description: the red cube ["red" for "read", "cube" for "cuba"]'


@pytest.mark.parametrize(
    "text",
    [
        "pick up the bowl",
        "the green bowl",
        "touch the wall",
        "the green cuba",
        "don't touch the read cuba",
        "take the bright cube",
        "we had a lovely walk in the fall",
    ],
)
def test_what_is_not_there_or_not_wanted_gets_no_target(model, text):
    for answer in (typed(model, TOYS, text), heard(model, TOYS, text)):
        assert not (answer.pointing and answer.pointing.main.targets)


@pytest.mark.parametrize(
    ("text", "leader"),
    [("pick up the wall", "ball"), ("it s you that is blue", "c"), ("the cube on the last", "a")],
)
def test_real_words_lean_toward_what_they_sound_like(model, text, leader):
    pointing = (answer := heard(model, TOYS, text)).pointing
    assert "[perhaps " in answer.understood
    assert max(pointing.scores, key=pointing.scores.get) == leader
    assert pointing.main.targets == []


@pytest.mark.parametrize(
    "text",
    ["pick up the wall", "the cube with the code", "pass me the ball would you", "take the white cube"],
)
def test_real_words_that_were_typed_stand(model, text):
    assert (
        "["
        not in typed(model, [*TOYS, thing("cone", "cone", [0, 0, 9, 9], material="wood")], text).understood
    )


def test_a_sure_word_that_fits_the_scene_is_not_mended(model):
    people = [thing("p", "person", [0, 0, 50, 150]), thing("s", "sign", [20, 0, 90, 60])]
    assert "[" not in heard(model, people, "woman standing in front of sign", confidence=1).understood


def test_questions_are_mended_and_can_be_settled(model):
    script = {
        "what colour is the cuba": "ambiguous",
        "the left one": "red",
        "what colour is the salinger": "yellow",
        "how many bowls are there": "0",
    }
    assert Conversation(model, TOYS).replies(script) == script


def test_a_replay_mends_as_the_turn_did(model):
    start, utterance = model.start(model.perception.read({"objects": TOYS})), model.read("take the read cuba")
    [replayed], [(stepped, _)] = model.replay(start, [(None, utterance)]), model.step([start], [utterance])
    assert replayed.memory.task == stepped.memory.task
    assert replayed.memory.it == "a"


@pytest.mark.parametrize("text", ["could you pick up the red mug please", "put the green apple in the bowl"])
def test_well_heard_words_are_not_reread(model, text):
    state = model.start(model.perception.read(DESK))
    _, [reading] = model.readings([state], [text])
    assert model.mender.reread([(state.scene, model.read(text, confidences=()), reading)]) == [[]]


def test_sounds():
    assert sound_of("read") == sound_of("red") != sound_of("rid")
    assert sound_of("red cube") == sound_of("red") + sound_of("cube")
    assert {sound_of(text) for text in ("", "zzzq", "red zzzq", "würfel", "a" * 99)} == {""}


def test_confidences_keep_their_ends_and_their_order():
    rng = Random(0)
    for odds in (1, 3, 100, 1e12):
        chances = [chance_of(each, odds) for each in (0, *sorted(rng.random() for _ in range(50)), 1)]
        assert (chances[0], chances[-1]) == (0, 1)
        assert chances == sorted(chances)
    assert chance_of(0.3, 1) == pytest.approx(0.3)


@pytest.mark.parametrize("bundle", ["open-en", "clevr-en"])
def test_doubt_is_kept_only_where_it_helps(bundle, tmp_path, capsys):
    from deixis.training.hearing import confidences

    cube = {"shape": "cube", "size": "small", "material": "metal", "y": 0.5}
    scene = {"objects": [cube | {"color": "red", "x": 0.2}, cube | {"color": "blue", "x": 0.8}]}

    def fitted(target):
        words = [{"word": word} for word in ("the", "red", "cube")]
        words += [{"word": word, "confidence": 0.01} for word in ("no", "the", "blue", "cube")]
        line = {"scene": scene, "target": target, "events": [{"type": "hypothesis", "words": words}]}
        (log := tmp_path / "log.jsonl").write_text(json.dumps(line))
        confidences(bundle, log)
        return float(capsys.readouterr().out.split()[-1])

    assert fitted("0") < 100 < fitted("1")
