"""The inputs that a target is asked to fit. A field's name is the adapter's parameter name."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

METHODS = ("pearson", "spearman")
ALTERNATIVES = ("two.sided", "less", "greater")

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Problem(ABC):
    model: ClassVar[str]

    @property
    def n_rows(self) -> int:
        return len(vars(self)["y"])

    @property
    def names(self) -> list[str]:
        """The names of the coefficients."""
        return []

    @abstractmethod
    def table(self) -> dict[str, Array]:
        """The data, column by column."""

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

    def options(self) -> dict[str, Any]:
        """The optional parameters that are not at their defaults."""
        values = vars(self)
        return {
            name: values[name]
            for name, default in self.optional().items()
            if isinstance(values[name], np.ndarray) or values[name] != default
        }

    def is_valid(self) -> bool:
        weights = self.arrays().get("weights", np.ones(1))
        finite = all(np.isfinite(array).all() for array in self.arrays().values())
        return bool(finite and weights.min() >= 0 and weights.any())

    def map_arrays(self, function: Callable[[Array], Array]) -> Self:
        return replace(self, **{name: function(array) for name, array in self.arrays().items()})

    def take(self, rows: Any) -> Self:
        return self.map_arrays(lambda array: array[rows])


@dataclass(frozen=True, eq=False)
class LinearProblem(Problem):
    model = "lm"

    X: Array
    y: Array
    weights: Array | None = None
    offset: Array | None = None
    intercept: bool = True

    @property
    def names(self) -> list[str]:
        return ["(Intercept)"] * self.intercept + [f"x{j + 1}" for j in range(self.X.shape[1])]

    @property
    def design(self) -> Array:
        """X, after a column of ones if there is an intercept."""
        return np.hstack([np.ones((len(self.X), int(self.intercept)), self.X.dtype), self.X])

    def table(self) -> dict[str, Array]:
        predictors = {f"x{j + 1}": column for j, column in enumerate(self.X.T)}
        return predictors | {name: array for name, array in self.arrays().items() if name != "X"}


@dataclass(frozen=True, eq=False)
class CorrelationProblem(Problem):
    model = "cor"

    x: Array
    y: Array
    method: str = "pearson"
    alternative: str = "two.sided"

    def table(self) -> dict[str, Array]:
        return self.arrays()


PROBLEMS: dict[str, type[Problem]] = {
    kind.model: kind for kind in (LinearProblem, CorrelationProblem)
}
