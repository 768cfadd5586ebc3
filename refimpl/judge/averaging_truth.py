"""The error allowed in a model average: each model's own, carried through the averages."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

from refimpl.contract.glossary import GLOSSARY
from refimpl.contract.problem import AVERAGED_FAMILIES, Array, AveragingProblem, GlmProblem
from refimpl.judge import policy
from refimpl.judge.band import Band
from refimpl.judge.glm_truth import GlmTruth
from refimpl.judge.truth import Standard, Truth
from refimpl.models.averaging import ModelAverage, Posterior
from refimpl.models.occam import Model

# Models this far outside the window, on the scale of BIC, are examined too.
_FRINGE = 1.0

GAPS = (
    policy.Gap(
        "the full model is singular, nearly so or perfect, or a likely model's means are clipped",
        "as for `glm`; and libraries differ on which models there are",
        lambda truth, _: (
            truth.degenerate or any(t.gap("*", Standard()) for t in truth.near.values())
        ),
    ),
    policy.Gap(
        "a model lies within its error of the edge of the window",
        "a sound library may keep other models",
        lambda truth, standard: not truth.has_clear_window(standard),
        "best_* n_models inclusion post_* cond_*",
    ),
)


class AveragingTruth(Truth):
    problem: AveragingProblem
    exact: ModelAverage
    gaps = GAPS

    def __init__(self, problem: AveragingProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff, problem.n_rows + len(problem.names))
        link = AVERAGED_FAMILIES[problem.family]
        self.full = GlmTruth(GlmProblem(problem.X, problem.y, problem.family, link), roundoff)
        self.singular, self.condition = self.full.singular, self.full.condition
        self._averages: dict[Standard, dict[str, Band]] = {}
        self.solvable = not self.degenerate
        if self.solvable:
            self.exact = ModelAverage(self.full.exact, problem.odds_ratio)

    @property
    def degenerate(self) -> bool:
        full = self.full
        return bool(full.degenerate or full.step.borderline or full.gap("*", Standard()))

    @property
    def owed(self) -> bool:
        """BMA needs two terms."""
        return self.solvable and self.full.owed and self.problem.X.shape[1] > 1

    @property
    def ordinary(self) -> bool:
        return self.owed and self.full.ordinary

    @property
    def benign(self) -> bool:
        return self.full.benign

    def fair(self, standard: Standard, values: Mapping[str, Array], stop: policy.Stop) -> Standard:
        """The single fits are not seen, so the slack here is only the library's declared one."""
        return standard._replace(slack=stop.declared)

    def _allowed_in(self, truth: GlmTruth, name: str, standard: Standard) -> Band:
        """Under a canonical link, R's last step lands far nearer than its rule requires."""
        limit = truth.limit(standard, policy.Stop(declared=standard.slack))
        slack = limit if standard.normwise or standard.slack else limit**2 / truth.length
        return truth.allowed(name, standard._replace(slack=min(slack, limit), lag=limit))

    @cached_property
    def near(self) -> dict[Model, GlmTruth]:
        return {model: self._of(model) for model in self.exact.within(_FRINGE)}

    def _of(self, model: Collection[int]) -> GlmTruth:
        full = self.full.problem
        if len(model) == full.X.shape[1]:
            return self.full
        return GlmTruth(replace(full, X=full.X[:, sorted(model)]), self.roundoff)

    def _bound(self, name: str, standard: Standard) -> Band:
        if name == "dispersion":
            return self._dispersion(standard)
        if standard not in self._averages:
            self._averages[standard] = self._averaged(standard)
        return self._averages[standard][name]

    def _dispersion(self, standard: Standard) -> Band:
        if self.full.exact.is_linear:  # it is then a deviance, which stopping early hardly moves
            deviance = self._allowed_in(self.full, "deviance", standard)
            return deviance / float(self.full.exact.df_residual)
        return self._allowed_in(self.full, "dispersion", standard)

    def _bics(self, standard: Standard) -> list[Band]:
        n, dispersion = self.problem.n_rows, self._dispersion(standard)
        log_n = Band(math.log(n), self.backward_error * math.log(n))
        return [
            self._allowed_in(truth, "deviance", standard) / dispersion
            - log_n * (n - 1 - len(model))
            for model, truth in self.near.items()
        ]

    def has_clear_window(self, standard: Standard) -> bool:
        bics = self._bics(standard)
        margins = [bic - bics[0] - 2 * math.log(self.problem.odds_ratio) for bic in bics]
        return all(margin.radius < min(abs(margin.value), _FRINGE) for margin in margins)

    def _averaged(self, standard: Standard) -> dict[str, Band]:
        dispersion, bics = self._dispersion(standard), self._bics(standard)
        bands = {"dispersion": dispersion}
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
        chances = [Band.of(chance) for chance in posterior.probabilities(range(count))]
        # Any model whose BIC may be the least may lend its own error to the best.
        bands["best_bic"] = Band(bics[0].value, max(bic.radius for bic in bics))
        bands["best_probability"] = Band(chances[0].value, max(c.radius for c in chances))
        bands["n_models"] = Band(count)
        for name in GLOSSARY["bma"].keys() - bands.keys():
            entries = [Band.of(posterior.of_column(name, j)) for j in self.exact.full.columns]
            bands[name] = Band([b.value for b in entries], [b.radius for b in entries])
        # A sum of probabilities need not round to exactly 1.
        bands["inclusion"] = bands["inclusion"].widened(self.backward_error)
        return bands
