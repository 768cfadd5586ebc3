"""The error allowed in a model average: each model's own, carried through the averages."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

from refimpl.exact.caching import cached_method
from refimpl.judge import policy
from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.judge.interval import Interval
from refimpl.models.bma.fit import ModelAverage, Posterior
from refimpl.models.bma.occam import Model
from refimpl.models.bma.spec import AVERAGED_FAMILIES, AveragingProblem
from refimpl.models.glm.bounds import GlmErrorModel
from refimpl.models.glm.spec import GlmProblem
from refimpl.spec.model import MODELS
from refimpl.spec.problem import Array

# Models this far outside the window, on the scale of BIC, are examined too.
_FRINGE = 1.0

GAPS = (
    policy.Gap(
        "the full model is singular, nearly so or perfect, or a likely model's means are clipped",
        "as for `glm`; and libraries differ on which models there are",
        lambda bounds, _: (
            bounds.degenerate or any(t.gap("*", Standard()) for t in bounds.near.values())
        ),
    ),
    policy.Gap(
        "a model lies within its error of the edge of the window",
        "a sound library may keep other models",
        lambda bounds, standard: not bounds.has_clear_window(standard),
        "best_* n_models inclusion post_* cond_*",
    ),
)


class AveragingErrorModel(ErrorModel):
    problem: AveragingProblem
    exact: ModelAverage
    gaps = GAPS

    def __init__(self, problem: AveragingProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff)
        link = AVERAGED_FAMILIES[problem.family]
        self.full = GlmErrorModel(GlmProblem(problem.X, problem.y, problem.family, link), roundoff)
        self.singular, self.condition = self.full.singular, self.full.condition
        self.solvable = not self.degenerate
        if self.solvable:
            self.exact = ModelAverage(self.full.exact, problem.odds_ratio)

    @property
    def degenerate(self) -> bool:
        full = self.full
        return bool(full.degenerate or full.linear.borderline or full.gap("*", Standard()))

    @property
    def must_answer(self) -> bool:
        """BMA needs two terms."""
        return self.solvable and self.full.must_answer and self.problem.X.shape[1] > 1

    @property
    def ordinary(self) -> bool:
        return self.must_answer and self.full.ordinary

    @property
    def well_conditioned(self) -> bool:
        return self.full.well_conditioned

    def adapted(
        self, standard: Standard, values: Mapping[str, Array], stop: policy.Stop
    ) -> Standard:
        """The single fits are not seen, so the slack here is only the library's declared one."""
        return standard._replace(distance=stop.declared)

    def _allowed_in(self, bounds: GlmErrorModel, name: str, standard: Standard) -> Interval:
        """Under a canonical link, R's last step lands far nearer than its rule requires."""
        limit = bounds.limit(standard, policy.Stop(declared=standard.distance))
        distance = limit if standard.normwise or standard.distance else limit**2 / bounds.length
        return bounds.allowed(name, standard._replace(distance=min(distance, limit), lag=limit))

    @cached_property
    def near(self) -> dict[Model, GlmErrorModel]:
        return {model: self._of(model) for model in self.exact.within(_FRINGE)}

    def _of(self, model: Collection[int]) -> GlmErrorModel:
        full = self.full.problem
        if len(model) == full.X.shape[1]:
            return self.full
        return GlmErrorModel(replace(full, X=full.X[:, sorted(model)]), self.roundoff)

    def bound(self, name: str, standard: Standard) -> Interval:
        if name == "dispersion":
            return self._dispersion(standard)
        return self._averaged(standard)[name]

    def _dispersion(self, standard: Standard) -> Interval:
        if self.full.exact.is_linear:  # it is then a deviance, which stopping early hardly moves
            deviance = self._allowed_in(self.full, "deviance", standard)
            return deviance / float(self.full.exact.df_residual)
        return self._allowed_in(self.full, "dispersion", standard)

    def _bics(self, standard: Standard) -> list[Interval]:
        n, dispersion = self.problem.n_rows, self._dispersion(standard)
        log_n = Interval(math.log(n), self.backward_error * math.log(n))
        return [
            self._allowed_in(bounds, "deviance", standard) / dispersion
            - log_n * (n - 1 - len(model))
            for model, bounds in self.near.items()
        ]

    def has_clear_window(self, standard: Standard) -> bool:
        bics = self._bics(standard)
        margins = [bic - bics[0] - 2 * math.log(self.problem.odds_ratio) for bic in bics]
        return all(margin.radius < min(abs(margin.value), _FRINGE) for margin in margins)

    @cached_method()
    def _averaged(self, standard: Standard) -> dict[str, Interval]:
        dispersion, bics = self._dispersion(standard), self._bics(standard)
        intervals = {"dispersion": dispersion}
        estimates = []
        for model in self.exact.models:
            coef, se, own = (
                self._allowed_in(self.near[model], name, standard)
                for name in ("coef", "se", "dispersion")
            )
            variances = se * se / own * dispersion
            columns = self.exact.columns_of(model)
            estimates.append({j: (coef[k], variances[k]) for k, j in enumerate(columns)})
        count = len(estimates)
        posterior = Posterior(bics[:count], estimates)
        chances = [Interval.of(chance) for chance in posterior.probabilities(range(count))]
        # Any model whose BIC may be the least may lend its own error to the best.
        intervals["best_bic"] = Interval(bics[0].value, max(bic.radius for bic in bics))
        intervals["best_probability"] = Interval(chances[0].value, max(c.radius for c in chances))
        intervals["n_models"] = Interval(count)
        for name in MODELS["bma"].quantities.keys() - intervals.keys():
            entries = [Interval.of(posterior.of_column(name, j)) for j in self.exact.full.columns]
            intervals[name] = Interval([b.value for b in entries], [b.radius for b in entries])
        # A sum of probabilities need not round to exactly 1.
        intervals["inclusion"] = intervals["inclusion"].widened(self.backward_error)
        return intervals
