"""CPU time to make each kind of certificate about data, and to check its saved file."""

import resource
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import clustering
import list_regression
import numpy as np
import robust_covariance
import robust_regression
import subspaces
from sklearn.datasets import load_diabetes

from sosproof import algorithms as A
from sosproof.proof import load


def cases() -> Iterator[tuple[str, Any, Callable[[], Any]]]:
    """A name, the table, and what makes the certificate. The fits are not timed."""
    rng = np.random.default_rng(0)
    X = load_diabetes().data
    yield "`certify_hypercontractivity`, diabetes", X, partial(A.certify_hypercontractivity, X)
    for n, d, degree in [(500, 60, 1), (600, 150, 1), (600, 400, 1), (400, 10, 2)]:
        X = rng.normal(size=(n, d)) @ rng.normal(size=(d, d))
        yield (
            f"`certify_bounded_variance`, degree {degree}",
            X,
            partial(A.certify_bounded_variance, X, degree=degree),
        )
    X = rng.normal(size=(300, 3))
    yield "`certify_anticoncentration`", X, partial(A.certify_anticoncentration, X)

    fits = [(A.RobustCovariance(), robust_covariance.contaminated(0, d, 0.1, 12, 0.3, 2)[1:]) for d in (5, 8)]
    fits += [
        (A.RobustRegression(0.1), robust_regression.contaminated(0, "clump", 200, d, 0.1)[1:]) for d in (3, 5)
    ]
    fits += [(A.ListRegression(), list_regression.draw(0, 200, 5, 2, 0.5)[1:])]
    fits += [(A.RobustClustering(), clustering.draw(0, *clustering.CASES["two parallel slabs"])[:1])]
    fits += [(A.SubspaceRecovery(3, 0.25), subspaces.draw(0, 200, 10, 3, 0.25, "a clump")[:1])]
    for model, data in fits:
        model.set_params(random_state=0).fit(*data)
        yield f"`{type(model).__name__}.certificate_`", data[0], partial(getattr, model, "certificate_")
    X = robust_covariance.contaminated(0, 10, 0.1, 12, 0.3, 2)[1]
    yield "`RobustCovariance.error_bound`", X, partial(A.RobustCovariance().fit(X).error_bound, 100)
    _, X, y = robust_regression.contaminated(0, "clump", 400, 4, 0.03)
    yield "`RobustRegression.error_bound`", X, partial(A.RobustRegression(0.03).fit(X, y).error_bound, 0.15)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Certificate | Table | Make s | MB | Check s |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json")
        for name, table, make in cases():
            start, found = time.process_time(), make()
            made = time.process_time() - start
            getattr(found, "certificate", found).save(path)
            start = time.process_time()
            load(path)
            cells = f"{made:.1f} | {path.stat().st_size / 1e6:.1f} | {time.process_time() - start:.1f}"
            print(f"| {name} | {len(table):,} x {table.shape[1]} | {cells} |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
