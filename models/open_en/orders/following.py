"""The orders of one reading, each in the light of those before it and of the conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from deixis.models.open_en.geometry import Array, Space
from deixis.models.open_en.meaning import PLACES, Link, Meaning, Mention, Operation, Reference, Role
from deixis.models.open_en.memory import Memory, Task, updated
from deixis.models.open_en.orders.clauses import Clause, clauses_of
from deixis.models.open_en.orders.grounding import Grounder
from deixis.models.open_en.orders.reranking import RerankerGraph
from deixis.models.open_en.orders.resolving import Resolution, Resolver
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.reading import Reading
from deixis.models.open_en.scene import OpenScene

PASSED_OVER = 0.02  # for what a reply or a correction rules out


class Plan(NamedTuple):
    resolutions: list[Resolution]
    main: Resolution
    grounder: Grounder
    is_correction: bool


def follow(
    scene: OpenScene,
    memory: Memory,
    reading: Reading,
    vectors: WordVectors,
    rerankers: Mapping[Space, RerankerGraph],
) -> Plan:
    grounder, clauses = Grounder(scene, memory, vectors), clauses_of(reading)
    resolver = Resolver(grounder, rerankers.get(scene.geometry.space), reading)
    task, subject = memory.task, clauses[0].meaning.subject
    is_fragment = len(clauses) == 1 and not clauses[0].action and reading.is_order
    is_correction = is_fragment and (
        reading.operation == Operation.AGAIN or bool(subject and subject[Role.OTHER])
    )
    if task and is_fragment and (is_correction or task.candidates):
        resolutions = [resolver.resolve(*_continued(clauses[0], task, grounder))]
    else:
        resolutions = []
        for clause in clauses:
            resolutions.append(resolver.resolve(_with_pronouns(clause, resolutions, grounder)))
    return Plan(resolutions, _main(resolutions), grounder, is_correction)


def _main(resolutions: Sequence[Resolution]) -> Resolution:
    """The first that puts something somewhere, or else the first that is an end in itself."""
    return min(
        resolutions,
        key=lambda each: (
            not each.clause.meaning.subject,
            each.clause.is_forbidden,
            each.clause.is_step,
            not each.relation,
        ),
    )


def _continued(clause: Clause, task: Task, grounder: Grounder) -> tuple[Clause, Array | None, Array | None]:
    """The last order with a part replaced or named at last; and priors for its target and its place."""
    subject, links = clause.meaning.subject, clause.meaning.predicate.links
    is_for_the_place = (
        subject and task.relation and task.targets and _may_be_the_place(subject, task, grounder)
    )
    if task.candidates:
        prior = grounder.mask(grounder.exact.indices(task.candidates), PASSED_OVER)
    elif subject and PLACES.isdisjoint(subject.words):  # "the middle one" is among them all
        prior = grounder.without([task.place] if is_for_the_place else task.targets, PASSED_OVER)
    else:
        prior = None
    if subject and task.relation and is_for_the_place:
        links = [replace(subject, link=task.relation)]
        subject = None
    elif task.relation and not links:
        links = [Mention(task.relation, Reference.IT, ids=(task.place,) if task.place else ())]
    if subject is None and task.targets:
        subject = Mention(
            Link.SUBJECT, Reference.THEM if task.targets[1:] else Reference.IT, ids=task.targets
        )
    grounder.exact.leaned.add(grounder.memory.turn)
    meaning = Meaning(Operation.DESCRIPTION, Mention(links=links), subject)
    whole = clause._replace(meaning=meaning, action=task.action, is_new=False)
    return (whole, None, prior) if is_for_the_place else (whole, prior, None)


def _may_be_the_place(said: Mention, task: Task, grounder: Grounder) -> bool:
    """If that is still open, or is of the kind named: "no, the other bowl"."""
    if task.place is None:
        return True
    named = {
        grounder.scene.ids[at]
        for noun in said[Role.NOUN]
        for at in grounder.scene.matcher.match(noun.text, True).sure
    }
    return task.place in named and named.isdisjoint(task.targets)


def _with_pronouns(clause: Clause, earlier: Sequence[Resolution], grounder: Grounder) -> Clause:
    """In "open the drawer and put it in", the place is the drawer, and "it" is what it was before."""
    meaning, memory, ids = clause.meaning, grounder.memory, grounder.exact.ids
    subject, links = meaning.subject, meaning.predicate.links
    if subject and subject.reference in (Reference.IT, Reference.THEM) and earlier:
        last = next((each for each in earlier[::-1] if not each.clause.is_step), None)
        if clause.is_step and last and last.place:
            subject.ids = ids(last.place.chosen)  # put it in the fridge and close it
        elif last or not (links and memory.it):
            subject.ids = ids((last or earlier[-1]).target.chosen)
    for link in links:
        if link.reference == Reference.IT:
            steps = [each.target.chosen for each in earlier if each.clause.is_step]
            is_taken = subject and subject.reference == Reference.IT
            if steps or (earlier and not is_taken):
                link.ids = ids((steps or [earlier[-1].target.chosen])[-1])
            elif is_taken or link.link == Link.TOWARD:  # put it there too
                link.ids = (memory.task.place,) if memory.task and memory.task.place else ()
    return clause


def remember(plan: Plan, turn: int) -> Memory:
    main, exact, old = plan.main, plan.grounder.exact, plan.grounder.memory
    subject, place = main.clause.meaning.subject, main.place
    targets = exact.ids(main.target.chosen)
    if subject:
        exact.note(subject, main.target.chosen)
    candidates = exact.ids(main.target.candidates or (place.candidates if place and targets else ()))
    places = exact.ids(place.chosen if place else ())
    rejected = (*old.task.rejected, *old.task.targets) if plan.is_correction and old.task else ()
    task = Task(
        main.clause.action, targets, main.relation, next(iter(places), None), candidates, rejected[-16:]
    )
    stated = exact.stated_by_id()
    stated += [(id, exact.scene.noun) for id in targets if exact.scene.noun]  # the reply names it
    one = targets[0] if len(targets) == 1 else None
    group = targets if len(targets) > 1 else candidates if not targets else None
    return Memory(
        it=one,
        them=group or (old.them if one in (old.them or ()) else None),
        found=targets or candidates,
        turn=turn,
        known=updated(old.known, stated, turn),
        touched=updated(old.touched, (*places, *(targets or candidates)), turn),
        singled=updated(old.singled, (*places, *filter(None, [one])), turn),
        first=old.first or one,
        task=None if main.clause.is_forbidden else task,
    )
