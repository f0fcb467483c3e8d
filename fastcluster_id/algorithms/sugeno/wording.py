"""A model's rules in words, with the user's names and units."""

from typing import Any

import numpy as np

from ...summary import column_name, count

_MOST_RULES, _MOST_COLUMNS, _WIDTH = 20, 12, 100


def output_name(names: tuple[str, ...] | None, output: int, n_outputs: int) -> str:
    return names[output] if names else "y" if n_outputs == 1 else f"y{output}"


def describe(model: Any, *, in_full: bool) -> str:
    k, d = model.centers.shape
    n_rules, n_columns = (k, d) if in_full else (min(k, _MOST_RULES), min(d, _MOST_COLUMNS))
    lines = [f"{type(model).__name__}: {', '.join(_facts(model))}"]
    for j in range(n_rules):
        lines += [f"Rule {j}", *_rule(model, j, n_columns)]
    if (n_rules, n_columns) != (k, d):
        lines.append(f"(Shortened. describe() gives all {count(k, 'rule')} in {count(d, 'input')})")
    return "\n".join(lines)


def _facts(model: Any) -> list[str]:
    facts = [f"{count(model.n_rules, 'rule')} of order {model.order}"]
    if model.radius is None:
        facts.append("from FCM")
    else:
        facts.append("radius = " + " ".join(f"{r:g}" for r in np.atleast_1d(model.radius)))
    return [*facts, "ridge = " + " ".join(f"{r:.3g}" for r in np.atleast_1d(model.ridge))]


def _rule(model: Any, j: int, n_columns: int) -> list[str]:
    """Constant columns take no part, and are left out."""
    centers, sigmas = model.centers[j], model.sigmas[j]
    used = np.flatnonzero(sigmas)
    shown, more = used[:n_columns], ["..."] * (len(used) > n_columns)
    names = {f: " ".join(column_name(model.feature_names, f).split()) for f in shown}
    near = [
        f"and {name} is near {centers[f]:.{_digits(centers[f], sigmas[f])}g} (σ {sigmas[f]:.3g})"
        for f, name in names.items()
    ]
    lines = _wrap("  if", [near[0].removeprefix("and "), *near[1:], *more] if near else ["always"])
    for output, line in enumerate(model.consequents[:, j]):
        slopes = line[:-1] if model.order else np.zeros(len(centers))
        # Far from zero, as with years, the terms cancel and need more digits.
        levels = model.consequents[output, :, -1]
        spread = abs(slopes) @ sigmas if model.order else np.ptp(levels)
        digits = _digits(abs(slopes) @ abs(centers) + abs(line[-1]), spread)
        terms = [
            f"{'-' if slopes[f] < 0 else '+'} {abs(slopes[f]):.{digits}g} * {name}"
            for f, name in names.items()
            if slopes[f]
        ]
        target = output_name(model.target_names, output, len(model.consequents))
        start = f"  {'and' if output else 'then'} {' '.join(target.split())} ="
        lines += _wrap(start, [f"{line[-1]:.{digits}g}", *terms, *more * model.order])
    return lines


def _digits(size: float, spread: float) -> int:
    """Enough for a number of this size to show a hundredth of the spread, and at least four."""
    if not (size and spread):
        return 6
    return int(np.clip(np.log10(abs(size)) - np.log10(spread) + 3, 4, 17))


def _wrap(start: str, phrases: list[str]) -> list[str]:
    """Lines break between phrases, since names can hold spaces."""
    lines = [f"{start} {phrases[0]}"]
    for phrase in phrases[1:]:
        if len(lines[-1]) + len(phrase) >= _WIDTH:
            lines.append("    ")
        lines[-1] += f" {phrase}"
    return lines
