"""The error allowed in a model average: each model's own, carried through the averages."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations

from refimpl.contract.glossary import GLOSSARY
from refimpl.contract.problem import AVERAGED_FAMILIES, Array, AveragingProblem, GlmProblem
from refimpl.judge.band import Band
from refimpl.judge.glm_truth import GlmTruth
from refimpl.judge.truth import Standard, Truth
from refimpl.models.averaging import ModelAverage, Posterior
from refimpl.models.occam import Model

# Models this far outside the window, on the scale of BIC, are examined too.
_FRINGE = 1.0
_MOST_EXAMINED = 5  # columns, of which every subset is fitted


class AveragingTruth(Truth):
    problem: AveragingProblem
    exact: ModelAverage

    def __init__(self, problem: AveragingProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff, problem.n_rows + len(problem.names))
        link = AVERAGED_FAMILIES[problem.family]
        self.full = GlmTruth(GlmProblem(problem.X, problem.y, problem.family, link), roundoff)
        self.singular, self.condition = self.full.singular, self.full.condition
        self._averages: dict[Standard, dict[str, Band]] = {}
        if not self.degenerate:
            self.exact = ModelAverage(self.full.exact, problem.odds_ratio)

    @property
    def degenerate(self) -> bool:
        return self.full.degenerate or self.full.fragile

    @property
    def fragile(self) -> bool:
        return self.degenerate or any(truth.fragile for truth in self._near.values())

    @cached_property
    def ordinary(self) -> bool:
        """A library may fit every model, and one far outside the window may have means of 0."""
        p = self.problem.X.shape[1]
        if not (self.full.ordinary and p > 1):
            return False
        smaller = (model for size in range(1, p) for model in combinations(range(p), size))
        return self.full.exact.is_linear or (
            p <= _MOST_EXAMINED and not any(self._of(model).fragile for model in smaller)
        )

    @property
    def benign(self) -> bool:
        return self.full.benign

    def fair(self, standard: Standard, values: Mapping[str, Array]) -> Standard:
        """The single fits are not seen, so each is granted the earliest stop."""
        return self.full.fair(standard, {})

    def comparable(self, standard: Standard) -> bool:
        return not self.degenerate

    @cached_property
    def _near(self) -> dict[Model, GlmTruth]:
        return {model: self._of(model) for model in self.exact.within(_FRINGE)}

    def _of(self, model: Collection[int]) -> GlmTruth:
        full = self.full.problem
        if len(model) == full.X.shape[1]:
            return self.full
        return GlmTruth(replace(full, X=full.X[:, sorted(model)]), self.roundoff)

    def _bound(self, name: str, standard: Standard) -> Band:
        if standard not in self._averages:
            self._averages[standard] = {} if self.fragile else self._averaged(standard)
        return self._averages[standard].get(name, self.unknown(name))

    def _averaged(self, standard: Standard) -> dict[str, Band]:
        n, dispersion = self.problem.n_rows, self.full.allowed("dispersion", standard)
        if self.full.exact.is_linear:  # it is then a deviance, which stopping early hardly moves
            dispersion = self.full.allowed("deviance", standard) / self.full.exact.df_residual
        log_n = Band(math.log(n), self.backward_error * math.log(n))
        bics = [
            truth.allowed("deviance", standard) / dispersion - log_n * (n - 1 - len(model))
            for model, truth in self._near.items()
        ]
        bands = {"dispersion": dispersion, "best_bic": bics[0]}
        gaps = [bic - bics[0] - 2 * math.log(self.problem.odds_ratio) for bic in bics]
        if not all(gap.radius < min(abs(gap.value), _FRINGE) for gap in gaps):
            return {"dispersion": dispersion}  # a sound library may keep other models

        estimates = []
        for model in self.exact.models:
            coef, se, own = (
                self._near[model].allowed(name, standard) for name in ("coef", "se", "dispersion")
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
