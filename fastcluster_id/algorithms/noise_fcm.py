"""Fuzzy c-means with a noise cluster (Davé 1991)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..engine.stage import Array, Step
from ..fields import declare
from ..kernels import membership
from ..passes.nearest import nearest_labels, own_distances
from ..passes.rows import Rows
from ..progress import shows_progress
from .cmeans import CMeansResult
from .cmeans.arguments import check_m, read_cmeans_problem
from .cmeans.descent import descend
from .cmeans.fuzzy import conclude, fit_fuzzy, fit_variant, for_fcm
from .cmeans.loop import Stepper
from .cmeans.model import Buffers, Model
from .cmeans.trials import FINE, Sample
from .starts.judge import fence, resolutions_of
from .starts.sampling import few_rows

_MOST_ROWS = 2**16


@dataclass
class NoiseModel(Model):
    noise_distance: float

    def weigh(self, buffers: Buffers) -> list[Step]:
        noise = membership.fill_row.on(buffers.k, self.noise_distance**2, buffers.table)
        return [noise, *super().weigh(buffers._replace(k=buffers.k + 1))]

    @property
    def label_scales(self) -> Array:
        return np.ones(len(self.centers) + 1)

    @property
    def suits_float32(self) -> bool:
        return super().suits_float32 and 1e-12 < self.noise_distance < 1e15


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NoiseFCMResult(CMeansResult, kind="noise_fcm"):
    """What `noise_fcm` returns. A row's label is -1 if its largest membership is the noise's.

    Attributes
    ----------
    noise_distance : float
        The value that was used.
    """

    noise_distance: float = declare(float, above=0, at_most=1e150, shown="noise distance {:.4g}")

    _model_class = NoiseModel

    @property
    def noise_memberships(self) -> np.ndarray | None:
        """Of shape (n,): what the `memberships` leave of 1."""
        return None if self.memberships is None else (1 - self.memberships.sum(axis=1)).clip(0, 1)


@shows_progress
def noise_fcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    noise_distance: float | str = "auto",
    m: float | str = "auto",
    tol: float = 1e-5,
    stop_on: str = "memberships",
    max_iter: int = 1000,
    init_memberships: ArrayLike | None = None,
    keep_memberships: bool = True,
    init: str | ArrayLike = "auto",
    n_init: int = 1,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> NoiseFCMResult:
    """Run fuzzy c-means with one more cluster, which takes the outliers and labels them -1.

    That cluster has no centre, and lies at the same distance from every row.

    noise_distance : float or "auto"
        A row farther than this from every centre is noise. Under "cosine" its square is 1 - cos.
        For "auto", FCM runs first, and it is Tukey's far fence on the rows' distances to their
        centres, scaled to the widest cluster: Q3 + 3 (Q3 - Q1), and at least 1.25 Q3. From
        the automatic start, it is widened to allow for one step of a rating.
    >>> fc.noise_fcm([0, 1, 2, 7, 8, 9, 90], 2, noise_distance=5).labels.tolist()
    [0, 0, 0, 1, 1, 1, -1]
    """
    fuzzifier, problem, reach = check_m(m), read_cmeans_problem(locals()), None
    if not inputs.is_auto(noise_distance):
        name = "noise_distance (or 'auto')"
        reach = inputs.check_number(name, noise_distance, at_least=1e-140, at_most=1e145)
    fuzzy, rows, step = None, problem.rows, 0.0
    if problem.is_automatic:
        sample = Sample(problem)
        fuzzy = sample.core.best(fuzzifier or sample.fuzzifier()).run.model
        rows = sample.core.rows if sample.groups.has_outliers else rows
        if not (rows.is_sparse or problem.metric.cosine):  # one step of a rating makes no outlier
            step = _largest_step(sample.core.rows, fuzzy)
        if reach:  # it may make noise of rows that FCM gave a centre
            model = NoiseModel(**vars(fuzzy), noise_distance=reach)
            found = sample.whole.improved(descend(Stepper(sample.whole.rows, model), model, FINE))
            fuzzy = fuzzy.moved_to(found.run.model.centers)
    elif not reach:
        fuzzy = fit_fuzzy(for_fcm(problem), fuzzifier).run.model
    if fuzzy:
        reach = reach or math.hypot(_far_fence(rows, fuzzy), step)
    fit = fit_variant(problem, NoiseModel, fuzzifier, fuzzy, noise_distance=reach)
    return NoiseFCMResult(**conclude(problem, fit, "Noise FCM", fuzzifier, keep_memberships))


def _largest_step(rows: Rows, fuzzy: Model) -> float:
    """Of the columns that vary within a cluster."""
    rows = rows.subset(rows.spread(few_rows(len(fuzzy.centers))))
    values, labels = rows.take(slice(None)), nearest_labels(rows, fuzzy.metric, fuzzy.centers)
    _, firsts, clusters = np.unique(labels, return_index=True, return_inverse=True)
    # A step h from half a step off the centre adds 2 h² to D, unless the column has no such room.
    steps = np.minimum(math.sqrt(2) * resolutions_of(rows), np.ptp(values, axis=0))
    return float((steps * (values != values[firsts[clusters]]).any(axis=0)).max())


def _far_fence(rows: Rows, fuzzy: Model) -> float:
    some = rows.counted() if isinstance(rows, Rows) else rows.spread(_MOST_ROWS)
    rows = rows.subset(some[:: -(-len(some) // _MOST_ROWS)])
    labels = nearest_labels(rows, fuzzy.metric, fuzzy.centers)
    distances = np.sqrt(own_distances(rows, fuzzy.metric, fuzzy.centers) / rows.shares)
    limit = fence(distances, labels, rows.each_weight)
    # Where most rows lie on their centres, what is left of their distances is rounding.
    reach = np.ptp(fuzzy.centers, axis=0).max()
    return float(limit if limit > 1e-6 * reach else (reach or distances.max()) / 2 or 1.0)
