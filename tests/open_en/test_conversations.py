"""What the shipped open model makes of conversations. The sentences are model-written."""

from random import Random

import pytest

from tests.conversation import Conversation
from tests.open_en.scenes import DESK, PARK, ROOM, SHELF, TOYS, sample, thing


def scripts(*given):
    return pytest.mark.parametrize("script", given, ids=lambda script: next(iter(script)))


@scripts(
    {"How many mugs are there?": "2", "how many of those are blue": "1", "what's in front of it?": "apple"},
    {"What colour is the cup next to the laptop?": "red", "and the other one?": "blue"},
    {"How many apples are in the bowl?": "1", "What's in the bowl?": "apple", "What colour is it?": "green"},
    {"How many fruits do you see?": "2", "Which is cheaper?": "apple", "how much does it cost": "0.4"},
    {"What colour is the most expensive apple?": "red", "how many things cost more than $0.50": "1"},
    {"What brand is the computer?": "Acme", "What brand is the bowl?": "cannot_see"},
    {"Which things are red?": "cup, apple", "What colour are the cups?": "red, blue"},
    {"What do you see?": "cup, laptop, bowl, apple"},
    {"Where is the green apple?": "in the bowl", "Where is the red cup?": "left of the laptop"},
    {"What is between the red cup and the bowl?": "laptop"},
    {"What colour is mug-2?": "blue", "what is the biggest thing": "laptop"},
    {"Is there a giraffe?": "no", "Is there a dirty cup?": "cannot_see", "Is there a dirty giraffe?": "no"},
    {"What is the most common colour?": "red", "Are there more cups than bowls?": "yes"},
    {"What colour is the cup?": "ambiguous", "the left one": "red", "what is right of it": "laptop"},
    {"What colour is it?": "no_referent", "What colour is the banana?": "no_referent"},
    {"what colr is the lapotp": "gray", "how many cups, no sorry, bowls": "1"},
    {"Who bought the laptop?": "out_of_domain", "Welche Farbe hat die Tasse?": "out_of_domain"},
)
def test_a_desk(model, script):
    assert Conversation(model, DESK).replies(script) == script


@scripts(
    {"What is on the table?": "book, vase", "What is under the table?": "backpack"},
    {"What colour is the book?": "red", "Is it left of the vase?": "yes", "is it on the chair": "no"},
    {"Which is taller, the book or the vase?": "vase", "is there any furniture": "yes"},
)
def test_a_room(model, script):
    assert Conversation(model, ROOM).replies(script) == script


@scripts(
    {"How many products cost less than 2?": "2", "how many torque wrenches do we have": "1"},
    {"How much is the granola?": "4.25", "How many are in stock?": "4", "Is the jam in stock?": "no"},
    {
        "How many items are on the top shelf?": "3",
        "What is on the bottom shelf?": "milk, torque wrench, scissors",
    },
    {"What is directly above the scissors?": "jam", "What is just left of the scissors?": "torque wrench"},
    {"How much is the jam?": "1.5", "And the granola?": "4.25", "Which is cheaper?": "jam"},
    {"Which product has the most calories?": "granola", "How many?": "450"},
    {"Does the jam have a code?": "yes", "What is it?": "J-7", "Is it strawberry?": "no"},
    {"How many cartons of milk are there?": "1", "What is in the box?": "cannot_see"},
    {"Is the wrench rusty?": "yes", "Is it newer than the scissors?": "no"},
    {"What colour are the scissors?": "red", "How much do they cost?": "6"},
    {"Does the milk weigh more than 500 grams?": "yes", "What is its weight in grams?": "1030"},
    {
        "Would you say the jam is cheaper than the granola?": "yes",
        "Is it less expensive than the milk?": "no",
    },
    {"Would you say the wrench is older than the scissors?": "yes", "Is it cheaper than 20?": "no"},
    {"Which things are red?": "scissors", "And white?": "milk"},
)
def test_a_shelf(model, script):
    assert Conversation(model, SHELF).replies(script) == script


def test_a_rare_word_is_not_mended_into_its_opposite(model):
    servers = [thing(f"s{at}", "server", [0, 50 * at, 90, 50 * at + 40], online=at > 0) for at in range(3)]
    script = {"How many servers are offline?": "1", "Are they all online?": "no"}
    assert Conversation(model, {"objects": servers}).replies(script) == script


def test_left_follows_the_viewer(model):
    assert Conversation(model, ROOM | {"viewer": [0, 3, 1.6]}).ask("Is the book left of the vase?") == "no"


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("eight", {"Is the cube on top of anything?": "cannot_see"}),
        ("eight", {"Which ball is shiny?": "sphere"}),
        ("five", {"What is the cyan cylinder made of?": None, "What is behind it?": "cube"}),
        ("ten", {"What shape is the leftmost thing?": None, "Is there a ball next to it?": "no"}),
        ("ten", {"Is there a gold ball?": "yes"}),
        ("ten", {"are there four balls or five": "4"}),
        (
            "eight",
            {"How many cylinders are there?": "4", "How many are small?": "3", "How many are not?": "1"},
        ),
        ("seven", {"What colour is the thing on the far right?": None, "No I meant the far left": "blue"}),
    ],
)
def test_renderings(model, name, script):
    replies = Conversation(model, sample(name)).replies(script)
    assert replies == {question: answer or replies[question] for question, answer in script.items()}


@scripts(
    {"Is there a cube and a ball of the same colour?": "yes", "Is there a red cube and a green ball?": "no"},
    {"What colour has both a cube and a ball?": "red", "Are any colours repeated?": "yes"},
    {"What shape are the two identical objects?": "cylinder"},
    {"What material are the two things that are the same colour but different shapes?": "metal"},
    {"Are the cylinders next to each other?": "yes", "Are the cubes close together?": "no"},
    {"What colour are the two objects closest to each other?": "green"},
    {"Are half of the objects metal?": "yes", "Are more than a third of the things cubes?": "no"},
    {"Is there an even number of cubes?": "yes", "Is there an odd number of red things?": "no"},
    {"Are there two of each shape?": "yes", "Is there more than one colour?": "yes"},
    {"How many colours appear only once?": "2", "How many different shapes are red?": "2"},
    {"Are most of the small things metal or rubber?": "rubber", "cylinders minus red cubes": "1"},
    {"If you remove all the cubes and balls, what shape is left?": "cylinder"},
    {"There are two cubes. One is red, what colour is the other?": "blue"},
    {"Of the metal things, what shape is the blue one?": "cube"},
    {"The blue cube is to the left of what colour ball?": "yellow"},
    {"Is the red cube closer to the red ball or the yellow ball?": "red"},
    {"What colour is the thing left of all the other things?": "red"},
    {"Is the yellow ball the same material as the others?": "no", "How many things have six sides?": "2"},
    {"What shape is the largest thing?": "cube", "What shape is the smallest thing?": "sphere"},
    {"How many of these are metal?": "3"},
    {"Are there any rubber things?": "yes", "any metal ones?": "yes"},
    {"What colour are the three cubes?": "no_referent", "Is the red cube the same colour?": "no_referent"},
)
def test_things_taken_together(model, script):
    assert Conversation(model, TOYS).replies(script) == script


def test_a_relation_tells_which_landmark_is_meant(model):
    assert Conversation(model, TOYS).ask("What shape is the yellow thing behind the cube?") == "sphere"


@scripts(
    {"Where is the man in the red shirt?": "left of the dog", "What colour is his shirt?": "red"},
    {"What colour is the left person's jacket?": "red", "Is he wearing a blue shirt?": "no"},
    {"How many people are wearing blue?": "1", "Is anyone wearing a green shirt?": "no"},
    {
        "What colour is the dog's coat?": "no_referent",
        "What is the person on the left wearing?": "out_of_domain",
    },
)
def test_a_persons_colour_is_that_of_their_clothes(model, script):
    assert Conversation(model, PARK).replies(script) == script


def test_or_joins_whole_descriptions(model):
    scene = [
        {"x": 0.2, "y": 0.5, "label": "cube", "color": "red"},
        {"x": 0.7, "y": 0.5, "label": "ball", "color": "blue"},
    ]
    assert Conversation(model, scene).ask("How many things are either red balls or blue cubes?") == "0"


def test_an_object_by_its_number(model):
    conversation = Conversation(model, sample("seven"))
    third = conversation.state.scene.objects[3]
    assert conversation.ask(f"What shape is number {third['id']}?") == third["shape"]
    assert conversation.ask("What shape is number 70?") == "no_referent"


def test_a_reply_says_what_it_means(model):
    conversation = Conversation(model, DESK)
    conversation.ask("Which cup is red?")
    assert (conversation.last.text, conversation.last.objects) == (
        "The red cup, left of the laptop.",
        ["mug-1"],
    )
    conversation.ask("How many red apples are right of it?")
    assert conversation.last.understood == "count: any red apples (right of it)"
    assert conversation.last.history_attention == [0, 1]
    conversation.ask("How much does the apple cost?")
    conversation.ask("What colour is the cup?")
    assert conversation.last.text == "Do you mean the red cup or the blue cup?"
    assert conversation.last.declined.candidates == ("mug-1", "mug-2")


def test_what_the_detector_cannot_see_is_not_denied(model):
    scene = DESK | {"labels": ["cup", "laptop", "bowl", "apple", "dog", "person"]}
    script = {"Is there a dog?": "no", "Is there a rug?": "cannot_see", "How many men are there?": "0"}
    assert Conversation(model, scene).replies(script) == script
    scene["objects"] = [*scene["objects"], thing("p", "person", [335, 100, 395, 390])]
    script = {"How many men are there?": "cannot_see", "What is left of the man?": "laptop"}
    assert Conversation(model, scene).replies(script) == script


@pytest.mark.parametrize(
    ("labels", "question", "answer"),
    [
        (["cup", "mug"], "how many cups are there", "1"),
        (["hot dog", "dog"], "how many dogs are there", "1"),
        (["M6 bolt", "M8 bolt", "M6 nut"], "how many M6 bolts are there", "1"),
        (["M6 bolt", "M8 bolt", "M6 nut"], "how many bolts are there", "2"),
        (["M6 bolt", "M8 bolt"], "is there an M10 bolt", "no"),
        (["pipe wrench", "hammer"], "is there a torque wrench", "no"),
        (["pipe wrench", "hammer", "apple"], "how many tools are there", "2"),
        (["sign in button", "back button"], "what is right of the sign in button", "back button"),
        (["orange", "orange juice"], "how many oranges are there", "1"),
        (["zorblat", "zorblat", "quux"], "how many zorblats are there", "2"),
    ],
)
def test_labels(model, labels, question, answer):
    scene = [{"label": label, "x": 0.1 + 0.3 * at, "y": 0.5} for at, label in enumerate(labels)]
    assert Conversation(model, scene).ask(question) == answer


def test_relations_say_what_geometry_cannot(model):
    objects = [
        {"id": id, "label": id.partition("-")[0], "x": x, "y": 0.5}
        for id, x in (("apple-1", 0.2), ("apple-2", 0.8), ("bowl", 0.5))
    ]
    question = "How many apples are in the bowl?"
    assert Conversation(model, objects).ask(question) == "cannot_see"
    assert (
        Conversation(model, {"objects": objects, "relations": [["apple-1", "in", "bowl"]]}).ask(question)
        == "1"
    )


def test_doubt_in_the_scene_shows_in_the_confidence(model):
    conversation = Conversation(
        model,
        [
            thing("a", "cup", [0, 0, 9, 9], color={"red": 0.7, "brown": 0.3}),
            thing("b", "cup", [20, 0, 29, 9], score=0.05),
        ],
    )
    assert conversation.replies(["how many cups are there", "what colour is the cup"]).popitem()[1] == "red"
    assert conversation.last.confidence == pytest.approx(0.7, abs=0.08)
    assert conversation.last.alternatives[0][0] == "brown"


def row(*objects):
    return [
        thing(f"thing-{at}", label, [20 + 100 * at, 100, 100 + 100 * at, 180], **attributes)
        for at, (label, attributes) in enumerate(objects)
    ]


@scripts(
    {"How many lamps are in the kitchen?": "1", "how many things are in the kitchen": "2"},
    {"What is in the bedroom?": "lamp", "How many lamps are in the living room?": "1"},
    {"Is the speaker in the kitchen?": "yes", "Is the speaker in the bedroom?": "no"},
    {"How many lamps are not in the kitchen?": "2", "How many lamps are in the garage?": "cannot_see"},
)
def test_a_key_says_where_things_are(model, script):
    rooms = [("lamp", "kitchen"), ("lamp", "bedroom"), ("speaker", "kitchen"), ("lamp", "living room")]
    home = row(*[(label, {"room": room}) for label, room in rooms])
    assert Conversation(model, home).replies(script) == script


def test_people_go_by_their_names(model):
    ward = row(
        ("patient", {"name": "Ana", "age": 71, "awake": True}),
        ("patient", {"name": "Ben", "age": 45, "awake": False}),
        ("nurse", {"name": "Cleo", "age": 30, "awake": True}),
    )
    conversation = Conversation(model, ward)
    script = {"Who is the oldest?": "Ana", "Who is awake?": "Ana, Cleo", "Is Ana awake?": "yes"}
    assert conversation.replies(script) == script
    conversation.ask("who isn't?")
    assert (conversation.last.objects, conversation.last.text) == (["thing-1"], "Ben, right of Ana.")


def test_a_label_is_preferred_to_the_kinds_below_it(model):
    boats = row(("kayak", {"color": "red", "length": 6}), ("canoe", {"color": "green", "length": 5}))
    script = {"What colour is the canoe?": "green", "What colour is the longest canoe?": "red"}
    assert Conversation(model, boats).replies(script) == script


def test_a_bare_count_of_one_product_is_its_quantity(model):
    stock = row(("milk", {"quantity": 4}), ("bread", {"quantity": 9}))
    script = {"Is there any milk?": "yes", "How many are left?": "4", "Any bread?": "yes", "How many?": "9"}
    assert Conversation(model, stock).replies(script) == script


def test_a_workbench_is_a_bench(model):
    workshop = [
        thing("bench", "workbench", [0, 200, 400, 400]),
        thing("hammer", "hammer", [50, 160, 120, 215]),
        thing("ladder", "ladder", [500, 50, 600, 400]),
    ]
    assert Conversation(model, workshop).ask("What's on the bench?") == "hammer"


def test_it_survives_moving_leaving_and_returning(model):
    conversation, objects = Conversation(model, DESK), DESK["objects"]
    conversation.ask("what colour is the bowl")
    conversation.show(DESK | {"objects": [entry for entry in objects if entry["label"] != "bowl"]})
    assert conversation.ask("what colour is it") == "no_referent"
    conversation.show(DESK | {"objects": objects[::-1]})
    assert (conversation.ask("what colour is it"), conversation.last.objects) == ("white", ["bowl-1"])


@pytest.mark.parametrize("scene", [DESK, ROOM, sample("ten"), []], ids=["boxes", "metres", "plane", "empty"])
def test_any_words_get_a_reply(model, scene):
    rng, conversation = Random(0), Conversation(model, scene)
    words = [*model.speller.indices, *["cup", "red", "apples", "table", "cube", "2", "cheapest", "球"] * 30]
    for _ in range(200):
        conversation.ask(" ".join(rng.choices(words, k=rng.randint(1, 9))))
        assert 0 <= conversation.last.confidence <= 1
        assert conversation.last.text


def test_a_picture_does_not_show_everything_within_a_box_to_be_held(model):
    table = [
        thing("bag", "handbag", [100, 120, 590, 290]),
        thing("book", "book", [260, 195, 385, 280]),
        thing("cake", "cake", [185, 270, 310, 400]),
        thing("knife", "knife", [305, 300, 400, 440]),
    ]
    conversation = Conversation(model, table)
    assert conversation.ask("what is left of the knife") == "cake"
    assert not conversation.ask("where is the book").startswith("in the")
