"""A second oracle for the analysis of variance: textbook formulas in fractions."""

from fractions import Fraction
from math import nan

from tests.models.naive import divide, dot, double, f_tail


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
