"""Mehrotra's predictor-corrector step on a table of rows, with Nesterov and Todd's scaling."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from sosproof.sdp.program import Floats, Status, triangle, triangle_size
from sosproof.sdp.row_program import RowInequality, WeightProgram

NEARLY = 1e-4  # an iterate this close to feasible and optimal is an answer, though marked inaccurate
_START = 3  # the first gap of the matrices, beside a cost of 1; at 1 or 10 it takes a fifth more steps
_WARY, _BOLD = 0.9, 0.99  # of the way to the cones' boundary, for a short step and a full one, as in SDPT3
_DIVERGED = 1e9  # times the program's own terms
_FIRM = 1e5  # eliminating a weight with more pull than this, beside its bounds', would cost too many digits
_TALL = 1.5  # variables for each entry of the constraints, beyond which elimination is quicker than Cholesky
Newton = Callable[[Floats, Floats], tuple[Floats, Floats]]


class _Block:
    """A stack of matrix inequalities. In the bases `change`, slack and dual are both `diag(values)`."""

    def __init__(self, stated: RowInequality, change: Floats, slack: Floats, dual: Floats) -> None:
        """From the slack and the dual in some other bases."""
        root = np.linalg.cholesky(dual)
        squares, axes = np.linalg.eigh(root.mT @ slack @ root)
        if not squares.min() > 0:
            raise np.linalg.LinAlgError("the slack has left its cone")
        self.stated, self.values = stated, np.sqrt(squares)
        self.roots = np.sqrt(self.values)
        self.change = change @ root @ axes / self.roots[:, None]
        self.inequality, self.identity = stated.congruent(self.change), np.eye(slack.shape[-1])
        self.point = self.values[:, None] * self.identity

    @property
    def dual(self) -> Floats:
        return np.asarray(self.change @ self.point @ self.change.mT)

    def shrinking(self, moves: Floats) -> Floats:
        """For the slack's move and the dual's, the inverse of the longest step."""
        relative = moves / (self.roots[:, None] * self.roots[:, :, None])
        return np.asarray(-np.linalg.eigvalsh(relative)[..., 0].min(axis=1))

    def aim(self, level: float, moves: Floats) -> Floats:
        """The dual plus both moves, at which slack times dual is `level`, given a guess at the moves."""
        product = moves[0] @ moves[1]
        wanted = 2 * level * self.identity - product - product.mT
        return np.asarray(wanted / (self.values[:, None] + self.values[:, :, None]))


class _Move(NamedTuple):
    """`scalars` and each of `matrices` have the slacks' move and then the duals'. `y` is a new value."""

    x: Floats
    y: Floats
    scalars: Floats
    matrices: list[Floats]


class Iterate:
    """`scalars` has the slacks of w, 1 - w and the inequalities, then their duals. The equalities' is y."""

    def __init__(self, program: WeightProgram, x: Floats, y: Floats, scalars: Floats, blocks: list[_Block]):
        self.program, self.x, self.y, self.scalars, self.blocks = program, x, y, scalars, blocks
        self.rows, self.equalities = program.inequalities[:, 1:], program.equalities[:, 1:]
        self.gradient = program.cost + 2 * program.curvature * x
        # By how much each constraint exceeds its slack. The bounds on w never do.
        self.unequal = program.equalities[:, 0] + self.equalities @ x
        self.excess = program.inequalities[:, 0] + self.rows @ x - scalars[0, 2 * program.count :]
        self.excesses = [b.inequality.constant + b.inequality.linear_part(x) - b.point for b in blocks]
        self.gap = float(scalars[0] @ scalars[1] + sum(np.vdot(b.values, b.values) for b in blocks))
        if not np.isfinite(self.gap):
            raise np.linalg.LinAlgError("the step is not finite")

    @staticmethod
    def start(program: WeightProgram) -> Iterate:
        """On the central path, but for the residuals. A costly row starts with little weight."""
        n, orders = program.count, [len(m.constant) for m in program.matrices]
        level, blocks = _START / (sum(orders) + len(program.inequalities) + 1), []
        for order in dict.fromkeys(orders):
            alike = (m for m in program.matrices if len(m.constant) == order)
            stack = RowInequality(*map(np.array, zip(*alike, strict=True)))
            identity = np.broadcast_to(np.eye(order), stack.constant.shape)
            blocks.append(_Block(stack, identity, identity, level * identity))
        pressure = sum(b.inequality.adjoint(b.point) for b in blocks) + level * program.inequalities[
            :, 1:
        ].sum(0)
        price = (program.cost + program.curvature - pressure)[:n] / (level * program.barriers[0])
        less = 2 / (2 + np.abs(price) + np.hypot(2, price))  # where price*w - log(w) - log(1 - w) is least
        bounds = np.where(price > 0, [less, 1 - less], [1 - less, less])
        slacks = np.append(bounds, np.ones(len(program.inequalities)))
        x = np.append(bounds[0], np.zeros(len(program.cost) - n))
        return Iterate(
            program,
            x,
            np.zeros(len(program.equalities)),
            np.array([slacks, level * program.barriers / slacks]),
            blocks,
        )

    def _adjoint(self, scalars: Floats, matrices: list[Floats]) -> Floats:
        n = self.program.count
        found = scalars[2 * n :] @ self.rows
        found[:n] += scalars[:n] - scalars[n : 2 * n]
        for block, stack in zip(self.blocks, matrices, strict=True):
            found += block.inequality.adjoint(stack)
        return np.asarray(found)

    @cached_property
    def _pressure(self) -> Floats:
        """The duals' combination of the constraints' slopes, which is the gradient at an optimum."""
        return self._adjoint(self.scalars[1], [b.point for b in self.blocks]) + self.y @ self.equalities

    @property
    def dual_error(self) -> float:
        """A weight's is beside its duals, since a far row's are huge."""
        errors, n = np.abs(self.gradient - self._pressure), self.program.count
        errors[:n] /= 1 + self.scalars[1, :n] + self.scalars[1, n : 2 * n]
        return float(np.linalg.norm(errors))

    @property
    def primal_error(self) -> float:
        return self.program.violation(self.x)

    @cached_property
    def value(self) -> float:
        return float((self.program.cost + self.program.curvature * self.x) @ self.x)

    @property
    def relative_gap(self) -> float:
        return float(self.gap / max(abs(self.value), self.program.count**-0.5))

    def verdict(self, tolerance: float) -> Status | None:
        feasible = min(tolerance, NEARLY)
        if self.relative_gap <= tolerance and self.dual_error <= feasible and self.primal_error <= feasible:
            return Status.OPTIMAL
        if self.value < -_DIVERGED and self.primal_error <= feasible:
            return Status.UNBOUNDED
        # Farkas: the duals' combination of the constraints is negative here, and flat.
        total = self.gap + self.y @ self.unequal + self.scalars[1, 2 * self.program.count :] @ self.excess
        total += sum(np.vdot(b.point, excess) for b, excess in zip(self.blocks, self.excesses, strict=True))
        if total < 0 and np.abs(self._pressure) @ (1 + np.abs(self.x)) < -total * NEARLY:
            return Status.INFEASIBLE
        return None

    def advanced(self) -> Iterate:
        n, (slacks, duals), blocks = self.program.count, self.scalars, self.blocks
        stiffness, diagonal = duals / slacks, 2 * self.program.curvature
        diagonal[:n] += stiffness[:n] + stiffness[n : 2 * n]
        columns = self.rows.T * np.sqrt(stiffness[2 * n :])
        newton = _newton(diagonal, columns, [b.inequality for b in blocks], self.equalities)

        def move(aim: Floats, aims: list[Any]) -> tuple[_Move, Floats]:
            """And the longest steps along it, for the slacks and for the duals."""
            pull = aim.copy()
            pull[2 * n :] -= stiffness[2 * n :] * self.excess
            pulls = [each - excess for each, excess in zip(aims, self.excesses, strict=True)]
            x, y = newton(self._adjoint(pull, pulls) - self.gradient, -self.unequal)
            moved = np.concatenate([x[:n], -x[:n], self.rows @ x + self.excess])
            scalars, matrices = np.array([moved, aim - duals - stiffness * moved]), []
            shrinking = -(scalars / self.scalars).min(axis=1)
            for block, each, excess in zip(blocks, aims, self.excesses, strict=True):
                moved = block.inequality.linear_part(x) + excess
                matrices.append(np.array([moved, each - block.point - moved]))
                shrinking = np.maximum(shrinking, block.shrinking(matrices[-1]))
            reach = _WARY + (_BOLD - _WARY) / max(shrinking.max(), 1)
            steps = 1 / np.maximum(shrinking / reach, 1)
            return _Move(x, -y, scalars, matrices), np.full(2, steps.min()) if is_curved else steps

        is_curved = self.program.curvature.any()
        guess, steps = move(np.zeros(len(slacks)), [0] * len(blocks))
        gap = np.dot(*self.scalars + steps[:, None] * guess.scalars)
        for block, moves in zip(blocks, guess.matrices, strict=True):
            gap += np.vdot(*block.point + steps[:, None, None, None] * moves)
        level = (
            min(gap / self.gap, 1) ** 3
            * self.gap
            / (self.program.barriers.sum() + sum(b.values.size for b in blocks))
        )
        aims = [block.aim(level, moves) for block, moves in zip(blocks, guess.matrices, strict=True)]
        found, steps = move(
            (level * self.program.barriers - guess.scalars[0] * guess.scalars[1]) / slacks, aims
        )
        return Iterate(
            self.program,
            self.x + steps[0] * found.x,
            self.y + steps[1] * (found.y - self.y),
            self.scalars + steps[:, None] * found.scalars,
            [
                _Block(block.stated, block.change, *block.point + steps[:, None, None, None] * moves)
                for block, moves in zip(blocks, found.matrices, strict=True)
            ],
        )


def _newton(diagonal: Floats, columns: Floats, stacks: list[RowInequality], equalities: Floats) -> Newton:
    """Solves `H x + A'y = r, A x = b`, for H the diagonal plus the Gram matrix of the constraints' slopes."""
    width = columns.shape[1] + sum(len(m.constant) * triangle_size(m.constant.shape[-1]) for m in stacks)
    if len(diagonal) > _TALL * width + len(equalities):
        return _by_elimination(
            diagonal, np.vstack([columns.T, *map(_packed_slopes, stacks), equalities]), width
        )
    return _by_cholesky(diagonal, columns, stacks, equalities)


def _by_elimination(diagonal: Floats, links: Floats, width: int) -> Newton:
    """H is the diagonal plus the Gram matrix of the first `width` links, and the others are A.

    The weights that their bounds hold firmly are eliminated, which leaves a system of about that width.
    """
    pull = np.einsum("ki,ki->i", links, links) / diagonal
    loose = np.flatnonzero(~(pull < _FIRM))
    if len(loose) > (most := len(links) + np.count_nonzero(diagonal == 0)):
        loose = loose[np.argpartition(pull[loose], -most)[-most:]]
    ease, count = 1 / np.sqrt(diagonal), len(loose)
    ease[loose] = 0
    eased, whole = links * ease, np.zeros((count + len(links),) * 2)
    whole[count:, count:] = -(eased @ eased.T)
    whole[count:, :count] = links[:, loose]
    whole[:count, count:] = whole[count:, :count].T
    np.einsum("ii->i", whole)[: count + width] += np.append(diagonal[loose], np.full(width, -1))
    units = 1 / np.sqrt(np.abs(whole).max(axis=1, initial=1e-300))
    factors, pivots, is_singular = lapack.dgetrf((whole * units * units[:, None]).T, overwrite_a=True)
    if is_singular:
        raise np.linalg.LinAlgError("the Newton system is singular")

    def solve(right: Floats, b: Floats) -> tuple[Floats, Floats]:
        right_eased = right * ease
        stacked = np.concatenate([right[loose], -(eased @ right_eased)])
        stacked[count + width :] += b
        found = units * lapack.dgetrs(factors, pivots, units * stacked)[0]
        x = (right_eased - found[count:] @ eased) * ease
        x[loose] = found[:count]
        return x, found[count + width :]

    return solve


def _by_cholesky(
    diagonal: Floats, columns: Floats, stacks: list[RowInequality], equalities: Floats
) -> Newton:
    """Only the lower triangle of H is formed. It gets A'A too, for the variables that A alone has."""
    gram = blas.dsyrk(1, np.hstack([columns, equalities.T, np.zeros((len(diagonal), 1))]), lower=True)
    for m in stacks:
        n = m.signs.shape[1]
        for rows, signs in zip(m.rows, m.signs, strict=True):
            among = blas.dsyrk(1, rows.T, trans=True, lower=True)
            among *= among
            if signs.min() < 0 < signs.max():
                among *= np.outer(signs, signs)
            gram[:n, :n] += among
        for k in range(len(diagonal) - n):
            gram[n + k] += m.adjoint(m.slopes[:, k])
    np.einsum("ii->i", gram)[:] += diagonal
    root, is_singular = lapack.dpotrf(gram, lower=True, overwrite_a=True, clean=False)
    if is_singular:
        raise np.linalg.LinAlgError("the Newton system is singular")

    def inverse(right: Floats) -> Floats:
        return np.asarray(blas.dtrsv(root, blas.dtrsv(root, right, lower=True), lower=True, trans=True))

    across = np.reshape([inverse(row) for row in equalities], equalities.shape)
    corner = np.linalg.inv(across @ equalities.T)

    def solve(right: Floats, b: Floats) -> tuple[Floats, Floats]:
        x = inverse(right + b @ equalities)
        y = corner @ (equalities @ x - b)
        return x - y @ across, y

    return solve


def _packed_slopes(m: RowInequality) -> Floats:
    """A row for each entry of each matrix, and a column for each variable."""
    a, b, scale = triangle(m.constant.shape[-1])
    rows, n = np.ascontiguousarray(m.rows.mT), m.signs.shape[1]
    packed = np.empty((len(rows), len(a), n + m.slopes.shape[1]))
    np.multiply((rows * m.signs[:, None])[:, a], rows[:, b], out=packed[..., :n])
    packed[..., n:] = m.slopes[..., a, b].mT
    packed *= scale[:, None]
    return packed.reshape(-1, packed.shape[-1])
