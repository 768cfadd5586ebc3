"""Libraries that take frequency weights as well as precisions."""

import numpy as np

from refimpl.spec.model import MODELS

from .sound import PivotedQr
from .sound_glm import GlmIrls


class _Copying:
    def copies(self, counts):
        if (counts % 1).any():
            raise ValueError("frequencies must be whole numbers")
        return np.repeat(np.arange(len(counts)), counts.astype(int))

    def of_copies(self, fit, model, weights, **columns):
        """Everything that does not belong to a row."""
        rows = self.copies(weights)
        values = fit(**{name: c[rows] for name, c in columns.items() if c is not None})
        return {
            k: v for k, v in values.items() if "n" not in MODELS[model].quantities[k].shape.axes
        }


class TakesFrequencies(_Copying, PivotedQr):
    """It fits as many copies of each row as its frequency says."""

    def lm(
        self, X, y, weights=None, offset=None, intercept=True, cluster=None, new_X=None,
        weight_type="precision",
    ):  # fmt: skip
        def fit(**columns):
            return PivotedQr.lm(self, intercept=intercept, new_X=new_X, **columns)

        columns = {"X": X, "y": y, "weights": weights, "offset": offset, "cluster": cluster}
        return (
            self.of_copies(fit, "lm", **columns) if weight_type == "frequency" else fit(**columns)
        )


class GlmTakesFrequencies(_Copying, GlmIrls):
    """The same for a GLM."""

    def glm(
        self, X, y, family, link, weights=None, offset=None, intercept=True, weight_type="precision"
    ):
        def fit(**columns):
            return GlmIrls.glm(self, family=family, link=link, intercept=intercept, **columns)

        columns = {"X": X, "y": y, "weights": weights, "offset": offset}
        return (
            self.of_copies(fit, "glm", **columns) if weight_type == "frequency" else fit(**columns)
        )
