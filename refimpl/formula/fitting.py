"""Models from a formula and a data frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.contract.errors import InputError
from refimpl.formula.design import Design, build
from refimpl.formula.terms import Formula
from refimpl.models import inputs
from refimpl.models.generalised.data import GlmData, family_and_link, from_counts
from refimpl.models.generalised.glm import GlmFit
from refimpl.models.lm import LinearFit
from refimpl.models.lm_data import LinearData
from refimpl.models.multiple import MultipleFits
from refimpl.models.regression import RegressionFit
from refimpl.models.source import ModelTerm, NewData, Source


def lm(
    formula: str,
    data: Any,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    *,
    contrasts: Mapping[str, str] | None = None,
    tol: float | None = None,
) -> Any:
    """R's `lm`, on a pandas, polars or pyarrow table, or a dict of columns.

    `weights`, `offset` and `subset` are expressions over the data, or arrays. A `cbind` response
    gives a dict of fits.

    >>> fit = lm("y ~ x + g", {"y": [1, 3, 2, 5, 4], "x": [1, 2, 3, 4, None], "g": list("ababa")})
    >>> dict(zip(fit.names, fit.coef.tolist())), fit.n_dropped
    ({'(Intercept)': 0.0, 'x': 0.75, 'gb': 1.75}, 1)
    """
    design = build(
        formula, data, weights=weights, offset=offset, subset=subset, contrasts=contrasts
    )
    options = described(weights=weights, offset=offset, subset=subset)
    return Request(None, tol, options).fit(design)


def glm(
    formula: str,
    data: Any,
    family: str = "gaussian",
    link: str | None = None,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    *,
    contrasts: Mapping[str, str] | None = None,
    tol: float | None = None,
) -> GlmFit:
    """R's `glm`, at the true maximum.

    A binomial response is 0 or 1, logical, a factor whose first level is failure, a proportion
    with its trials as weights, or `cbind(successes, failures)`.
    """
    family_and_link(family, link)
    design = build(
        formula, data, weights=weights, offset=offset, subset=subset, contrasts=contrasts
    )
    options = described(weights=weights, offset=offset, subset=subset)
    fit: GlmFit = Request((family, link), tol, options).fit(design)
    return fit.announced()


def described(**options: Any) -> str:
    return "".join(
        f", {name} = {v if isinstance(v, str) else '<array>'}"
        for name, v in options.items()
        if v is not None
    )


@dataclass(frozen=True)
class Request:
    """What is to be fitted to a design."""

    distribution: tuple[str, str | None] | None  # the family and link of a GLM
    tol: float | None
    options: str

    def fit(self, design: Design, columns: Sequence[int] | None = None) -> Any:
        if columns is None:
            columns = range(0 if design.formula.intercept else 1, len(design.columns) + 1)
        if self.distribution:
            return self._generalised(design, columns, *self.distribution)
        if design.response_levels is not None:
            raise InputError(
                f"the response {design.responses[0].name} is not numeric; "
                "a two-level one suits glm's binomial family"
            )
        call = f"lm(formula = {design.text}{self.options})"
        fits = {
            response.name: LinearFit(
                LinearData(
                    design.columns, response.values, design.weights, design.offset, self.tol
                ),
                columns,
                FormulaSource(design, self, call, response.name),
            )
            for response in inputs.uniquely_named(design.responses)
        }
        return MultipleFits(fits) if len(fits) > 1 else fits.popitem()[1]

    def _generalised(
        self, design: Design, columns: Sequence[int], family_name: str, link_name: str | None
    ) -> GlmFit:
        family, link = family_and_link(family_name, link_name)
        y, levels = design.responses[0].values, design.response_levels
        weights, trials = design.weights, None
        if levels is not None and (family.range[1] != 1 or len(levels) != 2):
            raise InputError(
                f"the response {design.responses[0].name} is a factor with {len(levels)} levels; "
                "only a binomial model takes one, and with two"
            )
        if len(design.responses) > 1:
            trials, weights = from_counts(
                family, [response.values for response in design.responses], weights
            )
        linear = LinearData(design.columns, y, weights, design.offset, self.tol)
        spelled = family.r_name + f'("{link.name}")' * (link.name != family.default_link)
        call = f"glm(formula = {design.text}, family = {spelled}{self.options})"
        source = FormulaSource(design, self, call, design.formula.response.text)
        return GlmFit(GlmData(linear, y, trials, family, link), columns, source)


class FormulaSource(Source):
    def __init__(self, design: Design, request: Request, call: str, response: str) -> None:
        self._design, self._request = design, request
        self.call, self.response = call, response
        self.formula, self.n_dropped = str(design.formula), design.n_dropped
        terms = design.formula.terms
        self.terms = [
            ModelTerm(
                term.label,
                tuple(j + 1 for j, owner in enumerate(design.assign) if owner == k),
                frozenset(other.label for other in terms if other.contains(term)),
            )
            for k, term in enumerate(terms)
        ]

    @property
    def rows(self) -> NDArray[np.intp]:
        return self._design.rows

    def frame(self) -> dict[str, NDArray[Any]]:
        return self._design.frame

    def grouping(self, values: Any) -> Any:
        """A column's name, or an array with a value for each row of the data or of the fit."""
        design = self._design
        if isinstance(values, str):
            return design.column(values)
        array = inputs.vector("cluster", values)
        return array[design.rows] if len(array) == design.n_rows else array

    def new_data(self, data: Any, offset: Any) -> NewData:
        if offset is not None:
            raise InputError("a formula fit takes the offset of new rows from their columns")
        new = self._design.for_new(data)
        return NewData([column.values for column in new.columns], new.offset, new.rows, new.n_rows)

    def _refitted(self, formula: Formula, same_rows: bool) -> Any:
        return self._fitted(self._design.rebuilt(formula, same_rows))

    def _fitted(self, design: Design, columns: Sequence[int] | None = None) -> Any:
        """The fit of one of several responses stays with its response."""
        fit = self._request.fit(design, columns)
        unchanged = design.formula.response == self._design.formula.response
        return fit[self.response] if isinstance(fit, MultipleFits) and unchanged else fit

    def refit(self, change: str) -> Any:
        fit = self._refitted(self._design.formula.update(_text("change", change)), same_rows=False)
        return fit.announced() if isinstance(fit, GlmFit) else fit

    def additions(self, scope: str) -> tuple[Any, list[str]]:
        formula, scope = self._design.formula, _text("scope", scope)
        absent = [
            term
            for term in formula.update(scope if "~" in scope else f"~ . + {scope}").terms
            if term not in formula.terms
        ]
        addable = [term for term in absent if not any(term.contains(other) for other in absent)]
        widest = formula.with_terms([*formula.terms, *addable])
        labels = {term: term.label for term in widest.terms}
        return self._refitted(widest, same_rows=True), [labels[term] for term in addable]


def design_of(fit: RegressionFit) -> Design | None:
    """None for a fit of arrays."""
    return fit.source._design if isinstance(fit.source, FormulaSource) else None


def fit_like(
    fit: RegressionFit, design: Design, columns: Sequence[int] | None = None
) -> RegressionFit:
    """The same kind of model as a formula's fit, on another design or on some of its columns."""
    assert isinstance(fit.source, FormulaSource)
    other: RegressionFit = fit.source._fitted(design, columns)
    return other


def _text(name: str, formula: object) -> str:
    if not isinstance(formula, str):
        raise InputError(f"{name} must be a string such as '~ . + x', not {type(formula).__name__}")
    return formula
