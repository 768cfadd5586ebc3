"""Ridge, lasso and elastic net: the reference, and the verdicts that rest on it."""

import itertools
from fractions import Fraction
from functools import cached_property as step

import mpmath
import numpy as np
import pytest

import refimpl
from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.catalog import catalog
from refimpl.judge.check import Kind
from refimpl.judge.golden import golden_cases, problem_of
from refimpl.judge.session import Session
from refimpl.judge.verdict import Status
from refimpl.models.elastic_net import optimum
from refimpl.models.elastic_net.spec import PenalizedProblem
from refimpl.spec.wire import decode
from refimpl.targets.loading import load_target
from tests.libraries.steps import norms
from tests.models.elastic_net import faulty
from tests.models.elastic_net.sound import LeastDistanceNet

MP = mpmath.mp.clone()
MP.dps = 120
DATA = {
    "x": [1, 2, 3, 4, 5, 7, None],
    "g": list("abcabca"),
    "w": [1, 2, 1, 3, 1, 2, 1],
    "y": [2, 5, 3, 9, 8, 12, 4],
}


def brute_force(X, y, penalty, l1_ratio, weights, intercept, standardize):
    """The lowest objective among the stationary points of all 3^p patterns of signs."""
    X, y, w, penalty, l1_ratio = (
        np.frompyfunc(MP.mpf, 1, 1)(a) for a in (X, y, weights, penalty, l1_ratio)
    )
    w, p = w / w.sum(), X.shape[1]
    s = [MP.sqrt(w @ (x - w @ x) ** 2) if standardize else 1 for x in X.T]
    A, s = np.column_stack([np.ones(len(y)), X]), np.array([0, *s], object)
    l1, l2 = s * penalty * l1_ratio, s * s * penalty * (1 - l1_ratio)
    H, c = A.T * w @ A + np.diag(l2), A.T * w @ y

    def stationary(signs):
        on, b = np.flatnonzero(signs), np.zeros(p + 1, object)
        if len(on):
            b[on] = list(MP.lu_solve(H[np.ix_(on, on)].tolist(), (c - l1 * signs)[on].tolist()))
        return b

    patterns = itertools.product([int(intercept)], *[(0, 1, -1)] * p)
    b = min(
        map(stationary, patterns),
        key=lambda b: w @ (y - A @ b) ** 2 / 2 + l1 @ abs(b) + l2 @ b**2 / 2,
    )
    return b[1 - intercept :], A @ b, weights @ (y - A @ b) ** 2


@pytest.mark.parametrize("guessed", [True, False])
@pytest.mark.parametrize("seed", range(24))
def test_every_bit_agrees_with_brute_force(seed, guessed, monkeypatch):
    if not guessed:
        monkeypatch.setattr(optimum, "guess", lambda H, c, t: c * 0 + (-1) ** seed)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8, 1)) + rng.normal(size=(8, 3)) * 10.0 ** -rng.choice([0, 0, 9])
    y = X @ [2, -3, 0] + rng.normal(size=8)
    X *= 10.0 ** rng.choice([0, 0, 6, -3], 3)
    options = rng.choice([0.01, 0.3]), (1, 0.5, 0)[seed % 3], rng.integers(1, 4, 8) / 3
    arguments = X, y, *options, seed % 2 == 0, seed % 4 < 2
    fit = refimpl.elastic_net_fit(*arguments)
    for ours, theirs in zip((fit.coef, fit.fitted, fit.rss), brute_force(*arguments), strict=True):
        np.testing.assert_array_equal(ours, np.array(theirs, float))


@pytest.mark.parametrize(
    "case", [c for c in golden_cases() if c["model"] == "elastic_net"], ids=lambda c: c["id"]
)
def test_agrees_with_glmnet_and_has_its_zeros(case):
    fit = refimpl.elastic_net_fit(**vars(problem_of(case)))
    for name, stored in case["values"].items():
        np.testing.assert_allclose(getattr(fit, name), decode(stored), rtol=1e-11, atol=1e-11)
    assert ((fit.coef == 0) == (decode(case["values"]["coef"]) == 0)).all()


def test_a_slope_enters_exactly_at_its_knot():
    def slope(penalty):
        return refimpl.elastic_net_fit([-1, 0, 1], [1, 2, 6], penalty, 1).exact("coef")[1]

    knot, tiny = Fraction(5, 3), Fraction(1, 10**60)
    assert (slope(knot), slope(knot - tiny)) == (0, tiny * 3 / 2)


def test_an_irrational_knot_is_decided_beyond_the_first_precision():
    knot = Fraction(int(MP.sqrt(MP.mpf(25) / 6) * 10**50), 10**50)
    below, above = (
        refimpl.elastic_net_fit(
            [-1, 0, 1], [1, 2, 6], knot + Fraction(k, 10**50), 1, None, True, True
        )
        for k in (0, 1)
    )
    assert (below.active, above.active) == (["x1"], [])


@pytest.mark.parametrize(("multiple", "standardize"), [(1, False), (-1, False), (3, True)])
def test_a_tie_goes_to_the_first_column_and_is_reported(multiple, standardize):
    x, y = np.array([1.0, 2, 4, 7]), [1, 3, 2, 6]
    alone, twice = (
        refimpl.elastic_net_fit(X, y, 0.5, 1, standardize=standardize)
        for X in (x, np.column_stack([x, multiple * x]))
    )
    assert twice.coef.tolist() == [*alone.coef, 0]
    assert (alone.unique, twice.unique) == (True, False)
    assert "other coefficients" in repr(twice)


def test_dependent_columns_need_not_make_a_tie():
    x, y = np.array([1.0, 2, 4, 7]), [1, 3, 2, 6]
    longer = refimpl.elastic_net_fit(np.column_stack([x, 2 * x]), y, 0.5, 1)
    shared = refimpl.elastic_net_fit(np.column_stack([x, x]), y, 0.5, 0.5)
    assert (longer.unique, longer.active) == (True, ["x2"])
    assert shared.unique
    assert shared.coef[1] == shared.coef[2] > 0


def test_a_lasso_with_more_columns_than_rows_is_optimal_in_fractions():
    rng = np.random.default_rng(0)
    X, y, penalty = rng.integers(-9, 10, (6, 20)), rng.integers(-9, 10, 6), Fraction(1, 100)
    fit = refimpl.elastic_net_fit(X, y, penalty, 1)
    b, pulls = fit.exact("coef")[1:], X.T.astype(object) @ fit.exact("residuals") / 6
    assert len(fit.active) == 5
    assert (pulls[b != 0] == penalty * np.sign(b[b != 0])).all()
    assert (abs(pulls) <= penalty).all()


def test_no_penalty_is_lm_with_zero_for_an_aliased_column():
    formula = "y ~ x + I(2 * x) + g + offset(w)"
    fit, plain = refimpl.lasso(formula, DATA, 0, weights="w"), refimpl.lm(formula, DATA, "w")
    assert fit.coef.tolist() == np.nan_to_num(plain.coef).tolist()
    assert (fit.rss, fit.r_squared, fit.unique) == (plain.rss, plain.r_squared, False)
    np.testing.assert_array_equal(fit.predict(DATA), plain.predict(DATA))


def test_a_formula_gives_the_fit_of_its_model_matrix():
    fit = refimpl.ridge("y ~ x + g", DATA, 0.5, weights="w", standardize=True)
    X = [[x, g == "b", g == "c"] for x, g in zip(DATA["x"][:6], DATA["g"], strict=False)]
    arrays = refimpl.elastic_net_fit(X, DATA["y"][:6], 0.5, 0, DATA["w"][:6], standardize=True)
    assert (fit.names, fit.n_dropped) == (["(Intercept)", "x", "gb", "gc"], 1)
    assert fit.exact("coef").tolist() == arrays.exact("coef").tolist()
    np.testing.assert_array_equal(fit.predict(DATA), [*arrays.fitted, np.nan])
    assert fit.predict().tolist() == arrays.predict(X).tolist()


def test_a_constant_column_is_left_out_when_standardising():
    fit = refimpl.elastic_net_fit([[3, 1], [3, 2], [3, 4]], [1, 3, 2], 0.1, 0.5, None, False, True)
    assert fit.active == ["x2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("y ~ x", DATA, -1), "must not be negative"),
        (("y ~ x", DATA, [1, 2]), "penalty must be a finite number"),
        (("y ~ x", DATA, 1, 1.5), "l1_ratio must be from 0"),
        (("g ~ x", DATA, 1), "the response g is not numeric"),
        (("cbind(y, w) ~ x", DATA, 1), "takes one response; fit each of y, w"),
        (("y ~ 0", DATA, 1), "nothing to fit"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(refimpl.InputError, match=message):
        refimpl.elastic_net(*arguments)


def outcome(library, seed=0, **conventions):
    target = load_target(library)
    target.declare(conventions)
    return run(Session(target, "quick", seed), select(["elastic_net"]))


@pytest.mark.parametrize("seed", [1, 2])
def test_a_sound_library_passes_on_other_seeds(seed):
    assert outcome(LeastDistanceNet(), seed).findings == []


class StopsEarly(LeastDistanceNet):
    """Coordinate descent, until the duality gap is as small as scikit-learn asks."""

    def lasso(self, A, z, thresholds):
        if not thresholds.all():
            return super().lasso(A, z, thresholds)
        b, residuals = np.zeros(A.shape[1]), z.copy()
        for _ in range(100):
            for j, column in enumerate(A.T):
                pull = b[j] + column @ residuals
                new = np.sign(pull) * max(abs(pull) - thresholds[j], 0)
                residuals -= (new - b[j]) * column
                b[j] = new
            dual = residuals / max(1, np.max(np.abs(residuals @ A) / thresholds))
            if residuals @ residuals / 2 + thresholds @ abs(b) - dual @ (z - dual / 2) < 1e-4:
                return b
        return super().lasso(A, z, thresholds)


def test_stopping_early_is_imprecise_not_wrong():
    assert {finding.status for finding in outcome(StopsEarly()).findings} == {Status.IMPRECISE}


class PenalisesTheSum(LeastDistanceNet):
    def validate(self):
        super().validate()
        self.penalty /= self.weights.sum()


class ScalesY(LeastDistanceNet):
    @step
    def l2(self):
        return super().l2 / (norms(np.sqrt(self.shares) * self.about_null(self.y)) or 1)


@pytest.mark.parametrize(
    ("library", "topic", "choice"),
    [(PenalisesTheSum, "penalty_loss", "sum"), (ScalesY, "penalty_ridge", "over_sd_y")],
)
def test_another_scaling_is_named_and_passes_once_declared(library, topic, choice):
    (finding,) = outcome(library()).findings
    assert (finding.status, finding.cause.subject) == (Status.CONVENTION, f"{topic}={choice}")
    assert outcome(library(), **{topic: choice}).findings == []


class AddsNoise(LeastDistanceNet):
    @step
    def slopes(self):
        noise = np.random.default_rng(int(self.X[0].sum() + self.y[0] + 9 * self.penalty) % 997)
        return super().slopes + noise.normal(size=self.X.shape[1])


@pytest.fixture(scope="module")
def faulty_sessions():
    names = ("NetInterceptShrunk", "NetSlopesLeftStandardised", "NetWeightsNotNormalised")
    libraries = [AddsNoise, *(getattr(faulty, name) for name in names)]
    return [Session(load_target(library())) for library in libraries]


@pytest.mark.parametrize(
    "check",
    [c.id for c in select(["elastic_net"]) if c.kind in (Kind.IDENTITY, Kind.RELATION)],
)
def test_each_property_fails_on_some_library(check, faulty_sessions):
    assert any(s.run(catalog()[check]).status is Status.FAIL for s in faulty_sessions)


@pytest.mark.parametrize("target", ["sklearn", "glum"])
@pytest.mark.parametrize("case", ["iris-ridge", "boston-lasso", "weighted", "no-intercept"])
def test_built_in_targets_solve_the_same_objective(target, case):
    pytest.importorskip(target)
    result = Session(load_target(target)).run(catalog()[f"elastic_net.golden-{case}"])
    assert result.status in (Status.PASS, Status.IMPRECISE)


@pytest.mark.parametrize(
    ("x", "y", "penalty", "l1_ratio"),
    [([1.0, 2, 3, 5], [0, 1e-4, 0, 1e-4], 1e-6, 1), ([-3e-7, 0, 0], [3.0, 1, 2], 0.37, 0.9)],
    ids=["no slope for a small y", "a false slope for a small x"],
)
def test_glum_is_wrong_in_small_units(x, y, penalty, l1_ratio):
    pytest.importorskip("glum")
    session = Session(load_target("glum"))
    problem = PenalizedProblem(np.array(x)[:, None], np.array(y), penalty, l1_ratio)
    verdict = session.judge(catalog()["elastic_net.exact-coef"], session.trial(problem), 0)
    assert verdict.status is Status.FAIL
