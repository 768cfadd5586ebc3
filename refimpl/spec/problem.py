"""The inputs that a target is asked to fit. A field's name is the adapter's parameter name."""

import math
from collections.abc import Callable, Hashable
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

METHODS = ("pearson", "spearman")
ALTERNATIVES = ("two.sided", "less", "greater")
SEARCHES = ("exhaustive", "forward", "backward")
AVERAGED_FAMILIES = {"gaussian": "identity", "binomial": "logit", "poisson": "log"}  # with links
WEIGHT_TYPES = ("precision", "frequency")
BINNINGS = ("quantile", "uniform", "ntile")
FACTORS = frozenset({"cluster", "group", "block"})

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Problem:
    model: ClassVar[str]
    # The quantities that say most directly whether a target gave an answer at all.
    estimates: ClassVar[tuple[str, ...]]
    # Arrays that do not have an entry for each row of the data.
    apart: ClassVar[tuple[str, ...]] = ()
    # Whether a sound library iterates towards the estimates, and so may stop short of them.
    iterative: ClassVar[bool] = False

    @property
    def n_rows(self) -> int:
        return len(vars(self)["y"])

    @property
    def names(self) -> list[str]:
        """The names of the coefficients."""
        return []

    @property
    def has_intercept(self) -> bool:
        """A model with an X and no such parameter always has one."""
        return bool(vars(self).get("intercept", "X" in vars(self)))

    def sizes(self) -> dict[str, int]:
        """The lengths of the glossary's axes."""
        return {"n": self.n_rows, "p": len(self.names), "m": len(self.arrays().get("new_X", ()))}

    def table(self) -> dict[str, Array]:
        """The data, column by column."""
        columns: dict[str, Array] = {}
        for name, array in self.arrays().items():
            if name not in self.apart and array.ndim > 1:
                columns |= {f"{name.lower()}{j + 1}": column for j, column in enumerate(array.T)}
            elif name not in self.apart:
                columns[name] = array
        return columns

    @classmethod
    def required(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.default is MISSING]

    @classmethod
    @cache
    def optional(cls) -> dict[str, Any]:
        """The parameters that a target may leave out, with their defaults."""
        return {field.name: field.default for field in fields(cls) if field.default is not MISSING}

    def arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def key(self) -> tuple[Hashable, ...]:
        """Equal for problems whose arguments have the same types and bits."""
        return self.model, *(
            (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
            for value in vars(self).values()
        )

    def options(self) -> dict[str, Any]:
        """The optional parameters that are not at their defaults."""
        values = vars(self)
        return {
            name: values[name]
            for name, default in self.optional().items()
            if isinstance(values[name], np.ndarray) or values[name] != default
        }

    def is_well_formed(self) -> bool:
        """Whether arrays read from a file have the right dimensions, and make a valid problem."""
        arrays, matrices = self.arrays(), {"X", "new_X", "sigma", *(["y"] * (self.model == "mvn"))}
        dimensions = all(array.ndim == 1 + (name in matrices) for name, array in arrays.items())
        rows = {
            len(array) for name, array in arrays.items() if array.ndim and name not in self.apart
        }
        scalars = ("family", "link", "penalty", "l1_ratio")
        present = all(name in arrays or name in scalars for name in self.required())
        return dimensions and present and len(rows) == 1 and 0 not in rows and self.is_valid()

    def is_valid(self) -> bool:
        weights = self.arrays().get("weights", np.ones(1))
        finite = all(np.isfinite(array).all() for array in self.arrays().values())
        return bool(finite and weights.min() >= 0 and weights.any())

    def map_arrays(self, function: Callable[[Array], Array]) -> Self:
        return replace(self, **{name: function(array) for name, array in self.arrays().items()})

    def take(self, rows: Any) -> Self:
        return replace(
            self, **{k: v[rows] for k, v in self.arrays().items() if k not in self.apart}
        )


@dataclass(frozen=True, eq=False)
class Regression(Problem):
    estimates = ("coef", "fitted")

    X: Array
    y: Array

    @property
    def names(self) -> list[str]:
        return ["(Intercept)"] * self.has_intercept + [f"x{j + 1}" for j in range(self.X.shape[1])]

    @property
    def design(self) -> Array:
        return with_intercept(self.X, self.has_intercept)

    @property
    def has_frequencies(self) -> bool:
        """Whether the problem itself says that a weight counts copies of its row."""
        return "weights" in self.options() and vars(self).get("weight_type") == "frequency"

    def for_estimates(self) -> dict[str, Any]:
        """The arguments but for the type of the weights, on which no estimate depends."""
        return {name: value for name, value in vars(self).items() if name != "weight_type"}


@dataclass(frozen=True, eq=False)
class LinearProblem(Regression):
    model = "lm"
    apart = ("new_X",)

    weights: Array | None = None
    offset: Array | None = None
    intercept: bool = True
    cluster: Array | None = None
    new_X: Array | None = None
    weight_type: str = "precision"


@dataclass(frozen=True, eq=False)
class GlmProblem(Regression):
    """A binomial y is a proportion, and its weights are the numbers of trials."""

    model = "glm"
    iterative = True

    family: str
    link: str
    weights: Array | None = None
    offset: Array | None = None
    intercept: bool = True
    weight_type: str = "precision"

    def is_valid(self) -> bool:
        low, high = self.y.min(), self.y.max()
        kind = self.family.removeprefix("quasi")
        in_range = {"binomial": low >= 0 and high <= 1, "poisson": low >= 0, "gaussian": True}
        return super().is_valid() and bool(in_range.get(kind, low > 0))


@dataclass(frozen=True, eq=False)
class RlmProblem(Regression):
    """M-estimation with R's tuning constants and the MAD. Weights are inverse variances."""

    model = "rlm"
    iterative = True
    offset: ClassVar[None] = None

    psi: str = "huber"
    weights: Array | None = None
    intercept: bool = True


@dataclass(frozen=True, eq=False)
class CorrelationProblem(Problem):
    model = "cor"
    estimates = ("r",)

    x: Array
    y: Array
    method: str = "pearson"
    alternative: str = "two.sided"


@dataclass(frozen=True, eq=False)
class AnovaProblem(Problem):
    """y ~ group, or y ~ group * block with sum contrasts. Factors are integer codes."""

    model = "anova"
    estimates = ("f_statistic", "sum_sq")

    y: Array
    group: Array
    block: Array | None = None
    ss_type: int = 1

    @property
    def names(self) -> list[str]:
        return ["group"] if self.block is None else ["group", "block", "group:block"]

    def is_valid(self) -> bool:
        factors = [self.group] if self.block is None else [self.group, self.block]
        levels = [len(np.unique(factor)) for factor in factors]
        cells = np.unique(factors, axis=1).shape[1]
        return super().is_valid() and min(levels) > 1 and cells == math.prod(levels) < self.n_rows


@dataclass(frozen=True, eq=False)
class DensityProblem(Problem):
    model = "mvn"
    estimates = ("log_density", "density")
    apart = ("mean", "sigma")

    y: Array
    mean: Array
    sigma: Array


@dataclass(frozen=True, eq=False)
class CalibrationProblem(Problem):
    """y is 0 or 1, or a proportion with its trials as weights."""

    model = "calibration"
    estimates = ("bin_observed", "cumulative_observed")

    probability: Array
    y: Array
    weights: Array | None = None
    bins: int = 10
    strategy: str = "quantile"

    @property
    def names(self) -> list[str]:
        return [f"bin {k + 1}" for k in range(self.bins)]

    def is_valid(self) -> bool:
        binned = isinstance(self.bins, int) and self.bins > 0 and self.strategy in BINNINGS
        in_range = all(0 <= v.min() <= v.max() <= 1 for v in (self.probability, self.y))
        return binned and in_range and super().is_valid()


@dataclass(frozen=True, eq=False)
class PenalizedProblem(Regression):
    """Minimise RSS / (2 sum(w)) + penalty (l1_ratio |b|_1 + (1 - l1_ratio) |b|^2 / 2)."""

    model = "elastic_net"
    iterative = True
    offset: ClassVar[None] = None

    penalty: float
    l1_ratio: float
    weights: Array | None = None
    intercept: bool = True
    standardize: bool = False

    def is_valid(self) -> bool:
        numbers = all(isinstance(value, int | float) for value in (self.penalty, self.l1_ratio))
        in_range = numbers and 0 <= self.penalty < math.inf and 0 <= self.l1_ratio <= 1
        return in_range and super().is_valid()


@dataclass(frozen=True, eq=False)
class SubsetsProblem(Regression):
    """The best subset of each size."""

    model = "subsets"
    estimates = ("rss", "r_squared")

    weights: Array | None = None
    intercept: bool = True
    method: str = "exhaustive"

    @property
    def names(self) -> list[str]:
        """Both the sizes and the columns run from 1 to p."""
        return [str(j + 1) for j in range(self.X.shape[1])]


@dataclass(frozen=True, eq=False)
class AveragingProblem(Problem):
    """Every model has an intercept and the canonical link; each column is a term."""

    model = "bma"
    estimates = ("post_mean", "inclusion")

    X: Array
    y: Array
    family: str
    odds_ratio: float = 20

    @property
    def names(self) -> list[str]:
        return GlmProblem(self.X, self.y, self.family, "").names

    def is_valid(self) -> bool:
        return GlmProblem(self.X, self.y, self.family, "").is_valid()


@dataclass(frozen=True, eq=False)
class StepProblem(Regression):
    """Forward starts from the intercept alone, and the other directions from every column."""

    model = "step"
    estimates = ("coef", "selected")
    offset = None

    direction: str = "both"
    k: float = 2.0


@dataclass(frozen=True, eq=False)
class DiagnosticsProblem(Problem):
    """Tests on the residuals of least squares with an intercept, with the rows in order."""

    model = "diagnostics"
    estimates = ("durbin_watson", "breusch_pagan", "jarque_bera", "ljung_box", "harvey_collier")

    X: Array
    y: Array
    lag: int = 1

    @property
    def names(self) -> list[str]:
        return LinearProblem(self.X, self.y).names

    def is_valid(self) -> bool:
        in_range = isinstance(self.lag, int) and 0 < self.lag < self.n_rows
        return in_range and 0 < self.X.shape[1] <= self.n_rows - 4 and super().is_valid()


def with_intercept(X: Array, intercept: bool) -> Array:
    """X after a column of ones; or X itself."""
    return np.hstack([np.ones((len(X), 1), X.dtype), X]) if intercept else X


PROBLEMS: dict[str, type[Problem]] = {
    kind.model: kind
    for kind in (
        LinearProblem,
        GlmProblem,
        CorrelationProblem,
        AnovaProblem,
        DensityProblem,
        CalibrationProblem,
        PenalizedProblem,
        RlmProblem,
        SubsetsProblem,
        AveragingProblem,
        StepProblem,
        DiagnosticsProblem,
    )
}
