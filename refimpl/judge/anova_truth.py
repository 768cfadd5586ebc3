"""The error allowed in an analysis of variance, from that of its full linear model."""

import numpy as np

from refimpl.contract.problem import AnovaProblem, LinearProblem
from refimpl.exact.distributions import f_tail
from refimpl.judge.band import Band
from refimpl.judge.submodel_truth import SubmodelTruth
from refimpl.judge.truth import Standard
from refimpl.models.anova import Anova, factorial_fit


class AnovaTruth(SubmodelTruth):
    problem: AnovaProblem

    def __init__(self, problem: AnovaProblem, roundoff: float) -> None:
        fit = factorial_fit(problem.y, problem.group, problem.block)
        contrasts = fit.data.columns.parts[1 : len(fit.names)].T
        full = LinearProblem(contrasts, problem.y)
        super().__init__(problem, roundoff, problem.n_rows + len(fit.names), full)
        self.exact = Anova(fit, problem.ss_type)

    def _bound(self, name: str, standard: Standard) -> Band:
        full, exact = self.full.model(Standard(normwise=standard.normwise)), self.exact
        error, total = full.residual_error, full.tss.value
        # Taking RSS as the total less the rest is imprecise, not wrong.
        rss = full.rss.widened(standard.normwise * self.backward_error * total)
        sum_sq = Band(exact.sum_sq, 2 * error * np.sqrt(total) + error**2)
        f = sum_sq / exact.df / (rss / exact.df_residual)
        if name == "p_value":
            return Band.of(f_tail(f, exact.df, exact.df_residual))
        bands = {"rss": rss, "sum_sq": sum_sq, "mean_sq": sum_sq / exact.df, "f_statistic": f}
        return bands[name] if name in bands else Band(getattr(exact, name))
