"""A fit as pandas frames, with the user's own names and units. Needs the extra `tables`.

Write one to a file with pandas' `to_csv`, `to_excel` or `to_latex`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from . import inputs, reporting
from .extras import needs
from .helptext import document as _document
from .matching import aligned
from .reporting import NOISE, Column
from .summary import column_name

with needs("fastcluster_id.tables", "pandas", "tables"):
    import pandas as pd

__all__ = ["centers", "members", "profiles"]

_STATISTICS = "mean", "median", "std", "min", "max", "sum", "count"
_SINGULARS = {"memberships": "membership", "typicalities": "typicality"}
_BLOCK_ENTRIES = 2**22


def centers(result: Any) -> pd.DataFrame:
    """List each cluster's centre under the table's own columns.

    Numbers are in their units, and a category has its commonest level. Where centres are rows that
    have names, "center" gives those.

    result : Result
        What a fit with centres returned.
    >>> fc.tables.centers(fc.kmeans([0, 1, 8, 9], 2, scale="range").named(1))["x0"].to_dict()
    {1: 0.5, 2: 8.5}
    """
    what = "the result of a fit with centres; for a hierarchical one, use tables.profiles"
    reporting.require(result, "labels", "tables.centers", what)
    reporting.require(result, "centers", "tables.centers", what)
    fields, clusters = reporting.fields_of(result), _clusters(result, np.arange(result.n_clusters))
    if fields.get("metric") == "precomputed":
        raise ValueError("A fit of precomputed distances has no columns. Use tables.profiles")
    ours, rows = {}, fields.get("row_index")
    if "center_indices" in fields and rows is not None:
        names = rows.index if rows.names is None else rows.names
        if rows.names is not None or names.dtype.kind not in "iu":
            ours["center"] = list(names[result.center_indices])
    encoding = fields.get("preparation") or inputs.Preparation.unscaled_for(
        result.feature_names, result.centers.shape[1]
    )
    theirs = [(source.name, values) for source, values in encoding.decoded(result.centers)]
    return _frame([*ours.items(), *_apart(theirs, ours)], pd.Index(clusters, name="cluster"))


def members(X: Any, result: Any) -> pd.DataFrame:
    """List each row's cluster and memberships, under the index of `X`.

    The columns are "cluster", then whichever of these the result has: "membership" in that cluster,
    "membership_0" and so on, "typicality_0" and so on, "noise_membership", and "is_center" where
    centres are rows. If no index tells the rows apart by name, the text columns of `X` come first.
    Clusters go by the names that `named` gave them.

    X : data frame or array_like with n rows
        Any table with the fitted rows, matched by their names or index, or else in their order.
    result : Result
        What any fit returned.
    >>> fc.tables.members([0, 1, 8, 9], fc.kmeans([0, 1, 8, 9], 2))["cluster"].tolist()
    [0, 0, 1, 1]
    """
    columns, index, labels, result = _read(X, result, "members")
    names = reporting.names_of(result)
    rows, fields = np.arange(len(labels)), reporting.fields_of(result)
    ours: dict[str, Any] = {"cluster": _clusters(result, labels)}
    if (own := reporting.own_memberships(result, rows, labels)) is not None:
        ours["membership"] = own
    for name, singular in _SINGULARS.items():
        if (matrix := fields.get(name)) is not None:
            ours |= {
                f"{singular}_{names[j]}": values for j, values in enumerate(np.asarray(matrix).T)
            }
    if (noise := reporting.noise_memberships(result)) is not None:
        ours["noise_membership"] = noise
    if "center_indices" in fields:
        ours["is_center"] = np.isin(rows, fields["center_indices"])
    texts = [(column.header, _text(column)) for column in _naming(columns, index)]
    return _frame([*_apart(texts, ours), *ours.items()], index)


def profiles(X: Any, result: Any, statistic: str = "mean") -> pd.DataFrame:
    """Describe each cluster by its "size", its "share" of the rows, and each column of `X`.

    Each row counts once, in the cluster of its label, and missing values are passed over: the
    last columns, such as "income (n)", count the values of those that have any. A column
    of text or categories gives its commonest value, and one that names the rows is left out. Where
    centres are rows, "center" names them. Rows that are in no cluster come last, as cluster -1.

    X : data frame or array_like with n rows
        Any table with the fitted rows, matched by their names or index, or else in their order.
    result : Result
        What any fit returned.
    statistic : {"mean", "median", "std", "min", "max", "sum", "count"}
        What to give of a numeric column. "std" divides by n - 1.
    >>> fc.tables.profiles([0, 1, 8, 9], fc.kmeans([0, 1, 8, 9], 2))["x0"].tolist()
    [0.5, 8.5]
    """
    columns, index, labels, result = _read(X, result, "profiles")
    inputs.check_choice("statistic", statistic, _STATISTICS)
    present = np.array([*range(result.n_clusters), *[NOISE] * int(NOISE in labels)])
    clusters = pd.Index(_clusters(result, present), name="cluster")
    places = np.where(labels == NOISE, result.n_clusters, labels).astype(np.intp)
    groups = pd.Categorical.from_codes(places, present)
    sizes = np.bincount(places, minlength=len(clusters))
    ours: dict[str, Any] = {"size": sizes, "share": sizes / len(labels)}
    if (centers := reporting.fields_of(result).get("center_indices")) is not None:
        ours["center"] = [*_row_names(columns, index, centers), None][: len(clusters)]
    if inputs.is_sparse(X):
        values = _of_sparse(X, groups, sizes, statistic)
        names = [column_name(None, f) for f in range(X.shape[1])]
        return _frame([*ours.items()], clusters).join(pd.DataFrame(values, clusters, names))

    theirs, tallies, kinds = [], [], _kinds(result)
    for column in reporting.without_misread(columns):
        if (kind := kinds.get(str(column.header), "numbers")) in ("names", "empty"):
            continue
        if column.is_numeric and kind == "numbers":
            theirs.append((column.header, _summarize(column.values, groups, statistic)[:, 0]))
            if statistic != "count" and np.isnan(column.values[labels != NOISE]).any():
                counts = _summarize(column.values, groups, "count")[:, 0]
                tallies.append((f"{column.header} (n)", counts))
        elif (commonest := _commonest(column, places, len(clusters))) is not None:
            theirs.append((column.header, commonest))
    return _frame([*ours.items(), *_apart(theirs + tallies, ours)], clusters)


def _clusters(result: Any, labels: np.ndarray) -> Any:
    """Labels as what the clusters are called: numbers, of which -1 stays, or ordered categories."""
    *names, other = reporting.names_of(result)
    if not isinstance(names[0], str):
        return np.array([*names, NOISE], np.int64)[labels]
    names += [f"({other})" if other in names else other] * int(NOISE in labels)
    return pd.Categorical.from_codes(labels % len(names), names, ordered=True)


def _kinds(result: Any) -> dict[str, str]:
    """What the fit took each named column for."""
    preparation: Any = reporting.fields_of(result).get("preparation")
    is_named = preparation and preparation.roles and preparation.columns
    return {source.name: source.role.kind for source in preparation.sources} if is_named else {}


def _read(X: Any, result: Any, name: str) -> tuple[list[Column], pd.Index, np.ndarray, Any]:
    """The columns and index of `X`, and the labels and the result in the order of its rows."""
    reporting.require(result, "labels", f"tables.{name}", "X and then the result of a fit")
    columns = [] if inputs.is_sparse(X) else reporting.read_columns(X)
    result = aligned(result, X)
    labels = reporting.fitted_labels(result, len(columns[0].values) if columns else X.shape[0])
    index = inputs.row_index(X)
    return columns, pd.RangeIndex(len(labels)) if index is None else index.copy(), labels, result


def _text(column: Column) -> Any:
    """As an array that pandas takes by position, in its own dtype if it came from pandas."""
    values = column.values
    return values.array if isinstance(values, pd.Series) else np.asarray(values)


def _naming(columns: list[Column], index: pd.Index) -> list[Column]:
    """The columns that must name the rows, because the index does not."""
    texts = [c for c in columns if not (c.is_numeric or reporting.decimal_as_text(c))]
    is_numbering = index.name is None and pd.api.types.is_integer_dtype(index)
    return texts if texts and (is_numbering or not index.is_unique) else []


def _row_names(columns: list[Column], index: pd.Index, rows: np.ndarray) -> list[Any]:
    for column in _naming(columns, index):
        if _factorize(column) is None:
            return list(_text(column)[rows])
    return list(index[rows])


def _factorize(column: Column) -> tuple[np.ndarray, Any] | None:
    """Codes and categories, or None if the values mostly differ, as names do."""
    try:
        codes, categories = pd.Series(_text(column)).factorize()
    except (TypeError, ValueError, NotImplementedError):  # lists and the like
        return None
    return None if len(categories) > 0.75 * len(codes) else (codes, categories)


def _commonest(column: Column, places: np.ndarray, k: int) -> np.ndarray | None:
    """Of equally common values, the one that comes first in the table."""
    if (factors := _factorize(column)) is None:
        return None
    codes, categories = factors
    commonest = np.full(k, None)
    pairs, counts = np.unique((codes * k + places)[codes >= 0], return_counts=True)
    ranked = pairs[np.argsort(-counts, kind="stable")]
    present, firsts = np.unique(ranked % k, return_index=True)
    commonest[present] = list(categories[ranked[firsts] // k])
    return commonest


def _summarize(values: np.ndarray, groups: pd.Categorical, statistic: str) -> np.ndarray:
    grouped = pd.DataFrame(values, dtype=np.float64).groupby(groups, observed=False)
    return (grouped.sum(min_count=1) if statistic == "sum" else grouped.agg(statistic)).to_numpy()


def _of_sparse(X: Any, groups: pd.Categorical, sizes: np.ndarray, statistic: str) -> np.ndarray:
    if statistic in ("mean", "sum") and not np.isnan((X := X.tocsr()).data).any():
        sums = np.array([X.T @ (groups.codes == j).astype(float) for j in range(len(sizes))])
        return sums / np.where(sizes, sizes if statistic == "mean" else 1, np.nan)[:, None]
    X, step = X.tocsc(), max(1, _BLOCK_ENTRIES // X.shape[0])
    blocks = (X[:, first : first + step].toarray() for first in range(0, X.shape[1], step))
    return np.hstack([_summarize(block, groups, statistic) for block in blocks])


def _apart(theirs: list[tuple[Any, Any]], ours: dict[str, Any]) -> list[tuple[Any, Any]]:
    """The user's columns, with a mark on any that has the name of one of ours."""
    return [(f"{name} (X)" if name in ours else name, values) for name, values in theirs]


def _frame(columns: list[tuple[Any, Any]], index: pd.Index) -> pd.DataFrame:
    """From pairs, since the user's names can repeat."""
    frame = pd.DataFrame({f: values for f, (_, values) in enumerate(columns)}, copy=True)
    frame.index, frame.columns = index, pd.Index([name for name, _ in columns], tupleize_cols=False)
    return frame


_document(globals()[name] for name in __all__)
