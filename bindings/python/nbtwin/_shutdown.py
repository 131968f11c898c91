"""Extends the compiled module's care for daemon threads at exit to Python functions."""

from collections.abc import Callable
from functools import WRAPPER_ASSIGNMENTS, wraps
from typing import Any, TypeVar, cast

from . import _core

Function = TypeVar("Function", bound=Callable[..., Any])


def exit_guard(function: Function) -> Function:
    """For a function that calls PyTorch, which aborts if Python shuts down meanwhile."""

    @wraps(function, assigned=(*WRAPPER_ASSIGNMENTS, "__kwdefaults__"))
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        return _core.call_guarded(function, arguments, keywords)

    return cast(Function, guarded)
