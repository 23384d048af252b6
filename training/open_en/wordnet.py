"""The lexicon, from WordNet 3.0's database files (Princeton University) and wordfreq's frequencies."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from deixis.models.errors import SetupError
from deixis.models.open_en.lexicon import CARDINALS, ORDINALS, Lexicon, WordClass
from deixis.training.wording import common_words

WORDS, RARE_WORDS, SENSES = 40_000, 100_000, 4
PARTS = {"noun": "1", "verb": "2", "adj": "35", "adv": "4"}  # and their digits in a sense key
# WordNet's files of animals, artefacts, food, natural objects, people, plants and shapes
THINGS = {5, 6, 13, 17, 18, 20, 25}
TOPS, ARTEFACTS, FOOD, PEOPLE = 3, 6, 13, 18
RARE = 0.1  # a part of speech with less than this share of a word's uses is left out
ENDINGS = {
    "noun": [("s", ""), ("es", ""), ("ies", "y"), ("men", "man")],
    "adj": [("er", ""), ("er", "e"), ("est", ""), ("est", "e")],
    "verb": [("s", ""), ("es", ""), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e")],
}
IRREGULAR = {"people": "person", "persons": "person", "glasses": "glass", "skis": "ski", "shelves": "shelf"}


@dataclass(frozen=True)
class Synset:
    file: int
    words: list[str]
    pointers: list[list[str]]  # each a symbol, an offset, a part of speech, and the two words' numbers


class WordNet:
    def __init__(self, folder: Path) -> None:
        if not (folder / "data.noun").exists():
            raise SetupError(f"{folder} holds no WordNet database; on Debian, install wordnet-base")
        self.folder = folder
        self.index = {
            part: {row[0]: row[-int(row[2]) :] for row in self._rows(f"index.{part}")} for part in PARTS
        }
        self.exceptions = {part: {row[0]: row[1] for row in self._rows(f"{part}.exc")} for part in PARTS}
        self.exceptions["noun"] |= IRREGULAR
        self.nouns, self.adjectives = self._synsets("noun"), self._synsets("adj")
        self.uses: Counter[tuple[str, str]] = Counter()
        for key, _, count in self._rows("cntlist.rev"):
            lemma, _, rest = key.partition("%")
            self.uses[lemma, next(part for part, digits in PARTS.items() if rest[0] in digits)] += int(count)

    def things(self, lemma: str) -> list[str]:
        """The first senses that one can point at. Few words name a person only in a later sense."""
        offsets = self.index["noun"].get(lemma, [])
        files = [self.nouns[offset].file for offset in offsets]
        return [
            offset
            for rank, (offset, file) in enumerate(zip(offsets, files, strict=True))
            if (file in THINGS and (file != PEOPLE or rank == 0))
            or (file == TOPS and self._is_physical(offset))
        ][:SENSES]

    def is_handled(self, lemma: str) -> bool:
        return any(
            self.nouns[offset].file in (ARTEFACTS, FOOD) for offset in self.index["noun"].get(lemma, [])[:1]
        )

    def above(self, offset: str) -> list[str]:
        return [target for symbol, target, *_ in self.nouns[offset].pointers if symbol == "@"]

    def readings(self, word: str) -> Iterator[tuple[str, str]]:
        """Each part of speech and lemma of which `word` is a form."""
        for part, lemmas in self.index.items():
            endings = ENDINGS.get(part, [])
            stems = (
                word.removesuffix(end) + new
                for end, new in endings
                if word.endswith(end) and word[-2:] != "ss"
            )
            inflected = [
                stem for stem in (self.exceptions[part].get(word), *stems) if stem in lemmas and len(stem) > 1
            ]
            yield from ((part, lemma) for lemma in (*inflected[:1], word) if lemma in lemmas)

    def _is_physical(self, offset: str) -> bool:
        return self.nouns[offset].words[0] in ("object", "matter", "organism") or any(
            map(self._is_physical, self.above(offset))
        )

    def _synsets(self, part: str) -> dict[str, Synset]:
        synsets = {}
        for offset, file, _, count, *rest in self._rows(f"data.{part}"):
            end = 2 * int(count, 16)
            pointers = [rest[at : at + 4] for at in range(end + 1, end + 1 + 4 * int(rest[end]), 4)]
            synsets[offset] = Synset(int(file), [word.partition("(")[0] for word in rest[:end:2]], pointers)
        return synsets

    def _rows(self, name: str) -> list[list[str]]:
        lines = (self.folder / name).read_text(encoding="latin-1").splitlines()
        return [line.partition(" | ")[0].split() for line in lines if not line.startswith(" ")]


def build_lexicon(folder: Path) -> Lexicon:
    wordnet = WordNet(folder)
    classes, lemmas = {}, {}
    common = common_words("en", WORDS)
    commonest = set(common[:3000])
    # Robots handle things that people seldom write about: a ladle, a colander.
    handled = [word for word in common_words("en", RARE_WORDS)[len(common) :] if wordnet.is_handled(word)]
    nouns = [word for word in (*common, *handled) if wordnet.things(word)]
    for word in dict.fromkeys([*common, *handled, *(f"{noun}s" for noun in nouns if noun[-1] not in "sxh")]):
        found, lemma = _classify(wordnet, word)
        if found or word in commonest:
            classes[word] = found.value
        if lemma != word:
            lemmas[word] = lemma
    classes |= dict.fromkeys(CARDINALS.split(), WordClass.NUMBER.value)
    classes |= dict.fromkeys(ORDINALS.split(), WordClass.ORDINAL.value)

    numbers: dict[str, int] = {}
    senses: dict[str, list[int]] = defaultdict(list)
    for lemma in wordnet.index["noun"]:
        if len(parts := lemma.replace("-", "_").split("_")) <= 2 and all(part in classes for part in parts):
            offsets = wordnet.things(lemma)
            if len(parts) == 1 or not any(wordnet.nouns[offset].file in (5, 18, 20) for offset in offsets):
                for offset in offsets:
                    senses["".join(parts)].append(numbers.setdefault(offset, len(numbers)))
    for word in [word for word in senses if word in lemmas]:  # scissors
        senses.setdefault(lemmas[word], senses[word])
    broader, offsets = [], list(numbers)
    for offset in offsets:  # grows as it goes
        offsets += [target for target in wordnet.above(offset) if target not in numbers]
        broader.append([numbers.setdefault(target, len(numbers)) for target in wordnet.above(offset)])
    return Lexicon(classes, lemmas, dict(senses), broader, _opposites(wordnet, classes))


def _classify(wordnet: WordNet, word: str) -> tuple[WordClass, str]:
    readings = {reading: 1 + wordnet.uses[reading[::-1]] for reading in wordnet.readings(word)}
    found = WordClass(0)
    lemmas: dict[str, str] = {}
    for (part, lemma), uses in readings.items():
        is_thing = part == "noun" and bool(wordnet.things(lemma))
        if uses < RARE * sum(readings.values()) and not (is_thing and lemma != word):
            continue
        if part == "noun":
            found |= WordClass.THING if is_thing else WordClass.NOUN
            found |= WordClass.PLURAL if lemma != word else 0
        elif part == "adj":
            grade = WordClass.SUPERLATIVE if word.endswith("st") else WordClass.COMPARATIVE
            found |= WordClass.ADJECTIVE if lemma == word else grade
        elif part == "verb":
            ending = (
                WordClass.ING if word.endswith("ing") else WordClass.VERB if word[-1] == "s" else WordClass.ED
            )
            found |= WordClass.VERB if lemma == word else ending
        else:
            found |= WordClass.ADVERB
        # "Saw" and "drawer" stay themselves, as does every verb but for its "s".
        if lemma != word and (
            word[-1] == "s" or part == "noun" or (part == "adj" and not wordnet.things(word))
        ):
            lemmas.setdefault(part, lemma)
    return found, next(iter(lemmas.values()), word)


def _opposites(wordnet: WordNet, known: dict[str, int]) -> dict[str, list[str]]:
    opposites = defaultdict(set)
    for synset in wordnet.adjectives.values():
        for symbol, target, _, numbers in synset.pointers:
            if symbol == "!" and target in wordnet.adjectives:
                word = synset.words[int(numbers[:2], 16) - 1]
                opposite = wordnet.adjectives[target].words[int(numbers[2:], 16) - 1]
                if word in known and opposite in known:
                    opposites[word].add(opposite)
    return {word: sorted(found) for word, found in opposites.items()}
