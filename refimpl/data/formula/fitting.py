"""Models from a formula and a data frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from refimpl.data.batches.sources import Batches, batches_of
from refimpl.data.batches.streaming import Stream
from refimpl.data.batches.sums import Plan
from refimpl.data.formula.design import Design, build, require_formula
from refimpl.data.formula.source import DesignSource
from refimpl.data.formula.terms import Formula
from refimpl.estimation import inputs
from refimpl.estimation.linear_data import LinearData, checked_tol
from refimpl.estimation.regression import RegressionFit
from refimpl.models.glm.data import GlmData, family_and_link, from_counts
from refimpl.models.glm.fit import GlmFit
from refimpl.models.lm.fit import LinearFit
from refimpl.models.lm.multiple import MultipleFits
from refimpl.models.lm.streamed import StreamedFit, not_held
from refimpl.spec.errors import InputError


def lm(
    formula: str,
    data: Any,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    *,
    contrasts: Mapping[str, str] | None = None,
    tol: float | None = None,
) -> LinearFit:
    """R's `lm`, on a pandas, polars or pyarrow table, or a dict of columns.

    `weights`, `offset` and `subset` are expressions over the data, or arrays. A `cbind` response
    gives a dict of fits. `data` may also be batches of rows, a function that returns them, or a
    Dask data frame; docs/streaming.md gives the rules.

    >>> fit = lm("y ~ x + g", {"y": [1, 3, 2, 5, 4], "x": [1, 2, 3, 4, None], "g": list("ababa")})
    >>> dict(zip(fit.names, fit.coef.tolist())), fit.n_dropped
    ({'(Intercept)': 0.0, 'x': 0.75, 'gb': 1.75}, 1)
    """
    estimator = Estimator(None, tol, described(weights=weights, offset=offset, subset=subset))
    if batches := batches_of(data):
        require_formula(formula)
        fit = estimator.fit_batches(Plan(formula, weights, offset, subset, contrasts), batches)
    else:
        fit = estimator.fit(
            build(formula, data, weights=weights, offset=offset, subset=subset, contrasts=contrasts)
        )
    # A union with `MultipleFits` would make every caller rule out what its formula plainly excludes.
    return cast(LinearFit, fit)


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
    fit: GlmFit = Estimator((family, link), tol, options).fit(design)
    return fit.warn_if_no_maximum()


def described(**options: Any) -> str:
    return "".join(
        f", {name} = {v if isinstance(v, str) else '<array>'}"
        for name, v in options.items()
        if v is not None
    )


@dataclass(frozen=True)
class Estimator:
    """How to fit a design: by least squares, or as a GLM."""

    distribution: tuple[str, str | None] | None  # the family and link of a GLM
    tol: float | None
    options: str  # as the printed call shows them

    def fit(self, design: Design, columns: Sequence[int] | None = None) -> Any:
        if columns is None:
            columns = _all_columns(design)
        if self.distribution:
            return self._generalised(design, columns, *self.distribution)
        call = self._linear_call(design)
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

    def fit_batches(self, plan: Plan, batches: Batches) -> Any:
        tol, stream = checked_tol(self.tol), Stream(plan, batches)
        call = self._linear_call(stream.design)
        fits = {
            response.name: StreamedFit(
                stream.data(place, tol),
                _all_columns(stream.design),
                StreamSource(stream, self, call, response.name),
            )
            for place, response in enumerate(inputs.uniquely_named(stream.design.responses))
        }
        return MultipleFits(fits) if len(fits) > 1 else fits.popitem()[1]

    def _linear_call(self, design: Design) -> str:
        design.require_numeric_response()
        return f"lm(formula = {design.text}{self.options})"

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


def _all_columns(design: Design) -> range:
    return range(0 if design.formula.intercept else 1, len(design.columns) + 1)


class FormulaSource(DesignSource):
    """The source of a model that can be fitted again with other terms."""

    def __init__(self, design: Design, estimator: Estimator, call: str, response: str) -> None:
        super().__init__(design, call, response)
        self._estimator = estimator

    def _refitted(self, formula: Formula, same_rows: bool) -> Any:
        return self._fitted(self.design.rebuilt(formula, same_rows))

    def _fitted(self, design: Design, columns: Sequence[int] | None = None) -> Any:
        return self._for_own_response(self._estimator.fit(design, columns), design.formula)

    def _for_own_response(self, fit: Any, formula: Formula) -> Any:
        """Of the fits of several responses, the one for this source's response."""
        unchanged = formula.response == self.design.formula.response
        return fit[self.response] if isinstance(fit, MultipleFits) and unchanged else fit

    def refit(self, change: str) -> Any:
        fit = self._refitted(self.design.formula.update(_text("change", change)), same_rows=False)
        return fit.warn_if_no_maximum() if isinstance(fit, GlmFit) else fit

    def additions(self, scope: str) -> tuple[Any, list[str]]:
        formula, scope = self.design.formula, _text("scope", scope)
        absent = [
            term
            for term in formula.update(scope if "~" in scope else f"~ . + {scope}").terms
            if term not in formula.terms
        ]
        addable = [term for term in absent if not any(term.contains(other) for other in absent)]
        widest = formula.with_terms([*formula.terms, *addable])
        labels = {term: term.label for term in widest.terms}
        return self._refitted(widest, same_rows=True), [labels[term] for term in addable]


class StreamSource(FormulaSource):
    """Its design has the columns of the whole data, but only a few of its rows."""

    def __init__(self, stream: Stream, estimator: Estimator, call: str, response: str) -> None:
        super().__init__(stream.design, estimator, call, response)
        self._stream, self.n_dropped = stream, stream.n_dropped

    @property
    def rows(self) -> NDArray[np.intp]:
        return self._stream.rows()

    def frame(self) -> dict[str, NDArray[Any]]:
        raise not_held("a table of the model's variables")

    def grouping(self, values: Any) -> Any:
        raise not_held("clustering")

    def _refitted(self, formula: Formula, same_rows: bool) -> Any:
        stream = self._stream
        stream.require_repeatable(f"fitting {formula}")
        fit = self._estimator.fit_batches(replace(stream.plan, formula=formula), stream.batches)
        own = self._for_own_response(fit, formula)
        if same_rows and own.n_dropped != self.n_dropped:
            raise InputError(
                f"the new terms are NA in {own.n_dropped - self.n_dropped:,} of the rows that the "
                "model uses; remove such rows first, so that the models can be compared"
            )
        return own


def design_of(fit: RegressionFit, purpose: str) -> Design | None:
    """None for a fit of arrays."""
    if isinstance(fit.source, StreamSource):
        raise not_held(purpose)
    return fit.source.design if isinstance(fit.source, FormulaSource) else None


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
