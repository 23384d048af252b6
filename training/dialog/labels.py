"""A meaning as the options that the control states should attend to."""

from deixis.models.dialog.options import (
    LINKS,
    MATCHES,
    NUMBERS,
    OPERATIONS,
    ORDERS,
    RANKS,
    SCOPES,
    STEP_OPTIONS,
)
from deixis.models.domain import Domain
from deixis.training.dialog.meaning import Link, Meaning, Selection

IGNORED = -100


def turn_labels(meaning: Meaning, domain: Domain) -> tuple[int, int, int, int]:
    """The operation, the attribute asked for, the number, and the attribute compared."""
    links = (selection.link for selection in meaning.selections if selection and selection.link)
    likeness = next((link.detail for link in links if link.relation in ("same", "different")), None)
    asked, compared = (
        list(domain.attributes).index(name) if name else IGNORED for name in (meaning.attribute, likeness)
    )
    return OPERATIONS.index(meaning.operation), asked, NUMBERS.index(meaning.number), compared


def step_labels(meaning: Meaning) -> list[list[int]]:
    """For each step, an index into each of STEP_OPTIONS."""
    unlabelled = [IGNORED] * len(STEP_OPTIONS)
    if meaning.operation == "outside":
        return [unlabelled] * len(meaning.selections)
    unused = [IGNORED, SCOPES.index("nothing"), *unlabelled[2:-1], 0]
    return [
        _labels(selection, step) if selection else unused for step, selection in enumerate(meaning.selections)
    ]


def _labels(selection: Selection, step: int) -> list[int]:
    return [
        MATCHES.index(selection.match),
        SCOPES.index(selection.half or selection.scope),
        LINKS.index(_link(selection.link, step)),
        ORDERS.index(selection.order or "none"),
        RANKS.index(selection.rank),
        selection.singular,
    ]


def _link(link: Link | None, step: int) -> str | tuple[int, str]:
    if link is None:
        return "none"
    if link.relation in ("between", "either"):
        return link.relation
    return step - link.to, f"adjacent {link.detail}" if link.relation == "adjacent" else link.relation
