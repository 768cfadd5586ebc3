"""Wrong answers of released libraries: the suite finds each kind by itself, and the known input too."""

from functools import cache

import numpy as np
import pytest

from refimpl.adapters.loading import load_target
from refimpl.contract.problem import GlmProblem, LinearProblem
from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.catalog import catalog
from refimpl.judge.session import Session
from refimpl.judge.verdict import Mechanism, Status

X, Y, COUNTS = np.arange(1.0, 5)[:, None], np.array([1.0, 3, 2, 5]), np.array([1.0, 3, 2, 9])


@cache
def session(target):
    return Session(load_target(target))


def poisson(X=X, y=COUNTS, **options):
    return GlmProblem(X, y, "poisson", "log", **options)


def gaussian(X=X, y=Y):
    return GlmProblem(X, y, "gaussian", "identity")


def is_far_from_zero(problem):
    return (np.abs(problem.X.mean(axis=0)) > 50 * problem.X.std(axis=0)).any()


def has_tiny_rates(problem):
    return problem.family == "poisson" and problem.weights is not None and problem.y.max() < 1e-2


# The library, a check, what a generated failure must look like, and a known input.
FAULTS = {
    "sklearn drops a predictor": (
        "sklearn",
        "lm.exact-coef",
        lambda p: True,
        LinearProblem(np.array([[1e6, 0], [2e6, 1], [3e6, 0], [5e6, 1]]), Y),
    ),
    "sklearn's Poisson on years": (
        "sklearn",
        "glm.exact-coef",
        lambda p: p.family == "poisson" and is_far_from_zero(p),
        poisson(X + 2000),
    ),
    "sklearn's logistic far from zero": (
        "sklearn",
        "glm.exact-coef",
        lambda p: p.family == "binomial" and is_far_from_zero(p),
        GlmProblem(
            1e4 + np.arange(1.0, 7)[:, None], np.array([0.0, 0, 1, 0, 1, 1]), "binomial", "logit"
        ),
    ),
    **{
        f"{library}'s Poisson on rates": (
            library,
            "glm.rates-may-be-tiny",
            has_tiny_rates,
            poisson(y=COUNTS),  # the check divides them by an exposure of 1e6
        )
        for library in ("sklearn", "glum")
    },
    "glum in small units": (
        "glum",
        "glm.exact-coef",
        lambda p: np.abs(p.X).max() < 1e-3,
        gaussian(X * 1e-7),
    ),
    "statsmodels on timestamps": (
        "statsmodels",
        "lm.right-until-it-warns",
        lambda p: True,
        None,
    ),
    "statsmodels' HC3 is HC0": (
        "statsmodels",
        "glm.exact-se-hc3",
        lambda p: p.weights is None,
        gaussian(),
    ),
    "statsmodels' leverage under WLS": (
        "statsmodels",
        "lm.leverages-sum-to-the-rank",
        lambda p: True,
        LinearProblem(X, Y, np.array([1.0, 4, 1, 4])),
    ),
    "statsmodels fits a binomial 2": (
        "statsmodels",
        "glm.response-out-of-range-is-not-fitted",
        lambda p: p.family.endswith("binomial"),
        None,
    ),
    "statsmodels fits a count of -1": (
        "statsmodels",
        "glm.response-out-of-range-is-not-fitted",
        lambda p: p.family.endswith("poisson"),
        None,
    ),
    "pyfixest omits the dispersion": (
        "pyfixest",
        "glm.exact-se",
        lambda p: p.family == "gaussian",
        gaussian(y=100 * Y),
    ),
    "scipy's linregress on a near-perfect fit": (
        "scipy",
        "lm.exact-se",
        lambda p: True,
        LinearProblem(X, X[:, 0] + 1e-9 * Y),
    ),
    "scipy's linregress on two points": (
        "scipy",
        "lm.no-inference-without-residual-df",
        lambda p: True,
        LinearProblem(X[:2], Y[:2]),
    ),
    "numpy's lstsq drops a predictor": (
        "numpy",
        "lm.exact-coef",
        lambda p: True,
        LinearProblem(X * 1e16, Y + 1),
    ),
}


@pytest.mark.parametrize(("target", "check", "looks_like", "known"), FAULTS.values(), ids=FAULTS)
def test_the_fault_is_found(target, check, looks_like, known):
    judge, check = session(target), catalog()[check]
    breaches = [failure.breach for failure in judge.run(check).failures]
    assert any(
        breach.status is Status.FAIL and looks_like(breach.culprit.problem) for breach in breaches
    )
    if known:
        assert judge.judge(check, judge.trial(known), 0).status is Status.FAIL


def test_an_estimator_needs_no_adapter_and_its_counterexample_is_small():
    outcome = run(session("sklearn.linear_model:LinearRegression"), select(only=["lm.exact-*"]))
    (finding,) = (finding for finding in outcome.findings if finding.status is Status.FAIL)
    assert finding.cause.mechanism is Mechanism.DROPPED_COLUMN
    assert finding.problem.n_rows <= 6


def test_statsmodels_aic_is_a_convention():
    outcome = run(session("statsmodels"), select(only=["lm.exact-aic", "*.aic-penalty"]))
    assert {result.status for result in outcome.results} == {Status.CONVENTION}
    assert "aic_parameters=p" in [finding.cause.subject for finding in outcome.findings]


@pytest.mark.parametrize(
    ("target", "check"),
    [
        ("pandas", "cor.spearman-is-pearson-of-ranks"),
        ("pandas", "cor.exact-cov"),
        ("scipy", "anova.golden-iris"),
        ("scipy", "mvn.golden-iris"),
        ("statsmodels", "anova.golden-possum-type-3"),
        ("statsmodels", "lm.golden-prediction"),
        ("statsmodels_discrete", "glm.score-is-zero"),
    ],
)
def test_the_other_built_in_adapters_are_judged(target, check):
    assert session(target).run(catalog()[check]).examples
