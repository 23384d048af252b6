"""Conversations whose readings are given, so that they test the logic and not the network."""

from copy import copy

from deixis.models.open_en.meaning import Operation, assemble
from deixis.models.open_en.reader import LineReader
from deixis.models.open_en.reading import MAY_ORDER, Reading
from deixis.training.open_en.tagged import read_tagged
from tests.conversation import Conversation


class GivenReader(LineReader):
    def __init__(self, reader):
        super().__init__(reader.speller, reader.graph)
        self.given = {}

    def finish(self, pending):
        return [self.given.get(" ".join(each.words), each) for each in super().finish(pending)]


class Tagged(Conversation):
    """Takes lines in the format of `training/open_en/tagged.py`."""

    def __init__(self, model, scene):
        super().__init__(copy(model), scene)
        self.model.reader = GivenReader(model.reader)

    def ask(self, line):
        operation, negated, words, tags, is_asked, _ = read_tagged(line)
        is_whole = operation not in (Operation.OUTSIDE, Operation.COMMAND)
        meaning = assemble(operation, negated, words, tags) if is_whole else None
        text, ordering = " ".join(words), float(operation in MAY_ORDER)
        self.model.reader.given[text] = Reading(meaning, 1.0, tags, words, operation, ordering)
        return super().ask(text + "?" * is_asked)
