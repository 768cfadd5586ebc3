"""Definitions on which sound libraries differ. The first choice of each topic is R's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from refimpl.spec.errors import UsageError, unknown


@dataclass(frozen=True)
class Topic:
    models: tuple[str, ...]
    choices: Mapping[str, str]  # each with its meaning

    @property
    def default(self) -> str:
        return next(iter(self.choices))


TOPICS = {
    "standard_errors": Topic(
        ("lm",),
        {"classical": "standard errors are the classical ones"}
        | {f"hc{kind}": f"standard errors are the sandwich HC{kind}" for kind in range(4)},
    ),
    "test_distribution": Topic(
        ("lm",),
        {
            "t": "tests and intervals use Student's t",
            "normal": "tests and intervals use the normal distribution",
        },
    ),
    "likelihood_variance": Topic(
        ("lm",),
        {
            "n": "the log-likelihood takes RSS / n as the variance",
            "n-p": "the log-likelihood takes RSS / (n - p) as the variance",
            "n-1": "the log-likelihood takes RSS / (n - 1) as the variance",
        },
    ),
    "aic_parameters": Topic(
        ("lm", "glm", "step"),
        {
            "p+1": "AIC and BIC count the variance as a parameter",
            "p": "AIC and BIC count only the coefficients",
        },
    ),
    "r_squared_without_intercept": Topic(
        ("lm",),
        {
            "uncentred": "without an intercept, R squared is uncentred",
            "centred_if_constant": "without an intercept, R squared is centred if the columns "
            "span a constant",
            "centred_if_constant_column": "without an intercept, R squared is centred if one "
            "column is constant",
            "centred": "without an intercept, R squared is still centred",
        },
    ),
    "weights": Topic(
        ("lm", "glm"),
        {
            "precision": "weights are precisions, and n is the number of rows",
            "frequency": "weights are frequencies, and n is their sum",
        },
    ),
    "zero_weights": Topic(
        ("lm", "glm"),
        {
            "dropped": "rows of weight zero do not count towards n",
            "counted": "rows of weight zero count towards n",
            "refused": "weights of zero are refused",
        },
    ),
    "glm_standard_errors": Topic(
        ("glm",),
        {
            "classical": "a GLM's standard errors come from the inverse information",
            "small_sample": "binomial and Poisson variances are multiplied by (n - 1) / (n - p)",
            "hc0": "a GLM's standard errors are the sandwich HC0",
            "hc1": "a GLM's standard errors are the sandwich HC1",
        },
    ),
    "glm_information": Topic(
        ("glm",),
        {
            "expected": "the information is the expected one",
            "observed": "the information is the observed one",
            "observed_for_influence": "leverages and sandwiches use the observed information",
        },
    ),
    "glm_test_distribution": Topic(
        ("glm",),
        {
            "t": "tests use Student's t where the dispersion is estimated",
            "normal": "tests use the normal distribution even where the dispersion is estimated",
        },
    ),
    "glm_interval": Topic(
        ("glm",),
        {"profile": "intervals come from the profile likelihood", "wald": "intervals are Wald's"},
    ),
    "glm_likelihood_dispersion": Topic(
        ("glm",),
        {
            "deviance/n": "the log-likelihood takes the mean deviance as the dispersion",
            "pearson/(n-p)": "the log-likelihood takes Pearson's statistic over n - p as the dispersion",
            "pearson/(n-p)_unless_linear": "the log-likelihood takes Pearson's statistic over n - p as the "
            "dispersion, except for normal errors with the identity link",
            "pearson/(n-1)": "the log-likelihood takes Pearson's statistic over n - 1 as the dispersion",
        },
    ),
    "binomial_coefficient": Topic(
        ("glm",),
        {
            "included": "the log-likelihood of a proportion counts the orders of its trials",
            "omitted": "the log-likelihood takes a proportion as one trial, times its weight",
        },
    ),
    "glm_null_without_intercept": Topic(
        ("glm",),
        {
            "empty": "without an intercept, the null model has no coefficients",
            "intercept": "without an intercept, the null model still has one",
        },
    ),
    "glm_model_df": Topic(
        ("glm",),
        {
            "slopes": "the model's degrees of freedom are the rank, less one for an intercept",
            "rank-1": "the model's degrees of freedom are the rank less one, even without an "
            "intercept",
        },
    ),
    "glm_null_dispersion": Topic(
        ("glm",),
        {
            "own": "the null log-likelihood takes the null model's own dispersion",
            "full_model": "the null log-likelihood takes the full model's dispersion",
        },
    ),
    "penalty_loss": Topic(
        ("elastic_net",),
        {
            "mean": "the penalty is added to half the mean squared residual",
            "sum": "the penalty is added to half the sum of squared residuals",
        },
    ),
    "penalty_ridge": Topic(
        ("elastic_net",),
        {
            "plain": "the ridge part of the penalty does not depend on y",
            "over_sd_y": "the ridge part of the penalty is divided by the standard deviation of y",
        },
    ),
    "rlm_mad_constant": Topic(
        ("rlm",),
        {
            "0.6745": "the MAD is divided by 0.6745",
            "quartile": "the MAD is divided by the normal quartile, 0.67448975...",
        },
    ),
    "rlm_slope_variance": Topic(
        ("rlm",),
        {
            "n-1": "Huber's correction divides the variance of psi' by n - 1",
            "n": "Huber's correction divides the variance of psi' by n",
        },
    ),
    "spearman_test": Topic(
        ("cor",),
        {
            "t": "Spearman's p-value comes from Student's t",
            "permutation": "without ties, Spearman's p-value comes from the permutations",
        },
    ),
}

_LIKELIHOODS = ("log_lik", "null_log_lik", "aic", "bic")
# The only quantities that a topic can change, where those are few. This spares the judge work.
CONFINED_TO = {
    "likelihood_variance": _LIKELIHOODS,
    "aic_parameters": ("aic", "bic"),
    "r_squared_without_intercept": (
        "r_squared", "adj_r_squared", "f_statistic", "f_p_value", "df_model"
    ),
    "glm_standard_errors": ("vcov", "se", "statistic", "p_value", "conf_int"),
    "glm_test_distribution": ("p_value", "conf_int"),
    "glm_interval": ("conf_int",),
    "glm_likelihood_dispersion": _LIKELIHOODS,
    "binomial_coefficient": _LIKELIHOODS,
    "glm_null_without_intercept": ("null_deviance", "df_null", "null_log_lik", "df_model"),
    "glm_model_df": ("df_model",),
    "glm_null_dispersion": ("null_log_lik",),
}  # fmt: skip


class Conventions(NamedTuple):
    """A choice for every topic; those that are not R's are stored."""

    departures: frozenset[tuple[str, str]] = frozenset()

    def of(self, topic: str) -> str:
        return dict(self.departures).get(topic, TOPICS[topic].default)

    def updated(self, choices: Mapping[str, str]) -> "Conventions":
        for topic, choice in choices.items():
            if topic not in TOPICS:
                raise UsageError(unknown("convention", topic, TOPICS))
            if not isinstance(choice, str) or choice not in TOPICS[topic].choices:
                raise UsageError(unknown(f"choice of {topic}", choice, TOPICS[topic].choices))
        merged = dict(self.departures) | dict(choices)
        return Conventions(frozenset(c for c in merged.items() if c[1] != TOPICS[c[0]].default))
