"""What the theorem `list_is_close` promises of a list, in numbers and as a proof about the rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import sqrt

import numpy as np

from sosproof import certificates
from sosproof.algebra import SosproofError, fraction, rational
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.guarantee import Guarantee
from sosproof.algorithms.common.lists import Sample, nearest, solve_nearest, trimmed_loss
from sosproof.algorithms.common.validation import Array
from sosproof.proof import Proof

_BY_CHANCE = 2 / 3  # of the kept inliers may be near an entry by chance; this minimises the radius
_MASSES = 40  # that are tried for the kept rows
_CERTIFIED_ROWS = 300
_LEAST_DELTA = 0.01  # for a certificate on rows that are too few for the guarantee


class _Concentrated(SosproofError):
    """The best entry's own rows break the lemma's hypothesis, so it would say nothing."""


@dataclass(frozen=True)
class Promise:
    """`gaps` has the squared distances of the sample's rows from each entry, the best first.

    `freedom` is the number of rows that an entry can pass through, wherever they are. A radius of
    `trivial` or more says nothing.
    """

    entries: Array
    gaps: Array
    sample: Sample
    share: float
    freedom: int
    trivial: float
    entry: str  # the words for one, and for a row's distance from it
    distance: str

    def _delta(self, few: float) -> float:
        """A width that holds less than `few` of Gaussian inliers, with an allowance for a small sample."""
        allowance = sqrt(2 * self.freedom / (self.share * len(self.sample.rows)))
        return max(sqrt(max(few, 0) / self.share) - allowance, 0) ** 2

    def _few(self, count: int, missed: float) -> float:
        return _BY_CHANCE * (self.share - missed) / count

    def by_coverage(self) -> Guarantee:
        """The inliers that the kept rows miss are at most all other rows. The best such bound."""
        plans, masses = [(np.inf, 1, self.share)], np.linspace(1, 1 - self.share, _MASSES, endpoint=False)
        for count, least in enumerate(np.minimum.accumulate(self.gaps), 1):
            for mass, loss in zip(
                masses.tolist(), trimmed_loss(least, self.sample.copies, masses), strict=True
            ):
                if room := self._delta(self._few(count, 1 - mass)) ** 2 * (self.share - 1 + mass):
                    plans.append((float(loss) / room, count, mass))
        count, mass = min(plans)[1:]
        return self.given(count, mass, 1 - mass)

    def given(self, count: int, mass: float, missed: float, also: str = "") -> Guarantee:
        """For the first entries and their nearest rows, if those miss inliers of at most this mass."""
        solution, unit = solve_nearest(self.gaps[:count], self.sample.copies, mass)
        few = self._few(count, missed)
        delta = self._delta(few)
        assumed = (
            f"the inliers are at least {self.share:.3g} of the program's rows, {also}and for any "
            f"{self.entry} at most {few / self.share:.3g} of them are within {delta:.3g} times their root "
            f"mean square {self.distance}"
        )
        error = f"the inliers' root mean square {self.distance} for the best listed {self.entry}"
        solution = solution.given(share=self.share, missed=missed, delta=delta, few=few)
        found = Guarantee.of(
            solution, self.entries[:count], error, assumed, lambda square: sqrt(square * unit)
        )
        if found.radius < self.trivial:
            return found
        reason = f"these rows do not rule out another {self.entry} that holds {self.share:.3g} of them"
        return found.withheld(reason)

    def checks(self, guarantee: Guarantee) -> Iterator[Certificate]:
        """The certificate, unless the rows are too degenerate for one."""
        with suppress(_Concentrated):
            yield self.certificate(guarantee)

    def certificate(self, guarantee: Guarantee) -> Certificate:
        """The lemma behind the guarantee, for the same entries and mass, on a few hundred rows."""
        drawn = self.sample._replace(rows=np.arange(len(self.sample.rows))).at_most(_CERTIFIED_ROWS, 0)
        count, n = len(guarantee.estimate), len(drawn.rows)
        gaps, copies = self.gaps[:count, drawn.rows], drawn.copies.round(6)
        gap, p = np.frompyfunc(exact.round_up, 2, 1)(gaps.T, 9), exact.exact(copies)
        own = np.eye(count, dtype=int)[gaps.argmin(axis=0)]
        w = 1 * (nearest(gaps.min(axis=0), copies, guarantee.solution.parameters["mass"]) > 0)
        share, mass, loss = rational(self.share), p @ w / n, p * w @ (own * gap).sum(axis=1) / n
        # Where the kept rows need not hold any inliers, the sentence supposes that they hold half.
        covered = share - p @ (1 - w) / n
        held = covered if covered > 0 else share / 2
        few = self._few(count, self.share - float(held))
        delta = exact.round_down(max(self._delta(few), _LEAST_DELTA), 2)

        # The first entry's nearest rows meet the hypotheses, so the theorem is not vacuous.
        t = 1 * (nearest(gaps[0], copies, self.share) > 0)
        means = p * t @ gap / n / share
        near = t[:, None] * (gap < delta**2 * means)
        chance = exact.round_up(max(rational(few), *(p @ near / n)), 3)
        if held <= count * chance:
            raise _Concentrated(f"too many rows are exactly on a listed {self.entry} to bound the others")
        point = {f"t_{i}": int(mark) for i, mark in enumerate(t)} | {"error": min(means)}
        point |= {f"near_{i}_{j}": int(mark) for (i, j), mark in np.ndenumerate(near)}
        point |= {f"V_{j}": mean for j, mean in enumerate(means)}

        tables = {"gap": gap.tolist(), "own": own.tolist(), "p": list(p), "copies": list(p), "w": w.tolist()}
        lemma = certificates.theorem("kept_inliers_pin_the_list")
        found = lemma.instantiate(**tables, mass=mass, loss=loss, share=share, delta=delta, few=chance)
        square = exact.round_up(loss / (delta**2 * (held - count * chance)))
        overlap = f", half of them among the {w.sum()} nearest to the list" * (covered <= 0)
        words = (
            f"Take a share {self.share:.3g} of {n} rows{overlap}. If for each of the first {count} "
            f"unpolished {self.entry}(s) at most {float(chance / share):.3g} of them are within "
            f"{float(delta):g} times their root mean square {self.distance}, then for one that is at most "
            f"{float(exact.round_up(sqrt(square), 3)):g}, with each {self.distance} taken to nine digits."
        )
        proof = Proof(found.root, found.claim, found.assumptions, name=lemma.name)
        values = {name: fraction(rational(value)) for name, value in point.items()}
        return Certificate(proof, words, self.sample.rows[drawn.rows], values, fraction(square))
