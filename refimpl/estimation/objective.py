"""What a model supplies to have the maximum of its likelihood proved.

Any smooth objective will do: its deviance is whatever is minimised, such as a sum of squares.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property

from flint import arb

from refimpl.exact.arithmetic import Arithmetic, Number, each
from refimpl.exact.roots import invert_symmetric


class Evaluation(ABC):
    """An objective over balls of coefficients. Each value holds for every point of the balls."""

    coef: Number

    @cached_property
    @abstractmethod
    def deviance(self) -> Number:
        """Minus twice the log-likelihood, less a constant that leaves it positive."""

    @cached_property
    @abstractmethod
    def score(self) -> Number: ...

    @cached_property
    @abstractmethod
    def observed_information(self) -> Number: ...

    @cached_property
    @abstractmethod
    def expected_information(self) -> Number:
        """Or any positive definite stand-in for the observed one."""

    @property
    def valid(self) -> bool:
        """Whether the coefficients are surely ones that the model allows."""
        return all(each(arb.is_finite, self.coef))

    @cached_property
    def observed_inverse(self) -> Number:
        return invert_symmetric(self.observed_information)


class Objective(ABC):
    @abstractmethod
    def at(self, coef: Number, arithmetic: Arithmetic) -> Evaluation: ...

    @property
    def concave_everywhere(self) -> bool:
        """Every vector of coefficients is valid, and so every profile interval has two ends."""
        return False

    @cached_property
    @abstractmethod
    def from_search(self) -> Number:
        """The matrix, in balls, that takes a `newton.Point`'s coefficients to the model's."""

    def log_lik_unit(self) -> Number:
        """What a unit of a `newton.Point`'s log-likelihood stands for."""
        return arb(1)

    def starts(self, arithmetic: Arithmetic) -> Iterable[Number]:
        """Coefficients from which to climb in balls, if doubles have lost their way."""
        return ()
