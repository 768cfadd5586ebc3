"""bic_glm, against R and against brute force."""

from itertools import product

import mpmath
import numpy as np
import pytest

import refimpl
from refimpl import InputError
from tests.models.searches import SMALL, STORED, frame, load, noise


@pytest.mark.parametrize("case", STORED["bic_glm"], ids=lambda case: case["formula"])
def test_bic_glm_agrees_with_bma(case):
    average = refimpl.bic_glm(case["formula"], load(case["data"]), **case["options"])
    # R's cond_sd for a factor's columns contradicts its own post_sd.
    numeric = [name in ("(Intercept)", *average.terms) for name in average.names]
    for name, stored in case["values"].items():
        compared = numeric if name == "cond_sd" else ...
        ours, theirs = np.asarray(getattr(average, name)), np.asarray(stored)
        np.testing.assert_allclose(ours[compared], theirs[compared], rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_averages_equal_those_of_every_model_at_50_digits(family):
    X, y = noise(30, 4, seed=3)
    y = y + X[:, 0]
    y = {"gaussian": y, "poisson": np.floor(np.exp(y / 2)), "binomial": 1.0 * (y > 0)}[family]
    data, mp = frame(X, y), mpmath.mp.clone()
    mp.dps = 50
    average = refimpl.bic_glm("y ~ .", data, family, odds_ratio=30)

    def long(fit, name):
        return np.vectorize(lambda value: mp.mpf(str(value)))(fit.digits(name, 50))[()]

    models = [np.array([1, *bits], bool) for bits in product([0, 1], repeat=4)]
    fits = [refimpl.glm_fit(X[:, model[1:]], y, family) for model in models]
    scale = long(fits[-1], "deviance") / 25 if family == "gaussian" else 1
    bics = [long(fit, "deviance") / scale - fit.df_residual * mp.log(30) for fit in fits]
    odds = np.array([mp.exp((min(bics) - bic) / 2) for bic in bics])
    odds[odds < 1 / 30] = 0
    chances, (coef, squares) = odds / odds.sum(), np.zeros((2, 16, 5), object)
    for k, (model, fit) in enumerate(zip(models, fits, strict=True)):
        coef[k, model] = long(fit, "coef")
        squares[k, model] = coef[k, model] ** 2 + long(fit, "se") ** 2 * scale / long(
            fit, "dispersion"
        )
    mean = chances @ coef
    assert 1 < average.n_models < 16
    assert average.probability.tolist() == sorted(map(float, chances[odds > 0]), reverse=True)
    assert average.post_mean.tolist() == list(map(float, mean))
    assert average.post_sd.tolist() == [float(mp.sqrt(v)) for v in chances @ squares - mean**2]


def test_tied_models_are_ordered_by_their_terms_and_the_edge_is_inside():
    data = {"y": [5, 0, 0, -5, 1, -1], "a": [1, 1, -1, -1, 0, 0], "b": [1, -1, 1, -1, 0, 0]}
    tied = refimpl.bic_glm("y ~ a + b", data, odds_ratio=1e20)
    assert tied.which[1:3].tolist() == [[True, False], [False, True]]
    assert tied.probability[1] == tied.probability[2]
    # A slope of exactly zero in 4 rows halves the probability.
    edge = refimpl.bic_glm("y ~ x", {"y": [1, 2, 2, 1], "x": [1, 2, 3, 4]}, odds_ratio=2)
    assert edge.probability.tolist() == [2 / 3, 1 / 3]


def test_a_separated_model_warns_and_has_no_mean():
    with pytest.warns(refimpl.NoMaximumWarning):
        average = refimpl.bic_glm("y ~ x", {"y": [0, 0, 0, 1, 1, 1], "x": range(6)}, "binomial")
    assert average.inclusion[1] == 1
    assert np.isnan(average.post_mean).all()


def test_the_printout_of_bic_glm_names_each_column():
    assert "Speciesvirginica" in str(refimpl.bic_glm("Sepal.Length ~ .", load("iris")))


@pytest.mark.parametrize(
    ("formula", "data", "options", "message"),
    [
        ("y ~ .", frame(*noise(30, 21)), {}, "limited to 20"),
        ("y ~ 0 + x0", SMALL, {}, "needs an intercept"),
        ("y ~ .", SMALL, {"family": "gamma"}, "unknown family"),
        ("y ~ .", SMALL, {"odds_ratio": 0.5}, "at least 1"),
        ("y ~ .", SMALL, {"prior": {"x0": 2}}, "from 0 to 1"),
        ("y ~ .", SMALL, {"dispersion": 0}, "positive"),
        ("I(2 * x0) ~ x0 + x1", SMALL, {}, "fits exactly"),
    ],
)
def test_bad_input_to_bic_glm_is_explained(formula, data, options, message):
    with pytest.raises(InputError, match=message):
        refimpl.bic_glm(formula, data, **options)
