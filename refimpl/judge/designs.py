"""The traits of a table of predictors: its shape, and each column's kind, units and dependence."""

from collections.abc import Callable

import numpy as np

from refimpl.judge.traits import Draft, Span, Trait
from refimpl.spec.problem import Array

Rng = np.random.Generator

# Beyond one for each coefficient. The shares are those of a run of 2,000 problems.
ROWS = Trait(
    "more rows",
    0.7,
    {
        "barely more rows than columns": Span(3, 0.4),
        "more columns than rows": "fewer",
        "tens of rows": Span(16, 100),
        "hundreds of rows": Span(100, 1000),
        "thousands of rows": Span(1000, 10_000),
        "tens of thousands of rows": Span(10_000, 50_000),
        "over 50,000 rows": Span(50_000, 200_000),
        "millions of rows": Span(1e6, 2.5e6),
    },
    Span(4, 16),
    (80, 40, 940, 260, 55, 14, 14, 0.2),
)
COLUMNS = Trait(
    "more columns",
    0.75,
    {
        "no column": 0,
        "a few columns": Span(2, 5),
        "several columns": Span(5, 13),
        "tens of columns": Span(13, 40),
        "over 40 columns": Span(40, 101),
    },
    1,
    (2, 49, 18, 4.5, 1.3),
)
# Code that works in blocks goes wrong where the last one is full, or has a single row.
ROUND = Trait(
    "a special number of rows", 0.3, {"a round number of rows": 0, "one row over a round number": 1}
)
# Of rows x columns x (1 + columns / 10), which is about the work of a fit.
_MOST_WORK = 1e6


def _levels(rng: Rng, n: int, p: int, unused: int) -> Array:
    """A factor's dummies. Its levels are uneven, so a rare one may have a leverage of 1."""
    count = p + unused
    codes = np.append(np.arange(count), rng.random(n) ** 2 * count // 1)[:n]
    return np.asarray(rng.permutation(codes)[:, None] == np.arange(p), np.float64)


def _grid(rng: Rng, n: int, p: int, uneven: bool = False) -> Array:
    """The first column counts upwards; if uneven, with jitter, or with a few gaps or repeats."""
    steps = np.ones(n)
    if uneven and rng.integers(2):
        steps += rng.uniform(-1, 1, n) * 10 ** rng.uniform(-6, 0)
    elif uneven:
        steps[rng.integers(n, size=rng.integers(1, 4))] = rng.choice([0, 2, 7])
    column = (steps.cumsum() - rng.integers(2)) * rng.choice([1, 1, 1, 0.1, 0.25, 5, 60])
    return np.column_stack([column, rng.normal(size=(n, p - 1))])


KIND = Trait(
    "columns of a special kind",
    0.8,
    {
        "whole numbers": lambda rng, n, p: rng.integers(-9, 10, (n, p)) * 1.0,
        "counts": lambda rng, n, p: rng.poisson(10 ** rng.uniform(0, 3), (n, p)) * 1.0,
        "measurements": lambda rng, n, p: rng.normal(50, 15, (n, p)).round(1),
        "columns of 0 and 1": lambda rng, n, p: (
            1.0 * (rng.random((n, p)) < rng.uniform(0.2, 0.8, p))
        ),
        "the dummies of a factor": lambda rng, n, p: _levels(rng, n, p, 1),
        "a dummy for every level": lambda rng, n, p: _levels(rng, n, p, 0),
        "few distinct values": lambda rng, n, p: (
            rng.integers(1, rng.integers(3, 8), (n, p)) * rng.choice([1, 0.7])
        ),
        "a factorial design": lambda rng, n, p: np.where(
            np.arange(p) < np.log2(n) - 1,
            1.0 - 2 * (np.arange(n)[:, None] >> np.arange(p) % 32 & 1),
            rng.choice([-1.0, 1], (n, p)),
        ),
        "an even grid": _grid,
        "a nearly even grid": lambda rng, n, p: _grid(rng, n, p, uneven=True),
        "powers of one variable": lambda rng, n, p: (
            rng.uniform(rng.choice([-2, 0, 1]), 3, (n, -(-p // 4))).repeat(4, 1)[:, :p]
            ** (np.arange(p) % 4 + 1)
        ),
        "skewed columns": lambda rng, n, p: rng.lognormal(0, 1.2, (n, p)) * rng.choice([1, 1, -1]),
        "heavy tails": lambda rng, n, p: rng.standard_t(2, (n, p)),
    },
    lambda rng, n, p: rng.normal(size=(n, p)),
    (3, 2, 1.5, 3, 2, 1, 2, 1, 2, 2, 1, 1.5, 1),
)
MIXED = Trait("columns of mixed kinds", 0.25, {"columns of mixed kinds": True})
# Code that looks at the first rows, or at one block, takes the rest to be like them.
DRIFT = Trait(
    "columns that change part of the way down",
    0.12,
    {
        "columns that change their kind": lambda rng, X: X + rng.random(X.shape),
        "columns that change their level": lambda rng, X: X + np.ceil(4 * X.std(axis=0)),
        "columns that change their spread": lambda rng, X: X * rng.integers(3, 100),
    },
    odds=(2, 1, 1),
)
DEPENDENCE = Trait(
    "related columns",
    0.3,
    {
        "correlated columns": "correlated",
        "nearly collinear columns": "collinear",
        "a column that only cleans another": "suppressor",
    },
    odds=(4, 2, 1),
)
SPARSITY = Trait(
    "sparse columns",
    0.2,
    {"sparse columns": "all", "one sparse column": "one", "a column that is zero at first": "late"},
    odds=(6, 1, 1),
)
REPEATS = Trait("repeated rows", 0.16, {"repeated rows": Span(2, 1000)})
CENTRING = Trait(
    "centred columns",
    0.06,
    {"centred columns": 0, "standardised columns": 1, "orthogonal columns": 2},
)
BLEMISH = Trait(
    "an odd value",
    0.16,
    {
        "one value out of pattern": lambda rng, x: x.mean() + rng.choice([-1.5, 0.3, 2]) * x.std(),
        "one value slightly out of pattern": "nudge",
        "a row of high leverage": lambda rng, x: np.abs(x).max() * 10 ** rng.uniform(1, 5),
        "a value that often stands for a missing one": lambda rng, x: missing_code(rng),
        "values that nearly tie": "ties",
    },
)
ORIGIN = Trait(
    "a column far from zero",
    0.1,
    {"a column like years": Span(10, 1e3), "a column like timestamps": Span(1e3, 2e6)},
    masks=True,
)
UNITS = Trait(
    "columns in other units",
    0.2,
    {
        "columns in mixed units": ("each", 10, 1e4),
        "a huge column": ("one", 1e4, 1e18),
        "a tiny column": ("one", 1e-4, 1e-18),
        "huge columns": ("all", 1e2, 1e15),
        "tiny columns": ("all", 1e-2, 1e-15),
    },
)
ALIASING = Trait(
    "aliased columns",
    0.1,
    {
        "a copy of a column": lambda a, b: a,
        "a multiple of a column": lambda a, b: -2 * a,
        "a column that is the sum of two": lambda a, b: a + b,
        "a column that complements another": lambda a, b: 1 - a,
        "a constant column": lambda a, b: np.abs(a[0]) or 3.0,
        "a column of zeros": lambda a, b: 0.0,
    },
    odds=(2, 1, 3, 1, 2, 1),
    masks=True,
)
SIZE = (ROWS, ROUND)
COLUMN = (KIND, DRIFT, SPARSITY, REPEATS, CENTRING, BLEMISH, ORIGIN, UNITS)
DESIGN = (*SIZE, COLUMNS, *COLUMN, MIXED, DEPENDENCE, ALIASING)


def missing_code(rng: Rng) -> float:
    """All nines, or the end of an integer type's range."""
    return float(
        rng.choice([-1, -1, 1]) * rng.choice([9, 99, 999, 999, 9999, 99999, 255, 32767, 32768])
    )


def some_row(draft: Draft, n: int, ends: bool = True) -> int:
    """The ends are where loops go wrong."""
    return int(draft.pick(*[0, n - 1, n - 1] * ends, *draft.rng.integers(n, size=2)))


def shape(draft: Draft, rows_per_column: int = 1, least_columns: int = 0) -> tuple[int, int]:
    limits, recipe, spare = draft.capabilities, draft.recipe, draft[ROWS]
    p = max(int(draft[COLUMNS]), least_columns, 2 * bool(draft[DEPENDENCE] or draft[ALIASING]))
    if spare == "fewer":
        p = max(p, 4)
    p = min(p, limits.max_predictors or p)
    if spare == "fewer":
        n = max(2, int(p * draft.size(ROWS, 1, 0.3)))
    else:
        p = min(p, max(2, int((25 + 10 * _MOST_WORK / spare) ** 0.5 - 5)))
        n = p + 1 + int(spare)
        n = max(n, min(n * rows_per_column, 16 * rows_per_column + 2 * p * rows_per_column))
    n = min(n, limits.max_rows or n)
    if draft[ROUND] is not None and n >= max(32, 2 * p + 8):
        base = draft.pick(2, 10)
        block = base ** int(np.log(n - 0.5) / np.log(base))
        n = max((n - 1) // block * block, p + 4) + draft[ROUND]
    return recipe.rows or n, p if recipe.columns is None else recipe.columns


def design(draft: Draft, n: int, p: int) -> Array:
    """X, with each of its traits in turn."""
    rng = draft.rng
    if not p:
        return np.empty((n, 0))
    X: Array = draft[KIND](rng, n, p) * 1.0
    if draft[MIXED]:
        kinds: list[Callable[..., Array]] = [KIND.plain, KIND.plain, *KIND.values.values()]
        for j in rng.permutation(p)[: (p + 1) // 2]:
            X[:, j] = draft.pick(*kinds)(rng, n, 2)[:, int(j > 0)]
    if draft[DRIFT]:
        later = slice(some_row(draft, n, ends=False), n)
        X[later] = draft[DRIFT](rng, X[later])
    if draft[DEPENDENCE] == "correlated":  # copying values keeps a column's kind
        copied = rng.random((n, p)) < draft.size(DEPENDENCE, 0.5, 0.9)
        copied[rng.permutation(n)[: 2 * p]] = False
        smooth = len(np.unique(X[:50, -1])) > min(n, 50) - 2
        X = X + draft.size(DEPENDENCE, 1, 8) * X[:, :1] if smooth else np.where(copied, X[:, :1], X)
    if draft[REPEATS]:
        distinct = max(int(n / draft[REPEATS]), min(p + 2, n))
        X = X[np.arange(n) % distinct if draft.pick(0, 1) else _with_every_row(rng, distinct, n)]
    if draft[CENTRING] is not None:
        X = X - X.mean(axis=0)
        if draft[CENTRING] == 2 and n > p:
            X = np.linalg.qr(X)[0]
        elif draft[CENTRING]:
            X = X / np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
    if draft[BLEMISH]:
        _blemish(draft, X[:, rng.integers(p)])
    if p > 1 and draft[DEPENDENCE] == "collinear":
        base = X[:, :-1][:, :3].sum(axis=1)
        gap = draft.milder(draft.size(DEPENDENCE, 1e-1, 1e-6))
        X[:, -1] = base + np.abs(base).max() * gap * rng.normal(size=n)
    elif p > 1 and draft[DEPENDENCE] == "suppressor":
        X[:, 0] += 2 * X[:, 1]
    if draft[ORIGIN]:
        column, ratio = X[:, rng.integers(p)], draft.milder(draft[ORIGIN])
        if ratio > 1e3 and draft.pick(True, False):  # in seconds or milliseconds
            column[:] = (column / (column.std() or 1) * 10 ** rng.uniform(3, 6)).round()
        column += np.round(ratio * (column.std() or 1))
    if draft[SPARSITY]:
        _thin(draft, X)
    if draft[UNITS]:
        which, *span = draft[UNITS]
        unit = draft.milder(draft.size(UNITS, *span))
        powers = {"each": rng.uniform(-1, 1, p), "one": np.arange(p) == rng.integers(p), "all": 1}
        X *= unit ** powers[which]
    if draft[ALIASING] and p > 1:
        j, *others = rng.permutation(p)
        X[:, j] = draft[ALIASING](X[:, others[0]], X[:, others[-1]])
    return X


def _with_every_row(rng: Rng, distinct: int, n: int) -> Array:
    return rng.permutation(
        np.append(np.arange(distinct), rng.integers(distinct, size=n - distinct))
    )


def _thin(draft: Draft, X: Array) -> None:
    rng, (n, p) = draft.rng, X.shape
    kept = min(n, max(3, round(n * draft.size(SPARSITY, 0.25, 0.004))))
    for j in range(p) if draft[SPARSITY] == "all" else [rng.integers(p)]:
        rows = np.arange(n)[::-1] if draft[SPARSITY] == "late" else rng.permutation(n)
        X[rows[np.flatnonzero(X[rows, j])[kept:]], j] = 0


def _blemish(draft: Draft, x: Array) -> None:
    if draft[BLEMISH] == "ties":
        x[1::2] = x[:-1:2] * (
            1 + draft.size(BLEMISH, 1e6, 1) * np.finfo(draft.capabilities.precision).eps
        )
    elif draft[BLEMISH] == "nudge":
        x[some_row(draft, len(x))] += draft.milder(draft.size(BLEMISH, 0.1, 1e-7))
    else:
        x[some_row(draft, len(x))] = draft[BLEMISH](draft.rng, x)
