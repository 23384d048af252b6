"""The switches and sizes of a CAM-MAC network."""

from pydantic import BaseModel, ConfigDict


class MacSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    concatenate_history: bool = False
    """CQ: the question comes with the text of all earlier turns, and their true answers. Offline only."""
    context_attention: bool = True
    """CAA, equations 3 to 5."""
    multi_turn_memory: bool = True
    """MTM, equation 2."""

    width: int = 128
    word_width: int = 64
    steps: int = 4
    window: int = 10
    """How many earlier turns' control states are kept: all of a CLEVR-Dialog's."""
    answers: tuple[str, ...] = ()
    """In the order of the output unit, with the codes of its declines."""
