"""Finds every model in Occam's window, by branch and bound on certified deviances."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from flint import arb

from refimpl.display.progress import tracked

Model = frozenset[int]  # its terms


def near_the_best(
    scaled_deviance: Callable[[Model], arb], penalties: dict[int, arb], forced: Model, width: arb
) -> list[Model]:
    """The models whose score cannot be proved more than `width` above the least.

    A score is the deviance, which cannot fall when a term is dropped, plus each free term's penalty.
    """
    full = forced.union(penalties)
    deviances: dict[Model, arb] = {}

    def penalty(model: Model) -> arb:
        return sum((penalties[term] for term in model - forced), arb(0))

    def score(model: Model) -> arb:
        if model not in deviances:
            deviances[model] = scaled_deviance(model)
        return deviances[model] + penalty(model)

    # Terms that matter least come first, so the largest branches lack a vital term and are pruned.
    order = sorted(penalties, key=lambda term: float(score(full - {term})))
    nested = (full.difference(order[:k]) for k in range(len(order) + 1))
    best = min(arb("inf"), *(score(model).upper() for model in nested))

    def explore(model: Model, n_free: int, floor: arb) -> Iterator[Model]:
        """The model and its sub-models by the first `n_free` terms, whose deviances exceed `floor`."""
        nonlocal best
        larger = (deviances.get(each) for t in full - model for each in (model | {t}, full - {t}))
        floor = max([floor, *(known.lower() for known in larger if known is not None)])
        savings = sum(max(penalties[term].upper(), arb(0)) for term in order[:n_free])
        if floor + penalty(model) - savings > best + width:
            return
        best = min(best, score(model).upper())
        yield model
        for position, term in enumerate(order[:n_free]):
            yield from explore(model - {term}, position, deviances[model].lower())

    visited = list(tracked(explore(full, len(order), arb("-inf")), "Models"))
    return [model for model in visited if not score(model) > best + width]


def without_dominated(
    models: Sequence[Model], beats: Callable[[Model, Model], bool]
) -> list[Model]:
    """Occam's razor: less each model that a sub-model of its own beats."""
    pairs = combinations(sorted(models, key=len), 2)
    dominated = {large for small, large in pairs if small < large and beats(small, large)}
    return [model for model in models if model not in dominated]
