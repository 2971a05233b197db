"""One sparse conic form, and the solvers that take it. A solver is imported when it is first used."""

from typing import TYPE_CHECKING

from sosproof import lazy

if TYPE_CHECKING:
    from sosproof.sdp.choice import choose_solver as choose_solver
    from sosproof.sdp.choice import require_solver as require_solver
    from sosproof.sdp.choice import solve as solve
    from sosproof.sdp.choice import suitable_solvers as suitable_solvers
    from sosproof.sdp.program import Cones as Cones
    from sosproof.sdp.program import ConicProgram as ConicProgram
    from sosproof.sdp.program import Residuals as Residuals
    from sosproof.sdp.program import Solution as Solution
    from sosproof.sdp.program import Status as Status
    from sosproof.sdp.program import pack as pack
    from sosproof.sdp.program import triangle as triangle
    from sosproof.sdp.program import triangle_size as triangle_size
    from sosproof.sdp.program import unpack as unpack
else:
    __getattr__, __dir__, __all__ = lazy.exports(__file__, __name__)
