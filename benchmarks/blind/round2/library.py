"""Regression in float64 with R's definitions, and faults that can be switched on singly.

`build()` gives the sound library, and `build(name)` the library with one entry of `FAULTS`.
"""

import hashlib
import warnings
from collections import OrderedDict
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

FAULTS = {
    "lm_qr_short_last_block": (
        "lm",
        "The blocked QR (over 16,384 rows, blocks of 4,096) skips a last block that has fewer "
        "rows than there are columns.",
    ),
    "lm_gram_jitter": (
        "lm",
        "With 5,000 rows and 6 coefficients or more, an ill-conditioned cross-product gets a "
        "small ridge instead of falling back to QR.",
    ),
    "lm_sparse_loses_negatives": (
        "lm",
        "The sparse cross-product (5,000 rows or more, under 15% filled) stores only the "
        "positive entries.",
    ),
    "lm_mixture_taken_for_indicators": (
        "lm",
        "Without an intercept, non-negative rows that sum to 1 are taken for indicators, so "
        "columns of shares are treated as orthogonal.",
    ),
    "lm_cache_samples_rows": (
        "lm",
        "The factor cache hashes only a sample of the rows of a design of 2,048 rows or more, so "
        "a refit after editing a few cells reuses the old factor.",
    ),
    "lm_cache_weight_total": (
        "lm",
        "The factor cache (200 rows or more) knows the weights only by their total, so a refit "
        "with other weights of the same sum reuses the old factor.",
    ),
    "lm_small_weights_look_equal": (
        "lm",
        "The test for equal weights has an absolute tolerance, so weights that are all below "
        "1e-8 are replaced by their mean.",
    ),
    "lm_t_quantile_series": (
        "lm",
        "The series for the t quantile, used from 1,000 residual degrees of freedom, has a wrong "
        "sign in its first term.",
    ),
    "lm_normal_tail_for_large_df": (
        "lm",
        "Above 30,000 residual degrees of freedom, p-values come from the normal distribution, "
        "which is wrong in the tail.",
    ),
    "lm_cluster_split_at_chunk": (
        "lm",
        "When rows are sorted by cluster, a cluster that straddles a chunk of 8,192 rows is "
        "summed as two.",
    ),
    "lm_cluster_count_unused_codes": (
        "lm",
        "For unsorted clusters, the small-sample factor counts codes that no row uses.",
    ),
    "lm_prediction_se_after_drop": (
        "lm",
        "Standard errors of predictions take the leading columns of the new rows, which is wrong "
        "when a column other than the last was dropped.",
    ),
    "lm_in_sample_prediction_weights": (
        "lm",
        "Predictions for the training rows reuse the leverages without dividing by the weights.",
    ),
    "lm_weight_product_saturates": (
        "lm",
        "The log-likelihood multiplies weights in runs of 128 before taking logs, and the product "
        "saturates for weights typically above 250 or below 1/250.",
    ),
    "lm_leverage_floor": (
        "lm",
        "One less the leverage is floored at 1e-6, which spoils HC2, HC3 and the influence of a "
        "far outlying row.",
    ),
    "lm_frequency_leverage": (
        "lm",
        "With frequency weights, HC2 and HC3 use the leverage of all copies of a row together.",
    ),
    "lm_wide_vif_unweighted": (
        "lm",
        "With more than 24 predictors, the variance inflation factors ignore the weights.",
    ),
    "lm_offset_takes_integer_type": (
        "lm",
        "The offset is converted to the response's type, so it is truncated for an integer y.",
    ),
    "glm_stirling_term": (
        "glm",
        "Beyond the table of 128 log factorials, Stirling's series lacks its 1/(12 n) term, which "
        "shifts the log-likelihood of large counts.",
    ),
    "glm_null_closed_form_gamma": (
        "glm",
        "The Poisson closed form for the null model with an offset is also used for the gamma "
        "family with the log link.",
    ),
    "glm_pooling_ignores_offset": (
        "glm",
        "Pooling repeated rows (2,000 rows or more, few patterns) leaves the offset out of the "
        "pattern and keeps that of the first row.",
    ),
    "glm_null_cache_ignores_link": (
        "glm",
        "The cache of null models with an offset leaves the link out of its key, so a second "
        "link on the same data gets the first one's null fit.",
    ),
    "glm_pilot_information": (
        "glm",
        "Above 60,000 rows, the covariance comes from the rescaled information of the subsample "
        "that gave the starting values.",
    ),
    "glm_probit_clipped": (
        "glm",
        "The probit link clips the linear predictor at 6 in size, which is wrong for rows far in "
        "the tail.",
    ),
    "glm_quasi_frequency_dispersion": (
        "glm",
        "With frequency weights, the quasi families divide Pearson's statistic by rows less rank.",
    ),
    "glm_absolute_deviance_stop": (
        "glm",
        "A deviance below 1e-8 is taken for a perfect fit and ends the iteration, far too early "
        "where the response's units make the deviance tiny.",
    ),
    "glm_successes_truncated": (
        "glm",
        "The binomial log-likelihood truncates trials times proportion to an integer, losing a "
        "success where the product rounds just below it.",
    ),
    "glm_stop_after_halving": (
        "glm",
        "A step that was halved to keep the means valid is taken for convergence.",
    ),
    "glm_rare_counts_deviance": (
        "glm",
        "With over 80% zeros in 500 rows or more, the Poisson deviance assumes that residuals sum "
        "to zero, which fails without an intercept.",
    ),
    "cor_ties_checked_in_x_only": (
        "cor",
        "From 100 rows, Spearman's formula for untied ranks is used when only y has ties.",
    ),
    "cor_last_chunk_weight": (
        "cor",
        "Above 65,536 rows, the spread between chunk means counts the short last chunk as full.",
    ),
    "cor_counting_ranks_probe": (
        "cor",
        "Ranking by counting (1,000 rows or more) checks only the first 256 values for being "
        "whole, and truncates later fractions.",
    ),
    "cor_one_sided_large_n": (
        "cor",
        "Above 2,000 rows, a one-sided p-value is half the two-sided one whatever the sign of r.",
    ),
    "cor_small_mean_not_centred": (
        "cor",
        "A variable whose mean is below 1e-10 in size is taken as centred, whatever its scale.",
    ),
    "enet_screening_not_rechecked": (
        "elastic_net",
        "With over 30 columns, those screened out by their marginal gradient are never checked "
        "again, so a suppressor variable stays at zero.",
    ),
    "enet_cache_ignores_intercept": (
        "elastic_net",
        "The cross-product cache (500 rows or more) ignores the intercept flag, so the second of "
        "two fits that differ in it mixes centred and raw moments.",
    ),
    "enet_dual_ridge_unstandardised": (
        "elastic_net",
        "Ridge with more columns than rows ignores `standardize`.",
    ),
    "enet_sparse_sd_skips_zeros": (
        "elastic_net",
        "For a sparse design (under 15% filled, 300 rows or more), the standard deviations leave "
        "out the zeros' distance from the mean.",
    ),
    "anova_balance_by_margins": (
        "anova",
        "A two-way layout with equal margins is taken as balanced though its cells differ.",
    ),
    "anova_cell_code_overflow": (
        "anova",
        "Cell codes are formed in the factors' 8-bit type, and wrap with over 256 cells.",
    ),
    "mvn_cache_by_identity": (
        "mvn",
        "The Cholesky cache (8 dimensions or more) trusts the array's identity, so a covariance "
        "updated in place keeps its old factor.",
    ),
    "mvn_bandwidth_from_first_column": (
        "mvn",
        "From 16 dimensions, the bandwidth is read from the first column alone, which cuts off "
        "wider blocks further down.",
    ),
    "calibration_sampled_quantiles": (
        "calibration",
        "Above 50,000 rows, the quantile breaks come from a subsample.",
    ),
    "calibration_single_precision_ties": (
        "calibration",
        "The cumulative sums find ties in single precision, which merges close probabilities, "
        "above all near 1.",
    ),
}

EPS = np.finfo(float).eps
TINY = np.finfo(float).tiny
HUGE = np.finfo(float).max
LOG_2PI = np.log(2 * np.pi)
ALIAS_TOLERANCE = 1e-7
QR_BLOCK = 4096
CLUSTER_CHUNK = 8192
MOMENT_CHUNK = 65536
SPARSE_FILL = 0.15


# Shared tools


class Cache:
    """The few most recently used results."""

    def __init__(self, size=4):
        self.size = size
        self.entries = OrderedDict()

    def get(self, key, compute):
        if key not in self.entries:
            self.entries[key] = compute()
            if len(self.entries) > self.size:
                self.entries.popitem(last=False)
        self.entries.move_to_end(key)
        return self.entries[key]


class State:
    """One build's fault and caches."""

    def __init__(self, fault):
        self.fault = fault
        self.factors = Cache()
        self.null_models = Cache()
        self.grams = Cache()
        self.choleskys = Cache()

    def has(self, name):
        assert name in FAULTS
        return self.fault == name


def digest(array):
    return array.shape, hashlib.sha1(np.ascontiguousarray(array).tobytes()).digest()


def checked(value, name, ndim, rows=None):
    array = np.array(value, dtype=float, order="C")
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s)")
    if rows is not None and len(array) != rows:
        raise ValueError(f"{name} has the wrong length")
    if len(array) == 0:
        raise ValueError(f"{name} is empty")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return array


def checked_weights(weights, n):
    if weights is None:
        return np.ones(n)
    w = checked(weights, "weights", 1, n)
    if (w < 0).any() or not w.any():
        raise ValueError("weights must be non-negative, and not all zero")
    return w


def checked_codes(codes, name, n):
    values = checked(codes, name, 1, n)
    if (values < 0).any() or (values != np.floor(values)).any():
        raise ValueError(f"{name} must hold integer codes from 0")
    return values.astype(np.int64)


def require_choice(value, name, choices):
    if value not in choices:
        raise ValueError(f"unknown {name}: {value!r}")


def with_intercept(X, intercept):
    return np.column_stack([np.ones(len(X)), X]) if intercept else X


def binary_scale(a):
    """A power of two near the largest size in each column."""
    return np.ldexp(1.0, np.frexp(np.abs(a).max(axis=0))[1] - 1)


def centred(a, w):
    """Deviations from the weighted mean, exactly zero for a constant, and the mean."""
    share = w / w.sum()
    first = share @ a
    first = np.where((a == a[0]).all(axis=0), a[0], first)
    deviations = a - first
    second = share @ deviations
    return deviations - second, first + second


def spread(values, kept, size, axes=(0,)):
    """Put NaN in the places of dropped columns."""
    for axis in axes:
        shape = list(values.shape)
        shape[axis] = size
        full = np.full(shape, np.nan)
        np.moveaxis(full, axis, 0)[kept] = np.moveaxis(values, axis, 0)
        values = full
    return values


def by_row(values, used, fill):
    """Put `fill` in the places of rows of weight zero."""
    full = np.full((len(used), *values.shape[1:]), fill)
    full[used] = values
    return full


def row_norms(a):
    scale = binary_scale(a.T) if a.size else np.ones(len(a))
    return scale * np.linalg.norm(a / scale[:, None], axis=1)


def is_sparse(a):
    return np.count_nonzero(a) < SPARSE_FILL * a.size


# Least-squares factors


class Factor(NamedTuple):
    """design[:, kept] / scale = q @ r."""

    q: np.ndarray
    r: np.ndarray
    kept: np.ndarray
    scale: np.ndarray

    def solve(self, effects):
        return linalg.solve_triangular(self.r, effects, check_finite=False) / self.scale

    def root(self):
        """A square root of the inverse cross-product."""
        return linalg.solve_triangular(self.r, np.eye(len(self.r))) / self.scale[:, None]


def thin_qr(a):
    return linalg.qr(a, mode="economic", check_finite=False)


def drop_aliased(q, r, scale):
    """Drop each column that the earlier ones explain, as R does."""
    norms = np.linalg.norm(r, axis=0)
    kept = np.arange(r.shape[1])
    rotation, small = None, r
    while len(kept):
        diagonal = np.abs(np.diag(small))
        weak = np.flatnonzero(diagonal <= ALIAS_TOLERANCE * norms[kept[: len(diagonal)]])
        if len(weak):
            kept = np.delete(kept, weak[0])
        elif len(kept) > len(diagonal):
            kept = kept[: len(diagonal)]
        else:
            break
        rotation, small = thin_qr(r[:, kept])
    return Factor(q if rotation is None else q @ rotation, small, kept, scale[kept])


def householder(design):
    scale = binary_scale(design)
    return drop_aliased(*thin_qr(design / scale), scale)


def blocked_qr(state, a):
    n, p = a.shape
    starts = list(range(0, n, QR_BLOCK))
    if state.has("lm_qr_short_last_block") and n - starts[-1] < p:
        starts.pop()
    blocks = [thin_qr(a[start : start + QR_BLOCK]) for start in starts]
    top, r = thin_qr(np.vstack([block[1] for block in blocks]))
    q, row = np.zeros((n, top.shape[1])), 0
    for start, (local, _) in zip(starts, blocks, strict=True):
        q[start : start + QR_BLOCK] = local @ top[row : row + local.shape[1]]
        row += local.shape[1]
    return q, r


def cholesky_qr(state, a):
    """QR from the cross-product, or None unless its condition makes that safe."""
    if is_sparse(a):
        rows, columns = np.nonzero(a > 0 if state.has("lm_sparse_loses_negatives") else a)
        stored = sparse.csr_array((a[rows, columns], (rows, columns)), shape=a.shape)
        gram = (stored.T @ stored).toarray()
    else:
        stored, gram = a, a.T @ a
    norms = np.sqrt(np.diag(gram))
    if not norms.all():
        return None
    unit = gram / np.outer(norms, norms)
    spectrum = linalg.eigvalsh(unit)
    if spectrum[0] * 50 < spectrum[-1]:
        if not state.has("lm_gram_jitter"):
            return None
        unit += 1e-10 * np.eye(len(unit))
    r = linalg.cholesky(unit) * norms
    q = stored @ linalg.solve_triangular(r, np.eye(len(r)))
    if state.has("lm_gram_jitter") and spectrum[0] * 50 < spectrum[-1]:
        return q, r
    polish = linalg.cholesky(q.T @ q)
    return q @ linalg.solve_triangular(polish, np.eye(len(r))), polish @ r


def is_indicator_design(state, design):
    if (design[0] < 0).any() or abs(design[0].sum() - 1) > 1e-12:
        return False
    if not ((design >= 0).all() and np.allclose(design.sum(axis=1), 1, rtol=0, atol=1e-12)):
        return False
    if not design.any(axis=0).all():
        return False
    single = (np.count_nonzero(design, axis=1) == 1).all()
    return single or state.has("lm_mixture_taken_for_indicators")


def factorise(state, design, w):
    n, p = design.shape
    a = design * np.sqrt(w)[:, None]
    scale = binary_scale(a)
    a /= scale
    if p and is_indicator_design(state, design):
        norms = np.linalg.norm(a, axis=0)
        return Factor(a / norms, np.diag(norms), np.arange(p), scale)
    pair = cholesky_qr(state, a) if n >= 5000 and p >= 6 else None
    if pair is None:
        pair = blocked_qr(state, a) if n > 4 * QR_BLOCK and p else thin_qr(a)
    return drop_aliased(*pair, scale)


def cached_factor(state, design, w):
    n = len(design)
    if n < 200:
        return factorise(state, design, w)
    stride = max(1, n // 1024) if state.has("lm_cache_samples_rows") else 1
    weight_key = f"{w.sum():.12g}" if state.has("lm_cache_weight_total") else digest(w)
    key = n, digest(design[::stride]), weight_key
    return state.factors.get(key, lambda: factorise(state, design, w))


def warn_if_aliased(rank, p):
    if rank < p:
        warnings.warn(f"{p - rank} column(s) dropped for singularity", RuntimeWarning, stacklevel=2)


def complement(hat):
    """One less the leverage; NaN for a leverage of 1."""
    return np.where(1 - hat > 50 * EPS, 1 - hat, np.nan)


def covariance_outputs(suffix, root, kept, p):
    return {
        f"vcov{suffix}": spread(root @ root.T, kept, p, (0, 1)),
        f"se{suffix}": spread(row_norms(root), kept, p),
    }


def sandwiches(influence, score, free, n, kept, p):
    df = n - len(kept)
    multipliers = [1.0, np.sqrt(n / df), 1 / np.sqrt(free), 1 / free] if df > 0 else [np.nan] * 4
    out = {}
    for kind, multiplier in enumerate(multipliers):
        out |= covariance_outputs(f"_hc{kind}", influence.T * (score * multiplier), kept, p)
    return out


# Linear models

T_TABLE = special.stdtrit(np.arange(1, 121), 0.975)


def t_quantile(state, df):
    """The 97.5% point of Student's t."""
    if df <= 0:
        return np.nan
    if df <= len(T_TABLE) and df == int(df):
        return T_TABLE[int(df) - 1]
    if df < 1000:
        return special.stdtrit(df, 0.975)
    z = special.ndtri(0.975)
    terms = [
        (z**3 - z if state.has("lm_t_quantile_series") else z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    ]
    return np.polyval([*terms[::-1], z], 1 / df)


def t_p_value(state, t, df):
    if df > 30000 and state.has("lm_normal_tail_for_large_df"):
        return 2 * special.ndtr(-np.abs(t))
    return 2 * special.stdtr(df, -np.abs(t))


def sum_of_logs(state, w):
    """One logarithm for each run of 128 values."""
    if len(w) < 128:
        return np.log(w).sum()
    mantissas, exponents = np.frexp(w)
    if state.has("lm_weight_product_saturates"):
        mantissas, exponents = w, np.zeros(1)
    products = np.multiply.reduceat(mantissas, np.arange(0, len(w), 128))
    return np.log(np.clip(products, TINY, HUGE)).sum() + exponents.sum() * np.log(2)


def cluster_totals(state, scores, codes):
    """The scores summed within clusters, and the number of clusters."""
    steps = np.diff(codes)
    if (steps >= 0).all():
        starts = np.flatnonzero(np.r_[1, steps])
        count = len(starts)
        if state.has("lm_cluster_split_at_chunk"):
            starts = np.union1d(starts, np.arange(0, len(codes), CLUSTER_CHUNK))
        return np.add.reduceat(scores, starts, axis=0), count
    levels, dense = np.unique(codes, return_inverse=True)
    members = sparse.csr_array((np.ones(len(dense)), (dense, np.arange(len(dense)))))
    count = levels[-1] + 1 if state.has("lm_cluster_count_unused_codes") else len(levels)
    return members @ scores, count


def inflation_factors(state, design, w, factor, root):
    columns = design[:, factor.kept[1:]]
    if columns.shape[1] > 24 and state.has("lm_wide_vif_unweighted"):
        return np.r_[np.nan, np.diag(np.linalg.pinv(np.corrcoef(columns.T)))]
    deviations = centred(columns, w)[0] * np.sqrt(w)[:, None]
    return np.r_[np.nan, (row_norms(deviations.T) * row_norms(root[1:])) ** 2]


def deletion_measures(fit):
    e, free, used = fit.e, fit.free, fit.used
    loo = e / free
    remaining = fit.rss - e * loo
    remaining[remaining < 8 * EPS * fit.rss] = 0
    loo_sigma = np.sqrt(remaining / (fit.df - 1)) if fit.df > 1 else np.full(len(e), np.nan)
    divisor = np.where(loo_sigma > 0, loo_sigma, np.nan)
    rstandard = e / np.sqrt(free * fit.rss / fit.df)
    dfbeta = fit.influence * loo[:, None]
    dfbetas = dfbeta / divisor[:, None] / row_norms(fit.root)
    return {
        "hat": by_row(fit.hat, used, 0.0),
        "rstandard": by_row(rstandard, used, np.nan),
        "rstudent": by_row(e / (divisor * np.sqrt(free)), used, np.nan),
        "cooks_distance": by_row(rstandard**2 * fit.hat / (free * len(fit.kept)), used, 0.0),
        "loo_sigma": by_row(loo_sigma * fit.unit, used, np.nan),
        "dffits": by_row(loo * np.sqrt(fit.hat) / divisor, used, 0.0),
        "dfbeta": spread(by_row(dfbeta * fit.unit, used, 0.0), fit.kept, fit.p, (1,)),
        "dfbetas": spread(by_row(dfbetas, used, 0.0), fit.kept, fit.p, (1,)),
        "press": (loo @ loo) * fit.unit * fit.unit,
    }


def predictions(state, fit, new):
    predicted = new[:, fit.kept] @ fit.coef
    if np.array_equal(new, fit.design):
        divisor = 1.0 if state.has("lm_in_sample_prediction_weights") else fit.w
        length = np.sqrt(fit.hat / divisor)
    else:
        columns = slice(len(fit.kept)) if state.has("lm_prediction_se_after_drop") else fit.kept
        length = row_norms(new[:, columns] @ fit.root)
    se = fit.sigma * length
    ends = t_quantile(state, fit.df) * np.array([-1, 1])
    return {
        "predicted": predicted,
        "se_predicted": se,
        "predicted_conf_int": predicted[:, None] + np.outer(se, ends),
        "prediction_int": predicted[:, None] + np.outer(np.hypot(se, fit.sigma), ends),
    }


@np.errstate(all="ignore")
def lm(
    state,
    X,
    y,
    weights=None,
    offset=None,
    intercept=True,
    cluster=None,
    new_X=None,
    weight_type="precision",
):
    require_choice(weight_type, "weight_type", ("precision", "frequency"))
    frequency = weight_type == "frequency"
    response_type = np.asarray(y).dtype
    y = checked(y, "y", 1)
    X = checked(X, "X", 2, len(y))
    w = checked_weights(weights, len(y))
    offset = np.zeros(len(y)) if offset is None else checked(offset, "offset", 1, len(y))
    if state.has("lm_offset_takes_integer_type"):
        offset = offset.astype(response_type).astype(float)
    used = w > 0
    w = w[used]
    slack = 1e-8 if state.has("lm_small_weights_look_equal") else 0.0
    if np.allclose(w, w[0], rtol=EPS, atol=slack):
        w = np.full(len(w), w[0] + (w - w[0]).mean())

    full = with_intercept(X, intercept)
    design, p = full[used], full.shape[1]
    factor = cached_factor(state, design, w)
    kept, rank = factor.kept, len(factor.kept)
    warn_if_aliased(rank, p)
    target = (y - offset)[used]
    target, level = centred(target, w) if intercept else (target, 0.0)
    root_w = np.sqrt(w)
    unit = binary_scale(target * root_w)
    z = target * root_w / unit
    effects = factor.q.T @ z
    e = z - factor.q @ effects if rank < len(z) else np.zeros(len(z))
    coef = factor.solve(effects) * unit
    if intercept:
        coef[0] += level
    residuals = y - offset - full[:, kept] @ coef
    residuals[used] = np.where(w > 1e-6 * w.max(), e * unit / root_w, residuals[used])

    n = w.sum() if frequency else np.float64(len(w))
    df, df_model = n - rank, rank - bool(intercept)
    rss, explained = e @ e, np.sum(effects[int(intercept) :] ** 2)
    variance = rss / df if df > 0 else np.nan
    sigma = np.sqrt(variance) * unit
    root = factor.root()
    se = sigma * row_norms(root)
    f_statistic = explained / df_model / variance
    log_mean_square = np.log(rss / n) + 2 * np.log(unit)
    log_lik = -n / 2 * (LOG_2PI + 1 + log_mean_square)
    if not frequency:
        log_lik += sum_of_logs(state, w) / 2
    ends = t_quantile(state, df) * np.array([-1, 1])
    out = {
        "coef": spread(coef, kept, p),
        "rank": rank,
        "df_residual": df,
        "df_model": df_model,
        "fitted": full[:, kept] @ coef + offset,
        "residuals": residuals,
        "rss": rss * unit * unit,
        "sigma": sigma,
        "statistic": spread(coef / se, kept, p),
        "p_value": spread(t_p_value(state, coef / se, df), kept, p),
        "conf_int": spread(coef[:, None] + np.outer(se, ends), kept, p),
        "r_squared": explained / (explained + rss),
        "adj_r_squared": 1 - variance * (n - bool(intercept)) / (explained + rss),
        "f_statistic": f_statistic,
        "f_p_value": special.fdtrc(df_model, df, f_statistic),
        "log_lik": log_lik,
        "aic": 2 * (rank + 1) - 2 * log_lik,
        "bic": np.log(n) * (rank + 1) - 2 * log_lik,
        "extract_aic": n * log_mean_square + 2 * rank,
        "cov_unscaled": spread(root @ root.T, kept, p, (0, 1)),
        "vif": np.full(p, np.nan),
        **covariance_outputs("", sigma * root, kept, p),
    }
    if intercept:
        out["vif"][kept] = inflation_factors(state, design, w, factor, root)

    hat = np.minimum(np.einsum("ij,ij->i", factor.q, factor.q), 1)
    copies = w if frequency else 1.0
    free = complement(hat if state.has("lm_frequency_leverage") else hat / copies)
    if state.has("lm_leverage_floor"):
        free = np.maximum(free, 1e-6)
    influence = factor.q @ root.T
    out |= sandwiches(influence, e * unit / np.sqrt(copies), free, n, kept, p)
    fit = SimpleNamespace(design=design, w=w, used=used, kept=kept, p=p, df=df, coef=coef)
    vars(fit).update(e=e, unit=unit, rss=rss, sigma=sigma)
    vars(fit).update(root=root, hat=hat, free=free, influence=influence)
    if not frequency:
        out |= deletion_measures(fit)
    if cluster is not None:
        codes = checked_codes(cluster, "cluster", len(y))[used]
        totals, count = cluster_totals(state, influence * (e * unit)[:, None], codes)
        adjustment = count / (count - 1) * (n - 1) / df if count > 1 and df > 0 else np.nan
        out |= covariance_outputs("_cluster", totals.T * np.sqrt(adjustment), kept, p)
    if new_X is not None:
        new_X = checked(new_X, "new_X", 2)
        if new_X.shape[1] != X.shape[1]:
            raise ValueError("new_X has the wrong number of columns")
        out |= predictions(state, fit, with_intercept(new_X, intercept))
    return out


# Generalised linear models

LINKS = {
    "logit": special.logit,
    "probit": special.ndtri,
    "cloglog": lambda mu: np.log(-np.log1p(-mu)),
    "log": np.log,
    "identity": lambda mu: mu,
    "inverse": lambda mu: 1 / mu,
    "sqrt": np.sqrt,
    "1/mu^2": lambda mu: 1 / mu**2,
}
MEAN_POWERS = {"identity": 1.0, "inverse": -1.0, "sqrt": 2.0, "1/mu^2": -0.5}
VARIANCE_POWERS = {"gaussian": 0, "poisson": 1, "gamma": 2, "inverse_gaussian": 3}
FAMILIES = (*VARIANCE_POWERS, "binomial", "quasibinomial", "quasipoisson")


def direct_log_peak(k):
    return special.xlogy(k, k) - k - special.gammaln(k + 1)


PEAK_TABLE = direct_log_peak(np.arange(128.0))


def log_peak(state, k):
    """k log k - k - log k!, from a table, the gamma function or Stirling's series."""
    k = np.atleast_1d(k)
    large = k >= len(PEAK_TABLE)
    small, big = k[~large], k[large]
    out = np.empty(len(k))
    whole = (small == np.floor(small)).all()
    out[~large] = PEAK_TABLE[small.astype(int)] if whole else direct_log_peak(small)
    leading = 0.0 if state.has("glm_stirling_term") else 1 / 12
    series = (leading - (1 / 360 - 1 / (1260 * big**2)) / big**2) / big
    out[large] = -(LOG_2PI + np.log(big)) / 2 - series
    return out


def divergence(a, b, difference):
    """a log(a / b) - (a - b), without cancellation."""
    v = difference / (a + b)
    tail = np.polyval(1 / np.arange(19, 1, -2), v * v) * v**3
    direct = special.xlogy(a, a / b) - difference
    return np.where(np.abs(v) < 0.1, difference * v + 2 * a * tail, direct)


class Family:
    def __init__(self, state, name, link):
        self.state, self.link = state, link
        self.quasi = name.startswith("quasi")
        self.name = name.removeprefix("quasi")
        self.fixed_dispersion = name in ("binomial", "poisson")

    def check(self, y):
        if self.name == "gaussian":
            return
        low = y < 0 if self.name in ("binomial", "poisson") else y <= 0
        if low.any() or (self.name == "binomial" and (y > 1).any()):
            raise ValueError(f"y is outside the range of the {self.name} family")

    def means(self, eta):
        """The mean, one less the mean, its slope, and its second derivative over the slope."""
        if self.link == "logit":
            mu, rest = special.expit(eta), special.expit(-eta)
            slope, bend = mu * rest, rest - mu
        elif self.link == "probit":
            if self.state.has("glm_probit_clipped"):
                eta = np.clip(eta, -6, 6)
            mu, rest = special.ndtr(eta), special.ndtr(-eta)
            slope, bend = np.exp(-(eta**2 + LOG_2PI) / 2), -eta
        elif self.link == "cloglog":
            hazard = np.exp(np.minimum(eta, 700))
            mu, rest = -np.expm1(-hazard), np.exp(-hazard)
            slope, bend = hazard * rest, 1 - hazard
        elif self.link == "log":
            mu = np.maximum(np.exp(eta), TINY)
            return mu, -np.expm1(eta), mu, np.ones(len(eta))
        elif self.link == "identity":
            return eta, 1 - eta, np.ones(len(eta)), np.zeros(len(eta))
        else:
            power = MEAN_POWERS[self.link]
            mu = eta**power
            return mu, 1 - mu, power * mu / eta, (power - 1) / eta
        return np.maximum(mu, TINY), np.maximum(rest, TINY), np.maximum(slope, TINY), bend

    def at(self, eta, y):
        """Everything that a row contributes at a linear predictor, for a weight of 1."""
        mu, rest, slope, bend = self.means(eta)
        valid = self.name == "gaussian" or (mu > 0).all()
        if self.name == "binomial":
            valid = valid and (rest > 0).all()
            residual = y * rest - (1 - y) * mu
            sd, growth = np.sqrt(mu * rest), 1 / mu - 1 / rest
            unit = 2 * (divergence(y, mu, residual) + divergence(1 - y, rest, -residual))
        else:
            power, residual = VARIANCE_POWERS[self.name], y - mu
            sd, growth = np.abs(mu) ** (power / 2), power / mu if power else 0.0
            if self.name == "poisson":
                unit = 2 * divergence(y, mu, residual)
            elif self.name == "gamma":
                unit = 2 * divergence(mu, y, -residual) / mu
            else:
                unit = (residual / mu) ** 2 / y if power else residual**2
        if self.link == "sqrt":
            valid = valid and (eta > 0).all()
        return SimpleNamespace(
            valid=valid and np.isfinite(unit).all(),
            mu=mu,
            residual=residual,
            working=residual / slope,
            pearson=residual / sd,
            root_information=np.abs(slope) / sd,
            observed_share=1 - residual / slope * bend + residual * growth,
            unit_deviance=np.maximum(unit, 0),
        )

    def starting_means(self, y, w):
        if self.name == "binomial":
            return (w * y + 0.5) / (w + 1)
        return y + 0.1 if self.name == "poisson" else y

    def log_lik(self, y, w, deviance, frequency):
        peak = partial(log_peak, self.state)
        if self.quasi:
            return np.nan
        if self.name == "poisson":
            return w @ peak(y) - deviance / 2
        if self.name == "binomial":
            trials, copies = (np.ones(len(w)), w) if frequency else (w, np.ones(len(w)))
            events = trials * y
            if self.state.has("glm_successes_truncated"):
                events = np.floor(events)
            return copies @ (peak(events) + peak(trials - events) - peak(trials)) - deviance / 2
        n = w.sum()
        if self.name == "gamma":
            shape = n / deviance
            return n * (peak(shape)[0] + np.log(shape) - 0.5) - w @ np.log(y)
        if self.name == "inverse_gaussian":
            return -n / 2 * (LOG_2PI + 1 + np.log(deviance / n)) - 1.5 * (w @ np.log(y))
        n, extra = (n, 0.0) if frequency else (len(w), np.log(w).sum() / 2)
        return extra - n / 2 * (LOG_2PI + 1 + np.log(deviance / n))


def weighted_factor(design, root_w):
    a = design * root_w[:, None]
    scale = binary_scale(a)
    return Factor(*thin_qr(a / scale), np.arange(a.shape[1]), scale)


def starting_values(family, design, y, w, offset):
    """R's first step, or failing that a constant mean."""
    link = LINKS[family.link]
    eta = link(family.starting_means(y, w))
    point = family.at(eta, y)
    constant = link(np.full(len(y), np.average(family.starting_means(y, w), weights=w)))
    candidates = [(constant, np.sqrt(w))]
    if point.valid and np.isfinite(eta).all():
        candidates.insert(0, (eta + point.working, np.sqrt(w) * point.root_information))
    candidates += [(constant + offset - end, np.sqrt(w)) for end in (offset.min(), offset.max())]
    for target, root_w in candidates:
        factor = weighted_factor(design, root_w)
        coef = factor.solve(factor.q.T @ (root_w * (target - offset)))
        if family.at(design @ coef + offset, y).valid:
            return coef
    raise ValueError("no valid starting values were found")


def newton_step(design, w, point):
    """Newton's step where the observed information is safely positive, else Fisher's."""
    root_w = np.sqrt(w) * point.root_information
    factor = weighted_factor(design, root_w)
    if not np.diag(factor.r).all():
        return np.full(design.shape[1], np.nan)
    effects = factor.q.T @ (root_w * point.working)
    observed = (factor.q.T * point.observed_share) @ factor.q
    if np.isfinite(observed).all() and linalg.eigvalsh(observed)[0] > 1e-4:
        effects = np.linalg.solve(observed, effects)
    return factor.solve(effects)


def maximise(family, design, y, w, offset, start=None):
    """The coefficients at the maximum, and whether they converged."""
    if design.shape[1] == 0:
        return np.zeros(0), True
    state, coef = family.state, start
    if coef is None or not family.at(design @ coef + offset, y).valid:
        coef = starting_values(family, design, y, w, offset)
    point = family.at(design @ coef + offset, y)
    deviance, previous = w @ point.unit_deviance, np.inf
    floor = 0.0 if family.link in MEAN_POWERS else 1.0
    for _ in range(100):
        step = newton_step(design, w, point)
        if not np.isfinite(step).all():
            break
        reach = np.abs(design @ coef + offset).max() + floor
        size = np.abs(design @ step).max() / max(reach, TINY)
        was_invalid = False
        for halvings in range(50):
            trial = coef + step / 2**halvings
            point = family.at(design @ trial + offset, y)
            reached = w @ point.unit_deviance
            if point.valid and (size < 1e-6 or reached <= deviance * (1 + 1e-12)):
                break
            was_invalid |= not point.valid
        else:
            break
        coef, deviance = trial, reached
        if halvings == 0 and (size < 1e-14 or previous <= size < 1e-7):
            return coef, True
        if deviance < 1e-8 and state.has("glm_absolute_deviance_stop"):
            return coef, True
        if was_invalid and state.has("glm_stop_after_halving"):
            return coef, True
        previous = size
    return coef, False


def pooled(state, design, y, w, offset):
    """Merge rows with the same predictors and offset, where that saves most of the work."""
    n = len(y)
    keys = design if state.has("glm_pooling_ignores_offset") else np.column_stack([design, offset])
    if n < 2000 or not design.shape[1] or len(np.unique(keys[:256], axis=0)) > 128:
        return design, y, w, offset
    _, first, pattern = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    total = np.bincount(pattern, w)
    return design[first], np.bincount(pattern, w * y) / total, total, offset[first]


def pilot_fit(family, design, y, w, offset):
    """Starting values for a long problem from every eighth row, or None."""
    if len(y) <= 60000 or not design.shape[1]:
        return None
    if len(householder(design[::8]).kept) < design.shape[1]:
        return None
    try:
        coef, converged = maximise(family, design[::8], y[::8], w[::8], offset[::8])
    except ValueError:
        return None
    return coef if converged else None


def total_deviance(family, point, y, w, intercept):
    rare = family.name == "poisson" and len(y) >= 500 and np.mean(y == 0) > 0.8
    balanced = intercept or family.state.has("glm_rare_counts_deviance")
    if rare and family.link == "log" and balanced:
        events = y > 0
        return 2 * (w[events] * y[events]) @ np.log(y[events] / point.mu[events])
    return w @ point.unit_deviance


def null_deviance(family, y, w, offset, intercept):
    state = family.state

    def deviance_at(eta):
        point = family.at(eta, y)
        return w @ point.unit_deviance if point.valid else np.nan

    def iterate():
        try:
            coef, converged = maximise(family, np.ones((len(y), 1)), y, w, offset)
        except ValueError:
            converged = False
        return deviance_at(coef[0] + offset) if converged else np.nan

    if not intercept:
        return deviance_at(offset)
    if not offset.any():
        if np.ptp(y) == 0:
            return 0.0
        return deviance_at(LINKS[family.link](np.full(len(y), np.average(y, weights=w))))
    closed = ("poisson", "gamma") if state.has("glm_null_closed_form_gamma") else ("poisson",)
    if family.link == "log" and family.name in closed:
        shifted = offset - offset.max()
        return deviance_at(shifted + np.log((w @ y) / (w @ np.exp(shifted))))
    link = None if state.has("glm_null_cache_ignores_link") else family.link
    key = family.name, link, digest(y), digest(w), digest(offset)
    return state.null_models.get(key, iterate)


def is_separated(family, design, y, point):
    """Whether some direction is held only by rows fitted at the end of their range."""
    if family.name not in ("binomial", "poisson") or not design.shape[1]:
        return False
    at_end = (y == 0) | ((y == 1) & (family.name == "binomial"))
    lost = at_end & (np.abs(point.residual) < 1e-10 * (y.mean() or 1))
    return lost.all() or (lost.any() and len(householder(design[~lost]).kept) < design.shape[1])


@np.errstate(all="ignore")
def glm(
    state, X, y, family, link, weights=None, offset=None, intercept=True, weight_type="precision"
):
    require_choice(family, "family", FAMILIES)
    require_choice(link, "link", LINKS)
    require_choice(weight_type, "weight_type", ("precision", "frequency"))
    frequency = weight_type == "frequency"
    family = Family(state, family, link)
    all_y = checked(y, "y", 1)
    family.check(all_y)
    rows = len(all_y)
    full = with_intercept(checked(X, "X", 2, rows), intercept)
    all_w = checked_weights(weights, rows)
    all_offset = np.zeros(rows) if offset is None else checked(offset, "offset", 1, rows)
    used = all_w > 0
    y, w, offset = all_y[used], all_w[used], all_offset[used]
    kept, p = householder(full[used]).kept, full.shape[1]
    rank = len(kept)
    warn_if_aliased(rank, p)

    # Centring the columns keeps large origins out of the linear predictor.
    basis, back = full[:, kept], np.eye(rank)
    if intercept:
        origin = np.average(basis[used, 1:], axis=0, weights=w) if rank > 1 else np.zeros(0)
        basis[:, 1:] -= origin
        back[0, 1:] = -origin
    design = basis[used]
    problem = pooled(state, design, y, w, offset)
    start = pilot_fit(family, *problem)
    solution, converged = maximise(family, *problem, start)
    eta = basis @ solution + all_offset
    everywhere, point = family.at(eta, all_y), family.at(eta[used], y)
    if not point.valid:
        raise ValueError("the fitted means are invalid")
    if is_separated(family, design, y, point):
        warnings.warn("separation: the maximum does not exist", RuntimeWarning, stacklevel=2)
    elif not converged:
        warnings.warn("the fit did not converge", RuntimeWarning, stacklevel=2)

    n = w.sum() if frequency else np.float64(len(w))
    df = n - rank
    pearson = np.sqrt(w) * point.pearson
    divisor = len(w) - rank if family.quasi and state.has("glm_quasi_frequency_dispersion") else df
    dispersion = pearson @ pearson / divisor if divisor > 0 else np.nan
    if family.fixed_dispersion:
        dispersion = 1.0
    root_w = np.sqrt(w) * point.root_information
    factor = weighted_factor(design, root_w)
    if not np.diag(factor.r).all():
        raise ValueError("the information is singular at the last iterate")
    root = back @ factor.root()
    influence = factor.q @ root.T
    if start is not None and state.has("glm_pilot_information"):
        root = back @ weighted_factor(design[::8], root_w[::8] * np.sqrt(8)).root()
    coef = back @ solution
    statistic = coef / (np.sqrt(dispersion) * row_norms(root))
    tail = special.ndtr if family.fixed_dispersion else partial(special.stdtr, df)
    deviance = total_deviance(family, point, y, w, intercept and converged)
    null = null_deviance(family, y, w, offset, intercept)
    log_lik = family.log_lik(y, w, deviance, frequency)
    parameters = rank + (not family.fixed_dispersion)
    signed = np.sign(point.residual) * np.sqrt(w * point.unit_deviance)
    hat = np.minimum(np.einsum("ij,ij->i", factor.q, factor.q), 1)
    copies = w if frequency else 1.0
    free = complement(hat / copies)
    out = {
        "coef": spread(coef, kept, p),
        "rank": rank,
        "df_residual": df,
        "df_model": rank - bool(intercept),
        "df_null": n - bool(intercept),
        "linear_predictor": eta,
        "fitted": everywhere.mu,
        "residuals": everywhere.residual,
        "working_residuals": everywhere.working,
        "deviance": deviance,
        "null_deviance": null,
        "dispersion": dispersion,
        "statistic": spread(statistic, kept, p),
        "p_value": spread(2 * tail(-np.abs(statistic)), kept, p),
        "log_lik": log_lik,
        "null_log_lik": family.log_lik(y, w, null, frequency),
        "aic": 2 * parameters - 2 * log_lik,
        "bic": np.log(n) * parameters - 2 * log_lik,
        **covariance_outputs("", np.sqrt(dispersion) * root, kept, p),
        **sandwiches(influence, pearson / np.sqrt(copies), free, n, kept, p),
    }
    if not frequency:
        out |= {
            "pearson_residuals": by_row(pearson, used, 0.0),
            "deviance_residuals": by_row(signed, used, 0.0),
            "hat": by_row(hat, used, 0.0),
            "rstandard": by_row(signed / np.sqrt(dispersion * free), used, np.nan),
            "cooks_distance": by_row((pearson / free) ** 2 * hat / (dispersion * rank), used, 0.0),
        }
    return out


# Correlation


def mean_ranks(state, x):
    """Mean ranks, and whether there are ties."""
    probe = x[:256] if state.has("cor_counting_ranks_probe") else x
    if len(x) >= 1000 and np.ptp(x) < 4096 and (probe == np.floor(probe)).all():
        codes = (x - x.min()).astype(np.intp)
        counts = np.bincount(codes)
    else:
        _, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[codes], counts.max() > 1


def comoments(state, pair):
    """Sums of squares and products of two roughly centred rows, merged over chunks."""
    n = pair.shape[1]
    if n <= MOMENT_CHUNK:
        return pair @ pair.T
    chunks = [pair[:, start : start + MOMENT_CHUNK] for start in range(0, n, MOMENT_CHUNK)]
    sizes = np.array([chunk.shape[1] for chunk in chunks])
    means = np.array([chunk.mean(axis=1) for chunk in chunks])
    between = means - sizes @ means / n
    if state.has("cor_last_chunk_weight"):
        sizes[-1] = MOMENT_CHUNK
    total = (between.T * sizes) @ between
    for chunk, mean in zip(chunks, means, strict=True):
        deviations = chunk - mean[:, None]
        total += deviations @ deviations.T
    return total


def correlation_p_value(state, r, n, alternative):
    if n < 3:
        return np.nan
    t = r * np.sqrt((n - 2) / ((1 - r) * (1 + r)))
    half = (
        special.betaincc(0.5, (n - 2) / 2, r * r) / 2 if n > 2000 else special.stdtr(n - 2, -abs(t))
    )
    if alternative == "two.sided":
        return 2 * half
    if n > 2000 and state.has("cor_one_sided_large_n"):
        return half
    return half if (r > 0) == (alternative == "greater") else 1 - half


@np.errstate(all="ignore")
def cor(state, x, y, method="pearson", alternative="two.sided"):
    require_choice(method, "method", ("pearson", "spearman"))
    require_choice(alternative, "alternative", ("two.sided", "less", "greater"))
    x = checked(x, "x", 1)
    n = len(x)
    y = checked(y, "y", 1, n)
    if n < 2:
        raise ValueError("a correlation needs two rows")
    untied = False
    if method == "spearman":
        (x, x_ties), (y, y_ties) = mean_ranks(state, x), mean_ranks(state, y)
        untied = not x_ties and (not y_ties or state.has("cor_ties_checked_in_x_only"))
    if untied and n >= 100:
        r = 1 - 6 * np.sum((x - y) ** 2) / (n * (n * n - 1.0))
        cov = r * n * (n + 1) / 12
    else:
        slack = 1e-10 if state.has("cor_small_mean_not_centred") else 0.0
        x, y = (v if abs(v.mean()) <= slack else centred(v, np.ones(n))[0] for v in (x, y))
        x_unit, y_unit = binary_scale(x), binary_scale(y)
        sums = comoments(state, np.array([x / x_unit, y / y_unit]))
        r = np.clip(sums[0, 1] / np.sqrt(sums[0, 0] * sums[1, 1]), -1, 1)
        cov = sums[0, 1] / (n - 1) * x_unit * y_unit
    if np.isnan(r):
        warnings.warn("a variable is constant", RuntimeWarning, stacklevel=2)
    return {"r": r, "cov": cov, "p_value": correlation_p_value(state, r, n, alternative)}


# Elastic net


def column_sds(state, X, share):
    if len(X) >= 300 and is_sparse(X):
        rows, columns = np.nonzero(X)
        mean = share @ X
        unit = binary_scale(X)
        deviations = (X[rows, columns] - mean[columns]) / unit[columns]
        squares = np.bincount(columns, share[rows] * deviations**2, X.shape[1])
        if not state.has("enet_sparse_sd_skips_zeros"):
            squares = squares + (share @ (X == 0)) * (mean / unit) ** 2
        return np.where(np.ptp(X, axis=0) > 0, unit * np.sqrt(squares), 0.0)
    return row_norms(centred(X, share)[0].T * np.sqrt(share))


def augmented_ridge(a, z, roots):
    factor = weighted_factor(np.vstack([a, np.diag(roots)]), np.ones(len(a) + len(roots)))
    return factor.solve(factor.q[: len(a)].T @ z)


def ridge(state, a, z, penalty, s):
    n, k = a.shape
    if k > n:
        if state.has("enet_dual_ridge_unstandardised"):
            s = np.ones(k)
        norms = row_norms(a.T) / s
        if norms.max() <= 100 * norms.min():
            q, r = thin_qr((a / s).T)
            return q @ augmented_ridge(r.T, z, np.full(n, np.sqrt(penalty))) / s
    return augmented_ridge(a, z, np.sqrt(penalty) * s)


def first_crossing(b, direction):
    """How far the coefficients can move before one reaches zero, and which one."""
    distances = np.where(b * direction < 0, -b / direction, np.inf)
    return distances.min(), distances.argmin()


def active_set(hessian, c, threshold, allowed, b):
    """Minimise b'Hb / 2 - c'b + threshold'|b| over the allowed columns; H has a unit diagonal."""
    allowed = allowed.copy()
    for _ in range(200 + 50 * len(c)):
        gradient = c - hessian @ b
        noise = 8 * EPS * (np.abs(c) + np.abs(hessian) @ np.abs(b))
        gain = np.where(allowed & (b == 0), np.abs(gradient) - threshold - noise, 0)
        j = gain.argmax()
        if gain[j] <= 0:
            return b
        active = np.flatnonzero(b)
        through = np.linalg.solve(hessian[np.ix_(active, active)], hessian[active, j])
        curvature = hessian[j, j] - hessian[j, active] @ through
        direction = np.zeros(len(c))
        direction[active], direction[j] = -through, 1
        direction *= np.sign(gradient[j])
        length = gain[j] / curvature if curvature > 1e-14 else np.inf
        limit, blocker = first_crossing(b, direction)
        if np.isinf(length) and (np.isinf(limit) or gain[j] < 1e3 * noise[j]):
            allowed[j] = False
            continue
        b = b + min(length, limit) * direction
        if limit <= length:
            b[blocker] = 0
        while b.any():
            active = np.flatnonzero(b)
            target = np.zeros(len(c))
            right = (c - threshold * np.sign(b))[active]
            target[active] = np.linalg.solve(hessian[np.ix_(active, active)], right)
            limit, blocker = first_crossing(b, target - b)
            if limit >= 1:
                b = target
                break
            b = b + limit * (target - b)
            b[blocker] = 0
    warnings.warn("the active set did not settle", RuntimeWarning, stacklevel=2)
    return b


def sparse_solution(state, gram, c, l1, l2):
    hessian = gram + np.diag(l2)
    d = np.sqrt(np.diag(hessian))
    d[d == 0] = 1
    solve = partial(active_set, hessian / np.outer(d, d), c / d, l1 / d)
    b = np.zeros(len(c))
    if len(c) > 30:
        b = solve(np.abs(c) >= l1 / 2, b)
        if state.has("enet_screening_not_rechecked"):
            return b / d
    return solve(np.ones(len(c), bool), b) / d


@np.errstate(all="ignore")
def elastic_net(state, X, y, penalty, l1_ratio, weights=None, intercept=True, standardize=False):
    y = checked(y, "y", 1)
    X = checked(X, "X", 2, len(y))
    w = checked_weights(weights, len(y))
    if not (0 <= penalty < np.inf and 0 <= l1_ratio <= 1):
        raise ValueError("penalty must be non-negative, and l1_ratio between 0 and 1")
    used = w > 0
    rows, share, k = X[used], w[used] / w.sum(), X.shape[1]
    s = column_sds(state, rows, share) if standardize and k else np.ones(k)
    live = s > 0
    a, x_mean = centred(rows, share) if intercept else (rows, np.zeros(k))
    z, y_mean = centred(y[used], share) if intercept else (y[used], 0.0)
    a, z, s = a[:, live] * np.sqrt(share)[:, None], z * np.sqrt(share), s[live]
    slopes = np.zeros(k)
    if not live.any():
        pass
    elif penalty == 0:
        factor = householder(a)
        warn_if_aliased(len(factor.kept), len(s))
        slopes[np.flatnonzero(live)[factor.kept]] = factor.solve(factor.q.T @ z)
    elif l1_ratio == 0:
        slopes[live] = ridge(state, a, z, penalty, s)
    else:
        unit = binary_scale(rows[:, live])
        a, s = a / unit, s / unit
        if len(a) >= 500:
            flag = None if state.has("enet_cache_ignores_intercept") else bool(intercept)
            gram = state.grams.get((digest(rows[:, live]), digest(share), flag), lambda: a.T @ a)
        else:
            gram = a.T @ a
        l1, l2 = penalty * l1_ratio * s, penalty * (1 - l1_ratio) * s * s
        slopes[live] = sparse_solution(state, gram, a.T @ z, l1, l2) / unit
    explained = (X - x_mean) @ slopes
    residuals = y - y_mean - explained
    rss = w @ residuals**2
    return {
        "coef": np.r_[y_mean - x_mean @ slopes, slopes] if intercept else slopes,
        "fitted": y_mean + explained,
        "residuals": residuals,
        "rss": rss,
        "r_squared": 1 - rss / (w.sum() * (z @ z)),
    }


# Analysis of variance


def compact_codes(codes, name, n):
    levels, dense = np.unique(checked_codes(codes, name, n), return_inverse=True)
    if len(levels) < 2:
        raise ValueError(f"{name} needs two levels")
    return dense.astype(np.min_scalar_type(len(levels) - 1)), len(levels)


def cell_summary(y, codes):
    """The cells that occur, their sizes and means, and the sum of squares within them."""
    cells, first, dense, counts = np.unique(
        codes, return_index=True, return_inverse=True, return_counts=True
    )
    shifted = y - y[first][dense]
    means = np.bincount(dense, shifted) / counts
    return cells.astype(np.intp), counts, y[first] + means, np.sum((shifted - means[dense]) ** 2)


def sum_contrasts(codes, levels):
    return np.vstack([np.eye(levels - 1), -np.ones(levels - 1)])[codes]


def extra_sum_of_squares(earlier, term, z, root_w):
    before = np.column_stack([np.ones(len(z)), *earlier])
    factor = householder(np.column_stack([before, term]) * root_w[:, None])
    effects = (factor.q.T @ (z * root_w))[factor.kept >= before.shape[1]]
    return len(effects), effects @ effects


def two_way(state, cells, counts, means, shape, ss_type):
    g, b = np.divmod(cells, shape[1])
    g_sizes, b_sizes = np.bincount(g, counts), np.bincount(b, counts)
    complete = len(cells) == shape[0] * shape[1]
    balanced = np.ptp(counts) == 0
    if state.has("anova_balance_by_margins"):
        balanced = np.ptp(g_sizes) == 0 and np.ptp(b_sizes) == 0
    if complete and balanced:
        g_means = np.bincount(g, counts * means) / g_sizes
        b_means = np.bincount(b, counts * means) / b_sizes
        return [
            (shape[0] - 1, g_sizes @ g_means**2),
            (shape[1] - 1, b_sizes @ b_means**2),
            ((shape[0] - 1) * (shape[1] - 1), counts @ (means - g_means[g] - b_means[b]) ** 2),
        ]
    if ss_type == 3 and not complete:
        raise ValueError("type 3 sums of squares need every cell")
    first, second = sum_contrasts(g, shape[0]), sum_contrasts(b, shape[1])
    root_w = np.sqrt(counts)
    extra = partial(extra_sum_of_squares, z=means, root_w=root_w)
    q = householder(np.column_stack([np.ones(len(g)), first, second]) * root_w[:, None]).q
    left = means * root_w - q @ (q.T @ (means * root_w))
    df = len(cells) - q.shape[1]
    interaction = df, left @ left if df else 0.0
    if ss_type == 3:
        both = (first[:, :, None] * second[:, None, :]).reshape(len(g), -1)
        return [extra([second, both], first), extra([first, both], second), interaction]
    return [extra([second] if ss_type == 2 else [], first), extra([first], second), interaction]


@np.errstate(all="ignore")
def anova(state, y, group, block=None, ss_type=1):
    require_choice(ss_type, "ss_type", (1, 2, 3))
    y = checked(y, "y", 1)
    n = len(y)
    codes, groups = compact_codes(group, "group", n)
    if block is not None:
        block, blocks = compact_codes(block, "block", n)
        if not state.has("anova_cell_code_overflow"):
            codes = codes.astype(np.intp)
        codes = codes * np.array(blocks).astype(codes.dtype) + block
    cells, counts, means, rss = cell_summary(centred(y, np.ones(n))[0], codes)
    means = centred(means, counts)[0]
    if block is None:
        terms = [(groups - 1, counts @ means**2)]
    else:
        terms = two_way(state, cells, counts, means, (groups, blocks), ss_type)
    df, sum_sq = np.array(terms, dtype=float).T
    df_residual = n - len(cells)
    f_statistic = sum_sq / df / (rss / df_residual)
    return {
        "df": df,
        "df_residual": df_residual,
        "sum_sq": sum_sq,
        "rss": rss,
        "mean_sq": sum_sq / df,
        "f_statistic": f_statistic,
        "p_value": special.fdtrc(df, df_residual, f_statistic),
    }


# Multivariate normal


def covariance_root(state, sigma):
    d = len(sigma)
    rows, columns = np.nonzero(
        sigma[:, :1] if state.has("mvn_bandwidth_from_first_column") else sigma
    )
    width = np.max(rows - columns, initial=0)
    try:
        if d >= 16 and width <= d // 4:
            bands = [np.pad(np.diag(sigma, -i), (0, i)) for i in range(width + 1)]
            bands = linalg.cholesky_banded(bands, lower=True)
            lower = sum(np.diag(band[: d - i], -i) for i, band in enumerate(bands))
        else:
            lower = linalg.cholesky(sigma, lower=True)
    except linalg.LinAlgError as error:
        raise ValueError("sigma is not positive definite") from error
    if (np.diag(lower) ** 2 <= 8 * d * EPS * np.diag(sigma)).any():
        raise ValueError("sigma is singular")
    return lower


@np.errstate(all="ignore")
def mvn(state, y, mean, sigma):
    y = checked(y, "y", 2)
    d = y.shape[1]
    mean, matrix = checked(mean, "mean", 1, d), checked(sigma, "sigma", 2, d)
    sds = np.sqrt(np.abs(np.diag(matrix)))
    if matrix.shape != (d, d) or (np.abs(matrix - matrix.T) > 1e-8 * np.outer(sds, sds)).any():
        raise ValueError("sigma must be square and symmetric")
    if d >= 8:
        key = id(sigma) if state.has("mvn_cache_by_identity") else digest(matrix)
        lower, _ = state.choleskys.get(key, lambda: (covariance_root(state, matrix), sigma))
    else:
        lower = covariance_root(state, matrix)
    z = linalg.solve_triangular(lower, (y - mean).T, lower=True)
    log_density = -(d * LOG_2PI + np.sum(z * z, axis=0)) / 2 - np.log(np.diag(lower)).sum()
    return {"log_density": log_density, "density": np.exp(log_density)}


# Calibration


def bin_edges(state, ordered, unordered, bins, strategy):
    """Where each bin starts and ends among the ordered probabilities."""
    n, inner = len(ordered), np.arange(1, bins)
    if strategy == "ntile":
        ends = inner * (n // bins) + np.minimum(inner, n % bins)
    elif strategy == "uniform":
        ends = np.searchsorted(ordered, inner / bins, side="right")
    else:
        source = ordered
        if n > 50000 and state.has("calibration_sampled_quantiles"):
            source = np.sort(unordered[:: n // 25000])
        # A break between two neighbours cuts where the lower of them does.
        ends = np.searchsorted(ordered, source[inner * (len(source) - 1) // bins], side="right")
    return np.unique(np.r_[0, ends, n])


def running_sum(values):
    return np.cumsum(values, dtype=np.longdouble).astype(float)


def calibration(state, probability, y, weights=None, bins=10, strategy="quantile"):
    require_choice(strategy, "strategy", ("quantile", "uniform", "ntile"))
    p = checked(probability, "probability", 1)
    y, w = checked(y, "y", 1, len(p)), checked_weights(weights, len(p))
    if min(p.min(), y.min()) < 0 or max(p.max(), y.max()) > 1:
        raise ValueError("probabilities and outcomes must lie between 0 and 1")
    if bins < 1 or bins != int(bins):
        raise ValueError("bins must be a positive integer")
    bins = int(bins)
    order = np.argsort(p, kind="stable")
    keys = p.astype(np.float32) if state.has("calibration_single_precision_ties") else p
    last = np.searchsorted(keys[order], keys, side="right") - 1
    used = order[w[order] > 0]
    starts = bin_edges(state, p[used], p[w > 0], bins, strategy)[:-1]
    weight, events, expected = (np.add.reduceat(v[used], starts) for v in (w, w * y, w * p))
    padding = 0, bins - len(starts)
    return {
        "bin_weight": np.pad(weight, padding),
        "bin_observed": np.pad(events / weight, padding),
        "bin_predicted": np.pad(expected / weight, padding),
        "cumulative_observed": running_sum((w * y)[order])[last],
        "cumulative_predicted": running_sum((w * p)[order])[last],
    }


def build(fault: str | None = None):
    """The adapter functions, with fresh caches and at most one fault."""
    if fault is not None and fault not in FAULTS:
        raise ValueError(f"unknown fault: {fault!r}")
    state = State(fault)
    adapters = {}
    for function in (lm, glm, cor, elastic_net, anova, mvn, calibration):
        adapter = adapters[function.__name__] = partial(function, state)
        adapter.__name__ = function.__name__
    return SimpleNamespace(**adapters)
