"""Commands and descriptions. The sentences are model-written."""

from random import Random

import pytest

from deixis.models.hearing.confidence import chance_of
from deixis.models.open_en.orders.hearing import versions
from tests.conversation import Conversation
from tests.open_en.scenes import DESK, PARK, ROOM, sample, thing

KITCHEN = {
    "objects": [
        thing("knife", "knife", [10, 300, 90, 320]),
        thing("drawer", "drawer", [200, 380, 400, 470]),
        thing("fridge", "refrigerator", [450, 20, 630, 470]),
        thing("plate", "plate", [120, 280, 220, 330]),
        *(thing(f"cup-{at}", "cup", [20 + 90 * at, 100, 70 + 90 * at, 160]) for at in range(3)),
    ]
}

PANTRY = {
    "objects": [
        thing("stove", "stove", [0, 250, 200, 480]),
        thing("microwave", "microwave", [0, 60, 130, 150]),
        thing("mug", "mug", [220, 300, 250, 335]),
        thing("kettle", "kettle", [260, 280, 310, 335]),
        thing("bowl", "bowl", [330, 300, 450, 370]),
        thing("t1", "tomato", [345, 295, 380, 330]),
        thing("t2", "tomato", [390, 295, 425, 330]),
        thing("t3", "tomato", [500, 400, 535, 435]),
        thing("o1", "orange", [250, 400, 280, 430]),
        thing("o2", "orange", [300, 390, 350, 440]),
    ]
}


def said(model, scene, *utterances):
    conversation = Conversation(model, scene)
    for utterance in utterances:
        conversation.ask(utterance)
    return conversation.last


def brief(order):
    return order.action, order.targets, order.destination and tuple(order.destination.values())


@pytest.mark.parametrize(
    "script",
    [
        {"what colour is the bowl": "white", "pick it up": ["bowl-1"]},
        {"pick up the bowl": ["bowl-1"], "what colour is it": "white"},
        {"grab the red mug": ["mug-1"], "put it in the bowl": ["mug-1"], "no, the other one": ["mug-2"]},
        {
            "pick up the red mug next to the laptop": ["mug-1"],
            "put it in the bowl": ["mug-1"],
            "no, the other one": ["mug-2"],
            "the one I asked about before": ["mug-1"],
        },
        {"take the red mug": ["mug-1"], "take another": ["mug-2"]},
        {"take the red mug": ["mug-1"], "bring me another mug": ["mug-2"]},
        {"take the red mug": ["mug-1"], "not that one, the blue one": ["mug-2"]},
        {"give me both apples": ["apple-1", "apple-2"], "put them in the bowl": ["apple-1", "apple-2"]},
        {"pick up the apple": [], "the green one": ["apple-1"]},
        {"pick up the mug": [], "both": ["mug-1", "mug-2"]},
        {"how many mugs are there": "2", "bring me the left one": ["mug-1"]},
        {
            "what colour is the bowl": "white",
            "and the laptop": "gray",
            "touch the first one I asked about": ["bowl-1"],
        },
        {
            "what colour is the left mug": "red",
            "what colour is the bowl": "white",
            "pick up the one I asked about before": ["mug-1"],
        },
        {"take the cheapest apple": ["apple-1"], "take the apple in the bowl": ["apple-1"]},
        {"the red apple, no the green one": ["apple-1"], "pick up mug-2": ["mug-2"]},
        {"grab the laptop and the bowl": ["laptop-1", "bowl-1"], "grab the laptop and the banana": []},
        {"hand me the mug that is not red": ["mug-2"], "hand me the mug farthest from the laptop": ["mug-2"]},
    ],
    ids=lambda script: "; ".join(script)[:50],
)
def test_a_conversation(model, script):
    assert Conversation(model, DESK).replies(script) == script


@pytest.mark.parametrize(
    "utterance",
    [
        "don't touch the laptop",
        "leave the laptop alone",
        "avoid the bowl",
        "the bowl must not be moved",
        "did you pick up the laptop?",
        "take the red apple if it is ripe",
        "move the blue cup away from the bowl",
        "I like the laptop",
        "my daughter really likes red",
        "the",
        "pick it up",
        "grab the banana",
        "grab the laptop bag",
        "pick up the green mug",
        "pick up the third mug from the left",
        "take the apples that are rotten",
        "take the three apples",
    ],
)
def test_no_target(model, utterance):
    answer = said(model, DESK, utterance)
    assert answer.declined or (answer.pointing.main.targets, answer.pointing.main.best) == ([], None)


@pytest.mark.parametrize(
    ("utterances", "orders", "main"),
    [
        (["pick the knife up"], [("pick up", ["knife"], None)], 0),
        (["take the plate apart"], [("take apart", ["plate"], None)], 0),
        (["put the knife on the plate"], [("put", ["knife"], ("on", "plate"))], 0),
        (
            ["open the drawer and put the knife in"],
            [("open", ["drawer"], None), ("put", ["knife"], ("in", "drawer"))],
            1,
        ),
        (
            ["take the plate", "open the fridge, put it inside and close the fridge"],
            [("open", ["fridge"], None), ("put", ["plate"], ("in", "fridge")), ("close", ["fridge"], None)],
            1,
        ),
        (
            ["pick up the knife and put it in the drawer"],
            [("pick up", ["knife"], None), ("put", ["knife"], ("in", "drawer"))],
            1,
        ),
        (["don't take the knife, take the plate"], [("take", ["plate"], None)], 0),
        (["put the cup in the drawer", "the middle one"], [("put", ["cup-1"], ("in", "drawer"))], 0),
        (["put the knife in the cup", "the left one"], [("put", ["knife"], ("in", "cup-0"))], 0),
        (["put the knife in the left cup", "no, the middle cup"], [("put", ["knife"], ("in", "cup-1"))], 0),
        (["put the knife on the plate", "put the left cup there"], [("put", ["cup-0"], ("to", "plate"))], 0),
        (["put the knife in the sink"], [(None, ["knife"], None)], 0),
    ],
)
def test_each_order_has_its_own_parts(model, utterances, orders, main):
    pointing = said(model, KITCHEN, *utterances).pointing
    assert (list(map(brief, pointing.orders)), brief(pointing.main)) == (orders, orders[main])


@pytest.mark.parametrize(
    ("utterance", "targets"),
    [
        ("take the tomatoes from the bowl", ["t1", "t2"]),
        ("take both tomatoes out of the bowl", ["t1", "t2"]),
        ("take two tomatoes from the bowl", ["t1", "t2"]),
        ("take the tomatoes from the counter", ["t1", "t2", "t3"]),
        ("take all the tomatoes except the left one", ["t2", "t3"]),
        ("take the oranges from the bowl", []),
        ("take the tomatoes from the basket", []),
        ("take the two tomatoes", []),
        ("take four tomatoes", []),
        ("the biggest orange", ["o2"]),
    ],
)
def test_among_things_of_one_kind(model, utterance, targets):
    assert said(model, PANTRY, utterance).pointing.main.targets == targets


@pytest.mark.parametrize(
    ("correction", "order"),
    [
        ("not the stove, the microwave", ("put", ["mug"], ("on", "microwave"))),
        ("the kettle, not the stove", ("put", ["mug"], ("on", "kettle"))),
        ("no, the microwave", ("put", ["mug"], ("on", "microwave"))),
        ("no, in the microwave", ("put", ["mug"], ("in", "microwave"))),
        ("not on the stove, in the microwave", ("put", ["mug"], ("in", "microwave"))),
        ("not the mug, the kettle", ("put", ["kettle"], ("on", "stove"))),
        ("no, the kettle", ("put", ["kettle"], ("on", "stove"))),
    ],
)
def test_a_correction_replaces_one_part(model, correction, order):
    assert brief(said(model, PANTRY, "put the mug on the stove", correction).pointing.main) == order


@pytest.mark.parametrize("others", ["the rest", "the others", "the other two"])
def test_the_rest_are_of_the_same_kind(model, others):
    assert said(model, PANTRY, "take the left tomato", f"take {others}").pointing.main.targets == ["t2", "t3"]


@pytest.mark.parametrize("utterance", ["take two tomatoes", "put two of the tomatoes on the stove"])
def test_so_many_of_a_kind(model, utterance):
    assert said(model, PANTRY, utterance).pointing.main.targets in (["t1", "t2"], ["t1", "t3"], ["t2", "t3"])


@pytest.mark.parametrize("utterance", ["pink hoody", "the girl in the pink hoody"])
def test_clothes_name_their_wearer(model, utterance):
    third = thing("p3", "person", [330, 110, 430, 420], color={"pink": 0.8, "black": 0.2})
    assert said(model, PARK | {"objects": [*PARK["objects"], third]}, utterance).pointing.main.best == "p3"


def test_another_is_new_each_time(model):
    conversation = Conversation(model, PANTRY)
    taken = [conversation.ask(f"take {which} tomato") for which in ("a", "another", "another", "another")]
    assert (sorted(taken[:3]), taken[3]) == ([["t1"], ["t2"], ["t3"]], [])


def test_a_crowd_does_not_outweigh_the_one_that_fits(model):
    crowd = [thing(f"c{at}", "cup", [2 * at, 0, 2 * at + 9, 9], color="blue") for at in range(255)]
    scene = [*crowd, thing("red", "cup", [0, 50, 9, 59], color="red")]
    for utterance in ("take the red thing", "the red cup"):
        assert said(model, scene, utterance).pointing.main.best == "red"


def test_a_part_stands_for_its_whole(model):
    order = said(model, PANTRY, "take the mug", "open the microwave door and put it in").pointing.main
    assert brief(order) == ("put", ["mug"], ("in", "microwave"))


def test_habits_do_not_override_the_noun(model):
    assert said(model, DESK, "the apple").pointing.main.candidates == ["apple-1", "apple-2"]
    assert said(model, DESK, "the left apple").pointing.main.best == "apple-1"


def test_a_bare_denial_does_not_repeat_the_order(model):
    answer = said(model, DESK, "take the red mug", "not that one")
    assert answer.declined or answer.pointing.main.targets == []


def test_several_that_fit_are_asked_back(model):
    answer = said(model, DESK, "pick up the mug")
    assert answer.pointing.main == ([], None, ["mug-1", "mug-2"], "pick up", None)
    assert answer.text == "Do you mean the red cup or the blue cup?"


def test_corrections_do_not_return_to_what_was_rejected(model):
    conversation = Conversation(model, KITCHEN)
    assert conversation.ask("take the left cup") == ["cup-0"]
    assert conversation.ask("no, the middle one") == ["cup-1"]
    assert conversation.ask("no, the other one") == ["cup-2"]
    assert conversation.last.pointing.main.action == "take"


def test_labels_and_ids_may_look_like_other_words(model):
    things = [
        ("blue-cube", "cube", "blue"),
        ("red-cube", "cube", "red"),
        ("d", "dresser", None),
        ("r", "remote", None),
    ]
    scene = [
        thing(id, label, [99 * at, 0, 99 * at + 50, 50], color=color)
        for at, (id, label, color) in enumerate(things)
    ]
    assert said(model, scene, "pick up the blue cube").pointing.main.best == "blue-cube"
    assert brief(said(model, scene, "put the remote on the dresser").pointing.main) == (
        "put",
        ["r"],
        ("on", "d"),
    )


def test_a_pronoun_does_not_move_to_another_object(model):
    conversation = Conversation(model, DESK)
    conversation.ask("what colour is the laptop")
    conversation.show(DESK | {"objects": DESK["objects"][2:]})
    assert conversation.ask("pick it up from the bowl") == []


def test_what_is_to_be_put_somewhere_is_not_what_is_there_already(model):
    order = said(model, DESK, "put the mug next to the laptop").pointing.main
    assert brief(order) == ("put", ["mug-2"], ("next to", "laptop-1"))


@pytest.mark.parametrize(
    ("relation", "target"), [("on", "lid"), ("in", "inside"), ("under", "beneath"), ("above", "high")]
)
def test_heights_tell_things_at_one_spot_apart(model, relation, target):
    heights = {"beneath": 0.05, "inside": 1, "lid": 1.3, "high": 2.2}
    cups = [
        {"id": id, "label": "cup", "position": [0, 0, z], "extent": [0.1] * 3} for id, z in heights.items()
    ]
    cabinet = {"id": "cabinet", "label": "cabinet", "position": [0, 0, 1], "extent": [0.8, 0.4, 0.5]}
    objects = [cabinet, *(cup for cup in cups if (relation, cup["id"]) != ("above", "lid"))]
    assert said(model, objects, f"take the cup {relation} the cabinet").pointing.main.best == target


def test_heights_and_the_viewer_count(model):
    assert said(model, ROOM, "fetch the thing under the table").pointing.main.best == "g"
    for viewer, left in (([0, -3, 1.6], "b"), ([0, 3, 1.6], "v")):
        scene = {"viewer": viewer, "objects": ROOM["objects"][:3]}
        assert said(model, scene, "take the left thing on the table").pointing.main.best == left


@pytest.mark.parametrize("name", ["seven", "ten"])
def test_places_on_a_plane(model, name):
    objects = model.perception.read(sample(name)).objects
    assert (
        said(model, objects, "the one in front").pointing.main.best
        == max(objects, key=lambda o: o["y"])["id"]
    )
    if len(cylinders := sorted((o for o in objects if o["shape"] == "cylinder"), key=lambda o: o["x"])) == 3:
        answer = said(model, objects, "of the three cylinders the middle one")
        assert answer.pointing.main.best == cylinders[1]["id"]


def test_scores_follow_equation_1(model):
    state = model.start(model.perception.read(DESK))

    def scores(text, *confidences):
        return model.step([state], [model.read(text, confidences=confidences)])[0][1].pointing.scores

    heard, unheard = scores("take the red mug"), scores("take the mug")
    chance = chance_of(0.01, model.confidence_odds)
    blend = {id: chance * heard[id] + (1 - chance) * unheard[id] for id in heard}
    assert scores("take the red mug", 1, 1, 0.01, 1) == pytest.approx(blend, abs=1e-5)


def test_a_doubtful_refusal_still_forbids(model):
    state = model.start(model.perception.read(DESK))
    [(_, answer)] = model.step([state], [model.read("never touch the bowl", confidences=[1e-4, 1, 1, 1])])
    assert answer.pointing.main.targets == []


def test_versions_are_a_distribution():
    rng = Random(0)
    for _ in range(100):
        chances = [rng.choice((1, rng.random())) for _ in range(rng.randint(1, 12))]
        found = versions([str(at) for at in range(len(chances))], chances)
        assert sum(share for share, _ in found) == pytest.approx(1)
        assert max(found)[1] == [str(at) for at, chance in enumerate(chances) if chance >= 0.5]
