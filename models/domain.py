"""A domain: the attributes that objects have, their values, and the words for both."""

import tomllib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from deixis.models.errors import SetupError, first_problem
from deixis.models.text import normalise

SHIPPED_DOMAINS = Path(__file__).parent / "domains"
RESERVED_KEYS = frozenset({"id", "x", "y", "box", "features"})
USUAL_NOUNS = ("kind", "type", "object", "item", "category", "class", "name", "shape")

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"[\p{L}\p{N}]")]
Phrases = Annotated[
    tuple[Phrase, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class Attribute(BaseModel):
    """One property of an object, such as its colour."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    values: dict[Phrase, Phrases] = Field(min_length=2)
    """Each value, with its synonyms."""
    synonyms: Phrases = ()
    """Other names of the attribute itself."""
    noun: bool = False
    """Whether the values name kinds of object, and so end a description."""
    adjectives: dict[Phrase, Phrases] = {}
    """For a noun's values, words that go before "thing"."""
    comparatives: dict[Phrase, Phrases] = {}
    """For an attribute of two values, words that go before "than"."""
    questions: Phrases = ()
    """Ways to ask for the attribute without its name, with {} for the object."""
    scale: bool = False
    """Whether the values go from least to most, so that objects can be ranked by them."""
    groups: dict[Phrase, Phrases] = {}
    """Words for several values: "fruit"."""
    resembles: dict[Phrase, Phrase] = {}
    """Words that people may use for things of other values: "gold", for "brown metal"."""

    @field_validator("values", mode="before")
    @classmethod
    def _allow_plain_list(cls, values: Any) -> Any:
        return {str(value): () for value in values} if isinstance(values, list) else values

    @model_validator(mode="after")
    def _check(self) -> Self:
        if strays := (self.adjectives.keys() | self.comparatives.keys()) - self.values.keys():
            raise ValueError(f"{min(strays)!r} has adjectives or comparatives but is not among the values")
        if self.comparatives and len(self.values) != 2:
            raise ValueError("comparatives need an attribute of exactly two values")
        for question in self.questions:
            if question.count("{}") != 1:
                raise ValueError(f"the question {question!r} needs one {{}} in place of the object")
        return self

    def words(self, value: str) -> tuple[str, ...]:
        """Every word that means `value`."""
        return value, *self.values[value], *self.adjectives.get(value, ())

    @cached_property
    def value_by_word(self) -> dict[str, str]:
        return {normalise(word): value for value in self.values for word in self.words(value)}


class Domain(BaseModel):
    """Attributes are in the order in which a description names them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(pattern=r"^\w[\w.-]*$")
    attributes: dict[Phrase, Attribute] = {}
    features: int = Field(default=0, ge=0)
    """The length of each object's `features` vector, where objects have one."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if reserved := RESERVED_KEYS & {name.casefold() for name in self.attributes}:
            raise ValueError(f"{min(reserved)!r} cannot name an attribute: every object may have that key")
        if sum(attribute.noun for attribute in self.attributes.values()) > 1:
            raise ValueError("only one attribute can have noun = true")
        return self

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """Read a TOML file, or a shipped domain by its name."""
        shipped = {path.stem: path for path in SHIPPED_DOMAINS.glob("*.toml")}
        path = shipped.get(str(source), Path(source))
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            domain = cls.model_validate(
                {"name": normalise(path.stem).replace(" ", "-")} | table
            )._with_a_noun()
            if not domain.attributes and not domain.features:
                raise ValueError("a domain needs at least one [attributes.NAME] table")
            domain.check_words_are_distinct()
        except ValidationError as error:
            raise SetupError(f"{path}: {first_problem(error)}") from None
        except UnicodeDecodeError:
            raise SetupError(f"{path}: not UTF-8 text; save it as UTF-8") from None
        except (OSError, ValueError) as error:
            raise SetupError(f"{path}: {error}") from None
        return domain

    def _with_a_noun(self) -> Self:
        """Without one, a model would learn "the cup thing" and not "the cup"."""
        if any("noun" in attribute.model_fields_set for attribute in self.attributes.values()):
            return self
        names = {normalise(name): name for name in self.attributes}
        for name in (names[usual] for usual in USUAL_NOUNS if usual in names):
            marked = {name: self.attributes[name].model_copy(update={"noun": True})}
            return self.model_copy(update={"attributes": self.attributes | marked})
        return self

    def check_words_are_distinct(self) -> None:
        """A generated description must have one reading, so no word may mean two values."""
        meanings: dict[str, str] = {}
        for name, value in self.values:
            meaning = f"{name} = {value}"
            for word in self.attributes[name].words(value):
                if meanings.setdefault(normalise(word), meaning) != meaning:
                    raise ValueError(f"{word!r} means both {meanings[normalise(word)]} and {meaning}")

    @cached_property
    def values(self) -> tuple[tuple[str, str], ...]:
        """Every (attribute, value), in the order of an encoded object's columns."""
        return tuple((name, value) for name, entry in self.attributes.items() for value in entry.values)

    @cached_property
    def columns(self) -> dict[tuple[str, str], int]:
        return {pair: column for column, pair in enumerate(self.values)}

    @cached_property
    def noun(self) -> str | None:
        """The attribute that says what an object is."""
        return next((name for name, attribute in self.attributes.items() if attribute.noun), None)

    @cached_property
    def attribute_by_word(self) -> dict[str, str]:
        synonyms = {
            normalise(word): name for name, entry in self.attributes.items() for word in entry.synonyms
        }
        return synonyms | {normalise(name): name for name in self.attributes}
