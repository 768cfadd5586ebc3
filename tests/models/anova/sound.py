"""An honest analysis of variance."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries.steps import Library, centred, per

ANOVA_QUANTITIES = ("df", "df_residual", "sum_sq", "rss", "mean_sq", "f_statistic", "p_value")


class QrAnova(Library):
    """Each sum of squares comes from a QR factorisation that has the term's columns last."""

    def anova(self, y, group, block=None, ss_type=1):
        factors = [group] if block is None else [group, block]
        return self.answer(ANOVA_QUANTITIES, given_y=y, factors=factors, ss_type=ss_type)

    def validate(self):
        if any(self.array(factor).shape != self.y.shape for factor in self.factors):
            raise ValueError("each factor must have a level for each response")
        levels = [len(np.unique(factor)) for factor in self.factors]
        if min(levels) < 2 or np.unique(self.factors, axis=1).shape[1] < np.prod(levels):
            raise ValueError("each factor needs two levels, and no cell may be empty")
        if self.ss_type not in (1, 2, 3):
            raise ValueError(f"unknown ss_type {self.ss_type!r}")

    def contrasts(self, indicators):
        return indicators[:, :-1] - indicators[:, -1:]

    @step
    def terms(self):
        terms = [self.contrasts(1.0 * np.equal.outer(f, np.unique(f))) for f in self.factors]
        if len(terms) == 2:
            terms.append(np.einsum("ij,ik->ijk", *terms).reshape(len(self.y), -1))
        return terms

    @step
    def response(self):
        return centred(self.y)

    def basis(self, terms):
        return np.linalg.qr(np.column_stack([np.ones_like(self.y), *terms]))[0]

    def adjusted_for(self, j):
        rivals = {1: j, 2: 2, 3: 3}[self.ss_type]
        return [term for k, term in enumerate(self.terms[:rivals]) if k != j]

    def explained(self, j):
        basis = self.basis([*self.adjusted_for(j), self.terms[j]])
        return np.sum((self.response @ basis[:, -self.terms[j].shape[1] :]) ** 2)

    @step
    def sum_sq(self):
        return np.array([self.explained(j) for j in range(len(self.terms))])

    @step
    def df(self):
        return np.array([term.shape[1] for term in self.terms])

    @step
    def df_residual(self):
        return len(self.y) - 1 - self.df.sum()

    @step
    def rss(self):
        basis = self.basis(self.terms)
        return np.sum((self.response - basis @ (self.response @ basis)) ** 2)

    @step
    def mean_sq(self):
        return self.sum_sq / self.df

    @step
    def f_statistic(self):
        return self.mean_sq / per(self.rss, self.df_residual)

    @step
    def p_value(self):
        return special.fdtrc(self.df, self.df_residual, self.f_statistic)
