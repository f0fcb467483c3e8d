"""The one place where users' arrays and arguments are checked. Nothing here modifies them."""

# ruff: noqa: F401
from .arguments import (
    BETWEEN_ROWS,
    check_choice,
    check_count,
    check_flag,
    check_metric,
    check_number,
    check_random_state,
    check_variant,
    explains_absent,
    is_auto,
)
from .dissimilarity import (
    Dissimilarity,
    read_dissimilarity,
    rows_if_condensed,
    takes_root,
    with_policy,
)
from .distinct import check_distinct, count_distinct, pulling, row_keys
from .extents import warn_if_far
from .fills import Isolated, holds_any, leave_out_isolated, likely_fills
from .frames import (
    as_frame,
    check_row_order,
    row_index,
    series_like,
    unbatched,
    unwrapped,
    wrapped_like,
)
from .indexes import RowIndex, row_marks
from .layout import check_totals
from .memory import allocate, check_fits
from .preparation import Preparation
from .preparing import Options, prepare, prepare_together
from .raw import RawTable
from .rows import (
    check_columns,
    read_labels,
    read_matrix,
    read_memberships,
    read_omega,
    read_points,
    read_row_indices,
    read_rows,
    read_vector,
    read_weights,
    row_blocks,
)
from .scaling import Scaling, encoding_of, read_scaling
from .sparse import is_sparse
from .table import Table, float_dtype, is_dask, read_new_rows, read_table
