"""Starting a network from another bundle's weights, though its words or its whole domain differ.

Most of what a dialog model learns is English, which holds in any domain. Each new attribute and value starts
as a copy of the old one that is most like it.
"""

from collections.abc import Hashable, Sequence
from itertools import cycle

import torch
from torch import Tensor

from deixis.models.bundle import Bundle
from deixis.models.dialog.network import CamMac
from deixis.models.dialog.options import NUMBERS, OPERATIONS
from deixis.models.dialog.runner import VOCABULARY
from deixis.models.dialog.settings import DECLINES, MAX_OBJECTS, Settings
from deixis.models.dialog.vocabulary import FIRST_WORD, UNKNOWN, Vocabulary, split_sentence
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.text import normalise
from deixis.training.export import load_weights
from deixis.training.wording import plural

EMBEDDING = "input.embedding.weight"
SPREAD = 0.3  # how far copies of one word start apart

Value = tuple[str, str]


def transfer(source: Bundle, network: CamMac, domain: Domain, vocabulary: Vocabulary) -> None:
    old_domain, old_settings = source.manifest.domain, Settings.model_validate(source.manifest.settings)
    old_vocabulary = Vocabulary.load(source.read(VOCABULARY))
    old = CamMac(old_settings, old_domain, len(old_vocabulary))
    load_weights(old, source)
    weights = old.state_dict()

    attributes = _like_attributes(domain, old_domain)
    values = _like_values(domain, old_domain, attributes)
    words = _WordVectors(weights[EMBEDDING], old_vocabulary)
    words.adapt(domain, old_domain, attributes, values)
    weights[EMBEDDING] = torch.stack([*weights[EMBEDDING][:FIRST_WORD], *map(words.of, vocabulary.words)])

    before = _rows(old, list(old_domain.attributes), old_domain.values)
    for layer, wanted in _rows(network, list(attributes.values()), list(values.values())).items():
        axis = int(layer in ("write.combine", "found"))  # these read values; the others produce them
        index = torch.tensor([before[layer].index(row if row in before[layer] else "none") for row in wanted])
        for name in (f"{layer}.weight", f"{layer}.bias")[: 2 - axis]:
            weights[name] = weights[name].index_select(axis, index)
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise SetupError(f"the weights in {source.folder} do not suit this domain and preset") from None


def _rows(network: CamMac, attributes: Sequence[str], values: Sequence[Value]) -> dict[str, list[Hashable]]:
    """A name for each row of the layers whose size depends on the domain or on the answers."""
    settings = network.settings
    others = [*settings.word_answers, *DECLINES]
    if not settings.grounded:
        return {"output.4": [*values, *range(MAX_OBJECTS + 1), *others]}

    def rest(name: str, count: int) -> list[Hashable]:
        return [(name, index) for index in range(count)]

    interpreter = network.interpret
    return {
        "interpret.step.2": [
            *((use, value) for use in ("stated", "denied") for value in values),
            *rest("options", sum(interpreter.step_sizes[2:])),
        ],
        "interpret.turn.2": [
            *rest("operations", len(OPERATIONS)),
            *attributes,
            *rest("numbers", len(NUMBERS)),
            *(("compared", name) for name in attributes),
        ],
        "output_sets.decide.4": [
            *rest("kinds", 2),
            *others,
            *rest("gates", sum(network.output_sets.sizes[1:])),
        ],
        "write.combine": [*values, *range(settings.width)],
        "found": [*values],
    }


def _like_attributes(domain: Domain, old: Domain) -> dict[str, str]:
    by_size = sorted(old.attributes, key=lambda name: (name == old.noun, -len(old.attributes[name].values)))

    def like(name: str) -> str:
        if known := old.attribute_by_word.get(normalise(name)):
            return known
        return old.noun if name == domain.noun and old.noun else by_size[0]

    return {name: like(name) for name in domain.attributes}


def _like_values(domain: Domain, old: Domain, attributes: dict[str, str]) -> dict[Value, Value]:
    in_turn = {name: cycle(attribute.values) for name, attribute in old.attributes.items()}
    like = {}
    for name, value in domain.values:
        old_name = attributes[name]
        known = old.attributes[old_name].value_by_word.get(normalise(value))
        like[name, value] = old_name, known or next(in_turn[old_name])
    return like


class _WordVectors:
    def __init__(self, embedding: Tensor, vocabulary: Vocabulary) -> None:
        self.old = dict(zip(vocabulary.words, embedding[FIRST_WORD:], strict=True))
        self.new: dict[str, Tensor] = {}
        self.unknown = embedding[UNKNOWN]

    def of(self, word: str) -> Tensor:
        return self.new.get(word, self.old.get(word, self.unknown))

    def adapt(
        self, domain: Domain, old: Domain, attributes: dict[str, str], values: dict[Value, Value]
    ) -> None:
        for name, like in attributes.items():
            if normalise(name) not in old.attribute_by_word:
                self._copy(like, (name, *domain.attributes[name].synonyms), plurals=False)
        for (name, value), (old_name, like) in values.items():
            if normalise(value) not in old.attributes[old_name].value_by_word:
                self._copy(like, domain.attributes[name].words(value), plurals=name == domain.noun)

    def _copy(self, like: str, phrases: Sequence[str], plurals: bool) -> None:
        """Synonyms move together, and apart from every other copy."""
        shift = SPREAD * torch.randn_like(self.unknown)
        for form in (str, plural) if plurals else (str,):
            vector = self.old.get(split_sentence(form(like))[-1], self.unknown) + shift
            self.new |= {split_sentence(form(phrase))[-1]: vector for phrase in phrases}
