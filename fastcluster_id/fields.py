"""How a result declares its fields, and the checks that follow from that.

Kernels check no bounds, so arrays that disagree must never get into a result.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from . import inputs

_KINDS = {float: "biuf", int: "iu", bool: "b", str: "U"}


class Field(NamedTuple):
    type: type
    #: A letter stands for one size throughout a result: n rows, k clusters or d columns.
    shape: tuple[str | int, ...]
    #: Whether it can be None.
    optional: bool
    #: Whether one number can stand for the whole array.
    or_scalar: bool
    #: How the summary's first line gives it, if at all.
    shown: str
    #: Limits for `inputs.check_number`, `unchecked`, or `gaps`. For integers, `index_of` an axis,
    #: and for a record, the axis that its length runs `along`.
    limits: dict[str, Any]


def declare(
    type: type,
    *shape: str | int,
    default: Any = dataclasses.MISSING,
    optional: bool = False,
    or_scalar: bool = False,
    shown: str = "",
    **limits: Any,
) -> Any:
    """A dataclass field. One that an earlier release lacks needs a `default`."""
    described = Field(type, shape, optional or default is None, or_scalar, shown, limits)
    return dataclasses.field(default=default, metadata={"described": described})


def described(result: Any) -> dict[str, Field]:
    """The declared fields of a result, or of a class of them."""
    fields = dataclasses.fields(result)
    return {field.name: field.metadata["described"] for field in fields if field.metadata}


def along(result: Any, axis: str) -> list[str]:
    """The fields that have an entry for each row ("n") or cluster ("k") first."""
    return [name for name, field in described(result).items() if field.shape[:1] == (axis,)]


def matrices(result: Any) -> list[str]:
    """The fields that have an entry for each row and cluster, such as the memberships."""
    return [name for name, field in described(result).items() if field.shape == ("n", "k")]


def is_record(field: Field) -> bool:
    """Whether it holds an object that is saved as several arrays."""
    return hasattr(field.type, "from_arrays")


def check_fields(result: Any) -> None:
    """Refuse fields that disagree, and give the others their usual form."""
    fields, values = described(result), vars(result)
    sizes: dict[Any, int] = {}
    for name, field in fields.items():
        if (value := getattr(result, name)) is None:
            if not field.optional:
                raise ValueError(f"{name} is missing")
        elif is_record(field):
            if not isinstance(value, field.type):
                raise ValueError(f"{name} must be a {field.type.__name__}; got {value!r}")
            _check_shape(name, (field.limits["along"],), (len(value),), sizes)  # type: ignore[arg-type]
        elif inputs.is_dask(value):  # its length may be unknown
            _check_shape(name, field.shape[1:], value.shape[1:], sizes)
        elif type(value) is not field.type or field.shape:
            values[name] = _converted(name, field, value, sizes)
    for name, field in fields.items():
        if field.type in (int, float) and (value := getattr(result, name)) is not None:
            _check_values(name, field, value, sizes)


def _converted(name: str, field: Field, value: Any, sizes: dict[Any, int]) -> Any:
    is_names = field.type is str and field.shape and type(value) is tuple
    if is_names and all(type(text) is str for text in value):
        _check_shape(name, field.shape, (len(value),), sizes)
        return value
    array = np.asarray(value)
    if array.dtype.kind not in _KINDS[field.type] or np.ma.is_masked(value):
        raise ValueError(f"{name} must hold {field.type.__name__} values; got {array.dtype}")
    if not array.ndim and (field.or_scalar or not field.shape):
        return field.type(array.item())
    _check_shape(name, field.shape, array.shape, sizes)
    if field.type is str:
        return tuple(array.tolist())
    is_usual = array.dtype.kind == "i" if field.type is int else array.dtype.char in "fd"
    usual = np.int64 if field.type is int else np.float64
    return np.asarray(array, array.dtype if is_usual and array.dtype.isnative else usual, order="C")


def _check_shape(name: str, axes: tuple[Any, ...], shape: Any, sizes: dict[Any, int]) -> None:
    wanted = tuple(sizes.get(axis, axis) for axis in axes)
    if len(shape) == len(axes):
        pairs = zip(axes, shape, strict=True)
        if all(size == (sizes.setdefault(a, size) if type(a) is str else a) for a, size in pairs):
            if 0 in shape and set(axes) & set("nkdt"):
                raise ValueError(f"{name} is empty")
            return
    raise ValueError(
        f"{name} must have shape ({', '.join(map(str, wanted))}) to go with the result's other "
        f"fields; got {shape}"
    )


def _check_values(name: str, field: Field, value: Any, sizes: dict[Any, int]) -> None:
    # Nothing is computed from the large matrices without a check, and a scan would slow every fit.
    if inputs.is_dask(value) or (len(field.shape) > 1 and field.shape[0] == "n"):
        return
    is_array, limits = isinstance(value, np.ndarray), dict(field.limits)
    if limits.pop("gaps", False):
        value = value[value == value]
    if is_array and not value.size:
        return
    lowest, highest = (value.min().item(), value.max().item()) if is_array else (value, value)
    if field.type is int:
        least, end = limits.get("at_least", 0), sizes.get(limits.get("index_of"), np.inf)
        if not least <= lowest <= highest < end:
            raise ValueError(f"{name} is out of range, with values from {lowest} to {highest}")
    elif not field.limits.get("unchecked"):
        for extreme in lowest, highest:
            inputs.check_number(name, extreme, **limits)
