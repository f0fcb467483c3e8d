"""The single steps, for people who write their own loop. Results have the dtype of the data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .algorithms.cmeans import given as given_passes
from .algorithms.cmeans.model import Model
from .algorithms.cmeans.passes import predict_matrix
from .algorithms.pcm import PCMModel
from .algorithms.subtractive import potentials as potential_passes
from .algorithms.subtractive.centers import scale_rows
from .algorithms.subtractive.labels import gaussian_metric
from .algorithms.subtractive.planning import all_potentials
from .passes import pairwise
from .passes.rows import Metric
from .passes.sums import Sums
from .passes.tile import FLOAT64, working_dtype
from .progress import shows_progress

_IN_BLOCKS = "Pass X a block of rows at a time."


def distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
) -> np.ndarray:
    """The distance from each row of `X` to each row of `Y`, of shape (n, k).

    Y : array_like of shape (k, d), optional
        The rows to measure to. By default, `X`.
    metric : str
        {shared} Also "sqeuclidean", the only one whose result is squared, and "gower" for a table
        of numbers and categories. "cosine" gives 1 - cos, and "correlation" 1 - r.
    scale : {"standard", "range", "robust"}, optional
        Scale each column, as a fit does, by its values in `X` and `Y` together.
    nan_policy : {"raise", "omit"}
        "omit" sums over the columns that both rows have, scaled up to all d. With none, it is NaN.
    >>> fc.distances([[0, 0], [3, 4]], [[0, 0]]).tolist()
    [[0.0], [5.0]]
    """
    measure = inputs.check_metric(metric, p, also=("sqeuclidean", "gower"))
    options = inputs.Options.of(locals())
    both = [inputs.prepare(X, options)] * 2 if Y is None else inputs.prepare_together(X, Y, options)
    table, other = (inputs.with_policy(each, nan_policy, measure) for each in both)
    out = inputs.allocate((table.n_rows, other.n_rows), table.dtype, "The distances", _IN_BLOCKS)
    others, root = inputs.read_rows(other, measure), inputs.takes_root(metric)
    blocks = inputs.row_blocks(table, measure, dense=others.has_gaps)
    for block, rows in [(slice(None), others)] if Y is None else blocks:
        if rows.has_gaps and others.is_sparse:
            others = inputs.read_rows(replace(other, is_densified=True), measure)
        pairwise.fill_distances(rows, others, measure, out[block], root=root)
    if Y is None and others.has_blanks:
        np.fill_diagonal(out, 0)
    return out


def update_memberships(
    X: ArrayLike,
    centers: ArrayLike,
    m: float = 2.0,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
) -> np.ndarray:
    """Fuzzy memberships, u_ij = 1 / Σ_l (D_ij / D_il)^(1/(m-1)), of shape (n, k).

    D is the squared distance, and m > 1. A row on one or more centres shares 1 equally among them.

    >>> fc.update_memberships([[1]], [[0], [3]]).round(2).tolist()
    [[0.8, 0.2]]
    """
    measure, table = inputs.check_metric(metric, p), inputs.read_table(X, nan_policy=nan_policy)
    points = inputs.read_points(centers, "centers", table, measure)
    return predict_matrix(table, Model(points, measure, _check_m(m)))


def update_typicalities(
    X: ArrayLike,
    centers: ArrayLike,
    omega: ArrayLike,
    m: float = 2.0,
    *,
    variant: str = "1993",
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
) -> np.ndarray:
    """Typicalities, of shape (n, k). Where Ω is 0, they are 1 on the centre and 0 elsewhere.

    >>> fc.update_typicalities([[1]], [[0], [3]], omega=1).round(2).tolist()
    [[0.5, 0.2]]
    """
    measure, table = inputs.check_metric(metric, p), inputs.read_table(X, nan_policy=nan_policy)
    points = inputs.read_points(centers, "centers", table, measure)
    return predict_matrix(table, _possibilistic(points, measure, omega, m, variant))


def memberships_from_distances(squared_distances: ArrayLike, m: float = 2.0) -> np.ndarray:
    """Fuzzy memberships, u_ij = 1 / Σ_l (D_ij / D_il)^(1/(m-1)), from a matrix D of your own.

    >>> fc.memberships_from_distances([[1, 4]]).round(2).tolist()
    [[0.8, 0.2]]
    """
    rows = inputs.read_matrix(squared_distances, "squared_distances", (None, None))
    return _apply(rows, Model(np.empty((rows.n_columns, 0)), Metric(), _check_m(m)))


def typicalities_from_distances(
    squared_distances: ArrayLike, omega: ArrayLike, m: float = 2.0, *, variant: str = "1993"
) -> np.ndarray:
    """Typicalities, of shape (n, k), from a matrix D of your own.

    >>> fc.typicalities_from_distances([[1, 4]], omega=1).round(2).tolist()
    [[0.5, 0.2]]
    """
    rows = inputs.read_matrix(squared_distances, "squared_distances", (None, None))
    return _apply(rows, _possibilistic(np.empty((rows.n_columns, 0)), Metric(), omega, m, variant))


def update_centers(
    X: ArrayLike,
    memberships: ArrayLike,
    m: float = 2.0,
    *,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> np.ndarray:
    """Centres, v_j = Σ_i u_ij^m x_i / Σ_i u_ij^m, of shape (k, d). At m = 1, u can be any weights.

    >>> fc.update_centers([0, 2, 9], [[1, 0], [1, 0], [0, 1]]).tolist()
    [[1.0], [9.0]]
    """
    m = inputs.check_number("m", m, at_least=1)
    table = inputs.read_table(X, nan_policy=nan_policy)
    rows = inputs.read_rows(table, sample_weight=sample_weight)
    inputs.check_columns(table, rows)
    given = inputs.read_memberships(
        memberships, "memberships", (len(rows), None), table.index, signed=m == 1
    )
    return given_passes.centers_of(
        given_passes.sum_given(rows, given, m)[0], rows, "memberships"
    ).astype(rows.dtype)


def fcm_objective(
    X: ArrayLike,
    centers: ArrayLike,
    memberships: ArrayLike,
    m: float = 2.0,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> float:
    """The objective of fuzzy c-means, Σ_ij u_ij^m D_ij, where D is the squared distance.

    >>> fc.fcm_objective([[1]], [[0], [3]], [[0.5, 0.5]])
    1.25
    """
    table = inputs.read_table(X, nan_policy=nan_policy)
    return float(_costs(table, centers, memberships, m, metric, p, sample_weight).costs.sum())


def estimate_omega(
    X: ArrayLike,
    centers: ArrayLike,
    memberships: ArrayLike,
    m: float = 2.0,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> np.ndarray:
    """Possibilistic scales, Ω_j = Σ_i u_ij^m D_ij / Σ_i u_ij^m, for squared distances D.

    >>> fc.estimate_omega([0, 2, 7], [[1], [9]], [[1, 0], [1, 0], [0, 1]])  # always float64
    array([1., 4.])
    """
    table = inputs.read_table(X, nan_policy=nan_policy)
    return _costs(table, centers, memberships, m, metric, p, sample_weight).mean_costs


@shows_progress
def potentials(
    X: ArrayLike,
    radius: ArrayLike = 0.5,
    *,
    bounds: Any = None,
    sample_weight: ArrayLike | None = None,
    progress: bool | None = None,
) -> np.ndarray:
    """Each row's potential, P_i = Σ_j exp(-4 S_ij), where S is the squared distance in radii.

    >>> fc.potentials([0, 0, 1], 0.5).round(2).tolist()
    [2.0, 2.0, 1.0]
    """
    table = inputs.read_table(X)
    rows = inputs.read_rows(table, sample_weight=sample_weight)
    scaling = inputs.read_scaling(table, rows, radius, bounds)
    limits = np.finfo(rows.dtype)
    if not float(limits.tiny) * len(rows) <= (total := rows.total_weight) <= float(limits.max):
        raise ValueError(
            f"Potentials in {rows.dtype} cannot hold a total sample_weight of {total:g}. "
            "Rescale the weights, or pass X as float64"
        )
    # float32 places a row to 1e-7 of the range, which is too coarse for a small radius.
    dtype = working_dtype(rows) if scaling.radii.min() >= 0.02 else FLOAT64
    field, _, groups = scale_rows(rows, scaling, dtype)
    values = np.empty(field.n, rows.dtype)
    values[field.order] = all_potentials(field)
    return values if groups is None else values[groups]


def reduce_potentials(
    X: ArrayLike,
    potentials: ArrayLike,
    center_index: int,
    radius: ArrayLike = 0.5,
    *,
    squash: float = 1.25,
    bounds: Any = None,
    peak: float | None = None,
) -> np.ndarray:
    """New potentials after a row becomes a centre: max(0, P_i - peak · exp(-4 S_i / squash²)).

    potentials : array_like of shape (n,)
        Each row's potential P so far.
    center_index : int
        The row that becomes a centre. S is the squared distance to it, in radii.
    peak : float, optional
        What the centre subtracts. By default, ``potentials[center_index]``.
    >>> fc.reduce_potentials([0, 0, 1], [2, 2, 1], 0).round(2).tolist()
    [0.0, 0.0, 1.0]
    """
    squash = inputs.check_number("squash", squash, at_least=1e-6, at_most=1e6)
    table = inputs.read_table(X)
    rows = inputs.read_rows(table)
    inputs.check_row_order(potentials, "potentials", table.index)
    values = inputs.read_vector(potentials, "potentials", len(rows), "row", at_least=0)
    if inputs.check_count("center_index", center_index, 0) >= len(rows):
        raise ValueError(
            f"center_index must be below {len(rows)}, the rows of X; got {center_index}"
        )
    peak = values[center_index] if peak is None else inputs.check_number("peak", peak, at_least=0)
    metric = gaussian_metric(squash * inputs.read_scaling(table, rows, radius, bounds).sigmas)
    reduced = potential_passes.reduce(rows, metric, center_index, values, float(peak))
    return reduced.astype(rows.dtype, copy=False)


def _check_m(m: Any) -> float:
    return inputs.check_number("m", m, above=1)


def _possibilistic(centers: np.ndarray, metric: Metric, omega: Any, m: Any, variant: Any) -> Model:
    m, scales = _check_m(m), inputs.read_omega(omega, len(centers))
    return PCMModel(centers, metric, m, scales, inputs.check_variant(variant))


def _apply(squared_distances: Any, model: Model) -> np.ndarray:
    data = squared_distances.data
    out = inputs.allocate(data.shape, data.dtype, "The memberships", _IN_BLOCKS)
    given_passes.weigh_given(squared_distances, model, out)
    return out


def _costs(
    table: inputs.Table,
    centers: Any,
    memberships: Any,
    m: Any,
    metric: Any,
    p: Any,
    sample_weight: Any,
) -> Sums:
    m, measure = inputs.check_number("m", m, at_least=1), inputs.check_metric(metric, p)
    rows = inputs.read_rows(table, measure, sample_weight)
    points = inputs.read_points(centers, "centers", table, measure)
    given = inputs.read_memberships(
        memberships, "memberships", (len(rows), len(points)), table.index
    )
    return given_passes.cost_given(rows, measure, points, given, m)
