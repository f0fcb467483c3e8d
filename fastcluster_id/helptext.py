"""Completes the public docstrings, so that the text of a shared argument is written once.

A docstring holds prose, then a paragraph of `name : type` entries for the arguments that are its
own, then any NumPy sections, and last the `>>>` lines. `{shared}` in an entry stands for
the text below, and so does a line of bare names under Attributes.
"""

import inspect
import re
from collections.abc import Iterable
from typing import Any

#: `name=default` is the entry for an argument with that default.
_SHARED_TEXT = """\
X : array_like of shape (n, d)
    A row for each sample. One dimension is one column. It can be a data frame, or sparse.
y : ignored
    Accepted for scikit-learn's pipelines.
n_clusters : int
    The number of clusters, k. At most the number of distinct rows.
centers : array_like of shape (k, d)
    A row for each cluster, in the units of `X`.
labels : array_like of shape (n,)
    Each row's cluster. Among numbers from 0, -1 marks noise, which is left out.
memberships : array_like of shape (n, k)
    Each row's membership u in each cluster.
U : array_like of shape (n, k)
    The memberships u. Each row is first divided by its sum, and a row of zeros counts as 1/k each.
squared_distances : array_like of shape (n, k)
    The squared distance D from each row to each centre.
m : float
    The fuzzifier, the exponent of the memberships. A larger one shares rows more evenly.
m=auto : float or "auto"
    The fuzzifier, greater than 1. "auto" is 2; with ``init="auto"`` it is lowered, with a
    warning, if the centres run together at 2.
variant : {"1993", "1996"}
    The typicality is 1 / (1 + (D/Ω)^(1/(m-1))) or exp(-D/Ω), where D is the squared distance.
omega : float or array_like of shape (k,)
    Each cluster's scale Ω, in squared distance.
omega=None : float or array_like of shape (k,), optional
    The scales Ω. By default each is its FCM cluster's mean squared distance, weighted by u^m.
fixed_centers : bool or "auto"
    True leaves the centres where FCM put them, and gives the typicalities around those.
    "auto" is False, unless the fit adapts.
tol : float
    The run stops after the first iteration in which no membership changes by `tol` or more.
    With ``tol=0``, it makes exactly `max_iter`.
stop_on : {"memberships", "objective"}
    "objective" stops once that changes by less than `tol`, as MATLAB and the textbooks do.
max_iter : int
    The most iterations in one run.
init : {"auto", "k-means++", "random", "random-memberships"} or array_like of shape (k, d)
    "auto" tries several starts, and keeps the best. "k-means++" and "random" draw rows as centres,
    "random-memberships" is the textbook's random start, and an array holds centres.
init_memberships : array_like of shape (n, k), optional
    Memberships to start from, in place of `init`.
n_init : int
    How many starts to try. The lowest objective wins.
n_init=auto : int or "auto"
    How many starts to try. "auto" is 10 if `init` is "random" or a callable, and otherwise 1.
keep_memberships : bool
    False leaves the n × k matrices out of the result, and never allocates them.
radius : float or array_like of shape (d,)
    A cluster's reach, as a share of each column's range. A smaller one gives more clusters.
squash : float
    A centre lowers the potentials within `squash` radii of it.
bounds : (lows, highs), optional
    The columns' ranges, which must contain the data. By default, its minima and maxima.
method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}
    SciPy's linkages. On rows, "complete", "average" and "weighted" need 4n² bytes, and the others
    linear memory. "ward", "centroid" and "median" take Euclidean distances only.
metric : str
    "euclidean", "manhattan" (or "cityblock"), "chebyshev", "minkowski", "cosine" or "correlation".
    Under "cosine", rows and centres are unit vectors, and 1 - cos takes the squared distance's
    place. "correlation" is the same after each row has lost its own mean.
p : float, optional
    The exponent of "minkowski", at least 1.
nan_policy : {"raise", "omit"}
    "omit" uses the values that are present. A row with o of its d values has d / o times their
    squared distance, and counts with o / d of its weight. A row without any gets the label -1.
scale : {"standard", "range", "robust"}, optional
    Scale each column by its mean and standard deviation, to run from 0 to 1, or by its median and
    interquartile range. A fit remembers this, and takes and gives rows in the table's own units.
categorical : "auto" or list of column names or positions, optional
    The columns that hold categories. "auto" takes those of text, categories and booleans, except
    text that names the rows. Each level gets an indicator column; ordered ones count by rank.
sample_weight : array_like of shape (n,), optional
    A weight of 2 counts a row twice, and a row of weight 0 influences nothing.
random_state : int, numpy.random.Generator, numpy.random.RandomState or None
    The default repeats; None draws fresh entropy.
progress : bool or None
    True shows a bar on stderr, and False never does. None shows one in a terminal or notebook
    once the call has run for two seconds.
ax : matplotlib.axes.Axes, optional
    The axes to draw on, which are returned. By default, those of a new figure.
cluster_centers_ : ndarray of shape (k, d)
labels_ : ndarray of shape (n,)
memberships_ : ndarray of shape (n, k), or None
omega_ : ndarray of shape (k,)
m_ : float
    The fuzzifier that was used.
objective_ : float
n_iter_ : int
converged_ : bool
result_ : Result
    The fit itself, to print, plot or save."""


def _entries(text: str) -> dict[str, str]:
    entries = (entry.partition(" : ") for entry in re.split(r"\n(?! )", text))
    return {key: f"{key.partition('=')[0]} : {body}" for key, _, body in entries}


_SHARED = _entries(_SHARED_TEXT)
_OWN: dict[Any, dict[str, str]] = {}


def document(public: Iterable[Any]) -> None:
    """Complete the help of these functions, and of these classes' public methods.

    An estimator's arguments take their text from its `_function`.
    """
    for item in public:
        if inspect.isfunction(item):
            _complete(item, item)
        elif inspect.isclass(item):
            if hasattr(item, "_function"):
                _complete(item, item.__init__, item._function)
            ours = (vars(c) for c in item.__mro__ if c.__module__.startswith(f"{__package__}."))
            document(value for names in ours for name, value in names.items() if name[0] != "_")


def _complete(owner: Any, function: Any, wrapped: Any = None) -> None:
    if not owner.__doc__ or owner in _OWN:  # `python -OO` leaves none
        return
    prose, rest, own = [], [], dict(_OWN.get(wrapped, {}))
    written = re.sub(r"\n+>>>", "\n\n>>>", inspect.cleandoc(owner.__doc__), count=1)
    for part in written.split("\n\n"):
        if re.match(r"\S+ : ", part):
            own |= _entries(part)
        elif part.startswith(">>>"):
            rest.append(f"Examples\n--------\n>>> import fastcluster_id as fc\n{part}")
        elif "\n---" in part:
            rest.append(re.sub(r"(?m)^\w+_(, \w+_)*$(?!\n )", _attributes, part))
        else:
            prose.append(part)
    _OWN[owner], entries = own, []
    for name, parameter in inspect.signature(function).parameters.items():
        shared = _SHARED.get(f"{name}={parameter.default}", _SHARED.get(name, ""))
        entry = own.get("**" * (parameter.kind is parameter.VAR_KEYWORD) + name, shared)
        text = shared.partition("\n    ")[2] + "\n   "
        entries += [entry.replace("{shared}", text).rstrip()] * bool(entry)
    section = ["\n".join(["Parameters\n----------", *entries])] * bool(entries)
    owner.__doc__ = "\n\n".join(prose + section + rest)


def _attributes(names: re.Match[str]) -> str:
    return "\n".join(_SHARED.get(name, name) for name in names[0].split(", "))
