"""The library of checked lemmas.

`theorem(name)` replays a frozen proof and loads no solver. The builders prove a lemma at other parameters.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "catalog": "GROUPS Entry entries group hypotheses theorem",
    "build.contraction": "frobenius_contraction",
    "build.covariance": "covariance_frobenius_inequality robust_covariance",
    "build.gaussians": "gaussian_anticoncentration gaussian_bounded_variance gaussian_hypercontractivity "
    "gaussian_quadratic_hypercontractivity",
    "build.mixtures": "clustering_lemmas mean_separation_by_threshold",
    "build.projectors": "subspace_recovery",
    "build.thresholds": "Threshold threshold",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
