"""What makes the plots look alike."""

from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .. import reporting
from ..reporting import NOISE

# Okabe and Ito's palette for colour-blind readers, with the pale colours last.
_PALETTE = to_rgba_array(
    ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#000000", "#56B4E9", "#F0E442"]
)[:, :3]
_MARKERS = "o^sPvDX"
_NOISE_GREY, _PALEST, _MOST_IN_LEGEND = 0.65, 0.15, 17

NEUTRAL = (0.45, 0.45, 0.45)
#: For users' own words, in which `$` and `_` are not markup.
PLAIN_TEXT = {"parse_math": False, "usetex": False}


def colors(clusters: Any) -> np.ndarray:
    clusters = np.asarray(clusters)
    return np.where(clusters[..., None] == NOISE, _NOISE_GREY, _PALETTE[clusters % len(_PALETTE)])


def shaded(clusters: np.ndarray, memberships: np.ndarray | None) -> np.ndarray:
    """Mixed with white: transparent marks would add up, and show density in membership's place."""
    if memberships is None:
        return colors(clusters)
    strengths = _PALEST + (1 - _PALEST) * memberships.clip(0, 1)
    strengths = np.where(clusters == NOISE, 1, strengths)  # grey has no room to fade
    return (1 - strengths[:, None] * (1 - colors(clusters))).clip(0, 1)


def markers(clusters: np.ndarray) -> np.ndarray:
    """No more colours stay distinct for every reader, so each round of them has its own shape."""
    return np.array(list(_MARKERS))[clusters.clip(min=0) // len(_PALETTE) % len(_MARKERS)]


def axes(ax: Axes | None, at_least: tuple[float, float] = (0, 0)) -> Axes:
    """A new figure is enlarged to `at_least` so many inches, if its text needs them."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # picks a backend, which a caller with axes may not want

    size = np.maximum(pyplot.rcParams["figure.figsize"], at_least)
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def inches_for(names: Any, points: float) -> float:
    """About the length of the longest of these, in a font of this size."""
    return max(map(len, map(name_text, names)), default=0) * 0.65 * points / 72


def whole_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def cluster_lanes(ax: Axes, result: Any, has_noise: bool = False) -> None:
    """A y axis with a lane for each cluster, the first at the top, and above them one for noise."""
    k, names = result.n_clusters, [plain(name) for name in reporting.names_of(result)]
    ax.set_ylim(k - 0.4, -0.6 - has_noise)
    ax.yaxis.set_major_formatter(lambda y, _: names[round(y)] if NOISE <= y < k else "")
    ax.set_ylabel("cluster")
    whole_ticks(ax.yaxis)


def legend(ax: Axes, entries: dict[int, str], **look: Any) -> None:
    """A key to these clusters, beside the axes, where it covers nothing."""
    if not 0 < len(entries) <= _MOST_IN_LEGEND:
        return
    handles = [
        Line2D([], [], color=colors(j), marker=markers(np.array(j)).item(), label=text, **look)
        for j, text in entries.items()
    ]
    placing = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    key = ax.legend(handles=handles, frameon=False, fontsize="small", **placing)
    for text in key.get_texts():
        text.set(**PLAIN_TEXT)


def plain(name: Any) -> str:
    """For text that cannot be given `PLAIN_TEXT`."""
    return str(name).replace("$", r"\$")


def cluster_names(result: Any) -> list[str]:
    """For a legend, by label."""
    return [n if isinstance(n, str) else f"cluster {n}" for n in reporting.names_of(result)]


def read_names(names: Any, n: int, result: Any, X: Any = None) -> np.ndarray | None:
    """The rows' names as given or, by default, from the column that the fit took for names."""
    if names is None or names is False:
        return reporting.row_names(result, X) if names is None else None
    if isinstance(names, str):
        raise TypeError(
            f"names must hold a name for each row; got the text {names!r}. For a column of that "
            f"name, pass table[{names!r}]"
        )
    if (array := np.asarray(names, object)).shape != (n,):
        raise ValueError(f"names must have one for each of {n} rows; got shape {array.shape}")
    return array


def name_text(name: Any) -> str:
    """A name, the parts of one from an index of several levels, or a date without its midnight."""
    if isinstance(name, tuple):
        return ", ".join(map(name_text, name))
    return str(name).removesuffix(" 00:00:00" * isinstance(name, datetime))
