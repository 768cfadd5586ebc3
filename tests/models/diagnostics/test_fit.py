"""The tests of assumptions, against real R, a naive oracle and their own slow arithmetic."""

import json
import math
import os
import pickle
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from flint import arb
from numpy.testing import assert_allclose, assert_array_equal

import refimpl
from refimpl import InputError
from refimpl.estimation import rowwise
from refimpl.exact.arithmetic import precision
from refimpl.exact.doubledouble import DoubleDouble
from refimpl.exact.sequences import lagged_products, sums_before
from refimpl.models.diagnostics import recursive
from refimpl.models.diagnostics.fit import Battery
from refimpl.spec.model import MODELS
from tests import GOLDEN
from tests.models.diagnostics import naive


def results(folder):
    return json.loads((folder / "diagnostics.json").read_text())["results"]


def load(name):
    return pd.read_csv(GOLDEN / "data" / f"{name}.csv")


STEAM = load("steam").assign(w=lambda d: 1 + (d.index + 1) % 3, z=lambda d: (d.index + 1) % 7)
IRIS = load("iris")


def steam(**options):
    return refimpl.lm("steamuse ~ temp", STEAM, **options)


def logistic():
    return refimpl.glm("factor(pop) ~ tail_l + total_l", load("possum"), family="binomial")


def pair(test):
    return [test.statistic, test.p_value]


def outliers(fit):
    return refimpl.outlier_test(fit, math.inf, 3).to_numpy().T.ravel()


OURS = {
    "dw": lambda: pair(refimpl.dwtest(steam())),
    "dw_less": lambda: pair(refimpl.dwtest(steam(), alternative="less")),
    "dw_two_sided": lambda: pair(refimpl.dwtest(steam(), alternative="two.sided")),
    "dw_normal": lambda: pair(refimpl.dwtest(steam(), exact=False)),
    "dw_ordered": lambda: pair(refimpl.dwtest(steam(), order_by="temp")),
    "dw_long": lambda: pair(
        refimpl.dwtest(refimpl.lm("Sepal.Length ~ Petal.Length + Species", IRIS), None, "two.sided")
    ),
    "dw_weighted": lambda: pair(refimpl.dwtest(steam(weights="w"))),
    "hc_ordered": lambda: pair(refimpl.harvtest(steam(), order_by=STEAM.z)),
    "hc_weighted": lambda: pair(refimpl.harvtest(steam(weights="w"))),
    "bp_other": lambda: pair(refimpl.bptest(steam(), ["z", "w"])),
    "bp_weighted": lambda: pair(refimpl.bptest(steam(weights="w"), studentize=False)),
    "acf": lambda: refimpl.acf(steam())["acf"],
    "acf_vector": lambda: refimpl.acf(IRIS["Sepal.Length"], 140)["acf"],
    "acf_weighted": lambda: refimpl.acf(steam(weights="z"))["acf"],
    "acf_glm": lambda: refimpl.acf(logistic())["acf"],
    "ccf": lambda: refimpl.ccf(steam(), "temp")["ccf"],
    "ccf_vectors": lambda: refimpl.ccf(IRIS["Sepal.Length"], IRIS["Sepal.Width"])["ccf"],
    "box_pierce": lambda: pair(refimpl.box_test(steam(), 4, "Box-Pierce", fitdf=1)),
    "outliers": lambda: outliers(refimpl.lm("log(brain) ~ log(body)", load("animals"))),
    "outliers_weighted": lambda: outliers(steam(weights="z")),
    "outliers_logistic": lambda: outliers(logistic()),
    "outliers_gamma": lambda: outliers(refimpl.glm("steamuse ~ temp", STEAM, "gamma", "log")),
}


@pytest.mark.parametrize("stored", results(GOLDEN), ids=lambda stored: stored["id"])
def test_agrees_with_r(stored):
    # R takes a GLM's leverages from the step before its last.
    tolerance = 1e-7 if stored["id"] in ("outliers_logistic", "outliers_gamma") else 1e-11
    assert_allclose(OURS[stored["id"]](), stored["values"], rtol=tolerance, atol=1e-14)


@pytest.mark.skipif("REFIMPL_REGENERATED" not in os.environ, reason="needs golden/regenerate")
def test_real_r_still_gives_the_same_results():
    fresh = results(Path(os.environ["REFIMPL_REGENERATED"]))
    for new, old in zip(fresh, results(GOLDEN), strict=True):
        assert_allclose(new["values"], old["values"], rtol=1e-7, atol=1e-13)


def problem(n, p, origin=0.0, seed=0):
    rng = np.random.default_rng([n, p, seed])
    X = rng.normal(size=(n, p))
    y = X.sum(axis=1) + np.cumsum(rng.standard_t(3, n)) / 3 + rng.normal(size=n)
    return X + origin, y


@pytest.mark.parametrize(
    ("n", "p", "origin", "lag"), [(6, 1, 0, 5), (15, 3, 1e9, 2), (70, 1, 2e3, 66)]
)
def test_every_quantity_is_the_naive_one_correctly_rounded(n, p, origin, lag):
    X, y = problem(n, p, origin)
    battery, expected = Battery(refimpl.lm_fit(X, y), lag), naive.diagnostics(X, y, lag)
    assert expected.keys() == MODELS["diagnostics"].quantities.keys()
    for name, value in expected.items():
        assert_array_equal(getattr(battery, name), value, err_msg=name)


@pytest.mark.parametrize(("n", "p", "origin"), [(4, 1, 0), (9, 2, 1e9), (16, 1, 0)])
def test_durbin_watson_p_values_are_the_naive_ones(n, p, origin):
    X, y = problem(n, p, origin)
    fit, (normal, exact) = refimpl.lm_fit(X, y), naive.durbin_watson(X, y)
    assert refimpl.dwtest(fit, exact=False).p_value == normal
    assert refimpl.dwtest(fit).p_value == pytest.approx(exact, rel=1e-12, abs=0)


def test_a_tiny_exact_p_value_keeps_its_digits():
    x = np.arange(20.0)[:, None]
    y = (x[:, 0] - 9) ** 2 + np.sin(x[:, 0] * 2)
    exact = naive.durbin_watson(x, y)[1]
    assert exact < 1e-14
    assert refimpl.dwtest(refimpl.lm_fit(x, y)).p_value == pytest.approx(exact, rel=1e-11, abs=0)


def everything(fit, x):
    tests = refimpl.harvtest(fit, x), refimpl.bptest(fit), refimpl.dwtest(fit, x, exact=False)
    tests += refimpl.box_test(fit, 3), refimpl.jarque_bera(fit)
    tables = refimpl.recresid(fit), refimpl.acf(fit, 4)["acf"], refimpl.ccf(fit, x, 2)["ccf"]
    return np.concatenate([*map(pair, tests), *tables, outliers(fit)[3:]])


@pytest.mark.parametrize("weighted", [False, True])
def test_double_doubles_in_blocks_give_what_balls_give(weighted, monkeypatch):
    X, y = problem(700, 3, 1e4)
    X[:300, 2] = 0
    weights = np.arange(700) % 7 / 3 if weighted else None
    monkeypatch.setattr(rowwise, "_BLOCK_CELLS", 1)
    quick = everything(refimpl.lm_fit(X, y, weights), X[:, 0])
    monkeypatch.setattr(rowwise, "_LONG", 10**6)
    monkeypatch.setattr(recursive, "_SHORTEST_RUN", 10**6)
    assert_array_equal(quick, everything(refimpl.lm_fit(X, y, weights), X[:, 0]))


def test_sums_of_double_doubles_enclose_the_truth():
    rng = np.random.default_rng(0)
    with precision(400):
        exact = np.array(
            [arb(v) / 3 for v in rng.normal(size=300) * 10.0 ** rng.integers(0, 9, 300)]
        )
        quick, lags = DoubleDouble.of(exact), [0, 1, 63, 64, 200, 299]
        balls = [*sums_before(quick).balls(), *lagged_products(quick, quick[::-1], lags)]
        truths = [*sums_before(exact), *lagged_products(exact, exact[::-1], lags)]
        balls += [*sums_before(quick, exact[7]).balls()]
        truths += [*(sums_before(exact) + exact[7])]
        assert all(ball.contains(truth) for ball, truth in zip(balls, truths, strict=True))
        assert max(ball.rad() for ball in balls[:300]) < 1e-15


def test_rows_that_raise_the_rank_have_no_recursive_residual():
    fit = refimpl.lm("Sepal.Length ~ Petal.Length + Species", IRIS)
    values = refimpl.recresid(fit)
    assert np.flatnonzero(np.isnan(values)).tolist() == [0, 2, 50, 100]
    assert np.nansum(values**2) == pytest.approx(fit.rss, rel=1e-14)
    alone = refimpl.recresid(refimpl.lm("Sepal.Length ~ Petal.Length", IRIS[:50]))
    assert_array_equal(values[:50], alone)
    assert refimpl.harvtest(fit).df == fit.df_residual - 1


def test_aliased_columns_zero_weights_offsets_and_units_change_nothing():
    X, y = problem(12, 2)
    y, plain = y.round(), everything(refimpl.lm_fit(X, y.round()), X[:, 0])
    for same in (
        refimpl.lm_fit(np.column_stack([X, 2 * X[:, 0]]), y),
        refimpl.lm_fit(X, y + np.arange(12) ** 2, offset=np.arange(12) ** 2),
        refimpl.lm_fit(X * 2.0**600, y, np.ones(12)),
        refimpl.lm_fit([[Fraction(v) / 3 for v in row] for row in X], y),
    ):
        assert_array_equal(everything(same, X[:, 0]), plain)
    X, y = np.vstack([X, [5, 5]]), np.append(y, 99)
    padded = everything(refimpl.lm_fit(X, y, [1] * 12 + [0]), X[:, 0])
    assert_array_equal(np.delete(padded, 22), plain)


def test_a_vector_is_tested_as_the_fit_that_left_it():
    X, y = problem(30, 2)
    fit = refimpl.lm_fit(X, y)
    e = fit.exact("residuals")
    assert refimpl.jarque_bera(e) == refimpl.jarque_bera(fit)
    assert refimpl.box_test(e, 4) == refimpl.box_test(fit, 4)
    assert refimpl.bptest(e, X) == refimpl.bptest(fit)
    assert refimpl.dwtest(e).statistic == refimpl.dwtest(fit).statistic
    assert_array_equal(refimpl.ccf(e, X[:, 1])["ccf"], refimpl.ccf(fit, "x2")["ccf"])
    assert list(refimpl.diagnostics(e).tests) == ["jarque_bera", "durbin_watson", "ljung_box"]
    assert refimpl.jarque_bera([Decimal("0.1"), Decimal("0.2"), Decimal("0.3")]).skewness == 0


@pytest.mark.parametrize(
    "x",
    [
        refimpl.lm_fit(np.arange(200), 3 * np.arange(200) + 1),
        refimpl.lm_fit([1, 2], [5, 3]),
        refimpl.lm_fit([[1, 2]], [5]),
        refimpl.glm_fit([1, 2], [5, 3], "poisson"),
        np.zeros(200),
        [0.0],
    ],
)
def test_with_no_residuals_every_test_is_nan(x):
    result = refimpl.diagnostics(x)
    assert np.isnan([pair(test) for test in result.tests.values()]).all()
    assert np.isnan(refimpl.acf(x)["acf"]).all()
    assert "Outliers by the Bonferroni test: none" in repr(result)


def test_too_few_rows_leave_what_is_defined():
    fit = refimpl.lm_fit([1, 2, 4], [1, 3, 2], [1, 2, 3])
    tests = refimpl.diagnostics(fit).tests
    assert np.isnan([*pair(tests["harvey_collier"]), tests["durbin_watson"].p_value]).all()
    assert 0 < tests["durbin_watson"].statistic < 4
    assert math.isnan(refimpl.box_test(fit, 3).statistic)
    assert math.isnan(refimpl.bptest(refimpl.lm("steamuse ~ 1", STEAM)).p_value)
    assert math.isnan(refimpl.bptest([1, -1, 1, -1], [1, 2, 3, 5]).statistic)


def test_the_one_row_off_a_perfect_line_is_infinitely_far():
    table = refimpl.outlier_test(refimpl.lm_fit([1, 2, 3, 4, 5], [1, 2, 0, 4, 5]))
    assert table.to_numpy().tolist() == [[3, -math.inf, 0, 0]]


def test_rows_are_numbered_as_in_the_data_and_a_lone_level_is_influential():
    data = STEAM.assign(temp=STEAM.temp.mask(STEAM.index < 2), lone=STEAM.index == 9)
    data.loc[6, "steamuse"] = 50
    result = refimpl.diagnostics(refimpl.lm("steamuse ~ temp + lone", data))
    assert result.outliers["row"].tolist() == [7]
    assert result.influential["row"].tolist() == [10, 7]
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_gaussian_glm_is_a_linear_model_and_a_separated_one_has_no_tests():
    gaussian = refimpl.glm("steamuse ~ temp", STEAM, "gaussian")
    assert repr(refimpl.diagnostics(gaussian)) == repr(refimpl.diagnostics(steam()))
    with pytest.warns(refimpl.NoMaximumWarning):
        separated = refimpl.glm_fit([1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 1], "binomial")
    assert math.isnan(refimpl.diagnostics(separated).tests["ljung_box"].p_value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: refimpl.harvtest([1, 2, 3]), "needs a fit"),
        (lambda: refimpl.dwtest(logistic()), "least squares only"),
        (lambda: refimpl.bptest([1, 2, 3]), "needs X"),
        (lambda: refimpl.bptest([1, 2, 3], [1, 2]), "X has 2 values"),
        (lambda: refimpl.acf([1, math.nan, 3]), "NaN at index 1"),
        (lambda: refimpl.acf([1, 2, 3], -1), "lag_max must be"),
        (lambda: refimpl.ccf(steam(), "tmep"), "did you mean 'temp'"),
        (lambda: refimpl.ccf(refimpl.lm_fit([1, 2, 4], [1, 3, 2]), "x"), "unknown column"),
        (lambda: refimpl.box_test([1, 2, 3], 1, fitdf=1), "fitdf must be below"),
        (lambda: refimpl.dwtest([1, 2, 3], [1, math.nan, 2]), "missing"),
        (lambda: refimpl.dwtest(np.arange(5000), exact=True), "at most 3,000 rows"),
        (lambda: refimpl.outlier_test([1, 2, 3], math.nan), "cutoff must be"),
        (lambda: refimpl.diagnostics(refimpl.rlm("steamuse ~ temp", STEAM)), "pass its residuals"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_command_prints_and_writes_them(cli, tmp_path):
    path = GOLDEN / "data" / "steam.csv"
    printed = cli("fit", path, "steamuse ~ temp", "--diagnostics", "--json", "out.json").stdout
    expected = refimpl.diagnostics(steam())
    assert printed.endswith(f"\n\n{expected}\n")
    written = json.loads((tmp_path / "out.json").read_text())["diagnostics"]
    assert written["tests"]["jarque_bera"]["kurtosis"] == expected.tests["jarque_bera"].kurtosis
    assert written["influential"]["row"] == expected.influential["row"].tolist()
    several = cli("fit", path, "cbind(steamuse, temp) ~ 1", "--diagnostics", "--json", "-").stdout
    assert "ljung_box" in json.loads(several)["responses"]["temp"]["diagnostics"]["tests"]


def test_a_factor_orders_the_rows_by_its_levels():
    levels, codes = ["low", "medium", "high"], STEAM.z % 3
    data = STEAM.assign(dose=pd.Categorical.from_codes(codes, levels))
    fit = refimpl.lm("steamuse ~ temp", data, subset="z > 0")
    enum = pl.Series(list(data.dose), dtype=pl.Enum(levels))
    for order_by in ("dose", data.dose, enum):
        assert refimpl.harvtest(fit, order_by) == refimpl.harvtest(fit, codes)
    assert refimpl.dwtest(data.temp, data.dose) == refimpl.dwtest(data.temp, codes)
    assert refimpl.harvtest(fit, list(data.dose)) != refimpl.harvtest(fit, codes)


def test_an_order_of_numbers_and_words_is_refused():
    with pytest.raises(InputError, match="order_by holds values that cannot be ordered"):
        refimpl.dwtest([1, 3, 2], order_by=[1, "a", 2])


def test_a_weighted_breusch_pagan_test_tells_apart_columns_of_one_name():
    data = STEAM.assign(g=np.where(STEAM.z > 2, "a", "b"), gb=STEAM.temp)
    clashing, plain = (refimpl.lm(f"steamuse ~ g + {x}", data, "w") for x in ("gb", "temp"))
    assert clashing.names == ["(Intercept)", "gb", "gb"]
    assert refimpl.bptest(clashing) == refimpl.bptest(plain)
