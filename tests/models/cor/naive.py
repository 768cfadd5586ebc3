"""A second oracle for correlation: textbook formulas in fractions."""

from fractions import Fraction

from tests.models.naive import Root, divide, dot, double, f_tail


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


def cor(x, y, method="pearson", alternative="two.sided"):
    return {k: double(v) for k, v in cor_unrounded(x, y, method, alternative).items()}
