"""The tests of assumptions from their textbook definitions, in mpmath. It shares no code with refimpl."""

import mpmath

mp = mpmath.mp.clone()
mp.dps = 90


def _vector(values):
    return [mp.mpf(float(value)) for value in values]


def _residuals(X, y):
    X, y = mp.matrix(X), mp.matrix(y)
    return list(y - X * mp.lu_solve(X.T * X, X.T * y))


def _centred(values):
    mean = mp.fsum(values) / len(values)
    return [value - mean for value in values]


def _correlation(later, earlier, lag):
    later, earlier = _centred(later), _centred(earlier)
    return mp.fdot(later[lag:], earlier[:-lag]) / (mp.norm(later) * mp.norm(earlier))


def _chi_squared(x, df):
    return mp.gammainc(mp.mpf(df) / 2, x / 2, mp.inf, regularized=True)


def _student(t, df):
    return mp.betainc(mp.mpf(df) / 2, 0.5, 0, df / (df + t * t), regularized=True)


def _predicted(X, y, rows, row):
    """The standardised error in one row of the fit of some others, and that fit's RSS."""
    A, b, x = mp.matrix([X[i] for i in rows]), mp.matrix([y[i] for i in rows]), mp.matrix(X[row])
    inverse = (A.T * A) ** -1
    coef = inverse * (A.T * b)
    error = (y[row] - mp.fdot(x, coef)) / mp.sqrt(1 + mp.fdot(x, inverse * x))
    return error, mp.norm(b - A * coef) ** 2


def diagnostics(X, y, lag):
    X, y = [_vector([1, *row]) for row in X], _vector(y)
    n, p, e = len(y), len(X[0]), _residuals(X, y)
    m2, m3, m4 = (mp.fsum(value**k for value in e) / n for k in (2, 3, 4))
    squares = [value**2 for value in e]
    total, rest = mp.norm(_centred(squares)) ** 2, mp.norm(_residuals(X, squares)) ** 2
    recursive = [_predicted(X, y, range(t), t)[0] for t in range(p, n)]
    spread = mp.norm(_centred(recursive)) / mp.sqrt(n - p - 1)
    left_out = (_predicted(X, y, [i for i in range(n) if i != t], t) for t in range(n))
    lags = range(1, lag + 1)
    out = {
        "durbin_watson": mp.fsum((e[t] - e[t - 1]) ** 2 for t in range(1, n)) / (n * m2),
        "autocorrelation": _correlation(e, e, lag),
        "cross_correlation": _correlation(e, [row[1] for row in X], lag),
        "ljung_box": n * (n + 2) * mp.fsum(_correlation(e, e, k) ** 2 / (n - k) for k in lags),
        "skewness": m3 / m2**1.5,
        "kurtosis": m4 / m2**2,
        "jarque_bera": n * (m3**2 / m2**3 / 6 + (m4 / m2**2 - 3) ** 2 / 24),
        "breusch_pagan": n * (1 - rest / total),
        "breusch_pagan_original": (total - rest) / m2**2 / 2,
        "harvey_collier": abs(mp.fsum(recursive)) / mp.sqrt(n - p) / spread,
        "outlier": max(abs(error) / mp.sqrt(rss / (n - p - 1)) for error, rss in left_out),
    }
    dfs = {
        "ljung_box": lag,
        "jarque_bera": 2,
        "breusch_pagan": p - 1,
        "breusch_pagan_original": p - 1,
    }
    out |= {f"{name}_p_value": _chi_squared(out[name], df) for name, df in dfs.items()}
    out["harvey_collier_p_value"] = _student(out["harvey_collier"], n - p - 1)
    out["outlier_p_value"] = min(1, n * _student(out["outlier"], n - p - 1))
    return {name: float(value) for name, value in out.items()} | {
        "residuals": list(map(float, e)),
        "recursive_residuals": [float("nan")] * p + list(map(float, recursive)),
    }


def durbin_watson(X, y):
    """P(d is smaller): by the normal approximation, and exactly by Imhof's integral."""
    X, y = mp.matrix([_vector([1, *row]) for row in X]), mp.matrix(_vector(y))
    n, p = X.rows, X.cols
    complement = mp.qr(X)[0][:, p:]
    steps = complement[1:, :] - complement[: n - 1, :]
    rotated = complement.T * y
    d = (mp.norm(steps * rotated) / mp.norm(rotated)) ** 2
    roots = list(mp.eigsy(steps.T * steps, eigvals_only=True))
    df = n - p
    spread = mp.sqrt(2 * mp.norm(_centred(roots)) ** 2 / (df * (df + 2)))

    def imhof(u):
        angle = mp.fsum(mp.atan((root - d) * u) for root in roots) / 2
        return mp.sin(angle) / u / mp.fprod(1 + ((root - d) * u) ** 2 for root in roots) ** 0.25

    normal = mp.ncdf(d, mp.fsum(roots) / df, spread)
    with mp.workdps(45):
        area = mp.quad(imhof, [0, 0.25, 1, 4, 16, 256, mp.inf])
        return float(normal), float(0.5 - area / mp.pi)
