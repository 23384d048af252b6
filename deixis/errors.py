"""What the clients raise."""

from pydantic import ValidationError

from deixis.schemas import ErrorReply

PASSING_STATUSES = (408, 429, 502, 503, 504)
PASSING_CODES = ("overloaded", "shutting_down", "store_unavailable", "too_many_streams")


class DeixisError(Exception):
    pass


class UnreachableError(DeixisError):
    """No reply came, so the call may or may not have taken effect."""


class RefusedError(DeixisError):
    """The server said no. `status` is None for an error frame."""

    def __init__(self, code: str, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(code, message, status)
        self.code, self.message, self.status, self.retry_after = code, message, status, retry_after

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @property
    def may_pass(self) -> bool:
        """Whether the same call could succeed in a moment."""
        return self.status in PASSING_STATUSES or self.code in PASSING_CODES


def http_refusal(status: int, body: bytes, retry_after: str) -> RefusedError:
    pause = float(retry_after) if retry_after.isdecimal() else 0
    try:
        problem = ErrorReply.model_validate_json(body).error
    except ValidationError:
        message = f"HTTP {status} came from a proxy or another server; check the URL and its path prefix"
        return RefusedError(f"http_{status}", message, status, pause)
    return RefusedError(problem.code, problem.message, status, pause)
