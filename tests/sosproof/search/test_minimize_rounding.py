import numpy as np

from sosproof.moments import relaxation
from sosproof.moments.sparsity import chordal_cliques
from sosproof.search.optimize.atoms import atoms_of, gaussian_points, pseudo_mean


def test_a_flat_extension_gives_every_minimiser_without_a_descent():
    E = relaxation(["x^2 + y^2 <= 2"], 6, "x^2*y^2*(x^2 + y^2 - 3)").solve()
    points = np.array(list(atoms_of(E, E.variables)))
    for corner in ([1, 1], [1, -1], [-1, 1], [-1, -1]):
        assert np.abs(points - corner).max(axis=1).min() < 1e-2
    assert np.abs(pseudo_mean(E, E.variables)).max() < 1e-4


def test_gaussian_points_keep_the_correlations_across_cliques():
    signs = [f"{name}^2 == 1" for name in "abcd"]
    E = relaxation(signs, 2, "a*b + b*c + c*d", sparsity="correlative").solve()
    a, b, c, d = E.variables
    points = gaussian_points(E, E.variables, chordal_cliques(E.variables, [[a, b], [c, d], [b, c]]), 20)
    assert (np.sign(points[:, :1] * points) == [1, -1, 1, -1]).all()
