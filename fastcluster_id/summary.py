"""The few lines that a result prints."""

from typing import Any

import numpy as np

from .fields import described

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_NAME, _LIST_WIDTH = 12, 8, 16, 72
_SCALES = {
    "standard": "Scaled by mean and standard deviation",
    "range": "Scaled by range",
    "robust": "Scaled by median and interquartile range",
}


def summarize(result: Any) -> str:
    lines = [f"{type(result).__name__}: {', '.join(_facts(result))}", *result._ending()]
    if result.adapted:
        lines.append(f"Adapted to the data: {', '.join(map(result._in_words, result.adapted))}")
    lines += [*_preparation(result), *_cluster_table(result)]
    if result.dominant_column is not None:
        name = column_name(result.feature_names, result.dominant_column)
        lines.append(f"Column {name!r} holds over 99% of the variance, so the fit reflects that")
        cure = "Pass scale='standard' if the others should count."
        is_scaled = result.preparation and result.preparation.scale
        lines.append(f"column alone. {'Look for far values in it.' if is_scaled else cure}")
    return "\n".join(lines)


def column_name(names: tuple[str, ...] | None, f: int) -> str:
    return names[f] if names else f"x{f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _facts(result: Any) -> list[str]:
    facts = [count(result.n_clusters, "cluster")]
    # Labels can be left out of a saved file, and a lazy array may not know its length.
    if result.labels is not None and not np.isnan(n := result.labels.shape[0]):
        facts.append(count(n, "row"))
        is_in_memory = isinstance(result.labels, np.ndarray)
        noise = np.count_nonzero(result.labels < 0) - result.n_empty if is_in_memory else 0
        apart = {"noise": noise, "without any value": result.n_empty}
        if parts := [f"{number:,} {what}" for what, number in apart.items() if number > 0]:
            facts[-1] += f" of which {' and '.join(parts)}"
    for name, field in described(result).items():
        if field.shown and (value := getattr(result, name)) is not None and not np.ndim(value):
            facts.append(field.shown.format(value))
    metric, p = result._distance
    if metric != "euclidean":
        facts.append(f"{metric} distances" + (f" with p = {p:g}" if p else ""))
    return facts


def _preparation(result: Any) -> list[str]:
    """What was done to the table's columns."""
    if (preparation := result.preparation) is None:
        return []
    groups: dict[str, list[str]] = {}
    for _, name, role, features in preparation.sources:
        is_constant = role.kind == "numbers" and not preparation.divisors[features].any()
        groups.setdefault("constant" if is_constant else role.kind, []).append(name)
    if result._scales_itself and not preparation.roles:
        return []
    headings = {
        "numbers": _SCALES.get(preparation.scale, "Not scaled"),
        "ranks": "Ordered categories, by rank" + ", scaled alike" * bool(preparation.scale),
        "indicators": f"Categories, as indicators of weight {preparation.indicator_weight:.3g}",
        "codes": "Categories",
        "names": "Names, not clustered",
        "constant": "Constant, not counted",
        "empty": "Empty, not clustered",
    }
    return [
        f"{heading}: {_listed(groups[kind])}"
        for kind, heading in headings.items()
        if kind in groups
    ]


def _listed(names: list[str]) -> str:
    """As many as fit on the rest of a line, and at least one."""
    ends = np.cumsum([len(name) + 2 for name in names])
    shown = [
        " ".join(name.split()) for name in names[: max(1, int(ends.searchsorted(_LIST_WIDTH)))]
    ]
    return ", ".join(shown) + f" and {len(names) - len(shown):,} more" * (len(shown) < len(names))


def _cluster_table(result: Any) -> list[str]:
    k = result.n_clusters
    shown = range(min(k, _MOST_ROWS))
    columns = [["cluster", *map(str, result.names[:_MOST_ROWS])]]
    if isinstance(result.labels, np.ndarray):  # counting lazy labels would read all the data
        sizes = np.bincount(result.labels + 1, minlength=k + 1)[1:]
        columns.append(["rows", *(f"{sizes[j]:,}" for j in shown)])
    d, centers = _first_columns(result) if result._has_points else (0, [])
    if "center_indices" in described(result):
        rows = result.center_indices[:_MOST_ROWS]
        if result.row_index is not None and result.row_index.names is not None:
            rows = result.row_index.names[rows]
        columns.append(["centre row", *(_shorten(str(row)) for row in rows)])
    for name, values in centers:
        cells = values[:_MOST_ROWS].tolist()
        texts = [_shorten(str(v)) for v in cells] if values.dtype == object else _numbers(cells)
        columns.append([_shorten(name), *texts])
    lines = align(columns)
    if d > _MOST_COLUMNS:
        lines[0] += f"  ({d - _MOST_COLUMNS:,} more)"
    if k > _MOST_ROWS:
        lines.append(f"({count(k - _MOST_ROWS, 'more cluster')})")
    return lines


def _first_columns(result: Any) -> tuple[int, list[tuple[str, np.ndarray]]]:
    """The number of the table's columns that the centres have, and those to print."""
    if result.preparation is not None and result.preparation.roles:
        decoded = result.preparation.decoded(result.centers)
        return len(decoded), [(s.name, values) for s, values in decoded][:_MOST_COLUMNS]
    first = enumerate(result.centers.T[:_MOST_COLUMNS])
    return result.centers.shape[1], [(column_name(result.feature_names, f), v) for f, v in first]


def _numbers(values: list[float]) -> list[str]:
    """Six digits, or more if a large offset, as in timestamps, would hide the differences."""
    known = [value for value in values if value == value] or [0.0]
    spread, largest = max(known) - min(known), max(map(abs, known))
    digits = 6 if not spread else int(np.clip(np.log10(largest / spread) + 4, 6, 15))
    return [f"{value:.{digits}g}" for value in values]


def _shorten(name: str) -> str:
    """Long names that begin alike tend to end differently, so keep both ends."""
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else f"{name[:8]}...{name[11 - _LONGEST_NAME :]}"


def align(columns: list[list[str]]) -> list[str]:
    """Columns of cells as lines of text, aligned to the right."""
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return ["  ".join(cells) for cells in zip(*padded, strict=True)]
