"""Hypothesis strategies for regression problems, aimed at where real faults live.

Hypothesis draws the structure of a problem and NumPy fills in the numbers. Every integer drawn is
below 100 in size: Hypothesis mixes larger constants from the user's own modules into its draws,
and the examples would then change with unrelated code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st

from refimpl.contract.problem import (
    ALTERNATIVES,
    METHODS,
    AnovaProblem,
    Array,
    CorrelationProblem,
    DensityProblem,
    LinearProblem,
    Problem,
)

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Reach:
    """What the target can be asked."""

    options: frozenset[str]
    max_predictors: int | None = None
    precision: str = "float64"
    distributions: tuple[tuple[str, str], ...] = ()  # a GLM's families and links


_VALUES: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "digits": lambda rng, n: rng.integers(-9, 10, n) * 1.0,
    "normal": lambda rng, n: rng.normal(size=n),
    "measured": lambda rng, n: rng.normal(50, 15, n).round(1),
    "index": lambda rng, n: np.arange(1.0, n + 1),
    "dummy": lambda rng, n: rng.permutation(np.arange(n) < rng.integers(1, max(n, 2))) * 1.0,
    "ties": lambda rng, n: rng.permutation(np.arange(n) % 3) + 1.0,
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
}

_WEIGHTS: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "counts": lambda rng, n: rng.integers(1, 6, n) * 1.0,
    "fractional": lambda rng, n: rng.uniform(0.05, 2, n).round(2),
    "some zero": lambda rng, n: (
        rng.permutation(np.arange(n) % 4 != 3) * rng.integers(1, 4, n) * 1.0
    ),
    "shares": lambda rng, n: rng.dirichlet(np.full(n, 4.0)),
    "equal": lambda rng, n: np.full(n, rng.choice([2.0, 10.0, 1 / n])),
}


@dataclass
class Sketch:
    """A problem in the making. A regime sets the fields that make it hard."""

    draw: st.DrawFn
    reach: Reach
    rng: np.random.Generator
    row_factor: int = 1
    every_option: bool = False
    X: Array = field(init=False)
    weights: Array | None = None
    intercept: bool = True
    noise: float = 1.0
    signal: float = 1.0
    y_unit: float = 1.0
    y_origin: float = 0.0

    def choose(self, choices: Sequence[Choice]) -> Choice:
        return self.draw(st.sampled_from(choices))

    def power(self, low: int, high: int) -> float:
        """A power of ten, scaled down in exponent for a target of lower precision."""
        exponent = self.draw(st.integers(low, high))
        return float(
            10.0 ** (exponent if self.reach.precision == "float64" else round(exponent / 2.5))
        )

    def uses(self, option: str, one_in: int = 3) -> bool:
        return option in self.reach.options and (
            self.every_option or self.choose([False] * (one_in - 1) + [True])
        )

    def column(self) -> int:
        return self.draw(st.integers(0, self.X.shape[1] - 1))

    def fill(
        self,
        predictors: Sequence[int] = (1, 1, 2, 2, 3, 4, 5),
        spare_rows: Sequence[int] = (2, 3, 4, 6, 9, 14, 25, 45),
    ) -> None:
        limit = self.reach.max_predictors
        p = min(self.choose(predictors), 99 if limit is None else limit)
        n = max(1, p + 1 + self.choose(spare_rows))
        n *= self.row_factor if n < 100 else 1
        kinds = [self.choose(list(_VALUES)) for _ in range(p)]
        if kinds.count("index") > 1:
            kinds = ["index"] + [kind.replace("index", "normal") for kind in kinds[1:]]
        self.X = np.array([_VALUES[kind](self.rng, n) for kind in kinds]).reshape(p, n).T.copy()
        if self.uses("weights"):
            self.weights = _WEIGHTS[self.choose(list(_WEIGHTS))](self.rng, n)
        self.intercept = (
            "intercept" not in self.reach.options or p == 0 or self.choose([True] * 3 + [False])
        )

    def linear_signal(self) -> Array:
        """Each column matters, whatever its units."""
        centred = self.X - self.X.mean(axis=0) * self.intercept
        scale = np.abs(centred).max(axis=0)
        slopes = self.rng.choice([-3.0, -2, -1, 1, 2, 3], len(scale)) / np.where(scale, scale, 1)
        return np.asarray(centred @ slopes)

    def response(self) -> Array:
        n, signal = len(self.X), self.linear_signal()
        errors = _VALUES[self.choose(["digits", "normal", "heavy tails"])](self.rng, n)
        if self.choose([False, False, True]):
            errors = errors * np.linspace(0.2, 3, n)
        y = (
            self.signal * 4 * signal
            + self.noise * errors
            + self.intercept * self.choose([0, 5, -20])
        )
        return np.asarray((y + self.y_origin) * self.y_unit)


def _plain(sketch: Sketch) -> None:
    sketch.fill((1, 1, 1, 2, 2, 2, 3, 3, 4, 6, 0))
    sketch.signal = sketch.choose([1, 1, 0, 10])


def _units(sketch: Sketch) -> None:
    sketch.fill()
    for _ in range(sketch.choose([1, 1, 2])):
        sketch.X[:, sketch.column()] *= (
            sketch.power(-18, 18) if sketch.choose([True, False]) else sketch.power(4, 9)
        )
    if sketch.choose([False, True]):
        sketch.y_unit = sketch.power(-18, 18)


def _uniform_units(sketch: Sketch) -> None:
    """Everything tiny or huge together, which is well conditioned by any measure."""
    sketch.fill()
    sketch.intercept = "intercept" not in sketch.reach.options
    sketch.y_unit = sketch.power(-15, 15)
    sketch.X *= sketch.y_unit


def _origins(sketch: Sketch) -> None:
    """Years, timestamps and other large offsets."""
    sketch.fill()
    sketch.intercept = True
    moved = sketch.choose(["x", "x", "y", "both"])
    if moved != "y":
        column = sketch.X[:, sketch.column()]
        origin = sketch.choose([1.7e9, 2000, 45_000, 1.7e12])
        column[:] = origin + column / (column.std() or 1) * origin / sketch.power(2, 6) / 2
    if moved != "x":
        sketch.y_origin = 3 * sketch.power(3, 9)


def _collinear(sketch: Sketch) -> None:
    sketch.fill((2, 2, 3, 4))
    X = sketch.X
    if sketch.choose([False, False, True]):
        x = sketch.rng.uniform(1, 3, len(X)) + sketch.choose([0, 3, 10])
        X[:] = x[:, None] ** np.arange(1, X.shape[1] + 1)
    else:
        base = X[:, :-1].sum(axis=1) if X.shape[1] > 1 else np.ones(len(X))
        X[:, -1] = base + np.abs(base).max() * sketch.rng.normal(size=len(X)) / sketch.power(2, 6)
    sketch.noise = sketch.choose([1, 1e-3, 1e-6])


def _near_perfect(sketch: Sketch) -> None:
    sketch.fill()
    sketch.noise = 1 / sketch.power(2, 11) if sketch.choose([True] * 5 + [False]) else 0


def _uneven_weights(sketch: Sketch) -> None:
    sketch.fill(spare_rows=(4, 6, 9, 14, 25))
    if "weights" in sketch.reach.options:
        n = len(sketch.X)
        weights = _WEIGHTS[sketch.choose(list(_WEIGHTS))](sketch.rng, n)
        rows = sketch.choose([slice(None), slice(None), slice(0, n, 3)])
        weights[rows] *= sketch.power(-18, 12) if rows == slice(None) else sketch.power(-14, -2)
        sketch.weights = weights


def _singular(sketch: Sketch) -> None:
    sketch.fill((2, 3, 4))
    X, j = sketch.X, sketch.column()
    other = (j + 1) % X.shape[1]
    kind = sketch.choose(["copy", "multiple", "sum", "constant", "zero", "dummy trap"])
    if kind == "dummy trap":
        X[:, other] = np.arange(len(X)) % 2
    dependent = {"copy": X[:, other], "multiple": -2 * X[:, other], "constant": 3.0, "zero": 0.0}
    dependent |= {"sum": np.delete(X, j, axis=1).sum(axis=1), "dummy trap": 1 - X[:, other]}
    X[:, j] = dependent[kind]


def _cell_means(sketch: Sketch) -> None:
    """A factor's dummies in place of the intercept; a rare level has a leverage of 1."""
    sketch.fill((2, 3, 4), (4, 9, 25))
    n, p = sketch.X.shape
    sketch.intercept = "intercept" not in sketch.reach.options
    levels = np.arange(n) % (p + sketch.intercept)
    if sketch.choose([False, False, True]):
        levels[1:][levels[1:] == 0] = 1
    sketch.X[:] = levels[:, None] == np.arange(p)


def _few_rows(sketch: Sketch) -> None:
    sketch.fill((1, 1, 2, 3), (0, 1, 0, -1))


def _every_option(sketch: Sketch) -> None:
    """Options that are each right alone, met together, and with an aliased column or no intercept."""
    sketch.every_option = True
    if sketch.choose([False, False, False, True]):
        _singular(sketch)
    else:
        sketch.fill((1, 2, 3), (6, 9, 14, 25))
    sketch.intercept = "intercept" not in sketch.reach.options or sketch.choose([True, False])


def _far_row(sketch: Sketch) -> None:
    """A leverage near 1, where code clips 1 - h."""
    sketch.fill((1, 2, 3), (6, 9, 14, 25))
    column = sketch.X[:, sketch.column()]
    column[sketch.choose([-1, 0, 2])] = np.abs(column).max() * sketch.power(2, 5)


def _nearly_tie(values: Array, precision: str) -> None:
    """Puts pairs of rows a few units apart in the last place."""
    values[1::2] = values[:-1:2] * (1 + 4 * float(np.finfo(precision).eps))


def _patterns(sketch: Sketch) -> None:
    """Regularities that random data lack, and that shortcuts look for."""
    sketch.fill((1, 2, 3), (6, 14, 30))
    X, rows = sketch.X, np.arange(len(sketch.X))
    pattern = sketch.choose(["factorial", "near ties", "sorted", "leading zeros", "negative"])
    if pattern == "factorial":  # means and inner products of exactly zero
        X[:] = 1 - 2 * (rows[:, None] >> np.arange(X.shape[1]) & 1)
        sketch.X = X[: len(X) // 8 * 8]
        sketch.weights = None
    elif pattern == "near ties":
        _nearly_tie(X, sketch.reach.precision)
    elif pattern == "sorted":
        X[:] = X[np.argsort(X[:, 0] * sketch.choose([1, -1]), kind="stable")]
    elif pattern == "leading zeros":
        X[: len(X) * 2 // 3, sketch.column()] = 0
    else:
        X[:] = -np.abs(X)


def _wide(predictors: Sequence[int], spare_rows: Sequence[int]) -> Callable[[Sketch], None]:
    return lambda sketch: sketch.fill(predictors, spare_rows)


def _long(rows: Sequence[int], every_option: bool = False) -> Callable[[Sketch], None]:
    def regime(sketch: Sketch) -> None:
        sketch.every_option = every_option
        sketch.fill((1, 2, 3), rows)
        sketch.signal = sketch.choose([0.02, 1, 0.1])
        sketch.X[:, 0] *= sketch.choose([1, 1, 1000])

    return regime


# Each regime, and its share of the examples in hundredths.
REGIMES: dict[str, tuple[Callable[[Sketch], None], float]] = {
    "plain": (_plain, 20),
    "units": (_units, 14),
    "uniform units": (_uniform_units, 4),
    "origins": (_origins, 12),
    "collinear": (_collinear, 10),
    "near perfect": (_near_perfect, 9),
    "uneven weights": (_uneven_weights, 8),
    "singular": (_singular, 6),
    "cell means": (_cell_means, 3),
    "few rows": (_few_rows, 4),
    "every option": (_every_option, 6),
    "patterns": (_patterns, 5),
    "far row": (_far_row, 2),
    "wide": (_wide((9, 12, 17), (25, 45, 90)), 0.8),
    "more columns than rows": (_wide((5, 8), (-3, -4)), 0.8),
    "hundreds of rows": (_long((130, 300, 700, 1100)), 2),
    "thousands of rows": (_long((2100, 4200)), 0.4),
    "over 16,384 rows": (_long((17_000,)), 0.4),
    "long, with every option": (_long((1300, 2100), every_option=True), 0.4),
    "over 32 columns": (_wide((34,), (45, 90)), 0.4),
}


def sketched(
    draw: st.DrawFn,
    regime: str,
    reach: Reach,
    seed: int,
    row_factor: int = 1,
    every_option: bool = False,
) -> Sketch:
    entropy = draw(st.tuples(*[st.integers(0, 99)] * 3))
    sketch = Sketch(draw, reach, np.random.default_rng([seed, *entropy]), row_factor, every_option)
    REGIMES[regime][0](sketch)
    return sketch


@st.composite
def linear_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    sketch = sketched(draw, regime, reach, seed)
    y, offset = sketch.response(), None
    if sketch.uses("offset", 4) and (
        regime != "every option" or sketch.choose([True, True, False])
    ):
        offset = _VALUES[sketch.choose(["digits", "measured"])](sketch.rng, len(y)) * sketch.y_unit
        y = y + offset
    cluster = new_X = None
    if len(y) > 3 and sketch.uses("cluster"):
        count = min(sketch.choose([2, 3, 5, 12, 40]), len(y) - 1)
        if regime == "long, with every option":  # more labels than a byte holds
            count = 300
        uneven = count < 300 and sketch.choose([False, True])
        cluster = sketch.rng.permutation(np.arange(len(y)) ** (1 + uneven) % count)
        if sketch.weights is not None and not sketch.weights.all() and sketch.choose([True, False]):
            cluster[sketch.weights == 0] = count  # a cluster that takes no part in the fit
    if offset is None and sketch.uses("new_X"):
        # Between, at and beyond pairs of observed rows.
        ends = sketch.X[sketch.rng.integers(len(y), size=(2, 3))]
        new_X = (ends[0] + np.array([[0.5], [0], [3]]) * (ends[1] - ends[0]))[
            : sketch.choose([3, 1, 2])
        ]
    return LinearProblem(sketch.X, y, sketch.weights, offset, sketch.intercept, cluster, new_X)


@st.composite
def correlation_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    sketch = sketched(draw, regime, Reach(frozenset(), 1, reach.precision), seed)
    y = sketch.response()
    x = sketch.X[:, 0] if sketch.X.size else np.arange(len(y), dtype=np.float64)
    if regime == "plain" and sketch.choose([False, True]):
        y = np.round(y / 4)  # ties
    if regime == "uniform units" and reach.precision == "float64" and sketch.choose([True, False]):
        unit = sketch.choose([1e100, 1e-100])  # products of sums of squares leave the range
        x, y = x / sketch.y_unit * unit, y / sketch.y_unit * unit
    choices: dict[str, Any] = {"method": METHODS, "alternative": ("two.sided", *ALTERNATIVES)}
    if sketch.every_option:
        choices = {"method": METHODS[1:], "alternative": ALTERNATIVES[1:]}
    if regime == "long, with every option":  # ranks without ties have a shortcut, which overflows
        x, y = (np.resize(v, 17_000) + sketch.rng.uniform(size=17_000) for v in (x, y))
    if regime == "every option" and sketch.choose([True, False]):
        _nearly_tie(x, reach.precision)
    return CorrelationProblem(
        x, y, **{k: sketch.choose(v) for k, v in choices.items() if k in reach.options}
    )


@st.composite
def anova_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    """Every cell is filled. The regime sets the size, the noise, the units and the origin."""
    sketch = sketched(draw, regime, Reach(frozenset(), 1, reach.precision), seed)
    rng, blocks = sketch.rng, 1
    groups = {"wide": 12, "over 32 columns": 34}.get(regime) or sketch.choose([2, 3, 4, 7])
    if "block" in reach.options and groups < 34:
        blocks = sketch.choose([2, 3] if sketch.every_option else [1, 2, 3])
    if regime in ("patterns", "cell means") and "block" in reach.options:
        groups = blocks = sketch.choose([2, 3, 4])
    cells = groups * blocks
    cell = np.arange(cells)
    if regime == "cell means":  # balanced, and in order
        cell = np.repeat(cell, 3)
    elif regime == "patterns":  # each factor alone looks balanced
        cell = rng.permutation(np.repeat(cell, 1 + 2 * (cell % groups == cell // groups)))
    else:
        cell = rng.permutation(np.append(cell, rng.integers(cells, size=len(sketch.X) + 1)))
    errors = _VALUES[sketch.choose(["digits", "normal", "skewed"])](rng, len(cell))
    y = sketch.signal * rng.integers(-9, 10, cells)[cell] + sketch.noise * errors + sketch.y_origin
    ss_type = sketch.choose([1, 2, 3]) if "ss_type" in reach.options else 1
    return AnovaProblem(
        y * sketch.y_unit, cell % groups, cell // groups if blocks > 1 else None, ss_type
    )


@st.composite
def density_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    """The regime's columns give the mean and covariance; some points lie far out."""
    sketch = sketched(draw, regime, Reach(frozenset(), None, reach.precision), seed)
    X = sketch.X if sketch.X.size else np.arange(3.0)[:, None]
    if X.shape[1] > 8:  # the determinant leaves the range, though no entry is extreme
        X = X * sketch.power(6, 7) ** sketch.choose([-1, 1])
    centred = X - X.mean(axis=0)
    scales = np.where(centred.any(axis=0), np.abs(centred).max(axis=0), 1.0)
    sigma = centred.T @ centred / len(X) + np.diag(scales**2) / sketch.power(0, 8)
    count = 1100 if regime == "thousands of rows" else sketch.choose([8, 8, X.shape[1], 1])
    points = X[:count] + centred[:count] * sketch.choose([0, 0, 5, 100])
    return DensityProblem(points, X.mean(axis=0), (sigma + sigma.T) / 2)
