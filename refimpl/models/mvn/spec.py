"""The multivariate normal density."""

from dataclasses import dataclass

from refimpl.spec.model import Model
from refimpl.spec.problem import Array, Problem, argument
from refimpl.spec.quantities import ROWS, Quantity


@dataclass(frozen=True, eq=False)
class DensityProblem(Problem):
    estimates = ("log_density", "density")
    admits_infinity = True

    y: Array = argument("n x d")
    mean: Array = argument("d")
    sigma: Array = argument("d x d")


# fmt: off
QUANTITIES = (
    Quantity("log_density", ROWS, "log density of the multivariate normal at each row of y",
             "mvtnorm::dmvnorm(y, mean, sigma, log = TRUE)", bound="see Tolerances"),
    Quantity("density", ROWS, "the density", "mvtnorm::dmvnorm(y, mean, sigma)", "log_density"),
)
# fmt: on

Model(
    "mvn",
    DensityProblem,
    QUANTITIES,
    share=0.12,
    order=5,
    fit="fit:exact",
    bounds="bounds:DensityErrorModel",
    traits="traits:SPACE",
    probes="traits:PROBES",
)
