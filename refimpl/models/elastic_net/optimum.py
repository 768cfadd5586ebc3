"""The minimum of the elastic net's objective, proved by its optimality conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from flint import fmpq, fmpq_mat

from refimpl.estimation.linear_data import ONES, LinearData
from refimpl.exact.arithmetic import Arithmetic, Number, entries
from refimpl.exact.gram import Rationals
from refimpl.exact.radicals import Radicals
from refimpl.models.elastic_net.descent import guess, solve, steps
from refimpl.spec.errors import NotCertified

# The precision of the standard deviations during the search. The proof uses their exact values.
_SEARCH_BITS = (64, 512, 8192)


@dataclass(frozen=True)
class Penalty:
    """The sum of l1 |s b| + l2 (s b)^2 / 2, where s is 1 or the column's standard deviation."""

    l1: fmpq
    l2: fmpq
    standardize: bool


class Optimum:
    """With the intercept eliminated, the objective is b'Hb / 2 - c'b + sum t_j |b_j| + constant."""

    def __init__(self, data: LinearData, intercept: bool, penalty: Penalty) -> None:
        self._data, self._intercept = data, intercept
        self.moments = data.sums.entries / data.sums.entries[ONES, ONES]
        covariances = self.moments - np.outer(self.moments[ONES], self.moments[ONES])
        about_null = covariances if intercept else self.moments
        self.null_variance = about_null[data.response, data.response]

        # The slopes that may differ from zero. As in glmnet, a constant cannot be standardised.
        self.slopes = [
            j for j in range(1, len(data.names)) if covariances[j, j] or not penalty.standardize
        ]
        self.squared_scales = np.array(
            [covariances[j, j] if penalty.standardize else fmpq(1) for j in self.slopes], object
        )
        self._H = about_null[np.ix_(self.slopes, self.slopes)]
        self._H[np.diag_indices(len(self.slopes))] += self.squared_scales * penalty.l2
        self._radicals = Radicals(self.squared_scales * penalty.l1**2)
        self._c = self._radicals.of_rationals(about_null[self.slopes, data.response])
        self._t = self._radicals.roots
        self._tied: list[int] = []

        if penalty.l1 and self.slopes:
            self._search(from_guess=True)
            self.unique = bool(penalty.l2) or self._are_independent(self._tied)
            if not self.unique:  # the choice among the minima must not depend on rounding
                self._search(from_guess=False)
        else:
            kept = self.slopes if penalty.l2 else data.aliasing.kept([*self._ones, *self.slopes])
            self._b = self._solved(np.isin(self.slopes, kept).astype(int))
            self.unique = set(self.slopes) <= set(kept)

    @property
    def _ones(self) -> list[int]:
        return [ONES] * self._intercept

    def _search(self, from_guess: bool) -> None:
        for bits in _SEARCH_BITS:
            c, t = self._c[:, 0], self._radicals.approximate(self._t, bits)
            b = guess(self._H, c, t) if from_guess else c * 0
            if not self._are_independent(np.flatnonzero(b).tolist()):
                b *= 0
            elif from_guess and self._prove(np.sign(b).astype(int)):
                return
            for _ in steps(self._H, c, t, b):
                pass
            if self._prove(np.sign(b).astype(int)):
                return
        raise NotCertified("the optimality conditions of this fit could not be proved")

    def _solved(self, signs: Rationals) -> Rationals:
        """The stationary point among slopes of these signs."""
        active, b = np.flatnonzero(signs), self._c * 0
        right = self._c - self._t * signs.astype(object)[:, None]
        b[active] = solve(self._H[np.ix_(active, active)], right[active])
        return b

    def _prove(self, signs: Rationals) -> bool:
        """Each slope has the sign assumed, and at each zero the gradient is within its threshold."""
        sign, self._b = self._radicals.sign, self._solved(signs)
        if any(sign(b) * assumed < 0 for b, assumed in zip(self._b, signs, strict=True)):
            return False
        gradients = self._c - entries(fmpq_mat(self._H.tolist()) * fmpq_mat(self._b.tolist()))
        room = [
            sign(t - gradient * sign(gradient))
            for t, gradient in zip(self._t, gradients, strict=True)
        ]
        # Every minimum has the same gradients, so only these columns can be in any of them.
        self._tied = [k for k, left in enumerate(room) if left == 0]
        return min(room) >= 0

    def _are_independent(self, places: Sequence[int]) -> bool:
        return bool(fmpq_mat(self._H[np.ix_(places, places)].tolist()).rank() == len(places))

    @cached_property
    def active(self) -> list[int]:
        """The columns whose slopes are not exactly zero."""
        return list(compress(self.slopes, map(any, self._b)))

    def coef(self, columns: Sequence[int], arithmetic: Arithmetic) -> Number:
        numbers = self._radicals.of_rationals(np.full(len(self._data.names), fmpq(0)))
        numbers[self.slopes] = self._b
        if self._intercept:
            numbers[ONES] = -(self.moments[ONES, : len(numbers)] @ numbers)
            numbers[ONES, 0] += self.moments[ONES, self._data.response]
        return self._radicals.lift(numbers[list(columns)], arithmetic)
