"""Objects compared with others, or with an amount: "the same colour as", "cheaper than", "over 5 kg"."""

from collections import Counter
from collections.abc import Sequence

from deixis.models.open_en.geometry import UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.meaning import Link, Mention, Reference, Role, Term
from deixis.models.open_en.ranking import Ranker

SIGNS = {Link.MORE: 1, Link.LESS: -1, Link.SAME: 0, Link.DIFFERENT: 0}


def compared(ranker: Ranker, link: Mention, candidates: list[int], owner: Mention) -> list[int]:
    bases = link[Role.BASIS] or owner[Role.ATTRIBUTE] or ranker.asked
    if not bases and (link[Role.AMOUNT] or SIGNS[link.link]):
        bases = ranker.last_measure()
    if link[Role.AMOUNT]:
        # In "weighs between 3 and 5 kg", each bound has half of what both mean.
        bounds = [other for other in owner.links if other[Role.AMOUNT] and other.negated and link.negated]
        return _with_amount(
            ranker, link, candidates, [*bases, *(term for each in bounds for term in each[Role.BASIS])]
        )
    if not (anchors := ranker.anchors(link)):
        return []
    if link.link in (Link.SAME, Link.DIFFERENT):
        return _in_kind(ranker, link, candidates, anchors, bases)
    return _in_measure(ranker, link, candidates, anchors, bases[0].text if bases else "large")


def _sign(ranker: Ranker, link: Mention) -> int:
    """ "Cheaper" says its own direction, which the link does not reverse as it does in "less cheap"."""
    vocabulary, sign = ranker.matcher.vocabulary, SIGNS[link.link]
    words = (term.text for term in link[Role.BASIS] if vocabulary.scale_of(term.text))
    return abs(sign) if any(map(vocabulary.is_comparative, words)) else sign


def _with_amount(ranker: Ranker, link: Mention, candidates: list[int], bases: Sequence[Term]) -> list[int]:
    said, matcher = link[Role.AMOUNT][0].text, ranker.matcher
    if bases:
        names = [name for term in bases if (name := matcher.attribute(term.text)) in matcher.numbers][:1]
    else:
        names = [name for name, column in matcher.numbers.items() if not column.keys().isdisjoint(candidates)]
    if (amount := number_in(said)) is None or len(names) != 1:
        raise UnseenError(bases[0].text if bases else said)
    column, amount = matcher.numbers[str(names[0])], round(amount * ranker.in_units(str(names[0]), bases), 9)
    if candidates and column.keys().isdisjoint(candidates):
        raise UnseenError(str(names[0]))
    places = [place for term in bases for _, place in matcher.vocabulary.scale_of(term.text)[:1]]
    sign = _sign(ranker, link) * (-1 if places and places[0] < 0 else 1)  # "cheaper" is less
    return _fitting(
        link, candidates, {at: (own > amount) - (own < amount) == sign for at, own in column.items()}
    )


def _in_measure(
    ranker: Ranker, link: Mention, candidates: list[int], anchors: list[int], word: str
) -> list[int]:
    """More than "a cup" is more than the least of them; more than "the cups", than the greatest."""
    sign = _sign(ranker, link)
    measures = {index: sign * own for index, own in ranker.measures(word, [*candidates, *anchors]).items()}
    measured = (anchor for anchor in anchors if anchor in measures)
    if not (limits := sorted(measured, key=measures.__getitem__, reverse=link.reference != Reference.SOME)):
        raise UnseenError(word)
    # No thing is one of "the others".
    runner_up = limits[1] if (link[Role.OTHER] or not link.words) and len(limits) > 1 else limits[0]
    fits = {
        index: own > measures[runner_up if index == limits[0] else limits[0]]
        for index, own in measures.items()
    }
    return _fitting(link, candidates, fits)


def _fitting(link: Mention, candidates: list[int], fits: dict[int, bool]) -> list[int]:
    """What has no measure is neither dearer nor not dearer, so it fits where the caller will negate that."""
    return [index for index in candidates if fits.get(index, link.negated)]


def _in_kind(
    ranker: Ranker, link: Mention, candidates: list[int], anchors: list[int], bases: Sequence[Term]
) -> list[int]:
    names = ranker.attributes(bases) or ranker.looks()
    theirs = {anchor: ranker.values(anchor, names) for anchor in anchors}
    tally = Counter(values for values in theirs.values() if not bases or None not in values)
    if not tally or (tally.total() < len(anchors) and link.has_own_words):
        raise UnseenError(bases[0].text)
    is_any = link.reference == Reference.SOME
    is_every = not is_any and bool(link[Role.OTHER] or link[Role.REST])
    found = []
    for index in candidates:
        own, is_anchor = ranker.values(index, names), index in theirs
        if (bases and None in own) or (is_anchor and not (is_any or is_every)):
            continue
        same, others = tally[own] - is_anchor, tally.total() - is_anchor
        if link.link == Link.SAME:
            fits = same == others > 0 if is_every else same > 0
        else:
            fits = same < others if is_any else same == 0
        if fits:
            found.append(index)
    ranker.stated += [(found, name) for name in names if link.link == Link.SAME]
    return found
