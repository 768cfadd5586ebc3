"""The reference's M-estimates, against R and against a naive iteration in 60 digits."""

import pickle
from decimal import Decimal

import mpmath
import numpy as np
import pytest

import refimpl
from refimpl.judge.golden import golden_cases, problem_of
from refimpl.spec.wire import decode

CASES = [case for case in golden_cases() if case["model"] == "rlm"]
PSI = ("huber", "bisquare", "hampel")
X = np.arange(1.0, 13)
Y = np.array([2.2, 3.7, 6.4, 7.9, 10.3, 9.6, 14.1, 15.6, 18.3, 19.8, 22.4, 23.8])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_agrees_with_r(case):
    fit = refimpl.rlm_fit(**vars(problem_of(case)))
    for name, stored in case["values"].items():
        np.testing.assert_allclose(getattr(fit, name), decode(stored), rtol=1e-9, atol=1e-11)


def naive(x, y, w, psi):
    mp = mpmath.mp.clone()
    mp.dps = 60
    k, c, n = mp.mpf("1.345"), mp.mpf("4.685"), len(y)
    weight = {
        "huber": lambda u: min(1, k / abs(u)),
        "bisquare": lambda u: max(0, 1 - (u / c) ** 2) ** 2,
        "hampel": lambda u: max(0, min(abs(u), 2, (8 - abs(u)) / 2)) / abs(u),
    }[psi]
    roots = mp.diag([mp.sqrt(v) for v in w.tolist()])
    A, z = roots * mp.matrix([[1, v] for v in x.tolist()]), roots * mp.matrix(y.tolist())
    weights, scale, before = [1] * n, 1, 0
    while abs(scale - before) > 1e-40:
        weighted = A.T * mp.diag(weights)
        coef = mp.lu_solve(weighted * A, weighted * z)
        sizes = sorted(map(abs, z - A * coef))
        before, scale = scale, (sizes[(n - 1) // 2] + sizes[n // 2]) / 2 / mp.mpf("0.6745")
        u = list((z - A * coef) / scale)
        weights = [weight(v) for v in u]
    slopes = [mp.diff(lambda t: t * weight(t), v) for v in u]
    mean = sum(slopes) / n
    kappa = 1 + 2 * sum((s - mean) ** 2 for s in slopes) / (n - 1) / (n * mean**2)
    sd = scale * kappa / mean * mp.sqrt(sum((v * weight(v)) ** 2 for v in u) / (n - 2))
    se = [sd * mp.sqrt(((A.T * A) ** -1)[j, j]) for j in range(2)]
    return {"coef": coef, "scale": [scale], "se": se, "robust_weights": weights}


@pytest.mark.parametrize("psi", PSI)
@pytest.mark.parametrize(
    ("x", "w"), [(X, np.ones(12)), (X[:11] + 1e6, 1 + X[:11] % 3)], ids=["plain", "weighted"]
)
def test_is_the_nearest_double(x, w, psi):
    fit = refimpl.rlm_fit(x, Y[: len(x)], psi, w)
    for name, values in naive(x, Y[: len(x)], w, psi).items():
        assert np.ravel(getattr(fit, name)).tolist() == [float(v) for v in values], name


@pytest.mark.parametrize("psi", PSI)
@pytest.mark.parametrize("kind", ["plain", "weighted", "tied", "tiny"])
def test_long_data_gives_what_finer_balls_do(kind, psi):
    rng = np.random.default_rng(1)
    x = rng.integers(-3, 4, (300, 2)) if kind == "tied" else rng.normal(size=(301, 2))
    y = x @ [1, -2] + rng.standard_t(2, len(x))
    y = {"tied": np.rint(y), "tiny": y * 1e-300}.get(kind, y)
    fit = refimpl.rlm_fit(x, y, psi, rng.integers(0, 9, len(x)) if kind == "weighted" else None)
    # The quick proof is the one under test, except where double-doubles underflow.
    assert [arithmetic.bits for (arithmetic,) in fit._results_of_solution] == [128] + [320] * (
        kind == "tiny"
    )
    for name in ("coef", "se", "scale", "residuals", "robust_weights"):
        finer = np.asarray(fit.digits(name, 40), dtype=float)
        assert np.ravel(getattr(fit, name)).tolist() == finer.ravel().tolist(), name


@pytest.mark.parametrize("psi", PSI)
def test_ties_at_the_median_and_an_exact_zero(psi):
    fit = refimpl.rlm("y ~ 1", {"y": [-9, -2, -1, 0, 1, 2, 9]}, psi)
    assert fit.coef.tolist() == [0]
    assert fit.digits("scale", 25) == round(2 / Decimal("0.6745"), 24)


@pytest.mark.parametrize("psi", PSI)
def test_an_outlier_may_be_any_distance_away(psi):
    near, far = (refimpl.rlm_fit(X, np.where(X == 6, y, Y), psi) for y in (1e3, 1e200))
    assert (near.coef.tolist(), near.se.tolist()) == (far.coef.tolist(), far.se.tolist())


def test_a_wide_psi_gives_least_squares():
    assert refimpl.rlm_fit(X, Y, tuning=100).coef.tolist() == refimpl.lm_fit(X, Y).coef.tolist()


def test_formula_with_an_offset_and_a_missing_value():
    data = {"x": [*X, None], "y": [*Y, 1]}
    fit, plain = refimpl.rlm("y ~ x + offset(2 * x)", data), refimpl.rlm_fit(X, Y)
    assert fit.n_dropped == 1
    assert fit.fitted.tolist() == plain.fitted.tolist()
    assert fit.predict({"x": [3.0]}).tolist() == [plain.fitted[2]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": 2 * X}, "MAD of the residuals goes to zero"),
        ({"y": np.where(X == 6, 50, 2 * X)}, "MAD of the residuals goes to zero"),
        ({"weights": 1.0 * (X > 7)}, "MAD of the residuals goes to zero"),
        ({"X": np.column_stack([X, 2 * X])}, "aliased: x2"),
        ({"X": np.empty((12, 0)), "intercept": False}, "no coefficients"),
        ({"psi": "hampl"}, "did you mean 'hampel'"),
        ({"tuning": 0}, "one positive number"),
        ({"psi": "hampel", "tuning": (2, 4, 4)}, "0 < a <= b < c"),
        ({"weights": -X}, "cannot be negative"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(refimpl.InputError, match=message):
        refimpl.rlm_fit(**{"X": X, "y": Y} | arguments)


def test_a_solution_that_is_not_isolated_is_refused():
    with pytest.raises(refimpl.NotCertified, match="no isolated solution"):
        refimpl.rlm_fit(X > 10, [*Y[:10], -1000, 1000])


def test_a_fit_can_be_pickled():
    fit = refimpl.rlm("y ~ x", {"x": X, "y": Y}, "bisquare", tuning=4)
    copy = pickle.loads(pickle.dumps(fit))
    assert (copy.summary(), copy.coef.tolist()) == (fit.summary(), fit.coef.tolist())


def test_batches_are_refused_by_name():
    with pytest.raises(refimpl.InputError, match="rlm needs all the rows in memory"):
        refimpl.rlm("y ~ x", [{"x": X, "y": Y}])
