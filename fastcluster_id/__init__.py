"""Textbook clustering on Numba vector kernels. Rows are samples, and inputs are never modified."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from . import metrics, reference
from .algorithms.fcm import FCMResult, fcm
from .algorithms.fpcm import FPCMResult, fpcm
from .algorithms.gath_geva import GathGevaResult, gath_geva
from .algorithms.gustafson_kessel import GustafsonKesselResult, gustafson_kessel
from .algorithms.hierarchical import HierarchicalResult, hierarchical, linkage
from .algorithms.kmeans import KMeansResult, kmeans
from .algorithms.kmedoids import KMedoidsResult, kmedoids
from .algorithms.kmedoids.fuzzy import FuzzyKMedoidsResult, fuzzy_kmedoids
from .algorithms.noise_fcm import NoiseFCMResult, noise_fcm
from .algorithms.pcm import PCMResult, pcm
from .algorithms.pfcm import PFCMResult, pfcm
from .algorithms.subtractive import SubtractiveResult, subtractive
from .algorithms.sugeno import SugenoResult, sugeno
from .exceptions import (
    AdaptedDefaultWarning,
    CoincidentCentersWarning,
    ConvergenceWarning,
    FillValueWarning,
    LoweredFuzzifierWarning,
    NoGroupsWarning,
    UndefinedIndexError,
)
from .helptext import document as _document
from .results import load
from .steps import (
    distances,
    estimate_omega,
    fcm_objective,
    memberships_from_distances,
    potentials,
    reduce_potentials,
    typicalities_from_distances,
    update_centers,
    update_memberships,
    update_typicalities,
)
from .validity.selection import Selection, select_n_clusters
from .validity.stability import Stability, stability

__version__ = "0.3.0"

__all__ = [
    "AdaptedDefaultWarning",
    "CoincidentCentersWarning",
    "ConvergenceWarning",
    "FCMResult",
    "FPCMResult",
    "FillValueWarning",
    "FuzzyKMedoidsResult",
    "GathGevaResult",
    "GustafsonKesselResult",
    "HierarchicalResult",
    "KMeansResult",
    "KMedoidsResult",
    "LoweredFuzzifierWarning",
    "NoGroupsWarning",
    "NoiseFCMResult",
    "PCMResult",
    "PFCMResult",
    "Selection",
    "Stability",
    "SubtractiveResult",
    "SugenoResult",
    "UndefinedIndexError",
    "distances",
    "estimate_omega",
    "fcm",
    "fcm_objective",
    "fpcm",
    "fuzzy_kmedoids",
    "gath_geva",
    "gustafson_kessel",
    "hierarchical",
    "kmeans",
    "kmedoids",
    "linkage",
    "load",
    "memberships_from_distances",
    "metrics",
    "noise_fcm",
    "pcm",
    "pfcm",
    "potentials",
    "reduce_potentials",
    "reference",
    "select_n_clusters",
    "stability",
    "subtractive",
    "sugeno",
    "typicalities_from_distances",
    "update_centers",
    "update_memberships",
    "update_typicalities",
]
_document(globals()[name] for name in __all__)
_document(getattr(metrics, name) for name in metrics.__all__)


def __getattr__(name: str) -> _ModuleType:
    """`fc.plot`, `fc.tables` and `fc.estimators` need extras, so they load on first use."""
    if name in ("estimators", "plot", "tables"):
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
