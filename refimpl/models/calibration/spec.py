"""Predicted probabilities against what happened."""

from dataclasses import dataclass

from refimpl.spec.model import Model
from refimpl.spec.problem import Array, Problem, argument, row_weights
from refimpl.spec.quantities import ROWS, TERMS, Quantity

BINNINGS = ("quantile", "uniform", "ntile")
_BINS = "the bins that are not empty, then zeros"


@dataclass(frozen=True, eq=False)
class CalibrationProblem(Problem):
    """y is 0 or 1, or a proportion with its trials as weights."""

    estimates = ("bin_observed", "cumulative_observed")

    probability: Array = argument("n", least=0, most=1)
    y: Array = argument("n", least=0, most=1)
    weights: Array | None = row_weights()
    bins: int = argument(default=10, least=1)
    strategy: str = argument(default="quantile", choices=BINNINGS)

    @property
    def names(self) -> list[str]:
        return [f"bin {k + 1}" for k in range(self.bins)]


# fmt: off
QUANTITIES = (
    Quantity("bin_weight", TERMS, "total weight of each bin that is not empty, then zeros",
             "tapply(w, bin, sum)", bound="e, relative", layout=_BINS),
    Quantity("bin_observed", TERMS, "mean outcome of each, then zeros",
             "tapply(w * y, bin, sum) / tapply(w, bin, sum)", "bin_weight", bound="e, relative",
             layout=_BINS),
    Quantity("bin_predicted", TERMS, "mean probability of each, then zeros",
             "tapply(w * p, bin, sum) / tapply(w, bin, sum)", "bin_weight", bound="e, relative",
             layout=_BINS),
    Quantity("cumulative_observed", ROWS, "events in all rows whose probability is at most this row's",
             'cumsum((w * y)[order(p)])[rank(p, ties.method = "max")]', bound="e, relative"),
    Quantity("cumulative_predicted", ROWS, "expected events in those rows",
             'cumsum((w * p)[order(p)])[rank(p, ties.method = "max")]', bound="e, relative"),
)
# fmt: on

Model(
    "calibration",
    CalibrationProblem,
    QUANTITIES,
    share=0.15,
    order=6,
    fit="fit:CalibrationOutputs",
    bounds="bounds:CalibrationErrorModel",
    traits="traits:SPACE",
    probes="traits:PROBES",
)
