"""A fit as the plots see it: doubles and variables at the rows of positive weight."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.dates import date2num
from numpy.typing import NDArray

from refimpl.data.formula import factors
from refimpl.data.formula.arithmetic import floats
from refimpl.data.formula.columns import read_column
from refimpl.data.formula.evaluation import ArrayArgument
from refimpl.data.formula.fitting import design_of
from refimpl.data.formula.syntax import names_in
from refimpl.data.formula.values import Factor, Numbers, Value, Vector, numeric
from refimpl.estimation import inputs
from refimpl.estimation.design_fit import DesignFit
from refimpl.estimation.source import ModelTerm
from refimpl.exact.columns import Doubles
from refimpl.models.lm.multiple import MultipleFits
from refimpl.spec.errors import InputError

MAX_MODELS = 6
LOGARITHMS = {"log": np.e, "log2": 2.0, "log10": 10.0}  # with their bases


class Variable:
    """`column` is as a formula reads it, and `values` as the user gave them."""

    def __init__(self, name: str, column: Vector) -> None:
        self.name, self.column, self.values = name, column, column.labels()
        self.is_numeric = isinstance(column, Numbers) and not column.is_logical
        self.is_date = self.values.dtype.kind == "M"

    @cached_property
    def factor(self) -> Factor:
        return factors.as_factor(self.column).without_unused()

    @cached_property
    def places(self) -> Doubles:
        return along_axis(self.values)


def along_axis(values: NDArray[Any]) -> Doubles:
    """Dates are in days, as matplotlib counts them."""
    return floats(date2num(values) if values.dtype.kind == "M" else values)  # type: ignore[no-untyped-call]


class Shown:
    def __init__(self, fit: Any) -> None:
        self.fit = fit
        if isinstance(fit, MultipleFits):
            raise InputError(f"a plot shows one response; choose from {', '.join(fit)}")
        if not isinstance(fit, DesignFit) or fit.model not in ("lm", "glm", "rlm"):
            raise InputError(f"expected a fit of lm, glm or rlm, not {type(fit).__name__}")
        self.is_glm, self.is_robust = fit.model == "glm", fit.model == "rlm"
        self.no_maximum = self.fit.why_no_maximum() if self.is_glm and not self.fit.exists else None
        self.design = design_of(self.fit, "a plot")
        self.used = fit.data.weighted_rows
        self.row_numbers = fit.source.rows[self.used] + 1

    def __getitem__(self, quantity: str) -> Doubles:
        return np.asarray(getattr(self.fit, quantity)[self.used])

    def column(self, j: int) -> Doubles:
        return np.asarray(self.fit.data.columns.to_doubles(j)[self.used])

    @property
    def observed(self) -> Doubles:
        """The response as modelled. Binomial counts are proportions."""
        y = self.column(self.fit.data.y)
        trials = self.fit.glm.trials if self.is_glm else None
        return y if trials is None else y / trials.to_doubles(0)[self.used]

    @cached_property
    def typical_offset(self) -> float | None:
        """The median of an offset that was given as an array."""
        if self.design is None:
            j = self.fit.data.offset
            return None if j is None else float(np.median(self.column(j)))
        if not isinstance(given := self.design.options.offset, ArrayArgument):
            return None
        return float(np.median(floats(numeric(given.value).values[self.design.rows[self.used]])))

    @property
    def terms(self) -> list[ModelTerm]:
        """A search's sub-model has only some of its formula's terms."""
        columns = set(self.fit.kept if self.is_robust else self.fit.columns)
        return [term for term in self.fit.source.terms if columns & set(term.columns)]

    @property
    def heading(self) -> str:
        fit = self.fit
        formula = fit.source.formula if self.design is None else self.design.text
        if len(self.terms) < len(fit.source.terms):
            labels = [term.label for term in self.terms]
            formula = f"{fit.source.response} ~ {' + '.join(labels) or 1}"
        return f"{fit.model}({formula}{f', {fit.family}, {fit.link} link' if self.is_glm else ''})"

    @property
    def notes(self) -> list[str]:
        """What a reader must know about the rows that are not drawn."""
        fit = self.fit
        reasons = {
            "with a missing value": fit.n_dropped,
            "of weight zero": fit.data.n_rows - len(self.used),
        }
        notes = [f"{rows_are(count, why)} left out." for why, count in reasons.items() if count]
        return [*notes, f"Warning: {self.no_maximum}."] if self.no_maximum else notes

    def variable(self, given: Any, role: str) -> Variable:
        """A column by its name, or an array with a value for each row of the data."""
        if not isinstance(given, str):
            rows, column = self.fit.source.rows, read_column(role, given)
            n_rows = len(rows) if self.design is None else self.design.data.n_rows
            if len(column) != n_rows:
                raise InputError(f"{role} has {len(column)} values, but the data has {n_rows} rows")
            return Variable("", column.take(rows[self.used]))
        if self.design is None:
            names = self.fit.data.names
            values = self.column(names.index(inputs.choose("column", given, names[1:])))
            return Variable(given, Numbers.complete(values))
        return Variable(given, self.design.vector(given).take(self.used))

    @cached_property
    def model_variables(self) -> dict[str, Value]:
        """The predictors after any transformation, by their text in the formula."""
        return {} if self.design is None else self.design.predictors_of(self.design.formula)

    def columns_behind(self, term: str | None = None) -> dict[str, bool]:
        """The columns of the data in one term or all, and whether a factor is made of each."""
        if self.design is None:
            labels = [each.label for each in self.fit.source.terms]
            return {label: False for label in labels if term in (None, label)}
        found: dict[str, bool] = {}
        for each in self.design.formula.terms:
            for variable in each.variables if term in (None, each.label) else ():
                is_factor = isinstance(self.model_variables[variable.text], Factor)
                for name in filter(self.design.frame.__contains__, names_in(variable)):
                    found[name] = found.get(name, False) or is_factor
        return found


def by_model(predicted: Any) -> dict[str, Any]:
    """One model's predictions, or a dict of several by name."""
    given = predicted if isinstance(predicted, Mapping) else {"model": predicted}
    if not 1 <= len(given) <= MAX_MODELS:
        raise InputError(f"a figure takes 1 to {MAX_MODELS} models, not {len(given)}")
    return {str(name): values for name, values in given.items()}


def rows_are(count: int, which: str) -> str:
    return f"1 row {which} is" if count == 1 else f"{count:,} rows {which} are"
