"""Reading a recogniser's message in whatever form it comes."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, model_validator
from pydantic.alias_generators import to_camel, to_pascal


class Message(BaseModel):
    """The fields that an adapter needs, from JSON text, a dict or an SDK's object, in any of their cases."""

    @classmethod
    def read(cls, message: object) -> Self:
        if isinstance(message, str | bytes):
            return cls.model_validate_json(message)
        return cls.model_validate(message)

    @model_validator(mode="before")
    @classmethod
    def _pick_fields(cls, message: Any) -> Any:
        """Pydantic's `from_attributes` refuses protobuf's objects, and SDKs give None for an unset field."""
        if isinstance(message, Sequence | int | float | None):
            return message
        fields = {}
        for name in cls.model_fields:
            for key in (to_pascal(name), to_camel(name), name):
                value = message.get(key) if isinstance(message, Mapping) else getattr(message, key, None)
                if value is not None:
                    fields[name] = value
        return fields
