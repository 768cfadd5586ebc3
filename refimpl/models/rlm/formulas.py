"""What follows from an M-estimate, in any arithmetic. R: `summary.rlm(method = "XtX")`."""

from functools import cached_property

from refimpl.estimation.wald import Wald
from refimpl.exact.arithmetic import Number, square
from refimpl.exact.sequences import total


class RlmFormulas(Wald):
    n: int
    scale: Number
    cov_unscaled: Number  # (X'WX)^-1, with the prior weights alone
    # psi and its derivative, at each weighted residual over the scale.
    psi_values: Number
    psi_slopes: Number
    # The variance of `psi_slopes` has the divisor n - lost_in_variance.
    lost_in_variance = 1

    @property
    def df_residual(self) -> int:
        return self.n - len(self.coef)

    @cached_property
    def vcov(self) -> Number:
        """Huber's, with his correction for small samples."""
        n, p = self.n, len(self.coef)
        mean = total(self.psi_slopes) / n
        variance = total(square(self.psi_slopes - mean)) / (n - self.lost_in_variance)
        correction = 1 + p * variance / (n * square(mean))
        spread = total(square(self.psi_values)) / self.df_residual
        return self.cov_unscaled * (spread * square(self.scale * correction / mean))
