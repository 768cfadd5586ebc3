"""Results printed in public R course material, through the public API and to their printed digits."""

import json
import os
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import refimpl
from tests import GOLDEN
from tests.golden.published import CALLS, QUANTITIES, flat, load, translated


def stored(name):
    return json.loads((GOLDEN / "published" / f"{name}.json").read_text())


ENTRIES = {entry["id"]: entry for entry in stored("printed")}
PACKAGED, OUTSIDE = stored("packaged"), stored("outside")
IN_R = {result["id"]: result for result in PACKAGED["results"] + OUTSIDE["results"]}

# The entries with a printed number that is not the exact value, rounded.
SHORTCUTS = {
    "cauchy_rlm": "stopped early",
    "diabetes_best1_coef_table": "stopped early",
    "diabetes_best2_coef_table": "stopped early",
    "ga_glm_confint": "interpolated the profile",
    "ravens_glm_confint": "interpolated the profile",
    "movies_bicglm_postmean": "left the best models off its shortlist",
    "movies_bicglm_probne0": "left the best models off its shortlist",
    "mlb_hr_top_hat_resid": "broke a tie by a rounding error",
}
ROUNDED_TWICE = {
    *("bdims_coef_table", "diabetes_best1_anova", "boston_forward_final_table"),
    *("boston_backward_table1", "boston_backward_table2", "boston_backward_table3"),
    *("boston_forward_table2", "ravens_glm_resid_quantiles", "ravens_lm_resid_quantiles"),
}


def path_of(dataset):
    if dataset.removesuffix(".csv") not in {data["name"] for data in OUTSIDE["data"]}:
        return GOLDEN / "data" / dataset
    folder = os.environ.get("REFIMPL_OUTSIDE_DATA")
    if not (folder and Path(folder).is_dir()):
        pytest.skip(f"set REFIMPL_OUTSIDE_DATA to a folder with {dataset}")
    return Path(folder) / dataset


@cache
def fitted(dataset, factor_levels, subset, call):
    d = load(path_of(dataset), json.loads(factor_levels), subset)
    return translated(CALLS, call, d), d


def fit_and_data(entry):
    levels = json.dumps(entry.get("factor_levels", {}))
    return fitted(entry["dataset"], levels, entry.get("subset"), entry["call"])


def ours(entry):
    return flat(translated(QUANTITIES, entry["quantity"], *fit_and_data(entry)))


def prints_as(value, text):
    if text.startswith("<"):
        return value < float(text[1:])
    return Decimal(value).quantize(Decimal(text)) == Decimal(text)


def misprinted(values, entry):
    """The pairs of a value and the text that it does not round to."""
    return [pair for pair in zip(values, entry["printed"], strict=True) if not prints_as(*pair)]


def prints_after_a_first_rounding(value, text):
    """R rounds a table to a common number of decimals, and then formats each column with fewer."""
    decimals = -Decimal(text).as_tuple().exponent
    return any(prints_as(round(value, decimals + more), text) for more in (1, 2))


def test_no_entry_is_left_out():
    assert len(ENTRIES) == 179
    assert sum(len(entry["printed"]) for entry in ENTRIES.values()) == 1835
    assert IN_R.keys() == ENTRIES.keys()
    assert {*SHORTCUTS, *ROUNDED_TWICE} < ENTRIES.keys()


def test_only_data_that_may_be_shipped_is():
    shipped = {path.stem for path in (GOLDEN / "data").iterdir()}
    assert {data["name"] for data in PACKAGED["data"]} < shipped
    assert not {data["name"] for data in OUTSIDE["data"]} & shipped
    assert all(data["source"] and data["licence"] for data in PACKAGED["data"] + OUTSIDE["data"])


LONG = ("diabetes_step2", "diabetes_interactions")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * n.startswith(LONG)) for n in ENTRIES]
)
def test_the_result_is_reproduced(name):
    entry, in_r = ENTRIES[name], IN_R[name]
    values = ours(entry).tolist()
    np.testing.assert_allclose(values, in_r["values"], rtol=1e-9)
    different = misprinted(values, entry)
    if name in SHORTCUTS:
        assert different
        assert [text for _, text in different] == [t for _, t in misprinted(in_r["values"], entry)]
        assert misprinted(in_r["by_default"], entry) == []
    elif name in ROUNDED_TWICE:
        assert entry["rounded_twice"]
        assert different
        assert all(prints_after_a_first_rounding(*pair) for pair in different)
    else:
        assert different == []


@pytest.mark.parametrize("name", ["diabetes_best1_coef_table", "diabetes_best2_coef_table"])
def test_stopping_where_r_does_gives_its_digits(name):
    early = refimpl.fisher_scoring(fit_and_data(ENTRIES[name])[0])
    z = early.coef / early.se
    table = np.column_stack([early.coef, early.se, z, 2 * stats.norm.sf(abs(z))])
    assert misprinted(flat(table), ENTRIES[name]) == []


@pytest.mark.parametrize("name", ["movies_bicglm_postmean", "movies_bicglm_probne0"])
def test_rs_shortlist_is_the_models_with_genre_and_they_are_far_worse(name):
    entry = ENTRIES[name]
    free, d = fit_and_data(entry)
    forced = refimpl.bic_glm("score ~ " + " + ".join(free.terms), d, prior={"genre": 1})
    assert misprinted(flat(translated(QUANTITIES, entry["quantity"], forced, d)), entry) == []
    assert forced.best_bic > free.best_bic + 35


def test_the_row_that_r_put_sixth_is_tied_with_ours():
    entry = ENTRIES["mlb_hr_top_hat_resid"]
    fit, _ = fit_and_data(entry)
    leverages = fit.exact("hat")
    tied = fit.residuals[leverages == np.sort(leverages)[-6]]
    assert [prints_as(value, entry["printed"][5]) for value in tied] == [False, True, False]


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        (1.2349, "1.23", True),
        (1.2351, "1.23", False),
        (1.26e-7, "1.2e-07", False),
        (3e-16, "<2e-16", False),
    ],
)
def test_the_last_printed_digit_counts(value, text, expected):
    assert prints_as(value, text) is expected
