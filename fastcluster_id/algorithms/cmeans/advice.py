"""The warnings of the family, which say what to pass next."""

from typing import Any

from ...exceptions import (
    AdaptedDefaultWarning,
    CoincidentCentersWarning,
    LoweredFuzzifierWarning,
    warn,
)
from .fit import Fit

_CHANGES = {
    "m": "m was lowered to {:g}",
    "omega_factor": "omega_factor was lowered to {:g}",
    "a": "a was raised to {:g}",
    "fixed_centers": "the centres were left where FCM put them",
    "omega": "all clusters were given the scale {:g}",
}


def warn_of_lost_clusters(method: str, found: int, k: int, advice: str) -> None:
    if found < k:
        warn(
            f"{method} found {found} distinct cluster{'s' * (found > 1)} where {k} were asked for, "
            f"since some of its centres coincide or have no rows. {advice}",
            CoincidentCentersWarning,
        )


def spell(arguments: dict[str, Any]) -> list[str]:
    return [f"{n}={v if isinstance(v, bool) else format(v, 'g')}" for n, v in arguments.items()]


def warn_of_adaptation(
    method: str, changed: dict[str, Any], textbook: dict[str, Any], without_outliers: bool = False
) -> None:
    """One warning for all that a call adapted."""
    done, same = [], spell(changed)
    if without_outliers:
        done.append("far rows were left out of the FCM run before it")
        same = spell({name: value for name, value in changed.items() if name != "omega"})
        same += ["init=result.centers", "omega=result.omega"]
    done += [_CHANGES[name].format(changed[name]) for name in _CHANGES if name in changed]
    # An argument that is given switches off every remedy, also where it has the value used.
    unchanged = textbook.keys() - changed.keys()
    reason = ", which switches off these changes" * bool(unchanged)
    warn(
        f"The textbook's {method} blurs or loses clusters on this data, so {', and '.join(done)}. "
        f"Pass {', '.join(same)} for this fit without the warning, or "
        f"{', '.join(spell(textbook))} for the textbook's{reason}",
        LoweredFuzzifierWarning if "m" in changed else AdaptedDefaultWarning,
    )


def advice_on_fcm(fit: Fit, chose_m: bool) -> str:
    """For a fit that has lost clusters."""
    if chose_m:
        return f"The data has no more separate groups, so ask for {fit.n_distinct}"
    return "Leave m and init at 'auto', which lowers m as needed, or ask for fewer clusters"
