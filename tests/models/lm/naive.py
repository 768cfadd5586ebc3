"""A second oracle for least squares: textbook formulas in fractions."""

from fractions import Fraction
from itertools import combinations_with_replacement
from math import inf, nan

from tests.models.naive import (
    Root,
    divide,
    dot,
    double,
    f_tail,
    fraction,
    invert,
    mp,
    quotient_root,
    real,
    sqrt,
    t_quantile,
    times,
    total,
)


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


def lm(*arguments, **options):
    return {k: double(v) for k, v in lm_unrounded(*arguments, **options).items()}
