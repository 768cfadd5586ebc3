"""The error allowed in each quantity of a GLM, which is mostly that of stopping early.

A solver may stop d standard errors from the maximum. The reference's own formulas carry that to
everything else. See docs/tolerances.md.
"""

import math
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from flint import fmpq
from scipy import linalg

from refimpl.contract.problem import Array
from refimpl.estimation.wald import CONFIDENCE
from refimpl.exact.arithmetic import sqrt
from refimpl.judge.band import Band
from refimpl.judge.glm_centre import Centre
from refimpl.judge.lm_bounds import critical_band
from refimpl.judge.lm_truth import LinearTruth
from refimpl.judge.truth import Standard, unknown_like
from refimpl.models.generalised.families import GAMMA, GAUSSIAN
from refimpl.models.generalised.formulas import GlmFormulas, GlmRows
from refimpl.models.generalised.glm import GlmFit

# Beyond these, an answer is wrong rather than imprecise: standard errors, and a relative error.
STOPPING_LIMIT = 0.05
_DERIVED_LIMIT = 2e-3
_PER_ROW = ("hat", "rstandard", "cooks_distance")


class BoundedGlm(GlmFormulas):
    def __init__(
        self,
        exact: GlmFit,
        centre: Centre,
        step: LinearTruth,
        standard: Standard,
        frequencies: bool,
    ) -> None:
        """`step` is the least-squares fit at the maximum."""
        self.centre, plain = centre, centre.rows
        self.exact, self.plain, self.step, self.normwise = exact, plain, step, standard.normwise
        self.choice, self.family, self.link = standard.conventions.of, plain.family, plain.link
        self.rounding, self.e = step.model(Standard()), step.backward_error
        prior = plain.prior
        self.frequencies = frequencies or (
            exact.data.weights is not None and self.choice("weights") == "frequency"
        )
        self.zeros_counted = self.choice("zero_weights") == "counted" and not prior.all()
        self.n = (
            prior.sum() if self.frequencies else len(prior) if self.zeros_counted else exact.data.n
        )
        self.rank, self.intercept = len(exact.kept), exact.intercept

        self.unit = centre.unit
        # R's rule, a relative change in deviance below 1e-8, leaves its weights a quarter of this behind.
        converged = min(
            4 * (self.e + 1e-8) ** 0.5 * math.sqrt(1 + centre.deviance / (self.unit**2 or 1)), 0.02
        )
        self.slack = max(converged, standard.slack) + self.normwise * self.e * step.condition**2
        # How far the linear predictor may be off, in the norm of the working weights.
        self.distance = self.slack * self.unit + self.rounding.residual_error
        reach = STOPPING_LIMIT if self.normwise else self.slack
        self.coef = Band(
            centre.coef,
            reach * self.unit * step.geometry.spread + self.rounding.coef.radius,
        )

    def quantity(self, name: str) -> Band:
        if name in ("rank", "df_residual", "df_null"):
            return Band(getattr(self, name), self.frequencies * self.e * self.n)
        if name == "df_model":
            return self._df_model()
        if "_hc" in name:
            covariance = self._sandwich(int(name[-1]))
            band = covariance if name.startswith("vcov") else sqrt(covariance.diagonal())
        elif name in _PER_ROW:
            rows = self.influence_rows
            band = getattr(rows, name).widened(np.where(self.plain.prior, 0, np.inf))
            band = band.widened(np.where(self._beyond_unit_leverage & (name != "hat"), np.inf, 0))
            # A step from the other rows' total score is not exactly 0, even for a row of no influence.
            band = band.widened(self.e * (name == "cooks_distance"))
            band = (
                unknown_like(band)
                if self.frequencies or (self.zeros_counted and name != "hat")
                else band
            )
        else:
            band = Band.of(getattr(self.rows if hasattr(GlmRows, name) else self, name))
        derived = self.normwise and name not in (
            "coef",
            "linear_predictor",
            "log_lik",
            "null_log_lik",
            "aic",
            "bic",
        )
        return Band.of(band.widened(derived * _DERIVED_LIMIT * np.abs(band.value)))

    @cached_property
    def rows(self) -> "BoundedGlmRows":
        return BoundedGlmRows(self, observed=self.choice("glm_information") == "observed")

    @cached_property
    def influence_rows(self) -> "BoundedGlmRows":
        mixed = self.choice("glm_information") == "observed_for_influence"
        return BoundedGlmRows(self, observed=True) if mixed else self.rows

    @property
    def cov_unscaled(self) -> Band:
        return self.rows.inverse

    def _deviance(self, value: float) -> Band:
        """Flat at the maximum, so the error of stopping enters only squared."""
        plain = self.plain
        terms = (
            np.abs(plain.peak)
            + np.abs(plain.family.kernel(plain.y, plain.mean))
            + (self.family is not GAUSSIAN)
        )
        rounding = (
            self.e * np.nansum(plain.prior * terms)
            + 2 * np.sqrt(value) * self.rounding.residual_error
        )
        return Band(value, 4 * self.distance**2 + rounding)

    @cached_property
    def deviance(self) -> Band:
        return self._deviance(self.centre.deviance)

    @cached_property
    def _null(self) -> GlmFit:
        return self._null_centre.fit

    @property
    def _null_centre(self) -> Centre:
        forced = not self.intercept and self.choice("glm_null_without_intercept") == "intercept"
        return self.centre.intercept_only if forced else self.centre.null

    @cached_property
    def null_deviance(self) -> Band:
        value = self._null_centre.deviance
        band = self._deviance(value).widened(self.slack**2 * value)
        return band if self._null.exists else unknown_like(band)

    @property
    def df_null(self) -> float:
        return self.n - len(self._null.kept)

    def _df_model(self) -> Band:
        """A null model with an intercept is nested only in columns that span a constant."""
        if self.choice("glm_model_df") == "rank-1":
            return Band(self.rank - 1)
        band = Band(self.rank - self.intercept)
        nested = len(self._null.kept) > self.intercept and self.step.geometry.spans_constant
        return unknown_like(band) if nested else band

    @cached_property
    def pearson(self) -> Band:
        return Band.of(self.rows.pearson_squares[self.exact.data.weighted_rows].sum())

    @property
    def parameters(self) -> int:
        return self.rank + (
            self.family.estimates_dispersion and self.choice("aic_parameters") == "p+1"
        )

    @property
    def test_df(self) -> float:
        return math.inf if self.choice("glm_test_distribution") == "normal" else super().test_df

    def critical_value(self, level: fmpq) -> Band:
        return critical_band(level, self.test_df, math.sqrt(self.step.roundoff))

    @cached_property
    def vcov(self) -> Band:
        choice = self.choice("glm_standard_errors")
        if choice.startswith("hc"):
            return self._sandwich(int(choice[-1]))
        inflated = choice == "small_sample" and not self.family.estimates_dispersion
        return Band.of(super().vcov * ((self.n - 1) / Band(self.df_residual) if inflated else 1))

    @property
    def variances(self) -> Band:
        return self.vcov.diagonal()

    @property
    def se_classical(self) -> Band:
        """Beside a sandwich from the observed information, it may use either information."""
        band = Band.of(super().se_classical)
        observed = self.choice("glm_information") == "observed"
        return (
            unknown_like(band) if observed and self.link.name != self.family.default_link else band
        )

    def _sandwich(self, kind: int) -> Band:
        band = Band.of(self.corrected(kind, self.influence_rows.sandwich(kind)))
        # The corrections for leverage and for n - p presume whole copies of rows.
        fractional = self.frequencies and (self.plain.prior % 1).any()
        undefined = kind > 1 and self._beyond_unit_leverage.any()
        return unknown_like(band) if fractional or undefined else band

    @cached_property
    def _beyond_unit_leverage(self) -> Array:
        """The observed information can put a leverage above 1, where 1 - hat means nothing."""
        return self.influence_rows.hat.value > 1

    @property
    def conf_int(self) -> Band:
        wald = Band.of(self.intervals(self.coef, self.se, CONFIDENCE))
        if self.choice("glm_interval") == "wald":
            return wald
        # R interpolates the profile from a grid, which is good to about a hundredth of the width.
        ends = self.centre.profile_limits
        half_widths = np.abs(ends - self.coef.value[:, None])
        return Band(ends, wald.radius + (0.05 if self.normwise else 0.01) * half_widths)

    @cached_property
    def totals(self) -> Any:
        plain, rows = self.plain, self.exact.data.weighted_rows
        y, weights, family = plain.y[rows], plain.prior[rows], self.family
        counts = y * weights if family.range[1] == 1 else y
        ways = np.zeros(1)
        if family.log_count:
            # R rounds a count that is not whole, or gives -Inf; libraries use the gamma function.
            whole = np.allclose(counts, np.rint(counts), 0, 1e-9) and (
                family.range[1] > 1 or not (weights % 1).any()
            )
            trials = (
                np.ones_like(y)
                if self.frequencies or self.choice("binomial_coefficient") == "omitted"
                else weights
            )
            ways = (
                np.append(family.log_count(y, weights, trials), (plain.peak * plain.prior)[rows])
                if whole
                else ways * np.nan
            )
        sums = {
            "log_counts": ways,
            "log_weights": np.log(weights) * (not self.frequencies),
            "log_responses": weights * np.log(y)
            if family.range[0] == 0 and not family.closed
            else ways,
        }
        bands = {
            name: Band(terms.sum(), self.e * np.abs(terms).sum()) for name, terms in sums.items()
        }
        return SimpleNamespace(
            n=self.n, log_two_pi=math.log(2 * math.pi), total_weight=weights.sum(), **bands
        )

    def _log_lik(self, deviance: Band, dispersion: Band) -> Band:
        """Nearly flat in the dispersion, which interval arithmetic would not see."""
        low, centre, high = (
            Band.of(self.log_lik_at(Band(value), deviance / value))
            for value in dispersion.value + dispersion.radius * np.array([-1, 0, 1])
        )
        drift = np.abs([low.value - centre.value, high.value - centre.value]).max()
        # Each log density is a difference of terms as large as the shape times its logarithm.
        shape = 1 / dispersion.value if self.family is GAMMA else 1.0
        return centre.widened(
            drift + self.e * self.totals.total_weight * shape * (1 + abs(np.log(shape)))
        )

    @property
    def _takes_mean_deviance(self) -> bool:
        choice = self.choice("glm_likelihood_dispersion")
        return choice == "deviance/n" or (choice.endswith("unless_linear") and self.exact.is_linear)

    def _log_lik_by(self, deviance: Band, dispersion: Band | None) -> Band:
        """At an estimate of the dispersion; or, as in R, at the mean deviance."""
        family = self.family
        if family.saturated is None or (family.estimates_dispersion and self.zeros_counted):
            return unknown_like(0)
        if dispersion is None or not family.estimates_dispersion:
            return self._log_lik(deviance, Band.of(self.likelihood_dispersion(deviance)))
        if family is not GAUSSIAN and self.exact.data.weights is not None and not self.frequencies:
            # A weight may multiply the log density, or divide the dispersion.
            return unknown_like(0)
        return self._log_lik(deviance, dispersion)

    @cached_property
    def log_lik(self) -> Band:
        if self._takes_mean_deviance:
            return self._log_lik_by(self.deviance, None)
        by_rows = self.choice("glm_likelihood_dispersion") == "pearson/(n-1)"
        return self._log_lik_by(
            self.deviance, self.pearson / (self.n - 1 if by_rows else self.df_residual)
        )

    @property
    def null_log_lik(self) -> Band:
        if not self._null.exists:
            return unknown_like(0)
        if self.choice("glm_null_dispersion") == "full_model":
            return self._log_lik_by(self.null_deviance, Band.of(self.dispersion))
        if self._takes_mean_deviance or not self.family.estimates_dispersion:
            return self._log_lik_by(self.null_deviance, None)
        return unknown_like(0)  # the null model's Pearson statistic has no error bound

    @property
    def bic(self) -> Band:
        """R counts rows of weight zero here, and nowhere else."""
        band = Band.of(super().bic)
        # A library whose only weights are frequencies may count its rows, or their sum.
        either = self.frequencies and self.choice("weights") == "frequency"
        return band if self.plain.prior.all() and not either else unknown_like(band)


class BoundedGlmRows(GlmRows):
    model: BoundedGlm

    def __init__(self, model: BoundedGlm, observed: bool) -> None:
        plain, geometry = model.plain, model.step.geometry
        super().__init__(
            model, plain.family, plain.link, plain.design, Band(plain.y), plain.offset, plain.prior
        )
        self._observed = observed
        # Coordinates in which the expected information is the identity.
        triangle: Any = np.linalg.qr(
            plain.design / geometry.norms * np.sqrt(geometry.weights)[:, None], "r"
        )
        self._root = (
            linalg.pinv(triangle, rtol=0) / geometry.norms[:, None] if model.rank else triangle
        )
        self._whitened = plain.design @ self._root
        self._reach = np.linalg.norm(self._whitened, axis=1)

    @cached_property
    def linear_predictor(self) -> Band:
        model, eta = self.model, self.model.plain.linear_predictor
        radius = model.distance * self._reach + model.e * (np.abs(eta) + np.abs(self.offset))
        return Band(eta, np.where((self.prior == 0) & model.exact.aliased.any(), np.inf, radius))

    def _following(self, formula: str) -> Band:
        """A function of one row's linear predictor, without interval arithmetic's overestimate."""
        plain = self.model.plain

        def at(eta: Array) -> Array:
            rows = GlmRows(
                None, plain.family, plain.link, plain.design, plain.y, 0, plain.prior, plain.ends
            )
            rows.linear_predictor = eta
            return np.asarray(getattr(rows, formula))

        band = self.linear_predictor.through(at)
        return Band(*(np.where(self.prior, part, 0.0) for part in (band.value, 2 * band.radius)))

    @cached_property
    def weights(self) -> Band:
        return self._following("observed_weights" if self._observed else "weights")

    @cached_property
    def scores(self) -> Band:
        return self._following("scores").widened(
            self.model.e * np.abs(self.prior * self.model.plain.gain * self.y.value)
        )

    @cached_property
    def deviance_residuals(self) -> Band:
        plain = self.model.plain
        squares = self._following("deviances").value
        rounding = (
            self.model.e
            * plain.prior
            * (
                np.abs(plain.peak)
                + np.abs(plain.y) * (self.family is not GAUSSIAN and self.family.closed)
                + 1
            )
        )
        root = Band(np.abs(squares), rounding * (self.family is not GAUSSIAN)).through(
            lambda d: np.sqrt(np.maximum(d, 0))
        )
        # Near zero it moves as the Pearson residual does; elsewhere by the score over itself.
        pearson = self._following("pearson_residuals")
        ratio = np.where(root.value > np.sqrt(rounding), np.abs(pearson.value) / root.value, 1.0)
        moved = (
            2
            * np.maximum(ratio, 1)
            * np.sqrt(np.abs(self.model.step.geometry.weights))
            * self.linear_predictor.radius
        )
        return Band(np.sign(plain.residuals) * root.value, root.radius + moved)

    @cached_property
    def _core(self) -> tuple[Array, float]:
        """The inverse information in whitened coordinates, and a bound on its error's norm."""
        information = self._whitened.T @ (self._whitened * self.weights.value[:, None])
        core = (
            linalg.pinv(information)
            if self._observed and np.isfinite(information).all()
            else np.eye(len(information))
        )
        size = np.linalg.norm(core, 2) if len(core) else 1.0
        drift = size * (
            self._reach**2 @ self.weights.radius + self.model.e * self.model.step.condition
        )
        return core, size * drift / (1 - drift) if drift < 0.5 else np.inf

    @cached_property
    def inverse(self) -> Band:
        (core, error), spread = self._core, self.model.step.geometry.spread
        return Band(self._root @ core @ self._root.T, error * np.outer(spread, spread))

    @cached_property
    def sensitivity(self) -> Band:
        (core, error), spread = self._core, self.model.step.geometry.spread
        return Band(self._whitened @ core @ self._root.T, error * np.outer(self._reach, spread))

    @cached_property
    def hat(self) -> Band:
        core, error = self._core
        quadratic = Band(
            ((self._whitened @ core) * self._whitened).sum(axis=1), error * self._reach**2
        )
        return (quadratic * self.weights).widened(self.model.e * self.model.step.condition)

    def meat(self, kind: int) -> Any:
        if not self.model.frequencies:
            return super().meat(kind)
        copies = np.where(self.prior, self.prior, 1.0)
        squares = self.scores**2 / copies
        return squares if kind < 2 else squares / (1 - self.hat / copies) ** (kind - 1)

    def sandwich(self, kind: int) -> Band:
        unsigned = self.model.rounding.rows.unsigned
        rounding = unsigned.T @ (unsigned * np.abs(self.meat(kind).value)[:, None])
        return Band.of(super().sandwich(kind)).widened(self.model.e * rounding)
