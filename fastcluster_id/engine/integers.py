"""The dtypes of the integer arrays that kernels accept.

Numba would compile for any, and the primitives would then misread it. An integer array is int64,
unless the annotation of its parameter or NamedTuple field lists others, as those below do.
"""

import inspect
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numba.core import types

#: Cluster numbers.
Labels = Annotated[np.ndarray, types.int32]
#: Cluster numbers, or floats.
Values = Annotated[np.ndarray, types.int32]
#: The bits of floats.
Words = Annotated[np.ndarray, types.uint32, types.uint64]
#: Eight flags to an entry.
Bytes = Annotated[np.ndarray, types.uint8]
#: Arguments that are only handed on, to a stage that checks them.
Forwarded = Annotated[tuple[Any, ...], *types.integer_domain]


def check_integers(owner: Any, kinds: Sequence[Any]) -> None:
    """Refuse the types of a function's arguments, or a NamedTuple's fields, unless as declared."""
    for parameter, kind in zip(inspect.signature(owner).parameters.values(), kinds, strict=True):
        allowed = getattr(parameter.annotation, "__metadata__", (types.int64,))
        _check(kind, allowed, f"{parameter.name} of {owner.__name__}")


def _check(kind: Any, allowed: Sequence[Any], name: str) -> None:
    if isinstance(kind, types.BaseNamedTuple):
        check_integers(kind.instance_class, kind.types)
    elif isinstance(kind, types.BaseTuple):
        for item in kind.types:
            _check(item, allowed, name)
    elif isinstance(kind, types.Array) and kind.dtype in types.integer_domain - set(allowed):
        raise TypeError(f"{name} must hold {' or '.join(map(str, allowed))}, not {kind.dtype}")
