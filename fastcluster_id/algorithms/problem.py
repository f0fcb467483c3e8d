"""The checked arguments that K-means and the c-means family share, and their starting centres."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .. import inputs
from ..distributed import read_rows_or_chunks
from ..engine.stage import Array
from ..exceptions import ConvergenceWarning, warn
from ..passes.repeats import with_repeats_merged
from ..passes.rows import Metric, Rows
from .fitted import fitted_fields
from .starts.judge import Log
from .starts.sampling import rows_for_starts, without_blanks
from .starts.search import search_centers
from .starts.seeding import kmeans_plusplus

STARTS = ("auto", "k-means++", "random")
_FEWER_COLUMNS = "Drop the rarest columns, or ask for fewer clusters."


@dataclass
class Problem:
    table: inputs.Table
    #: What the fit works on: `all_rows`, or from the automatic start their distinct ones.
    rows: Rows
    all_rows: Rows
    k: int
    metric: Metric
    #: The name of a start, or the given one.
    init: Any
    n_init: int
    tol: float
    max_iter: int
    seed: Any
    #: The result's fields that only repeat the call.
    description: dict[str, Any]
    #: The likely fill values.
    fills: list[inputs.Isolated]
    stops_on_objective: bool = False
    log: Log = field(default_factory=Log)

    @property
    def has_given_start(self) -> bool:
        return not isinstance(self.init, str)

    @property
    def is_automatic(self) -> bool:
        return not self.has_given_start and self.init == "auto"

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @cached_property
    def start_rows(self) -> Rows:
        return without_blanks(self.rows.start(rows_for_starts, self.metric, self.k, self.rng))

    def starting_centers(self) -> Array:
        """The given centres, or fresh ones."""
        if self.has_given_start:
            return self.init
        rows = self.start_rows
        if self.init == "auto":
            return search_centers(rows, self.metric, self.k, self.rng, is_final=True)
        if self.init == "random":
            return rows.take(distinct_rows(rows, self.k, self.rng))
        return rows.take(rows.start(kmeans_plusplus, self.metric, self.k, self.rng))

    def fields(self, **found: Any) -> dict[str, Any]:
        """All that its result has."""
        found |= self.description | {"trials": tuple(self.log)}
        return fitted_fields(self.table, self.all_rows, self.metric, found)

    def warn_of_far_clusters(self, method: str) -> None:
        if not self.fills:  # whose own warning says as much
            warn(
                f"{method} gave clusters to a few far rows, and fits the others worse for it. "
                f"If those rows are outliers, noise_fcm sets them aside",
                UserWarning,
            )

    def warn_unless(self, converged: bool, method: str) -> None:
        if self.tol > 0 and not converged:
            warn(
                f"{method} reached max_iter={self.max_iter} before it converged to "
                f"tol={self.tol:g}. Raise max_iter or tol",
                ConvergenceWarning,
            )


def read_problem(arguments: dict[str, Any], starts: tuple[str, ...] = STARTS) -> Problem:
    """From a fit's `locals()`."""
    counts = "n_clusters", "n_init", "max_iter"
    k, n_init, max_iter = (inputs.check_count(name, arguments[name]) for name in counts)
    init, metric, p = arguments["init"], arguments.get("metric", "euclidean"), arguments.get("p")
    measure = inputs.check_metric(metric, p)
    tol = inputs.check_number("tol", arguments["tol"], at_least=0)
    seed = inputs.check_random_state(arguments["random_state"])
    X, weights, policy = (
        arguments["X"],
        arguments["sample_weight"],
        arguments.get("nan_policy", ...),
    )
    table, rows = read_rows_or_chunks(X, measure, weights, k, policy, inputs.Options.of(arguments))
    if rows.is_sparse:
        inputs.check_fits(
            (8 * k, rows.n_columns), float, "The centres and their sums", _FEWER_COLUMNS
        )
    rows.start(inputs.check_distinct, k)
    if isinstance(init, str) or init is None:
        inputs.check_choice("init (or an array of centres)", init, starts)
    else:
        init, n_init = inputs.read_points(init, "init", table, measure), 1
        if len(init) != k:
            raise ValueError(f"init must have a row for each of {k} clusters; got {len(init)} rows")
    description = {"metric": metric, "p": p and float(p)}
    description["nan_policy"] = table.nan_policy or "raise"
    fills = inputs.likely_fills(table, rows)
    measure = measure._replace(is_partial=measure.cosine and rows.has_gaps)
    merged = inputs.is_auto(init) and isinstance(rows, Rows) and with_repeats_merged(rows)
    settings = k, measure, init, n_init, tol, max_iter, seed
    return Problem(table, merged[0] if merged else rows, rows, *settings, description, fills)


def for_fewer_clusters(arguments: dict[str, Any], k: int) -> dict[str, Any]:
    """A fit's arguments, with those that have an entry for each cluster cut to the first k."""
    each = (name for name in ("omega", "volumes") if np.ndim(arguments.get(name, 0)))
    return arguments | {name: np.asarray(arguments[name])[:k] for name in each}


def distinct_rows(rows: Rows, k: int, rng: np.random.Generator) -> Array:
    """Rows drawn in proportion to their weights, passing over repeats of those already drawn."""
    # Sorting exponential waiting times gives a weighted shuffle.
    waits = rng.exponential(size=len(rows))
    if rows.has_weights:
        waits = np.divide(waits, rows.weights, np.full(len(rows), np.inf), where=rows.weights > 0)
    chosen: dict[bytes, int] = {}
    done, count = 0, 2 * k
    while len(chosen) < k and done < len(rows):
        count = min(count, len(rows))
        soonest = waits.argpartition(count - 1)[:count]
        for row in soonest[waits[soonest].argsort()][done:]:
            if len(chosen) < k:
                chosen.setdefault(inputs.row_keys(rows, [row])[0], row)
        done, count = count, 8 * count
    return np.array(list(chosen.values()))
