"""Captions: true statements that open a dialog."""

from deixis.models.dialog.options import DIRECTIONS
from deixis.training.dialog.describer import STRANGE, NotNowError, indefinite
from deixis.training.dialog.meaning import LANDMARK, OPPOSITE, THE_SUBJECT, Link, Meaning, Selection
from deixis.training.dialog.questions import Said
from deixis.training.dialog.speaker import Reference, Speaker


def one_object(speaker: Speaker) -> Said:
    stated = speaker.telling_traits(speaker.world.present)
    if not speaker.world.matching(stated):
        raise NotNowError
    text = speaker.say("caption.one", **speaker.indefinites(stated))
    return Said(text, Meaning("state", subject=Selection(stated), result=THE_SUBJECT))


def several_objects(speaker: Speaker) -> Said:
    stated = speaker.some_traits(speaker.world.present, (1, 1, 1, 1, 2, 0))
    count = speaker.world.matching(stated).bit_count()
    vague = bool(stated) and speaker.chance(0.4)
    if count < 2:
        raise NotNowError
    rule = "caption.vague" if vague else "caption.counted"
    text = speaker.say(rule, n=speaker.number(count), ds=speaker.describe(stated, many=True))
    return Said(text, Meaning("hint" if vague else "state", result=Selection(stated)))


def object_at_an_end(speaker: Speaker) -> Said:
    order = speaker.rng.choice((*DIRECTIONS, "central"))
    slot = speaker.one_of(speaker.resolve(Reference("", Selection(order=order))))
    stated = speaker.traits(slot, speaker.rng.choice((1, 1, 2, 3)))
    text = speaker.say("caption.extreme", **speaker.indefinites(stated), **speaker.place_words(order))
    return Said(text, Meaning("state", subject=Selection(stated, order=order), result=THE_SUBJECT))


def two_neighbours(speaker: Speaker) -> Said:
    """ "A red thing is left of a cube". Either may be the unique one, so the reading goes there and back."""
    direction = speaker.rng.choice(DIRECTIONS)
    second = speaker.one_of(speaker.world.present)
    beside = Link("adjacent", LANDMARK, direction)
    first = speaker.one_of(speaker.world.candidates(Selection(link=beside), [1 << second]))
    first_is, second_is = (
        speaker.traits(slot, speaker.rng.choice((1, 1, 1, 1, 2, 3))) for slot in (first, second)
    )
    subject = Selection(first_is, link=beside)
    if speaker.world.candidates(
        subject, [speaker.world.matching(second_is)]
    ).bit_count() > 1 and speaker.chance(0.9):
        raise NotNowError
    where = speaker.where(direction, Reference(indefinite(speaker.describe(second_is)), Selection()))
    text = speaker.say("caption.related", where=where, **speaker.indefinites(first_is))
    result = Selection(second_is, link=Link("adjacent", detail=OPPOSITE[direction]))
    return Said(text, Meaning("state", Selection(second_is), subject, result))


def nothing_in_particular(speaker: Speaker) -> Said:
    return Said(speaker.say("caption.empty", **dict.fromkeys("wvu", STRANGE)), Meaning("hint"))
