"""One column as numbers, or an error that names the likely cure. Text is never converted."""

import re
from contextvars import ContextVar
from numbers import Complex, Number, Real
from typing import Any

import numpy as np

_NUMBER_LIKE = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*", re.ASCII)
_COMMA_GROUPED = re.compile(r"\s*[-+]?\d{1,3}(,\d{3})*(\.\d+)?\s*")
_POINT_GROUPED = re.compile(r"\s*[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?\s*")
_DATE_LIKE = re.compile(r"\s*(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?)([ T].*)?")
# Digits among signs and spaces, with a currency before them or a short unit after.
_DECORATED = re.compile(r"\W*((Rp|IDR|USD|EUR)\W*)?\d[\d\W]*[^\W\d]{0,3}\W*")
_MISSING_TYPES = ("NoneType", "NAType", "MaskedConstant")
_ENCODING = "pass categorical='auto' to the fit, or list the column in categorical=[...]"
_DATE_CURE = "Drop it, or convert it to a number, such as days since a fixed date"

#: While a chunk of a longer table is read, the number of its first row there.
first_row: ContextVar[int] = ContextVar("first_row", default=0)


def numbered(row: Any) -> int:
    """A row's number for a message."""
    return first_row.get() + int(row)


def numeric_column(column: Any, where: str) -> np.ndarray:
    """Missing values become NaN, which the check of values then reports with their row.

    `column` is an array, or one of `Frame.columns`.
    """
    if column is None:
        raise TypeError(
            f"Only numbers can be clustered, but {where} is categorical. Drop it, or {_ENCODING}"
        )
    values = np.asarray(column) if isinstance(column, np.ndarray) else column.to_numpy()
    if values.ndim > 1:
        raise TypeError(
            f"Only numbers can be clustered, but {where} holds arrays. Give each number a column "
            f"of its own"
        )
    if isinstance(column, np.ndarray) and np.any(mask := getattr(column, "mask", False)):
        values = np.where(mask, np.array(None), values.astype(object))
    if values.dtype.kind in "biuf":
        return values
    kinds = set(map(type, values)) if values.dtype.kind == "O" else {values.dtype.type}
    wrong = [kind for kind in kinds if not _is_number(kind) and kind.__name__ not in _MISSING_TYPES]
    if not wrong:
        numbers = {kind for kind in kinds if _is_number(kind)}
        return np.array([value if type(value) in numbers else np.nan for value in values], float)
    if any(issubclass(kind, (str, bytes)) for kind in wrong):
        raise TypeError(f"Only numbers can be clustered, but {where} {_text_fault(values)}")
    if any(issubclass(kind, Complex) and kind is not np.timedelta64 for kind in wrong):
        raise TypeError(
            f"Only real numbers can be clustered, but {where} is complex. Pass its real and "
            f"imaginary parts as two columns"
        )
    if any(re.search("date|time|period", kind.__name__.lower()) for kind in wrong):
        raise TypeError(
            f"Only numbers can be clustered, but {where} holds dates or times. {_DATE_CURE}"
        )
    raise TypeError(
        f"Only numbers can be clustered, but {where} holds {wrong[0].__name__} objects. Drop it, "
        f"or give each number a column of its own"
    )


def _is_number(kind: type) -> bool:
    """Decimal is a Number but not a Real, and NumPy counts its time spans as integers."""
    is_complex = issubclass(kind, Complex) and not issubclass(kind, Real)
    return issubclass(kind, (Number, np.bool_)) and not is_complex and kind is not np.timedelta64


def is_missing(value: Any) -> bool:
    return type(value).__name__ in _MISSING_TYPES or bool(value != value)


def is_number_text(text: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(text))


def quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _text_fault(values: np.ndarray) -> str:
    texts = {
        row: value.decode("latin-1") if isinstance(value, bytes) else str(value)
        for row, value in enumerate(values)
        if isinstance(value, (str, bytes))
    }
    if _DATE_LIKE.fullmatch(first := next(iter(texts.values()))):
        return f"holds dates as text, such as {quoted(first)}. {_DATE_CURE}"
    words = {row: text for row, text in texts.items() if not is_number_text(text)}
    if not words:
        return _decimal_mark_fault(list(texts.values()))
    place, word = next(iter(words.items()))
    row = numbered(place)
    if _DECORATED.fullmatch(word):
        return (
            f"holds text such as {quoted(word)}, in row {row}. If it is a quantity, remove its "
            f"units and spaces, write it in plain digits and signs, and convert it with "
            f"astype(float); otherwise drop the column"
        )
    numbers = len(texts) - len(words) + sum(_is_number(type(v)) and v == v for v in values)
    if len(words) > numbers:
        return (
            f"holds text such as {quoted(word)}. Drop it, or make it the index. If it holds "
            f"categories or names, {_ENCODING}"
        )
    heading = max(words) < 5 and ". If it is a heading or a unit, pass over that line with skiprows"
    return (
        f"holds the text {quoted(word)} in row {row}, among numbers. Correct it, or if it marks a "
        f"missing value, read the file with na_values=[{word!r}], and pass nan_policy='omit'"
        f"{heading or ''}"
    )


def _decimal_mark_fault(texts: list[str]) -> str:
    """thousands='.' is never advised: it acts on every column, and reads 8.97 as 897."""
    comma = next((text for text in texts if "," in text), None)
    dotted = [text for text in texts if "." in text]
    point = next((text for text in dotted if not _POINT_GROUPED.fullmatch(text)), None)
    ungroup = ".str.replace('.', '', regex=False)"
    to_points = ".str.replace(',', '.').astype(float)"
    if comma is None:
        if dotted and point is None:
            return (
                f"holds numbers as text, such as {dotted[0]!r}. If the point groups thousands, "
                f"convert the column with {ungroup}.astype(float), and otherwise with astype(float)"
            )
        return f"holds numbers as text, such as {texts[0]!r}. Convert it with astype(float)"
    if all(_COMMA_GROUPED.fullmatch(text) for text in texts):
        return (
            f"holds text such as {comma!r}. Read the file with thousands=',' if the comma groups "
            f"thousands, or with decimal=',' if it is the decimal mark"
        )
    if point is not None:
        return (
            f"holds text with both decimal commas and decimal points, such as {comma!r} and "
            f"{point!r}. decimal=',' cannot read that, and thousands='.' would misread it; convert "
            f"the column with .astype(str){to_points}"
        )
    if dotted:
        return (
            f"holds text with decimal commas and with points, such as {comma!r} and {dotted[0]!r}. "
            f"Convert the column with {to_points}, after {ungroup} if the point groups thousands"
        )
    return f"holds text with decimal commas, such as {comma!r}. Read the file with decimal=','"
