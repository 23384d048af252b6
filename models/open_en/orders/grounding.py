"""What the words of a mention say of each object, taken literally. Logic is exact, and geometry is soft."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import Array, UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.meaning import Link, Mention, Reference, Role, Term
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.orders import placing, rankings
from deixis.models.open_en.orders.belief import FALSE, RIVAL, Belief, Suitability
from deixis.models.open_en.orders.placing import Landmark
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.orders.wording import Wording
from deixis.models.open_en.recalling import recalled, scope_of
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.selection import Selector
from deixis.models.open_en.worlds import World

EXACT_ROLES = (Role.ID, Role.ODD, Role.TWIN, Role.COMMON, Role.HIDDEN)
EXACT_LINKS = (Link.SAME, Link.DIFFERENT, Link.MORE, Link.LESS)
PRONOUNS = (Reference.IT, Reference.THEM)
FROM_A_VIEW = {Role.LEFT, Role.RIGHT, Role.FRONT, Role.BACK, Link.LEFT, Link.RIGHT, Link.FRONT, Link.BEHIND}
IN_A_ROOM, VIEW_SAID, VIEW_GUESSED = (
    0.85,
    0.7,
    0.62,
)  # the trust in places; in those, where no viewer is given
MAX_ANCHORS, THERE = 32, 0.2  # a landmark is there if its words hold this well
MISREAD = 0.015  # the floor under each relation, so that one misread landmark does not decide
UNFAMILIAR = 0.05  # for "the left one", of a kind that was not talked about
UNNAMED = 0.45  # that the words hold, where all that says what the thing is cannot be checked
LANDMARK_DENIED = 0.3  # and where the scene shows that their landmark is not there


class Grounder:
    def __init__(self, scene: OpenScene, memory: Memory, vectors: WordVectors) -> None:
        self.scene, self.memory, self.wording = scene, memory, Wording(scene, vectors)
        self.exact = Selector(scene, memory, World())
        self.present = self.mask(self.exact.present, FALSE**3)

    def mask(self, indices: Sequence[int], otherwise: float = FALSE) -> Array:
        mask = np.full(len(self.scene.objects), otherwise)
        mask[list(indices)] = 1
        return mask

    def without(self, ids: Sequence[str | None], otherwise: float = FALSE) -> Array:
        return self.mask([at for at, id in enumerate(self.scene.ids) if id not in ids], otherwise)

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
        if belief.unchecked and not belief.is_named and belief.cues["context"] is context:
            belief.doubt(UNNAMED)
        if self.scene.geometry.turns_to_face:
            said = {*mention.words, *(link.link for link in mention.links)}
            is_guessed = self.scene.geometry.is_view_unknown and said & FROM_A_VIEW
            belief.trust = (VIEW_SAID if Link.FACING in said else VIEW_GUESSED) if is_guessed else IN_A_ROOM
        return belief

    # Its own words

    def _describe(self, mention: Mention, belief: Belief) -> list[Term]:
        """Returns the words that rank: "cheapest", or "big" where sizes are numbers."""
        if not mention[Role.NOUN] and (implied := self._implied_nouns(mention)):
            mention = replace(mention, words=mention.words | {Role.NOUN: implied})
        groups, nouns = self.exact.matches(mention), len(mention[Role.NOUN])
        modifiers, measures = [], list(mention[Role.MOST])
        for group in groups[nouns:]:
            term, match = group[0]
            if self.exact.is_a_measure(term):
                measures.append(term)
            elif nouns and self.wording.is_a_modifier(term, match):
                modifiers += [term.text for term, _ in group]
                belief.unchecked += not (match.sure and match.is_part)
            else:
                belief.add("looks", self.wording.looks(group))
        if nouns:
            belief.add("kind", self.wording.kind(*groups[0][0], modifiers))
            belief.unchecked += nouns - 1
        if not mention.words.keys().isdisjoint(EXACT_ROLES):
            kept = (*EXACT_ROLES, Role.NOUN, Role.ATTRIBUTE)
            words = {role: terms for role, terms in mention.words.items() if role in kept}
            belief.add("looks", self._exactly(Mention(reference=Reference.ONE, words=words), belief))
        return measures

    def _implied_nouns(self, mention: Mention) -> list[Term]:
        """In "red shirt" it is a person, and in "facing the towels, the left one" a towel."""
        for worn in mention[Role.WORN]:
            return [worn if self.scene.matcher.match(worn.text, as_noun=True).sure else Term("person")]
        faced = mention.linked(Link.FACING)
        return list(faced[Role.NOUN]) if faced and not faced.is_singular else []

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
            faced = [
                anchor for each in landmarks for anchor, weight in zip(*each, strict=True) if weight > 0.5
            ]
            belief.geometry = geometry.facing(faced)
        elif link.link == Link.BETWEEN and len(landmarks) == said:
            found = [placing.between(geometry, landmarks[0], landmarks[-1], link.negated)]
        else:
            relation = Link.NEAR if link.link == Link.BETWEEN else link.link
            measure = placing.unrelated if link.negated else placing.related
            found = [measure(geometry, relation, landmark) for landmark in landmarks]
        for each in found:
            if each:
                best = max(each.preference[belief.rivals()].max(), 1e-9)
                each = each._replace(preference=np.minimum(each.preference / best, 1) + MISREAD)
            belief.add("relation", each)

    def _landmark(self, link: Mention, belief: Belief) -> Landmark | None:
        """A landmark that is not in the scene is mostly one that the detector does not know."""
        own = self.believe(link)
        weights = own.weights()
        anchors = np.argsort(-weights, kind="stable")[: min((weights > RIVAL).sum(), MAX_ANCHORS)]
        is_there = own.holds[anchors].max() > THERE
        if is_there and (len(own.cues) > 1 or link.reference in PRONOUNS):
            belief.landmark = weights if belief.landmark is None else belief.landmark
            return Landmark(anchors.tolist(), weights[anchors])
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
