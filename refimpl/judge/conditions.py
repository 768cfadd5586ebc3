"""Shrinks a failure over its traits. Those that are left say when the fault shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from refimpl.judge.designs import COLUMNS, ROUND, ROWS
from refimpl.judge.traits import Recipe
from refimpl.spec.problem import Problem

# A fault may need some luck with the numbers too, so a small problem is tried with other seeds.
_SEEDS, _CHEAP_ROWS = 3, 300
_PLAIN_ROWS = 20
# Some traits are left only for the luck that they gave the numbers. So many failures show which;
# and so many traits show only that the fault needs luck.
_FEW = 5


def simplest(
    recipe: Recipe, problem: Problem, failing: Callable[[Recipe], Problem | None]
) -> tuple[Recipe, Problem]:
    """`failing` gives a recipe's problem, if that still fails."""

    def attempt(candidate: Recipe, seeds: int = 1) -> bool:
        nonlocal recipe, problem
        for k in range(seeds):
            seeded = replace(candidate, seed=(*candidate.seed, k)) if k else candidate
            if found := failing(seeded):
                recipe, problem = seeded, found
                return True
        return False

    def bisect(size: str, passing: int, failed: int) -> None:
        while failed - passing > max(1, failed // 2000):
            middle = (passing + failed) // 2
            fails = attempt(replace(recipe, **{size: middle}))  # type: ignore[arg-type]
            passing, failed = (passing, middle) if fails else (middle, failed)

    for seeds in (1, _SEEDS):
        for name in list(recipe.traits):
            others = {key: value for key, value in recipe.traits.items() if key != name}
            attempt(replace(recipe, traits=others), seeds if problem.n_rows < _CHEAP_ROWS else 1)
    if COLUMNS.name in recipe.traits and problem.n_predictors:
        recipe = replace(recipe, columns=problem.n_predictors)
        bisect("columns", 1, problem.n_predictors)
    if (
        ROWS.name in recipe.traits
        and ROUND.name not in recipe.traits
        and problem.n_rows > _PLAIN_ROWS
    ):
        recipe = replace(recipe, rows=problem.n_rows)
        bisect("rows", max(_PLAIN_ROWS, problem.n_predictors or 0), problem.n_rows)
    return recipe, problem


def when(recipe: Recipe, problem: Problem, others: Sequence[Recipe]) -> str:
    """Of a simplest recipe, its smallest problem, and the recipes of all the failures."""
    many = len(others) >= _FEW
    needed = {
        name: value
        for name, (value, _) in recipe.traits.items()
        if not many or 2 * sum(name in other.traits for other in others) >= len(others)
    }
    only = many and all(needed.keys() <= other.traits.keys() for other in others)
    sizes = []
    if recipe.rows and needed.pop(ROWS.name, None) and problem.n_rows > _PLAIN_ROWS:
        sizes.append(f"{problem.n_rows:,} rows")
    if recipe.columns and needed.pop(COLUMNS.name, None) and (problem.n_predictors or 0) > 1:
        sizes.append(f"{problem.n_predictors} columns")
    words = []
    for name, value in needed.items():
        varies = any(other.traits.get(name, [value])[0] != value for other in others)
        words.append(name if varies and name in value else value)  # "weights", not "whole weights"
        only &= name in words or not varies
    if len(words) >= _FEW:
        return ""
    parts = [f"with {' and '.join(words)}"] * bool(words)
    parts += [f"from {' and '.join(sizes)} on"] * bool(sizes)
    return (
        "only " * only + ", ".join(parts) if parts else "on the plainest data" * (not recipe.traits)
    )
