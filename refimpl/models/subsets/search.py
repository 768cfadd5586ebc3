"""Finds the subsets of least RSS. Enclosures rank them, and rationals decide what those cannot."""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cmp_to_key

import numpy as np
from flint import arb, fmpq

from refimpl.display.progress import tracked
from refimpl.estimation.cross_products import CrossProducts
from refimpl.exact.arithmetic import Arithmetic, Number, each, precision, sqrt
from refimpl.exact.caching import cached_method
from refimpl.models.subsets.branch_and_bound import UNDERFLOW, BranchAndBound, eliminated
from refimpl.spec.errors import NotCertified

Subset = tuple[int, ...]  # of the free columns, in ascending order

# Past this relative error, doubles would leave too many subsets for exact comparison.
_WIDEST_MARGIN = 1e-4


@dataclass
class SubsetSearch:
    """Each method gives the best subsets of each size up to `largest`. Columns are independent."""

    sums: CrossProducts
    response: int
    forced: list[int]
    free: list[int]
    nbest: int
    largest: int

    def exhaustive(self) -> list[Subset]:
        bits, inverse, coef, margin = self._prepared()
        by_size: dict[int, dict[Subset, arb]] = defaultdict(dict)
        with precision(bits), np.errstate(under="ignore"):
            tree = BranchAndBound(inverse, coef, margin, self.nbest, self.largest)
            for positions, rise in tree.contenders():
                subset = tuple(self.free[k] for k in positions)
                by_size[len(subset)][subset] = arb(rise, 2 * margin * rise + UNDERFLOW)
        return [subset for size in sorted(by_size) for subset in self._best(by_size[size])]

    def forward(self) -> list[Subset]:
        arithmetic, columns = self._for_elimination(), self.forced + self.free
        left = list(self.free)
        found: list[Subset] = []
        current: Subset = ()
        with precision(arithmetic.bits):
            gram = arithmetic.array(self.sums.entries[columns][:, columns])
            products = arithmetic.array(self.sums.entries[columns, self.response])
            for _ in self.forced:
                gram, products = eliminated(gram, products, 0)
            for _ in tracked(range(self.largest), "Forward selection"):
                subsets = [tuple(sorted((*current, j))) for j in left]
                changes = -products * products / gram.diagonal()
                best = self._best(dict(zip(subsets, changes, strict=True)))
                current, found = best[0], found + best
                left.pop(position := subsets.index(current))
                gram, products = eliminated(gram, products, position)
        return found

    def backward(self) -> list[Subset]:
        arithmetic, current = self._for_elimination(), tuple(self.free)
        found = [current]
        with precision(arithmetic.bits):
            inverse, coef = self._full_model(arithmetic)
            for _ in tracked(range(len(current) - 1), "Backward elimination"):
                subsets = [current[:k] + current[k + 1 :] for k in range(len(current))]
                changes = coef * coef / inverse.diagonal()
                best = self._best(dict(zip(subsets, changes, strict=True)))
                current, found = best[0], best + found
                inverse, coef = eliminated(inverse, coef, subsets.index(current))
        return [subset for subset in found if len(subset) <= self.largest]

    def _for_elimination(self) -> Arithmetic:
        """Balls widen at every step."""
        return Arithmetic(256 + 4 * (len(self.forced) + len(self.free)))

    def _full_model(self, arithmetic: Arithmetic) -> tuple[Number, Number]:
        """The inverse cross-product and the coefficients, at the free columns."""
        columns = sorted(self.forced + self.free)
        inverse = self.sums.inverse(arithmetic, *columns)
        free = np.searchsorted(columns, self.free)
        coef = inverse[free] @ arithmetic.array(self.sums.entries[columns, self.response])
        return inverse[free][:, free], coef

    def _prepared(self) -> tuple[int, Number, Number, float]:
        """The precision, V and b in the cheapest numbers that serve, and a rise's relative error."""
        for bits in (128, 512, 2048, 8192):
            with precision(bits):
                inverse, coef, amplification = self._scaled(Arithmetic(bits))
                radius = max(entry.rad() for entry in inverse.flat)
                accuracy = min(entry.rel_accuracy_bits() for entry in coef)
                error = radius + arb((1, -min(accuracy, bits)))
                if error < 2.0**-53 and amplification * 2.0**-53 < _WIDEST_MARGIN:
                    doubles = inverse.astype(np.float64), coef.astype(np.float64)
                    return bits, *doubles, float(amplification) * 2.0**-53
                if amplification * error < 2.0**-53:
                    # Balls serve as long floats; only the rises are cut to doubles.
                    midpoints = each(arb.mid, inverse), each(arb.mid, coef)
                    return bits + 64 * len(coef), *midpoints, len(coef) * 2.0**-48
        raise NotCertified("the columns are too nearly dependent for an exhaustive search")

    def _scaled(self, arithmetic: Arithmetic) -> tuple[Number, Number, arb]:
        """V with a unit diagonal, b of size at most 1, and a rise's relative error in roundoffs."""
        inverse, coef = self._full_model(arithmetic)
        if min(entry.rel_accuracy_bits() for entry in coef) < 64:  # as where one is exactly zero
            exact, _ = self.sums.regress(self.response, self.free + self.forced)
            coef = arithmetic.array(exact[: len(coef)])
        squares = self.sums.entries.diagonal()[self.free]
        trace = (inverse.diagonal() * squares).sum()  # at least that of the scaled V's inverse
        scales = 1 / sqrt(inverse.diagonal())
        coef = coef * scales
        largest = max(abs(entry.mid()) for entry in coef)
        coef = coef / largest if largest > 0 else coef
        return inverse * scales * scales[:, None], coef, 8 * (len(coef) + 4) ** 2 * trace

    def _best(self, enclosures: Mapping[Subset, arb]) -> list[Subset]:
        """The first `nbest`, given balls that are ordered as the RSS is. Ties go to early columns."""

        def compare(first: Subset, second: Subset) -> int:
            if enclosures[first] < enclosures[second]:
                return -1
            if enclosures[first] > enclosures[second]:
                return 1
            return -1 if (self._rss(first), first) < (self._rss(second), second) else 1

        return heapq.nsmallest(self.nbest, enclosures, key=cmp_to_key(compare))

    @cached_method()
    def _rss(self, subset: Subset) -> fmpq:
        return self.sums.regress(self.response, [*self.forced, *subset])[1]
