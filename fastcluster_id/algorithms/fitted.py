"""From what a fit found on prepared rows to the fields that its result has."""

from typing import Any

from .. import inputs
from ..passes.rows import Metric, Rows, dominant_column

_PER_ROW = ("labels", "memberships", "typicalities")


def fitted_fields(
    table: inputs.Table, rows: Rows, metric: Metric | None, found: dict[str, Any]
) -> dict[str, Any]:
    """The centres go back to the table's units, and rows without any value leave their clusters."""
    has_extents = metric and not (metric.cosine or metric.is_capped or rows.is_sparse)
    fields = found | {
        "feature_names": table.names,
        "preparation": table.preparation,
        "row_index": inputs.RowIndex.of(table),
        "row_marks": inputs.row_marks(table),
        "dominant_column": dominant_column(rows, metric),
        "extents": rows.ranges if has_extents else None,
        "n_empty": rows.n_empty,
    }
    fields |= {
        name: rows.mark_empty(found[name]) for name in _PER_ROW if found.get(name) is not None
    }
    if table.preparation is not None and "centers" in found:
        fields["scaled_centers"] = found["centers"]
        fields["centers"] = table.preparation.unscaled(found["centers"])
    return fields
