"""Where the rows and centres of a fit lie on a page."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import inputs, reporting
from ..exceptions import held_warnings
from ..inputs.categories import MOST_INDICATORS
from ..passes.rows import Metric, Rows
from ..summary import column_name
from .projection import Plane, principal_plane, sparse_plane


class Scene(NamedTuple):
    #: The prepared rows, gaps and all, or None if the result cannot predict.
    table: inputs.Table | None
    #: These two have one column if `X` has, and otherwise two. A row without values has NaN.
    points: np.ndarray
    centers: np.ndarray
    #: From the clustered columns to those of `points`.
    directions: np.ndarray
    titles: list[str]


def read_scene(X: Any, result: Any) -> Scene:
    fields = reporting.fields_of(result)
    has_centers = "centers" in fields and fields.get("metric") != "precomputed"
    table = _read(X, result, has_centers)
    predicts, units = has_centers and hasattr(result, "predict"), inputs.encoding_of(table)
    if not predicts:
        reporting.fitted_labels(result, table.n_rows)

    # An angular fit sees directions only, and its centres are unit vectors.
    is_angular = has_centers and fields.get("metric") in ("cosine", "correlation")
    metric = inputs.check_metric(fields["metric"], None) if is_angular else Metric()
    values, centers = _without_gaps(table, result) if has_centers else (table.matrix(), None)
    if inputs.is_sparse(values) and (table.n_columns <= 2 or metric.centers_rows):
        values = values.toarray()
    if centers is not None:
        centers = _read_rows(centers, units, metric, "omit").take(slice(None))
    if inputs.is_sparse(values):
        points, plane = _place_sparse(values, is_angular)
    else:
        rows = _read_rows(values, units, metric, fields.get("nan_policy"), table.names)
        plane = (
            principal_plane(rows)
            if rows.n_columns > 2 or rows.n_columns > table.n_columns
            else None
        )
        points = rows.mark_empty(plane.place_rows(rows) if plane else rows.take(slice(None)))

    if plane:
        centers = None if centers is None else plane.place(centers)
        directions, shares = plane.directions, enumerate(plane.shares, 1)
        titles = [f"PC {i} ({share:.0%} of the variance)" for i, share in shares]
    else:
        directions, titles = np.eye(points.shape[1]), _axis_titles(X, table, result, has_centers)
        if not is_angular:  # axes in the user's units
            points, directions = units.unscaled(points), np.diag(units.divisors)
            centers = None if centers is None else units.unscaled(centers)
    if centers is None:
        centers = points[fields.get("center_indices", slice(0))]
    titles = [title + ", rows at unit length" * is_angular for title in titles]
    return Scene(table if predicts else None, points, centers, directions, titles)


def _read(X: Any, result: Any, has_centers: bool) -> inputs.Table:
    if has_centers:
        return reporting.prepared(result, X)
    if reporting.fields_of(result).get("preparation"):
        with suppress(ValueError), held_warnings():  # other coordinates will do too
            return reporting.prepared(result, X)
    return inputs.read_table(X)


def _without_gaps(table: inputs.Table, result: Any) -> tuple[Any, np.ndarray]:
    """The rows and centres in the clustered units. A medoid's gaps are filled as its row's are."""
    centers, units = np.array(result.centers, np.float64), inputs.encoding_of(table)
    if reporting.omits_gaps(result):
        with held_warnings():
            filled = result.fill(table)
            if np.isnan(centers).any():
                rows = table.unscaled().convert(0, table.n_rows)
                centers = result.fill(result._as_table(np.vstack([rows, centers])))[len(rows) :]
        table = units.attach(inputs.read_table(filled))
    return table.matrix(), units.scaled(centers) if units.changes_units else centers


def _read_rows(
    values: np.ndarray, units: inputs.Preparation, metric: Metric, policy: Any, names: Any = None
) -> Rows:
    """Codes have no order, so they become indicators, of which two levels are 1 apart."""
    if (is_code := units.features_of("codes")).any():
        columns, names = [values[:, ~is_code]], None
        for source in (s for s in units.clustered if s.role.kind == "codes"):
            codes, levels = values[:, source.features], source.role.levels[:MOST_INDICATORS]
            columns.append(((codes == np.arange(1, len(levels) + 1)) + 0 * codes) / np.sqrt(2))
        values = np.hstack(columns)
    table = replace(inputs.read_table(values), nan_policy=policy, names=names)
    return inputs.read_rows(table, metric)


def _axis_titles(X: Any, table: inputs.Table, result: Any, has_centers: bool) -> list[str]:
    names = table.names or (result.feature_names if has_centers else None)
    if not names and isinstance(name := getattr(X, "name", None), str):  # a series
        names = (name,) * table.n_columns
    return [column_name(names, f) for f in range(table.n_columns)]


def _place_sparse(matrix: Any, cosine: bool) -> tuple[np.ndarray, Plane | None]:
    if not np.isfinite(matrix.data).all():
        raise ValueError("X must be finite, or its gaps omitted by the fit; got NaN or infinity")
    if cosine:
        matrix = matrix.copy().astype(np.float64, copy=False)
        lengths = np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1))).ravel()
        matrix.data /= np.where(lengths, lengths, 1).repeat(np.diff(matrix.indptr))
    plane = sparse_plane(matrix)
    return matrix @ plane.directions - plane.origin @ plane.directions, plane
