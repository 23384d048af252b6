"""A logged stream event, as far as it changes the words."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from deixis.models.resolver.history import History

Confidence = Annotated[float, Field(ge=0, le=1)] | None


class HeardWord(BaseModel):
    word: str
    confidence: Confidence = None


class Event(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["insert", "revoke", "commit", "hypothesis", "end"]
    id: str | None = None
    word: str | None = None
    confidence: Confidence = None
    words: list[HeardWord] | None = None
    text: str | None = None
    final: bool = False

    def apply(self, history: History[Any]) -> None:
        match self:
            case Event(type="insert", id=str(id), word=str(word)):
                history.insert(id, word, self.confidence)
            case Event(type="revoke", id=str(id)):
                history.revoke(id)
            case Event(type="commit", id=str(id)):
                history.commit(id, self.confidence)
            case Event(type="hypothesis", words=list(words)):
                heard = [(w.word, self.confidence if w.confidence is None else w.confidence) for w in words]
                history.hypothesis(heard, self.final)
            case Event(type="hypothesis", text=str(text)):
                history.hypothesis([(word, self.confidence) for word in text.split()], self.final)
            case Event(type="end"):
                pass
            case _:
                needs = {"insert": '"id" and "word"', "hypothesis": '"words" or "text"'}.get(
                    self.type, '"id"'
                )
                raise ValueError(f"{self.type} needs {needs}")
