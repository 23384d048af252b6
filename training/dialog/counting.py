"""Questions about sets of objects: how many, whether any, whether all."""

from dataclasses import replace

from deixis.models.dialog.options import DIRECTIONS, OTHERS
from deixis.training.dialog.describer import NotNowError
from deixis.training.dialog.meaning import SUBJECT, THE_SUBJECT, Link, Meaning, Operation, Selection
from deixis.training.dialog.questions import Said, about, two_references
from deixis.training.dialog.speaker import Reference, Speaker


def _count_or_exist(speaker: Speaker) -> Operation:
    return "count" if speaker.chance(0.57) else "exist"


def _the_group(speaker: Speaker) -> Reference:
    if (speaker.world.group & speaker.world.present).bit_count() < 2 and speaker.chance(0.85):
        raise NotNowError
    return Reference(speaker.say("refer.them"), Selection(scope="group"), source=speaker.world.turn - 1)


def count_described(speaker: Speaker) -> Said:
    operation = _count_or_exist(speaker)
    stated = speaker.some_traits(speaker.world.present)
    if speaker.chance(0.72):
        text = speaker.say(f"{operation}.plain", **speaker.indefinites(stated))
        return Said(text, Meaning(operation, result=Selection(stated)))
    # "How many cubes are red?", "how many things aren't red?"
    denied = speaker.chance(0.25)
    head = list(stated)
    told = tuple(
        head.pop(speaker.rng.randrange(len(head)))
        for _ in range(1 if denied else speaker.rng.randint(1, len(head)))
    )
    rule = "bare" if not head and operation == "exist" and speaker.chance(0.6) else "that_are"
    text = speaker.say(
        f"{operation}.{rule}",
        **speaker.indefinites(head),
        **speaker.predicates(tuple(sorted(told)), denied),
    )
    if denied and speaker.chance(0.2):
        description = f"non {speaker.word(told[0])} {speaker.describe(head, many=True)}"
        text = speaker.say(f"{operation}.plural", ds=description)
    if speaker.chance(0.5):
        text = text.replace("are not", speaker.rng.choice(("aren't", "arent"))).replace("is not", "isn't")
    return Said(
        text, Meaning(operation, result=Selection(tuple(head), told) if denied else Selection(stated))
    )


def count_either(speaker: Speaker) -> Said:
    operation = _count_or_exist(speaker)
    (first,), (second,) = (speaker.some_traits(speaker.world.present, (1,)) for _ in range(2))
    if first == second:
        raise NotNowError
    alike = speaker.domain.values[first][0] == speaker.domain.values[second][0]
    if speaker.chance(0.5):
        joint = " and " if alike and operation == "count" and speaker.chance(0.5) else " or "
        many = (
            speaker.word(first) if alike and not speaker.is_noun(first) else speaker.describe([first], True)
        )
        text = speaker.say(f"{operation}.plural", ds=many + joint + speaker.describe([second], True))
    else:
        one, other = (speaker.predicate([column], True) for column in (first, second))
        options = f"{speaker.say('link.either')} {one} or {other}"
        text = speaker.say(f"{operation}.that_are", **speaker.indefinites(()), p=options, ps=options)
    return Said(text, Meaning(operation, result=Selection((first, second), either=True)))


def count_with_alternatives(speaker: Speaker) -> Said:
    """ "How many red or blue cubes?", "are any cubes red or blue?", "how many large cubes or balls?"."""
    operation = _count_or_exist(speaker)
    stated = speaker.some_traits(speaker.world.present, (2, 2, 2, 3))
    first = speaker.rng.choice(stated)
    attribute, shared = speaker.domain.values[first][0], [column for column in stated if column != first]
    second = speaker.world.column(speaker.one_of(speaker.world.present), attribute)
    if first == second or not shared:
        raise NotNowError
    joint = " and " if operation == "count" and speaker.chance(0.25) else " or "
    one, other = (sorted([column, *shared]) for column in (first, second))
    if speaker.chance(0.4):
        options = " or ".join(speaker.predicate([column], True) for column in (first, second))
        options = f"{speaker.say('link.either')} {options}"
        text = speaker.say(f"{operation}.that_are", **speaker.indefinites(shared), p=options, ps=options)
    else:
        if speaker.chance(0.3):
            phrases = speaker.describe(one, True), speaker.describe(other, True)
        elif speaker.is_noun(first):
            phrases = speaker.describe(one, True), speaker.word(second, True)
        else:
            phrases = speaker.word(first), f"{speaker.word(second)} {speaker.describe(shared, True)}"
        text = speaker.say(f"{operation}.plural", ds=joint.join(phrases))
    return Said(text, Meaning(operation, result=Selection(tuple(sorted([*stated, second])))))


def count_except(speaker: Speaker) -> Said:
    """ "How many things other than cylinders?"."""
    operation = _count_or_exist(speaker)
    denied, *stated = speaker.some_traits(speaker.world.present, (1, 1, 1, 2))[::-1]
    excepted = speaker.say("link.excepted", ds=speaker.describe([denied], True))
    text = speaker.say(f"{operation}.besides", x=excepted, **speaker.indefinites(stated))
    return Said(text, Meaning(operation, result=Selection(tuple(stated), (denied,))))


def count_neither(speaker: Speaker) -> Said:
    operation = _count_or_exist(speaker)
    first, second = (speaker.some_traits(speaker.world.present, (1,)) for _ in range(2))
    if first == second:
        raise NotNowError
    rule, result = speaker.rng.choice(
        (("link.neither", Selection(denied=first + second)), ("link.but_not", Selection(first, second)))
    )
    words = speaker.say(rule, p=speaker.predicate(first, True), q=speaker.predicate(second, True))
    text = speaker.say(f"{operation}.that_are", **speaker.indefinites(()), p=words, ps=words)
    return Said(text, Meaning(operation, result=result))


def count_all(speaker: Speaker) -> Said:
    if speaker.chance(0.05):
        return Said(speaker.say("exist.anything"), Meaning("exist", result=Selection()))
    return Said(speaker.say("count.all"), Meaning("count", result=Selection()))


def count_others(speaker: Speaker) -> Said:
    operation = _count_or_exist(speaker)
    if speaker.chance(0.7):
        return Said(
            speaker.say(f"{operation}.other"), Meaning(operation, result=Selection(scope="untouched"))
        )
    stated = speaker.some_traits(speaker.world.focus & speaker.world.present, (1, 1, 1, 2))
    text = speaker.say(f"{operation}.plain", **speaker.indefinites(stated, other=True))
    return Said(text, Meaning(operation, result=Selection(stated, order="recent", rank=OTHERS)))


def count_besides(speaker: Speaker) -> Said:
    operation, subject = _count_or_exist(speaker), speaker.refer(simple=True)
    stated = speaker.some_traits(speaker.resolve(subject), (0, 0, 1, 1, 2))
    slots = speaker.indefinites(stated, other=speaker.chance(0.4))
    text = speaker.say(f"{operation}.besides", x=subject.text, **slots)
    return about(text, operation, subject, Selection(stated, link=Link("apart")))


def count_placed(speaker: Speaker) -> Said:
    operation, direction = _count_or_exist(speaker), speaker.rng.choice(DIRECTIONS)
    stated = speaker.some_traits(speaker.world.present, (0, 0, 0, 0, 1, 1, 2))
    slots = speaker.indefinites(stated, other=speaker.chance(0.03))
    if speaker.chance(0.07):
        text = speaker.say(
            f"{operation}.where", where=speaker.say(f"{direction}.half"), **speaker.indefinites(stated)
        )
        return Said(text, Meaning(operation, result=Selection(stated, half=direction)))
    if speaker.chance(0.04):
        subject, other = two_references(speaker)
        text = speaker.say(
            f"{operation}.where", where=speaker.say("link.between", x=subject.text, y=other.text), **slots
        )
        return about(text, operation, subject, Selection(stated, link=Link("between")), other=other)
    subject = speaker.refer(simple=speaker.chance(0.8))
    if stated and speaker.chance(0.2):  # "how many of the things behind it are red?"
        told, *head = speaker.rng.sample(stated, len(stated))
        slots = speaker.indefinites(head) | speaker.predicates((told,))
        text = speaker.say(f"{operation}.where_are", where=speaker.where(direction, subject), **slots)
    elif speaker.chance(0.25):
        text = speaker.say(f"{operation}.has", x=subject.text, its=speaker.say(f"{direction}.its"), **slots)
    else:
        where = speaker.where(direction, subject)
        if subject.text == "it" and direction == "behind" and speaker.chance(0.15):
            where = speaker.say("behind.alone")  # the other sides alone would mean a half of the scene
        if speaker.chance(0.03) and subject.text == "it":
            text = speaker.say(f"{operation}.has", x="it", its=f"{speaker.say('link.to')} {where}", **slots)
        else:
            bare = operation == "count" and not stated and speaker.chance(0.08)
            text = speaker.say("count.where_bare" if bare else f"{operation}.where", where=where, **slots)
    return about(text, operation, subject, Selection(stated, link=Link(direction)))


def count_alike(speaker: Speaker) -> Said:
    operation, attribute = _count_or_exist(speaker), speaker.rng.choice(speaker.attributes)
    subject = speaker.refer(attribute, simple=speaker.chance(0.8))
    if subject.selection.link and subject.selection.link.relation == "same":
        raise NotNowError  # the network compares one attribute a turn
    stated = speaker.traits(speaker.one_of(speaker.world.present), speaker.chance(0.25), attribute)
    names = {"x": subject.text, "xs": subject.possessive, "attr": speaker.attribute_name(attribute)}
    if speaker.chance(0.1):
        if speaker.domain.attributes[attribute].comparatives and speaker.chance(0.7):
            words, result = speaker.comparison(attribute, subject, SUBJECT)
        else:
            words, result = (
                speaker.say("same.different", **names),
                Selection(link=Link("different", detail=attribute)),
            )
        rule = "bare" if operation == "exist" and not stated and speaker.chance(0.5) else "that_are"
        text = speaker.say(f"{operation}.{rule}", p=words, ps=words, **speaker.indefinites(stated))
        return about(text, operation, subject, replace(result, stated=tuple(sorted(stated + result.stated))))
    slots = speaker.indefinites(stated, other=speaker.chance(0.7))
    if not stated and speaker.chance(0.08):
        slots["ds"] = speaker.say("same.others")
    rules = {"are": "same.are", "with": "same.with", "have": "exist.have", "be": "exist.be"}
    if subject.text == "it" and speaker.chance(0.4):  # "are any others the same colour?"
        rules = {name: f"same.implied_{name}" for name in rules}
    slots |= {name: speaker.say(rule, **names) for name, rule in rules.items()}
    text = speaker.say(f"{operation}.same", **slots)
    return about(text, operation, subject, Selection(stated, link=Link("same", detail=attribute)), attribute)


def count_in_group(speaker: Speaker) -> Said:
    operation, group = _count_or_exist(speaker), _the_group(speaker)
    if speaker.chance(0.1):
        return about(speaker.say("count.them"), "count", group)
    if speaker.chance(0.08):
        direction, anchor = speaker.rng.choice(DIRECTIONS), speaker.refer(simple=True, pronoun=False)
        text = speaker.say(f"{operation}.group_where", where=speaker.where(direction, anchor))
        return about(text, operation, anchor, Selection(scope="group", link=Link(direction)))
    stated = speaker.some_traits(speaker.world.group & speaker.world.present, (1, 1, 1, 1, 2))
    if len(stated) == 1 and speaker.chance(0.05):
        text = speaker.say("count.of_them", **speaker.predicates(stated, denied=True))
        return about(text, "count", group, replace(THE_SUBJECT, denied=stated))
    slots = speaker.indefinites(stated, head="one" if speaker.chance(0.1) else None) | speaker.predicates(
        stated
    )
    return about(
        speaker.say(f"{operation}.group", **slots), operation, group, replace(THE_SUBJECT, stated=stated)
    )
