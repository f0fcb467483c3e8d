"""The package's own warnings and errors."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType


class ConvergenceWarning(UserWarning):
    """A run with `tol > 0` reached `max_iter` first."""


class CoincidentCentersWarning(UserWarning):
    """Some centres have merged or have no rows, so there are fewer clusters than were asked for."""


class AdaptedDefaultWarning(UserWarning):
    """The textbook's value of an argument gave no useful answer, so "auto" chose another."""


class LoweredFuzzifierWarning(AdaptedDefaultWarning):
    """Clusters were lost at m = 2, so `m="auto"` chose a lower m."""


class FillValueWarning(UserWarning):
    """A column has a value such as -999, far from its others, which may stand for a missing one."""


class NoGroupsWarning(UserWarning):
    """The rows fall into clusters no better than rows that are spread evenly do."""


class UndefinedIndexError(ValueError):
    """A validity index has no value for this input, such as a single cluster."""


class TooFewDistinctRowsError(ValueError):
    """More clusters were asked for than there are distinct rows."""

    n_distinct: int


_held: ContextVar[list[tuple[str, type[Warning]]] | None] = ContextVar("held", default=None)


@contextmanager
def held_warnings() -> Iterator[list[tuple[str, type[Warning]]]]:
    """Collect the package's warnings. `warnings.catch_warnings` would affect other threads."""
    held: list[tuple[str, type[Warning]]] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def warn(message: str, category: type[Warning]) -> None:
    """Warn from the user's own line, however deep in the package the cause is."""
    if (held := _held.get()) is not None:
        held.append((message, category))
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
