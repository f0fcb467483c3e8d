"""Subtractive clustering (Chiu 1994)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import inputs
from ...distributed import lazy_on_dask, read_rows_or_chunks
from ...exceptions import AdaptedDefaultWarning, warn
from ...fields import declare
from ...passes.rows import Metric
from ...passes.tile import LABEL
from ...progress import shows_progress
from ...results import CenterResult
from ..cmeans.passes import predict_matrix
from ..starts.judge import Log
from .centers import find_centers
from .labels import Labeller, check_room, describe_rows, gaussians
from .radius import USUAL_RADIUS, find_few_centers, in_words
from .selection import Settings


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SubtractiveResult(CenterResult, kind="subtractive"):
    """What `subtractive` returns. Its centres are rows of `X`, in the order found.

    Attributes
    ----------
    memberships : ndarray of shape (n, k), or None
        exp(-Σ (x - v)² / 2σ²), without the constant columns.
    center_indices : ndarray of shape (k,)
        The centres' rows.
    center_potentials : ndarray of shape (k,)
        Each centre's potential when it was taken.
    sigmas : ndarray of shape (d,)
        Each column's radius times its range, over √8.
    bounds : ndarray of shape (2, d)
        The lows and highs that the columns were scaled by.
    radius : float or ndarray of shape (d,)
        The radius that was used.
    """

    memberships: np.ndarray | None = declare(float, "n", "k", optional=True)
    center_indices: np.ndarray = declare(int, "k", index_of="n")
    center_potentials: np.ndarray = declare(float, "k", at_least=0)
    sigmas: np.ndarray = declare(float, "d", at_least=0)
    bounds: np.ndarray = declare(float, 2, "d")
    radius: float | np.ndarray = declare(
        float, "d", default=None, or_scalar=True, shown="radius = {:g}", above=0
    )

    _scales_itself = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.radius is None:  # 0.1.0 kept only the σ that it gives
            extents = self.bounds[1] - self.bounds[0]
            varies = extents > 0
            radii = [float(f"{r:.12g}") for r in self.sigmas[varies] * 8**0.5 / extents[varies]]
            each = np.full(len(extents), max(radii, default=USUAL_RADIUS))
            each[varies] = radii
            vars(self)["radius"] = inputs.Scaling(each, *self.bounds).radius
        # The bounds and radii are the scaling, and earlier releases kept nothing else of it.
        d, encoding = len(self.sigmas), self.preparation
        if not (encoding and encoding.roles):
            encoding = inputs.Preparation.unscaled_for(self.feature_names, d)
        units = inputs.Scaling(np.full(d, self.radius), *self.bounds).as_preparation(encoding)
        scaled = {"scaled_centers": self.centers, "extents": self.bounds}
        vars(self).update({name: units.scaled(v) for name, v in scaled.items()}, preparation=units)

    @lazy_on_dask
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's cluster of largest membership, also where all of them underflow.

        >>> fc.subtractive([0, 1, 2, 8, 9], 0.5).predict([3, 7]).tolist()
        [0, 1]
        """
        table, labeller = self._read(X), Labeller(self.centers, self.sigmas)
        labels = np.empty(table.n_rows, LABEL)
        for block, rows in inputs.row_blocks(table):
            labeller.label(rows, labels[block])
        return labels

    @lazy_on_dask
    def predict_memberships(self, X: ArrayLike) -> np.ndarray:
        """Each row's memberships, of shape (n, k).

        >>> fc.subtractive([0, 1, 2, 8, 9], 0.5).predict_memberships([1]).round(2).tolist()
        [[1.0, 0.0]]
        """
        return predict_matrix(self._read(X), gaussians(self.centers, self.sigmas))


def check_settings(squash: Any, accept_ratio: Any, reject_ratio: Any, reduction: Any) -> Settings:
    squash = inputs.check_number("squash", squash, at_least=1e-6, at_most=1e6)
    accept = inputs.check_number("accept_ratio", accept_ratio, at_least=0, at_most=1)
    reject = inputs.check_number("reject_ratio", reject_ratio, at_least=0, at_most=1)
    if reject > accept:
        raise ValueError(f"reject_ratio must be at most accept_ratio, {accept:g}; got {reject:g}")
    subtracts_first = inputs.check_choice("reduction", reduction, ("current", "first")) == "first"
    return Settings(squash, accept, reject, subtracts_first)


@inputs.explains_absent
@shows_progress
def subtractive(
    X: ArrayLike,
    radius: ArrayLike | str = "auto",
    *,
    squash: float = 1.25,
    accept_ratio: float = 0.5,
    reject_ratio: float = 0.15,
    bounds: Any = None,
    reduction: str = "current",
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    keep_memberships: bool = True,
    progress: bool | None = None,
) -> SubtractiveResult:
    """Find centres, and their number, at the peaks of the data's density.

    The centres are exactly the textbook's, although most potentials are only bounded.

    radius : float, array_like of shape (d,) or "auto"
        {shared} "auto" is 0.5. It is widened, with a warning, where that gives over √n clusters or
        splits them by a yes-or-no column; and rows with a value like 999 are left out of the
        search.
    accept_ratio : float
        A peak above this share of the first is a centre.
    reject_ratio : float
        A peak at or below this share of the first ends the search. Between the two ratios, it is a
        centre if it is far enough from the others.
    reduction : {"current", "first"}
        Which peak each centre subtracts: its own, as in MATLAB, or the first centre's, as in
        Kusumadewi and Purnomo's textbook.
    >>> fc.subtractive([0, 1, 2, 3, 6, 8, 9, 10], 0.4).centers.tolist()
    [[2.0], [9.0], [6.0]]
    """
    settings = check_settings(squash, accept_ratio, reject_ratio, reduction)
    inputs.check_flag("keep_memberships", keep_memberships)
    options = inputs.Options.for_own_scaling(categorical)
    table, rows = read_rows_or_chunks(X, Metric(), sample_weight, options=options)
    is_auto, log, all_rows = inputs.is_auto(radius), Log(), rows
    if is_auto and bounds is None:
        rows = inputs.leave_out_isolated(table, rows, log)
    else:
        inputs.likely_fills(table, rows)
    scaling = inputs.read_scaling(table, rows, USUAL_RADIUS if is_auto else radius, bounds)

    found = find_few_centers(rows, scaling, settings, log) if is_auto else None
    if found:
        scaling = found[0]
    used, keep = scaling.radius, keep_memberships
    indices, peaks = found[1] if found else rows.start(find_centers, scaling, settings, keep)
    if keep and not inputs.is_dask(X):
        check_room(len(rows), len(indices), rows.dtype, used)
    centers = rows.take(indices).astype(rows.dtype)
    labels, memberships = rows.start(describe_rows, centers, scaling.sigmas, keep, indices)
    if is_widened := is_auto and bool(np.any(used != USUAL_RADIUS)):
        fault = next(trial for trial in log if trial.startswith("radius")).partition(": ")[2]
        warn(
            f"On this data, with a radius of {USUAL_RADIUS} {fault}, so it was widened. Pass "
            f"radius={in_words(scaling)} for this fit without the warning, or "
            f"radius={USUAL_RADIUS} for the textbook's",
            AdaptedDefaultWarning,
        )
    return SubtractiveResult(
        centers=centers,
        labels=labels,
        memberships=memberships,
        center_indices=indices,
        center_potentials=peaks,
        sigmas=scaling.sigmas,
        bounds=np.array([scaling.lows, scaling.highs]),
        radius=used,
        feature_names=table.names,
        preparation=table.preparation,
        row_index=inputs.RowIndex.of(table),
        row_marks=inputs.row_marks(table),
        adapted=("radius",) * is_widened + ("outliers",) * (rows is not all_rows),
        trials=tuple(log),
    )
