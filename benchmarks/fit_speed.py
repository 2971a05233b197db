"""CPU time of the installed estimators' fits, beside those of another checkout on the same samples.

The samples are those of the estimators' own benchmarks. Each package runs in a process of its own.
"""

import argparse
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

Fit = tuple[str, str, tuple[Any, ...], tuple[Any, ...]]  # the estimator, the case, its parameters, the data


def fits(seed: int) -> Iterator[Fit]:
    import clustering
    import list_regression
    import robust_covariance
    import robust_regression
    import subspaces

    for kind, n, d, share in robust_regression.CASES:
        data = robust_regression.contaminated(seed, kind, n, d, share)[1:]
        yield "RobustRegression", f"{share:.0%} {kind}, {n} x {d}", (share,), data
    for n, d, count, share in list_regression.CASES:
        data = list_regression.draw(seed, n, d, count, share)[1:]
        yield "ListRegression", f"{count} planes, {n} x {d}", (share,), data
    for name, (d, share, components) in clustering.CASES.items():
        yield (
            "RobustClustering",
            name,
            (len(components), share),
            clustering.draw(seed, d, share, components)[:1],
        )
    for d, share, far, *shape in robust_covariance.CASES:
        data = robust_covariance.contaminated(seed, d, share, far, *shape)[1:]
        yield "RobustCovariance", f"{share:.0%} at {far}, {shape}, {d} columns", (share,), data
    for n, d, rank, share, others in subspaces.CASES:
        data = subspaces.draw(seed, n, d, rank, share, others)[:1]
        yield "SubspaceRecovery", f"{others}, {n} x {d}", (rank, share), data


def timed(checkout: str, jobs: list[Fit]) -> list[float]:
    """NaN for a sample that the package refuses. Each estimator's first fit is not timed."""
    from threadpoolctl import threadpool_limits

    sys.path[:0] = filter(None, [checkout])
    import sosproof

    sosproof.__path__.extend(filter(None, [checkout]))  # a clone has `algorithms` beside the package
    from sosproof import algorithms

    if checkout and not Path(algorithms.__file__).is_relative_to(checkout):
        sys.exit(f"{checkout} is not a checkout of sosproof")
    warnings.simplefilter("ignore")
    firsts, seconds = list({job[0]: job for job in reversed(jobs)}.values()), []
    for name, _, parameters, data in firsts + jobs:
        model = getattr(algorithms, name)(*parameters, random_state=0)
        with threadpool_limits(1):
            start = time.process_time()
            try:
                model.fit(*data)
                seconds.append(time.process_time() - start)
            except ValueError:
                seconds.append(np.nan)
    return seconds[len(firsts) :]


def in_a_process(checkout: str, jobs: list[Fit]) -> list[float]:
    command, given = [sys.executable, __file__, "--child"], pickle.dumps((checkout, jobs))
    return list(pickle.loads(subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a clone of another version")
    parser.add_argument("--seeds", type=int, default=1, help="samples of each case")
    parser.add_argument("--each", action="store_true", help="list every fit")
    chosen = parser.parse_args()
    jobs = [job for seed in range(chosen.seeds) for job in fits(seed)]
    times = np.array([in_a_process(checkout, jobs) for checkout in (str(chosen.checkout.resolve()), "")]).T
    for job, (other, own) in zip(jobs, times, strict=True) if chosen.each else ():
        print(f"{job[0]}, {job[1]}: {other:.3f} s, now {own:.3f} s")
    headings = ["Estimator", "Fits on both", "Median s: other, installed", "Ratio of medians", "Median ratio"]
    print("|", " | ".join([*headings, "Least ratio", "Slowest s"]), "|\n|" + " --- |" * 7)
    for name in [*dict.fromkeys(job[0] for job in jobs), "all"]:
        own = times[[name in (job[0], "all") for job in jobs]]
        both = own[~np.isnan(own).any(axis=1)]
        (before, now), ratios = np.median(both, axis=0), both[:, 0] / both[:, 1]
        cells = [name, f"{len(both)} of {len(own)}", f"{before:.2f}, {now:.3f}", f"{before / now:.1f}"]
        cells += [
            f"{np.median(ratios):.1f}",
            f"{ratios.min():.1f}",
            "{:.1f}, {:.2f}".format(*np.nanmax(own, axis=0)),
        ]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    if sys.argv[1:] == ["--child"]:
        pickle.dump(timed(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    else:
        main()
