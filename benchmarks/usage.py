"""What this process and its idle worker have used so far."""

import resource
import time
from typing import NamedTuple

from sosproof.search.run import worker


class Usage(NamedTuple):
    seconds: float  # of CPU
    megabytes: float  # the sum of the two peaks


def own_usage(_: object = None) -> tuple[float, float]:
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def usage() -> Usage:
    theirs, ours = worker.run("usage:own_usage", time_limit=60).value, own_usage()
    return Usage(ours[0] + theirs[0], ours[1] + theirs[1])
