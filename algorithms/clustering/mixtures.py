"""Gaussian summaries of groups of rows: isotropic position, likelihoods and the local polish."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, logsumexp, softmax

from sosproof.algorithms.common.rows import c_steps, inverse_root, smallest
from sosproof.algorithms.common.validation import Array, Rows

FORMS = ("full", "tied", "diagonal", "tied diagonal")
_EM_STEPS = 60  # a cap on the time: separated clusters settle in a few


@dataclass(frozen=True)
class Mixture:
    """Components as weights, means and covariances; `floor` is added to each covariance's diagonal.

    `form` is one of FORMS: tied components share a covariance. The simpler forms need far fewer rows.
    """

    weights: Array
    means: Array
    covariances: Array
    floor: Array
    form: str = "full"

    @staticmethod
    def of(X: Array, shares: Array, floor: Array, form: str = "full") -> "Mixture":
        """The components in which row i has the share `shares[i, c]`."""
        sizes = shares.sum(axis=0)
        means = shares.T @ X / sizes[:, None]
        scatters = [((X - mean).T * share) @ (X - mean) for mean, share in zip(means, shares.T, strict=True)]
        covariances = np.array(scatters) / sizes[:, None, None]
        if "tied" in form:
            covariances[:] = np.sum(scatters, axis=0) / sizes.sum()
        if "diagonal" in form:
            covariances *= np.eye(X.shape[1])
        return Mixture(sizes / sizes.sum(), means, covariances, floor, form)

    @staticmethod
    def best(X: Array, shares: Array, floor: Array) -> "Mixture":
        """`of` in the form with the most evidence."""
        return max((Mixture.of(X, shares, floor, form) for form in FORMS), key=lambda m: m.evidence(X))

    @staticmethod
    def single(X: Array, floor: Array) -> "Mixture":
        return Mixture.of(X, np.ones((len(X), 1)), floor)

    def isotropic(self, X: Array, component: int = 0) -> Array:
        """The rows in coordinates where the component has mean 0 and covariance I."""
        whiten, _ = inverse_root(self.covariances[component] + np.diag(self.floor))
        return np.asarray((X - self.means[component]) @ whiten)

    def distances(self, X: Array) -> Array:
        """Squared Mahalanobis distances, a column for each component."""
        return np.column_stack([(self.isotropic(X, c) ** 2).sum(axis=1) for c in range(len(self.weights))])

    def log_densities(self, X: Array) -> Array:
        """The logarithm of each component's weight times its density."""
        volumes = np.array([inverse_root(c + np.diag(self.floor))[1] for c in self.covariances])
        exponents = volumes + self.distances(X) + X.shape[1] * np.log(2 * np.pi)
        return np.asarray(np.log(self.weights) - exponents / 2)

    def shares(self, X: Array) -> Array:
        return np.asarray(softmax(self.log_densities(X), axis=1))

    def fair_likelihood(self, X: Array) -> float:
        """The log-likelihood of the rows it was fitted to, less what small components gain by chance."""
        d = X.shape[1]
        sizes = self.weights * len(X)
        if sizes.min() < d + 1:
            return -np.inf
        # The expected log-determinant of a sample covariance, when the true one is I.
        shrinkage = digamma((sizes[:, None] - 1 - np.arange(d)) / 2).sum(axis=1) - d * np.log(sizes / 2)
        return float(logsumexp(self.log_densities(X), axis=1).sum() + sizes @ shrinkage / 2)

    def evidence(self, X: Array) -> float:
        """The log-likelihood of the rows it was fitted to, less a price for each parameter.

        The price is that of the Bayesian information criterion, and higher for a small component's.
        """
        k, d = self.means.shape
        spreads = (1 if "tied" in self.form else k) * (d if "diagonal" in self.form else d * (d + 1) / 2)
        count, price = k * (d + 1) + spreads, np.log(len(X)) / 2
        if self.form == "full":  # the fair likelihood has paid about a half already
            return float(self.fair_likelihood(X) - (price - 0.5) * count)
        if (self.weights * len(X)).min() < 3:
            return -np.inf
        return float(logsumexp(self.log_densities(X), axis=1).sum() - price * count)

    def polished(self, X: Array, trimmed: int = 0) -> "Mixture":
        """Expectation-maximisation from here, without the `trimmed` rows farthest from every component."""
        mixture, before = self, np.zeros((len(X), len(self.weights)))
        for _ in range(_EM_STEPS):
            shares = mixture.shares(X)
            if trimmed:
                shares[np.argsort(mixture.distances(X).min(axis=1))[-trimmed:]] = 0
            if shares.sum(axis=0).min() < X.shape[1] + 1 or np.abs(shares - before).mean() < 1e-5:
                break
            mixture, before = Mixture.of(X, shares, self.floor, self.form), shares
        return mixture


def core_rows(X: Array, trimmed: int, floor: Array) -> Rows:
    """All but the `trimmed` rows that lie farthest out once the others are in isotropic position.

    This is the search for a minimum covariance determinant. X is centred and scaled by column. A clump hides
    itself by stretching the covariance, so there are two starts, and the tighter core wins.
    """
    size = len(X) - trimmed

    def distances(rows: Rows) -> Array:
        return Mixture.single(X[rows], floor).distances(X)[:, 0]

    gradual = [len(X) - trimmed * step // 4 for step in (1, 2, 3)]
    cores = [
        c_steps(distances, np.arange(len(X)), gradual + [size] * 10),
        c_steps(distances, smallest((X**2).sum(axis=1), size), [size] * 10),
    ]
    return max(cores, key=lambda rows: Mixture.single(X[rows], floor).fair_likelihood(X[rows]))
