"""The automatic radius: the one whose rules predict best for their number."""

from statistics import fmean

import numpy as np

from ...engine.stage import Array
from ...inputs import Scaling
from ...progress import advance
from ..subtractive.radius import ladder
from ..subtractive.selection import Settings
from .equations import set_up
from .examples import Examples
from .passes import Premises
from .premises import by_subtraction, joined_rows
from .ridge import cross_validate

_MOST_RULES, _MOST_UNKNOWNS = 12, 1024
#: What each further rule must take off the root mean squared error.
_GAIN = 0.01
#: As a share of the variance, an error below this is rounding.
_EXACT = 1e-16


def choose_radius(
    sample: Examples, scaling: Scaling, settings: Settings, order: int, ridges: Array | None
) -> tuple[float, Premises]:
    """And the rules that were judged. On all rows, clustering would take time in n²."""
    rows, d = joined_rows(sample), sample.rows.n_columns
    most = max(1, min(_MOST_RULES, _MOST_UNKNOWNS // (d * order + 1)))
    settings, tried = settings._replace(most_centers=most), []
    for radius in ladder(0):
        advance("choosing a radius")
        if (premises := by_subtraction(rows, d, scaling.with_radius(radius), settings)) is None:
            continue
        trials = cross_validate(set_up(sample, premises, order), sample, ridges)
        # Among so many radii, one can seem to gain by luck, so only a clear gain counts.
        errors = [trial.error if trial.is_better else trial.baseline for trial in trials]
        k = len(premises.centers)
        score = np.sqrt(max(fmean(errors), _EXACT)) / (1 - _GAIN) ** k
        tried.append((score, k, radius, premises))
        if k == 1:
            break
    if not tried:
        raise ValueError(
            f"No radius gives {most} rules or fewer with reject_ratio={settings.reject_ratio:g} "
            f"and squash={settings.squash:g}. Raise those, or pass a radius or n_rules"
        )
    return min(tried, key=lambda trial: trial[:2])[2:]
