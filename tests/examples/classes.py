"""A model unlike the built-in ones: its response is a class and comes first, and X has a range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from refimpl import modelling as m
from refimpl.modelling import argument


@dataclass(frozen=True, eq=False)
class Classes(m.Problem):
    estimates = ("totals",)

    y: m.Array = argument("n", codes=True, least=0)
    X: m.Array = argument("n x k", least=0, most=1)
    scale: float = argument(default=1.0, least=0)

    def sizes(self):
        return super().sizes() | {"c": int(self.y.max()) + 1}

    def members(self):
        return self.scale * (np.arange(self.sizes()["c"])[:, None] == self.y)


class Exact(m.ExactFit):
    model = "classes"

    def __init__(self, problem):
        self.problem = problem

    def evaluate(self, name, rounding):
        members, X = self.problem.members(), self.problem.X
        return rounding.settle(lambda arithmetic: arithmetic.array(members) @ arithmetic.array(X))


class Bounds(m.ErrorModel):
    def bound(self, name, standard):
        totals = self.problem.members() @ self.problem.X
        return m.Interval(totals, self.backward_error * totals)


def shares(draft):
    return Classes(
        draft.rng.permutation(9) % 3,
        draft.rng.random((9, 2)).round(draft.pick(0, 3, 9)),
        draft.pick(1.0, 2.0),
    )


m.Model(
    "classes",
    Classes,
    [m.Quantity("totals", m.Shape("c x k"), "each class's totals", "rowsum(X, y)")],
    share=0.1,
    fit=Exact,
    bounds=Bounds,
    traits=m.Space(shares, []),
    probes=m.Probes([Classes(np.array([0, 1, 1]), np.array([[0.5], [0.25], [1]]))]),
)
