"""A second oracle: textbook formulas in fractions, sharing no code with the reference.

Each quantity is first a Fraction, the Root of one, or a NaN or infinity, and is rounded once.
"""

from fractions import Fraction
from functools import cache
from itertools import combinations_with_replacement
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


def total(terms):
    """Unlike denominators make the exact sum huge, so a long one is taken only near a tie."""
    if any(t != t for t in terms):
        return nan
    if len(terms) > 20:
        reals = [real(t) for t in terms]
        near, slack = fraction(mp.fsum(reals)), fraction(mp.fsum(reals, absolute=True)) / 2**1000
        low, high = ([v, Root(abs(v))] for v in (near - slack, near + slack))
        if double(low) == double(high):
            return near
    return sum(terms, Fraction(0))


def quotient_root(square, by, sign):
    """A deletion measure: NaN where it would be infinite."""
    return Root(square / by, sign) if by == by and by else nan


def lm_unrounded(X, y, weights=None, offset=None, intercept=True, cluster=None, new_X=None):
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

    def spread_matrix(matrix):
        return spread([spread(row) for row in matrix], [nan] * len(terms))

    def interval(centre, square):
        margin = t_quantile(df) * sqrt(square) if df else nan
        return [centre - margin, centre + margin] if df else [nan, nan]

    t2 = [divide(coef[j] ** 2, vcov[j][j]) for j in range(p)]
    limits = [interval(coef[j], vcov[j][j]) for j in range(p)]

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
    loo_sigma, dffits = [nan] * len(y), [Fraction(0)] * len(y)
    dfbeta, dfbetas = ([[Fraction(0)] * p for _ in y] for _ in range(2))
    for i in used:
        if hat[i] == 1:
            cooks[i] = dffits[i] = nan
            dfbeta[i] = dfbetas[i] = [nan] * p
            continue
        miss = e[i] / (1 - hat[i])  # the error in row i of the fit without it
        drop = w[i] * e[i] * miss  # the fall in rss without row i
        square, loo_variance = divide(drop, variance), divide(rss - drop, df - 1)
        rstandard[i] = Root(square, e[i])
        cooks[i] = times(square, divide(hat[i], p * (1 - hat[i])))
        loo_sigma[i] = Root(loo_variance)
        rstudent[i] = quotient_root(drop, loo_variance, e[i])
        dffits[i] = quotient_root(w[i] * hat[i] * miss**2, loo_variance, e[i])
        dfbeta[i] = [v * miss for v in pull[i]]
        dfbetas[i] = [
            quotient_root(v**2 / inverse[j][j], loo_variance, v) for j, v in enumerate(dfbeta[i])
        ]

    def inflation(j):
        if not intercept or j == 0:
            return nan
        x = columns[kept[j]]
        return inverse[j][j] * (dot(w, x, x) - dot(w, x) ** 2 / sum(w))

    def sandwich(name, pulls, meat):
        matrix = [[None] * p for _ in range(p)]
        for j, k in combinations_with_replacement(range(p), 2):
            products = [times(v[j] * v[k], m) for v, m in zip(pulls, meat, strict=True)]
            matrix[j][k] = matrix[k][j] = total(products)
        errors = spread([Root(matrix[j][j]) for j in range(p)])
        return {f"se_{name}": errors, f"vcov_{name}": spread_matrix(matrix)}

    def by_row(name, meat):
        return sandwich(name, [pull[i] for i in used], [meat(i) for i in used])

    optional = {}
    if cluster is not None:
        groups = [[i for i in used if cluster[i] == c] for c in {cluster[i] for i in used}]
        sums = [[sum(pull[i][j] * e[i] for i in rows) for j in range(p)] for rows in groups]
        G = len(groups)
        factor = Fraction(G * (n - 1), (G - 1) * df) if G > 1 and df else nan
        optional |= sandwich("cluster", sums, [factor] * G)
    if new_X is not None:
        new = [[Fraction(1)] * intercept + [Fraction(v) for v in row] for row in new_X]
        new = [[row[j] for j in kept] for row in new]
        means = [(dot(x, coef), dot(x, [dot(row, x) for row in inverse])) for x in new]
        optional |= {
            "predicted": [m for m, _ in means],
            "se_predicted": [Root(times(variance, h)) for _, h in means],
            "predicted_conf_int": [interval(m, times(variance, h)) for m, h in means],
            "prediction_int": [interval(m, times(variance, 1 + h)) for m, h in means],
        }

    return {
        "coef": spread(coef),
        "rank": p,
        "df_residual": df,
        "df_model": df_model,
        "fitted": [y[i] - e[i] for i in every],
        "residuals": e,
        "rss": rss,
        "sigma": Root(variance),
        "vcov": spread_matrix(vcov),
        "se": spread([Root(vcov[j][j]) for j in range(p)]),
        "se_classical": spread([Root(vcov[j][j]) for j in range(p)]),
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
        "loo_sigma": loo_sigma,
        "dffits": dffits,
        "dfbeta": [spread(row) for row in dfbeta],
        "dfbetas": [spread(row) for row in dfbetas],
        "press": total([divide(w[i] * e[i] ** 2, (1 - hat[i]) ** 2) for i in used]),
        "cov_unscaled": spread_matrix(inverse),
        "vif": spread([inflation(j) for j in range(p)]),
        "extract_aic": fraction(n * mp.log(real(rss / n)) + 2 * p) if rss else -inf,
        **by_row("hc0", lambda i: e[i] ** 2),
        **by_row("hc1", lambda i: divide(n * e[i] ** 2, df)),
        **by_row("hc2", lambda i: divide(e[i] ** 2, 1 - hat[i])),
        **by_row("hc3", lambda i: divide(e[i] ** 2, (1 - hat[i]) ** 2)),
        **optional,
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
    return {"r": Root(r2, covariance), "p_value": p, "cov": covariance / (len(x) - 1)}


def determinant(matrix):
    """By cofactors of the first row."""
    if not matrix:
        return Fraction(1)
    minors = ([row[:j] + row[j + 1 :] for row in matrix[1:]] for j in range(len(matrix)))
    return sum((-1) ** j * matrix[0][j] * determinant(m) for j, m in enumerate(minors))


def dmvnorm(y, mean, sigma):
    sigma = [[Fraction(v) for v in row] for row in sigma]
    inverse = invert(sigma)
    constant = mp.log((2 * mp.pi) ** len(mean) * real(determinant(sigma)))
    logs = []
    for row in y:
        d = [Fraction(a) - Fraction(b) for a, b in zip(row, mean, strict=True)]
        logs.append(-(constant + real(dot(d, [dot(r, d) for r in inverse]))) / 2)
    return {
        "log_density": [double(fraction(v)) for v in logs],
        "density": [double(fraction(mp.exp(v))) if v > -1000 else 0.0 for v in logs],
    }


def sum_contrasts(codes):
    *levels, last = sorted(set(codes))
    return [[(c == level) - (c == last) for c in codes] for level in levels]


def project_out(columns, y):
    """The rank of the columns, and the sum of squares that they leave, by Gram-Schmidt."""
    basis = []

    def rest(v):
        for u, size in basis:
            share = dot(u, v) / size
            v = [a - share * b for a, b in zip(v, u, strict=True)]
        return v

    for column in columns:
        if any(u := rest([Fraction(v) for v in column])):
            basis.append((u, dot(u, u)))
    e = rest([Fraction(v) for v in y])
    return len(basis), dot(e, e)


def anova(y, group, block=None, type=1):
    """Each term's sum of squares is the fall in rss when it joins the terms it is adjusted for."""
    terms = [sum_contrasts(group)]
    if block is not None:
        A, B = terms[0], sum_contrasts(block)
        terms += [B, [[u * v for u, v in zip(a, b, strict=True)] for b in B for a in A]]
    adjusted_for = {1: [[], [0], [0, 1]], 2: [[1], [0], [0, 1]], 3: [[1, 2], [0, 2], [0, 1]]}[type]

    def fit(chosen):
        return project_out([[1] * len(y), *(x for t in chosen for x in terms[t])], y)

    rank, rss = fit(range(len(terms)))
    df_residual, df, sum_sq = len(y) - rank, [], []
    for t in range(len(terms)):
        others = [k for k in adjusted_for[t] if k < len(terms)]
        (small_rank, small_rss), (large_rank, large_rss) = fit(others), fit([*others, t])
        # As in R, a wholly aliased term has no row in anova(), and no sum in car::Anova().
        if large_rank > small_rank or type > 1:
            df.append(large_rank - small_rank)
            sum_sq.append(small_rss - large_rss if df[-1] else nan)
    mean_sq = [divide(s, d) for s, d in zip(sum_sq, df, strict=True)]
    f = [divide(m, divide(rss, df_residual)) for m in mean_sq]
    table = {
        "df": df,
        "df_residual": df_residual,
        "sum_sq": sum_sq,
        "rss": rss,
        "mean_sq": mean_sq,
        "f_statistic": f,
        "p_value": [f_tail(v, d, df_residual) for v, d in zip(f, df, strict=True)],
    }
    return {k: double(v) for k, v in table.items()}


def lm(*arguments, **options):
    return {k: double(v) for k, v in lm_unrounded(*arguments, **options).items()}


def cor(x, y, method="pearson", alternative="two.sided"):
    return {k: double(v) for k, v in cor_unrounded(x, y, method, alternative).items()}
