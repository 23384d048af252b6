"""What happens to words between a speaker's intent and a recogniser's output."""

from collections.abc import Sequence
from random import Random

from deixis.training.wording import mistype


def idle_words(rng: Random, by_frequency: Sequence[str], most: int) -> str:
    """One to `most` words that mean nothing here, the frequent ones far more often."""
    ranks = (int(len(by_frequency) ** rng.random()) - 1 for _ in range(rng.randint(1, most)))
    return " ".join(by_frequency[rank] for rank in ranks)


def chatter(rng: Random, sentence: str, by_frequency: Sequence[str]) -> str:
    """No grammar has all small talk, so random words replace some of the sentence, or all of it."""
    chance = rng.random()
    if chance < 0.3:
        return idle_words(rng, by_frequency, 9)
    if chance < 0.65:
        return " ".join(
            idle_words(rng, by_frequency, 2) if rng.random() < 0.4 else w for w in sentence.split()
        )
    return sentence


def stumble(rng: Random, words: Sequence[str], fillers: Sequence[str], rate: float) -> list[str]:
    """`words` with fillers, repeats and words broken off, each at about `rate`."""
    spoken: list[str] = []
    for at, word in enumerate(words):
        if rng.random() < 2 * rate:
            repeat = words[at : at + rng.choice((1, 1, 2))]
            spoken += rng.choice([*[rng.choice(fillers).split()] * 4, repeat, repeat, [word[:2]]])
        spoken.append(word)
    return spoken


def recognise(rng: Random, words: Sequence[str], intruders: Sequence[str]) -> tuple[list[str], list[float]]:
    """Words with confidences. Some are garbled or were never said, and those tend to get less.

    Recognisers differ: some are nearly sure of every right word, and some give a third of them under 0.5.
    """
    heard = []
    doubt, sureness = rng.random(), rng.choice((1.0, 1.5, 5.0))
    for word in words:
        if rng.random() < 0.1 * doubt:
            heard.append((rng.choice(intruders), rng.betavariate(0.7, 1 + sureness / 2)))
        spoken = mistype(rng, word) if rng.random() < 0.06 * doubt else word
        heard.append((spoken, rng.betavariate(sureness, 0.6)))
    return [word for word, _ in heard], [confidence for _, confidence in heard]
