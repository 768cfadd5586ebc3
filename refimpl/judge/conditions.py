"""Shrinks a failure over its traits. Those that are left say when the fault shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from refimpl.judge.designs import COLUMNS, ROUND, ROWS
from refimpl.judge.traits import Recipe
from refimpl.spec.problem import Problem

# A fault may need some luck with the numbers too, so a small problem is tried with other seeds.
_SEEDS, _CHEAP_ROWS = 3, 300
_PLAIN_ROWS = 20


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
        bisect("columns", 1, problem.n_predictors)
    if ROWS.name in recipe.traits and ROUND.name not in recipe.traits:
        bisect("rows", max(_PLAIN_ROWS, problem.n_predictors or 0), problem.n_rows)
    return recipe, problem


def when(recipe: Recipe, problem: Problem, others: Sequence[Recipe]) -> str:
    """Of a simplest recipe, its smallest problem, and the recipes of the other failures."""
    words, sizes, needed = [], [], set()
    for name, (value, _) in recipe.traits.items():
        seen = {other.traits[name][0] for other in others if name in other.traits}
        # A trait may be left only for the luck that it gave the numbers.
        if len(others) >= 5 and 2 * sum(name in other.traits for other in others) < len(others):
            continue
        needed.add(name)
        if name == ROWS.name and recipe.rows and problem.n_rows > _PLAIN_ROWS:
            sizes.append(f"{problem.n_rows:,} rows")
        elif name == COLUMNS.name and (problem.n_predictors or 0) > 1:
            sizes.append(f"{problem.n_predictors} columns")
        elif name not in (ROWS.name, COLUMNS.name) or seen == {value}:
            words.append(value if seen <= {value} else name)
    only = all(needed <= other.traits.keys() for other in others)
    parts = [f"with {' and '.join(words)}"] * bool(words)
    parts += [f"from {' and '.join(sizes)} on"] * bool(sizes)
    return (
        "only " * only + ", ".join(parts)
        if parts
        else ""
        if recipe.traits
        else "on the plainest data"
    )
