"""Lets an evaluator that pins an old version of its metric read values as that version did."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
Replacements = Mapping[Callable[..., Any], Callable[..., Any]]

_replacements: ContextVar[Replacements | None] = ContextVar("replacements", default=None)


def corrected(function: Callable[P, R]) -> Callable[P, R]:
    """Marks a function that `version_1.py` replaces with what version 1 did."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        old = _replacements.get()
        result: R = (old[call] if old else function)(*arguments, **keywords)
        return result

    return call


@contextmanager
def replacing(replacements: Replacements) -> Iterator[None]:
    token = _replacements.set(replacements)
    try:
        yield
    finally:
        _replacements.reset(token)
