"""The word history, with a model whose state is simply the words that it has read."""

import random

import pytest

from deixis.models.errors import InputError
from deixis.models.resolver.history import History


def catch_up(history):
    """The words that had to be read."""
    read = []
    while word := history.next_word:
        history.advance((*history.state, (word.text, word.confidence)))
        read.append(word.text)
    return read


def having_read(text):
    history = History((), max_words=6)
    for word in text.split():
        history.insert(word, word)
    catch_up(history)
    return history


def test_a_revoke_costs_only_the_words_after_it():
    history = having_read("the uh red cube")
    history.revoke("uh")
    assert catch_up(history) == ["red", "cube"]
    history.revoke("cube")
    assert catch_up(history) == []


def test_committed_words_hold_no_state():
    history = having_read("the big red cube")
    history.commit("red")
    assert history.saved_states == 2
    history.commit("cube", 0.5)
    assert catch_up(history) == ["cube"]
    assert history.saved_states == 1


def test_case_and_punctuation_never_cause_a_revoke():
    history = History(())
    history.hypothesis([("the", None), ("red", None)])
    catch_up(history)
    history.hypothesis([("The", 1), (",", 1), ("RED,", 1), ("cube.", 1)], final=True)
    assert catch_up(history) == ["cube"]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda history: history.insert("red", "blue"), "id_in_use"),
        (lambda history: history.insert("more", "more"), "too_many_words"),
        (lambda history: history.revoke("the"), "already_committed"),
        (lambda history: history.revoke("ball"), "unknown_id"),
        (lambda history: history.commit("ball"), "unknown_id"),
        (lambda history: history.hypothesis([]), "words_pending"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, code):
    history = having_read("take the big red metal cube")
    history.commit("the")
    before = history.copy()
    with pytest.raises(InputError) as refused:
        edit(history)
    assert refused.value.code == code
    assert (history.words, history.committed, history.state) == (before.words, 2, before.state)


@pytest.mark.parametrize("seed", range(30))
def test_the_state_is_always_that_of_the_standing_words(seed):
    chance, history = random.Random(seed), History(())
    for _ in range(200):
        id, confidence = str(chance.randrange(40)), chance.choice([None, 0.5])
        heard = [(chance.choice("ab"), confidence) for _ in range(chance.randrange(4))]
        edit, *arguments = chance.choice(
            [
                (History.insert, id, chance.choice("ab"), confidence),
                (History.revoke, id),
                (History.commit, id, confidence),
                (History.hypothesis, heard, chance.random() < 0.2),
            ]
        )
        original, words, history = history, list(history.words), history.copy()
        try:
            edit(history, *arguments)
        except InputError:
            continue
        assert original.words == words
        if chance.random() < 0.5:
            catch_up(history)
            assert history.state == tuple((word.text, word.confidence) for word in history.words)
            assert history.saved_states == len(history.words) - history.committed + 1
