"""Designs and responses for every model, aimed at where real faults live.

Hypothesis draws the structure of a problem and NumPy fills in the numbers. Every integer drawn is
below 100 in size: Hypothesis mixes larger constants from the user's own modules into its draws,
and the examples would then change with unrelated code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st

from refimpl.spec.problem import Array

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Capabilities:
    """What the target can be asked."""

    options: frozenset[str]
    max_predictors: int | None = None
    precision: str = "float64"
    variants: tuple[Any, ...] = ()  # those of the model's `Probes.variants` that it takes


VALUES: dict[str, Callable[[np.random.Generator, int], Array]] = {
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
class Draft:
    """A problem in the making. A regime sets the fields that make it hard."""

    draw: st.DrawFn
    capabilities: Capabilities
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
            10.0
            ** (exponent if self.capabilities.precision == "float64" else round(exponent / 2.5))
        )

    def between(self, low: float, high: float) -> float:
        """The same for any size between two powers of ten."""
        exponent = self.rng.uniform(low, high)
        return float(
            10 ** (exponent if self.capabilities.precision == "float64" else exponent / 2.5)
        )

    def uses(self, option: str, one_in: int = 3) -> bool:
        return option in self.capabilities.options and (
            self.every_option or self.choose([False] * (one_in - 1) + [True])
        )

    def column(self) -> int:
        return self.draw(st.integers(0, self.X.shape[1] - 1))

    def fill(
        self,
        predictors: Sequence[int] = (1, 1, 2, 2, 3, 4, 5),
        spare_rows: Sequence[int] = (2, 3, 4, 6, 9, 14, 25, 45),
    ) -> None:
        limit = self.capabilities.max_predictors
        p = min(self.choose(predictors), 99 if limit is None else limit)
        n = max(1, p + 1 + self.choose(spare_rows))
        n *= self.row_factor if n < 100 else 1
        kinds = [self.choose(list(VALUES)) for _ in range(p)]
        if kinds.count("index") > 1:
            kinds = ["index"] + [kind.replace("index", "normal") for kind in kinds[1:]]
        self.X = np.array([VALUES[kind](self.rng, n) for kind in kinds]).reshape(p, n).T.copy()
        if self.uses("weights"):
            self.weights = _WEIGHTS[self.choose(list(_WEIGHTS))](self.rng, n)
        self.intercept = (
            "intercept" not in self.capabilities.options
            or p == 0
            or self.choose([True] * 3 + [False])
        )

    def linear_signal(self) -> Array:
        """Each column matters, whatever its units."""
        centred = self.X - self.X.mean(axis=0) * self.intercept
        scale = np.abs(centred).max(axis=0)
        slopes = self.rng.choice([-3.0, -2, -1, 1, 2, 3], len(scale)) / np.where(scale, scale, 1)
        return np.asarray(centred @ slopes)

    def response(self) -> Array:
        n, signal = len(self.X), self.linear_signal()
        errors = VALUES[self.choose(["digits", "normal", "heavy tails"])](self.rng, n)
        if self.choose([False, False, True]):
            errors = errors * np.linspace(0.2, 3, n)
        y = (
            self.signal * 4 * signal
            + self.noise * errors
            + self.intercept * self.choose([0, 5, -20])
        )
        return np.asarray((y + self.y_origin) * self.y_unit)


def _plain(draft: Draft) -> None:
    draft.fill((1, 1, 1, 2, 2, 2, 3, 3, 4, 6, 0))
    draft.signal = draft.choose([1, 1, 0, 10])


def _units(draft: Draft) -> None:
    draft.fill()
    for _ in range(draft.choose([1, 1, 2])):
        draft.X[:, draft.column()] *= (
            draft.power(-18, 18) if draft.choose([True, False]) else draft.power(4, 9)
        )
    if draft.choose([False, True]):
        draft.y_unit = draft.power(-18, 18)


def _uniform_units(draft: Draft) -> None:
    """Everything tiny or huge together, which is well conditioned by any measure."""
    draft.fill()
    draft.intercept = "intercept" not in draft.capabilities.options
    draft.y_unit = draft.power(-15, 15)
    draft.X *= draft.y_unit


def _origins(draft: Draft) -> None:
    """Years, timestamps and other large offsets."""
    draft.fill()
    draft.intercept = True
    moved = draft.choose(["x", "x", "y", "both"])
    if moved != "y":
        column = draft.X[:, draft.column()]
        origin = draft.choose([1.7e9, 2000, 45_000, 1.7e12])
        column[:] = origin + column / (column.std() or 1) * origin / draft.power(2, 6) / 2
    if moved != "x":
        draft.y_origin = 3 * draft.power(3, 9)


def _collinear(draft: Draft) -> None:
    draft.fill((2, 2, 3, 4))
    X = draft.X
    if draft.choose([False, False, True]):
        x = draft.rng.uniform(1, 3, len(X)) + draft.choose([0, 3, 10])
        X[:] = x[:, None] ** np.arange(1, X.shape[1] + 1)
    else:
        base = X[:, :-1].sum(axis=1) if X.shape[1] > 1 else np.ones(len(X))
        X[:, -1] = base + np.abs(base).max() * draft.rng.normal(size=len(X)) / draft.power(2, 6)
    draft.noise = draft.choose([1, 1e-3, 1e-6])


def _near_perfect(draft: Draft) -> None:
    draft.fill()
    draft.noise = 1 / draft.power(2, 11) if draft.choose([True] * 5 + [False]) else 0


def _uneven_weights(draft: Draft) -> None:
    draft.fill(spare_rows=(4, 6, 9, 14, 25))
    if "weights" in draft.capabilities.options:
        n = len(draft.X)
        weights = _WEIGHTS[draft.choose(list(_WEIGHTS))](draft.rng, n)
        rows = draft.choose([slice(None), slice(None), slice(0, n, 3)])
        weights[rows] *= draft.power(-18, 12) if rows == slice(None) else draft.power(-14, -2)
        draft.weights = weights


def _singular(draft: Draft) -> None:
    draft.fill((2, 3, 4))
    X, j = draft.X, draft.column()
    other = (j + 1) % X.shape[1]
    kind = draft.choose(["copy", "multiple", "sum", "constant", "zero", "dummy trap"])
    if kind == "dummy trap":
        X[:, other] = np.arange(len(X)) % 2
    dependent = {"copy": X[:, other], "multiple": -2 * X[:, other], "constant": 3.0, "zero": 0.0}
    dependent |= {"sum": np.delete(X, j, axis=1).sum(axis=1), "dummy trap": 1 - X[:, other]}
    X[:, j] = dependent[kind]


def _cell_means(draft: Draft) -> None:
    """A factor's dummies in place of the intercept; a rare level has a leverage of 1."""
    draft.fill((2, 3, 4), (4, 9, 25))
    n, p = draft.X.shape
    draft.intercept = "intercept" not in draft.capabilities.options
    levels = np.arange(n) % (p + draft.intercept)
    if draft.choose([False, False, True]):
        levels[1:][levels[1:] == 0] = 1
    draft.X[:] = levels[:, None] == np.arange(p)


def _few_rows(draft: Draft) -> None:
    draft.fill((1, 1, 2, 3), (0, 1, 0, -1))


def _every_option(draft: Draft) -> None:
    """Options that are each right alone, met together, and with an aliased column or no intercept."""
    draft.every_option = True
    if draft.choose([False, False, False, True]):
        _singular(draft)
    else:
        draft.fill((1, 2, 3), (6, 9, 14, 25))
    draft.intercept = "intercept" not in draft.capabilities.options or draft.choose([True, False])


def _far_row(draft: Draft) -> None:
    """A leverage near 1, where code clips 1 - h."""
    draft.fill((1, 2, 3), (6, 9, 14, 25))
    column = draft.X[:, draft.column()]
    column[draft.choose([-1, 0, 2])] = np.abs(column).max() * draft.power(2, 5)


def nearly_tie(values: Array, precision: str) -> None:
    """Puts pairs of rows a few units apart in the last place."""
    values[1::2] = values[:-1:2] * (1 + 4 * float(np.finfo(precision).eps))


def _patterns(draft: Draft) -> None:
    """Regularities that random data lack, and that shortcuts look for."""
    draft.fill((1, 2, 3), (6, 14, 30))
    X, rows = draft.X, np.arange(len(draft.X))
    pattern = draft.choose(["factorial", "near ties", "sorted", "leading zeros", "negative"])
    if pattern == "factorial":  # means and inner products of exactly zero
        X[:] = 1 - 2 * (rows[:, None] >> np.arange(X.shape[1]) & 1)
        draft.X = X[: len(X) // 8 * 8]
        draft.weights = None
    elif pattern == "near ties":
        nearly_tie(X, draft.capabilities.precision)
    elif pattern == "sorted":
        X[:] = X[np.argsort(X[:, 0] * draft.choose([1, -1]), kind="stable")]
    elif pattern == "leading zeros":
        X[: len(X) * 2 // 3, draft.column()] = 0
    else:
        X[:] = -np.abs(X)


def _wide(predictors: Sequence[int], spare_rows: Sequence[int]) -> Callable[[Draft], None]:
    return lambda draft: draft.fill(predictors, spare_rows)


def _long(rows: Sequence[int], every_option: bool = False) -> Callable[[Draft], None]:
    def regime(draft: Draft) -> None:
        draft.every_option = every_option
        draft.fill((1, 2, 3), rows)
        draft.signal = draft.choose([0.02, 1, 0.1])
        draft.X[:, 0] *= draft.choose([1, 1, 1000])

    return regime


# Each regime, and its share of the examples in hundredths.
REGIMES: dict[str, tuple[Callable[[Draft], None], float]] = {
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


def _timestamps(draft: Draft) -> None:
    draft.intercept = True
    column, origin = draft.X[:, draft.column()], draft.between(9, 12.5)
    column[:] = origin + column / (column.std() or 1) * origin / draft.between(5.1, 6.3)


def _scaled_column(low: float, high: float) -> Callable[[Draft], None]:
    def trait(draft: Draft) -> None:
        draft.X[:, draft.column()] *= draft.between(low, high)

    return trait


def _scaled_response(low: float, high: float) -> Callable[[Draft], None]:
    def trait(draft: Draft) -> None:
        draft.y_unit = draft.between(low, high)

    return trait


def _far_response(draft: Draft) -> None:
    draft.intercept, draft.y_origin = True, draft.between(6, 8)


def _scaled_weights(low: float, high: float) -> Callable[[Draft], None]:
    def trait(draft: Draft) -> None:
        if "weights" in draft.capabilities.options:
            draft.weights = _WEIGHTS["counts"](draft.rng, len(draft.X)) * draft.between(low, high)

    return trait


# Every model meets each of these several times on otherwise plain data, with any of its options.
# A regime alone meets them by chance, and often together with something that hides a fault.
TRAITS: dict[str, Callable[[Draft], None]] = {
    "timestamps": _timestamps,
    "huge x": _scaled_column(8.5, 15),
    "tiny x": _scaled_column(-15, -8.5),
    "y far from zero": _far_response,
    "huge y": _scaled_response(8.5, 15),
    "tiny y": _scaled_response(-15, -8.5),
    "huge weights": _scaled_weights(5.5, 12),
    "tiny weights": _scaled_weights(-12, -6),
}


def drafted(
    draw: st.DrawFn,
    regime: str,
    capabilities: Capabilities,
    seed: int,
    row_factor: int = 1,
    every_option: bool = False,
) -> Draft:
    entropy = draw(st.tuples(*[st.integers(0, 99)] * 3))
    draft = Draft(
        draw, capabilities, np.random.default_rng([seed, *entropy]), row_factor, every_option
    )
    if regime in TRAITS:
        draft.every_option = bool(draft.rng.random() < 0.7)
        draft.fill((1, 2, 3), (9, 14, 25))
        TRAITS[regime](draft)
    else:
        REGIMES[regime][0](draft)
    return draft
