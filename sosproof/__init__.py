"""Exact sum-of-squares proofs, pseudo-distributions, and the robust estimators built on them.

Each name is imported when it is first used, so that checking a proof loads no solver.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sosproof import algebra as algebra
    from sosproof import algorithms as algorithms
    from sosproof import certificates as certificates
    from sosproof import kernel as kernel
    from sosproof import language as language
    from sosproof import moments as moments
    from sosproof import render as render
    from sosproof import rules as rules
    from sosproof import sdp as sdp
    from sosproof import search as search
    from sosproof.algebra import (
        InputError,
        LimitError,
        ParseError,
        Polynomial,
        ProofError,
        Relation,
        SosproofError,
        average,
        limits,
        matrix,
        samples,
        variable,
        variables,
        vector,
    )
    from sosproof.algebra.symbolic import to_sympy
    from sosproof.algebra.system import ConstraintSystem, polynomial, relation
    from sosproof.algorithms.clustering.verification import Verification
    from sosproof.algorithms.common.certificate import Certificate
    from sosproof.algorithms.guarantees.error_bounds import ErrorBound
    from sosproof.algorithms.guarantees.properties import DataCertificate
    from sosproof.language.checking import check
    from sosproof.language.report import Report
    from sosproof.language.written import check_file, check_text
    from sosproof.moments import Infeasible, PseudoDistribution, SolverFailure, Unbounded
    from sosproof.proof import Proof
    from sosproof.search.batch import prove_batch
    from sosproof.search.batch.journal import BatchResult
    from sosproof.search.certificate.bound import ProvedBound, prove_bound
    from sosproof.search.certify import certify
    from sosproof.search.minimize_result import Optimum
    from sosproof.search.optimize import maximize, minimize
    from sosproof.search.prove import prove
    from sosproof.search.pseudo import ProvablePseudoDistribution, pseudo_distribution
    from sosproof.search.result import Result
    from sosproof.search.sos_program_result import SosSolution
    from sosproof.search.synthesis import SosProgram

__all__ = [
    "BatchResult", "Certificate", "ConstraintSystem", "DataCertificate", "ErrorBound", "Infeasible",
    "InputError", "LimitError", "Optimum", "ParseError", "Polynomial", "Proof", "ProofError",
    "ProvablePseudoDistribution", "ProvedBound", "PseudoDistribution", "Relation", "Report", "Result",
    "SolverFailure", "SosProgram", "SosSolution", "SosproofError", "Unbounded", "Verification", "average",
    "certify", "check", "check_file", "check_text", "limits", "matrix", "maximize", "minimize", "polynomial",
    "prove", "prove_batch", "prove_bound", "pseudo_distribution", "relation", "samples", "to_sympy",
    "variable", "variables", "vector",
]  # fmt: skip
_HOMES = {
    "algebra": "InputError LimitError ParseError Polynomial ProofError Relation SosproofError "
    "average limits matrix samples variable variables vector",
    "algebra.symbolic": "to_sympy",
    "algebra.system": "ConstraintSystem polynomial relation",
    "algorithms.common.certificate": "Certificate",
    "algorithms.guarantees.properties": "DataCertificate",
    "algorithms.guarantees.error_bounds": "ErrorBound",
    "algorithms.clustering.verification": "Verification",
    "proof": "Proof",
    "language.checking": "check",
    "language.report": "Report",
    "language.written": "check_file check_text",
    "moments": "Infeasible PseudoDistribution SolverFailure Unbounded",
    "search.batch": "prove_batch",
    "search.batch.journal": "BatchResult",
    "search.certify": "certify",
    "search.optimize": "maximize minimize",
    "search.minimize_result": "Optimum",
    "search.prove": "prove",
    "search.pseudo": "ProvablePseudoDistribution pseudo_distribution",
    "search.certificate.bound": "ProvedBound prove_bound",
    "search.result": "Result",
    "search.synthesis": "SosProgram",
    "search.sos_program_result": "SosSolution",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
_PACKAGES = (
    "algebra", "algorithms", "certificates", "kernel", "language", "moments", "render", "rules", "sdp",
    "search",
)  # fmt: skip

if not TYPE_CHECKING:  # so that a type checker refuses a misspelt name

    def __getattr__(name: str) -> Any:
        if name in _PACKAGES:
            return import_module(f"sosproof.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'sosproof' has no attribute {name!r}")
        return getattr(import_module(f"sosproof.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
