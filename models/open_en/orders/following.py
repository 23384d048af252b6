"""The orders of one reading, each in the light of those before it and of the conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from deixis.models.dialog.model import Answer
from deixis.models.open_en.geometry import Array
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.meaning import PLACES, Link, Meaning, Mention, Operation, Reference, Role
from deixis.models.open_en.memory import Memory, Task
from deixis.models.open_en.orders.clauses import Clause, clauses_of
from deixis.models.open_en.orders.grounding import PRONOUNS, Grounder, noun_of
from deixis.models.open_en.orders.reranking import RerankerGraph
from deixis.models.open_en.orders.resolving import Chooser, Resolution, Sureness
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.reading import Reading
from deixis.models.open_en.scene import OpenScene

PASSED_OVER = 0.02  # for what a reply or a correction rules out
TOO_LARGE = 4  # times the size of what was to be put somewhere, for a thing to be the place


@dataclass(slots=True)
class Plan:
    resolutions: list[Resolution]
    main: Resolution
    is_correction: bool
    leaned: set[int]
    """The earlier turns that were of use."""
    stated: list[tuple[str, str]]
    """Ids, each with an attribute that the words have made known."""
    replies: dict[int, tuple[Memory, Answer]] = field(default_factory=dict)
    """Once it has been answered, by the turn's number."""


def follow(
    scene: OpenScene,
    memory: Memory,
    reading: Reading,
    sureness: Sureness,
    vectors: WordVectors,
    reranker: RerankerGraph | None,
) -> Plan:
    grounder, clauses = Grounder(scene, memory, vectors), clauses_of(reading)
    chooser = Chooser(grounder, reranker, sureness)
    task, subject = memory.task, clauses[0].meaning.subject
    is_fragment = len(clauses) == 1 and not clauses[0].action and reading.is_order
    denied = _denied(clauses[0], task, scene) if task and is_fragment else set()
    is_correction = is_fragment and (
        reading.operation == Operation.AGAIN or bool(denied or (subject and subject[Role.OTHER]))
    )
    if task and is_fragment and (is_correction or task.candidates) and _says_more(clauses[0].meaning):
        resolutions = [chooser.resolve(*_continued(clauses[0], task, denied, grounder))]
    else:
        resolutions = []
        for clause in clauses:
            resolutions.append(chooser.resolve(_with_pronouns(clause, resolutions, grounder)))
    main, exact = _main(resolutions), grounder.exact
    if main.clause.meaning.subject and main.target.chosen:
        exact.note(main.clause.meaning.subject, main.target.chosen)
    leaned = exact.leaned if memory.touched else set()
    return Plan(resolutions, main, is_correction, leaned, exact.stated_by_id())


def _main(resolutions: Sequence[Resolution]) -> Resolution:
    """The first that puts something somewhere, or else the first that is an end in itself."""
    if len(resolutions) == 1:
        return resolutions[0]
    return min(
        resolutions,
        key=lambda each: (
            not each.clause.meaning.subject,
            each.clause.is_forbidden,
            each.clause.is_step,
            not each.relation,
        ),
    )


def _says_more(meaning: Meaning) -> bool:
    """A bare "not that one" must not repeat the order."""
    subject = meaning.subject
    is_bare = subject is None or (subject.reference in PRONOUNS and not (subject.words or subject.links))
    return bool(meaning.predicate.links) or not is_bare


def _denied(clause: Clause, task: Task, scene: OpenScene) -> set[str]:
    """What "not the stove, the microwave" takes back of the last order."""
    words = [word for word, tag in zip(clause.words, clause.tags, strict=True) if tag.role == Role.VOID]
    for link in clause.meaning.subject.links if clause.meaning.subject else ():
        if link.link == Link.AMONG and link.negated:
            words += [term.text for term in (*link[Role.TERM], *link[Role.NOUN])]
    named = [_named(word, scene) for word in words]
    return {*task.targets, *filter(None, [task.place])}.intersection(*named) if named else set()


def _named(word: str, scene: OpenScene) -> set[str]:
    matches = (scene.matcher.match(word, as_noun) for as_noun in (True, False))
    return {scene.ids[at] for match in matches for at in match.sure | match.doubtful | match.loose}


def _continued(
    clause: Clause, task: Task, denied: set[str], grounder: Grounder
) -> tuple[Clause, Array | None, Array | None]:
    """The last order with a part replaced or named at last; and priors for its target and its place."""
    subject, links = clause.meaning.subject, clause.meaning.predicate.links
    is_for_the_place = (
        subject and task.relation and task.targets and _may_be_the_place(subject, task, denied, grounder)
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


def _may_be_the_place(said: Mention, task: Task, denied: set[str], grounder: Grounder) -> bool:
    """If that is still open or was taken back; or if the thing is of its kind, or rather of its size."""
    scene, noun = grounder.scene, noun_of(said)
    if task.place is None:
        return True
    if denied and (task.place not in denied or denied.isdisjoint(task.targets)):
        return task.place in denied
    if noun is None or not (named := _named(noun, scene)).isdisjoint(task.targets):
        return False
    if task.place in named:
        return True
    sizes = scene.geometry.scale("size")
    parts = [grounder.exact.indices(ids) for ids in (named, task.targets, [task.place])]
    if sizes is None or not all(parts):
        return False
    new, target, place = (sizes[indices].max() for indices in parts)
    return bool(new > TOO_LARGE * target and new**2 > target * place)


def _with_pronouns(clause: Clause, earlier: Sequence[Resolution], grounder: Grounder) -> Clause:
    """In "open the drawer and put it in", the place is the drawer, and "it" is what it was before."""
    meaning, memory, ids = clause.meaning, grounder.memory, grounder.exact.ids
    subject, links = meaning.subject, meaning.predicate.links
    if subject and subject.reference == Reference.THEM and memory.it and not (memory.them or earlier):
        names = (grounder.scene.names[at] for at in grounder.exact.indices([memory.it]))
        if any(grounder.scene.vocabulary.phrase(name).classes & WordClass.PLURAL for name in names):
            subject.reference = Reference.IT  # the pliers
    if subject and subject.reference in PRONOUNS and earlier:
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
