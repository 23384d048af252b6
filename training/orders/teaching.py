"""Teaching the reader people's descriptions. Nobody labelled their meanings, but their targets are known."""

from collections.abc import Iterator, Sequence

from deixis.models.open_en.meaning import ORDERS, Operation
from deixis.models.open_en.runner import OpenModel
from deixis.training.open_en.objective import Example
from deixis.training.orders.fitting import read_literally
from deixis.training.orders.recordings import Episode

TRUSTED, SINGLED_OUT = 0.3, 0.7


def examples(model: OpenModel, episodes: Sequence[Episode]) -> Iterator[Example]:
    """An earlier model's reading is taught where it finds the target, and elsewhere only its kind."""
    for _, line, reading, clause, belief, target in read_literally(model, episodes):
        weights = belief.weights()
        is_sound = (
            reading.operation == Operation.DESCRIPTION and reading.chance > TRUSTED and clause.meaning.subject
        )
        if is_sound and not reading.passed_over and weights[target] > SINGLED_OUT * weights.sum():
            yield Example(line, [reading.operation], False, reading.tags)
        else:
            yield Example(line, ORDERS)
