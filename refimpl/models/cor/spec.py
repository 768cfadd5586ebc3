"""Correlation, and its test."""

from dataclasses import dataclass

from refimpl.spec.model import Model, Topic
from refimpl.spec.problem import Array, Problem, argument
from refimpl.spec.quantities import SCALAR, Quantity
from refimpl.spec.regression import ALTERNATIVES

METHODS = ("pearson", "spearman")


@dataclass(frozen=True, eq=False)
class CorrelationProblem(Problem):
    estimates = ("r",)

    x: Array = argument("n")
    y: Array = argument("n")
    method: str = argument(default="pearson", choices=METHODS)
    alternative: str = argument(default="two.sided", choices=ALTERNATIVES, own_default=True)

    @property
    def admits_infinity(self) -> bool:
        return self.method == "spearman"


# fmt: off
QUANTITIES = (
    Quantity("r", SCALAR, "Pearson's or Spearman's correlation", "cor(x, y, method = method)",
             bound="e (1 + (k_x + k_y) sqrt(1 - r^2)) + (e (k_x + k_y))^2"),
    Quantity("p_value", SCALAR, "p-value of the t test of no correlation",
             "cor.test(x, y, alternative, method, exact = FALSE)$p.value", "r", tail=True),
    Quantity("cov", SCALAR, "covariance, of the ranks for Spearman", "cov(x, y, method = method)",
             bound="e (k_x + k_y) sx sy"),
)
# fmt: on

CONVENTIONS = (
    Topic(
        "spearman_test",
        {
            "t": "Spearman's p-value comes from Student's t",
            "permutation": "without ties, Spearman's p-value comes from the permutations",
        },
    ),
)

Model(
    "cor",
    CorrelationProblem,
    QUANTITIES,
    CONVENTIONS,
    share=0.4,
    order=3,
    fit="fit:exact",
    bounds="bounds:CorrelationErrorModel",
    traits="traits:SPACE",
    probes="traits:PROBES",
)
