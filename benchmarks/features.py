"""Time every feature, through Python and through the command line, beside a peer or a floor.

    python benchmarks/features.py [WORDS] [--seed S] [--size small|large] [--via python|command] [--cpu]

WORDS choose the features whose names hold one of them. Inputs are random, and each answer is checked.
A time is the median over up to three inputs. Python's is taken after a first call, with the worker started.
A command's is the whole process, and its peer's includes a process that only imports the peer's libraries.
"""

import argparse
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from feature_rows import fitting, proofs, searching
from feature_rows.case import Case, Draw
from threadpoolctl import threadpool_limits

from sosproof.cores import THREAD_VARIABLES

FEATURES = searching.FEATURES | proofs.FEATURES | fitting.FEATURES
MOST_INPUTS, ENOUGH_SECONDS = 3, 0.5  # a row takes no further input once it has run that long
Clock = Callable[[], float]


class Row(NamedTuple):
    feature: str
    input: str
    via: str
    ours: float
    peer: str
    theirs: float | None  # None if the peer is not installed

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.theirs else 0

    def __str__(self) -> str:
        ratio = f"{self.ratio:,.{0 if self.ratio >= 10 else 1 if self.ratio >= 1 else 2}f}"
        beside = f"{self.theirs:.2g} | {ratio}" if self.theirs else "not installed | "
        return f"| {self.feature} | {self.input} | {self.via} | {self.ours:.3g} | {self.peer} | {beside} |"


def cpu_time() -> float:
    me = psutil.Process()
    workers = sum(sum(child.cpu_times()[:2]) for child in me.children(recursive=True))
    return time.process_time() + sum(me.cpu_times()[2:4]) + workers


def timed(clock: Clock, work: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()
    gc.freeze()  # so that no row pays for what the earlier ones left
    start, answer = clock(), work()
    return clock() - start, answer


def process(*arguments: Any) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True)


@cache
def seconds_to_import(modules: str, clock: Clock) -> float:
    return min(timed(clock, partial(process, "-c", f"import {modules or 'sys'}"))[0] for _ in range(2))


def our_seconds(case: Case, via: str, clock: Clock) -> float:
    if via == "python":
        seconds, answer = timed(clock, case.python)
        if answer is False:
            raise RuntimeError("the answer is not the expected one")
        return seconds
    seconds, done = timed(clock, partial(process, "-m", "sosproof", *case.command))
    if done.returncode != case.status:
        raise RuntimeError(f"exit status {done.returncode}: {(done.stderr or done.stdout)[-300:].decode()}")
    return seconds


def rows_of(name: str, draw: Callable[[int], Draw], vias: list[str], clock: Clock) -> list[Row]:
    ours: dict[str, list[float]] = {via: [] for via in vias}
    theirs: list[float] = []
    for number in range(MOST_INPUTS):
        wanted = [via for via in ours if sum(ours[via]) + sum(theirs) < ENOUGH_SECONDS]
        if not wanted or (case := FEATURES[name](draw(number))) is None:
            break
        ours = {via: times for via, times in ours.items() if getattr(case, via)}
        for via in (via for via in ours if via in wanted):
            ours[via].append(our_seconds(case, via, clock))
        if ours and is_installed(case):
            theirs.append(case.peer.seconds or timed(clock, case.peer.run)[0])

    def beside(via: str) -> float | None:
        start = seconds_to_import(case.peer.imports, clock) if theirs and via == "command" else 0
        return start + statistics.median(theirs) if theirs else None

    medians = {via: statistics.median(times) for via, times in ours.items() if times}
    return [
        Row(name, case.input, via, seconds, case.peer.name, beside(via)) for via, seconds in medians.items()
    ]


def is_installed(case: Case) -> bool:
    return all(find_spec(module.partition(".")[0]) for module in case.peer.imports.replace(",", " ").split())


def warm_up(case: Case | None) -> None:
    if case and case.python:
        case.python()
    if case and case.peer.imports and is_installed(case):
        case.peer.run()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", help="; ".join(FEATURES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", choices=("small", "large"))
    parser.add_argument("--via", choices=("python", "command"))
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine, and not wall time")
    options = parser.parse_args()
    names = [name for name in FEATURES if any(word in name for word in options.words or [""])]
    if not names:
        parser.error("no feature has such a name")
    vias, clock = [options.via] if options.via else ["python", "command"], time.perf_counter
    sizes = [options.size] if options.size else ["small", "large"]
    rows, failures, began = list[Row](), list[str](), clock()
    with tempfile.TemporaryDirectory() as folder:

        def draw(size: str, number: int) -> Draw:
            return Draw(np.random.default_rng([options.seed, number]), size == "large", Path(folder))

        for name in names:
            for size in sizes:
                try:
                    if size == sizes[0]:
                        warm_up(FEATURES[name](draw("small", MOST_INPUTS)))
                    rows += (
                        new := rows_of(name, partial(draw, size), vias, cpu_time if options.cpu else clock)
                    )
                    print(*new, sep="\n", end="\n" * bool(new), file=sys.stderr)
                except Exception as error:
                    failures.append(f"{name}, {size}, failed: {error}")
    print("| Feature | Input | Through | Seconds | Peer or floor | Its seconds | Ratio |")
    print("| --- " * 7 + "|", *sorted(rows, key=lambda row: -row.ratio), sep="\n")
    print(f"\n{len(rows)} rows with seed {options.seed}, in {clock() - began:.0f} s.", *failures, sep="\n")
    return bool(failures)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # of peers that do not converge on outliers
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))  # for the commands
    with threadpool_limits(1):
        sys.exit(main())
