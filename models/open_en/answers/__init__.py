"""What each operation comes to in one world: an answer, and the objects behind it."""

from collections.abc import Callable

from deixis.models.open_en.answering import Answerer, Finding
from deixis.models.open_en.answers import numbers, statements, truths, values
from deixis.models.open_en.meaning import Operation

ANSWERS: dict[Operation, Callable[[Answerer], Finding]] = {
    Operation.VALUE: values.value,
    Operation.WHERE: values.where,
    Operation.CHOICE: values.choice,
    Operation.SIDE: values.side,
    Operation.SHARED: values.shared,
    Operation.COMMONEST: values.commonest,
    Operation.RAREST: values.commonest,
    Operation.COUNT: numbers.count,
    Operation.VARIETY: numbers.variety,
    Operation.TOTAL: numbers.total,
    Operation.MORE: numbers.comparison,
    Operation.FEWER: numbers.comparison,
    Operation.EQUAL: numbers.comparison,
    Operation.DIFFERENCE: numbers.difference,
    Operation.MAJORITY: numbers.majority,
    Operation.EVEN: numbers.even,
    Operation.BALANCED: numbers.balanced,
    Operation.EXIST: truths.exist,
    Operation.BOTH: truths.both,
    Operation.VERIFY: truths.verify,
    Operation.MOSTLY: truths.portion,
    Operation.PORTION: truths.portion,
    Operation.AGREE: truths.agreement,
    Operation.DISTINCT: truths.agreement,
    Operation.STATEMENT: statements.statement,
    Operation.DESCRIPTION: statements.description,
}
