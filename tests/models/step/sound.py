"""An honest stepwise search, which fits every candidate by QR."""

from functools import cached_property

import numpy as np
from scipy import linalg

from tests.libraries.steps import Library, units_of


class QrStep(Library):
    """A model is a sorted list of columns of the design."""

    def step(self, X, y, direction="both", k=2.0):
        quantities = ("selected", "coef", "fitted", "rss", "criterion", "aic")
        return self.answer(quantities, X=self.array(X), given_y=y, direction=direction, k=k)

    def validate(self):
        if self.y.shape != self.X.shape[:1]:
            raise ValueError("X must have a row for each response")
        self.design = np.column_stack([np.ones_like(self.y), self.X])
        self.n, self.p = self.design.shape
        if np.linalg.matrix_rank(self.design / units_of(self.design)) < self.p:
            raise ValueError("the columns are collinear")

    def solve(self, model):
        q, r = np.linalg.qr(self.design[:, model])
        effects = q.T @ self.y
        return linalg.solve_triangular(r, effects), np.sum((self.y - q @ effects) ** 2)

    def score(self, model):
        return self.n * np.log(self.solve(model)[1] / self.n) + self.k * len(model)

    def neighbours(self, model):
        barred = {"forward": model, "backward": set(range(self.p)) - set(model), "both": ()}
        movable = (j for j in range(1, self.p) if j not in barred[self.direction])
        return [sorted(set(model) ^ {j}) for j in movable]

    def better(self, model):
        return min([model, *self.neighbours(model)], key=self.score)

    def search(self):
        model = [0] if self.direction == "forward" else list(range(self.p))
        while (following := self.better(model)) != model:
            model = following
        return model

    @cached_property
    def model(self):
        return self.search()

    @property
    def selected(self):
        return np.isin(np.arange(self.p), self.model)

    @property
    def coef(self):
        coef = np.zeros(self.p)
        coef[self.model] = self.solve(self.model)[0]
        return coef

    @property
    def fitted(self):
        return self.design @ self.coef

    @property
    def rss(self):
        return self.solve(self.model)[1]

    @property
    def criterion(self):
        return self.n * np.log(self.rss / self.n) + self.k * len(self.model)

    @property
    def aic(self):
        return self.criterion + self.n * (1 + np.log(2 * np.pi)) + self.k


class QrStepWithOtherTies(QrStep):
    """A tie goes to the last move, and a gain below 1e-7 ends the search."""

    def better(self, model):
        best = min([*self.neighbours(model)[::-1], model], key=self.score)
        return best if self.score(best) < self.score(model) - 1e-7 else model
