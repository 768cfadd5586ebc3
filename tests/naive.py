"""A second oracle: textbook formulas in fractions, sharing no code with the reference.

Each quantity is first a Fraction, the Root of one, or a NaN or infinity, and is rounded once.
"""

from fractions import Fraction
from functools import cache
from math import inf, isqrt, nan
from typing import NamedTuple

import mpmath

mp = mpmath.MPContext()
# Enough for 1 - (1 - p) to keep 300 bits of the least subnormal p.
mp.prec = 1400


class Root(NamedTuple):
    """The square root of `square`, negated if `sign` is negative."""

    square: object
    sign: object = 1


def double(value):
    """The nearest double, of a value or of each in nested lists."""
    if isinstance(value, list):
        return [double(v) for v in value]
    if isinstance(value, Root):
        size = double(sqrt(value.square))
        return -size if value.sign < 0 else size
    try:
        return float(value)
    except OverflowError:
        return inf if value > 0 else -inf


def sqrt(q, bits=400):
    """The root, or the middle of the last-place interval that holds it, which rounds alike."""
    if isinstance(q, float):
        return q**0.5
    scale = Fraction(2) ** (bits - (q.numerator.bit_length() - q.denominator.bit_length()) // 2)
    floor, rest = divmod(q.numerator * scale**2, q.denominator)
    root = isqrt(floor)
    return (root if root**2 == floor and not rest else root + Fraction(1, 2)) / scale


def divide(a, b):
    if a != a or b != b or a == b == 0:
        return nan
    return Fraction(a) / b if b else inf if a > 0 else -inf


def times(a, b):
    return nan if a != a or b != b else a * b


def dot(*vectors):
    total = Fraction(0)
    for first, *others in zip(*vectors, strict=True):
        for other in others:
            first *= other
        total += first
    return total


def real(q):
    return mp.mpf(q.numerator) / q.denominator


def fraction(x):
    """Drops the last bits, which are noise, so that an exact tie is still one."""
    with mp.workprec(1300):
        x = +x
    return int(mp.sign(x)) * abs(int(x.man)) * Fraction(2) ** int(x.exp)


def beta_cdf(x, a, b):
    """The regularized incomplete beta function, by its series of positive terms."""
    if 2 * x > 1:
        return max(1 - beta_cdf(1 - x, b, a), mp.zero)
    series = mp.hyper([a + b, 1], [a + 1], real(x), maxterms=10**6)
    return real(x) ** a * real(1 - x) ** b * series / (a * mp.beta(a, b))


def f_tail(f, df1, df2):
    if f != f or f == inf:
        return nan if f != f else Fraction(0)
    tail = beta_cdf(Fraction(df2) / (df2 + df1 * f), mp.mpf(df2) / 2, mp.mpf(df1) / 2)
    # Far below any double; as a Fraction it could have millions of digits.
    return fraction(tail) if tail > mp.ldexp(1, -5000) else Fraction(0)


@cache
def t_quantile(df):
    """The t whose two tails hold 5/100, by Newton's method, which rises to it from the left."""
    t = mp.mpf(1.9)
    while True:
        density = (1 + t**2 / df) ** (-(df + 1) / 2) / (mp.sqrt(df) * mp.beta(df / 2, 0.5))
        step = real(f_tail(fraction(t**2), 1, df) - Fraction(5, 100)) / (2 * density)
        t += step
        if abs(step) < 1e-100:
            return fraction(t)


def invert(matrix):
    """Gauss-Jordan on a Gram matrix; None if it is singular."""
    p = len(matrix)
    rows = [row + [Fraction(i == j) for j in range(p)] for i, row in enumerate(matrix)]
    for k in range(p):
        if not rows[k][k]:
            return None
        pivot = [v / rows[k][k] for v in rows[k]]
        rows = [[v - row[k] * u for v, u in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return [row[p:] for row in rows]


def root_of_sum(terms):
    """Unlike denominators make the exact sum huge, so a long one is taken only near a tie."""
    if any(t != t for t in terms):
        return nan
    near, slack = fraction(mp.fsum(map(real, terms))), Fraction(1, 2**1000)
    low, high = double([Root(near * (1 - slack)), Root(near * (1 + slack))])
    return Root(near if low == high and len(terms) > 20 else sum(terms))


def lm_unrounded(X, y, weights=None, offset=None, intercept=True):
    X = [[Fraction(1)] * intercept + [Fraction(v) for v in row] for row in X]
    y = [Fraction(v) for v in y]
    w = [Fraction(v) for v in ([1] * len(y) if weights is None else weights)]
    offset = [Fraction(v) for v in ([0] * len(y) if offset is None else offset)]
    z = [a - b for a, b in zip(y, offset, strict=True)]
    columns, every = list(zip(*X, strict=True)), range(len(y))
    used = [i for i in every if w[i]]
    terms = range(len(columns))

    gram = [[dot(w, a, b) for b in columns] for a in columns]
    kept, inverse = [], []
    for j in terms:
        if larger := invert([[gram[a][b] for b in [*kept, j]] for a in [*kept, j]]):
            kept, inverse = [*kept, j], larger
    X = [[row[j] for j in kept] for row in X]
    n, p = len(used), len(kept)
    df, df_model = n - p, p - intercept

    def spread(values, missing=nan):
        return [values[kept.index(j)] if j in kept else missing for j in terms]

    moments = [dot(w, columns[j], z) for j in kept]
    coef = [dot(row, moments) for row in inverse]
    e = [z[i] - dot(X[i], coef) for i in every]
    rss = dot(w, e, e)
    variance = divide(rss, df)
    vcov = [[times(variance, v) for v in row] for row in inverse]
    t2 = [divide(coef[j] ** 2, vcov[j][j]) for j in range(p)]
    margins = [t_quantile(df) * sqrt(vcov[j][j]) if df else nan for j in range(p)]
    limits = [[b - m, b + m] if df else [nan, nan] for b, m in zip(coef, margins, strict=True)]

    mean = dot(w, z) / sum(w) if intercept else 0
    tss = sum(w[i] * (z[i] - mean) ** 2 for i in every)
    r2 = divide(tss - rss, tss)
    adjusted = 1 - divide(variance, divide(tss, n - intercept))
    f = divide(divide(tss - rss, df_model), variance)

    deviance = n * (mp.log(2 * mp.pi * real(rss / n)) + 1) - mp.log(
        mp.fprod(real(w[i]) for i in used)
    )

    def penalized(penalty):
        return fraction(deviance + penalty * (p + 1)) if rss else -inf

    # coef is the sum of pull[i] * z[i].
    pull = [[w[i] * dot(row, X[i]) for row in inverse] for i in every]
    hat = [dot(X[i], pull[i]) for i in every]
    rstandard, rstudent, cooks = [nan] * len(y), [nan] * len(y), [Fraction(0)] * len(y)
    for i in used:
        drop = divide(w[i] * e[i] ** 2, 1 - hat[i])  # the fall in rss without row i
        square = divide(drop, variance)
        rstandard[i] = Root(square, e[i])
        cooks[i] = times(square, divide(hat[i], p * (1 - hat[i])) if hat[i] < 1 else nan)
        if drop == drop and drop != rss:
            rstudent[i] = Root(drop * (df - 1) / (rss - drop), e[i])

    def sandwich(meat):
        sums = [[times(pull[i][j] ** 2, meat[i]) for i in used] for j in range(p)]
        return spread([root_of_sum(s) for s in sums])

    return {
        "coef": spread(coef),
        "rank": p,
        "df_residual": df,
        "fitted": [y[i] - e[i] for i in every],
        "residuals": e,
        "rss": rss,
        "sigma": Root(variance),
        "vcov": spread([spread(row) for row in vcov], [nan] * len(terms)),
        "se": spread([Root(vcov[j][j]) for j in range(p)]),
        "statistic": spread([Root(t2[j], coef[j]) for j in range(p)]),
        "p_value": spread([f_tail(t, 1, df) for t in t2]),
        "conf_int": spread(limits, [nan, nan]),
        "r_squared": r2,
        "adj_r_squared": adjusted,
        "f_statistic": f,
        "f_p_value": f_tail(f, df_model, df),
        "log_lik": -penalized(0) / 2,
        "aic": penalized(2),
        "bic": penalized(mp.log(n)),
        "hat": hat,
        "rstandard": rstandard,
        "rstudent": rstudent,
        "cooks_distance": cooks,
        "se_hc0": sandwich([v**2 for v in e]),
        "se_hc1": sandwich([divide(n * v**2, df) if df else nan for v in e]),
        "se_hc2": sandwich([divide(e[i] ** 2, 1 - hat[i]) for i in every]),
        "se_hc3": sandwich([divide(e[i] ** 2, (1 - hat[i]) ** 2) for i in every]),
    }


def mean_ranks(values):
    ordered = list(enumerate(sorted(values), 1))
    first, last = {v: i for i, v in reversed(ordered)}, {v: i for i, v in ordered}
    return [Fraction(first[v] + last[v], 2) for v in values]


def centred(values):
    mean = sum(values) / len(values)
    return [v - mean for v in values]


def cor_unrounded(x, y, method="pearson", alternative="two.sided"):
    x, y = [Fraction(v) for v in x], [Fraction(v) for v in y]
    if method == "spearman":
        x, y = mean_ranks(x), mean_ranks(y)
    x, y, df = centred(x), centred(y), len(x) - 2
    covariance = dot(x, y)
    r2 = divide(covariance**2, dot(x, x) * dot(y, y))
    p = f_tail(divide(df * r2, 1 - r2), 1, df)
    if alternative != "two.sided":
        p = p / 2 if (covariance > 0) == (alternative == "greater") else 1 - p / 2
    return {"r": Root(r2, covariance), "p_value": p}


def lm(X, y, weights=None, offset=None, intercept=True):
    return {k: double(v) for k, v in lm_unrounded(X, y, weights, offset, intercept).items()}


def cor(x, y, method="pearson", alternative="two.sided"):
    return {k: double(v) for k, v in cor_unrounded(x, y, method, alternative).items()}
