"""The error allowed in an analysis of variance, from that of its full linear model."""

import numpy as np

from refimpl.exact.distributions import f_tail
from refimpl.judge.error_model import Standard
from refimpl.judge.interval import Interval
from refimpl.models.anova.fit import Anova, factorial_fit
from refimpl.models.anova.spec import AnovaProblem
from refimpl.models.lm.spec import LinearProblem
from refimpl.models.lm.submodel_bounds import SubmodelErrorModel


class AnovaErrorModel(SubmodelErrorModel):
    problem: AnovaProblem

    def __init__(self, problem: AnovaProblem, roundoff: float) -> None:
        fit = factorial_fit(problem.y, problem.group, problem.block)
        contrasts = fit.data.columns.parts[1 : len(fit.names)].T
        full = LinearProblem(contrasts, problem.y)
        super().__init__(problem, roundoff, problem.n_rows + len(fit.names), full)
        self.exact = Anova(fit, problem.ss_type)

    def bound(self, name: str, standard: Standard) -> Interval:
        full, exact = self.full.definitions(Standard(normwise=standard.normwise)), self.exact
        error, total = full.residual_error, full.tss.value
        # Taking RSS as the total less the rest is imprecise, not wrong.
        rss = full.rss.widened(standard.normwise * self.backward_error * total)
        sum_sq = Interval(exact.sum_sq, 2 * error * np.sqrt(total) + error**2)
        f = sum_sq / exact.df / (rss / exact.df_residual)
        if name == "p_value":
            return Interval.of(f_tail(f, exact.df, exact.df_residual))
        intervals = {"rss": rss, "sum_sq": sum_sq, "mean_sq": sum_sq / exact.df, "f_statistic": f}
        return intervals[name] if name in intervals else Interval(getattr(exact, name))
