"""Honest floating-point libraries, cut into small steps so that a subclass can replace one."""

import copy
from functools import cached_property as step
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

LM_QUANTITIES = (
    *("coef", "rank", "df_residual", "fitted", "residuals", "rss", "sigma", "vcov", "se"),
    *("statistic", "p_value", "conf_int", "r_squared", "adj_r_squared", "f_statistic"),
    *("f_p_value", "log_lik", "aic", "bic", "hat", "rstandard", "rstudent", "cooks_distance"),
    *("se_hc0", "se_hc1", "se_hc2", "se_hc3"),
)


def norms(a):
    """The length of each column, without overflow or underflow."""
    size = np.abs(a).max(axis=0, initial=0)
    return size * np.linalg.norm(a / np.where(size > 0, size, 1), axis=0)


def centred(a, weights=None):
    """Less the mean. Subtracting one of the rows first makes a constant exactly zero."""
    shifted = a - a[0 if weights is None else weights.argmax()]
    return shifted - np.average(shifted, axis=0, weights=weights)


def per(total, df):
    return total / df if df > 0 else total * np.nan


def inverse(triangle):
    identity = np.eye(len(triangle), dtype=triangle.dtype)
    return linalg.solve_triangular(triangle, identity) if len(triangle) else identity


class _Library:
    precision = "float64"

    def __init__(self):
        self.memory = {}  # outlives a call; sound libraries leave it empty

    def answer(self, quantities, **arguments):
        """Work on a copy, so that each step is cached for one call only."""
        call = copy.copy(self)
        vars(call).update(arguments)
        with np.errstate(all="ignore"):
            call.validate()
            return {name: getattr(call, name) for name in quantities}

    def array(self, values):
        array = np.array(values, dtype=self.precision)
        if not np.isfinite(array).all():
            raise ValueError("the input holds NaN or infinity")
        return array

    @step
    def y(self):
        return self.array(self.given_y)


class _Factors(NamedTuple):
    """`basis = scaled @ root` is orthonormal, so `root @ root.T` inverts X'WX."""

    basis: np.ndarray
    root: np.ndarray
    aliased: np.ndarray | tuple = ()


class _LeastSquares(_Library):
    """Everything but `factorise`, which is given the weighted design with unit-norm columns."""

    def lm(self, X, y, weights=None, offset=None, intercept=True):
        given = {"given_X": X, "given_y": y, "given_weights": weights, "given_offset": offset}
        return self.answer(LM_QUANTITIES, intercept=bool(intercept), **given)

    def validate(self):
        self.check_lengths()
        self.check_weights()

    def check_lengths(self):
        if self.X.ndim != 2 or {v.shape for v in (self.y, self.w, self.offset)} != {(len(self.X),)}:
            raise ValueError("X must be a matrix with a row for each response, weight and offset")

    def check_weights(self):
        if (self.w < 0).any() or not self.w.any():
            raise ValueError("weights must be non-negative, and not all zero")

    @step
    def X(self):
        return self.array(self.given_X)

    @step
    def w(self):
        given = self.given_weights
        return np.ones_like(self.y) if given is None else self.array(given)

    @step
    def offset(self):
        given = self.given_offset
        return np.zeros_like(self.y) if given is None else self.array(given)

    @step
    def design(self):
        return np.insert(self.X, 0, 1, axis=1) if self.intercept else self.X

    @step
    def response(self):
        return self.y - self.offset

    @step
    def used(self):
        return self.w > 0

    @step
    def n(self):
        return int(self.used.sum())

    @step
    def root_w(self):
        return np.sqrt(self.w[self.used])

    @step
    def scaled(self):
        return self.design[self.used] * self.root_w[:, None]

    @step
    def scaled_response(self):
        return self.response[self.used] * self.root_w

    @step
    def units(self):
        lengths = norms(self.scaled)
        return np.where(lengths > 0, lengths, 1)

    @step
    def tolerance(self):
        """What rounding alone can leave of a quantity of size 1."""
        return np.finfo(self.precision).eps * max(32, 2 * len(self.scaled) ** 0.5)

    def significant(self, sizes):
        return int((sizes > self.tolerance * sizes.max(initial=0)).sum())

    @step
    def factors(self):
        factors = self.factorise(self.scaled / self.units)
        return factors._replace(root=factors.root / self.units[:, None])

    def marked(self, values):
        """With NaN for aliased terms."""
        values = np.array(values)
        values[list(self.factors.aliased)] = np.nan
        return values

    @step
    def solution(self):
        """The coefficients, with zero for aliased terms."""
        return self.factors.root @ (self.factors.basis.T @ self.scaled_response)

    @step
    def coef(self):
        return self.marked(self.solution)

    @step
    def rank(self):
        return self.factors.basis.shape[1]

    @step
    def df_residual(self):
        return self.n - self.rank

    @step
    def df_model(self):
        return self.rank - self.intercept

    @step
    def fitted(self):
        return self.design @ self.solution + self.offset

    @step
    def residuals(self):
        return self.response - self.design @ self.solution

    @step
    def scaled_residuals(self):
        return np.sqrt(self.w) * self.residuals

    @step
    def rss(self):
        return np.sum(self.scaled_residuals**2)

    @step
    def variance(self):
        return per(self.rss, self.df_residual)

    @step
    def sigma(self):
        return np.sqrt(self.variance)

    def covariance(self, root):
        return self.marked(self.marked(root @ root.T).T)

    @step
    def vcov(self):
        return self.covariance(self.factors.root * self.sigma)

    @step
    def se(self):
        return self.marked(norms(self.factors.root.T) * self.sigma)

    @step
    def statistic(self):
        return self.coef / self.se

    def tail(self, t):
        return special.stdtr(self.df_residual, -np.float64(t))

    @step
    def p_value(self):
        return 2 * self.tail(np.abs(self.statistic))

    @step
    def critical_value(self):
        return float(special.stdtrit(self.df_residual, 0.975))

    @step
    def conf_int(self):
        half_width = self.critical_value * self.se
        return np.column_stack([self.coef - half_width, self.coef + half_width])

    def squares(self, values, centre):
        return np.sum(self.w * (centred(values, self.w) if centre else values) ** 2)

    @step
    def tss(self):
        return self.squares(self.response, self.intercept)

    @step
    def unexplained(self):
        return per(self.rss, self.tss)

    @step
    def r_squared(self):
        return 1 - self.unexplained

    @step
    def adj_r_squared(self):
        return 1 - per(self.unexplained, self.df_residual) * (self.df_model + self.df_residual)

    @step
    def f_statistic(self):
        return per(np.maximum(self.r_squared, 0), self.df_model) / per(
            self.unexplained, self.df_residual
        )

    @step
    def f_p_value(self):
        return special.fdtrc(self.df_model, self.df_residual, float(self.f_statistic))

    @step
    def log_weights(self):
        return np.log(self.w[self.used]).sum()

    def log_lik_at(self, divisor):
        """With the variance estimated as RSS / divisor."""
        log_variance = np.log(2 * np.pi * per(self.rss, divisor))
        return (self.log_weights - self.n * log_variance - divisor) / 2

    @step
    def log_lik(self):
        return self.log_lik_at(self.n)

    @step
    def parameters(self):
        return self.rank + 1

    @step
    def aic(self):
        return 2 * self.parameters - 2 * self.log_lik

    @step
    def bic(self):
        return np.log(self.n) * self.parameters - 2 * self.log_lik

    @step
    def hat(self):
        hat = np.zeros_like(self.w)
        hat[self.used] = np.sum(self.factors.basis**2, axis=1)
        return hat

    @step
    def slack(self):
        """1 - hat, and NaN for a row that the fit must pass through."""
        return np.where(1 - self.hat > self.tolerance, 1 - self.hat, np.nan)

    def studentized(self, variance):
        return np.where(self.used, self.scaled_residuals / np.sqrt(variance * self.slack), np.nan)

    @step
    def rstandard(self):
        return self.studentized(self.variance)

    @step
    def rss_without(self):
        """With each row left out in turn."""
        rss = self.rss - self.scaled_residuals**2 / self.slack
        return np.where(rss > 0, rss, np.nan)

    @step
    def rstudent(self):
        return self.studentized(per(self.rss_without, self.df_residual - 1))

    def cook(self, studentized, terms):
        return np.where(self.used, per(studentized**2 * self.hat / self.slack, terms), 0)

    @step
    def cooks_distance(self):
        return self.cook(self.rstandard, self.rank)

    def scores(self, kind):
        """Weighted residuals, inflated as the sandwich HC0, HC1, HC2 or HC3 requires."""
        if kind == 1:
            return self.scaled_residuals * per(self.n, self.df_residual) ** 0.5
        return self.scaled_residuals / self.slack ** (max(kind - 1, 0) / 2)

    def sandwich_root(self, kind):
        return self.factors.root @ self.factors.basis.T * self.scores(kind)[self.used]

    def sandwich_se(self, kind):
        return self.marked(norms(self.sandwich_root(kind).T))

    se_hc0 = step(lambda self: self.sandwich_se(0))
    se_hc1 = step(lambda self: self.sandwich_se(1))
    se_hc2 = step(lambda self: self.sandwich_se(2))
    se_hc3 = step(lambda self: self.sandwich_se(3))


class HouseholderQr(_LeastSquares):
    """Plain QR; refuses a singular design."""

    def require_full_rank(self, a):
        if self.significant(np.linalg.svd(a, compute_uv=False)) < a.shape[1]:
            raise np.linalg.LinAlgError("the design is singular")

    def factorise(self, a):
        q, r = np.linalg.qr(a)
        self.require_full_rank(r)
        return _Factors(q, inverse(r))


class PivotedQr(_LeastSquares):
    """Column-pivoted QR. Aliased columns are NaN, and need not be the later ones."""

    def pivoted(self, a):
        if not a.size:
            return *np.linalg.qr(a), np.arange(0)
        return linalg.qr(a, mode="economic", pivoting=True)

    def factorise(self, a):
        q, r, order = self.pivoted(a)
        rank = self.significant(np.abs(r.diagonal()))
        root = np.zeros((a.shape[1], rank), dtype=a.dtype)
        root[order[:rank]] = inverse(r[:rank, :rank])
        return _Factors(q[:, :rank], root, order[rank:])


class ScaledSvd(_LeastSquares):
    """The solution of minimum norm in terms of unit-norm columns."""

    def factorise(self, a):
        u, s, vt = np.linalg.svd(a, full_matrices=False)
        rank = self.significant(s)
        return _Factors(u[:, :rank], vt[:rank].T / s[:rank])


class CentredQr(HouseholderQr):
    """QR after taking the intercept out of the other columns; refuses a singular design."""

    def factorise(self, a):
        self.require_full_rank(a)
        centring = np.eye(a.shape[1])
        if self.intercept:
            centring[0, 1:] = -a[:, 0] @ a[:, 1:]
        q, r = np.linalg.qr(a @ centring)
        return _Factors(q, centring @ inverse(r))


class Float32Qr(HouseholderQr):
    """Plain QR in single precision."""

    precision = "float32"

    def factorise(self, a):
        # NumPy's QR would work in double precision.
        q, r = linalg.qr(a, mode="economic") if a.size else np.linalg.qr(a)
        self.require_full_rank(r)
        return _Factors(q, inverse(r))


class TwoPassCor(_Library):
    """Centres, scales, then multiplies."""

    def cor(self, x, y, method="pearson", alternative="two.sided"):
        options = {"method": method, "alternative": alternative}
        return self.answer(("r", "p_value"), given_x=x, given_y=y, **options)

    def validate(self):
        if self.x.ndim != 1 or self.x.shape != self.y.shape or not self.x.size:
            raise ValueError("x and y must be vectors of the same positive length")
        if self.method not in ("pearson", "spearman"):
            raise ValueError(f"unknown method {self.method!r}")
        if self.alternative not in ("two.sided", "less", "greater"):
            raise ValueError(f"unknown alternative {self.alternative!r}")

    @step
    def x(self):
        return self.array(self.given_x)

    def ranks(self, values):
        _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(counts) - (counts - 1) / 2)[group]

    @step
    def pair(self):
        pair = self.x, self.y
        return [self.array(self.ranks(v)) for v in pair] if self.method == "spearman" else pair

    def deviations(self, values):
        return centred(values)

    def direction(self, values):
        deviations = self.deviations(values)
        return deviations / norms(deviations)

    def correlate(self, x, y):
        return np.sum(self.direction(x) * self.direction(y))

    @step
    def r(self):
        return np.clip(self.correlate(*self.pair), -1, 1)

    @step
    def df(self):
        return len(self.x) - 2

    @step
    def statistic(self):
        r = np.float64(self.r)
        return r * np.sqrt(self.df / ((1 - r) * (1 + r)))

    def tail(self, t):
        return special.stdtr(self.df, -t)

    @step
    def p_value(self):
        if self.alternative == "two.sided":
            return 2 * self.tail(abs(self.statistic))
        return self.tail(self.statistic if self.alternative == "greater" else -self.statistic)


class Float32Cor(TwoPassCor):
    """The same in single precision."""

    precision = "float32"
