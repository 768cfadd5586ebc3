"""Linear models, GLMs, correlation, the elastic net and ANOVA in float64, by R's definitions.

``build()`` returns the sound library, and ``build(name)`` the same with one of ``FAULTS``.
"""

import hashlib
import math
import warnings
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy import linalg, sparse, special

FAULTS = {
    "lm_short_last_block": (
        "lm",
        "The blocked QR used above 20,000 rows skips a last block that has fewer rows than "
        "the design has columns.",
    ),
    "lm_cache_weight_total": (
        "lm",
        "The factor cache (100 rows or more) identifies weights by their count and total, so a "
        "refit of the same X with other weights of the same sum reuses the old factor.",
    ),
    "lm_cache_sampled_key": (
        "lm",
        "Designs of over 20,000 cells are fingerprinted from a sample of rows, so a refit after "
        "editing a few other rows reuses the old factor.",
    ),
    "lm_cache_scaled_in_place": (
        "lm",
        "Prediction scales the cached inverse factor in place, so the next fit of the same X "
        "(100 rows or more) after a call with new_X has wrong covariances.",
    ),
    "lm_t_table_typo": (
        "lm",
        "The table of t critical values has two digits swapped at 29 degrees of freedom.",
    ),
    "lm_t_series_term": (
        "lm",
        "The series for the t critical value, used from 1,000 residual degrees of freedom, has "
        "a wrong sign in its first correction.",
    ),
    "lm_normal_tail": (
        "lm",
        "Coefficient p-values switch to the normal distribution above 30,000 residual degrees "
        "of freedom, which is wrong in the tails.",
    ),
    "lm_sparse_sandwich_weights": (
        "lm",
        "The sparse sandwich route (8 or more columns, at most 10% non-zero, no intercept) "
        "applies precision weights once instead of twice.",
    ),
    "lm_overlapping_dummies": (
        "lm",
        "The group-means route for three or more indicator columns tests exclusivity by the "
        "total count of ones, so rare overlapping indicators are fitted as one factor.",
    ),
    "lm_integer_overflow": (
        "lm",
        "The exact route for one integer-valued predictor bounds the sum but not the sum of "
        "squares, which overflows int64 for values such as epoch seconds.",
    ),
    "lm_nearly_even_grid": (
        "lm",
        "The trend route for one sorted predictor accepts an uneven grid as even when its "
        "origin is large compared with the unevenness.",
    ),
    "lm_collapse_unweighted_mean": (
        "lm",
        "When 1,000 or more rows collapse to few distinct ones, each cell's response is "
        "averaged without the weights.",
    ),
    "lm_equal_weights_prediction": (
        "lm",
        "With equal weights other than 1, prediction intervals take the new response's "
        "variance from the unweighted fit.",
    ),
    "lm_fortran_new_rows": (
        "lm",
        "A column-major new_X with at least 32 rows and two columns is read in row-major order.",
    ),
    "lm_cluster_runs": (
        "lm",
        "When cluster codes come in long runs, each run is taken as a cluster even if a code "
        "returns later, as in stacked panel waves.",
    ),
    "lm_cluster_narrow_codes": (
        "lm",
        "Unsorted cluster codes are narrowed to one byte for up to 512 clusters, so that "
        "between 257 and 512 clusters some are merged.",
    ),
    "lm_frequency_cluster_size": (
        "lm",
        "With frequency weights, the clustered small-sample factor counts rows, not copies.",
    ),
    "lm_second_alias_label": (
        "lm",
        "After one aliased column is removed, a later one that is not last is recorded under "
        "its shifted position, so a coefficient lands on the wrong column.",
    ),
    "lm_leverage_chunk_weights": (
        "lm",
        "Leverages computed in chunks (above 65,536 rows) reuse the first chunk's weights.",
    ),
    "lm_log_weight_underflow": (
        "lm",
        "The log-likelihood multiplies the mantissas of the weights in blocks so long that the "
        "product underflows and is clamped, from about 2,000 unequal weights.",
    ),
    "lm_block_inverse_sign": (
        "lm",
        "The blocked triangular inverse used above 56 coefficients has the wrong sign in its "
        "corner block, which corrupts covariances between early and late columns.",
    ),
    "lm_outlier_refit_offset": (
        "lm",
        "The exact refit for a row that holds nearly all of the RSS forgets the offset, so its "
        "leave-one-out sigma and studentized residual are wrong.",
    ),
    "glm_null_cache_offset": (
        "glm",
        "The null-model cache records only whether there is an offset, so the same response "
        "with another offset gets the earlier null fit.",
    ),
    "glm_stirling_term": (
        "glm",
        "Log factorials beyond the lookup table (whole counts of 64 or more) omit Stirling's "
        "1 / (12 n) term in the Poisson log-likelihood.",
    ),
    "glm_collapse_offset": (
        "glm",
        "Collapsing 500 or more rows into covariate patterns ignores the offset, so each "
        "pattern is fitted with its first row's offset.",
    ),
    "glm_cloglog_small_mean": (
        "glm",
        "The cloglog mean is replaced by exp(eta) from eta < -6, too early for rare events.",
    ),
    "glm_pilot_one_step": (
        "glm",
        "Above 40,000 rows, a pilot fit on a subsample is followed by just one full step.",
    ),
    "glm_two_level_gap": (
        "glm",
        "The closed form for a single two-valued predictor assumes that its values are 1 apart.",
    ),
    "glm_working_weight_floor": (
        "glm",
        "Working weights are floored at 1e-10 in the final information, which shrinks standard "
        "errors where the response's units make them tiny.",
    ),
    "glm_gamma_large_shape": (
        "glm",
        "The asymptotic gamma log-likelihood for shapes above 200 counts rows in place of the "
        "total weight.",
    ),
    "glm_warm_start_weights": (
        "glm",
        "A warm start from a fit of the same X, y and offset is taken as converged although the "
        "values of the weights have changed.",
    ),
    "glm_halved_step_stop": (
        "glm",
        "A step that had to be halved twice or more to keep the means valid ends the iteration "
        "as if it had converged.",
    ),
    "cor_counting_rank_probe": (
        "cor",
        "Counting-sort ranks (256 values or more) check only the first 64 values for being "
        "whole, so later fractions are truncated.",
    ),
    "cor_merge_last_chunk": (
        "cor",
        "Merging chunk moments above 50,000 rows treats a short last chunk as full, which "
        "matters when the means drift.",
    ),
    "cor_descending_ties": (
        "cor",
        "The rank shortcut for descending data accepts ties and gives them distinct ranks.",
    ),
    "cor_strong_one_sided": (
        "cor",
        "The branch for |r| above 0.999 returns the small tail for a one-sided test even when "
        "the correlation has the opposite sign to the alternative.",
    ),
    "cor_phi_overflow": (
        "cor",
        "For two 0/1 variables the product of the four margins overflows int64 from about "
        "110,000 rows.",
    ),
    "enet_screening_unchecked": (
        "elastic_net",
        "With 40 or more columns, those screened out by their marginal gradient are never "
        "checked again, so suppressor variables stay at zero.",
    ),
    "enet_cache_standardize": (
        "elastic_net",
        "The cache of moments (50 rows or more) omits standardize from its key, so switching it "
        "on the same data keeps the earlier scales.",
    ),
    "enet_dual_ridge_scale": (
        "elastic_net",
        "The dual route for ridge with more columns than rows scales the penalty by the row "
        "count rather than by the total weight.",
    ),
    "enet_sparse_deviation": (
        "elastic_net",
        "Standard deviations of a sparse design (8 or more columns, at most 10% non-zero) leave "
        "out the implicit zeros.",
    ),
    "anova_balanced_margins": (
        "anova",
        "The orthogonal shortcut is taken when both margins are balanced, even if the cells "
        "are not.",
    ),
    "anova_cell_code_wrap": (
        "anova",
        "Cell codes are formed in the factors' one-byte type, so tables of over 256 cells have "
        "cells merged.",
    ),
    "anova_singleton_groups": (
        "anova",
        "The run-length route for sorted one-way data with 12 or more groups leaves groups of "
        "one row out of the between-group sum of squares.",
    ),
}

EPS = np.finfo(float).eps
TINY = np.finfo(float).tiny
Z_975 = 1.959963984540054
T_975 = {df: float(special.stdtrit(df, 0.975)) for df in range(1, 41)}
LOG_FACTORIAL = special.gammaln(np.arange(64) + 1.0)


# Shared tools


class Session:
    """The fault and the caches of one build."""

    def __init__(self, fault=None):
        self.fault = fault
        self.caches = {}

    def has(self, name):
        return self.fault == name

    def recall(self, cache, key):
        return self.caches.get(cache, {}).get(key)

    def remember(self, cache, key, value):
        store = self.caches.setdefault(cache, {})
        store[key] = value
        if len(store) > 6:
            del store[next(iter(store))]
        return value

    def cached(self, cache, key, compute):
        value = self.recall(cache, key)
        return self.remember(cache, key, compute()) if value is None else value


def _digest(array):
    return array.shape, hashlib.sha1(np.ascontiguousarray(array).tobytes()).digest()


def _array(value, name, ndim=1, rows=None):
    array = np.asarray(value, dtype=float)
    if array.ndim != ndim or (rows is not None and len(array) != rows):
        raise ValueError(f"{name} has the wrong shape")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} has missing or infinite values")
    return array


def _inputs(X, y, weights, offset=None):
    X = _array(X, "X", 2)
    n = len(X)
    y = _array(y, "y", rows=n)
    w = np.ones(n) if weights is None else _array(weights, "weights", rows=n)
    offset = np.zeros(n) if offset is None else _array(offset, "offset", rows=n)
    if (w < 0).any():
        raise ValueError("weights must not be negative")
    if not (w > 0).any():
        raise ValueError("there are no rows of positive weight")
    return X, y, w, offset


def _codes(value, name, rows):
    return np.unique(_array(value, name, rows=rows), return_inverse=True)[1]


def _power_of_two(array, axis):
    return np.ldexp(1.0, np.frexp(np.abs(array).max(axis=axis, initial=0.0))[1] - 1)


def _norm(vector):
    return np.float64(linalg.norm(vector, check_finite=False))


def _row_norms(matrix):
    scale = _power_of_two(matrix, 1)
    return scale * np.linalg.norm(matrix / scale[:, None], axis=1)


def _mean(values, w):
    share = w / w.sum()
    first = values[np.argmax(w)]
    mean = first + share @ (values - first)
    return mean + share @ (values - mean)


def _solve(R, rhs, trans=0):
    if not len(R):
        return np.zeros(rhs.shape)
    return linalg.solve_triangular(R, rhs, trans=trans, check_finite=False)


def _is_whole(values):
    return bool((values == np.rint(values)).all())


def _is_binary(values):
    return bool(((values == 0) | (values == 1)).all())


def _is_sparse(X):
    return X.shape[1] >= 8 and np.count_nonzero(X) <= 0.1 * X.size


def _patterns(rows):
    """The first row of each distinct pattern and each row's pattern, if they are few."""
    if not rows.shape[1] or len(np.unique(rows[:400], axis=0)) > 200:
        return None
    _, first, cell = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return (first, cell.ravel()) if 4 * len(first) <= len(rows) else None


def _qr(session, A):
    n, p = A.shape
    if n <= 20_000 or not 0 < p < 1000:
        return np.linalg.qr(A)
    starts = list(range(0, n, 4096))
    if session.has("lm_short_last_block") and n - starts[-1] < p:
        starts.pop()
    blocks = [np.linalg.qr(A[start : start + 4096]) for start in starts]
    top, R = np.linalg.qr(np.vstack([block[1] for block in blocks]))
    Q = np.zeros((n, p))
    for i, (start, (q, r)) in enumerate(zip(starts, blocks, strict=True)):
        Q[start : start + len(q)] = q @ top[i * p : i * p + len(r)]
    return Q, R


def _invert(session, R):
    p = len(R)
    if p <= 56:
        return _solve(R, np.eye(p))
    half = p // 2
    inverse = np.zeros((p, p))
    inverse[:half, :half] = _invert(session, R[:half, :half])
    inverse[half:, half:] = _invert(session, R[half:, half:])
    corner = _solve(R[:half, :half], R[:half, half:] @ inverse[half:, half:])
    inverse[:half, half:] = corner if session.has("lm_block_inverse_sign") else -corner
    return inverse


class Factor:
    """QR of the centred, scaled and weighted design, without its aliased columns."""

    def __init__(self, session, X, w, intercept):
        self.intercept = int(intercept)
        self.p = X.shape[1] + self.intercept
        self.centre = _mean(X, w) if intercept else np.zeros(X.shape[1])
        self.scale = _power_of_two((X - self.centre)[w > 0], 0)
        self.keep = np.arange(self.p)
        self.root = np.sqrt(w)
        Q, R = _qr(session, self.design(X) * self.root[:, None])
        shift = np.r_[np.zeros(self.intercept), self.centre / self.scale]
        noise = 2e-13 * _row_norms(R.T) + EPS * np.abs(shift) * _norm(self.root)
        dropped = []
        j = 0
        while j < len(self.keep):
            if j < min(len(R), np.count_nonzero(w)):
                level = noise[self.keep]
                if abs(R[j, j]) > level[j] + np.abs(_solve(R[:j, :j], R[:j, j])) @ level[:j]:
                    j += 1
                    continue
            shifted = session.has("lm_second_alias_label") and j < len(self.keep) - 1
            dropped.append(j if shifted and j not in dropped else self.keep[j])
            self.keep = np.delete(self.keep, j)
            rotation, R = np.linalg.qr(np.delete(R, j, axis=1))
            Q = Q @ rotation
        self.Q, self.R, self.rank = Q, R, len(self.keep)
        self.labels = np.setdiff1d(np.arange(self.p), dropped)[: self.rank]
        self.inverse = _invert(session, R)
        back = np.diag(np.r_[np.ones(self.intercept), 1 / self.scale])
        if intercept:
            back[0, 1:] = -shift[1:]
        self.back = back[np.ix_(self.keep, self.keep)]

    def design(self, X):
        Z = np.ones((len(X), self.p))
        Z[:, self.intercept :] = (X - self.centre) / self.scale
        return Z[:, self.keep]

    def solve(self, y):
        return _solve(self.R, self.Q.T @ (self.root * y))

    def vector(self, values):
        full = np.full(self.p, np.nan)
        full[self.labels] = values
        return full

    def matrix(self, values):
        full = np.full((self.p, self.p), np.nan)
        full[np.ix_(self.labels, self.labels)] = values
        return full

    def columns(self, values):
        full = np.full((len(values), self.p), np.nan)
        full[:, self.labels] = values
        return full

    def covariance(self, suffix, half):
        return {
            f"se{suffix}": self.vector(_row_norms(half)),
            f"vcov{suffix}": self.matrix(half @ half.T),
        }


# Linear models


def _t_critical(session, df):
    if df == 29 and session.has("lm_t_table_typo"):
        return 2.054229642132703
    if df in T_975:
        return T_975[df]
    if df < 1000:
        return special.stdtrit(df, 0.975)
    z, v = Z_975, 1 / float(df)
    first = (z**3 - z if session.has("lm_t_series_term") else z**3 + z) / 4
    second = (5 * z**5 + 16 * z**3 + 3 * z) / 96
    third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    fourth = (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160
    return z + v * (first + v * (second + v * (third + v * fourth)))


def _t_p_value(session, t, df):
    if df > (30_000 if session.has("lm_normal_tail") else 1e20):
        return 2 * special.ndtr(-np.abs(t))
    return 2 * special.stdtr(df, -np.abs(t))


def _sum_of_logs(session, w):
    mantissa, exponent = np.frexp(w)
    mantissa, exponent = np.where(mantissa == 0.5, 1.0, mantissa), exponent - (mantissa == 0.5)
    block = 8192 if session.has("lm_log_weight_underflow") else 512
    products = np.multiply.reduceat(mantissa, np.arange(0, len(w), block))
    return np.log(np.maximum(products, TINY)).sum() + math.log(2) * exponent.sum()


def _lm_factor(session, X, w, intercept):
    if len(X) < 100:
        return Factor(session, X, w, intercept)
    sampled = session.has("lm_cache_sampled_key") and X.size > 20_000
    design_key = X.shape, _digest(X[:: max(1, len(X) // 64)] if sampled else X)
    weight_key = (len(w), w.sum()) if session.has("lm_cache_weight_total") else _digest(w)
    key = design_key, weight_key, bool(intercept)
    return session.cached("factor", key, lambda: Factor(session, X, w, intercept))


def _closed_form_spread(session, x):
    """The centred sum of squares of an even grid or of whole numbers, or None."""
    n = len(x)
    if n >= 12 and x[0] < x[-1] and 1e-100 < np.abs(x).max() < 1e100:
        step = (x[-1] - x[0]) / (n - 1)
        if session.has("lm_nearly_even_grid"):
            even = (np.diff(x) > 0).all() and np.allclose(x, x[0] + step * np.arange(n), atol=0)
        else:
            even = (np.diff(x) == step).all()
        if even:
            return step**2 * n * (n * n - 1) / 12
    power = 1 if session.has("lm_integer_overflow") else 2
    if _is_whole(x) and n * np.abs(x).max() ** power < 2.0**62:
        whole = x.astype(np.int64)
        return (n * int(whole @ whole) - int(whole.sum()) ** 2) / n or None
    return None


def _is_one_factor(session, X):
    if X.shape[1] < 3 or not _is_binary(X):
        return False
    if session.has("lm_overlapping_dummies"):
        return X.sum() < len(X)
    return X.sum(axis=1).max() <= 1


def _lm_solve(session, factor, X, Z, y, w):
    """Coefficients on the factor's columns, by the cheapest route that applies."""
    n, k = X.shape
    if factor.intercept and factor.rank == factor.p:
        if k == 1 and (w == w[0]).all():
            spread = _closed_form_spread(session, X[:, 0])
            if spread is not None:
                slope = Z[:, 1] @ (y - y.mean()) * (factor.scale[0] ** 2 / spread)
                return np.array([y.mean() - slope * Z[:, 1].mean(), slope])
        if _is_one_factor(session, X):
            level = np.where(X.any(axis=1), X.argmax(axis=1) + 1, 0)
            totals = np.bincount(level, w, k + 1)
            if totals.all():
                means = np.bincount(level, w * y, k + 1) / totals
                slopes = means[1:] - means[0]
                return np.r_[means[0] + factor.centre @ slopes, slopes * factor.scale]
    if n >= 1000 and (patterns := _patterns(X)) is not None:
        first, cell = patterns
        totals = np.bincount(cell, w)
        share = np.ones(n) if session.has("lm_collapse_unweighted_mean") else w
        means = np.bincount(cell, share * y) / np.maximum(np.bincount(cell, share), TINY)
        Q, R = np.linalg.qr(Z[first] * np.sqrt(totals)[:, None])
        return _solve(R, Q.T @ (np.sqrt(totals) * means))
    return factor.solve(y)


def _leverages(session, factor, Z, w):
    chunk = 65_536
    if len(Z) <= chunk:
        hat = np.einsum("ij,ij->i", factor.Q, factor.Q)
    else:
        hat = np.empty(len(Z))
        for start in range(0, len(Z), chunk):
            rows = slice(start, start + chunk)
            squares = (_solve(factor.R, Z[rows].T, trans=1) ** 2).sum(axis=0)
            stale = session.has("lm_leverage_chunk_weights")
            hat[rows] = squares * (w[: len(squares)] if stale else w[rows])
    return np.where(w == 0, 0.0, np.where(hat > 1 - 32 * EPS, 1.0, hat))


def _sandwiches(session, fit):
    factor = fit.factor
    copies = np.where(fit.w > 0, fit.w, 1.0) if fit.frequency else 1.0
    room = 1 - fit.hat / copies
    room = np.where(room > 0, room, np.nan)
    base = fit.pearson / np.sqrt(copies) if fit.df > 0 else np.nan
    multipliers = [1.0, np.sqrt(fit.n / fit.df), 1 / np.sqrt(room), 1 / room]
    if not factor.intercept and _is_sparse(fit.X):
        rows = sparse.csr_array(fit.Z) @ (factor.inverse @ fit.half.T)
        if fit.frequency or not session.has("lm_sparse_sandwich_weights"):
            rows = rows * factor.root[:, None]
    else:
        rows = factor.Q @ fit.half.T
    out = {}
    for i, multiplier in enumerate(multipliers):
        out |= factor.covariance(f"_hc{i}", rows.T * (base * multiplier))
    return out


def _clustered(session, fit, cluster):
    used = fit.w > 0
    codes = np.unique(cluster[used], return_inverse=True)[1]
    count = codes.max() + 1
    scores = (fit.factor.Q * fit.pearson[:, None])[used]
    starts = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1]])
    long_runs = 8 * len(starts) <= len(codes)
    if len(starts) == count or (long_runs and session.has("lm_cluster_runs")):
        sums = np.add.reduceat(scores, starts, axis=0)
    else:
        if count <= (512 if session.has("lm_cluster_narrow_codes") else 256):
            codes = codes.astype(np.uint8)
        sums = np.zeros((count, scores.shape[1]))
        np.add.at(sums, codes, scores)
    n, df = fit.n, fit.df
    if session.has("lm_frequency_cluster_size"):
        n, df = used.sum(), used.sum() - fit.factor.rank
    correction = count / (count - 1) * (n - 1) / df if count > 1 and df > 0 else np.nan
    return fit.factor.covariance("_cluster", np.sqrt(correction) * fit.half @ sums.T)


def _influence(session, fit):
    factor, used = fit.factor, fit.w > 0
    room = np.where(fit.hat < 1, 1 - fit.hat, np.nan)
    left_out = fit.pearson / room
    remaining = 1 - (fit.pearson / fit.length) ** 2 / room
    length = fit.length * np.sqrt(np.maximum(remaining, 0))
    if fit.df > 1:
        # The downdate cancels where one row holds nearly all of the RSS.
        for i in np.flatnonzero(remaining < 1e-3)[:8]:
            w = fit.w.copy()
            w[i] = 0
            y = fit.y if session.has("lm_outlier_refit_offset") else fit.y - fit.offset
            other = Factor(session, fit.X, w, factor.intercept)
            y = y - _mean(y, w) if factor.intercept else y
            length[i] = _norm(other.root * (y - other.design(fit.X) @ other.solve(y)))
    loo_sigma = np.where(used & (fit.df > 1), length / np.sqrt(fit.df - 1), np.nan)
    divisor = np.where(loo_sigma > 0, loo_sigma, np.nan)
    rstandard = np.where(used, fit.pearson / (fit.sigma * np.sqrt(room)), np.nan)
    rstudent = fit.pearson / (divisor * np.sqrt(room))
    dfbeta = (factor.Q @ fit.half.T) * left_out[:, None]
    dfbetas = dfbeta / divisor[:, None] / _row_norms(fit.half)
    return {
        "hat": fit.hat,
        "rstandard": rstandard,
        "rstudent": rstudent,
        "loo_sigma": loo_sigma,
        "cooks_distance": np.where(used, rstandard**2 * fit.hat / room / factor.rank, 0.0),
        "dffits": np.where(used, rstudent * np.sqrt(fit.hat / room), 0.0),
        "dfbeta": factor.columns(dfbeta),
        "dfbetas": factor.columns(dfbetas),
        "press": left_out @ left_out,
    }


def _predictions(session, fit, new_X):
    factor = fit.factor
    if len(new_X) >= 32 and new_X.flags.f_contiguous:
        order = "K" if session.has("lm_fortran_new_rows") else "C"
        new_X = new_X.ravel(order=order).reshape(new_X.shape)
    Z = factor.design(new_X)
    predicted = fit.level + Z @ fit.gamma
    inverse = factor.inverse if session.has("lm_cache_scaled_in_place") else factor.inverse.copy()
    inverse *= fit.sigma
    se = _row_norms(Z @ inverse)
    noise = fit.sigma
    if session.has("lm_equal_weights_prediction") and not fit.frequency and np.ptp(fit.w) == 0:
        noise = noise / factor.root[0]
    ends = fit.critical * np.array([-1.0, 1.0])
    return {
        "predicted": predicted,
        "se_predicted": se,
        "predicted_conf_int": predicted[:, None] + np.outer(se, ends),
        "prediction_int": predicted[:, None] + np.outer(np.hypot(se, noise), ends),
    }


def _lm(
    session,
    X,
    y,
    weights=None,
    offset=None,
    intercept=True,
    cluster=None,
    new_X=None,
    weight_type="precision",
):
    X, y, w, offset = _inputs(X, y, weights, offset)
    if weight_type not in ("precision", "frequency"):
        raise ValueError("unknown weight_type")
    if cluster is not None:
        cluster = _codes(cluster, "cluster", len(X))
    if new_X is not None:
        new_X = _array(new_X, "new_X", 2)
        if new_X.shape[1] != X.shape[1]:
            raise ValueError("new_X has the wrong number of columns")
    frequency = weight_type == "frequency" and weights is not None
    factor = _lm_factor(session, X, w, intercept)
    Z = factor.design(X)
    level = _mean(y - offset, w) if intercept else 0.0
    target = y - offset - level
    gamma = _lm_solve(session, factor, X, Z, target, w)
    explained = Z @ gamma
    residuals = target - explained
    n = np.float64(w.sum() if frequency else np.count_nonzero(w))
    rank, df, df_model = factor.rank, n - factor.rank, factor.rank - factor.intercept
    if df == 0:
        residuals[w > 0] = 0
    pearson = np.sqrt(w) * residuals
    length = _norm(pearson)
    model_length = _norm(np.sqrt(w) * explained) if df_model else 0.0
    total_length = np.hypot(length, model_length)
    if df > 0 and length <= 16 * EPS * _norm(np.sqrt(w) * y):
        warnings.warn("essentially perfect fit: inference may be unreliable", stacklevel=3)
    sigma = length / np.sqrt(df) if df > 0 else np.nan
    coef = factor.back @ gamma
    if intercept:
        coef[0] += level
    coef = factor.vector(coef)
    half = factor.back @ factor.inverse
    critical = _t_critical(session, df)
    out = factor.covariance("", sigma * half)
    statistic = coef / out["se"]
    f_statistic = (model_length / sigma) ** 2 / df_model if df_model else np.nan
    log_variance = 2 * np.log(length) - np.log(n)
    log_lik = -n / 2 * (math.log(2 * math.pi) + 1 + log_variance)
    if weights is not None and not frequency:
        log_lik += _sum_of_logs(session, w[w > 0]) / 2
    vif = np.full(rank, np.nan)
    if intercept:
        vif[1:] = (_row_norms(factor.inverse[1:]) * _row_norms(factor.R[1:, 1:].T)) ** 2
    out |= {
        "coef": coef,
        "rank": rank,
        "df_residual": df,
        "df_model": df_model,
        "fitted": explained + level + offset,
        "residuals": residuals,
        "rss": length**2,
        "sigma": sigma,
        "statistic": statistic,
        "p_value": _t_p_value(session, statistic, df),
        "conf_int": coef[:, None] + np.outer(out["se"], [-critical, critical]),
        "r_squared": (model_length / total_length) ** 2,
        "adj_r_squared": 1 - (sigma / total_length) ** 2 * (n - factor.intercept),
        "f_statistic": f_statistic,
        "f_p_value": special.fdtrc(df_model, df, f_statistic),
        "log_lik": log_lik,
        "aic": 2 * (rank + 1) - 2 * log_lik,
        "bic": np.log(n) * (rank + 1) - 2 * log_lik,
        "extract_aic": n * log_variance + 2 * rank,
        "cov_unscaled": factor.matrix(half @ half.T),
        "vif": factor.vector(vif),
    }
    fit = SimpleNamespace(
        X=X,
        Z=Z,
        y=y,
        w=w,
        offset=offset,
        n=n,
        df=df,
        frequency=frequency,
        factor=factor,
        gamma=gamma,
        level=level,
        half=half,
        pearson=pearson,
        length=length,
        sigma=sigma,
        critical=critical,
        hat=_leverages(session, factor, Z, w),
    )
    out |= _sandwiches(session, fit)
    if not frequency:
        out |= _influence(session, fit)
    if cluster is not None:
        out |= _clustered(session, fit, cluster)
    if new_X is not None:
        out |= _predictions(session, fit, new_X)
    return out


# Generalised linear models

POWER_LINKS = {"identity": 1.0, "inverse": -1.0, "sqrt": 0.5, "1/mu^2": -2.0}
PROBABILITY_LINKS = ("logit", "probit", "cloglog")
VARIANCE_POWERS = {"gaussian": 0, "poisson": 1, "gamma": 2, "inverse_gaussian": 3}


def _divergence(a, b):
    """a log(a / b) - a + b, without cancellation."""
    v = (a - b) / (a + b)
    series = (a - b) * v + 2 * a * v**3 * np.polyval(1 / np.arange(19.0, 2, -2), v * v)
    return np.where(np.abs(v) < 0.1, series, special.xlogy(a, a / b) - a + b)


def _stirling_remainder(x):
    return np.polyval([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12], 1 / (x * x)) / x


def _factorial_excess(x, drop_first_term=False):
    """log(x!) - x log(x) + x."""
    whole = _is_whole(x)
    low = np.minimum(x, 63)
    exact = LOG_FACTORIAL[low.astype(int)] if whole else special.gammaln(low + 1)
    series = np.log(2 * np.pi * x) / 2 + _stirling_remainder(x)
    if whole and drop_first_term:
        series -= 1 / (12 * x)
    return np.where(x <= 63, exact - special.xlogy(low, low) + low, series)


class Family:
    """A variance function with a link."""

    def __init__(self, session, name, link):
        self.session, self.name, self.link = session, name, link
        self.quasi = name in ("quasibinomial", "quasipoisson")
        self.base = name[5:] if self.quasi else name
        self.binomial = self.base == "binomial"
        self.fixed_dispersion = name in ("binomial", "poisson")
        if not self.binomial and self.base not in VARIANCE_POWERS:
            raise ValueError("unknown family")
        if link not in (*POWER_LINKS, *PROBABILITY_LINKS, "log"):
            raise ValueError("unknown link")

    def check(self, y):
        if self.base != "gaussian" and (y < 0).any():
            raise ValueError("the response must not be negative")
        if self.binomial and (y > 1).any():
            raise ValueError("a binomial response must be a proportion")
        if self.base in ("gamma", "inverse_gaussian") and (y == 0).any():
            raise ValueError("the response must be positive")

    def predictor(self, mu):
        if self.link in POWER_LINKS:
            return mu ** POWER_LINKS[self.link]
        if self.link == "cloglog":
            return np.log(-np.log1p(-mu))
        return {"log": np.log, "logit": special.logit, "probit": special.ndtri}[self.link](mu)

    def means(self, eta):
        """The mean, its complement, its slope, and the slope's logarithmic derivative."""
        if self.link in POWER_LINKS:
            power = 1 / POWER_LINKS[self.link]
            mu = eta**power
            bend = np.zeros_like(eta) if power == 1 else (power - 1) / eta
            return mu, 1 - mu, power * eta ** (power - 1), bend
        if self.link == "log":
            mu = np.maximum(np.exp(eta), TINY)
            return mu, -np.expm1(eta), mu, np.ones_like(eta)
        if self.link == "logit":
            mu, rest = special.expit(eta), special.expit(-eta)
            slope, bend = mu * rest, rest - mu
        elif self.link == "probit":
            mu, rest = special.ndtr(eta), special.ndtr(-eta)
            slope, bend = np.exp(-(eta**2) / 2) / math.sqrt(2 * math.pi), -eta
        else:
            rate = np.exp(np.minimum(eta, 700))
            cutoff = -6 if self.session.has("glm_cloglog_small_mean") else -37
            mu, rest = np.where(eta < cutoff, rate, -np.expm1(-rate)), np.exp(-rate)
            slope, bend = rate * rest, 1 - rate
        return np.maximum(mu, TINY), np.maximum(rest, TINY), np.maximum(slope, TINY), bend

    def state(self, eta, y, w):
        mu, rest, slope, bend = self.means(eta)
        valid = np.isfinite(mu) & ((mu > 0) | (self.base == "gaussian"))
        if self.link == "sqrt":
            valid &= eta > 0
        residual = y - mu
        if self.binomial:
            valid &= rest > 0
            residual = np.where(y == 1, rest, residual)
            sd, growth = np.sqrt(mu * rest), (rest - mu) / (mu * rest)
            unit = 2 * (_divergence(y, mu) + _divergence(1 - y, rest))
        else:
            power = VARIANCE_POWERS[self.base]
            sd, growth = mu ** (power / 2), power / mu if power else 0.0
            if power == 0:
                unit = residual**2
            elif power == 1:
                unit = 2 * _divergence(y, mu)
            elif power == 2:
                unit = 2 * _divergence(mu, y) / mu
            else:
                unit = (residual / mu) ** 2 / y
        terms = np.where(w > 0, w * np.maximum(unit, 0), 0.0)
        return SimpleNamespace(
            mu=mu,
            rest=rest,
            slope=slope,
            residual=residual,
            root=np.where(w > 0, np.sqrt(w) * slope / sd, 0.0),
            pearson=np.where(w > 0, np.sqrt(w) * residual / sd, 0.0),
            observed=np.where(w > 0, 1 - residual / slope * bend + residual * growth, 0.0),
            terms=terms,
            deviance=terms.sum(),
            valid=bool(valid[w > 0].all() and np.isfinite(terms.sum())),
        )

    def log_lik(self, y, w, deviance):
        if self.quasi:
            return np.nan
        y, w = y[w > 0], w[w > 0]
        if self.binomial:
            excess = _factorial_excess(w * y) + _factorial_excess(w * (1 - y))
            return (_factorial_excess(w) - excess).sum() - deviance / 2
        if self.base == "poisson":
            return -w @ _factorial_excess(y, self.session.has("glm_stirling_term")) - deviance / 2
        n, total = len(y), w.sum()
        if self.base == "gaussian":
            return (np.log(w).sum() - n * (np.log(2 * np.pi * deviance / n) + 1)) / 2
        if self.base == "inverse_gaussian":
            return -(total * (np.log(2 * np.pi * deviance / total) + 1) + 3 * w @ np.log(y)) / 2
        shape = total / deviance
        if shape > 200:
            size = n if self.session.has("glm_gamma_large_shape") else total
            constant = size * (np.log(shape / (2 * np.pi)) / 2 - _stirling_remainder(shape))
        else:
            constant = total * (shape * np.log(shape) - shape - special.gammaln(shape))
        return constant - total / 2 - w @ np.log(y)


def _glm_start(family, Z, y, w, offset):
    mean = _mean(y, w)
    guess = (
        (w * y + 0.5) / (w + 1)
        if family.binomial
        else y + 0.1 * mean
        if family.base == "poisson"
        else y
    )
    flat = np.full(len(y), mean)
    for mu in (guess, (guess + mean) / 2, flat):
        eta = family.predictor(mu)
        root = family.state(eta, y, w).root
        if not (np.isfinite(eta).all() and np.isfinite(root).all()):
            continue
        gamma = np.linalg.lstsq(Z * root[:, None], root * (eta - offset), rcond=None)[0]
        if family.state(Z @ gamma + offset, y, w).valid:
            return gamma
    for shift in (0.0, offset.min(), offset.max()):
        eta = family.predictor(flat) - shift
        if np.isfinite(eta).all():
            gamma = np.linalg.lstsq(Z, eta, rcond=None)[0]
            if family.state(Z @ gamma + offset, y, w).valid:
                return gamma
    raise ValueError("no valid starting values were found")


def _newton(family, Z, y, w, offset, start=None, limit=100):
    """Damped Newton steps. Returns the coefficients and whether they converged."""
    gamma = start
    if gamma is None or not family.state(Z @ gamma + offset, y, w).valid:
        gamma = _glm_start(family, Z, y, w, offset)
    state = family.state(Z @ gamma + offset, y, w)
    for _ in range(limit):
        Q, R = np.linalg.qr(Z * state.root[:, None])
        if not (np.isfinite(R).all() and np.diag(R).all()):
            break
        score = Q.T @ state.pearson
        hessian = Q.T @ (Q * state.observed[:, None])
        curved = np.isfinite(hessian).all() and np.linalg.eigvalsh(hessian)[0] > 1e-4
        step = _solve(R, np.linalg.solve(hessian, score) if curved else score)
        reach = np.abs(Z) @ np.abs(gamma) + np.abs(offset) + 1 * (family.link not in POWER_LINKS)
        noise = 32 * EPS * _norm(state.root * reach)
        spread = _norm(state.pearson)
        slack = 1e-12 * state.deviance + noise * (spread + noise)
        invalid = 0
        for halvings in range(50):
            proposal = gamma + step / 2**halvings
            trial = family.state(Z @ proposal + offset, y, w)
            if trial.valid and trial.deviance <= state.deviance + slack:
                break
            invalid += not trial.valid
        else:
            break
        gamma, state = proposal, trial
        if invalid >= 2 and family.session.has("glm_halved_step_stop"):
            return gamma, True
        if _norm(score) <= 1e-10 * spread + noise:
            return gamma, not invalid and np.abs(Z @ step).max() <= 1e-4 * reach.max()
    return gamma, False


def _two_level_fit(session, family, z, y, w, scale):
    levels = np.unique(z)
    if len(levels) != 2:
        return None
    eta = family.predictor(np.array([_mean(y[z == v], w[z == v]) for v in levels]))
    if not (np.isfinite(eta).all() and family.state(eta[(z == levels[1]) * 1], y, w).valid):
        return None
    gap = 1 / scale if session.has("glm_two_level_gap") else levels[1] - levels[0]
    slope = (eta[1] - eta[0]) / gap
    return np.array([eta[0] - slope * levels[0], slope])


def _glm_solve(session, family, factor, Z, y, w, offset):
    if not factor.rank:
        return np.zeros(0), True
    used = w > 0
    Z, y, w, offset = Z[used], y[used], w[used], offset[used]
    if factor.intercept and factor.p == factor.rank == 2 and not offset.any():
        gamma = _two_level_fit(session, family, Z[:, 1], y, w, factor.scale[0])
        if gamma is not None:
            return gamma, True
    if len(y) >= 500:
        rows = Z if session.has("glm_collapse_offset") else np.column_stack([Z, offset])
        if (patterns := _patterns(rows)) is not None:
            first, cell = patterns
            totals = np.bincount(cell, w)
            means = np.bincount(cell, w * y) / totals
            return _newton(family, Z[first], means, totals, offset[first])
    if len(y) > 40_000:
        rows = slice(None, None, len(y) // 2000)
        try:
            pilot, settled = _newton(family, Z[rows], y[rows], w[rows], offset[rows], limit=25)
        except ValueError:
            settled = False
        if settled and session.has("glm_pilot_one_step"):
            return _newton(family, Z, y, w, offset, pilot, limit=1)[0], True
        if settled and (result := _newton(family, Z, y, w, offset, pilot))[1]:
            return result
    return _newton(family, Z, y, w, offset)


def _glm_null_deviance(session, family, y, w, offset, intercept):
    def compute():
        eta = offset
        if intercept and offset.any():
            used = w > 0
            ones = np.ones((used.sum(), 1))
            gamma, converged = _newton(family, ones, y[used], w[used], offset[used])
            return family.state(offset + gamma[0], y, w).deviance, converged
        if intercept:
            eta = family.predictor(np.full(len(y), _mean(y, w)))
        return family.state(eta, y, w).deviance, True

    offset_key = bool(offset.any()) if session.has("glm_null_cache_offset") else _digest(offset)
    key = family.name, family.link, bool(intercept), _digest(y), _digest(w), offset_key
    deviance, converged = session.cached("null", key, compute)
    if not converged:
        warnings.warn("the null model did not converge", stacklevel=4)
    return deviance


def _glm(session, X, y, family, link, weights=None, offset=None, intercept=True):
    X, y, w, offset = _inputs(X, y, weights, offset)
    family = Family(session, family, link)
    family.check(y)
    plain = Session()
    factor = Factor(plain, X, w, intercept)
    Z = factor.design(X)
    key = family.name, link, bool(intercept), weights is None
    key += tuple(_digest(part) for part in (X, y, offset, factor.keep))
    previous = session.recall("warm", key)
    if previous is not None and (
        previous[0] == _digest(w) or session.has("glm_warm_start_weights")
    ):
        gamma, converged = previous[1], True
        if previous[0] != _digest(w):
            gamma = _solve(factor.back, previous[2])
    else:
        gamma, converged = _glm_solve(session, family, factor, Z, y, w, offset)
        if converged:
            session.remember("warm", key, (_digest(w), gamma, factor.back @ gamma))
    eta = Z @ gamma + offset
    state = family.state(eta, y, w)
    edge = np.minimum(state.mu, state.rest) if family.binomial else state.mu / _mean(y, w)
    margin = 1e-8 if link in POWER_LINKS or (family.binomial and link == "log") else 10 * EPS
    if not converged:
        warnings.warn("no convergence: the maximum may not exist", stacklevel=3)
    elif family.base in ("binomial", "poisson") and (edge[w > 0] < margin).any():
        warnings.warn("fitted means are numerically on the boundary", stacklevel=3)
    root = np.abs(state.root)
    if session.has("glm_working_weight_floor"):
        root = np.where(w > 0, np.maximum(root, 1e-5), 0.0)
    Q, R = np.linalg.qr(Z * root[:, None])
    half = factor.back @ _invert(plain, R)
    n, rank = np.float64(np.count_nonzero(w)), factor.rank
    df = n - rank
    dispersion = state.pearson @ state.pearson / df if df else np.nan
    if family.fixed_dispersion:
        dispersion = 1.0
    coef = factor.vector(factor.back @ gamma)
    out = factor.covariance("", np.sqrt(dispersion) * half)
    statistic = coef / out["se"]
    lower = -np.abs(statistic)
    tail = special.ndtr(lower) if family.fixed_dispersion else special.stdtr(df, lower)
    hat = np.einsum("ij,ij->i", Q, Q)
    room = np.where(hat < 1 - 32 * EPS, 1 - hat, np.nan)
    signed = np.sign(state.residual) * np.sqrt(state.terms)
    null_deviance = _glm_null_deviance(session, family, y, w, offset, intercept)
    log_lik = family.log_lik(y, w, state.deviance)
    parameters = rank + (not family.fixed_dispersion)
    scores = half @ Q.T * (state.pearson if df else np.nan)
    for i, multiplier in enumerate([1.0, np.sqrt(n / df), 1 / np.sqrt(room), 1 / room]):
        out |= factor.covariance(f"_hc{i}", scores * multiplier)
    return out | {
        "coef": coef,
        "rank": rank,
        "df_residual": df,
        "df_model": rank - factor.intercept,
        "df_null": n - factor.intercept,
        "linear_predictor": eta,
        "fitted": state.mu,
        "residuals": state.residual,
        "working_residuals": state.residual / state.slope,
        "pearson_residuals": state.pearson,
        "deviance_residuals": signed,
        "deviance": state.deviance,
        "null_deviance": null_deviance,
        "dispersion": dispersion,
        "statistic": statistic,
        "p_value": 2 * tail,
        "log_lik": log_lik,
        "null_log_lik": family.log_lik(y, w, null_deviance),
        "aic": 2 * parameters - 2 * log_lik,
        "bic": np.log(n) * parameters - 2 * log_lik,
        "hat": hat,
        "rstandard": np.where(w > 0, signed / np.sqrt(dispersion * room), np.nan),
        "cooks_distance": (state.pearson / room) ** 2 * hat / (dispersion * rank),
    }


# Correlation


def _ranks(session, x):
    n, steps = len(x), np.diff(x)
    if (steps > 0).all():
        return np.arange(1.0, n + 1)
    if (steps < 0).all() or (
        session.has("cor_descending_ties") and x[0] > x[-1] and (steps <= 0).all()
    ):
        return np.arange(float(n), 0, -1)
    probe = x[:64] if session.has("cor_counting_rank_probe") else x
    if n >= 256 and np.ptp(x) <= 4 * n and _is_whole(probe):
        codes = (x - x.min()).astype(np.int64)
    else:
        codes = np.unique(x, return_inverse=True)[1]
    counts = np.bincount(codes)
    return (np.cumsum(counts) - (counts - 1) / 2)[codes]


def _comoments(session, data):
    chunk = 16_384
    if len(data) <= 50_000:
        return data.T @ data
    count, mean, moments = 0, np.zeros(2), np.zeros((2, 2))
    for start in range(0, len(data), chunk):
        block = data[start : start + chunk]
        size = chunk if session.has("cor_merge_last_chunk") else len(block)
        centre = block.mean(axis=0)
        block, delta = block - centre, centre - mean
        moments += block.T @ block + np.outer(delta, delta) * (count * size / (count + size))
        count += size
        mean += delta * (size / count)
    return moments


def _cor(session, x, y, method="pearson", alternative="two.sided"):
    x = _array(x, "x")
    y = _array(y, "y", rows=len(x))
    n = len(x)
    if method not in ("pearson", "spearman") or alternative not in ("two.sided", "less", "greater"):
        raise ValueError("unknown method or alternative")
    if n < 2:
        raise ValueError("at least two rows are needed")
    if method == "spearman":
        x, y = _ranks(session, x), _ranks(session, y)
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        warnings.warn("the standard deviation is zero", stacklevel=3)
        return {"r": np.nan, "p_value": np.nan, "cov": 0.0}
    data = np.column_stack([x, y])
    data -= _mean(data, np.ones(n))
    data -= data.mean(axis=0)
    scale = _power_of_two(data, 0)
    data /= scale
    if _is_binary(x) and _is_binary(y):
        a, b = int(x.sum()), int(y.sum())
        cross = n * int(x @ y) - a * b
        kind = np.int64 if session.has("cor_phi_overflow") else float
        r = cross / np.sqrt(np.prod(np.array([a, n - a, b, n - b], dtype=kind)))
        cov = cross / (n * (n - 1))
    else:
        moments = _comoments(session, data)
        r = moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1])
        cov = moments[0, 1] / (n - 1) * scale[0] * scale[1]
    r = np.clip(r, -1, 1)
    strong = abs(r) > 0.999
    gap = 1 - abs(r)
    if strong:
        unit = data / np.linalg.norm(data, axis=0)
        gap = _norm(unit[:, 0] - np.sign(r) * unit[:, 1]) ** 2 / 2
    t = r * np.sqrt((n - 2) / (gap * (2 - gap)))
    if alternative == "two.sided":
        p_value = 2 * special.stdtr(n - 2, -abs(t))
    elif strong and session.has("cor_strong_one_sided"):
        p_value = special.stdtr(n - 2, -abs(t))
    else:
        p_value = special.stdtr(n - 2, t if alternative == "less" else -t)
    return {"r": r, "p_value": p_value, "cov": cov}


# Elastic net


def _deviations(session, X, w):
    share, mean = w / w.sum(), _mean(X, w)
    if not _is_sparse(X):
        return _row_norms((X - mean).T * np.sqrt(share))
    rows, columns = np.nonzero(X)
    stored = share[rows] * (X[rows, columns] - mean[columns]) ** 2
    variance = np.bincount(columns, stored, X.shape[1])
    if not session.has("enet_sparse_deviation"):
        variance = variance + mean**2 * (share @ (X == 0))
    return np.sqrt(variance)


def _enet_moments(session, X, y, w, intercept, standardize):
    centre = _mean(X, w) if intercept else np.zeros(X.shape[1])
    level = _mean(y, w) if intercept else 0.0
    root = np.sqrt(w / w.sum())
    A, target = (X - centre) * root[:, None], (y - level) * root
    scales = _deviations(session, X, w) if standardize else np.ones(X.shape[1])
    norms = _row_norms(A.T)
    live = (norms > 0) & (scales > 0)
    A = A[:, live] / norms[live]
    return SimpleNamespace(
        centre=centre,
        level=level,
        live=live,
        norms=norms[live],
        scales=scales[live] / norms[live],
        A=A,
        target=target,
        gram=A.T @ A,
        gradient=A.T @ target,
    )


def _active_set(H, c, bound, allowed, b):
    """Minimise b'Hb / 2 - c'b + sum(bound |b|) over the allowed columns, starting from b."""
    signs = np.sign(b)
    for _ in range(200 + 50 * len(c)):
        active = np.flatnonzero(signs)
        if len(active):
            values, vectors = np.linalg.eigh(H[np.ix_(active, active)])
            pull = vectors.T @ (c - H @ b - bound * signs)[active]
            flat = values <= 8 * EPS * values[-1]
            unbounded = _norm(pull[flat]) > 1e-12 * _norm(c)
            if unbounded:
                step = vectors[:, flat] @ pull[flat]
            else:
                step = vectors[:, ~flat] @ (pull[~flat] / values[~flat])
            room = np.where(step * signs[active] < 0, -b[active] / step, np.inf)
            if unbounded and np.isinf(room.min()):
                break
            if unbounded or room.min() < 1:
                b[active] += room.min() * step
                leaving = active[room.argmin()]
                b[leaving] = signs[leaving] = 0
                continue
            b[active] += step
        gradient = c - H @ b
        noise = 16 * EPS * (np.abs(c) + np.abs(H) @ np.abs(b))
        excess = np.where(allowed & (signs == 0), np.abs(gradient) - bound - noise, 0.0)
        if not (excess > 0).any():
            return b
        signs[excess.argmax()] = np.sign(gradient[excess.argmax()])
    warnings.warn("the elastic net did not converge", stacklevel=5)
    return b


def _enet_solve(session, moments, w, penalty, l1_ratio):
    n, k = moments.A.shape
    if not k:
        return np.zeros(0)
    if l1_ratio == 0 and k > n and np.ptp(np.log(moments.scales)) < 5:
        if session.has("enet_dual_ridge_scale"):
            penalty = penalty * n / w.sum()
        U, d, Vt = np.linalg.svd(moments.A / moments.scales, full_matrices=False)
        return Vt.T @ (d / (d * d + penalty) * (U.T @ moments.target)) / moments.scales
    ridge = math.sqrt(penalty * (1 - l1_ratio)) * moments.scales
    if l1_ratio == 0:
        Q, R = np.linalg.qr(np.vstack([moments.A, np.diag(ridge)]))
        return _solve(R, Q[:n].T @ moments.target)
    unit = np.hypot(1, ridge)
    H = moments.gram / np.outer(unit, unit) + np.diag((ridge / unit) ** 2)
    c, bound = moments.gradient / unit, penalty * l1_ratio * moments.scales / unit
    b = np.zeros(k)
    if k >= 40:
        b = _active_set(H, c, bound, np.abs(c) > bound, b)
        if session.has("enet_screening_unchecked"):
            return b / unit
    return _active_set(H, c, bound, np.ones(k, dtype=bool), b) / unit


def _elastic_net(session, X, y, penalty, l1_ratio, weights=None, intercept=True, standardize=False):
    X, y, w, _ = _inputs(X, y, weights)
    if not (0 <= penalty < np.inf and 0 <= l1_ratio <= 1):
        raise ValueError("penalty must be at least 0, and l1_ratio between 0 and 1")
    compute = partial(_enet_moments, session, X, y, w, intercept, standardize)
    if len(X) >= 50:
        key = _digest(X), _digest(y), _digest(w), bool(intercept)
        if not session.has("enet_cache_standardize"):
            key += (bool(standardize),)
        moments = session.cached("moments", key, compute)
    else:
        moments = compute()
    slopes = np.zeros(X.shape[1])
    if penalty == 0:
        factor = Factor(Session(), X[:, moments.live], w, intercept)
        coef = factor.vector(factor.back @ factor.solve(y - moments.level))
        slopes[moments.live] = np.nan_to_num(coef[factor.intercept :])
    else:
        slopes[moments.live] = _enet_solve(session, moments, w, penalty, l1_ratio) / moments.norms
    explained = (X - moments.centre) @ slopes
    residuals = y - moments.level - explained
    length = _norm(np.sqrt(w) * residuals)
    return {
        "coef": np.r_[moments.level - moments.centre @ slopes, slopes] if intercept else slopes,
        "fitted": moments.level + explained,
        "residuals": residuals,
        "rss": length**2,
        "r_squared": 1 - (length / _norm(np.sqrt(w) * (y - moments.level))) ** 2,
    }


# Analysis of variance


def _cell_means(y, codes):
    counts = np.bincount(codes)
    means = np.bincount(codes, y) / counts
    means += np.bincount(codes, y - means[codes]) / counts
    return counts, means


def _one_way(session, y, group):
    levels = group.max() + 1
    if levels >= 12 and (np.diff(group) >= 0).all():
        starts = np.searchsorted(group, np.arange(levels))
        counts = np.diff(np.r_[starts, len(y)])
        means = np.add.reduceat(y, starts) / counts
        if session.has("anova_singleton_groups"):
            counts = np.where(counts > 1, counts, 0)
    else:
        counts, means = _cell_means(y, group)
    return [levels - 1], [counts @ (means - y.mean()) ** 2], y - means[group], levels


def _sum_contrasts(codes, levels):
    return np.vstack([np.eye(levels - 1), -np.ones(levels - 1)])[codes]


def _two_way(session, y, group, block, ss_type):
    a, b = int(group.max()) + 1, int(block.max()) + 1
    largest = max(a, b) if session.has("anova_cell_code_wrap") else a * b
    kind = np.min_scalar_type(largest)
    code = group.astype(kind) * kind.type(b) + block.astype(kind)
    _, first, cell = np.unique(code, return_index=True, return_inverse=True)
    counts, means = _cell_means(y, cell)
    residuals, cells = y - means[cell], len(counts)
    row_counts, row_means = _cell_means(y, group)
    column_counts, column_means = _cell_means(y, block)
    rows, columns = group[first], block[first]
    if session.has("anova_balanced_margins"):
        balanced = np.ptp(row_counts) == 0 and np.ptp(column_counts) == 0
    else:
        balanced = np.ptp(counts) == 0
    if balanced and cells == a * b:
        row_effects, column_effects = row_means - y.mean(), column_means - y.mean()
        joint = means - row_means[rows] - column_effects[columns]
        sums = [row_counts @ row_effects**2, column_counts @ column_effects**2, counts @ joint**2]
        return [a - 1, b - 1, (a - 1) * (b - 1)], sums, residuals, cells
    A, B = _sum_contrasts(rows, a), _sum_contrasts(columns, b)

    def project(*terms):
        factor = Factor(Session(), np.hstack([A[:, :0], *terms]), counts.astype(float), True)
        return factor.rank, factor.Q @ (factor.Q.T @ (factor.root * means))

    full, additive = (cells, np.sqrt(counts) * means), project(A, B)
    if ss_type == 3:
        if cells < a * b:
            raise ValueError("type 3 sums of squares need every cell")
        AB = (A[:, :, None] * B[:, None, :]).reshape(cells, -1)
        pairs = [(full, project(B, AB)), (full, project(A, AB))]
    else:
        leading = (project(A), project()) if ss_type == 1 else (additive, project(B))
        pairs = [leading, (additive, project(A))]
    pairs.append((full, additive))
    df = [large[0] - small[0] for large, small in pairs]
    sums = [_norm(large[1] - small[1]) ** 2 for large, small in pairs]
    return df, sums, residuals, cells


def _anova(session, y, group, block=None, ss_type=1):
    y = _array(y, "y")
    if ss_type not in (1, 2, 3):
        raise ValueError("ss_type must be 1, 2 or 3")
    factors = [_codes(f, "a factor", len(y)) for f in (group, block) if f is not None]
    if not len(y) or any(codes.max() < 1 for codes in factors):
        raise ValueError("a factor needs at least two levels")
    y = y - _mean(y, np.ones(len(y)))
    if block is None:
        df, sums, residuals, rank = _one_way(session, y, *factors)
    else:
        df, sums, residuals, rank = _two_way(session, y, *factors, ss_type)
    df = np.array(df, dtype=float)
    sums = np.where(df > 0, sums, 0.0)
    rss, df_residual = residuals @ residuals, len(y) - rank
    f_statistic = sums / df / (rss / df_residual)
    return {
        "df": df,
        "df_residual": df_residual,
        "sum_sq": sums,
        "rss": rss,
        "mean_sq": sums / df,
        "f_statistic": f_statistic,
        "p_value": special.fdtrc(df, df_residual, f_statistic),
    }


def build(fault: str | None = None):
    """The adapter functions, with caches of their own and at most one fault."""
    if fault is not None and fault not in FAULTS:
        raise ValueError(f"unknown fault: {fault}")
    session = Session(fault)

    def run(model, *arguments):
        with np.errstate(all="ignore"):
            return model(session, *arguments)

    def lm(
        X,
        y,
        weights=None,
        offset=None,
        intercept=True,
        cluster=None,
        new_X=None,
        weight_type="precision",
    ):
        return run(_lm, X, y, weights, offset, intercept, cluster, new_X, weight_type)

    def glm(X, y, family, link, weights=None, offset=None, intercept=True):
        return run(_glm, X, y, family, link, weights, offset, intercept)

    def cor(x, y, method="pearson", alternative="two.sided"):
        return run(_cor, x, y, method, alternative)

    def elastic_net(X, y, penalty, l1_ratio, weights=None, intercept=True, standardize=False):
        return run(_elastic_net, X, y, penalty, l1_ratio, weights, intercept, standardize)

    def anova(y, group, block=None, ss_type=1):
        return run(_anova, y, group, block, ss_type)

    return SimpleNamespace(lm=lm, glm=glm, cor=cor, elastic_net=elastic_net, anova=anova)
