"""Robust estimators that round a pseudo-distribution, and certificates about a data set."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sosproof.algorithms.clustering.estimator import RobustClustering as RobustClustering
    from sosproof.algorithms.clustering.verification import verify_cluster as verify_cluster
    from sosproof.algorithms.common.certificate import Certificate as Certificate
    from sosproof.algorithms.covariance.estimator import RobustCovariance as RobustCovariance
    from sosproof.algorithms.guarantees.error_bounds import ErrorBound as ErrorBound
    from sosproof.algorithms.guarantees.properties import DataCertificate as DataCertificate
    from sosproof.algorithms.guarantees.properties import (
        certify_anticoncentration as certify_anticoncentration,
    )
    from sosproof.algorithms.guarantees.properties import certify_bounded_variance as certify_bounded_variance
    from sosproof.algorithms.guarantees.properties import (
        certify_hypercontractivity as certify_hypercontractivity,
    )
    from sosproof.algorithms.papers.mixtures import clustering_system as clustering_system
    from sosproof.algorithms.papers.mixtures import subspace_system as subspace_system
    from sosproof.algorithms.papers.regression import regression_system as regression_system
    from sosproof.algorithms.regression.list_decodable import ListRegression as ListRegression
    from sosproof.algorithms.regression.robust import RobustRegression as RobustRegression
    from sosproof.algorithms.subspaces.estimator import SubspaceRecovery as SubspaceRecovery

# Each name is imported from its module on first use.
_MODULES = {
    "Certificate": "common.certificate",
    "DataCertificate": "guarantees.properties",
    "ErrorBound": "guarantees.error_bounds",
    "ListRegression": "regression.list_decodable",
    "RobustClustering": "clustering.estimator",
    "RobustCovariance": "covariance.estimator",
    "RobustRegression": "regression.robust",
    "SubspaceRecovery": "subspaces.estimator",
    "clustering_system": "papers.mixtures",
    "subspace_system": "papers.mixtures",
    "verify_cluster": "clustering.verification",
    "certify_anticoncentration": "guarantees.properties",
    "certify_bounded_variance": "guarantees.properties",
    "certify_hypercontractivity": "guarantees.properties",
    "regression_system": "papers.regression",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
