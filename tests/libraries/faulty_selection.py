"""Greedy and truncated methods. Each has a `witness`: arguments on which it is wrong."""

import numpy as np

from .faulty_rare import _line, _noise
from .sound import step
from .sound_anova import QrAnova
from .sound_penalized import LeastDistanceNet
from .sound_search import EveryModel
from .sound_step import QrStep


def _correlated(n, p, signal, **others):
    X = _noise(n, p) + 2 * _noise(n, 1)
    return {"X": X, "y": signal * X @ _noise(p) + _noise(n)} | others


def _suppressed():
    signal, nuisance = _noise(2, 300)
    return {"X": np.column_stack([signal + nuisance, nuisance]), "y": signal}


def _crossed(levels):
    group, block = np.divmod(np.arange(2 * levels**2) // 2, levels)
    return {"y": _noise(len(group)), "group": group, "block": block}


class CellLabelsCollide(QrAnova):
    """Cells are keyed by labels pasted with no separator, so (1, 10) and (11, 0) merge."""

    witness = _crossed(12)

    @step
    def rss(self):
        keys = ["".join(str(int(code)) for code in row) for row in zip(*self.factors, strict=True)]
        _, cells, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        return np.sum((self.response - (np.bincount(cells, self.response) / sizes)[cells]) ** 2)


class ScreeningUnchecked(LeastDistanceNet):
    """Columns are screened by their marginal fit and never looked at again."""

    witness = _suppressed() | {"penalty": 0.2, "l1_ratio": 1.0}

    def lasso(self, A, z, thresholds):
        if not thresholds.all():
            return super().lasso(A, z, thresholds)
        kept, coef = np.abs(z @ A) >= thresholds, np.zeros(A.shape[1])
        if kept.any():
            coef[kept] = super().lasso(A[:, kept], z, thresholds[kept])
        return coef


class TenModelsOfEachSize(EveryModel):
    """Only the ten best models of a size reach the window."""

    witness = _correlated(30, 9, 0.1, family="gaussian", odds_ratio=1000)

    @step
    def kept(self):
        kept, sizes = super().kept.copy(), self.models.sum(axis=1)
        for size in np.unique(sizes):
            rivals = np.flatnonzero(sizes == size)
            kept[rivals[self.bics[rivals].argsort()[10:]]] = False
        return kept


class TakesFirstGain(QrStep):
    """It takes the first move that improves the criterion, and not the best."""

    witness = _correlated(40, 8, 0.2, direction="forward")

    def better(self, model):
        score = self.score(model)
        return next((other for other in self.neighbours(model) if self.score(other) < score), model)


class VarianceFloorInCriterion(QrStep):
    """1e-12 is added to the variance before its logarithm is taken."""

    witness = _line(y_unit=1e-8)

    def score(self, model):
        return self.n * np.log(self.solve(model)[1] / self.n + 1e-12) + self.k * len(model)


class TwentyMoves(QrStep):
    """The search stops silently after twenty moves."""

    witness = _line(120, 30, direction="forward")

    def search(self):
        model = [0] if self.direction == "forward" else list(range(self.p))
        for _ in range(20):
            model, before = self.better(model), model
            if model == before:
                break
        return model
