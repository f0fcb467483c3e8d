"""Checks of the arguments that are not arrays. Each error gives the rule and the value."""

import functools
import inspect
import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np

from ..passes.rows import Metric

_MINKOWSKI_P = {"euclidean": 2.0, "manhattan": 1.0, "cityblock": 1.0, "chebyshev": math.inf}
_ANGULAR = ("cosine", "correlation")
#: The further metrics of the methods that need no means.
BETWEEN_ROWS = ("sqeuclidean", "gower", "precomputed")
_ABSENT = {
    "nan_policy": "it cannot omit missing values. Drop such rows, or fill them in as "
    "fc.fcm(X, k, nan_policy='omit').fill(X) does",
    "metric": "it has a distance of its own. For another, use fcm or fuzzy_kmedoids",
    "scale": "it scales each column by its range itself. For other ranges, pass bounds",
}

Function = TypeVar("Function", bound=Callable[..., Any])


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
) -> float:
    """A finite number within the given limits."""
    if (
        isinstance(value, (float, int, Real))
        and not isinstance(value, bool)
        and math.isfinite(value)
        and (above is None or float(value) > above)
        and (at_least is None or float(value) >= at_least)
        and (at_most is None or float(value) <= at_most)
    ):
        return float(value)
    limits = {"greater than": above, "at least": at_least, "at most": at_most}
    rule = " and ".join(
        f"{words} {limit:g}" for words, limit in limits.items() if limit is not None
    )
    raise ValueError(f"{name} must be a finite number{rule and ', ' + rule}; got {value!r}")


def check_count(name: str, value: Any, at_least: int = 1) -> int:
    if (
        isinstance(value, (int, Integral))
        and not isinstance(value, bool)
        and int(value) >= at_least
    ):
        return int(value)
    raise ValueError(f"{name} must be an integer, at least {at_least}; got {value!r}")


def check_flag(name: str, value: Any) -> bool:
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    raise ValueError(f"{name} must be True or False; got {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def check_metric(metric: Any, p: Any, also: tuple[str, ...] = ()) -> Metric:
    """The names in `also` are allowed too, and all but "gower" give the Euclidean metric."""
    if str(metric) == "gower" and "gower" not in also:
        raise ValueError(
            "metric='gower' has no means, so it goes with kmedoids, fuzzy_kmedoids and "
            "hierarchical. Here, pass scale='standard' and categorical='auto' in its place"
        )
    check_choice("metric", metric, (*_MINKOWSKI_P, "minkowski", *_ANGULAR, *also))
    if metric == "minkowski":
        infinite = isinstance(p, Real) and p == math.inf
        return Metric(math.inf if infinite else check_number("p", p, at_least=1))
    if p is not None:
        raise ValueError(f"p goes with metric='minkowski' only; got p={p!r} with {metric!r}")
    if metric == "gower":
        return Metric(1.0, is_capped=True)
    angles = {"cosine": metric in _ANGULAR, "centers_rows": metric == "correlation"}
    return Metric(_MINKOWSKI_P.get(metric, 2.0), **angles)


def check_random_state(random_state: Any) -> Any:
    """Something that `numpy.random.default_rng` takes. Only a start that needs one builds it."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(2**31, size=4)
    if isinstance(random_state, Integral) and not isinstance(random_state, bool):
        return check_count("random_state", random_state, 0)
    raise ValueError(
        f"random_state must be an integer, a NumPy Generator or RandomState, or None; "
        f"got {random_state!r}"
    )


def check_variant(variant: Any) -> str:
    """The year may be given as a number."""
    year = str(variant) if isinstance(variant, Integral) else variant
    return check_choice("variant", year, ("1993", "1996"))


def explains_absent(function: Function) -> Function:
    """For a fit that lacks some of its siblings' arguments: say why, and what to do instead."""
    own = inspect.signature(function).parameters

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        for name in sorted(keywords.keys() & _ABSENT.keys() - own.keys()):
            raise TypeError(f"{function.__name__} has no argument {name}, since {_ABSENT[name]}")
        return function(*arguments, **keywords)

    return cast(Function, call)
