"""Elliptical questions, which repeat the last one with one part changed."""

from dataclasses import replace

from deixis.models.dialog.options import DIRECTIONS
from deixis.training.dialog.describer import NotNowError
from deixis.training.dialog.groups import they
from deixis.training.dialog.meaning import (
    LANDMARK,
    OPPOSITE,
    SUBJECT,
    THE_SUBJECT,
    Link,
    Meaning,
    Operation,
    Selection,
)
from deixis.training.dialog.questions import Said, about, own_question
from deixis.training.dialog.speaker import Reference, Speaker

COUNTING = ("count", "exist")


def _leaning(speaker: Speaker, said: Said) -> Said:
    """The result's step is the one that copies from the last turn."""
    return replace(said, sources=(*said.sources[:2], speaker.world.turn - 1))


def _the_anchor(speaker: Speaker, last: Meaning) -> Reference:
    singular = last.subject is not None and last.subject.singular
    return Reference("it", Selection(scope="anchor", singular=singular), source=speaker.world.turn - 1)


def _stands_on_subject(result: Selection) -> bool:
    link = result.link
    return link is not None and link.to == SUBJECT and link.relation not in ("between", "either")


def another_attribute(speaker: Speaker, last: Meaning | None) -> Said:
    """ "And material?"."""
    attribute = speaker.rng.choice(speaker.attributes)
    if last and last.operation == "agree":
        text = speaker.say("again.agree", attr=speaker.attribute_name(attribute))
        return _leaning(speaker, about(text, "agree", _the_anchor(speaker, last), attribute=attribute))
    if last and last.result and last.result.link and last.result.link.to == LANDMARK and speaker.chance(0.3):
        text = speaker.say("again.alike", attr=speaker.attribute_name(attribute))
        return about(text, "agree", they(speaker), attribute=attribute)
    if speaker.world.focus.bit_count() != 1 and speaker.chance(0.85):
        raise NotNowError
    text = speaker.say("value.also", attr=speaker.attribute_name(attribute))
    link = last.result.link if last and last.result else None
    if speaker.domain.attributes[attribute].questions and speaker.chance(0.12):
        text = speaker.say("value.own_also", **own_question(speaker, attribute, "it"))
    elif last and link and link.relation == "same" and last.operation in COUNTING and "its " not in text:
        # After "how many share its colour?", "and material?" asks how many share that.
        assert last.result is not None
        result = replace(last.result, link=Link("same", detail=attribute))
        return _leaning(speaker, about(text, last.operation, _the_anchor(speaker, last), result, attribute))
    focus = Reference("it", Selection(scope="focus", singular=True), source=speaker.world.turn - 1)
    return about(text, "value", focus, attribute=attribute)


def another_subject(speaker: Speaker, last: Meaning | None) -> Said:
    """ "And the cube?"."""
    subject = speaker.refer(last.attribute if last else None, pronoun=False)
    if speaker.topic:
        raise NotNowError
    rule = "again.that_of" if last and last.operation == "value" and speaker.chance(0.2) else "again.bare"
    if last and last.operation == "verify" and speaker.chance(0.15):
        rule = "again.is"
    text = speaker.say(rule, x=subject.text, xs=subject.possessive)
    if last is None and speaker.chance(0.15):
        return Said(text, Meaning("outside"))
    if (
        not last
        or not last.subject
        or not last.subject.singular
        or not last.result
        or last.operation == "state"
    ):
        raise NotNowError
    if not _stands_on_subject(last.result):
        raise NotNowError
    nouns = tuple(filter(speaker.is_noun, last.subject.stated))
    if nouns and last.subject.order in DIRECTIONS and not last.subject.link:
        # After "the leftmost cube", "the one on the right" is a cube.
        if speaker.chance(0.5):
            order = speaker.rng.choice(DIRECTIONS)
            rule = "refer.extreme" if speaker.chance(0.7) else "refer.bare_extreme"
            words = speaker.say(rule, d="one", **speaker.place_words(order))
            subject = Reference(words, Selection(nouns, order=order, singular=True))
            text = speaker.say("again.bare", x=words)
        elif subject.selection.scope == "ones":
            raise NotNowError
    # After "what is left of it?" this asks for another's neighbour, and otherwise for its own value.
    own_value = last.operation == "value" and last.attribute != speaker.domain.noun
    result = THE_SUBJECT if own_value else last.result
    if subject.selection.link and subject.selection.link.relation == "same" and not own_value:
        raise NotNowError
    return _leaning(speaker, about(text, last.operation, subject, result, last.attribute))


def another_direction(speaker: Speaker, last: Meaning | None) -> Said:
    """ "And to its right?", "and behind the cube?"."""
    if not last or not last.result or not last.result.link or last.result.link.to != SUBJECT:
        raise NotNowError
    if last.result.link.relation not in DIRECTIONS or last.operation not in (*COUNTING, "value"):
        raise NotNowError
    direction = speaker.rng.choice(DIRECTIONS)
    subject = (
        _the_anchor(speaker, last) if speaker.chance(0.75) else speaker.refer(simple=True, pronoun=False)
    )
    where = speaker.where(direction, subject)
    if subject.text == "it" and speaker.chance(0.2):
        where = speaker.say(f"{direction}.alone")
    rule = (
        "again.count"
        if last.operation == "count" and subject.text == "it" and speaker.chance(0.1)
        else "again.with"
    )
    result = replace(last.result, link=Link(direction), order=last.result.order and OPPOSITE[direction])
    return _leaning(
        speaker, about(speaker.say(rule, x=where), last.operation, subject, result, last.attribute)
    )


def another_description(speaker: Speaker, last: Meaning | None) -> Said:
    """ "And cubes?", "what about blue ones?", or after "is it red?", "or blue?"."""
    if not last or not last.result or last.operation not in (*COUNTING, "verify"):
        raise NotNowError
    result = last.result
    if result.either or result.denied or result.order or result.scope != "scene":
        raise NotNowError
    if (result.link and not _stands_on_subject(result)) or (last.operation == "verify" and not result.stated):
        raise NotNowError
    stated = speaker.some_traits(speaker.world.present, (1, 1, 1, 1, 2))
    if last.operation == "verify":
        text = speaker.say("again.bare", x=speaker.predicate(stated))
    elif any(map(speaker.is_noun, stated)) or speaker.chance(0.3):
        text = speaker.say("again.bare", x=_noun_phrase(speaker, last, stated, None))
    else:
        # "Ones", or no noun at all, stands for the noun of the last question.
        words = (
            _noun_phrase(speaker, last, stated, "one") if speaker.chance(0.75) else speaker.word(stated[0])
        )
        stated = stated if " one" in words else stated[:1]
        counted = (
            last.operation == "count" and words.endswith("ones") and not words.startswith(("the ", "any "))
        )
        text = speaker.say(
            "again.count" if counted and not last.subject and speaker.chance(0.3) else "again.bare", x=words
        )
        stated = tuple(sorted(stated + tuple(filter(speaker.is_noun, result.stated))))
    result = replace(result, stated=stated)
    if last.subject is None:
        return _leaning(speaker, Said(text, Meaning(last.operation, result=result)))
    return _leaning(speaker, about(text, last.operation, _the_anchor(speaker, last), result, last.attribute))


def count_bare(speaker: Speaker, last: Meaning | None) -> Said:
    """ "How many are red?" counts within the group, unless the group was itself picked by its colour."""
    stated = speaker.some_traits(speaker.world.present, (1, 1, 1, 2))
    operation: Operation = "count" if speaker.chance(0.6) else "exist"
    text = speaker.say(f"{operation}.headless", **speaker.predicates(stated))
    before = last.result if last and last.operation in COUNTING else None
    names = [
        {speaker.domain.values[column][0] for column in each}
        for each in (stated, before.stated if before else ())
    ]
    if not last or not before or not names[0] & names[1]:
        return Said(text, Meaning(operation, result=Selection(stated, scope="ones")))
    if last.subject and before.link == Link("among"):
        return _leaning(
            speaker, about(text, operation, _the_anchor(speaker, last), replace(THE_SUBJECT, stated=stated))
        )
    return _leaning(speaker, Said(text, Meaning(operation, result=Selection(stated))))


def another_number(speaker: Speaker, last: Meaning | None) -> Said:
    """After "are there at least three balls?", "more than five?"."""
    if not last or last.number is None or last.subject or not last.result:
        raise NotNowError
    operations: tuple[Operation, ...] = ("more", "fewer", "exactly", "at_least")
    operation, number = speaker.rng.choice(operations), speaker.rng.randint(1, 7)
    text = speaker.say(f"again.{operation}", n=speaker.number(number))
    return _leaning(speaker, Said(text, Meaning(operation, result=last.result, number=number)))


def _noun_phrase(speaker: Speaker, last: Meaning, stated: tuple[int, ...], head: str | None) -> str:
    forms = speaker.indefinites(stated, head=head)
    if last.operation == "exist" and speaker.chance(0.5):
        return speaker.rng.choice((forms["a_d"], f"any {forms['ds']}"))
    return f"the {forms['ds']}" if speaker.chance(0.2) else forms["ds"]
