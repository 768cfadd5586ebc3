"""`describe`, `goodness_of_fit` and `fisher_scoring`, beyond what docs/from-r.md shows."""

import json
import statistics
from datetime import date
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refimpl
from refimpl import InputError

GOLDEN = Path(__file__).parent.parent / "golden"
STOPPED = json.loads((GOLDEN / "scoring.json").read_text())["fits"]


@given(st.lists(st.floats(-1e150, 1e150) | st.integers(-(2**70), 2**70), min_size=2, max_size=9))
def test_describe_is_correctly_rounded(values):
    exact = list(map(Fraction, values))
    quartiles = statistics.quantiles(exact, method="inclusive")
    moments = statistics.mean(exact), statistics.stdev(exact), statistics.variance(exact)
    expected = [len(values), 0, *moments, min(exact), *quartiles, max(exact)]
    assert refimpl.describe(values).to_numpy()[0].tolist() == list(map(float, expected))


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_describe_counts_what_is_missing_in_any_frame(frame):
    data = {"one": [None, 2.5, None], "flag": [True, None, False], "none": [None] * 3}
    data |= {"text": ["a", None, "b"], "day": [date(2020, 1, 1), None, date(2020, 1, 2)]}
    table = refimpl.describe(frame(data))
    assert table["missing"].tolist() == [2, 1, 3, 1, 1]
    np.testing.assert_array_equal(table["median"], [2.5, 0.5, np.nan, np.nan, np.nan])
    assert np.isnan(table.row("one")["sd"])
    with pytest.raises(KeyError, match="flag"):
        table.row("flags")


def test_describe_names_the_row_of_an_infinity():
    with pytest.raises(InputError, match="column x holds an infinite value at index 2"):
        refimpl.describe({"x": [1.0, None, np.inf]})


@pytest.mark.parametrize("in_r", STOPPED, ids=lambda fit: f"{fit['family']}-{fit['link']}")
def test_scoring_stops_where_r_does(in_r):
    d = pd.read_csv(GOLDEN / "data" / "boston.csv")[::4]
    fit = refimpl.glm(in_r["formula"], d, in_r["family"], in_r["link"], weights=in_r["weights"])
    ours = refimpl.fisher_scoring(fit, maxit=in_r["maxit"])
    assert (ours.iterations, ours.converged) == (in_r["iterations"], in_r["converged"])
    for name in ("deviance", "coef", "se"):
        np.testing.assert_allclose(getattr(ours, name), np.array(in_r[name], float), rtol=1e-10)


def test_scoring_refuses_what_it_cannot_follow():
    with pytest.raises(InputError, match="takes a GLM"):
        refimpl.fisher_scoring(refimpl.lm_fit([1, 2, 3], [1, 3, 2]))
    fit = refimpl.glm_fit([1, 2, 3, 4], [0, 3, 2, 9], "gaussian", "log")
    with pytest.raises(InputError, match="valid means at its start"):
        refimpl.fisher_scoring(fit)
    with pytest.raises(InputError, match="maxit"):
        refimpl.fisher_scoring(fit, maxit=0)


def test_goodness_of_fit_needs_a_known_dispersion_and_spare_rows():
    with pytest.raises(InputError, match="known dispersion"):
        refimpl.goodness_of_fit(refimpl.glm_fit([1, 2, 3], [1, 3, 2], "quasipoisson"))
    saturated = refimpl.goodness_of_fit(refimpl.glm_fit([1, 2], [1, 3], "poisson"))
    np.testing.assert_array_equal(saturated.to_numpy(), [[0, 0, np.nan]] * 2)


@pytest.mark.parametrize("function", [refimpl.describe, refimpl.cor])
def test_a_fit_is_not_taken_for_a_table(function):
    with pytest.raises(InputError, match="not LinearFit"):
        function(refimpl.lm_fit([1, 2, 4], [1, 3, 2]))
