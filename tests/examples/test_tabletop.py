import pytest

from deixis import Client
from examples.tabletop.robot import RECORDING, Body, Frame, Guess, recorded, run


class Notes(Body):
    def __init__(self):
        self.gazes, self.deeds = {}, []

    def look_at(self, thing, heard):
        self.gazes[heard] = thing and thing["label"]

    def carry_out(self, order, things):
        self.deeds.append((things[order.best], order.destination and things[order.destination.object]))

    def say(self, text):
        self.deeds.append(text)


@pytest.fixture
def play(server):
    def through_the_robot(events):
        with Client(server.url) as client:
            run(iter(events), client, notes := Notes())
        return notes

    return through_the_robot


def test_the_recording(play):
    notes = play(recorded(RECORDING))
    (cup, nowhere), (it, laptop), question, (keyboard, _), refusal = notes.deeds
    assert (cup["label"], nowhere, it["id"], laptop["label"]) == ("cup", None, cup["id"], "laptop")
    assert question.endswith("?")
    assert (keyboard["label"], keyboard["box"][3] > 215) == ("keyboard", True)  # the nearer one
    assert isinstance(refusal, str)
    assert (notes.gazes["and a"], notes.gazes["Pick up the cup"]) == (None, "cup")


@pytest.mark.parametrize(
    ("heard", "question"),
    [
        ("the cup", "What shall I do"),
        ("break the cup", "What shall I do"),
        ("pick apart the cup", "What shall I do"),
        ("put the cup down", "Where"),
        ("put the cup next to the keyboard", "left keyboard"),
    ],
)
def test_it_waits_for_a_first_object_and_does_not_move_on_half_an_order(play, heard, question):
    [deed] = play([Frame([]), next(recorded(RECORDING)), Guess(heard, True)]).deeds
    assert question in deed
