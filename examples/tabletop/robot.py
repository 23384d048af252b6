"""A table-top robot: detections in, a gaze target at every word, an order out, or a question back.

Run it with `python -m examples.tabletop.robot`. For a real robot, replace `recorded` and `Body`.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from deixis import Client, Local, Stream, scene_from
from deixis.coco import CATEGORIES
from deixis.schemas import Order, SceneObject, Scores

RECORDING = Path(__file__).with_name("recording.jsonl")
WIDTH, HEIGHT = 540, 260
# Whole verbs, since to "give up" on a cup is not to give it.
FETCHING, PLACING = ("pick up", "take", "grab", "bring", "give", "hand"), ("put", "put down", "place")
WORTH_A_GLANCE = 0.3  # a wrong glance costs nothing, so it needs far less than an order does


class Frame(NamedTuple):
    detections: list[dict[str, Any]]
    """As a transformers pipeline gives them. They have no ids: Deixis follows each object by its place."""


class Guess(NamedTuple):
    heard: str
    """The recogniser's whole guess at the utterance so far."""
    final: bool


class Body:
    """Prints what a robot would do."""

    def look_at(self, thing: SceneObject | None, heard: str) -> None:
        print(f"{heard:44} looks at {_name(thing) if thing else 'the speaker'}")

    def carry_out(self, order: Order, things: dict[str, SceneObject]) -> None:
        where = order.destination
        goal = f" {where.relation} {_name(things[where.object])}" if where else ""
        for target in order.targets:
            print(f"  DOES {order.action}: {_name(things[target])}{goal}")

    def say(self, text: str) -> None:
        print(f"  SAYS {text}")


def run(events: Iterator[Frame | Guess], client: Client, body: Body) -> None:
    # A dialog starts with at least one object.
    first = next(event for event in events if isinstance(event, Frame) and event.detections)
    with client.create_dialog(see(first)).stream() as stream:
        for event in events:
            if isinstance(event, Frame):
                stream.set_scene(see(event))
                continue
            reply = stream.hypothesis(event.heard)
            body.look_at(likeliest(reply, stream), event.heard)
            if event.final:
                respond(stream.end(), stream, body)


def see(frame: Frame) -> dict[str, Any]:
    """With `labels`, the robot says that it cannot see a kind of thing, and not that there is none."""
    return scene_from(frame.detections, width=WIDTH, height=HEIGHT, labels=CATEGORIES)


def likeliest(reply: Scores, stream: Stream) -> SceneObject | None:
    chances = {id: score * (1 - reply.no_match) for id, score in reply.scores.items()}
    fitting = (thing for thing in stream.objects if chances[thing["id"]] >= WORTH_A_GLANCE)
    return max(fitting, key=lambda thing: chances[thing["id"]], default=None)


def respond(reply: Scores, stream: Stream, body: Body) -> None:
    """It moves only when each order has its objects and a verb that it knows."""
    orders, text = reply.orders, reply.text or ""
    if text.endswith("?") or not (orders and all(order.targets for order in orders)):
        if text:  # an answer, a question back, or why it does nothing
            body.say(text)
    elif any(_verb(order) not in FETCHING + PLACING for order in orders):
        body.say("What shall I do with it? I can pick things up, put them somewhere, or give them to you.")
    elif any(_verb(order) in PLACING and not order.destination for order in orders):
        body.say("Where shall I put it?")
    else:
        for order in orders:
            body.carry_out(order, {thing["id"]: thing for thing in stream.objects})


def recorded(path: Path) -> Iterator[Frame | Guess]:
    with path.open("rb") as lines:
        for event in map(json.loads, filter(bytes.strip, lines)):
            yield Guess(event["heard"], event["final"]) if "heard" in event else Frame(event["detections"])


def _verb(order: Order) -> str:
    return (order.action or "").lower()


def _name(thing: SceneObject) -> str:
    return f"{thing['label']} {thing['id']}"


def main(url: Annotated[str | None, typer.Option(help="A running server. Without it, none.")] = None) -> None:
    """Play the recording through the robot's loop."""
    with Client(url) if url else Local() as client:
        run(recorded(RECORDING), client, Body())


if __name__ == "__main__":
    typer.run(main)
