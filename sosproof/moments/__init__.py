"""From a constraint system to a moment program, and from its solution to a pseudo-distribution."""

from typing import TYPE_CHECKING

from sosproof import lazy

if TYPE_CHECKING:
    from sosproof.moments.compiled import CompiledProgram as CompiledProgram
    from sosproof.moments.distribution import PseudoDistribution as PseudoDistribution
    from sosproof.moments.dual import Dual as Dual
    from sosproof.moments.errors import BeyondDegree as BeyondDegree
    from sosproof.moments.errors import Infeasible as Infeasible
    from sosproof.moments.errors import ProgramTooLarge as ProgramTooLarge
    from sosproof.moments.errors import SolverFailure as SolverFailure
    from sosproof.moments.errors import Unbounded as Unbounded
    from sosproof.moments.hierarchy import relaxation as relaxation
    from sosproof.moments.objective import Objective as Objective
    from sosproof.moments.objective import largest as largest
    from sosproof.moments.objective import norm as norm
    from sosproof.moments.objective import quadratic_form as quadratic_form
    from sosproof.moments.objective import squared_norm as squared_norm
    from sosproof.moments.program import MomentProgram as MomentProgram
    from sosproof.moments.size import ProgramSize as ProgramSize
else:
    __getattr__, __dir__, __all__ = lazy.exports(__file__, __name__)
