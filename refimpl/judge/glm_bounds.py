"""The error allowed in each quantity of a GLM, given how far from the maximum a library stopped.

The reference's own formulas carry that distance to everything else. See docs/tolerances.md.
"""

import math
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import fmpq
from scipy import linalg

from refimpl.contract.problem import Array
from refimpl.estimation.wald import CONFIDENCE
from refimpl.exact.arithmetic import sqrt
from refimpl.judge import policy
from refimpl.judge.band import Band
from refimpl.judge.glm_centre import Centre
from refimpl.judge.lm_bounds import COUNTING_GAPS, critical_band
from refimpl.judge.policy import Gap
from refimpl.judge.truth import Standard
from refimpl.models.generalised.families import GAMMA, GAUSSIAN
from refimpl.models.generalised.formulas import GlmFormulas, GlmRows
from refimpl.models.generalised.glm import GlmFit

if TYPE_CHECKING:
    from refimpl.judge.glm_truth import GlmTruth

_PER_ROW = ("hat", "rstandard", "cooks_distance")
_LIKELIHOODS = "*log_lik aic bic"

GAPS = (
    Gap(
        "a fitted mean is within 1e-10 of the end of its range",
        "libraries clip it, each at another place",
        lambda truth, _: truth.clipped,
    ),
    Gap(
        "the working weights alias other columns than the prior weights",
        "the rank is open to judgement",
        lambda truth, _: truth.step.exact.kept != truth.exact.kept,
    ),
    *COUNTING_GAPS,
    Gap(
        "frequencies are not whole, and the standard errors are HC1",
        "as for that sandwich",
        lambda truth, standard: (
            truth.model(standard).fractional
            and standard.conventions.of("glm_standard_errors") == "hc1"
        ),
        "vcov se statistic p_value conf_int",
    ),
    Gap(
        "a weight is zero",
        "R counts the row here, and nowhere else",
        lambda truth, _: not truth.rows.prior.all(),
        "bic",
    ),
    Gap(
        "the family is a quasi one",
        "it has no likelihood",
        lambda truth, _: truth.rows.family.saturated is None,
        _LIKELIHOODS,
    ),
    Gap(
        "a count is not whole",
        "R rounds it or gives minus infinity, and libraries use the gamma function",
        lambda truth, standard: not truth.model(standard).whole_counts,
        _LIKELIHOODS,
    ),
    Gap(
        "rows of weight zero count towards n, and the dispersion is estimated",
        "such a row has a log density of minus infinity",
        lambda truth, standard: (
            truth.model(standard).zeros_counted and truth.rows.family.estimates_dispersion
        ),
        _LIKELIHOODS,
    ),
    Gap(
        "a weighted Gamma or inverse Gaussian likelihood takes Pearson's dispersion",
        "a weight may multiply the log density, or divide the dispersion",
        lambda truth, standard: (
            truth.model(standard).has_two_weightings
            and not truth.model(standard).takes_mean_deviance
        ),
        "log_lik aic bic",
    ),
    Gap(
        "the null likelihood takes another dispersion than R's",
        "it has two weightings, or the null model's Pearson statistic has no bound",
        lambda truth, standard: (
            truth.model(standard).has_two_weightings
            if standard.conventions.of("glm_null_dispersion") == "full_model"
            else truth.rows.family.estimates_dispersion
            and not truth.model(standard).takes_mean_deviance
        ),
        "null_log_lik",
    ),
    Gap(
        "the null model has no maximum",
        "libraries stop at different places",
        lambda truth, standard: not truth.model(standard).null.exists,
        "null_*",
    ),
    Gap(
        "the null model has an intercept that the columns only span",
        "the constant may count as a term or not",
        lambda truth, standard: (
            len(truth.model(standard).null.kept) > truth.exact.intercept
            and truth.step.geometry.spans_constant
            and standard.conventions.of("glm_model_df") == "slopes"
        ),
        "df_model",
    ),
    Gap(
        "the information is the observed one, under a link that is not canonical",
        "beside such a sandwich, the library may use either information",
        lambda truth, standard: (
            standard.conventions.of("glm_information") == "observed"
            and truth.problem.link != truth.rows.family.default_link
        ),
        "se_classical",
    ),
    Gap(
        "the observed information puts a leverage above 1",
        "1 - hat means nothing",
        lambda truth, standard: truth.model(standard).beyond_unit_leverage.any(),
        "*_hc[23]",
    ),
)


class BoundedGlm(GlmFormulas):
    def __init__(self, truth: "GlmTruth", standard: Standard) -> None:
        exact, step, plain = truth.exact, truth.step, truth.rows
        self.centre, self.exact, self.plain, self.step = truth.centre, exact, plain, step
        self.choice, self.family, self.link = standard.conventions.of, plain.family, plain.link
        self.rounding, self.e = step.model(Standard()), step.backward_error
        self.normwise, prior = standard.normwise, plain.prior
        self.frequencies = truth.problem.has_frequencies or (
            exact.data.weights is not None and self.choice("weights") == "frequency"
        )
        self.fractional = self.frequencies and bool((prior % 1).any())
        self.zeros_counted = self.choice("zero_weights") == "counted" and not prior.all()
        self.n = (
            prior.sum() if self.frequencies else len(prior) if self.zeros_counted else exact.data.n
        )
        self.rank, self.intercept = len(exact.kept), exact.intercept

        # Comparing deviances cannot place a maximum more closely than this.
        resolution = math.sqrt(self.e * truth.centre.deviance)
        # How far the linear predictor may be off, in the norm of the working weights.
        self.distance = max(standard.slack, resolution) + truth.rounding(standard)
        self.lag = max(standard.lag, self.distance)
        # The share of its deviance by which the null model's fit, which is not seen, may fall short.
        share = min(standard.lag / (truth.spread(standard) or math.inf), policy.FURTHEST_STOP)
        self._null_shortfall = policy.stop_of_r(self.e) ** 2 + share**2
        self.inversion_error = self.e * step.condition
        if standard.normwise:
            self.inversion_error *= step.condition
            self.inversion_error += policy.a_third_of_the_digits(step.roundoff)
        self.coef = Band(
            truth.centre.coef, self.distance * step.geometry.spread + self.rounding.coef.radius
        )

    def quantity(self, name: str) -> Band:
        if name in ("rank", "df_residual", "df_null"):
            return Band(getattr(self, name), self.frequencies * self.e * self.n)
        if name == "df_model":
            return Band(self.rank - (self.intercept or self.choice("glm_model_df") == "rank-1"))
        if "_hc" in name:
            covariance = self._sandwich(int(name[-1]))
            band = covariance if name.startswith("vcov") else sqrt(covariance.diagonal())
        elif name in _PER_ROW:
            rows = self.influence_rows
            band = getattr(rows, name).widened(np.where(self.plain.prior, 0, np.inf))
            band = band.widened(np.where(self.beyond_unit_leverage & (name != "hat"), np.inf, 0))
            # A step from the other rows' total score is not exactly 0, even for a row of no influence.
            band = band.widened(self.e * (name == "cooks_distance"))
        else:
            band = getattr(self.rows if hasattr(GlmRows, name) else self, name)
        return Band.of(band)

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
    def null(self) -> GlmFit:
        return self._null_centre.fit

    @property
    def _null_centre(self) -> Centre:
        forced = not self.intercept and self.choice("glm_null_without_intercept") == "intercept"
        return self.centre.intercept_only if forced else self.centre.null

    @cached_property
    def null_deviance(self) -> Band:
        value = self._null_centre.deviance
        floor = policy.R_DEVIANCE_FLOOR * (not self.family.estimates_dispersion)
        return self._deviance(value).widened(self._null_shortfall * (value + floor))

    @property
    def df_null(self) -> float:
        return self.n - len(self.null.kept)

    @cached_property
    def pearson(self) -> Band:
        squares = self.rows.as_reported(self.rows.pearson_squares)
        return squares[self.exact.data.weighted_rows].sum()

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

    def _sandwich(self, kind: int) -> Band:
        return Band.of(self.corrected(kind, self.influence_rows.sandwich(kind)))

    @cached_property
    def beyond_unit_leverage(self) -> Array:
        return self.influence_rows.hat.value > 1

    @property
    def conf_int(self) -> Band:
        wald = Band.of(self.intervals(self.coef, self.se, CONFIDENCE))
        if self.choice("glm_interval") == "wald":
            return wald
        ends = self.centre.profile_limits
        half_widths = np.abs(ends - self.coef.value[:, None])
        straight = critical_band(CONFIDENCE, math.inf, 0).value * self.se.value[:, None]
        bend = np.abs(half_widths - straight).max(axis=1, keepdims=True)
        interpolation = np.fmin(policy.PROFILE_INTERPOLATION * half_widths, bend / 2)
        return Band(ends, wald.radius + interpolation * (5 if self.normwise else 1))

    @cached_property
    def whole_counts(self) -> bool:
        rows, family = self.exact.data.weighted_rows, self.family
        y, weights = self.plain.y[rows], self.plain.prior[rows]
        if family.log_count is None:
            return True
        counts = np.append(y * weights, weights) if family.range[1] == 1 else y
        return bool(np.allclose(counts, np.rint(counts), 0, 1e-9))

    @cached_property
    def totals(self) -> Any:
        plain, rows = self.plain, self.exact.data.weighted_rows
        y, weights, family = plain.y[rows], plain.prior[rows], self.family
        ways = np.zeros(1)
        if family.log_count:
            single = self.frequencies or self.choice("binomial_coefficient") == "omitted"
            trials = np.ones_like(y) if single else weights
            ways = np.append(family.log_count(y, weights, trials), (plain.peak * plain.prior)[rows])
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
    def takes_mean_deviance(self) -> bool:
        choice = self.choice("glm_likelihood_dispersion")
        return choice == "deviance/n" or (choice.endswith("unless_linear") and self.exact.is_linear)

    @property
    def has_two_weightings(self) -> bool:
        skewed = self.family.estimates_dispersion and self.family is not GAUSSIAN
        return skewed and self.exact.data.weights is not None and not self.frequencies

    def _log_lik_by(self, deviance: Band, dispersion: Band | None) -> Band:
        """At an estimate of the dispersion; or, as in R, at the mean deviance."""
        if dispersion is None or not self.family.estimates_dispersion:
            dispersion = Band.of(self.likelihood_dispersion(deviance))
        return self._log_lik(deviance, dispersion)

    @cached_property
    def log_lik(self) -> Band:
        if self.takes_mean_deviance:
            return self._log_lik_by(self.deviance, None)
        by_rows = self.choice("glm_likelihood_dispersion") == "pearson/(n-1)"
        return self._log_lik_by(
            self.deviance, self.pearson / (self.n - 1 if by_rows else self.df_residual)
        )

    @property
    def null_log_lik(self) -> Band:
        borrowed = self.choice("glm_null_dispersion") == "full_model"
        return self._log_lik_by(self.null_deviance, Band.of(self.dispersion) if borrowed else None)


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

    def _predictor_within(self, distance: float) -> Band:
        model, eta = self.model, self.model.plain.linear_predictor
        radius = distance * self._reach + model.e * (np.abs(eta) + np.abs(self.offset))
        return Band(eta, np.where((self.prior == 0) & model.exact.aliased.any(), np.inf, radius))

    @cached_property
    def linear_predictor(self) -> Band:
        return self._predictor_within(self.model.distance)

    def _following(self, formula: str, lagging: bool = False) -> Band:
        """A function of one row's linear predictor, without interval arithmetic's overestimate."""
        plain = self.model.plain

        def at(eta: Array) -> Array:
            rows = GlmRows(
                None, plain.family, plain.link, plain.design, plain.y, 0, plain.prior, plain.ends
            )
            rows.linear_predictor = eta
            return np.asarray(getattr(rows, formula))

        eta = self._predictor_within(self.model.lag) if lagging else self.linear_predictor
        band = eta.through(at)
        return Band(*(np.where(self.prior, part, 0.0) for part in (band.value, 2 * band.radius)))

    @cached_property
    def weights(self) -> Band:
        return self._following("observed_weights" if self._observed else "weights", lagging=True)

    def as_reported(self, values: Band) -> Band:
        """R forms these from the working residuals and the weights of the iterate before."""
        weights = self._following("weights", lagging=True) if self._observed else self.weights
        lag = weights.radius / np.where(self.prior, weights.value, 1.0)
        return values.widened(lag * np.abs(values.value))

    @cached_property
    def scores(self) -> Band:
        rounding = self.model.e * np.abs(self.prior * self.model.plain.gain * self.y.value)
        return self.as_reported(self._following("scores").widened(rounding))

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
        shares = self.weights.radius / np.where(self.prior, self.model.step.geometry.weights, 1.0)
        moved = min(self._reach**2 @ self.weights.radius, shares.max())
        drift = size * (moved + self.model.inversion_error)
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
