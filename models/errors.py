"""The two ways in which a user's input can be wrong."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # check_gpu runs without pydantic
    from pydantic import ValidationError


class InputError(ValueError):
    """A scene, image or text that a model cannot take. `code` goes on the wire."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class SetupError(Exception):
    """A file, bundle or device that a command cannot use. The message is the one line that it prints."""


def first_problem(error: "ValidationError") -> str:
    """The place and the cause of a validation error, in one line."""
    problem = error.errors()[0]
    cause = problem["msg"].removeprefix("Value error, ")
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {cause}" if place else cause
