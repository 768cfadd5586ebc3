"""Finds every model in Occam's window, by branch and bound on certified deviances."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from flint import arb

from refimpl.display.progress import tracked

Model = frozenset[int]  # its terms


def near_the_best(
    misfit: Callable[[Model], arb], penalties: dict[int, arb], forced: Model, width: arb
) -> list[Model]:
    """The models whose score cannot be proved more than `width` above the least.

    A score is the misfit, which cannot fall when a term is dropped, plus each free term's penalty.
    """
    scores: dict[Model, arb] = {}
    ceiling = arb("inf")

    def explore(model: Model, free: Sequence[int]) -> Iterator[Model]:
        nonlocal ceiling
        scores[model] = misfit(model) + sum(penalties[term] for term in model - forced)
        ceiling = min(ceiling, (scores[model] + width).upper())
        yield model
        savings = sum(max(penalties[term].upper(), arb(0)) for term in free)
        if scores[model] - savings > ceiling:
            return
        # The cheapest drop goes first and has no descendants; the dearest has most, and is cut.
        ranked = sorted(free, key=lambda term: float(misfit(model - {term})))
        for position, term in enumerate(ranked):
            yield from explore(model - {term}, ranked[:position])

    visited = list(tracked(explore(forced.union(penalties), list(penalties)), "Models"))
    return [model for model in visited if not scores[model] > ceiling]


def without_dominated(
    models: Sequence[Model], beats: Callable[[Model, Model], bool]
) -> list[Model]:
    """Occam's razor: less each model that a sub-model of its own beats."""
    pairs = combinations(sorted(models, key=len), 2)
    dominated = {large for small, large in pairs if small < large and beats(small, large)}
    return [model for model in models if model not in dominated]
