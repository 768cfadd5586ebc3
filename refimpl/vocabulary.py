"""The words in which properties are written, refimpl's own and its users'."""

from typing import Any

from refimpl.exact.arithmetic import Number, exp, log, log_gamma, sqrt
from refimpl.exact.distributions import f_tail, t_tail, t_two_tails
from refimpl.judge.check import Claims, conduct, identity, oracle, relation
from refimpl.judge.check import Domain as problems
from refimpl.judge.claim import at_most, equal, holds
from refimpl.judge.views import Data, Fit, NotApplicable

__all__ = [
    "Claims", "Data", "Fit", "Number", "assume", "at_most", "conduct", "equal", "exp", "f_tail", "holds",
    "identity", "log", "log_gamma", "oracle", "problems", "relation", "sqrt", "t_tail", "t_two_tails",
]  # fmt: skip


def assume(condition: Any) -> None:
    """Pass over an example about which the theorem says nothing."""
    if not condition:
        raise NotApplicable
