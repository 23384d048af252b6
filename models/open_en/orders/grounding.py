"""What the words of a mention say of each object, taken literally. Logic is exact, and geometry is soft."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import Array, UnseenError
from deixis.models.open_en.lexicon import WordClass, number_in
from deixis.models.open_en.meaning import PLACES, Link, Mention, Reference, Role, Term
from deixis.models.open_en.memory import Memory, Task
from deixis.models.open_en.orders import placing, rankings, wording
from deixis.models.open_en.orders.belief import FALSE, NEIGHBOUR, RIVAL, Belief, Suitability, largest
from deixis.models.open_en.orders.placing import Landmark
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.recalling import recalled, scope_of
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.selection import Selector
from deixis.models.open_en.worlds import World

EXACT_ROLES = (Role.ID, Role.ODD, Role.TWIN, Role.COMMON, Role.HIDDEN)
EXACT_LINKS = (Link.SAME, Link.DIFFERENT, Link.MORE, Link.LESS)
THING, DESCRIBING = WordClass.THING.value, (WordClass.ADJECTIVE | WordClass.QUALITY).value
PRONOUNS = (Reference.IT, Reference.THEM)
FROM_A_VIEW = {Role.LEFT, Role.RIGHT, Role.FRONT, Role.BACK, Link.LEFT, Link.RIGHT, Link.FRONT, Link.BEHIND}
VAGUE, VAGUELY = {Link.WITH, Link.ACROSS, Role.CORNER, Role.APART}, 0.85
# The trust in places in a room; and in those that depend on the view, where no viewer is given
IN_A_ROOM, VIEW_SAID, VIEW_GUESSED = 0.87, 0.68, 0.58
MAX_ANCHORS = 32
THERE, BORNE_OUT = 0.2, 0.7  # how well a landmark's words hold, for it to count at all and in full
MISREAD = 0.015  # the floor under each relation, so that one misread landmark does not decide
UNFAMILIAR = 0.05  # for "the left one", of a kind that was not talked about
SAME_NOUN = 1.5  # for what the noun most likely meant in the last order; too little to settle a doubt
LOCATED_NEIGHBOUR = 3  # whoever says where a thing is takes less care over its name
UNNAMED = 0.45  # that the words hold, where all that says what the thing is cannot be checked
LANDMARK_DENIED = 0.3  # and where the scene shows that their landmark is not there

_ones = cache(np.ones)


class Grounder:
    def __init__(self, scene: OpenScene, memory: Memory, vectors: WordVectors) -> None:
        self.scene, self.memory, self.vectors = scene, memory, vectors
        self.exact = Selector(scene, memory, World())
        self.present = (
            self.mask(self.exact.present, FALSE**3) if scene.matcher.presence else _ones(len(scene.objects))
        )

    def mask(self, indices: Sequence[int], otherwise: float = FALSE) -> Array:
        mask = otherwise * _ones(len(self.scene.objects))
        mask.put(indices, 1)
        return mask

    def without(self, ids: Sequence[str | None], otherwise: float = FALSE) -> Array:
        return self.mask([at for at, id in enumerate(self.scene.ids) if id not in ids], otherwise)

    def unbiased(self) -> Belief:
        """Before any word."""
        return Belief({"context": self.present}, self.present, self.scene.geometry)

    def believe(self, mention: Mention, prior: Array | None = None) -> Belief:
        """Without its conjuncts. `prior` is what the caller expects, before any ranking."""
        context = self.present if prior is None else self.present * prior
        belief = Belief({"context": context}, self.present, self.scene.geometry, len(mention[Role.ASIDE]))
        measures = self._describe(mention, belief)
        is_ranked = bool(measures or mention[Role.ORDINAL] or mention.words.keys() & rankings.RANKED_PLACES)
        self._recall(mention, belief, is_ranked)
        for link in sorted(mention.links, key=lambda link: link.link != Link.FACING):
            self.relate(link, belief)
        if is_ranked or any(link.link in rankings.SIGNS for link in mention.links):
            self._rank(mention, belief, measures)
        if "relation" in belief.cues and "kind" in belief.cues and "place" not in belief.cues:
            belief.prefer("kind", np.where(belief.cues["kind"] == NEIGHBOUR, LOCATED_NEIGHBOUR, 1))
        if belief.unchecked and not belief.is_named and belief.cues["context"] is context:
            belief.doubt(UNNAMED)
        if self.scene.geometry.turns_to_face:
            said = {*mention.words, *(link.link for link in mention.links)}
            is_guessed = self.scene.geometry.is_view_unknown and said & FROM_A_VIEW
            belief.trust = (VIEW_SAID if Link.FACING in said else VIEW_GUESSED) if is_guessed else IN_A_ROOM
            belief.trust *= 1 if VAGUE.isdisjoint(said) else VAGUELY
        return belief

    # Its own words

    def _describe(self, mention: Mention, belief: Belief) -> list[Term]:
        """Returns the words that rank: "cheapest", or "big" where sizes are numbers."""
        if Role.NOUN not in mention.words:
            mention = self._with_a_noun(mention)
        groups, nouns = self.exact.matches(mention), len(mention[Role.NOUN])
        modifiers, measures = [], list(mention[Role.MOST])
        for group in groups[nouns:]:
            term, match = group[0]
            if self.exact.is_a_measure(term):
                measures.append(term)
            elif nouns and wording.is_a_modifier(self.scene, term, match):
                modifiers += [term.text for term, _ in group]
                belief.unchecked += not (match.sure and match.is_part)
            else:
                belief.add("looks", wording.looks(self.scene, *[term for term, _ in group]))
        if nouns:
            belief.add("kind", wording.kind(self.scene, self.vectors, groups[0][0][0].text, *modifiers))
            belief.unchecked += nouns - 1
            named = [match.sure for (_, match), *_ in groups[:nouns]]
            if any(other and other.isdisjoint(named[0]) for other in named[1:]):
                belief.doubt(UNNAMED)  # two things were read as one, and either may be meant
        if not mention.words.keys().isdisjoint(EXACT_ROLES):
            kept = (*EXACT_ROLES, Role.NOUN, Role.ATTRIBUTE)
            words = {role: terms for role, terms in mention.words.items() if role in kept}
            belief.add("looks", self._exactly(Mention(reference=Reference.ONE, words=words), belief))
        return measures

    def _with_a_noun(self, mention: Mention) -> Mention:
        terms, match = list(mention[Role.TERM]), self.scene.matcher.match
        if worn := mention[Role.WORN]:  # "red shirt" is a person
            nouns = [worn[0] if match(worn[0].text, as_noun=True).sure else Term("person")]
        elif terms and not terms[-1].negated and self._is_only_a_thing(terms[-1].text):
            nouns = [terms.pop()]
        else:  # in "facing the towels, the left one" it is a towel
            groups = (each for each in _settings(mention) if self._are_several(each))
            nouns = next((list(group[Role.NOUN]) for group in groups), [])
        return (
            replace(mention, words=mention.words | {Role.NOUN: nouns, Role.TERM: terms}) if nouns else mention
        )

    def _is_only_a_thing(self, text: str) -> bool:
        is_a_thing = self.scene.vocabulary.phrase(text).classes & (THING | DESCRIBING) == THING
        return is_a_thing and self.scene.matcher.match(text, False).attributes in ((), (self.scene.noun,))

    def _are_several(self, mention: Mention) -> bool:
        phrases = (self.scene.vocabulary.phrase(noun.text) for noun in mention[Role.NOUN])
        return any(phrase.classes & WordClass.PLURAL.value for phrase in phrases)

    def _exactly(self, mention: Mention, belief: Belief) -> Suitability | None:
        try:
            mask = self.mask(self.exact.fitting(mention, belief.rivals()))
        except NoReferentError:
            mask = self.mask([])
        except UnseenError:
            return None
        return Suitability(mask, mask)

    # The conversation

    def _recall(self, mention: Mention, belief: Belief, is_ranked: bool) -> None:
        memory = self.memory
        if mention.ids is not None or mention.reference in PRONOUNS:
            # With nothing to point back at, "that one on the left" is only a description.
            if memory.touched or mention.ids is not None or not (mention.words or mention.links):
                belief.require("context", self.mask(self._antecedents(mention), FALSE**2))
            return
        if memory.task and mention.link == Link.SUBJECT:
            self._recall_noun(mention, belief, memory.task)
        if mention[Role.OTHER] and mention.link == Link.SUBJECT and mention.reference == Reference.SOME:
            self._recall_another(belief)
        if not memory.touched or not mention.is_singular:
            return
        if mention[Role.OTHER] and mention.link == Link.SUBJECT and memory.it:
            belief.require(
                "context", self.without([memory.it, *(memory.task.rejected if memory.task else ())])
            )
        if len(rivals := belief.rivals()) > 1:
            is_narrowed = is_ranked or bool(mention.links)
            favoured = recalled(
                self.exact, mention, rivals, is_narrowed and mention.reference == Reference.ONE
            )
            if len(favoured) < len(rivals):
                belief.prefer("context", self.mask(favoured, UNFAMILIAR if is_narrowed else FALSE))
                belief.doubt(1 if favoured else FALSE)

    def _recall_another(self, belief: Belief) -> None:
        """ "Another" has not been meant before. It is of the last one's kind, unless the words name one."""
        if last := self.exact.indices(self.memory.found):
            names = self.scene.names
            kinds = {*names} if belief.is_named else {names[index] for index in last}
            meant = {*last, *self.exact.indices(self.memory.singled)}
            others = [at for at, name in enumerate(names) if name in kinds and at not in meant]
            belief.require("context", self.mask(others, FALSE**2))

    def _recall_noun(self, mention: Mention, belief: Belief, task: Task) -> None:
        """Whoever has just called a ladle "the spoon" goes on doing so."""
        if "kind" in belief.cues and task.leader and task.noun == noun_of(mention):
            fits = belief.cues["kind"] / largest(belief.cues["kind"])
            for leader in self.exact.indices([task.leader]):
                if fits[leader] > NEIGHBOUR / 2:
                    belief.prefer("context", self.mask([leader], fits[leader] / SAME_NOUN))

    def _antecedents(self, pronoun: Mention) -> list[int]:
        try:
            return scope_of(self.exact, pronoun)
        except NoReferentError:
            return []

    # Other mentions

    def relate(self, link: Mention, belief: Belief) -> None:
        if link.link in EXACT_LINKS:
            belief.add("relation", self._exactly(Mention(reference=Reference.ONE, links=[link]), belief))
        elif link.link == Link.AMONG:
            members = np.max([each.weights() * each.holds for each in map(self.believe, link.conjuncts())], 0)
            members = np.maximum(1 - members if link.negated else members, FALSE)
            belief.require("looks" if "kind" in belief.cues else "kind", members)
        elif link.link not in (Link.PLUS, *rankings.SIGNS):
            parts = [self._landmark(replace(part, link=link.link), belief) for part in link.conjuncts()]
            self._place(link, [part for part in parts if part], len(parts), belief)

    def _place(self, link: Mention, landmarks: list[Landmark], said: int, belief: Belief) -> None:
        geometry = belief.geometry
        found: list[Suitability | None] = []
        if link.link == Link.FACING:
            faced = [each.anchors[at] for each in landmarks for at in (each.weights > 0.5).nonzero()[0]]
            belief.geometry = geometry.facing(faced)
        elif link.link == Link.BETWEEN and len(landmarks) == said:
            found = [placing.between(geometry, landmarks[0], landmarks[-1], link.negated)]
        else:
            relation = Link.NEAR if link.link == Link.BETWEEN else link.link
            measure = placing.unrelated if link.negated else placing.related
            found = [measure(geometry, relation, landmark) for landmark in landmarks]
        for each in found:
            if each:
                best = max(largest(each.preference[belief.rivals(NEIGHBOUR / 2)]), 1e-9)
                doubt = max(MISREAD, 1 - min(landmark.holds for landmark in landmarks) / BORNE_OUT)
                each = each._replace(preference=np.minimum(each.preference / best, 1) + doubt)
            belief.add("relation", each)

    def _landmark(self, link: Mention, belief: Belief) -> Landmark | None:
        """A landmark that is not in the scene is mostly one that the detector does not know."""
        own = self.believe(link)
        weights = own.weights()
        anchors = np.argsort(-weights, kind="stable")[: min((weights > RIVAL).sum(), MAX_ANCHORS)]
        is_there = (holds := largest(own.holds[anchors])) > THERE
        if is_there and (len(own.cues) > 1 or link.reference in PRONOUNS):
            belief.landmark = weights if belief.landmark is None else belief.landmark
            return Landmark(anchors.tolist(), weights[anchors], holds)
        belief.unchecked += 1
        is_detectable = all(self.scene.matcher.match(noun.text, True).facts for noun in link[Role.NOUN])
        if is_detectable and not (is_there or link.negated or link.link in placing.CONTACTS):
            belief.doubt(LANDMARK_DENIED)
        return None

    def _rank(self, mention: Mention, belief: Belief, measures: list[Term]) -> None:
        geometry, rivals = belief.geometry, belief.rivals()
        found = [
            rankings.by_distance(geometry, link, landmark, rivals)
            for link in mention.links
            if link.link in rankings.SIGNS and (landmark := self._landmark(link, belief))
        ]
        for term in measures:
            try:
                values, scale = self.exact.measures(term.text, rivals), self.scene.matcher.scale(term.text)
                found.append(rankings.by_measure(values, term.negated, scale is not None, rivals))
            except UnseenError:
                belief.unchecked += 1
        if mention.words.keys() & rankings.RANKED_PLACES or (mention[Role.ORDINAL] and not found):
            found.insert(0, rankings.by_place(geometry, mention, rivals))
        wanted = int(number_in(mention[Role.ORDINAL][0].text) or 1) if mention[Role.ORDINAL] else 1
        rankings.rank(belief, rivals, found, wanted, is_by_size=bool(measures))


def noun_of(mention: Mention) -> str | None:
    return next((noun.text for noun in mention[Role.NOUN]), None)


def _settings(mention: Mention) -> Iterator[Mention]:
    """What the speaker faces; or in "on the desk with three lamps, the middle one", what a place has."""
    for link in mention.links:
        if link.link == Link.FACING:
            yield link
        elif not PLACES.isdisjoint(mention.words):
            yield from (part for part in link.links if part.link == Link.WITH)
