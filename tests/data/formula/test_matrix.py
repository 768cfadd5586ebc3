"""Model matrices against those that real R stored in golden/formulas.json."""

import datetime as dt
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from refimpl.data.formula.design import build
from refimpl.data.formula.terms import Formula
from refimpl.spec.errors import InputError
from tests import ROOT

GOLDEN = json.loads((ROOT / "golden" / "formulas.json").read_text())
OPTIONS = ("weights", "offset", "subset", "contrasts")
# R drops these rows with a warning.
REFUSED = {"y ~ log(a)"}


def plain(column):
    convert = {"numeric": float, "Date": dt.date.fromisoformat}.get(column["class"], lambda x: x)
    return [None if value is None else convert(value) for value in column["values"]]


def as_dict(columns):
    return {
        name: pd.Categorical(plain(column), column["levels"], column["class"] == "ordered")
        if column["levels"]
        else plain(column)
        for name, column in columns.items()
    }


def as_pandas(columns):
    return pd.DataFrame(as_dict(columns))


def as_arrow(columns):
    return pa.table({name: pa.array(values) for name, values in as_dict(columns).items()})


def as_polars(columns):
    return pl.DataFrame(
        pl.Series(name, plain(column), pl.Enum(column["levels"]) if column["levels"] else None)
        for name, column in columns.items()
    )


def assert_close(got, positions, golden):
    assert len(got) == len(positions)
    for values, position in zip(got, positions, strict=True):
        expected = np.array(golden["vectors"][position], float)
        assert values.shape == expected.shape
        # Orthogonal polynomials leave R with 1e-17 where the true value is zero.
        allowed = 1e-13 * max(1, np.abs(expected).max(initial=0))
        assert np.abs(values.astype(float) - expected).max(initial=0) <= allowed


def check(case, data, new_data, golden=GOLDEN):
    options = {name: case[name] for name in OPTIONS if name in case}
    if "error" in case or (case["formula"] in REFUSED and not options):
        with pytest.raises(InputError):
            build(case["formula"], data, **options)
        return
    design = build(case["formula"], data, **options)
    assert str(design.formula) == case["deparsed"]
    assert [term.label for term in design.formula.terms] == case["labels"]
    assert design.formula.intercept == case["intercept"]
    assert [column.name for column in design.columns] == case["names"]
    assert design.assign == case["assign"]
    assert design.n_dropped == case["n_dropped"]
    for key, got in {
        "rows": [design.rows],
        "x": [column.values for column in design.columns],
        "y": [column.values for column in design.responses],
        "weight_values": [] if design.weights is None else [design.weights],
        "offset_values": [] if design.offset is None else [design.offset],
    }.items():
        assert_close(got, case.get(key, []), golden)
    if "new_x" in case:
        new = design.for_new(new_data)
        assert_close(new.columns, case["new_x"], golden)


def check_update(case):
    updated = Formula.parse(case["formula"]).update(case["change"])
    assert str(updated) == case["deparsed"]
    assert [term.label for term in updated.terms] == case["labels"]


@pytest.mark.parametrize("container", [as_dict, as_pandas, as_arrow, as_polars])
def test_model_matrices_are_those_of_r(container):
    data, new_data = container(GOLDEN["data"]), container(GOLDEN["new_data"])
    for case in GOLDEN["cases"]:
        # Polars has no ordered factors.
        if container is as_polars and re.search(r"\bord\b", " ".join(case.get("labels", []))):
            continue
        try:
            check(case, data, new_data)
        except Exception as error:
            error.add_note(case["formula"])
            raise


def test_updates_are_those_of_r():
    for case in GOLDEN["updates"]:
        check_update(case)


@pytest.mark.skipif("REFIMPL_REGENERATED" not in os.environ, reason="needs output fresh from R")
def test_r_still_gives_what_is_stored():
    fresh = json.loads((Path(os.environ["REFIMPL_REGENERATED"]) / "formulas.json").read_text())
    for key in ("data", "new_data", "updates"):
        assert fresh[key] == GOLDEN[key]
    pooled = {"rows", "x", "y", "weight_values", "offset_values", "new_x"}
    for new, stored in zip(fresh["cases"], GOLDEN["cases"], strict=True):
        assert new.keys() == stored.keys()
        for key in new.keys() - pooled:
            assert new[key] == stored[key]
        # Another BLAS may change last digits, and with them the positions in the pool.
        for key in new.keys() & pooled:
            got = [np.array(fresh["vectors"][position], float) for position in new[key]]
            assert_close(got, stored[key], GOLDEN)
