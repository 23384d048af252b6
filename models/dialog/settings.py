"""The switches and sizes of a dialog network, and the answers that it chooses among."""

from pydantic import BaseModel, ConfigDict

from deixis.models.domain import Domain

MAX_OBJECTS = 32
MAX_WORDS = 64

MARKS = 4  # touched, focus, group, anchor
FRESH = 1000.0
FRESHNESS = FRESH, FRESH - 0.25, FRESH - 0.5
"""The recency that a turn gives its focus, subject and landmark. It falls by one each turn."""
LEVEL = 1e-5
"""Places that differ by less are level: neither is left of the other."""

DECLINES = {
    "out_of_domain": "The model cannot answer this. Ask in English about {attributes}, place or number.",
    "no_referent": "Nothing in the scene fits what the question refers to.",
    "ambiguous": "Several things fit what the question refers to, with different answers. Say which one.",
}
WORD_ANSWERS = ("yes", "no", "none", "left", "right", "front", "behind", "neither")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    concatenate_history: bool = False
    """CQ: the question comes with the text of all earlier turns. Offline only."""
    context_attention: bool = True
    """CAA, equations 3 to 5."""
    multi_turn_memory: bool = True
    """MTM, equation 2."""
    grounded: bool = True
    """Our additions: a memory per object, and reading by sets."""

    width: int = 128
    word_width: int = 96
    heads: int = 4
    steps: int = 3
    window: int = 12
    """How many earlier turns' control states are kept."""
    grid_channels: int = 0
    """Above 0, the knowledge base is a ResNet's grid in place of objects."""
    word_answers: tuple[str, ...] = WORD_ANSWERS

    def answers(self, domain: Domain) -> tuple[str, ...]:
        """In the order of the network's output: values, counts, words, declines."""
        values = (value for _, value in domain.values)
        return *values, *map(str, range(MAX_OBJECTS + 1)), *self.word_answers, *DECLINES
