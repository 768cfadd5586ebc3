"""Tests of assumptions with one fault each."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries.steps import centred, norms
from tests.models.diagnostics.sound import QrDiagnostics


class DiagnosticsOfTheResponse(QrDiagnostics):
    """y less its mean is tested, not the residuals."""

    @step
    def e(self):
        return centred(self.y)


class DurbinWatsonCircular(QrDiagnostics):
    """The first residual is differenced against the last."""

    @step
    def durbin_watson(self):
        return np.sum((self.e - np.roll(self.e, 1)) ** 2) / (self.e @ self.e)


class DurbinWatsonFromZero(QrDiagnostics):
    """The first residual is differenced against zero."""

    @step
    def durbin_watson(self):
        return np.sum(np.diff(self.e, prepend=0) ** 2) / (self.e @ self.e)


class DurbinWatsonGuarded(QrDiagnostics):
    """1e-12 is added to the denominator."""

    @step
    def durbin_watson(self):
        return np.sum(np.diff(self.e) ** 2) / (self.e @ self.e + 1e-12)


class CorrelationsOfOverlaps(QrDiagnostics):
    """Each lag has means and variances of its own."""

    def correlation(self, later, earlier, lag):
        later, earlier = centred(later[lag:]), centred(earlier[:-lag])
        return later @ earlier / (norms(later) * norms(earlier))


class CrossCorrelationBackwards(QrDiagnostics):
    """The lag has the wrong sign."""

    @step
    def cross_correlation(self):
        return self.correlation(self.X[:, 0], self.e, self.lag)


class BoxPierceForLjungBox(QrDiagnostics):
    """The correction for small samples is missing."""

    @step
    def ljung_box(self):
        lags = range(1, self.lag + 1)
        return self.n * sum(self.correlation(self.e, self.e, k) ** 2 for k in lags)


class ExcessKurtosis(QrDiagnostics):
    """3 is subtracted from the kurtosis, and again in the test."""

    @step
    def kurtosis(self):
        return np.mean(self.standardised**4) - 3


class MomentsBySampleDeviation(QrDiagnostics):
    """The variance in the moments divides by n - 1."""

    @step
    def standardised(self):
        return centred(self.e) / self.e.std(ddof=1)


class JarqueBeraByResidualDf(QrDiagnostics):
    """n - p stands for n."""

    @step
    def jarque_bera(self):
        return super().jarque_bera * (self.n - self.p) / self.n


class JarqueBeraByComplement(QrDiagnostics):
    """The p-value is 1 - cdf, which loses small ones."""

    @step
    def jarque_bera_p_value(self):
        return 1 - special.chdtr(2, self.jarque_bera)


class BreuschPaganCountsTheIntercept(QrDiagnostics):
    """It has a degree of freedom too many."""

    @step
    def variance_df(self):
        return self.p


class BreuschPaganSkipsARow(QrDiagnostics):
    """The first row is left out of the projection."""

    @step
    def explained(self):
        return np.sum((self.q[1:].T @ self.relative_squares[1:]) ** 2)


class RecursiveResidualsFromTheFullFit(QrDiagnostics):
    """Ordinary residuals stand in for them."""

    @step
    def recursive_residuals(self):
        return np.append(np.full(self.p, np.nan), self.e[self.p :])


class HarveyCollierSkipsThree(QrDiagnostics):
    """It always starts at the fourth row."""

    @step
    def tested(self):
        return np.nan_to_num(self.recursive_residuals[3:])


class OutliersOnlyAbove(QrDiagnostics):
    """The largest residual is taken, not the largest in size."""

    @step
    def outlier(self):
        return self.rstudent.max()


class OutlierUnadjusted(QrDiagnostics):
    """Bonferroni's factor is missing."""

    @step
    def outlier_p_value(self):
        return 2 * special.stdtr(self.n - self.p - 1, -self.outlier)


class DiagnosticsFillNonFinite(QrDiagnostics):
    """NaN and infinities become zeros."""

    def array(self, values):
        return np.nan_to_num(np.array(values, dtype=float), posinf=0)


class DiagnosticsRecycleY(QrDiagnostics):
    """A y of the wrong length is cut or recycled."""

    @step
    def y(self):
        return np.resize(self.array(self.given_y), self.n)


class DiagnosticsCentreInPlace(QrDiagnostics):
    """The caller's y is centred."""

    def diagnostics(self, X, y, lag=1):
        answer = super().diagnostics(X, y, lag)
        y[:] = y - y.mean()
        return answer


class DiagnosticsReadRawMemory(QrDiagnostics):
    """Strides are ignored."""

    def array(self, values):
        owner = values if values.base is None else values.base
        return super().array(owner.ravel("K")[: values.size].reshape(values.shape))


class DiagnosticsKeepIntegers(QrDiagnostics):
    """Residuals take the type of y."""

    @step
    def e(self):
        return super().e.astype(self.given_y.dtype)


class DiagnosticsReuseABuffer(QrDiagnostics):
    """Recursive residuals are added to a buffer that is never cleared."""

    @step
    def recursive_residuals(self):
        buffer = self.memory.setdefault(self.n, np.zeros(self.n))
        buffer += super().recursive_residuals
        return buffer
