"""The conditioning of a least-squares problem. Symbols are those of docs/tolerances.md."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from refimpl.contract.glossary import GLOSSARY, Shape
from refimpl.contract.problem import Array, LinearProblem
from refimpl.exact.rounding import TO_DOUBLE
from refimpl.judge.band import Band
from refimpl.judge.lm_bounds import BoundedModel, Geometry
from refimpl.judge.truth import Standard, Truth, moderate, unknown_like
from refimpl.models.lm import LinearFit, lm_fit


class LinearTruth(Truth):
    problem: LinearProblem
    exact: LinearFit

    def __init__(self, problem: LinearProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff, problem.n_rows + len(problem.names))
        self.exact = lm_fit(**problem.for_estimates())
        self.singular = bool(self.exact.aliased.any())
        self.geometry = Geometry(problem, self.exact)
        self.condition = float(self.geometry.inflation.sum())
        self._models: dict[Standard, BoundedModel] = {}

    def model(self, standard: Standard) -> BoundedModel:
        if standard not in self._models:
            self._models[standard] = BoundedModel(
                self.geometry, standard, self.backward_error, self.special_function_error(standard)
            )
        return self._models[standard]

    @cached_property
    def fragile(self) -> bool:
        # Half the inflation at which R's own rule, with its tolerance of 1e-7, may drop a column.
        if not self.first_order or self.geometry.inflation.max(initial=0) > self.in_this_precision(
            5e6
        ):
            return True
        # Aliasing that shows only after heavy cancellation leaves the rank open to judgement.
        cancellation = self._dependence.sum(axis=0).max(initial=0)
        return self.singular and (
            cancellation > 100 or self.condition > self.in_this_precision(1e4)
        )

    @property
    def degenerate(self) -> bool:
        return bool(self.singular or self.geometry.rss <= 16 * self.model(Standard()).rss.radius)

    @cached_property
    def ordinary(self) -> bool:
        geometry, model = self.geometry, self.model(Standard())
        return bool(
            not self.degenerate
            and self.problem.X.shape[1] > 0
            and model.df_residual > 1
            and geometry.normwise_condition < self.in_this_precision(1e6)
            and geometry.hat.max() < 1 - np.sqrt(self.backward_error)
            and moderate(self.problem, self.in_this_precision(1e16))
        )

    @property
    def benign(self) -> bool:
        model, limit = self.model(Standard()), self.in_this_precision(1e3)
        cancels = model.scale > limit * np.sqrt(self.geometry.rss)
        return self.geometry.normwise_condition < limit and not cancels

    @cached_property
    def _dependence(self) -> Array:
        """How much of each aliased column (across) each kept column (down) makes up."""
        geometry, exact = self.geometry, self.exact
        shares = np.zeros((len(exact.kept), int(exact.aliased.sum())))
        for k, position in enumerate(np.flatnonzero(exact.aliased)):
            coef, _ = exact.data.sums.regress(exact.columns[position], exact.kept)
            if geometry.all_norms[position]:
                sizes = np.abs([TO_DOUBLE.of(value) for value in coef])
                shares[:, k] = sizes * geometry.norms / geometry.all_norms[position]
        return shares

    def comparable(self, standard: Standard) -> bool:
        return not self.problem.has_frequencies

    def _bound(self, name: str, standard: Standard) -> Band:
        band = self.where_estimable(self.model(standard).quantity(name), GLOSSARY["lm"][name].shape)
        return unknown_like(band) if name == "vif" and self.singular else band

    def where_estimable(self, band: Band, shape: Shape) -> Band:
        if not self.singular or "p" not in shape.axes:
            return band
        # Any least-squares solution is right, so only coefficients outside the dependence are fixed.
        free = np.where((self._dependence > self.backward_error).any(axis=1), np.nan, 0.0)
        free = {Shape.INTERVALS: free[:, None], Shape.MATRIX: free + free[:, None]}.get(shape, free)
        parts = (
            self.exact.with_aliased(part + free, shape, TO_DOUBLE)
            for part in (band.value, band.radius)
        )
        return Band(*parts)

    def dropped_a_column(self, values: Mapping[str, Array]) -> bool:
        """Whether the answer is the least-squares fit on a smaller space than the columns span."""
        geometry = self.geometry
        fitted = values.get("fitted")
        if "coef" in values and (fitted is None or not np.isfinite(fitted).all()):
            fitted = self.problem.design @ np.nan_to_num(values["coef"]) + geometry.offset
        if fitted is None:
            return bool(values.get("rank", np.inf) < len(self.exact.kept))
        root = np.sqrt(geometry.weights)
        theirs = np.nan_to_num(root * (fitted - geometry.offset))
        missing = root * (geometry.design @ geometry.coef) - theirs
        # Such a fit is a projection: it is orthogonal to the part that it misses.
        return bool(
            np.linalg.norm(missing) > self.model(Standard()).residual_error
            and abs(missing @ theirs) < 1e-3 * (missing @ missing)
        )
