"""regsubsets and bic_glm, against R and against brute force."""

import csv
import json
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from pathlib import Path

import mpmath
import numpy as np
import pytest

import refimpl
from refimpl import InputError
from refimpl.models.subsets import branch_and_bound as subset_bounds

GOLDEN = Path(__file__).parent.parent / "golden"
STORED = json.loads((GOLDEN / "searches.json").read_text())


def load(name):
    def parsed(texts):
        try:
            return [None if text == "NA" else float(text) for text in texts]
        except ValueError:
            return list(texts)

    with open(GOLDEN / "data" / f"{name}.csv") as file:
        return {name: parsed(texts) for name, *texts in zip(*csv.reader(file), strict=True)}


def frame(X, y):
    return {"y": y} | {f"x{j}": column for j, column in enumerate(X.T)}


def noise(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)), rng.normal(size=n)


@pytest.mark.parametrize("case", STORED["regsubsets"], ids=lambda case: str(case["options"]))
def test_regsubsets_agrees_with_leaps(case):
    best = refimpl.regsubsets(case["formula"], load(case["data"]), **case["options"])
    for name, stored in case["values"].items():
        np.testing.assert_allclose(getattr(best, name), stored, rtol=1e-11, err_msg=name)


@pytest.mark.parametrize("case", STORED["bic_glm"], ids=lambda case: case["formula"])
def test_bic_glm_agrees_with_bma(case):
    average = refimpl.bic_glm(case["formula"], load(case["data"]), **case["options"])
    # R's cond_sd for a factor's columns contradicts its own post_sd.
    numeric = [name in ("(Intercept)", *average.terms) for name in average.names]
    for name, stored in case["values"].items():
        compared = numeric if name == "cond_sd" else ...
        ours, theirs = np.asarray(getattr(average, name)), np.asarray(stored)
        np.testing.assert_allclose(ours[compared], theirs[compared], rtol=1e-9, err_msg=name)


def rss_by_gram_schmidt(X, y):
    exact = np.vectorize(Fraction, otypes=[object])
    columns = exact(np.column_stack([X, y]))

    @cache
    def residuals(subset):
        if not subset:
            return columns - columns.sum(axis=0) / len(y)
        rest = residuals(subset[:-1])
        last = rest[:, subset[-1]]
        return rest - np.outer(last, last @ rest / (last @ last))

    return lambda subset: residuals(subset)[:, -1] @ residuals(subset)[:, -1]


def hard_problems():
    X, y = noise(10, 6)
    yield "plain", X, y
    for gap in (1e-4, 1e-7, 1e-13):
        close = np.column_stack([X[:, :4], X[:, 0] + gap * X[:, 4], X[:, 1] + gap * X[:, 5]])
        yield f"collinear {gap}", close, y + X[:, 4]
    yield "powers", np.arange(101.0, 111)[:, None] ** np.arange(1, 7), y
    yield "units", X * [1e150, 1e-150, 1, 1e9, 1, 1] + [0, 0, 1.7e9, 0, 0, 0], y * 1e-100
    whole = np.round(9 * X)
    yield "perfect", whole, whole[:, 2] - whole[:, 4]
    yield "near perfect", X, X[:, 1] + 1e-15 * y
    yield "constant", X, np.ones(10)
    signs = np.array(list(product([-1.0, 1], repeat=4)))
    yield (
        "ties",
        np.column_stack([signs, signs.prod(axis=1)]),
        signs.sum(axis=1) + np.arange(16) // 15,
    )


@pytest.mark.parametrize("problem", list(hard_problems()), ids=lambda problem: problem[0])
def test_every_method_equals_brute_force(problem, monkeypatch):
    monkeypatch.setattr(subset_bounds, "_BATCH", 3)
    _, X, y = problem
    rss, p = rss_by_gram_schmidt(X, y), X.shape[1]

    def ranked(subsets):
        return sorted(subsets, key=lambda subset: (rss(subset), subset))

    steps = {"exhaustive": [ranked(combinations(range(p), k + 1)) for k in range(p)]}
    forward, backward = [[()]], [[tuple(range(p))]]
    for k in range(1, p + 1):
        last = forward[-1][0]
        forward.append(ranked(tuple(sorted({*last, j})) for j in range(p) if j not in last))
        backward.insert(0, ranked(combinations(backward[0][0], p - k)))
    steps |= {"forward": forward[1:], "backward": backward[1:]}
    for (method, sizes), (nbest, nvmax) in product(steps.items(), [(1, None), (3, 4)]):
        best = refimpl.regsubsets("y ~ .", frame(X, y), method=method, nbest=nbest, nvmax=nvmax)
        expected = [subset for size in sizes[:nvmax] for subset in size[:nbest]]
        assert [tuple(np.flatnonzero(row)) for row in best.which] == expected
        assert best.rss.tolist() == [float(rss(subset)) for subset in expected]


def test_forcing_equals_filtering_every_subset():
    data = frame(*noise(20, 6))
    every = refimpl.regsubsets("y ~ .", data, nbest=20)
    forced = refimpl.regsubsets("y ~ .", data, nbest=20, force_in="x3", force_out=["x0"])
    wanted = every.which[:, 3] & ~every.which[:, 0] & (every.size > 1)
    assert forced.which.tolist() == every.which[wanted].tolist()
    assert forced.cp[-1] == 6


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


def test_printouts():
    iris = load("iris")
    assert "1 (1)  24.53  0.7600" in str(refimpl.regsubsets("Sepal.Length ~ .", iris))
    assert "Speciesvirginica" in str(refimpl.bic_glm("Sepal.Length ~ .", iris))


SMALL = frame(*noise(9, 3))


@pytest.mark.parametrize(
    ("function", "formula", "data", "options", "message"),
    [
        ("regsubsets", "y ~ .", frame(*noise(50, 41)), {}, "limited to 40"),
        ("regsubsets", "y ~ .", frame(*noise(3, 5)), {}, "3 rows for 6 columns"),
        ("regsubsets", "y ~ x0 + I(2 * x0)", SMALL, {}, "depend on earlier"),
        ("regsubsets", "y ~ 1", SMALL, {}, "no column to choose"),
        ("regsubsets", "cbind(y, x0) ~ x1", SMALL, {}, "one response"),
        ("regsubsets", "y ~ .", SMALL, {"method": "foward"}, "did you mean 'forward'"),
        ("regsubsets", "y ~ .", SMALL, {"nbest": 0}, "nbest"),
        ("regsubsets", "y ~ .", SMALL, {"nvmax": 1, "force_in": "x0"}, "above 1"),
        ("regsubsets", "y ~ .", SMALL, {"force_in": "x0", "force_out": "x0"}, "both in and out"),
        ("regsubsets", "y ~ .", SMALL, {"force_in": 1}, "must name"),
        ("bic_glm", "y ~ .", frame(*noise(30, 21)), {}, "limited to 20"),
        ("bic_glm", "y ~ 0 + x0", SMALL, {}, "needs an intercept"),
        ("bic_glm", "y ~ .", SMALL, {"family": "gamma"}, "unknown family"),
        ("bic_glm", "y ~ .", SMALL, {"odds_ratio": 0.5}, "at least 1"),
        ("bic_glm", "y ~ .", SMALL, {"prior": {"x0": 2}}, "from 0 to 1"),
        ("bic_glm", "y ~ .", SMALL, {"dispersion": 0}, "positive"),
        ("bic_glm", "I(2 * x0) ~ x0 + x1", SMALL, {}, "fits exactly"),
    ],
)
def test_bad_input_is_explained(function, formula, data, options, message):
    with pytest.raises(InputError, match=message):
        getattr(refimpl, function)(formula, data, **options)


def test_a_flood_of_ties_is_refused():
    X, _ = noise(40, 24)
    with pytest.raises(InputError, match="subsets tie"):
        refimpl.regsubsets("y ~ .", frame(X, X[:, 0]), nvmax=None)
