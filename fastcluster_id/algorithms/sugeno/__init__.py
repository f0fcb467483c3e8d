"""Sugeno fuzzy rules from clusters (Chiu 1994)."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import inputs
from ...distributed import check_companion, read_rows_or_chunks
from ...exceptions import CoincidentCentersWarning, warn
from ...passes.rows import Metric, plain_rows
from ...progress import one_stage, shows_progress
from ..cmeans.arguments import check_m
from ..subtractive import check_settings
from .equations import MOST_EQUATIONS, set_up
from .examples import attach_targets
from .passes import Premises, inverse
from .premises import by_fcm, by_subtraction, joined_rows
from .radius import choose_radius
from .result import SugenoResult
from .ridge import choose_ridges
from .wording import output_name

#: Premises that differ by less than this many σ fire alike for every row.
_ALIKE = 0.2


@inputs.explains_absent
@shows_progress
def sugeno(
    X: ArrayLike,
    y: ArrayLike,
    radius: ArrayLike | str = "auto",
    *,
    n_rules: int | None = None,
    order: int = 1,
    ridge: ArrayLike | str = "auto",
    squash: float = 1.25,
    accept_ratio: float = 0.5,
    reject_ratio: float = 0.15,
    bounds: Any = None,
    reduction: str = "current",
    m: float | str = "auto",
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> SugenoResult:
    """Build fuzzy rules that predict `y` from `X`, one for each cluster of the table [X, y].

    A rule has a Gaussian premise in each input, and a consequent that is fitted by least squares.
    `radius` and `bounds` go by the columns of that table, so those of `y` come last.

    y : array_like of shape (n,) or (n, outputs)
        What to predict for each row.
    radius : float, array_like of shape (d + outputs,) or "auto"
        A rule's reach, as a share of each column's range. A smaller one gives more rules. "auto"
        cross-validates those that give up to 12 rules, which it finds on at most 4,096 rows. It
        leaves out rows whose input has a value like 999, with a warning.
    n_rules : int, optional
        Take this many rules from fuzzy c-means, in place of subtractive clustering.
    order : {0, 1}
        Whether a rule gives a constant, or a linear function of the inputs.
    ridge : float, array_like of shape (outputs,) or "auto"
        How strongly the rules are drawn toward one global fit. "auto" cross-validates it. 0 is
        plain least squares, as in MATLAB, whose predictions can be wild if there are many rules.
    accept_ratio : float
        A peak of density above this share of the first is a rule.
    reject_ratio : float
        A peak at or below this share of the first ends the search for rules.
    reduction : {"current", "first"}
        Which peak each centre subtracts: its own, as in MATLAB, or the first centre's.
    m : float or "auto"
        The fuzzifier, for `n_rules`. "auto" is 2, or lower, with a warning, if centres merge at 2.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None
        For the start of fuzzy c-means. {shared}
    >>> x = [i / 10 for i in range(-30, 31)]
    >>> fc.sugeno(x, [abs(v) for v in x]).predict([-2, 1.5]).round(1).tolist()
    [2.0, 1.5]
    """
    settings = check_settings(squash, accept_ratio, reject_ratio, reduction)
    if (order := inputs.check_count("order", order, 0)) > 1:
        raise ValueError(f"order must be 0 or 1; got {order}")
    if n_rules is not None:
        n_rules = inputs.check_count("n_rules", n_rules)
        if not inputs.is_auto(radius) or bounds is not None:
            raise ValueError("n_rules takes the place of radius and bounds; got both")
    check_m(m)
    if y is None:
        raise ValueError("y must hold the values to predict, one for each row of X; got None")
    options = inputs.Options.for_own_scaling(categorical)
    table, rows = read_rows_or_chunks(X, Metric(), sample_weight, options=options)
    check_companion(y, "y", X)
    if inputs.is_auto(radius) and bounds is None and not n_rules:
        rows = inputs.leave_out_isolated(table, rows, [])
    else:
        inputs.likely_fills(table, rows)
    targets, examples = rows.start(attach_targets, y)
    d, n_outputs, target_names = table.n_columns, targets.n_columns, _names(y, targets)
    ridges = None
    if not inputs.is_auto(ridge):
        ridges = inputs.read_vector(ridge, "ridge", n_outputs, "output", at_least=0, scalar=True)

    n_terms = d * order + 1
    most = np.inf if examples.is_small else MOST_EQUATIONS // n_terms
    if (n_rules or 1) > most:
        raise _too_many(f"n_rules={n_rules} is" if most else "X has columns for", most, n_terms)
    used: Any = None
    layout, is_auto = _joined_layout(table, target_names, n_outputs), inputs.is_auto(radius)
    extremes = plain_rows(examples.ranges.astype(np.result_type(table.dtype, targets.dtype)))
    scaling = inputs.read_scaling(layout, extremes, 1 if is_auto else radius, bounds)
    if n_rules:
        units = scaling.as_preparation(inputs.encoding_of(layout))
        premises = by_fcm(examples, units, n_rules, m=m, random_state=random_state)
    elif is_auto:
        with one_stage("choosing a radius"):
            used, premises = choose_radius(examples.sample, scaling, settings, order, ridges)
    else:
        used, settings = scaling.radius, settings._replace(most_centers=most)
        if (found := by_subtraction(joined_rows(examples), d, scaling, settings)) is None:
            raise _too_many(f"radius={used!s} gives", most, n_terms)
        premises = found

    _warn_of_faults(premises, n_terms, ridges, rows.n_counted)
    equations = set_up(examples, premises, order)
    if ridges is None:
        ridges = choose_ridges(equations, examples.sample)
    of_inputs = inputs.Scaling(*(part[:d] for part in scaling))
    preparation = of_inputs.as_preparation(inputs.encoding_of(table))
    return SugenoResult(
        centers=premises.centers,
        sigmas=premises.sigmas,
        consequents=equations.solve(ridges),
        radius=used,
        ridge=ridges if np.ptp(ridges) else float(ridges[0]),
        feature_names=table.names,
        preparation=preparation,
        extents=preparation.scaled(examples.ranges[:, :d]),
        target_names=target_names,
        is_flat=len(np.shape(y)) == 1 and n_outputs == 1,
    )


def _warn_of_faults(premises: Premises, n_terms: int, ridges: Any, n_rows: int) -> None:
    centers, sigmas = premises.centers, premises.sigmas
    if ridges is not None and not ridges.all() and (n_unknowns := len(centers) * n_terms) > n_rows:
        warn(
            f"With ridge=0, {n_unknowns:,} unknowns are fitted to {n_rows:,} rows, so predictions "
            f"for new rows can be wild. Leave ridge='auto', or use a larger radius or fewer rules",
            UserWarning,
        )
    for j, (center, sigma) in enumerate(zip(centers, sigmas, strict=True)):
        differences = np.hstack([centers[:j] - center, sigmas[:j] - sigma]) * np.tile(
            inverse(sigma), 2
        )
        if len(alike := np.flatnonzero(np.linalg.norm(differences, axis=1) < _ALIKE)):
            warn(
                f"Rules {alike[0]} and {j} have nearly the same premise, so they are not separate "
                f"findings: their rows differ in y alone. Use a larger radius or fewer rules",
                CoincidentCentersWarning,
            )
            return


def _joined_layout(table: inputs.Table, targets: Any, n_outputs: int) -> inputs.Table:
    """A table without values that describes [X, y]."""
    own = inputs.encoding_of(table)
    outputs = (output_name(targets, o, n_outputs) for o in range(n_outputs))
    names = own.columns and (*own.columns, *outputs)
    both = inputs.Preparation.unscaled_for(names, own.n_columns + n_outputs, own.roles)
    layout = inputs.Table("[X, y]", [], table.n_rows, len(both), np.float64)
    return replace(both, indicator_weight=own.indicator_weight).attach(layout)


def _names(y: Any, table: inputs.Table) -> tuple[str, ...] | None:
    """A series has a name too. That of a Dask array is only a key."""
    name = getattr(y, "name", None) if hasattr(type(y), "to_frame") else None
    return table.names or ((name,) if isinstance(name, str) and name else None)


def _too_many(cause: str, most: float, n_terms: int) -> ValueError:
    return ValueError(
        f"{cause} too many unknowns: each rule has {n_terms:,}, so at most {most:,} rules can be "
        f"fitted ({MOST_EQUATIONS:,} unknowns). Use a larger radius or a smaller n_rules, fewer "
        f"columns, or order=0"
    )
