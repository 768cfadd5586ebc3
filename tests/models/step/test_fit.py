import io
import json
import math
import pickle
import sys
from decimal import Decimal
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
import pandas as pd
import pytest

import refimpl
from refimpl import InputError
from refimpl.display import progress
from refimpl.estimation import linear_data as lm_data
from refimpl.models.step import search as stepwise
from refimpl.spec.wire import decode
from tests import GOLDEN

SEARCHES = json.loads((GOLDEN / "steps.json").read_text())["searches"]


@cache
def load(name):
    return pd.read_csv(GOLDEN / "data" / f"{name}.csv")


def changes(fit):
    return [step.change for step in fit.path[1:]]


def random_data(seed, n=30):
    rng = np.random.default_rng(seed)
    data = {name: rng.normal(size=n) for name in "abc"}
    data |= {"f": np.resize(list("pqr"), n), "g": rng.permutation(np.resize(list("uv"), n))}
    effects = data["a"] * (data["f"] == "p") + 0.4 * data["b"] + 0.5 * (data["g"] == "u")
    return data | {"y": effects + 0.6 * rng.normal(size=n)}


@pytest.mark.parametrize("case", SEARCHES, ids=lambda case: case["formula"])
def test_search_agrees_with_r(case):
    options = {name: case[name] for name in ("family", "link", "weights") if case[name]}
    model = refimpl.glm if case["family"] else refimpl.lm
    start = model(case["formula"], load(case["data"]), **options)
    fit = refimpl.step(start, case["scope"], case["direction"], case["k"])
    table = fit.path.anova
    assert table["Step"].tolist() == case["steps"]
    assert fit.names == case["names"]
    np.testing.assert_array_equal(table["Df"], decode(case["df"]))
    np.testing.assert_allclose(table["AIC"], case["criteria"], rtol=1e-12)
    np.testing.assert_allclose(table["Deviance"], decode(case["gains"]), rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(
        fit.coef, decode(case["coef"]), rtol=1e-7 if case["family"] else 1e-9
    )
    if case["trace"]:
        assert repr(fit.path).strip().split("\n") == "\n".join(case["trace"]).strip().split("\n")


def naive_path(X, y, k):
    """Both directions from the full model, each candidate solved afresh at 100 digits."""
    mp = mpmath.mp.clone()
    mp.dps = 100

    def criterion(model):
        design = mp.matrix([[1, *row] for row in X[:, sorted(model)].tolist()])
        z = mp.matrix(y.tolist())
        rss = mp.norm(z - design * mp.lu_solve(design.T * design, design.T * z)) ** 2
        return len(y) * mp.log(rss / len(y)) + k * (len(model) + 1)

    model, path = set(range(X.shape[1])), []
    while True:
        path.append(float(criterion(model)))
        best = min([model, *(model ^ {j} for j in range(X.shape[1]))], key=criterion)
        if best == model:
            return path
        model = best


@pytest.mark.parametrize("seed", range(6))
def test_criteria_are_correctly_rounded_on_ill_conditioned_data(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(10, 12, 14)
    X = np.column_stack([x, x**2, x**3, x**4, 1.7e9 + rng.normal(size=14)])
    y = np.sin(x) + rng.normal(size=14) / 10
    path = refimpl.step(refimpl.lm_fit(X, y), k=3).path
    assert [step.criterion for step in path] == naive_path(X, y, 3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("formula", "scope"),
    [
        ("y ~ c + g", "~ (a + b + c + f + g)^2"),
        ("y ~ 0 + g + c + f", "~ . + a * f"),
        ("y ~ a:f + c", "~ . + a + g"),
    ],
)
def test_every_row_of_every_table_is_that_models_own_fit(seed, formula, scope):
    data = random_data(seed)
    fit = refimpl.step(refimpl.lm(formula, data), scope)
    for step in (step for step in fit.path if step.table is not None):
        model = refimpl.lm(step.formula, data)
        for label, criterion in zip(step.table.rows, step.table["AIC"], strict=True):
            other = model if label == "<none>" else model.update(f"~ . {label}")
            assert criterion == other.extractAIC()[1]
    assert (np.diff(fit.path.anova["AIC"]) < 0).all()
    assert fit.path[-1].criterion == fit.extractAIC()[1] == fit.path[-1].table["AIC"].min()


MIRRORED = {"a": [1, 0, 2, 0, 3, 1], "b": [0, 1, 0, 2, 1, 3], "y": [1, 1, 3, 3, 9, 9]}


@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize(("scope", "first"), [("~ a + b", "+ a"), ("~ b + a", "+ b")])
def test_a_tie_goes_to_the_earlier_term(scope, first, family):
    start = refimpl.glm("y ~ 1", MIRRORED, family) if family else refimpl.lm("y ~ 1", MIRRORED)
    assert changes(refimpl.step(start, scope, k=0.5))[0] == first


@pytest.mark.parametrize(("sign", "first"), [(1, "+ a"), (-1, "+ b")])
def test_a_difference_that_no_double_shows_decides(sign, first):
    y = [*MIRRORED["y"][:4], 9 + sign * Fraction(1, 10**40), 9]
    fit = refimpl.step(refimpl.lm("y ~ 1", MIRRORED | {"y": y}), "~ a + b", k=0.5)
    assert len(set(fit.path[0].table["AIC"][:2])) == 1
    assert changes(fit)[0] == first


def test_the_threshold_of_k_is_found_beyond_doubles():
    small, large = (refimpl.lm(formula, MIRRORED) for formula in ("y ~ 1", "y ~ a"))
    gain = Fraction(small.digits("extract_aic", 60)) - Fraction(large.digits("extract_aic", 60)) + 2
    margin = Fraction(Decimal("1e-50"))
    assert changes(refimpl.step(small, "~ a", k=gain - margin)) == ["+ a"]
    assert changes(refimpl.step(small, "~ a", k=gain + margin)) == []


def test_a_tie_with_the_current_model_ends_the_search():
    data = {"x": [-1, 0, 1, 0], "y": [1, 5, 1, 2]}
    assert changes(refimpl.step(refimpl.lm("y ~ x", data), k=0)) == []


@pytest.mark.parametrize("family", [None, "gaussian"])
def test_a_perfect_fit_ends_the_search(family):
    data = MIRRORED | {"y": [2 * a + 1 for a in MIRRORED["a"]]}
    fit = refimpl.step(
        refimpl.glm("y ~ 1", data) if family else refimpl.lm("y ~ 1", data), "~ b + a"
    )
    assert (changes(fit), fit.path[-1].criterion) == (["+ a"], -math.inf)
    with pytest.raises(InputError, match="fits perfectly"):
        refimpl.step(fit)


def test_the_search_reads_the_rows_once(monkeypatch):
    start, widths, original = refimpl.lm("medv ~ .", load("boston")), [], lm_data.Gram
    monkeypatch.setattr(
        lm_data,
        "Gram",
        lambda columns, w: widths.append(len(columns)) or original(columns, w),
    )
    fit = refimpl.step(start, "~ .^2", k=4)
    assert widths == [93, len(fit.names) + 1]  # the upper scope, and the fit that is returned


def test_the_result_is_an_ordinary_fit():
    data = random_data(0)
    fit = refimpl.step(refimpl.lm("y ~ a + b + c + f + g", data), "~ .^2")
    again = refimpl.lm(fit.path[-1].formula, data)
    assert str(fit.summary()) == str(again.summary())
    assert repr(pickle.loads(pickle.dumps(fit)).path) == repr(fit.path)


def test_a_fit_of_arrays_predicts_from_all_the_columns():
    data = random_data(1)
    X = np.column_stack([data[name] for name in "cab"])
    fit = refimpl.step(refimpl.lm_fit(X, data["y"]), k=4)
    assert "x1" not in fit.names
    assert fit.predict(X).tolist() == fit.fitted.tolist()
    assert refimpl.anova(fit).rows == [*fit.names[1:], "Residuals"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scope": "~ a + c"}, "upper scope must contain the model, but lacks b"),
        ({"scope": {"lower": "~ c"}}, "must contain the lower scope, but lacks c"),
        ({"scope": {"uper": "~ c"}}, "did you mean 'upper'"),
        ({"scope": ["a"]}, "scope must be a formula"),
        ({"scope": "~ . + gappy"}, "gappy is NA in row 3"),
        ({"scope": "~ . + factor(id) * factor(id %% 25)"}, "searches at most 500"),
        ({"direction": "backwards"}, "did you mean 'backward'"),
        ({"k": -1}, "cannot be negative"),
        ({"k": math.nan}, "k must be a finite number"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    data = random_data(0) | {"gappy": [1, 2, None, *range(27)], "id": range(30)}
    with pytest.raises(InputError, match=message):
        refimpl.step(refimpl.lm("y ~ a + b", data), **arguments)


def test_na_is_refused_only_when_a_step_would_change_the_rows():
    data = random_data(1)
    data["c"][4] = np.nan
    start = refimpl.lm("y ~ a + b + c + g", data)
    with pytest.raises(InputError, match=r"'- c' would change the rows in use: row 5.* NA in c"):
        refimpl.step(start, k=20)
    assert refimpl.step(start, {"lower": "~ c"}, k=20).n_dropped == 1


def test_a_move_that_only_the_approximate_aic_favours_is_not_made():
    start = refimpl.glm("y ~ x", {"x": range(1, 7), "y": [5, 10, 7, 5, 8, 14]}, "gamma", "log")
    fit = refimpl.step(start)
    assert fit.path[0].table.rows == ["- x", "<none>"]
    assert start.update("~ 1").aic > start.aic
    assert fit.names == start.names


def test_a_quasi_family_is_refused():
    with pytest.raises(InputError, match="has no AIC"):
        refimpl.step(refimpl.glm("y ~ a", MIRRORED, "quasipoisson"))


def test_a_search_past_the_limit_of_steps_is_refused(monkeypatch):
    monkeypatch.setattr(stepwise, "MAX_STEPS", 1)
    with pytest.raises(InputError, match="not ended after 1 steps"):
        refimpl.step(refimpl.lm("medv ~ .", load("boston")))


@pytest.mark.parametrize(
    ("terminal", "patience", "shown"), [(True, 0, True), (False, 0, False), (True, math.inf, False)]
)
def test_progress_is_for_long_searches_on_a_terminal(monkeypatch, terminal, patience, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE", patience)
    fit = refimpl.step(refimpl.glm("rad ~ 1", load("boston")[::9], "poisson"), "~ nox + zn + tax")
    assert len(fit.path) > 1
    assert ("Steps" in stream.getvalue()) == shown
