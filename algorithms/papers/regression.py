"""The constraint system of Bakshi and Prasad's robust regression, with its hypercontractivity constraints."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_X_y

from sosproof.algebra import Hypothesis, Polynomial, Relation, matrix, rational, variable, vector
from sosproof.algebra.system import ConstraintSystem
from sosproof.algorithms.common.exact import exact, linear, subset_constraints
from sosproof.algorithms.common.forms import check_level
from sosproof.algorithms.common.rows import trimmed_count
from sosproof.algorithms.common.validation import check_fraction
from sosproof.algorithms.papers.system import PaperSystem, for_all


@dataclass(frozen=True)
class RegressionSystem(PaperSystem):
    """Constraints on a guess of the clean sample and its fit `theta`, whose pseudo-mean is the estimate."""

    theta: list[Polynomial]


def regression_system(
    X: Any,
    y: Any,
    contamination: float,
    hypercontractivity: float = 3.0,
    *,
    k: int = 4,
    negatively_correlated: bool = True,
    as_printed: bool = False,
) -> RegressionSystem:
    """The paper's system on a data set, with moments up to k. For an intercept, add a column of ones.

    The unknowns are indicators w, a sample that equals the data where w is 1, and its least-squares fit
    theta. `negatively_correlated=False` gives the paper's variant for arbitrary noise.

    As printed, the system has degree 4k, and about n^k terms. By default the residuals e, their products p
    with x, the second moments S and the loss have names, and no even power is taken of the gradient or the
    loss. That has the same solutions at degree k.
    """
    X, y = check_X_y(X, y, dtype=np.float64, y_numeric=True)
    (n, d), data, targets = X.shape, exact(X), exact(y)
    dropped = trimmed_count(n, check_fraction("contamination", contamination, 0, 0.5))
    bound = rational(check_fraction("hypercontractivity", hypercontractivity, 1, np.inf))
    top = check_level(k, 2)
    w, theta, v, x = vector("w", n), vector("theta", d), vector("v", d), matrix("x", n, d)

    def mean(values: Any) -> Polynomial:
        return Polynomial.sum(values) / len(values)

    constraints: list[Relation | Hypothesis] = [*subset_constraints(w, n - dropped)]
    constraints += [(w[i] * (x[i, j] - data[i, j])).equals(0) for i, j in np.ndindex(n, d)]
    if as_printed:
        guesses = vector("y", n)
        e = guesses - x @ theta
        p, variance, loss = x * e[:, None], mean((x @ v) ** 2), mean(e**2)
        constraints += [(w[i] * (guesses[i] - targets[i])).equals(0) for i in range(n)]
        constraints.append(for_all(v, mean(p @ v) ** k <= 0))  # for an even power, the same as == 0
    else:
        e, p, S, loss = vector("e", n), matrix("p", n, d), matrix("S", d, symmetric=True), variable("loss")
        variance = v @ S @ v
        constraints += [(w[i] * (e[i] + linear(data[i], theta) - targets[i])).equals(0) for i in range(n)]
        constraints += [p[i, j].equals(x[i, j] * e[i]) for i, j in np.ndindex(n, d)]
        constraints += [S[a, b].equals(mean(x[:, a] * x[:, b])) for a in range(d) for b in range(a, d)]
        constraints += [loss.equals(mean(e**2)), *(mean(column).equals(0) for column in p.T)]
    for r in range(2, top + 1):  # at r = 1 these two hold for any sample
        constraints.append(for_all(v, mean((x @ v) ** (2 * r)) <= (bound * variance) ** r))
        constraints.append(mean(e ** (2 * r)) <= (bound * loss) ** r)
    for r in range(1, top + 1) if negatively_correlated else ():
        constraints.append(for_all(v, mean((p @ v) ** (2 * r)) <= (bound**2 * variance * loss) ** r))
    objective, degree = (loss**k, 4 * k) if as_printed else (loss, k)
    return RegressionSystem(ConstraintSystem.of(constraints), objective, list(w), degree, list(theta))
