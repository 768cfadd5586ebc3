"""Branch and bound over subsets, in floating point, with margins that rounding cannot cross.

With V the inverse cross-product and b the coefficients of the full model, dropping the columns D
raises the RSS by b_D' V_DD^-1 b_D. Here V has a unit diagonal, and that rise is found by symmetric
elimination, which is exact for a V and a b moved by a few roundoffs an entry. So its relative error
is at most a small multiple of the roundoff times the trace of V^-1, whatever D is.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from refimpl.display.progress import tracked
from refimpl.spec.errors import InputError, NotCertified

MAX_CONTENDERS = 20_000
UNDERFLOW = 1e-280  # an absolute margin, for a b of size at most 1
_BATCH = 2048


class _Nodes(NamedTuple):
    """Models whose first columns are decided. The last axis runs over the models."""

    inverse: NDArray[Any]  # V and b of the undecided columns
    coef: NDArray[Any]
    rise: NDArray[Any]
    size: NDArray[np.int64]  # with every undecided column in
    dropped: NDArray[np.int64]  # a bit for each column

    def take(self, chosen: Any) -> "_Nodes":
        return _Nodes(*(field[..., chosen] for field in self))


def eliminated(inverse: NDArray[Any], coef: NDArray[Any], j: int) -> tuple[Any, Any]:
    """A symmetric system, once its unknown j is eliminated."""
    rest = np.arange(len(coef)) != j
    ratios = inverse[rest, j] / inverse[j, j]
    reduced = inverse[rest][:, rest] - ratios[:, None] * inverse[j, rest]
    return reduced, coef[rest] - ratios * coef[j]


def _doubles(rises: NDArray[Any]) -> NDArray[np.float64]:
    """NaN, from a ball that has grown too wide to divide by, must not pass for a bound."""
    values = np.asarray(rises, np.float64)
    if rises.dtype == object and not np.isfinite(values).all():
        raise NotCertified("the columns are too nearly dependent for an exhaustive search")
    return values


class BranchAndBound:
    """Entries are doubles or, for more digits, balls. `margin` bounds a rise's relative error."""

    def __init__(
        self, inverse: NDArray[Any], coef: NDArray[Any], margin: float, nbest: int, largest: int
    ) -> None:
        self._p, self._nbest, self._largest = len(coef), nbest, largest
        self._slack = 1 + 3 * margin  # both sides of a comparison may err
        # For each size, a rise above which no subset is wanted.
        self._limits = np.full(self._p + 1, -1.0)
        self._limits[1 : largest + 1] = np.inf
        self._order = self._by_importance(inverse, coef)
        self._root = _Nodes(
            inverse[self._order][:, self._order, None],
            coef[self._order, None],
            np.zeros(1, coef.dtype),
            np.array([self._p]),
            np.zeros(1, np.int64),
        )
        self._found = np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64)

    def contenders(self) -> Iterator[tuple[list[int], float]]:
        """Every subset that may be among the best of its size, with its rise."""
        self._record(self._root.rise, self._root.size, self._root.dropped)
        for _ in tracked(self._batches(), "Batches of subsets"):
            pass
        rises, _, masks = self._found
        for rise, mask in zip(rises.tolist(), masks.tolist(), strict=True):
            yield sorted(j for j in range(self._p) if not mask >> j & 1), rise

    def _batches(self) -> Iterator[_Nodes]:
        """Depth first, so that memory stays small and the limits tighten early."""
        stack = [self._root]
        while stack:
            children = self._children(stack.pop())
            starts = range(0, len(children.size), _BATCH)
            stack += [children.take(slice(k, k + _BATCH)) for k in starts]
            yield children

    def _by_importance(self, inverse: NDArray[Any], coef: NDArray[Any]) -> list[int]:
        """Backward elimination gives an order that prunes early, and the first limits."""
        left, order, rise = list(range(self._p)), [], 0.0
        while left:
            rises = rise + _doubles(coef * coef / inverse.diagonal())
            ranked = rises.argsort()
            if len(left) >= self._nbest:
                self._tighten(len(left) - 1, rises[ranked[self._nbest - 1]])
            rise = rises[ranked[0]]
            order.append(left.pop(ranked[0]))
            inverse, coef = eliminated(inverse, coef, ranked[0])
        return order[::-1]

    def _tighten(self, sizes: Any, rises: Any) -> None:
        self._limits[sizes] = np.minimum(self._limits[sizes], rises * self._slack + UNDERFLOW)

    def _children(self, nodes: _Nodes) -> _Nodes:
        """Keep or drop the next column; return the models from which a contender may descend."""
        inverse, coef, rise, size, dropped = nodes
        ratios = inverse[1:, 0] / inverse[0, 0]
        without = _Nodes(
            inverse[1:, 1:] - ratios[:, None] * inverse[0, 1:],
            coef[1:] - ratios * coef[0],
            rise + coef[0] * coef[0] / inverse[0, 0],
            size - 1,
            dropped | 1 << self._order[-len(coef)],
        )
        self._record(without.rise, without.size, without.dropped)
        kept = _Nodes(inverse[1:, 1:], coef[1:], rise, size, dropped)
        alive = (child.take(self._promising(child)) for child in (without, kept))
        return _Nodes(*(np.concatenate(pair, axis=-1) for pair in zip(*alive, strict=True)))

    def _promising(self, nodes: _Nodes) -> Any:
        """Dropping r more columns costs at least the r-th smallest cost of dropping one."""
        costs = nodes.coef.T * nodes.coef.T / nodes.inverse.diagonal()
        floors = np.sort(_doubles(nodes.rise[:, None] + costs), axis=1)
        sizes = nodes.size[:, None] - np.arange(1, len(nodes.coef) + 1)
        return (floors <= self._limits[sizes]).any(axis=1)

    def _record(self, rises: Any, sizes: Any, masks: Any) -> None:
        rises = _doubles(rises)
        wanted = rises <= self._limits[sizes]
        if not wanted.any():
            return
        rises, sizes, masks = (
            np.concatenate([old, new[wanted]])
            for old, new in zip(self._found, (rises, sizes, masks), strict=True)
        )
        order = np.lexsort((rises, sizes))
        ranks = np.arange(len(order)) - np.searchsorted(sizes[order], sizes[order])
        last = order[ranks == self._nbest - 1]
        self._tighten(sizes[last], rises[last])
        wanted = rises <= self._limits[sizes]
        self._found = rises[wanted], sizes[wanted], masks[wanted]
        if wanted.sum() > MAX_CONTENDERS + self._nbest * self._largest:
            raise InputError(
                f"over {MAX_CONTENDERS:,} subsets tie for best, as when a few columns fit y "
                "exactly; lower nvmax, or use method='forward'"
            )
