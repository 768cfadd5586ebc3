"""Linear models, GLMs, correlation and the elastic net in float64, with switchable faults."""

import hashlib
import warnings
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy import linalg, sparse, special

_LM = {
    "chunk_short_tail": "The chunked QR skips a last chunk with fewer rows than columns.",
    "chunk_weight_slice": "The chunked QR gives every chunk the first chunk's weights.",
    "cache_weight_key": "The factor cache records that there were weights, but not which.",
    "cache_sampled_key": "Designs of over 20,000 cells are fingerprinted by a sample of rows.",
    "cache_scaled_in_place": "A cache hit scales the stored covariance, spoiling the third fit.",
    "sparse_negative": "The sparse cross-product loses the negative entries of a sparse design.",
    "indicator_counts": "The route for disjoint indicators takes counts for sums of weights.",
    "cholesky_guard": "Tall designs take normal equations up to a condition number of 1e7.",
    "block_inverse_sign": "From 48 coefficients the blocked inverse has a corner's sign wrong.",
    "t_table_gap": "From 31 to 120 df the t quantile is read from the table's row below.",
    "normal_tail": "Above 3,000 df, p-values come from the normal distribution.",
    "cluster_short_codes": "Unsorted cluster codes are sorted as 16 bits, and wrap past 65,535.",
    "cluster_last_singleton": "With sorted codes, a last cluster of one row joins the one before.",
    "tiny_weights_equal": "Weights within an absolute 1e-8 of each other are taken as equal.",
    "predict_aliased": "Predictions take the leading columns when an inner one was dropped.",
    "predict_shift": "Errors of predictions forget the shift of a column with a distant origin.",
    "predict_last_block": "Past 2,048 new rows, a partial block keeps the previous errors.",
    "leverage_cap": "Leverages are capped at 0.9999 in the leave-one-out measures.",
    "zero_weight_offset": "Fitted values of rows of weight zero lack the offset.",
    "rss_by_difference": "From 10,000 rows RSS is a difference, which cancels in a close fit.",
}
_GLM = {
    "subsample_one_step": "From 30,000 rows only one step follows the start from a subsample.",
    "stirling_short": "Log factorials past the table omit Stirling's corrections.",
    "successes_truncated": "Successes are truncated, not rounded, for the table of factorials.",
    "null_exposure_weights": "The closed-form Poisson null fit with an offset ignores weights.",
    "null_cache_offset": "The cache of null fits leaves the offset's values out of its key.",
    "grouping_offset": "From 1,000 rows, repeated rows are pooled even if their offsets differ.",
    "stale_information": "From 25 coefficients the covariance uses an early iteration's weights.",
    "cloglog_series": "Below a hazard of 0.002, the cloglog mean is taken as the hazard.",
    "halving_stops": "A step halved to keep the means valid is taken for convergence.",
    "probit_clip": "The probit's linear predictor is clipped at 5.",
}
_COR = {
    "merge_count": "Merging moments takes the running count as one chunk's, from the third chunk.",
    "ties_in_x_only": "From 200 rows the formula for untied ranks checks only x for ties.",
    "counting_probe": "Counting ranks checks only the first 100 values for being whole numbers.",
    "rank_cache_identity": "Ranks are cached by address, and go stale when a buffer is refilled.",
    "single_precision_ties": "From 5,000 rows, ties are detected in single precision.",
    "near_one_side": "The route for |r| above 0.999 ignores the sign of r in one-sided tests.",
}
_NET = {
    "screening_unchecked": "From 30 columns, those that screening discards are never rechecked.",
    "dual_row_count": "Ridge with more columns than rows divides by n, not the total weight.",
    "gram_cache_standardize": "The cached cross-product's key omits standardize.",
    "sparse_variance": "Standardising a sparse design leaves the zeros out of the variance.",
}
FAULTS = {
    name: (model, text)
    for model, group in {"lm": _LM, "glm": _GLM, "cor": _COR, "elastic_net": _NET}.items()
    for name, text in group.items()
}

EPS = np.finfo(float).eps
CHUNK = 16384
T_TABLE = {df: special.stdtrit(df, 0.975) for df in [*range(1, 31), 40, 50, 60, 80, 100, 120]}
LOG_FACTORIALS = special.gammaln(np.arange(64) + 1.0)


def _array(value, ndim, rows=None):
    a = np.asarray(value, dtype=float)
    if a.ndim != ndim or (rows is not None and len(a) != rows) or not np.isfinite(a).all():
        raise ValueError("an input has the wrong shape or is not finite")
    return a


def _inputs(X, y, weights, offset):
    X = _array(X, 2)
    n = len(X)
    w = np.ones(n) if weights is None else _array(weights, 1, n)
    if (w < 0).any() or not w.any():
        raise ValueError("weights must be non-negative, with at least one row in use")
    return X, _array(y, 1, n), w, np.zeros(n) if offset is None else _array(offset, 1, n)


def _digest(*arrays):
    h = hashlib.sha1(usedforsecurity=False)
    for a in arrays:
        h.update(repr(a.shape).encode() + a.tobytes())
    return h.digest()


def _cached(cache, key, compute):
    if key not in cache:
        if len(cache) >= 4:
            del cache[next(iter(cache))]
        cache[key] = compute()
    return cache[key]


def _binade(a):
    return np.ldexp(1.0, np.frexp(np.abs(a).max(axis=0))[1] - 1)


def _mean(a, w):
    first = w @ a / w.sum()
    return first + w @ (a - first) / w.sum()


def _design(X, intercept):
    return np.column_stack([np.ones(len(X)), X]) if intercept else X


def _spread(values, keep, p):
    out = np.full((p,) * values.ndim, np.nan)
    out[np.ix_(*[keep] * values.ndim)] = values
    return out


def _rows(values, used, fill):
    out = np.full((len(used), *values.shape[1:]), fill)
    out[used] = values
    return out


def _is_sparse(X):
    return len(X) >= 200 and X.shape[1] >= 6 and np.count_nonzero(X) < 0.15 * X.size


def _independent(R):
    """Drop each column that the earlier ones explain, as R does."""
    keep, norms = np.arange(R.shape[1]), np.linalg.norm(R, axis=0)
    while True:
        d = np.abs(np.diag(R))
        bad = np.flatnonzero(d <= 1e-7 * norms[keep[: len(d)]])
        if not len(bad):
            if not len(d):
                raise ValueError("there is no coefficient to estimate")
            return keep[: len(d)], R[: len(d), : len(d)]
        keep = np.delete(keep, bad[0])
        R = np.linalg.qr(np.delete(R, bad[0], axis=1), mode="r")


def _triangle(fault, A, w):
    """The triangular factor of sqrt(w) A, by the cheapest safe route."""
    n, p = A.shape
    root = np.sqrt(w)[:, None]
    if p >= 3 and ((A == 0) | (A == 1)).all() and (A.sum(axis=1) == 1).all():
        return np.diag(np.sqrt(A.sum(axis=0) if fault == "indicator_counts" else w @ A))
    if n > 2 * CHUNK:
        R = np.empty((0, p))
        for start in range(0, n, CHUNK):
            block = A[start : start + CHUNK]
            if fault == "chunk_short_tail" and len(block) < p:
                break
            at = 0 if fault == "chunk_weight_slice" else start
            R = np.linalg.qr(np.vstack([R, block * root[at : at + len(block)]]), mode="r")
        return R
    B, gram = A * root, None
    if _is_sparse(A[:, 1:]):
        i, j = np.nonzero(B > 0 if fault == "sparse_negative" else B)
        S = sparse.csr_array((B[i, j], (i, j)), shape=B.shape)
        gram = (S.T @ S).toarray()
    elif n >= max(2000, 50 * p):
        gram = B.T @ B
    if gram is not None and (d := np.sqrt(np.diag(gram))).all():
        values = np.linalg.eigvalsh(gram / np.outer(d, d))
        if values[0] * (1e14 if fault == "cholesky_guard" else 25) > values[-1]:
            return linalg.cholesky(gram)
    return np.linalg.qr(B, mode="r")


def _inverse(fault, R):
    p = len(R)
    if p < 48:
        return linalg.solve_triangular(R, np.eye(p))
    h = p // 2
    top, bottom = _inverse(fault, R[:h, :h]), _inverse(fault, R[h:, h:])
    corner = top @ R[:h, h:] @ bottom
    sign = 1 if fault == "block_inverse_sign" else -1
    return np.block([[top, sign * corner], [np.zeros((p - h, h)), bottom]])


def _factor(fault, A, w, intercept):
    """Shift distant columns, scale and factor. `back` undoes the shift and the scaling."""
    shift = np.zeros(A.shape[1])
    if intercept:
        mean = _mean(A, w)
        width = np.ptp(A, axis=0)
        far = (np.abs(mean) > 1e3 * width) & (width > 1e-13 * np.abs(mean))
        shift[far] = mean[far]
    scale = _binade(A - shift)
    keep, R = _independent(_triangle(fault, (A - shift) / scale, w))
    shift, scale = shift[keep], scale[keep]
    back = np.diag(1 / scale)
    back[0] -= shift / scale
    T = back @ _inverse(fault, R)
    return SimpleNamespace(keep=keep, R=R, shift=shift, scale=scale, back=back, T=T, cov=T @ T.T)


def _whiten(R, Z):
    return linalg.solve_triangular(R, Z.T, trans="T").T


def _t_quantile(fault, df):
    if fault == "t_table_gap" and 30 < df < 120:
        df = max(row for row in T_TABLE if row <= df)
    return T_TABLE[df] if df in T_TABLE else special.stdtrit(df, 0.975)


def _cluster_sums(fault, scores, codes):
    if (np.diff(codes) >= 0).all():
        scan = codes[:-1] if fault == "cluster_last_singleton" else codes
    else:
        if codes.min() >= 0 and (codes.max() < 65536 or fault == "cluster_short_codes"):
            codes = codes.astype(np.int64).astype(np.uint16)  # sorts by radix
        order = np.argsort(codes, kind="stable")
        scan, scores = codes[order], scores[order]
    return np.add.reduceat(scores, np.r_[0, np.flatnonzero(np.diff(scan)) + 1])


def _sandwich(out, name, scores, factor, keep, p):
    v = _spread(scores.T @ scores * factor, keep, p)
    out[f"vcov_{name}"], out[f"se_{name}"] = v, np.sqrt(np.diag(v))


def _predict(fault, f, new, beta, sigma, q):
    columns = np.arange(len(f.keep)) if fault == "predict_aliased" else f.keep
    Z = (new[:, columns] - f.shift) / f.scale
    value = Z @ beta
    if fault == "predict_shift":
        Z = new[:, columns] / f.scale
    se, buffer = np.empty(len(Z)), np.empty(2048)
    for start in range(0, len(Z), 2048):
        block = Z[start : start + 2048]
        if not (fault == "predict_last_block" and start and len(block) < 2048):
            buffer[: len(block)] = np.linalg.norm(_whiten(f.R, block), axis=1)
        se[start : start + 2048] = sigma * buffer[: len(block)]
    return {
        "predicted": value,
        "se_predicted": se,
        "predicted_conf_int": value[:, None] + np.outer(se, [-q, q]),
        "prediction_int": value[:, None] + np.outer(np.hypot(se, sigma), [-q, q]),
    }


def _influence(fault, Q, f, e, rss, df, used, p):
    h = np.einsum("ij,ij->i", Q, Q)
    h[h > 1 - 50 * EPS] = 1
    rest = np.where(h < 1, 1 - h, np.nan)
    if fault == "leverage_cap":
        rest = np.maximum(rest, 1e-4)
    standard = e / np.sqrt(rss / df * rest)
    loo = np.sqrt(np.maximum(rss - e**2 / rest, 0) / (df - 1 if df > 1 else np.nan))
    student = e / np.where(loo > 0, loo, np.nan) / np.sqrt(rest)
    out = {
        "hat": _rows(h, used, 0.0),
        "rstandard": _rows(standard, used, np.nan),
        "rstudent": _rows(student, used, np.nan),
        "loo_sigma": _rows(loo, used, np.nan),
        "cooks_distance": _rows(standard**2 * h / rest / len(f.keep), used, 0.0),
        "dffits": _rows(student * np.sqrt(h / rest), used, 0.0),
        "press": np.sum((e / rest) ** 2),
    }
    scores = Q @ f.T.T * np.where(df > 0, e, np.nan)[:, None]
    _sandwich(out, "hc0", scores, 1, f.keep, p)
    _sandwich(out, "hc1", scores, len(e) / df, f.keep, p)
    _sandwich(out, "hc2", scores / np.sqrt(rest)[:, None], 1, f.keep, p)
    _sandwich(out, "hc3", scores / rest[:, None], 1, f.keep, p)
    return out, scores


@np.errstate(divide="ignore", invalid="ignore")
def _lm(state, X, y, weights=None, offset=None, intercept=True, cluster=None, new_X=None):
    fault = state.fault
    X, y, all_w, offset = _inputs(X, y, weights, offset)
    full, used = _design(X, intercept), all_w > 0
    A, w, z = full[used], all_w[used], (y - offset)[used]
    n, p = A.shape
    if np.ptp(w) <= (1e-8 if fault == "tiny_weights_equal" else 0):
        w = np.full(n, w[0])
    sample = A[:: max(n // 64, 1)] if fault == "cache_sampled_key" and A.size > 20000 else A
    weight_key = weights is None if fault == "cache_weight_key" else _digest(w)
    key = (A.shape, _digest(sample), weight_key, bool(intercept))
    hit = key in state.factors
    f = _cached(state.factors, key, lambda: _factor(fault, A, w, intercept))
    keep, rank, root = f.keep, len(f.keep), np.sqrt(w)
    if rank < p:
        warnings.warn("aliased columns were dropped", RuntimeWarning, stacklevel=2)
    all_Z = (full[:, keep] - f.shift) / f.scale
    Z = all_Z[used]
    Q = _whiten(f.R, Z * root[:, None])
    centre = _mean(z, w) if intercept else 0.0
    z = z - centre
    beta = np.zeros(rank)
    for _ in range(3):  # a solve and two refinements
        beta += linalg.solve_triangular(f.R, Q.T @ (root * (z - Z @ beta)))
    explained = all_Z @ beta
    residuals = y - offset - centre - explained
    if n == rank:
        residuals[used] = 0
    fitted = explained + centre + offset
    if fault == "zero_weight_offset":
        fitted[~used] -= offset[~used]
        residuals[~used] += offset[~used]
    beta[0] += centre
    e, df, slopes = root * residuals[used], np.float64(n - rank), rank - bool(intercept)
    rss, mss = e @ e, w @ explained[used] ** 2 if slopes else np.float64(0)
    if fault == "rss_by_difference" and n >= 10000:
        rss = abs(w @ z**2 - mss)
    sigma, cov = np.sqrt(rss / df), _spread(f.cov, keep, p)
    if fault == "cache_scaled_in_place" and hit:
        f.cov *= sigma**2
    coef, se = _spread(f.back @ beta, keep, p), sigma * np.sqrt(np.diag(cov))
    t, q = coef / se, _t_quantile(fault, df)
    normal = fault == "normal_tail" and df > 3000
    f_statistic = mss / slopes / sigma**2
    log_lik = (np.log(w).sum() - n * (np.log(2 * np.pi * rss / n) + 1)) / 2
    out, scores = _influence(fault, Q, f, e, rss, df, used, p)
    out |= {
        "coef": coef,
        "rank": rank,
        "df_residual": df,
        "df_model": slopes,
        "fitted": fitted,
        "residuals": residuals,
        "rss": rss,
        "sigma": sigma,
        "cov_unscaled": cov,
        "vcov": cov * sigma**2,
        "se": se,
        "statistic": t,
        "p_value": 2 * (special.ndtr(-abs(t)) if normal else special.stdtr(df, -abs(t))),
        "conf_int": coef[:, None] + np.outer(se, [-q, q]),
        "r_squared": mss / (mss + rss),
        "adj_r_squared": 1 - rss / (mss + rss) * (n - bool(intercept)) / df,
        "f_statistic": f_statistic,
        "f_p_value": special.fdtrc(slopes, df, f_statistic),
        "log_lik": log_lik,
        "aic": 2 * (rank + 1) - 2 * log_lik,
        "bic": np.log(n) * (rank + 1) - 2 * log_lik,
        "extract_aic": n * np.log(rss / n) + 2 * rank,
    }
    if cluster is not None:
        sums = _cluster_sums(fault, scores, _array(cluster, 1, len(y))[used])
        g = len(sums)
        _sandwich(out, "cluster", sums, g / (g - 1) * (n - 1) / df if g > 1 else np.nan, keep, p)
    if new_X is not None:
        new = _design(_array(new_X, 2), intercept)
        if new.shape[1] != p:
            raise ValueError("new_X has the wrong number of columns")
        out |= _predict(fault, f, new, beta, sigma, q)
    return out


DEFAULT_LINKS = {
    "binomial": "logit",
    "poisson": "log",
    "gaussian": "identity",
    "gamma": "inverse",
    "inverse_gaussian": "1/mu^2",
}
POWERS = {"identity": 1.0, "inverse": -1.0, "sqrt": 0.5, "1/mu^2": -2.0}
VARIANCE_POWERS = {"gaussian": 0, "poisson": 1, "gamma": 2, "inverse_gaussian": 3}
LINKS = {
    "logit": special.logit,
    "probit": special.ndtri,
    "cloglog": lambda mu: np.log(-np.log1p(-mu)),
    "log": np.log,
} | {name: lambda mu, power=power: mu**power for name, power in POWERS.items()}


def _means(model, eta):
    """The mean, its complement, its slope in eta and the variance function."""
    if model.link == "logit":
        mu, rest = special.expit(eta), special.expit(-eta)
        slope = mu * rest
    elif model.link == "probit":
        eta = np.clip(eta, -5, 5) if model.fault == "probit_clip" else eta
        mu, rest = special.ndtr(eta), special.ndtr(-eta)
        slope = np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)
    elif model.link == "cloglog":
        hazard = np.exp(eta)
        small = hazard < (2e-3 if model.fault == "cloglog_series" else EPS)
        mu, rest = np.where(small, hazard, -np.expm1(-hazard)), np.exp(-hazard)
        slope = np.exp(eta - hazard)
    elif model.link == "log":
        mu = slope = np.exp(eta)
        rest = -np.expm1(eta)
    else:
        a = 1 / POWERS[model.link]
        mu, slope = eta**a, a * eta ** (a - 1)
        rest = 1 - mu
    if model.link in ("logit", "probit", "cloglog"):
        mu, rest, slope = (np.maximum(a, 1e-300) for a in (mu, rest, slope))
    variance = mu * rest if model.family == "binomial" else mu ** VARIANCE_POWERS[model.family]
    return mu, rest, slope, variance


def _divergence(y, mu):
    """y log(y / mu) - (y - mu), without cancellation."""
    v = (y - mu) / (y + mu)
    series = (y - mu) * v + 2 * y * v**3 * np.polyval(1 / np.arange(17.0, 2, -2), v * v)
    return np.where(np.abs(v) < 0.1, series, special.xlogy(y, y / mu) - (y - mu))


def _unit_deviance(model, y, eta):
    mu, rest, _, _ = _means(model, eta)
    if model.family == "gaussian":
        return (y - mu) ** 2
    valid = (mu > 0) & ((eta > 0) | (model.link != "sqrt"))
    if model.family == "binomial":
        d, valid = 2 * (_divergence(y, mu) + _divergence(1 - y, rest)), valid & (rest > 0)
    elif model.family == "poisson":
        d = 2 * _divergence(y, mu)
    elif model.family == "gamma":
        d = 2 * _divergence(mu, y) / mu
    else:
        d = ((y - mu) / mu) ** 2 / y
    return np.where(valid, d, np.nan)


def _irls(model, Z, y, w, offset, beta=None, limit=200):
    """Fisher scoring with step halving: the coefficients, and an early linear predictor."""

    def deviance(b):
        return w @ _unit_deviance(model, y, Z @ b + offset)

    def solve(eta, base):
        mu, rest, slope, variance = _means(model, eta)
        root = np.sqrt(w) * np.abs(slope) / np.sqrt(variance)
        gap = np.where(y == 1, rest, y - mu) if model.family == "binomial" else y - mu
        target = root * (base + gap / slope)
        if not np.isfinite(target).all():
            raise ValueError("no valid coefficients were found")
        effects, R = linalg.qr_multiply(Z * root[:, None], target)
        floor = EPS * np.linalg.norm(root * (np.abs(eta) + np.abs(offset) + np.abs(mu / slope)))
        return linalg.solve_triangular(R, effects), np.linalg.norm(effects), floor

    link = LINKS[model.link]
    if beta is None or not np.isfinite(deviance(beta)):
        starts = {"binomial": (w * y + 0.5) / (w + 1), "poisson": y + 0.1}
        eta = link(starts.get(model.family, y))
        beta = solve(eta, eta - offset)[0]
        if not np.isfinite(deviance(beta)):
            beta = np.linalg.lstsq(Z, link(_mean(y, w)) - offset, rcond=None)[0]
    current, early, previous = deviance(beta), Z @ beta + offset, np.inf
    if not np.isfinite(current):
        raise ValueError("no valid starting values were found")
    for iteration in range(limit):
        eta = Z @ beta + offset
        early = eta if iteration <= 1 else early
        step, size, floor = solve(eta, 0.0)
        if size <= 4 * floor or previous <= size <= 1e-11 * np.sqrt(current) + 1e3 * floor:
            return beta + step, early
        previous, invalid = size, False
        for _ in range(60):
            trial = deviance(beta + step)
            if trial <= current * (1 + 1e-12) + 10 * floor * np.sqrt(current):
                break
            invalid |= not np.isfinite(trial)
            step /= 2
        else:
            break
        beta, current = beta + step, trial
        if limit == 1 or (invalid and model.fault == "halving_stops"):
            return beta, early
    warnings.warn("the fit did not converge", RuntimeWarning, stacklevel=2)
    return beta, early


def _fit_glm(model, Z, y, w, offset):
    n, fault = len(y), model.fault
    if n >= 1000 and len(np.unique(Z[:200], axis=0)) <= 50:
        key = Z if fault == "grouping_offset" else np.column_stack([Z, offset])
        _, first, group = np.unique(key, axis=0, return_index=True, return_inverse=True)
        total = np.bincount(group, w)
        beta, _ = _irls(model, Z[first], np.bincount(group, w * y) / total, total, offset[first])
        return beta, Z @ beta + offset
    start = None
    if n >= 30000 and model.link in ("logit", "log"):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                start, _ = _irls(model, Z[::16], y[::16], w[::16], offset[::16], limit=20)
            except ValueError:
                start = None
        if caught or start is None or np.linalg.cond(Z[::16]) > 1e6:
            start = None
    once = start is not None and fault == "subsample_one_step"
    return _irls(model, Z, y, w, offset, start, 1 if once else 200)


def _null_predictor(model, y, w, offset):
    if not offset.any():
        return np.full(len(y), LINKS[model.link](_mean(y, w)))
    if (model.family, model.link) == ("poisson", "log"):
        v = np.ones(len(y)) if model.fault == "null_exposure_weights" else w
        return offset + np.log(v @ y) - special.logsumexp(offset, b=v)
    try:
        return offset + _irls(model, np.ones((len(y), 1)), y, w, offset)[0]
    except ValueError:
        warnings.warn("the null model could not be fitted", RuntimeWarning, stacklevel=2)
        return np.full(len(y), np.nan)


def _log_factorial(fault, k):
    if (k != np.floor(k)).any():
        return special.gammaln(k + 1)
    big = np.maximum(k, 64)
    value = (big + 0.5) * np.log(big) - big + np.log(2 * np.pi) / 2
    if fault != "stirling_short":
        value += np.polyval([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12], big**-2) / big
    return np.where(k < 64, LOG_FACTORIALS[np.minimum(k, 63).astype(int)], value)


def _log_lik(model, y, w, deviance):
    lf = partial(_log_factorial, model.fault)
    if model.family == "binomial":
        k = w * y
        if np.allclose(k, np.rint(k), rtol=1e-12, atol=0):
            k = np.floor(k) if model.fault == "successes_truncated" else np.rint(k)
        best = special.xlogy(w * y, y) + special.xlogy(w * (1 - y), 1 - y)
        return np.sum(lf(w) - lf(k) - lf(w - k) + best) - deviance / 2
    if model.family == "poisson":
        return w @ (special.xlogy(y, y) - y - lf(y)) - deviance / 2
    if model.family == "gaussian":
        return (np.log(w).sum() - len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1)) / 2
    total = w.sum()
    if model.family == "gamma":
        a = total / deviance
        if a > 200:
            term = np.log(a / (2 * np.pi)) / 2 - (1 / 12 - 1 / (360 * a * a)) / a
        else:
            term = a * np.log(a) - a - special.gammaln(a)
        return total * (term - 0.5) - w @ np.log(y)
    return -(total * (np.log(2 * np.pi * deviance / total) + 1) + 3 * w @ np.log(y)) / 2


@np.errstate(all="ignore")
def _glm(state, X, y, family, link=None, weights=None, offset=None, intercept=True):
    fault, base = state.fault, family.removeprefix("quasi")
    if base not in DEFAULT_LINKS or (link := link or DEFAULT_LINKS[base]) not in LINKS:
        raise ValueError("unknown family or link")
    X, all_y, all_w, all_offset = _inputs(X, y, weights, offset)
    lowest = all_y.min()
    if (
        (base != "gaussian" and lowest < 0)
        or (base == "binomial" and all_y.max() > 1)
        or (base in ("gamma", "inverse_gaussian") and lowest == 0)
    ):
        raise ValueError("the response is outside the family's range")
    model = SimpleNamespace(family=base, link=link, fault=fault)
    full, used = _design(X, intercept), all_w > 0
    y, w, offset = all_y[used], all_w[used], all_offset[used]
    n, p = len(y), full.shape[1]
    f = _factor(None, full[used], w, intercept)
    keep, rank = f.keep, len(f.keep)
    if rank < p:
        warnings.warn("aliased columns were dropped", RuntimeWarning, stacklevel=2)
    all_Z = (full[:, keep] - f.shift) / f.scale
    Z = all_Z[used]
    beta, early = _fit_glm(model, Z, y, w, offset)
    eta = all_Z @ beta + all_offset
    mu, rest, slope, variance = _means(model, eta)
    edge = np.minimum(mu, rest) if base == "binomial" else mu
    if base in ("binomial", "poisson") and edge[used].min() < 1e-12:
        warnings.warn("fitted means at the boundary: separation?", RuntimeWarning, stacklevel=2)
    pearson = np.where(used, (all_y - mu) * np.sqrt(all_w / variance), 0)
    units = np.where(used, all_w * _unit_deviance(model, all_y, eta), 0)
    deviance, df, fixed = units.sum(), n - rank, family in ("binomial", "poisson")
    dispersion = 1.0 if fixed else pearson @ pearson / (df or np.nan)
    stale = fault == "stale_information" and rank >= 25
    _, _, d, v = _means(model, early if stale else eta[used])
    Q, R = np.linalg.qr(Z * (np.sqrt(w) * np.abs(d) / np.sqrt(v))[:, None])
    T = f.back @ _inverse(None, R)
    coef, vcov = _spread(f.back @ beta, keep, p), _spread(T @ T.T * dispersion, keep, p)
    se, null = np.sqrt(np.diag(vcov)), offset
    if intercept:
        offset_key = offset.any() if fault == "null_cache_offset" else _digest(offset)
        key = (base, link, _digest(y, w), offset_key)
        null = _cached(state.nulls, key, lambda: _null_predictor(model, y, w, offset))
    log_lik = _log_lik(model, y, w, deviance) if base == family else np.nan
    t, count = coef / se, rank + (not fixed)
    out = {
        "coef": coef,
        "rank": rank,
        "df_residual": df,
        "df_null": n - bool(intercept),
        "linear_predictor": eta,
        "fitted": mu,
        "residuals": all_y - mu,
        "working_residuals": (all_y - mu) / slope,
        "pearson_residuals": pearson,
        "deviance_residuals": np.sign(all_y - mu) * np.sqrt(units),
        "deviance": deviance,
        "null_deviance": w @ _unit_deviance(model, y, null),
        "dispersion": dispersion,
        "vcov": vcov,
        "se": se,
        "statistic": t,
        "p_value": 2 * (special.ndtr(-abs(t)) if fixed else special.stdtr(df, -abs(t))),
        "log_lik": log_lik,
        "aic": 2 * count - 2 * log_lik,
        "bic": np.log(n) * count - 2 * log_lik,
        "hat": _rows(np.einsum("ij,ij->i", Q, Q), used, 0.0),
    }
    _sandwich(out, "hc0", Q @ T.T * pearson[used, None], 1, keep, p)
    return out


def _midranks(fault, x):
    probe = x[:100] if fault == "counting_probe" else x
    if len(x) >= 500 and np.ptp(x) < 4096 and (probe == np.floor(probe)).all():
        codes = (x - x.min()).astype(int)
        counts = np.bincount(codes)
    else:
        single = fault == "single_precision_ties" and len(x) >= 5000
        key = x.astype(np.float32) if single else x
        _, codes, counts = np.unique(key, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[codes], counts.max() > 1


def _ranks(state, x):
    if len(x) < 1000:
        return _midranks(state.fault, x)
    key = (x.ctypes.data, len(x)) if state.fault == "rank_cache_identity" else _digest(x)
    return _cached(state.ranks, key, lambda: (x, _midranks(state.fault, x)))[1]


def _comoments(fault, data):
    count, mean, total = 0, np.zeros(2), np.zeros((2, 2))
    for start in range(0, data.shape[1], 2 * CHUNK):
        block = data[:, start : start + 2 * CHUNK]
        m, centre = block.shape[1], block.mean(axis=1)
        block, delta = block - centre[:, None], centre - mean
        total += block @ block.T + np.outer(delta, delta) * (count * m / (count + m))
        mean += delta * (m / (count + m))
        count = m if fault == "merge_count" else count + m
    return total


@np.errstate(divide="ignore", invalid="ignore")
def _cor(state, x, y, method="pearson", alternative="two.sided"):
    fault, x = state.fault, _array(x, 1)
    n = len(x)
    y, untied = _array(y, 1, n), False
    if method not in ("pearson", "spearman") or alternative not in ("two.sided", "less", "greater"):
        raise ValueError("unknown method or alternative")
    if n < 3:
        raise ValueError("at least three rows are needed")
    if method == "spearman":
        (x, x_tied), (y, y_tied) = _ranks(state, x), _ranks(state, y)
        untied = n >= 200 and not x_tied and (not y_tied or fault == "ties_in_x_only")
    if not (np.ptp(x) and np.ptp(y)):
        warnings.warn("a variable is constant", RuntimeWarning, stacklevel=2)
        return {"r": np.nan, "p_value": np.nan, "cov": 0.0}
    sx, sy = _binade(x), _binade(y)
    data = np.vstack([x / sx, y / sy])
    for _ in range(2):
        data -= data.mean(axis=1, keepdims=True)
    m = _comoments(fault, data)
    r = m[0, 1] / np.sqrt(m[0, 0] * m[1, 1])
    if untied:
        r = 1 - 6 * np.sum((x - y) ** 2) / (n * (n * n - 1.0))
    r = np.clip(r, -1, 1)
    if abs(r) > 0.999:  # 1 - r^2 from the residuals, which do not cancel
        rest = np.sum((data[1] - m[0, 1] / m[0, 0] * data[0]) ** 2) / m[1, 1]
        t = (abs(r) if fault == "near_one_side" else r) * np.sqrt((n - 2) / rest)
    else:
        t = r * np.sqrt((n - 2) / ((1 - r) * (1 + r)))
    tail = special.stdtr(n - 2, {"two.sided": -abs(t), "less": t, "greater": -t}[alternative])
    p_value = 2 * tail if alternative == "two.sided" else tail
    return {"r": r, "p_value": p_value, "cov": m[0, 1] / (n - 1) * sx * sy}


def _descend(G, c, l1, l2, allowed):
    """Coordinate descent on the cross-product, finished by an exact solve on the active set."""
    H, b = G + l2 * np.eye(len(c)), np.zeros(len(c))
    for _ in range(3000):
        for j in np.flatnonzero(allowed):
            u = c[j] - H[j] @ b + H[j, j] * b[j]
            b[j] = np.sign(u) * max(abs(u) - l1, 0) / H[j, j]
        while len(on := np.flatnonzero(b)):
            d = np.sqrt(H[on, on])
            values, V = np.linalg.eigh(H[np.ix_(on, on)] / np.outer(d, d))
            g = (c[on] - H[on] @ b - l1 * np.sign(b[on])) / d
            if singular := values[0] < 1e-14 * values[-1]:
                step = V[:, 0] / d
                step *= -1 if step @ np.sign(b[on]) > 0 else 1
            else:
                step = V @ (V.T @ g / values) / d
            reach = np.where(step * b[on] < 0, -b[on] / step, np.inf)
            if not singular and reach.min() > 1:
                b[on] += step
                break
            b[on] += reach.min() * step
            b[on[reach.argmin()]] = 0
        slack = 1e-14 * (np.abs(c) + np.abs(H) @ np.abs(b))
        if (np.abs(c - H @ b) <= l1 + slack)[allowed & (b == 0)].all():
            return b
    warnings.warn("the fit did not converge", RuntimeWarning, stacklevel=2)
    return b


@np.errstate(divide="ignore", invalid="ignore")
def _elastic_net(state, X, y, penalty, l1_ratio, weights=None, intercept=True, standardize=False):
    fault = state.fault
    X, y, w, _ = _inputs(X, y, weights, None)
    if not (0 <= penalty < np.inf and 0 <= l1_ratio <= 1):
        raise ValueError("penalty or l1_ratio is out of range")
    (n, k), v, mean = X.shape, w / w.sum(), _mean(X, w)
    constant, scale = np.ptp(X[w > 0], axis=0) == 0, np.ones(k)
    if standardize and _is_sparse(X):
        i, j = np.nonzero(X)
        variance = np.bincount(j, v[i] * (X[i, j] - mean[j]) ** 2, k)
        if fault != "sparse_variance":
            variance = variance + v @ (X == 0) * mean**2
        scale = np.sqrt(variance)
    elif standardize:
        scale = np.sqrt(v @ (X - mean) ** 2)
    scale[constant] = 1
    shift, centre = (mean, _mean(y, w)) if intercept else (np.zeros(k), 0.0)
    B, z = (X - shift) / scale * np.sqrt(v)[:, None], (y - centre) * np.sqrt(v)
    if intercept or standardize:
        B[:, constant] = 0
    l1, l2, live = penalty * l1_ratio, penalty * (1 - l1_ratio), B.any(axis=0)
    b = np.zeros(k)
    if live.any() and penalty == 0:
        keep, _ = _independent(np.linalg.qr(B, mode="r"))
        effects, R = linalg.qr_multiply(B[:, keep], z)
        b[keep] = linalg.solve_triangular(R, effects)
    elif l1 == 0 and k > n:
        U, s, Vt = np.linalg.svd(B, full_matrices=False)
        ridge = l2 * n / w.sum() if fault == "dual_row_count" else l2
        b = Vt.T @ (s / (s * s + ridge) * (U.T @ z)) * live
    elif live.any():
        key = (_digest(X, w), bool(intercept), fault == "gram_cache_standardize" or standardize)
        G, c = _cached(state.grams, key, lambda: B.T @ B), B.T @ z
        allowed = live & (np.abs(c) >= 2 * l1 - np.abs(c).max()) if k >= 30 else live
        b = _descend(G, c, l1, l2, allowed)
        if fault != "screening_unchecked" and (np.abs(c - G @ b) > l1)[live & ~allowed].any():
            b = _descend(G, c, l1, l2, live)
    b = b / scale
    explained = (X - shift) @ b
    residuals = y - centre - explained
    rss = w @ residuals**2
    return {
        "coef": np.r_[centre - shift @ b, b] if intercept else b,
        "fitted": centre + explained,
        "residuals": residuals,
        "rss": rss,
        "r_squared": 1 - rss / (w @ (y - centre) ** 2),
    }


def build(fault: str | None = None):
    """The four adapters, with caches of their own and at most one fault switched on."""
    if fault is not None and fault not in FAULTS:
        raise ValueError(f"unknown fault: {fault}")
    state = SimpleNamespace(fault=fault, factors={}, nulls={}, ranks={}, grams={})

    def lm(X, y, weights=None, offset=None, intercept=True, cluster=None, new_X=None):
        return _lm(state, X, y, weights, offset, intercept, cluster, new_X)

    def glm(X, y, family, link=None, weights=None, offset=None, intercept=True):
        return _glm(state, X, y, family, link, weights, offset, intercept)

    def cor(x, y, method="pearson", alternative="two.sided"):
        return _cor(state, x, y, method, alternative)

    def elastic_net(X, y, penalty, l1_ratio, weights=None, intercept=True, standardize=False):
        return _elastic_net(state, X, y, penalty, l1_ratio, weights, intercept, standardize)

    return SimpleNamespace(lm=lm, glm=glm, cor=cor, elastic_net=elastic_net)
