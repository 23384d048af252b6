"""How the service says no: a code for programs, a message for people, and over HTTP a status."""

from deixis.models.errors import InputError

STATUS = {
    "bad_json": 400,
    "bad_form": 400,
    "unauthorized": 401,
    "forbidden_origin": 403,
    "forbidden_host": 403,
    "not_found": 404,
    "unknown_dialog": 404,
    "unknown_turn": 404,
    "request_timeout": 408,
    "not_last_turn": 409,
    "model_unavailable": 409,
    "dialog_expired": 410,
    "too_large": 413,
    "image_too_large": 413,
    "dialog_too_large": 413,
    "overloaded": 429,
    "too_many_dialogs": 429,
    "headers_too_large": 431,
    "internal_error": 500,
    "store_unavailable": 503,
    "shutting_down": 503,
}
"""Every other code is 422."""


class Refusal(InputError):  # noqa: N818
    """A request that the service turns down, as a model turns down input. Nothing has changed."""


def status_of(error: InputError) -> int:
    return STATUS.get(error.code, 422)


def internal_error() -> Refusal:
    return Refusal("internal_error", "the server failed; its log has the cause")
