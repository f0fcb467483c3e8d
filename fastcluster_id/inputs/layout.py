"""Signs that a table was read from its file with the wrong options, or with more than data."""

from typing import Any

import numpy as np

from ..exceptions import warn
from ..passes.rows import Rows
from .columns import is_number_text, quoted
from .frames import Frame

_FIRST_ROWS = 8
_SEPARATORS = ";\t|,"
_SCREENED_ROWS = 64
_ARROW_INDEX = "__index_level_0__"
#: The headings of row numbers that were saved with a table.
SAVED_NUMBERS = ("Unnamed: 0", "", _ARROW_INDEX)


def check_layout(frame: Frame, index: Any, name: str) -> None:
    headers = frame.headers
    if not headers and index is not None:
        _check_lone_index(index, name)
    if 0 in frame.data.shape:
        return
    if str(headers[0]) == "sep=":  # a line that Excel writes, which itself splits in two
        raise TypeError(
            f"Column 0 of {name} is headed 'sep=', so its file has lines above the headings. "
            f"Read it with skiprows=1"
        )
    if len(headers) == 1 and isinstance(headers[0], str):
        _check_lone_column(frame, index, name)
    elif isinstance(headers[0], str) and headers[0] in SAVED_NUMBERS[:2]:
        numbers = frame.columns()[0]
        if numbers is not None and _counts_up(numbers.to_numpy()):
            warn(
                f"Column 0 ({headers[0]!r}) of {name} looks like saved row numbers, and is being "
                f"used as data. Drop it, or read the file with index_col=0",
                UserWarning,
            )
    if _ARROW_INDEX in (texts := [*map(str, headers)]):
        warn(
            f"Column {texts.index(_ARROW_INDEX)} ({_ARROW_INDEX!r}) of {name} is the saved index "
            f"of a pandas frame, and is being used as data. Drop it",
            UserWarning,
        )


def _counts_up(numbers: np.ndarray) -> bool:
    whole = numbers.ndim == 1 and numbers.dtype.kind in "iu" and len(numbers) > 2
    return whole and bool((np.diff(numbers) > 0).all())


def _check_lone_index(index: Any, name: str) -> None:
    """With index_col=0, lines that were not split go whole into the index."""
    texts = [str(text) for text in (index.name, *index[:1])]
    for separator in _SEPARATORS:
        if all(separator in text for text in texts):
            raise TypeError(
                f"{name} has no columns, only the index {quoted(texts[0])}, so the file's columns "
                f"seem not to have been split. Read it with sep={separator!r}"
            )


def _check_lone_column(frame: Frame, index: Any, name: str) -> None:
    """pandas moves the fields that have no heading to the index, so what is left may be numeric.

    Under the heading "a;b", the line "1,5;2,7" gives the index (1, "5;2") and the value 7.
    """
    header, cells = frame.headers[0], frame.head(_FIRST_ROWS).ravel().tolist()
    keys = []
    if index is not None and not any(index.names):
        first = index[:_FIRST_ROWS]
        keys = [part for key in first for part in (key if isinstance(key, tuple) else [key])]
    where = f"column 0 ({quoted(header)})"
    for separator in _SEPARATORS:
        texts = (cell for cell in keys + cells if isinstance(cell, str) and separator in cell)
        if separator in header and any(not is_number_text(t) or t.count(",") > 1 for t in texts):
            raise TypeError(
                f"{name} has only {where}, so the file's columns seem not to have been split. "
                f"Read it with sep={separator!r}"
            )
    # A title has one field, so the real headings land in the index and among the values.
    values = [cell for cell in cells if isinstance(cell, str)]
    if any(isinstance(key, str) for key in keys) and len(set(map(is_number_text, values))) == 2:
        raise TypeError(
            f"{name} has only {where}, which holds text, and the file's other columns seem to "
            f"have become the index. If there are lines above the headings, read it with skiprows"
        )


def check_totals(rows: Rows, columns: Any = True) -> None:
    """Warn of a first or last row that is the sum of the others in half of the columns or more.

    The others may be rates, and published totals are rounded. Only the marked `columns` count.
    """
    data, n, d = rows.data, len(rows), rows.n_columns if columns is True else columns.sum()
    if rows.is_sparse or not d:
        return
    while n and (np.isnan(data[n - 1]) | ~np.asarray(columns)).all():  # notes below the table
        data, n = data[:-1], n - 1
    if n < 4:
        return
    # A total dwarfs the rows that it sums, so a few of them spare ordinary data the whole sum.
    floor = np.fmax(np.abs(data[1 : min(n - 1, _SCREENED_ROWS)]), 0).sum(0, np.float64) / 2
    for row, others in ((n - 1, data[:-1]), (0, data[1:])):
        size = np.abs(data[row]) * columns
        if 2 * np.count_nonzero(size > floor) < d or (len(rows.weights) and not rows.weights[row]):
            continue
        summed = np.abs(others.sum(0, np.float64, where=others == others) - data[row]) < 1e-3 * size
        if 2 * summed.sum() < d:
            continue
        # A few small numbers add up by chance, as in 1, 2, 3, 4, 10.
        terms = np.count_nonzero(others, axis=0)[summed]
        if terms[terms >= 3].sum() >= 8:
            warn(
                f"Row {row} of X looks like the total of the other rows, and is being used as "
                f"data. Drop it",
                UserWarning,
            )
