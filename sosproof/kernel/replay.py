"""An old path to `sosproof.proof.loads_one`, kept for the scripts that use it."""

from sosproof.proof import loads_one as loads_one
