"""Finds an M-estimate as `MASS::rlm` does, by reweighting from least squares. It proves nothing."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from flint import arb, fmpq

from refimpl.contract.errors import InputError, NotCertified
from refimpl.contract.problem import Array
from refimpl.exact.arithmetic import (
    Arithmetic,
    Number,
    each,
    matrix_product,
    precision,
    sqrt,
)
from refimpl.exact.gram import Gram
from refimpl.models.lm import LinearFit
from refimpl.models.psi import Psi
from refimpl.models.sums import CrossProducts

# R divides the median absolute residual by this.
MAD_CONSTANT = fmpq(6745, 10000)
MAX_STEPS = 2000

# Enough for a residual that is exactly zero to become the double 0.
_FINE = Arithmetic(1344)
_UNDAMPED_STEPS = 200
_CONVERGED = 1e-11
# Once the scale has fallen this far, the residuals have lost digits and are computed afresh.
_SHRUNK = 2.0**-12


class Whitened:
    """The weighted problem in coordinates where its columns are orthonormal."""

    def __init__(self, linear: LinearFit) -> None:
        self.linear = linear
        gram = linear.data.sums.entries[linear.kept][:, linear.kept]
        with precision(_FINE.bits):
            self.to_coef = _orthonormaliser(_FINE.array(gram))

    def lifted(self, arithmetic: Arithmetic) -> tuple[Number, Number]:
        """The basis and the response."""
        data = self.linear.data
        rows = np.arange(data.n_rows)
        design, y, offset, weights = data.lifted(self.linear.kept, arithmetic.columns, rows)
        basis, response = matrix_product(design, self.to_coef), y - offset
        if data.weights is None:
            return basis, response
        return basis * sqrt(weights)[:, None], response * sqrt(weights)


def _orthonormaliser(gram: Number) -> Number:
    """An exact triangle T for which T' gram T is very nearly the identity, by Gram-Schmidt."""
    triangle = _FINE.array(np.eye(len(gram)))
    for j in range(len(gram)):
        earlier = triangle[:, :j]
        column = triangle[:, j] - earlier @ (gram[j] @ earlier)
        triangle[:, j] = each(arb.mid, column / (column @ gram @ column).sqrt())
    return triangle


class Reweighting:
    """Iteratively reweighted least squares in doubles, on an orthonormal basis."""

    def __init__(self, basis: Array, psi: Psi, mad_constant: float) -> None:
        self.basis, self._psi, self._mad_constant = basis, psi, mad_constant

    def scale(self, residuals: Array) -> float:
        sizes, n = np.sort(np.abs(residuals)), len(residuals)
        return float(sizes[(n - 1) // 2] + sizes[n // 2]) / 2 / self._mad_constant

    def steps(self, residuals: Array) -> Iterator[tuple[Array, Array, float]]:
        """Each move, the residuals after it, and their scale. It ends at a fixed point."""
        scale = self.scale(residuals)
        for count in range(MAX_STEPS):
            if not 0 < scale < np.inf:
                return
            u = np.clip(residuals / scale, -1e300, 1e300)
            weighted = self.basis.T * self._psi.weight(u)
            move = np.linalg.lstsq(weighted @ self.basis, weighted @ u, rcond=None)[0]
            # The median can send the plain iteration round a cycle.
            damped = move * (scale if count < _UNDAMPED_STEPS else scale / 2)
            residuals = residuals - self.basis @ damped
            scale = self.scale(residuals)
            yield damped, residuals, scale
            if np.abs(move).max() < _CONVERGED:
                return


class Search:
    """`point` holds the coefficients of the orthonormal basis; the residuals are weighted."""

    def __init__(self, whitened: Whitened, psi: Psi, mad_constant: float) -> None:
        self._linear, self.n_steps = whitened.linear, 0
        with precision(_FINE.bits), np.errstate(all="ignore"):
            basis, response = whitened.lifted(_FINE)
            self.reweighting = Reweighting(basis.astype(np.float64), psi, mad_constant)
            self.point = each(arb.mid, response @ basis)
            self.start = self.residuals = (response - basis @ self.point).astype(np.float64)
            while self._advance():
                self.residuals = (response - basis @ self.point).astype(np.float64)

    def _advance(self) -> bool:
        """Iterate while doubles serve. Whether there is further to go."""
        self.scale = initial = self.reweighting.scale(self.residuals)
        moved = np.zeros(len(self.point))
        steps = islice(self.reweighting.steps(self.residuals), MAX_STEPS - self.n_steps)
        for move, self.residuals, self.scale in steps:
            moved += move
            self.n_steps += 1
            if self.scale <= _SHRUNK * initial:
                break
        self.point = each(arb.mid, self.point + _FINE.array(moved))
        shrunk = self.scale <= _SHRUNK * initial
        if shrunk and self._majority_fits_exactly():
            raise InputError(
                "the MAD of the residuals goes to zero: more than half of the rows can be fitted "
                "exactly, which leaves no scale by which to weigh the others"
            )
        if not 0 < initial < np.inf:
            raise NotCertified("the residuals are outside the range of doubles; rescale y")
        if self.n_steps == MAX_STEPS:
            raise NotCertified(f"the reweighting has not settled after {MAX_STEPS:,} steps")
        return shrunk

    def _majority_fits_exactly(self) -> bool:
        data = self._linear.data
        rows = np.argsort(np.abs(self.residuals))[: data.n_rows // 2 + 1]
        weights = None if data.weights is None else data.weights.take(rows)
        sums = CrossProducts(Gram(data.columns.take(rows), weights))
        return data.response not in sums.independent([*self._linear.kept, data.response])
