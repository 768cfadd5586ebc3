"""Whole analyses from a formula, against what real R stored in golden/analyses.json."""

import json
import os
import pickle
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import refimpl
from refimpl import add1, anova, drop1
from refimpl.spec.wire import decode
from tests import ROOT

GOLDEN = json.loads((ROOT / "golden" / "analyses.json").read_text())
# R's least accurate figures here are differences of sums of squares, and far tails.
RTOL = 1e-9


def frame(columns):
    return pd.DataFrame(
        {
            name: pd.Categorical(c["values"], c["levels"]) if c["levels"] else c["values"]
            for name, c in columns.items()
        }
    )


DATA, NEW = frame(GOLDEN["data"]), frame(GOLDEN["new_data"])


@cache
def fitted(index):
    args = GOLDEN["models"][index]["args"]
    return (refimpl.glm if "family" in args else refimpl.lm)(data=DATA, **args)


def respond(fit, verb, args):
    match verb:
        case "print":
            return fit
        case "anova":
            others = [fit.update(change) for change in args.pop("others", ())]
            return anova(fit, *others, **args)
        case "add1" | "drop1":
            return getattr(refimpl, verb)(fit, **args)
        case "update":
            return fit.update(**args).summary()
        case "coeftest":
            return fit.robust(**args)
        case "coefci":
            level = args.pop("level")
            return fit.robust(**args).confint(level)[~fit.aliased]
        case "predict" if "data" in args:
            args["data"] = NEW
    return getattr(fit, verb)(**args)


def comparable(text):
    """Without the call, R's count of iterations, and the kind of sandwich, which R does not name."""
    text = re.sub(r"Call:\s+g?lm\(.*\n(    .*\n)*", "Call:\n", text)
    text = re.sub(r"\nNumber of Fisher Scoring iterations: \d+\n", "", text)
    return re.sub(r"(test of coefficients) \(.*\)", r"\1", text).strip("\n").split("\n")


def assert_close(ours, stored, name=""):
    ours, theirs = np.ravel(ours).astype(float), decode(stored)
    # Where the true value is zero, R is left with the rounding error of the rest.
    noise = (ours == 0) & (np.abs(theirs) < 1e-13 * np.nanmax(np.abs(theirs), initial=1))
    np.testing.assert_allclose(ours, np.where(noise, 0, theirs), rtol=RTOL, err_msg=name)


def assert_same_numbers(ours, stored):
    if not isinstance(stored, dict):
        return assert_close(ours, stored)
    if not isinstance(ours, dict):
        ours = dict(zip(stored, np.transpose(ours), strict=True))
    assert [name for name in ours if name in stored] == list(stored)
    for name, values in stored.items():
        assert_close(ours[name], values, name)
    return None


def assert_agrees(result, answer):
    if "text" in answer:
        assert comparable(repr(result)) == comparable("\n".join(answer["text"]))
    if answer["verb"] == "coeftest":
        columns = np.column_stack([result.coef, result.se, result.statistic, result.p_value])
        result = columns[~np.isnan(result.coef)]
    if "values" in answer:
        assert_same_numbers(result, answer["values"])


@pytest.mark.parametrize(
    ("index", "answer"),
    [
        pytest.param(index, answer, id=f"{index}: {model['args']['formula']}: {answer['call']}")
        for index, model in enumerate(GOLDEN["models"])
        for answer in model["answers"]
    ],
)
def test_agrees_with_r(index, answer):
    assert_agrees(respond(fitted(index), answer["verb"], dict(answer.get("args", {}))), answer)


@pytest.mark.parametrize("answer", GOLDEN["matrices"], ids=lambda answer: answer["call"])
def test_matrix_agrees_with_r(answer):
    args = answer["args"] | {"x": DATA[answer["args"]["x"]]}
    assert_agrees(getattr(refimpl, answer["verb"])(**args), answer)


@pytest.mark.skipif("REFIMPL_REGENERATED" not in os.environ, reason="needs output fresh from R")
def test_r_still_gives_what_is_stored():
    fresh = json.loads((Path(os.environ["REFIMPL_REGENERATED"]) / "analyses.json").read_text())
    assert (fresh["data"], fresh["new_data"]) == (GOLDEN["data"], GOLDEN["new_data"])
    for index, (new, stored) in enumerate(zip(fresh["models"], GOLDEN["models"], strict=True)):
        assert new["args"] == stored["args"]
        assert [a["call"] for a in new["answers"]] == [a["call"] for a in stored["answers"]]
        # Another BLAS may change last digits, so these are compared with the reference.
        for answer in new["answers"]:
            test_agrees_with_r(index, answer)
    for answer in fresh["matrices"]:
        test_matrix_agrees_with_r(answer)


def lm(formula="y ~ a + f", **options):
    return refimpl.lm(formula, DATA, **options)


def glm(formula="count ~ a + f", family="poisson", **options):
    return refimpl.glm(formula, DATA, family, **options)


REFUSALS = {
    r"different numbers of rows \(21 and 24\)": lambda: anova(lm(), lm("y ~ a + f + gappy")),
    "do not have the same": lambda: anova(lm("y ~ a", subset="site < 4"), lm(subset="site > 3")),
    "same family, response": lambda: anova(lm(), lm("z ~ a")),
    "same family": lambda: anova(glm(), lm("count ~ a")),
    "response and weights": lambda: anova(lm(), lm("y ~ a", weights="w")),
    "anova takes fits of one response": lambda: anova(lm("cbind(y, z) ~ a")),
    "drop1 takes fits of one response": lambda: drop1(lm("cbind(y, z) ~ a")),
    "add1 takes fits .*, not str": lambda: add1("y ~ a", "b"),
    "type must be 1, 2 or 3": lambda: anova(lm(), type=4),
    "applies to a single fit": lambda: anova(lm(), lm("y ~ a"), type=2),
    "no aliased coefficients": lambda: anova(lm("y ~ a + I(2 * a)"), type=3),
    "did you mean 'Chisq'": lambda: anova(glm(), test="chisq"),
    "terms have F tests": lambda: anova(lm(), test="Chisq"),
    "unknown term 'b'": lambda: drop1(lm(), ["b"]),
    "no term that can be added": lambda: add1(lm(), "~ . + a"),
    "gappy is NA in row 2": lambda: add1(lm(), "~ . + gappy"),
    "scope must be a string": lambda: add1(lm(), ["b"]),
    "change must be a string": lambda: lm().update(None),
    "k must be": lambda: drop1(lm(), k="2"),
    "level must be": lambda: lm().confint(95),
    "level": lambda: glm().ratios(0),
    "unknown method": lambda: glm().confint(method="score"),
    "unknown interval": lambda: lm().predict(NEW, interval="tolerance"),
    "unknown type 'terms'": lambda: glm().predict(NEW, "terms"),
    "unknown type 'HC9'": lambda: lm().robust("HC9"),
    "did you mean 'site'": lambda: lm().robust(cluster="sites"),
    "'top'": lambda: lm().predict({"a": [1], "f": ["top"]}),
    "unknown column 'f'": lambda: lm().predict({"a": [1]}),
    "expected numbers, but found text": lambda: lm().predict({"a": ["one"], "f": ["low"]}),
    "or infinity, not 'a'": lambda: lm().robust(df="a"),
    "offset of new rows": lambda: lm().predict(NEW, offset=[1, 2, 3, 4]),
    "suits glm's binomial": lambda: lm("outcome ~ a"),
    "a factor with 3 levels": lambda: glm("f ~ a", "binomial"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_names_its_cause(message):
    with pytest.raises(refimpl.InputError, match=message):
        REFUSALS[message]()


def test_one_of_several_responses_is_a_fit_like_any_other():
    several, alone = lm("cbind(y, z) ~ a")["z"], lm("z ~ a")
    np.testing.assert_equal(dict(add1(several, "b")), dict(add1(alone, "b")))
    np.testing.assert_equal(several.update("~ . + f").coef, alone.update("~ . + f").coef)


def test_a_separated_fit_says_so_and_still_has_its_tables():
    with pytest.warns(refimpl.NoMaximumWarning):
        fit = glm("I(a > 0) ~ b + a", "binomial")
    assert "does not exist" in repr(fit)
    assert "does not exist" in fit.summary()
    assert anova(fit)["Resid. Dev"][-1] == 0
    assert drop1(fit)["LRT"][-1] == glm("I(a > 0) ~ b", "binomial").deviance


@pytest.mark.parametrize("make", [lm, glm, lambda: lm("cbind(y, z) ~ poly(b, 2) * g")])
def test_a_used_fit_survives_pickling(make):
    fit = make()
    summary, predictions = fit.summary(), fit.predict(NEW)
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.summary() == summary
    np.testing.assert_equal(copy.predict(NEW), predictions)


def tables():
    for fit in (lm("y ~ f + gappy"), glm()):
        yield from (fit.tidy(True), fit.glance(), fit.augment(), fit.predict(NEW, se=True))
        yield from (anova(fit), drop1(fit))
    yield refimpl.cor(DATA[["a", "b"]])


@pytest.mark.parametrize("library", [pd, pl])
def test_data_frames_accept_the_tables(library):
    for table in tables():
        converted = library.DataFrame(table)
        assert list(converted.columns) == list(table)
        for name, values in table.items():
            np.testing.assert_equal(converted[name].to_list(), values.tolist())


def test_tables_survive_pickling():
    for table in tables():
        assert repr(pickle.loads(pickle.dumps(table))) == repr(table)
