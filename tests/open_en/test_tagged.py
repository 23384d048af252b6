"""The tagged sentences that the reader is trained on."""

import gzip
import json
from random import Random

import pytest

from deixis.models.errors import SetupError
from deixis.models.open_en.meaning import ORDERS, Link, Operation, Reference, Role, Tag, assemble
from deixis.training.open_en import tagged
from deixis.training.open_en.fillers import Fillers
from deixis.training.open_en.generator import ENGLISH, Generator

LOOSE = (*ORDERS, Operation.AGAIN, Operation.OUTSIDE)


def test_a_line_gives_its_words_and_tags():
    sentence = tagged.read_tagged("* count how many wine_glasses:noun=a,subject,some are not red:term!>a ?")
    assert sentence.words == ["how", "many", "wine glasses", "are", "not", "red"]
    assert sentence.tags[2] == Tag(Role.NOUN, False, Link.SUBJECT, Reference.SOME, 0)
    assert sentence.tags[5] == Tag(Role.TERM, True, parent=3)
    assert (sentence.operation, sentence.is_asked, sentence.is_hard) == (Operation.COUNT, True, True)


def test_every_written_question_is_a_whole_meaning():
    questions = [each for each in tagged.written() if each.operation not in LOOSE]
    assert len(questions) > 1000
    assert [each.words for each in questions if not assemble(*each[:4])] == []


def test_a_retold_question_is_still_a_whole_meaning(model):
    generator, rng = Generator(Fillers(model.speller.vocabulary, ENGLISH.words())), Random(0)
    retold = [generator.retold(rng, each) for each in rng.sample(tagged.written(), 1000)]
    for line, operation, negated, tags in (each for each in retold if each.operation not in LOOSE):
        assert assemble(operation, negated, line.words, tags), line.words


def test_peoples_words_come_from_their_own_file(tmp_path, monkeypatch):
    text, data = "Is the balll red?", tmp_path / "questions.jsonl"
    line = f"{tagged.digest(text)} verify . . ball:noun=a,subject,one .:term ?\n"
    (tmp_path / "people.gz").write_bytes(gzip.compress(line.encode()))
    monkeypatch.setattr(tagged, "FOLDER", tmp_path)
    data.write_text(json.dumps({"turns": [{"question": text}, {"question": "Why?"}]}))
    assert [each.words for each in tagged.people(data)] == [["is", "the", "ball", "red"]]
    data.write_text(json.dumps({"text": "the cup"}))
    with pytest.raises(SetupError, match="has been tagged"):
        tagged.people(data)
