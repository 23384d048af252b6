"""What the words of a mention say of each object, taken literally. Logic is exact, and geometry is soft."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import Array, Geometry, Space, UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.meaning import PLACES, Link, Mention, Reference, Role, Term
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.orders import placing
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.orders.wording import FALSE, Suitability, Wording
from deixis.models.open_en.ranking import BLUR
from deixis.models.open_en.recalling import recalled
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.selection import Selector
from deixis.models.open_en.worlds import World

EXACT_ROLES = (Role.ID, Role.ODD, Role.TWIN, Role.COMMON, Role.HIDDEN)
EXACT_LINKS = (Link.SAME, Link.DIFFERENT, Link.MORE, Link.LESS)
DISTANCES = {Link.NEAREST: -1, Link.FARTHEST: 1}
UNNAMED = 0.45  # that they hold, where all that says what the thing is cannot be checked
FROM_A_VIEW = {Role.LEFT, Role.RIGHT, Role.FRONT, Role.BACK, Link.LEFT, Link.RIGHT, Link.FRONT, Link.BEHIND}
VIEW_SAID, VIEW_GUESSED = 0.8, 0.6
RIVAL, MAX_ANCHORS = 0.08, 32  # a rival has this share of the leader's weight
MISREAD = 0.015  # the floor under each relation, so that one misread landmark does not decide
OUTRANKED = 0.005  # for an object that is no rival
UNFAMILIAR, BACKGROUND = 0.05, 0.12  # of a kind not talked about; of a rival's area, below which few count it
LANDMARK_DENIED = 0.3  # that the words hold, where the scene shows that their landmark is not there


@dataclass(slots=True)
class Belief:
    """Each array is [N]. The cues' product says how likely each object is to be meant."""

    cues: dict[str, Array]
    holds: Array
    """The chance that the words are true of the object."""
    geometry: Geometry
    """As the speaker sees it."""
    unchecked: int = 0
    """How many things were said that the scene cannot check."""
    trust: float = 1
    """That the speaker's left is the one that was worked out."""
    landmark: Array | None = None

    def add(self, cue: str, found: Suitability | None) -> None:
        if found is None:
            self.unchecked += 1
        else:
            self.prefer(cue, found.preference)
            self.holds = self.holds * found.holds

    def prefer(self, cue: str, preference: Array) -> None:
        self.cues[cue] = self.cues[cue] * preference if cue in self.cues else preference

    def weights(self, cues: Container[str] | None = None) -> Array:
        """1 for the leader."""
        weights, *others = (cue for name, cue in self.cues.items() if cues is None or name in cues)
        for cue in others:
            weights = weights * cue
        return weights / max(weights.max(), 1e-300)

    def rivals(self) -> tuple[list[int], Array]:
        weights = self.weights()
        [rivals] = (weights > RIVAL).nonzero()
        return rivals.tolist(), weights[rivals]


class Grounder:
    def __init__(self, scene: OpenScene, memory: Memory, vectors: WordVectors) -> None:
        self.scene, self.memory, self.wording = scene, memory, Wording(scene, vectors)
        self.exact = Selector(scene, memory, World())
        self.present = self.mask(self.exact.present, 1e-6)

    def mask(self, indices: Sequence[int], otherwise: float = FALSE) -> Array:
        mask = np.full(len(self.scene.objects), otherwise)
        mask[list(indices)] = 1
        return mask

    def believe(self, mention: Mention, prior: Array | None = None) -> Belief:
        """Without its conjuncts. `prior` is what the caller expects, before any ranking."""
        context = self.present if prior is None else self.present * prior
        belief = Belief({"context": context}, self.present, self.scene.geometry, len(mention[Role.ASIDE]))
        measures = self._describe(mention, belief)
        self._recall(mention, belief, bool(measures))
        rankings = []
        for link in sorted(mention.links, key=lambda link: link.link != Link.FACING):
            if link.link == Link.FACING:
                anchors, weights = self._anchors(link, belief)
                belief.geometry = belief.geometry.facing(anchors[: (weights > 0.5).sum()])
            elif link.link in DISTANCES:
                rankings.append(link)
            elif link.link != Link.PLUS:
                self.relate(link, belief)
        if rankings or measures or not mention.words.keys().isdisjoint((*PLACES, Role.ORDINAL, Role.CORNER)):
            self._rank(mention, belief, rankings, measures)
        if (
            belief.unchecked
            and belief.cues.keys().isdisjoint(("kind", "looks"))
            and belief.cues["context"] is context
        ):
            belief.holds = belief.holds * UNNAMED
        said = {*mention.words, *(link.link for link in mention.links)}
        if self.scene.geometry.is_view_unknown and not said.isdisjoint(FROM_A_VIEW):
            belief.trust = VIEW_SAID if Link.FACING in said else VIEW_GUESSED
        return belief

    def _describe(self, mention: Mention, belief: Belief) -> list[Term]:
        """Returns the words that rank: "cheapest", or "big" where sizes are numbers."""
        if not mention[Role.NOUN] and (implied := self._implied_nouns(mention)):
            mention = replace(mention, words=mention.words | {Role.NOUN: implied})
        groups, nouns = self.exact.matches(mention), len(mention[Role.NOUN])
        modifiers, measures = [], list(mention[Role.MOST])
        for group in groups[nouns:]:
            if self.exact.is_a_measure(term := group[0][0]):
                measures.append(term)
            elif nouns and self.wording.is_a_modifier(*group[0]):
                modifiers += [term.text for term, _ in group]
                belief.unchecked += not (group[0][1].sure and group[0][1].is_part)
            else:
                belief.add("looks", self.wording.looks(group))
        if nouns:
            belief.add("kind", self.wording.kind(*groups[0][0], modifiers))
            belief.unchecked += nouns - 1
        if exact := {role: mention.words[role] for role in EXACT_ROLES if role in mention.words}:
            named = {role: list(mention[role]) for role in (Role.NOUN, Role.ATTRIBUTE) if mention[role]}
            belief.add("looks", self._exactly(Mention(reference=Reference.ONE, words=exact | named), belief))
        return measures

    def _implied_nouns(self, mention: Mention) -> list[Term]:
        """In "red shirt" it is a person, and in "facing the towels, the left one" a towel."""
        for worn in mention[Role.WORN]:
            return [worn if self.scene.matcher.match(worn.text, as_noun=True).sure else Term("person")]
        faced = mention.linked(Link.FACING)
        return list(faced[Role.NOUN]) if faced and not faced.is_singular else []

    def _exactly(self, mention: Mention, belief: Belief) -> Suitability | None:
        try:
            mask = self.mask(self.exact.fitting(mention, belief.rivals()[0]))
        except NoReferentError:
            mask = self.mask([])
        except UnseenError:
            return None
        return Suitability(mask, mask)

    def _recall(self, mention: Mention, belief: Belief, is_measured: bool) -> None:
        """Pronouns, and what the conversation makes of "the mug" or "the small one"."""
        memory, exact = self.memory, self.exact
        if mention.ids is not None or mention.reference in (Reference.IT, Reference.THEM):
            ids = mention.ids or ((memory.it,) if mention.reference == Reference.IT else memory.them)
            if (found := exact.indices(filter(None, ids or ()))) or not (mention.words or mention.links):
                belief.add("context", Suitability(*[self.mask(found, FALSE**2)] * 2))
                exact.leaned.add(memory.turn)
            return
        if not memory.touched or not mention.is_singular:
            return
        if mention[Role.OTHER] and mention.link == Link.SUBJECT and memory.it:
            tried = (memory.it, *(memory.task.rejected if memory.task else ()))
            untried = self.mask([at for at, id in enumerate(self.scene.ids) if id not in tried])
            belief.add("context", Suitability(untried, untried))
        is_ranked = is_measured or not mention.words.keys().isdisjoint((*PLACES, Role.MOST, Role.ORDINAL))
        is_narrowed, rivals = is_ranked or bool(mention.links), belief.rivals()[0]
        is_familiar = mention.reference == Reference.FAMILIAR  # "the left one" is of the kind just named
        favoured = (
            recalled(exact, mention, rivals, is_narrowed and not is_familiar) if len(rivals) > 1 else rivals
        )
        if len(favoured) < len(rivals):
            belief.prefer("context", self.mask(favoured, UNFAMILIAR if is_narrowed else FALSE))
            belief.holds = belief.holds * (1 if favoured else FALSE)

    # Landmarks

    def _anchors(self, link: Mention, belief: Belief) -> tuple[list[int], Array]:
        """None if the scene does not have the landmark. A detector may well not know it."""
        landmark = self.believe(link)
        weights = landmark.weights()
        anchors = np.argsort(-weights, kind="stable")[: min((weights > RIVAL).sum(), MAX_ANCHORS)]
        is_there = landmark.holds[anchors].max() > 0.2
        if is_there and (len(landmark.cues) > 1 or link.reference in (Reference.IT, Reference.THEM)):
            belief.landmark = weights if belief.landmark is None else belief.landmark
            return anchors.tolist(), weights[anchors]
        belief.unchecked += 1
        kind = landmark.cues.get("kind")
        is_known = self.scene.labels and any(
            self.scene.matcher.match(noun.text, True).facts for noun in link[Role.NOUN]
        )
        if (
            not is_there
            and (kind is None or kind.max() >= 1 or is_known)
            and link.link not in placing.CONTACTS
        ):
            belief.holds = belief.holds * (1 if link.negated else LANDMARK_DENIED)
        return [], weights[:0]

    def relate(self, link: Mention, belief: Belief) -> None:
        if link.link in EXACT_LINKS:
            belief.add("relation", self._exactly(Mention(reference=Reference.ONE, links=[link]), belief))
        elif link.link == Link.AMONG:
            members = np.max(
                [(each := self.believe(part)).weights() * each.holds for part in link.conjuncts()], 0
            )
            members = np.maximum(1 - members if link.negated else members, FALSE)
            belief.add("looks" if "kind" in belief.cues else "kind", Suitability(members, members))
        elif link.link == Link.BETWEEN:
            self._between(link, belief)
        else:
            for part in link.conjuncts():
                anchors, weights = self._anchors(replace(part, link=link.link), belief)
                if anchors:
                    relation = placing.unrelated if link.negated else placing.related
                    self._add_relation(relation(belief.geometry, link.link, anchors, weights), belief)

    def _between(self, link: Mention, belief: Belief) -> None:
        geometry = belief.geometry
        sides = [self._anchors(replace(side, link=Link.BETWEEN), belief) for side in link.conjuncts()]
        if all(anchors for anchors, _ in sides):
            degrees = geometry.between(sides[0][0], sides[-1][0])
            degrees = 1 - degrees if link.negated else degrees
            holds = (2 * degrees).clip(
                placing.HOLDS_LOOSELY if geometry.space == Space.ROOM else placing.HOLDS_WRONGLY, 1
            )
            self._add_relation(Suitability(degrees + 3 * FALSE, holds), belief)
        for anchors, weights in sides if not link.negated else ():
            if anchors:
                belief.prefer(
                    "relation",
                    (placing.related(geometry, Link.WITH, anchors, weights).preference + 1e-9) ** 0.1,
                )

    @staticmethod
    def _add_relation(found: Suitability | None, belief: Belief) -> None:
        if found:
            best = found.preference[belief.weights() > RIVAL].max()
            found = found._replace(preference=np.minimum(found.preference / max(best, 1e-9), 1) + MISREAD)
        belief.add("relation", found)

    # Rankings

    def _rank(self, mention: Mention, belief: Belief, links: list[Mention], measures: list[Term]) -> None:
        (rivals, weights), geometry = belief.rivals(), belief.geometry
        weights = np.minimum(3 * weights, 1)
        if geometry.space == Space.PICTURE and not measures and "kind" in belief.cues:
            areas = geometry.halves[rivals, :2].prod(1)
            weights *= np.minimum(areas / (BACKGROUND * areas.max()), 1)
        wanted = int(number_in(mention[Role.ORDINAL][0].text) or 1) if mention[Role.ORDINAL] else 1
        rankings = [*self._keys(mention, belief, rivals, links, measures)]
        if not rankings and mention[Role.ORDINAL]:
            rankings = [(geometry.toward(Role.LEFT, rivals), BLUR["end"])]
        for at, (keys, blur) in enumerate(rankings):
            preference = np.full(len(self.present), OUTRANKED)
            preference[rivals] = placing.ranked(keys, weights, blur, 1 if at else wanted)
            belief.prefer("place", preference)
        if wanted > len(rivals):
            belief.holds = belief.holds * FALSE

    def _keys(
        self,
        mention: Mention,
        belief: Belief,
        rivals: list[int],
        links: list[Mention],
        measures: list[Term],
    ) -> Iterator[tuple[Array, float]]:
        """For each way of ordering the rivals, their keys [R], and how blurred those are."""
        geometry = belief.geometry
        if places := [role for role in mention.words if role in PLACES or role == Role.CORNER]:
            keys = sum((-1) ** mention[role][0].negated * geometry.toward(role, rivals) for role in places)
            yield np.asarray(keys), 2 * BLUR["end"] * len(places)
        for link in links:
            anchors, weights = self._anchors(link, belief)
            if anchors:
                distances = geometry.distances(link.link, anchors) - 0.1 * np.log(weights)[:, None]
                distances[range(len(anchors)), anchors] = (
                    10 * -DISTANCES[link.link] if len(anchors) == 1 else 10
                )
                yield (
                    (-1) ** link.negated * DISTANCES[link.link] * distances.min(0)[rivals],
                    BLUR["distance"] / 2,
                )
        for term in measures:
            try:
                known = self.exact.measures(term.text, rivals)
            except UnseenError:
                belief.unchecked += 1
                continue
            values = np.array([known.get(rival, np.nan) for rival in rivals]) * (-1) ** term.negated
            keys = values / max(np.nanmax(abs(values)), 1e-9)
            is_given = self.scene.matcher.scale(term.text) is not None
            yield np.nan_to_num(keys, nan=-2), 1e-6 if is_given else BLUR["looks"]
