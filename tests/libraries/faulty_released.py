"""Libraries with one fault each, of kinds that have been released."""

import numpy as np

from .sound import PivotedQr, ScaledSvd, per, step
from .sound_frequency import GlmTakesFrequencies, TakesFrequencies
from .sound_glm import GlmIrls


class ModelDfCountsTheIntercept(PivotedQr):
    """Only the reported figure is wrong; the tests use the right one."""

    def answer(self, quantities, **arguments):
        values = super().answer(quantities, **arguments)
        return values | {"df_model": values["rank"]}


class GlmModelDfCountsTheIntercept(GlmIrls):
    """The same in a GLM."""

    @step
    def df_model(self):
        return self.rank


class GlmNullLikelihoodIgnoresTheOffset(GlmIrls):
    """The null deviance is right, but the null likelihood comes from a fit without the offset."""

    @step
    def null_log_lik(self):
        if self.estimates_dispersion:
            return super().null_log_lik
        return self.saturated(1) - self.null_fit(given_offset=None) / 2


class _InflatedClassicalErrors:
    @step
    def se_classical(self):
        return super().se_classical * np.sqrt(per(self.n, self.df_residual))


class ClassicalErrorsInflated(_InflatedClassicalErrors, PivotedQr):
    """HC1's factor n / (n - p) is applied to the classical covariance too."""


class GlmClassicalErrorsInflated(_InflatedClassicalErrors, GlmIrls):
    """The same in a GLM."""


class _SomeAsPrecisions:
    """`misread` names the outputs that take frequencies for precisions."""

    def of_copies(self, fit, model, weights, **columns):
        as_precisions = fit(weights=weights, **columns)
        values = super().of_copies(fit, model, weights, **columns)
        return values | {name: as_precisions[name] for name in self.misread}


class FrequenciesSquaredInTheSandwich(_SomeAsPrecisions, TakesFrequencies):
    misread = ("se_hc1",)


class GlmFrequenciesSquaredInTheSandwich(_SomeAsPrecisions, GlmTakesFrequencies):
    misread = ("se_hc0",)


class FrequenciesLeftOutOfTheDf(_SomeAsPrecisions, TakesFrequencies):
    misread = ("df_residual",)


class GlmFrequenciesLeftOutOfTheBic(_SomeAsPrecisions, GlmTakesFrequencies):
    misread = ("bic",)


class CutOffGrowsWithRows(ScaledSvd):
    """Singular values of the unscaled design below n eps of the largest are dropped."""

    dtypes = (np.float64,)

    def factorise(self, a):
        dtype = np.asarray(self.given_X).dtype
        if dtype not in self.dtypes or not a.size:
            return super().factorise(a)
        u, sizes, vt = np.linalg.svd(self.scaled, full_matrices=False)
        rank = int((sizes > len(a) * np.finfo(dtype).eps * sizes[0]).sum())
        root = vt[:rank].T / sizes[:rank] * self.units[:, None]
        return super().factorise(a)._replace(basis=u[:, :rank], root=root)


class CutOffGrowsWithRowsInFloat32(CutOffGrowsWithRows):
    """The same, only for float32 arrays."""

    dtypes = (np.float32,)


class Float32CastToHalves(PivotedQr):
    """A path for float32 arrays keeps only the upper half of each number in X."""

    @step
    def X(self):
        given = np.ascontiguousarray(self.given_X)
        if given.dtype != np.float32:
            return super().X
        return self.array((given.view(np.uint32) & 0xFFFF0000).view(np.float32))


class CorOfFloat32Guarded:
    """For float32 arrays it adds a constant to the denominator, against dividing by zero."""

    def cor(self, x, y):
        if x.dtype != np.float32:
            return {"r": np.corrcoef(x, y)[0, 1]}
        return {"r": np.cov(x, y, ddof=0)[0, 1] / (x.std() * y.std() + 1e-3)}


class GuardsOfConstantColumnsDisagree(PivotedQr):
    """One step takes a spread below 1e-9 for none, and the step that undoes it, below 1.2e-9."""

    @step
    def coef(self):
        spreads = self.design.std(axis=0)
        return super().coef * np.where((spreads > 1e-9) & (spreads < 1.2e-9), spreads, 1)
