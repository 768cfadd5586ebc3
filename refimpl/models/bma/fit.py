"""Model averaging by BIC. R: `BMA::bic.glm`."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, cmp_to_key
from typing import Any

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from refimpl.display import numbers
from refimpl.display.summary import Text
from refimpl.display.table import Table, grid
from refimpl.estimation import inputs
from refimpl.estimation.fit import ExactFit, Scalar, Values
from refimpl.estimation.linear_data import ONES
from refimpl.estimation.regression import RegressionFit
from refimpl.exact.arithmetic import Arithmetic, Number, exp, log, precision, sqrt
from refimpl.exact.caching import cached_method
from refimpl.exact.rounding import COARSE, FINE, TO_DOUBLE, Rounding
from refimpl.exact.surd import Surd, ball
from refimpl.models.bma.occam import Model, near_the_best, without_dominated
from refimpl.models.bma.spec import AVERAGED_FAMILIES, AveragingProblem
from refimpl.models.glm.fit import GlmFit, glm_fit
from refimpl.spec.errors import InputError

MAX_TERMS = 20
_SHOWN = 5


class Posterior:
    """The averages, in no particular arithmetic. Models come most probable first.

    A score is -2 log(posterior) up to a constant. An estimate maps each of a model's columns to
    its coefficient and variance.
    """

    def __init__(
        self, scores: Sequence[Number], estimates: Sequence[Mapping[int, tuple[Number, Number]]]
    ) -> None:
        self._scores, self._estimates = scores, estimates

    def probabilities(self, models: Sequence[int]) -> list[Number]:
        """Given that the model is one of these."""
        first, *others = (self._scores[k] for k in models)
        odds = [1, *(exp((first - score) / 2) for score in others)]
        total = sum(odds)
        return [each / total for each in odds]

    def of_column(self, name: str, column: int) -> Number:
        having = [k for k, estimate in enumerate(self._estimates) if column in estimate]
        everywhere = range(len(self._scores))
        if not having:
            return 0
        if name == "inclusion":
            chances = self.probabilities(everywhere)
            return 1 if len(having) == len(chances) else sum(chances[k] for k in having)
        models = having if name.startswith("cond_") else everywhere
        estimates = [self._estimates[k].get(column, (0, 0)) for k in models]
        pairs = list(zip(self.probabilities(models), estimates, strict=True))
        mean = sum(chance * coef for chance, (coef, _) in pairs)
        if name.endswith("_mean"):
            return mean
        return sqrt(sum(chance * (v + (b - mean) * (b - mean)) for chance, (b, v) in pairs))


class ModelAverage(ExactFit):
    """Quantities by column follow `names`. `which` marks each model's terms among `terms`."""

    model = "bma"
    dispersion: Scalar
    best_bic: Scalar
    n_models: Scalar
    best_probability: Scalar
    inclusion: Values
    post_mean: Values
    post_sd: Values
    cond_mean: Values
    cond_sd: Values

    def __init__(
        self,
        full: GlmFit,
        odds_ratio: float = 20,
        prior: float | Mapping[str, float] = 0.5,
        strict: bool = False,
        dispersion: float | None = None,
    ) -> None:
        inputs.choose("family", full.family, AVERAGED_FAMILIES)
        self._terms = [term for term in full.source.terms if term.columns]
        self.terms, self.names = [term.label for term in self._terms], full.names
        if not full.intercept or not self.terms:
            raise InputError("bic_glm needs an intercept and at least one term")
        self._odds_ratio = inputs.real("odds_ratio", odds_ratio)
        if self._odds_ratio < 1:
            raise InputError(f"odds_ratio must be at least 1, not {odds_ratio!r}")
        self._priors = _priors(prior, self.terms)
        self._free = [k for k, chance in enumerate(self._priors) if 0 < chance < 1]
        inputs.require_at_most(
            len(self._free), MAX_TERMS, "bic_glm", "; give some a prior of 0 or 1"
        )
        inputs.require_independent(full, "bic_glm")
        self.full = full
        self._dispersion = self._common_dispersion(dispersion)

        models = self.within(0)
        if strict:
            models = without_dominated(models, lambda a, b: self._compare(a, b) < 0)
        self.models = models
        self.fits = [self._fit(model) for model in models]
        self.which = np.array([[k in model for k in range(len(self.terms))] for model in models])

    def within(self, extra: float) -> list[Model]:
        """The models in a window wider by `extra` on the scale of BIC, most probable first."""
        forced = frozenset(k for k, chance in enumerate(self._priors) if chance == 1)

        def scaled_deviance(model: Model) -> arb:
            return ball(self._fit(model).solution(COARSE).deviance / self._dispersion)

        def compare(first: Model, second: Model) -> int:
            simpler = (len(first), sorted(first)) < (len(second), sorted(second))
            return self._compare(first, second) or (-1 if simpler else 1)

        with precision(COARSE.bits):
            log_n = arb(self.full.data.n).log()
            penalties = {
                k: len(self._terms[k].columns) * log_n + self._prior_penalty(k) for k in self._free
            }
            near = near_the_best(scaled_deviance, penalties, forced, self._width(extra))
        near.sort(key=cmp_to_key(compare))
        return [model for model in near if self._compare(model, near[0], extra) <= 0]

    def _width(self, extra: float) -> arb:
        return 2 * arb(self._odds_ratio).log() + extra

    def _prior_penalty(self, term: int) -> arb:
        return 2 * arb(1 / self._priors[term] - 1).log()

    def _compare(self, first: Model, second: Model, extra: float | None = None) -> int:
        """The sign of a difference of scores, less any window. What 320 bits cannot part is a tie."""
        for arithmetic in (COARSE, FINE) if first != second else ():
            with precision(arithmetic.bits):
                gap = ball(self._score(first, arithmetic) - self._score(second, arithmetic))
                gap -= 0 if extra is None else self._width(extra)
                if gap < 0 or gap > 0:
                    return -1 if gap < 0 else 1
        return 0

    def _common_dispersion(self, given: float | None) -> Surd:
        """As in R, a term takes one degree of freedom here, however many columns it has."""
        if given is not None:
            if not inputs.real("dispersion", given) > 0:
                raise InputError(f"dispersion must be positive, not {given!r}")
            return Surd(inputs.real("dispersion", given))
        full, data = self.full, self.full.data
        if full.family != "gaussian":
            return Surd.of(1)
        if not full.is_linear:
            raise InputError("a Gaussian model with this link needs a dispersion to be given")
        rss = data.sums.regress(data.response, full.kept)[1]
        if not rss:
            raise InputError("the full model fits exactly, so it gives no dispersion; pass one")
        return Surd(rss / (data.n - len(self.terms) - 1))

    @cached_method()
    def _fit(self, model: Model) -> RegressionFit:
        full = self.full.linear if self.full.is_linear else self.full
        return full if len(model) == len(self.terms) else full.submodel(self.columns_of(model))

    def columns_of(self, model: Model) -> list[int]:
        return [ONES, *sorted(j for k in model for j in self._terms[k].columns)]

    def _bic(self, model: Model, arithmetic: Arithmetic) -> Number:
        solution = self._fit(model).solution(arithmetic)
        return solution.deviance / self._dispersion - solution.df_residual * log(solution.n)

    def _score(self, model: Model, arithmetic: Arithmetic) -> Number:
        prior_penalty = sum(self._prior_penalty(k) for k in model if k in self._free)
        return self._bic(model, arithmetic) + prior_penalty

    def _posterior(self, arithmetic: Arithmetic) -> Posterior:
        estimates = []
        for fit in self.fits:
            solution = fit.solution(arithmetic)
            variances = [entry * self._dispersion for entry in solution.cov_unscaled.diagonal()]
            pairs = zip(solution.coef, variances, strict=True)
            estimates.append(dict(zip(fit.kept, pairs, strict=True)))
        return Posterior([self._score(model, arithmetic) for model in self.models], estimates)

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        def formula(arithmetic: Arithmetic) -> Number:
            if name in ("n_models", "dispersion"):
                return Surd.of(len(self.models)) if name == "n_models" else self._dispersion
            if name == "best_bic":
                return self._bic(self.models[0], arithmetic)
            posterior = self._posterior(arithmetic)
            if name == "best_probability":
                return posterior.probabilities(range(len(self.models)))[0]
            return [posterior.of_column(name, j) for j in self.full.columns]

        return rounding.settle(formula)

    @cached_property
    def probability(self) -> NDArray[np.float64]:
        """The posterior probability of each model. R: `postprob`."""
        every = range(len(self.models))
        return TO_DOUBLE.settle(lambda arithmetic: self._posterior(arithmetic).probabilities(every))

    @property
    def term_inclusion(self) -> NDArray[np.float64]:
        """The posterior probability of each of `terms`. R: `probne0 / 100`."""
        firsts = [self.full.columns.index(term.columns[0]) for term in self._terms]
        return np.asarray(self.inclusion[firsts])

    @cached_property
    def bic(self) -> NDArray[np.float64]:
        """Each model's deviance / dispersion - df_residual log(n)."""
        return TO_DOUBLE.settle(lambda arithmetic: [self._bic(m, arithmetic) for m in self.models])

    def tidy(self) -> Table:
        names = ("inclusion", "post_mean", "post_sd", "cond_mean", "cond_sd")
        return Table({"term": self.names} | {name: getattr(self, name) for name in names})

    def summary(self) -> Text:
        shown, below = min(_SHOWN, len(self.models)), ["", "", "", ""]
        cells = {
            "p!=0": [f"{100 * chance:.1f}" for chance in self.inclusion] + below,
            "EV": numbers.column(self.post_mean.tolist(), 4) + below,
            "SD": numbers.column(self.post_sd.tolist(), 4) + below,
        }
        for k, fit in enumerate(self.fits[:shown]):
            texts = dict(zip(fit.kept, numbers.column(fit.coef.tolist(), 4), strict=True))
            cells[f"model {k + 1}"] = [texts.get(j, ".") for j in self.full.columns] + [
                "", str(len(self.models[k])), f"{self.bic[k]:.2f}", f"{self.probability[k]:.3f}",
            ]  # fmt: skip
        heading = (
            f"BIC model averaging, {self.full.family}: {self.full.source.formula}\n"
            f"Models in Occam's window: {len(self.models)}. "
            f"The best {shown} have posterior probability {math.fsum(self.probability[:shown]):.4f}.\n"
        )
        rows = [*self.names, "", "terms", "BIC", "post prob"]
        return Text("\n".join([heading, *grid(rows, cells, 2)]))

    def __repr__(self) -> str:
        return str(self.summary())


def _priors(prior: float | Mapping[str, float], terms: Sequence[str]) -> list[fmpq]:
    given = prior if isinstance(prior, Mapping) else dict.fromkeys(terms, prior)
    for term, chance in given.items():
        inputs.choose("term", term, terms)
        if not 0 <= inputs.real("prior", chance) <= 1:
            raise InputError(f"the prior of {term} must be from 0 to 1, not {chance!r}")
    return [inputs.real("prior", given.get(term, 0.5)) for term in terms]


def exact(problem: AveragingProblem) -> ModelAverage:
    return ModelAverage(glm_fit(problem.X, problem.y, problem.family), problem.odds_ratio)
