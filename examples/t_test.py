"""A model of one's own, and an adapter for it: `refimpl check examples/t_test.py`."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from refimpl import modelling as m
from refimpl.modelling import argument
from refimpl.vocabulary import equal, relation, sqrt, t_two_tails


@dataclass(frozen=True, eq=False)
class TwoSamples(m.Problem):
    estimates = ("statistic",)

    y: m.Array = argument("n")
    control: m.Array = argument("m")

    def meets_requirements(self):
        return len(self.control) > 1 and np.ptp(self.y) > 0


def formulas(y, control):
    """Written once, for exact numbers and for intervals."""
    means = [values.sum() / len(values) for values in (y, control)]
    squares = ((y - means[0]) ** 2).sum() + ((control - means[1]) ** 2).sum()
    df = len(y) + len(control) - 2
    statistic = (means[0] - means[1]) / sqrt(squares / df * (df + 2) / (len(y) * len(control)))
    return {"statistic": statistic, "p_value": t_two_tails(statistic, df)}


class Exact(m.ExactFit):
    model = "t_test"

    def __init__(self, problem):
        self.samples = problem.arrays().values()

    def evaluate(self, name, rounding):
        return rounding.settle(
            lambda arithmetic: formulas(*map(arithmetic.array, self.samples))[name]
        )


class Bounds(m.ErrorModel):
    def bound(self, name, standard):
        """A stable method gives the exact answer for data that are off by the backward error."""
        samples = self.problem.arrays().values()
        return formulas(*(m.Interval(v, self.backward_error * np.abs(v)) for v in samples))[name]


BALANCE = m.Trait("unequal samples", 0.6, {"a smaller first sample": m.Span(0.5, 0.01)}, plain=0.5)


def samples(draft):
    """The shared traits give the values their number, kind, units and origin."""
    values = m.table(draft, rows_per_column=2).y
    cut = max(2, int(draft[BALANCE] * len(values)))
    return TwoSamples(values[:cut], values[cut:])


m.Model(
    "t_test",
    TwoSamples,
    [
        m.Quantity(
            "statistic", m.Shape("scalar"), "Student's t", "t.test(y, control, var.equal = TRUE)"
        ),
        m.Quantity(
            "p_value", m.Shape("scalar"), "its two-sided p-value", "", "statistic", tail=True
        ),
    ],
    share=0.1,
    fit=Exact,
    bounds=Bounds,
    traits=m.Space(samples, [*m.REGRESSION, BALANCE], max_predictors=1),
    probes=m.Probes([TwoSamples(np.array([1.0, 4, 2, 6]), np.array([3.0, 8, 9]))]),
)


@relation("t_test.swapping-the-samples-negates-t")
def swapping_the_samples_negates_t(fit, problem):
    """Swapping the samples negates the statistic."""
    yield equal(
        "statistic", fit.refit(y=problem.control, control=problem.y).statistic, -fit.statistic
    )


def t_test(y, control):
    """The adapter."""
    result = stats.ttest_ind(y, control)
    return {"statistic": result.statistic, "p_value": result.pvalue}
