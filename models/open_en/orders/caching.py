"""A stream asks the same of its scene after each word."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import ref

Function = TypeVar("Function", bound=Callable[..., Any])


def weakly_cached(size: int) -> Callable[[Function], Function]:
    """An LRU cache that does not keep its first argument alive. Results are shared, so never change one."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(size)(lambda first, *rest: function(first(), *rest))
        return cast(Function, lambda first, *rest: cached(ref(first), *rest))

    return decorate
