"""Questions that take several objects together: whether all agree, which of two, which set is larger."""

from dataclasses import replace

from deixis.models.dialog.options import DIRECTIONS, MAX_NUMBER
from deixis.training.dialog.describer import ENGLISH, NotNowError
from deixis.training.dialog.meaning import THE_SUBJECT, Link, Meaning, Operation, Selection
from deixis.training.dialog.questions import Said, about, two_references
from deixis.training.dialog.speaker import Reference, Speaker

ALSO_THINGS = ("shape", "form", "object", "item")
"""Names of attributes that also mean a thing: "how many shapes?" counts objects."""


def they(speaker: Speaker) -> Reference:
    if speaker.several().bit_count() < 2:
        raise NotNowError
    return Reference(speaker.say("refer.they"), Selection(scope="several"), source=speaker.world.turn - 1)


def _some_objects(speaker: Speaker, without: str) -> tuple[Reference, dict[str, str]]:
    """ "They", "the cubes" or "the objects", and the forms of its description if it has one."""
    if speaker.chance(0.55):
        return they(speaker), {}
    stated = speaker.traits(
        speaker.one_of(speaker.world.present), speaker.rng.choice((0, 1, 1, 1, 2)), without
    )
    description, count = speaker.indefinites(stated), speaker.world.matching(stated).bit_count()
    numbered = speaker.number(count) if count > 1 and speaker.chance(0.3) else ""
    return Reference(f"the {numbered} {description['ds']}", Selection(stated)), description


def ask_their_value(speaker: Speaker) -> Said:
    attribute = speaker.rng.choice(speaker.attributes)
    several, _ = _some_objects(speaker, attribute)
    text = speaker.say("value.plural", x=several.text, attr=speaker.attribute_name(attribute))
    if speaker.domain.attributes[attribute].questions and speaker.chance(0.5):
        text = speaker.rng.choice(speaker.domain.attributes[attribute].questions)
        text = text.replace("is {}", "are {}").replace("{}", several.text)
    return about(text, "value", several, attribute=attribute)


def ask_of_their_values(speaker: Speaker) -> Said:
    """ "Are they the same size?", "how many colours are there?"."""
    attribute = speaker.rng.choice(speaker.attributes)
    operations: tuple[Operation, ...] = ("agree", "differ", "distinct", "variety", "majority")
    (operation,) = speaker.rng.choices(operations, (10, 2, 1.5, 3, 2))
    several, _ = _some_objects(speaker, attribute)
    rule = f"spread.{operation}"
    if f"{rule}_here" in ENGLISH and speaker.chance(0.6):
        several, rule = Reference("", Selection()), f"{rule}_here"
    name = speaker.attribute_name(attribute)
    text = speaker.say(rule, x=several.text, attr=name)
    if f"how many {name}s" in text and name in ALSO_THINGS:
        raise NotNowError
    return about(text, operation, several, attribute=attribute)


def verify_all(speaker: Speaker) -> Said:
    attribute = speaker.rng.choice(speaker.attributes)
    several, description = _some_objects(speaker, attribute)
    stated = (speaker.world.column(speaker.meant_by(several), attribute),)
    rule = "every" if description and speaker.chance(0.7) else "all"
    if several.selection == Selection() and speaker.chance(0.5):
        rule = "everything"
    operation: Operation = "most" if speaker.chance(0.12) else "verify"
    slots = {"x": several.text} | speaker.predicates(stated) | description
    text = speaker.say("verify.most" if operation == "most" else f"verify.{rule}", **slots)
    return about(text, operation, several, replace(THE_SUBJECT, stated=stated))


def verify_both(speaker: Speaker) -> Said:
    subject, other = two_references(speaker)
    stated = speaker.traits(speaker.meant_by(subject), 1)
    text = speaker.say("verify.both", x=subject.text, y=other.text, **speaker.predicates(stated))
    said = about(text, "exactly", subject, Selection(stated, link=Link("either")), other=other)
    return replace(said, meaning=replace(said.meaning, number=2))


def verify_one_of_them(speaker: Speaker) -> Said:
    if speaker.world.group.bit_count() < 2:
        raise NotNowError
    subject = speaker.refer(simple=True, pronoun=False)
    return about(speaker.say("verify.member", x=subject.text), "verify", subject, Selection(scope="group"))


def ask_which_of_two(speaker: Speaker) -> Said:
    """ "Which is nearer, the cube or the ball?" is answered in the terms that tell them apart."""
    world, attribute = speaker.world, speaker.rng.choice(speaker.attributes)
    mentioned = speaker.several().bit_count() == 2 and speaker.chance(0.5)
    slots = [speaker.one_of(speaker.several() if mentioned else world.present) for _ in range(2)]
    first, second = (world.column(slot, attribute) for slot in slots)
    if first == second:
        raise NotNowError
    if speaker.chance(0.6):
        order = speaker.rng.choice(DIRECTIONS)
        words, result = speaker.say(f"{order}.more"), Selection(order=order)
    else:
        stated = speaker.traits(slots[0], 1, attribute)
        words, result = speaker.predicate(stated), Selection(stated)

    if mentioned:
        rule = (
            "which_of_them" if attribute == speaker.domain.noun and speaker.chance(0.5) else "which_mentioned"
        )
        x, y = (speaker.predicate([column]).removeprefix("a ") for column in (first, second))
        text = speaker.say(f"value.{rule}", p=words, x=x, y=y)
        return about(text, "value", they(speaker), replace(result, link=Link("among")), attribute)
    # "The blue ball or the grey ball" still differ in one attribute only.
    traits = speaker.traits(slots[0], speaker.rng.choice((0, 1, 2)), attribute)
    shared = [column for column in traits if world.having[column] >> slots[1] & 1]
    other, subject = (
        Reference(
            f"the {speaker.describe(stated, head=speaker.rng.choice((None, None, 'one')))}",
            Selection(stated, order="familiar", singular=True),
        )
        for stated in (tuple(sorted([column, *shared])) for column in (first, second))
    )
    text = speaker.say("value.which", p=words, x=subject.text, y=other.text)
    return about(text, "value", subject, replace(result, link=Link("either")), attribute, other)


def compare_counts(speaker: Speaker) -> Said:
    first, second = (speaker.some_traits(speaker.world.present, (1, 1, 1, 2)) for _ in range(2))
    if first == second:
        raise NotNowError
    slots = {
        "ds": speaker.describe(first, True),
        "es": speaker.describe(second, True, speaker.rng.choice((None, None, "ones"))),
    }
    names = {speaker.domain.values[column][0] for column in first + second}
    if len(names) == 1 and speaker.chance(0.7):
        result = Selection(first + second, either=True)
        return Said(
            speaker.say("value.majority", **slots), Meaning("majority", result=result, attribute=names.pop())
        )
    operations: tuple[Operation, ...] = ("more", "more", "fewer", "exactly")
    operation = speaker.rng.choice(operations)
    meaning = Meaning(operation, subject=Selection(first), result=Selection(second))
    return Said(speaker.say(f"sets.{operation}", **slots), meaning)


def compare_with_number(speaker: Speaker) -> Said:
    stated = speaker.some_traits(speaker.world.present, (0, 1, 1, 1, 2))
    count = speaker.world.matching(stated).bit_count()
    number = min(max(count + speaker.rng.choice((-2, -1, -1, 0, 0, 0, 1, 1, 2)), 1), MAX_NUMBER)
    operations: tuple[Operation, ...] = ("more", "more", "fewer", "exactly", "exactly", "at_least")
    operation = speaker.rng.choice(operations)
    rule = f"number.{operation}"
    if speaker.chance(0.05):
        rule, operation, number = "number.several", "more", 1
    elif speaker.chance(0.15):
        rule, operation, number = "number.none", "exactly", 0
    description = speaker.describe(stated, many=number != 1 or rule == "number.several")
    text = speaker.say(rule, n=speaker.number(number), ds=description)
    return Said(text, Meaning(operation, result=Selection(stated), number=number))
