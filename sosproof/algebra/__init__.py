"""Exact polynomials, averages and relations.

Reading text and SymPy is in `system` and `parsing`, which are imported on their own: checking a proof
file needs no parser.
"""

from typing import TYPE_CHECKING

from sosproof import lazy

if TYPE_CHECKING:
    from sosproof.algebra.arrays import matrix as matrix
    from sosproof.algebra.arrays import samples as samples
    from sosproof.algebra.arrays import variable as variable
    from sosproof.algebra.arrays import variables as variables
    from sosproof.algebra.arrays import vector as vector
    from sosproof.algebra.atoms import Atom as Atom
    from sosproof.algebra.atoms import Average as Average
    from sosproof.algebra.atoms import Monomial as Monomial
    from sosproof.algebra.atoms import Variable as Variable
    from sosproof.algebra.bounds import limits as limits
    from sosproof.algebra.errors import InputError as InputError
    from sosproof.algebra.errors import LimitError as LimitError
    from sosproof.algebra.errors import ParseError as ParseError
    from sosproof.algebra.errors import ProofError as ProofError
    from sosproof.algebra.errors import SosproofError as SosproofError
    from sosproof.algebra.evaluation import evaluate as evaluate
    from sosproof.algebra.expression import Expression as Expression
    from sosproof.algebra.functions import Call as Call
    from sosproof.algebra.functions import call as call
    from sosproof.algebra.numbers import fraction as fraction
    from sosproof.algebra.numbers import rational as rational
    from sosproof.algebra.polynomial import Polynomial as Polynomial
    from sosproof.algebra.relation import FALSE as FALSE
    from sosproof.algebra.relation import Hypothesis as Hypothesis
    from sosproof.algebra.relation import Relation as Relation
    from sosproof.algebra.sets import Delta as Delta
    from sosproof.algebra.sets import Size as Size
    from sosproof.algebra.substitution import average as average
    from sosproof.algebra.substitution import rename as rename
    from sosproof.algebra.substitution import substitute as substitute
else:
    __getattr__, __dir__, __all__ = lazy.exports(__file__, __name__)
