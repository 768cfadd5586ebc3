"""The best subset of each size."""

from dataclasses import dataclass

from refimpl.spec.model import Model
from refimpl.spec.problem import Array, argument, row_weights
from refimpl.spec.quantities import MATRIX, TERMS, Quantity
from refimpl.spec.regression import Regression

SEARCHES = ("exhaustive", "forward", "backward")


@dataclass(frozen=True, eq=False)
class SubsetsProblem(Regression):
    estimates = ("rss", "r_squared")

    weights: Array | None = row_weights()
    intercept: bool = True
    method: str = argument(default="exhaustive", choices=SEARCHES)

    @property
    def names(self) -> list[str]:
        """Both the sizes and the columns run from 1 to p."""
        return [str(j + 1) for j in range(self.X.shape[1])]


# fmt: off
QUANTITIES = (
    Quantity("rss", TERMS, "RSS of the best subset of each size", "summary(fit)$rss",
             bound="as for lm, with an S for every subset"),
    Quantity("which", MATRIX, "1 where the subset of a size (down) has a column (across)",
             "summary(fit)$which[, -1]", "rss", bound="0, unless two subsets nearly tie"),
    Quantity("r_squared", TERMS, "R squared of each", "summary(fit)$rsq", "rss"),
    Quantity("adj_r_squared", TERMS, "adjusted R squared of each", "summary(fit)$adjr2", "r_squared"),
    Quantity("cp", TERMS, "Mallows' Cp of each", "summary(fit)$cp", "rss"),
    Quantity("bic", TERMS, "n log(RSS / TSS) + log(n) for each coefficient", "summary(fit)$bic", "rss"),
)
# fmt: on

Model(
    "subsets",
    SubsetsProblem,
    QUANTITIES,
    share=0.06,
    order=9,
    fit="fit:exact",
    bounds="bounds:SubsetsErrorModel",
    traits="traits:SPACE",
    probes="traits:PROBES",
)
