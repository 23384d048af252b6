"""Questions about one object: its attributes, its neighbours, whether something holds of it."""

from dataclasses import dataclass, replace

from deixis.models.dialog.options import DIRECTIONS
from deixis.training.dialog.describer import STRANGE, NotNowError
from deixis.training.dialog.meaning import LANDMARK, SUBJECT, THE_SUBJECT, Link, Meaning, Operation, Selection
from deixis.training.dialog.speaker import Reference, Speaker


@dataclass(frozen=True, slots=True)
class Said:
    text: str
    meaning: Meaning
    sources: tuple[int | None, int | None, int | None] = (None, None, None)
    """For each selection, the earlier turn that it leans on."""


def about(
    text: str,
    operation: Operation,
    subject: Reference,
    result: Selection = THE_SUBJECT,
    attribute: str | None = None,
    other: Reference | None = None,
) -> Said:
    """A question about `subject`. Where there is an `other` object, it takes the landmark's place."""
    meaning = Meaning(
        operation, other.selection if other else subject.landmark, subject.selection, result, attribute
    )
    if subject.landmark:
        return Said(text, meaning, (subject.source, None, None))
    return Said(text, meaning, (other.source if other else None, subject.source, None))


def two_references(speaker: Speaker, without: str | None = None) -> tuple[Reference, Reference]:
    first, second = (speaker.refer(without, simple=True) for _ in range(2))
    if speaker.resolve(first) & speaker.resolve(second):
        raise NotNowError
    return first, second


def own_question(speaker: Speaker, attribute: str, subject: str) -> dict[str, str]:
    """The domain's own way to ask, as a question and as told: "how big is it", "how big it is"."""
    question = speaker.rng.choice(speaker.domain.attributes[attribute].questions)
    told = question.replace("is {}", "{} is")
    asking, _, verb = (part.strip() for part in question.partition("is {}"))
    # "Made of what?", "how big?"
    alone = f"{verb} {asking}" if verb and asking == "what" else f"{asking} {verb}"
    if speaker.chance(0.25):
        question = question.replace(" is {}", speaker.rng.choice(("'s {}", "s {}")))
    forms = {"own": question, "own_told": told, "own_alone": alone}
    return {name: form.replace("{}", subject) for name, form in forms.items()}


def ask_value(speaker: Speaker) -> Said:
    attribute = speaker.rng.choice(speaker.attributes)
    subject = speaker.refer(attribute)
    if speaker.topic and subject.text == "it" and speaker.chance(0.25):
        text = speaker.say("value.topical", attr=speaker.attribute_name(attribute))
    elif speaker.domain.attributes[attribute].questions and speaker.chance(0.33):
        text = speaker.say("value.own", x=subject.text, **own_question(speaker, attribute, subject.text))
    elif attribute == speaker.domain.noun and not subject.landmark and speaker.chance(0.2):
        text = speaker.say("value.noun", x=subject.text)
    else:
        name = speaker.attribute_name(attribute)
        text = speaker.say("value.ask", x=subject.text, xs=subject.possessive, attr=name)
    return about(text, "value", subject, attribute=attribute)


def ask_what_is_at(speaker: Speaker) -> Said:
    if speaker.domain.noun is None:
        raise NotNowError
    order = speaker.rng.choice((*DIRECTIONS, "central"))
    text = speaker.say("value.at_end", **speaker.place_words(order))
    return about(
        text, "value", Reference("", Selection(order=order, singular=True)), attribute=speaker.domain.noun
    )


def ask_neighbour(speaker: Speaker) -> Said:
    """Unlike "the thing left of it", these wordings allow that there is none."""
    attribute = speaker.rng.choice(speaker.attributes)
    if speaker.chance(0.05):
        subject, other = two_references(speaker)
        where, result = (
            speaker.say("link.between", x=subject.text, y=other.text),
            Selection(link=Link("between")),
        )
    else:
        subject, other = speaker.refer(simple=speaker.chance(0.9)), None
        where, result = speaker.neighbour_of(subject, SUBJECT)
    if other and speaker.chance(0.6):
        slots = {"x": f"the {speaker.say('thing')} {where}", "attr": speaker.attribute_name(attribute)}
        return about(speaker.say("value.short", **slots), "value", subject, result, attribute, other)
    if speaker.domain.noun and speaker.chance(0.2):
        attribute = speaker.domain.noun
        text = speaker.say("neighbour.noun", where=where)
        if speaker.chance(0.15):  # "..., a ball or a cube?"
            kinds = speaker.rng.sample(list(speaker.domain.attributes[attribute].values), 2)
            options = tuple(sorted(speaker.domain.columns[attribute, kind] for kind in kinds))
            text += (
                f", {' or '.join(speaker.predicate([column]) for column in speaker.rng.sample(options, 2))}"
            )
            result = replace(result, stated=options, either=True)
        return about(text, "value", subject, result, attribute, other)
    stated = speaker.traits(speaker.one_of(speaker.world.present), speaker.chance(0.12), attribute)
    slots = speaker.indefinites(stated) | {"where": where, "attr": speaker.attribute_name(attribute)}
    if speaker.domain.attributes[attribute].questions and speaker.chance(0.08):
        text = speaker.say("neighbour.own", **slots, **own_question(speaker, attribute, "it"))
    else:
        text = speaker.say(
            "neighbour.attribute" if stated or speaker.chance(0.8) else "neighbour.whatever", **slots
        )
    return about(text, "value", subject, replace(result, stated=stated), attribute, other)


def ask_either_or(speaker: Speaker) -> Said:
    attribute = speaker.rng.choice(speaker.attributes)
    subject = speaker.refer(attribute)
    columns = [
        speaker.domain.columns[attribute, value] for value in speaker.domain.attributes[attribute].values
    ]
    options = speaker.rng.sample(columns, min(len(columns), speaker.rng.choice((2, 2, 2, 3))))
    shared: tuple[int, ...] = ()
    if attribute != speaker.domain.noun and speaker.chance(0.1):  # "a metal box or a rubber box"
        traits = speaker.traits(speaker.meant_by(subject), len(speaker.attributes))
        shared = tuple(filter(speaker.is_noun, traits))
    *first, last = (speaker.predicate([column, *shared]) for column in options)
    slots = {"p": ", ".join(first), "q": last, "attr": speaker.attribute_name(attribute)}
    rule = "value.either_bare" if subject.text == "it" and speaker.chance(0.15) else "value.either"
    return about(
        speaker.say(rule, x=subject.text, xs=subject.possessive, **slots),
        "value",
        subject,
        attribute=attribute,
    )


def verify_value(speaker: Speaker) -> Said:
    attribute = speaker.rng.choice(speaker.attributes)
    subject = speaker.refer(attribute)
    found = speaker.resolve(subject)
    slot = speaker.one_of(found if found and speaker.chance(0.35) else speaker.world.present)
    stated: tuple[int, ...] = (speaker.world.column(slot, attribute),)
    if speaker.chance(0.1):
        slots = {"attr": speaker.attribute_name(attribute), "v": speaker.word(stated[0])}
        text = speaker.say("verify.named", x=subject.text, xs=subject.possessive, **slots)
    elif speaker.chance(0.04):
        text = speaker.say("verify.negated", x=subject.text, p=speaker.predicate(stated))
        return about(text, "verify", subject, replace(THE_SUBJECT, denied=stated))
    else:
        stated = speaker.traits(slot, 2) if speaker.chance(0.15) else stated
        too = speaker.say("verify.too", y=speaker.describe(speaker.traits(None, 1)))
        text = speaker.say("verify.is", x=subject.text, p=too.replace("_", speaker.predicate(stated)))
    return about(text, "verify", subject, replace(THE_SUBJECT, stated=stated))


def verify_place(speaker: Speaker) -> Said:
    direction = speaker.rng.choice(DIRECTIONS)
    other = None
    if speaker.chance(0.7):
        subject, other = two_references(speaker)
        words, result = speaker.where(direction, other), Selection(link=Link(direction, LANDMARK))
    elif speaker.chance(0.5):
        subject = speaker.refer(simple=True)
        words, result = speaker.say(f"{direction}.half"), Selection(half=direction)
    else:
        subject = speaker.refer(simple=True)
        stated = speaker.traits(speaker.meant_by(subject), speaker.chance(0.3))
        description = speaker.describe(stated, head=speaker.rng.choice((None, "one")))
        words = speaker.say("refer.extreme", d=description, **speaker.place_words(direction))
        result = Selection(stated, order=direction)
    rule = "verify.stands" if not result.order and speaker.chance(0.2) else "verify.is"
    return about(speaker.say(rule, x=subject.text, p=words), "verify", subject, result, other=other)


def verify_only(speaker: Speaker) -> Said:
    subject = speaker.refer(simple=True)
    stated = speaker.traits(speaker.meant_by(subject), speaker.rng.choice((1, 1, 2)))
    text = speaker.say(
        "verify.only", x=subject.text, d=speaker.describe(stated, head=speaker.rng.choice((None, "one")))
    )
    said = about(text, "exactly", subject, Selection(stated))
    return replace(said, meaning=replace(said.meaning, number=1))


def verify_likeness(speaker: Speaker) -> Said:
    attribute = speaker.rng.choice(speaker.attributes)
    subject, other = two_references(speaker, attribute)
    if speaker.domain.attributes[attribute].comparatives and speaker.chance(0.5):
        words, result = speaker.comparison(attribute, other, LANDMARK)
        return about(
            speaker.say("verify.is", x=subject.text, p=words), "verify", subject, result, other=other
        )
    relation = "same" if speaker.chance(0.85) else "different"
    slots = {"x": subject.text, "xs": subject.possessive, "y": other.text, "ys": other.possessive}
    implied = relation == "same" and other.selection.scope == "focus" and speaker.chance(0.6)
    rule = "verify.same_implied" if implied else f"verify.{relation}"
    text = speaker.say(rule, attr=speaker.attribute_name(attribute), **slots)
    if relation == "same" and speaker.domain.attributes[attribute].comparatives and speaker.chance(0.2):
        word = speaker.word(speaker.world.column(speaker.meant_by(other), attribute))
        text = speaker.say("verify.as", v=word, **slots)
    return about(text, "verify", subject, Selection(link=Link(relation, LANDMARK, attribute)), other=other)


def ask_side(speaker: Speaker) -> Said:
    side = speaker.rng.choice(("left", "left", "front"))
    if speaker.chance(0.3):
        subject = speaker.refer(simple=True)
        return about(speaker.say(f"side.{side}_half", x=subject.text), "side", subject, Selection(half=side))
    subject, other = two_references(speaker)
    text = speaker.say(f"side.{side}", x=subject.text, y=other.text)
    return about(text, "side", subject, Selection(link=Link(side, LANDMARK)), other=other)


def ask_outside(speaker: Speaker) -> Said:
    rule = speaker.rng.choices(("chat", "about", "beyond", "foreign"), (5, 3, 1.5, 1))[0]
    slots = dict.fromkeys("wvu", STRANGE) | {name: str(speaker.rng.randrange(30)) for name in "nm"}
    slots["attr"] = speaker.attribute_name(speaker.rng.choice(speaker.attributes))
    slots["ds"] = speaker.describe(speaker.traits(None, 1), many=True)
    if rule in ("about", "beyond"):
        subject, other = (speaker.refer(simple=True) for _ in range(2))
        sides = speaker.rng.sample(DIRECTIONS, 2)
        slots["twice_placed"] = " and ".join(map(speaker.where, sides, (subject, other)))
        slots["es"] = speaker.describe(speaker.traits(None, 1), many=True)
        slots |= {"x": subject.text, "xs": subject.possessive, "y": other.text}
        slots["p"] = speaker.predicate(speaker.traits(None, 1))
    return Said(speaker.say(f"outside.{rule}", **slots), Meaning("outside"))
