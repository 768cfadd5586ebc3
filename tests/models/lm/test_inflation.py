"""Generalised VIFs. car's own values are among the rows of test_from_r.py."""

import pandas as pd
import pytest

import refimpl
from tests import ROOT

POSSUM = pd.read_csv(ROOT / "golden" / "data" / "possum.csv")


def test_terms_of_one_column_have_the_ordinary_vif():
    fit = refimpl.lm("head_l ~ tail_l * skull_w + pop", POSSUM, "total_l")
    table = refimpl.vif(fit)
    assert table.rows == ["tail_l", "skull_w", "pop", "tail_l:skull_w"]
    assert table["GVIF"].tolist() == fit.vif[1:].tolist()


def test_a_factors_gvif_does_not_depend_on_its_contrasts():
    data = POSSUM.assign(site=POSSUM.site.astype(str))
    plain, summed = (
        refimpl.lm("head_l ~ site + tail_l", data, contrasts=contrasts)
        for contrasts in (None, {"site": "contr.sum"})
    )
    assert plain.vif[1] != summed.vif[1]
    assert refimpl.vif(plain).row("site") == refimpl.vif(summed).row("site")


@pytest.mark.parametrize(
    ("formula", "message"),
    [("head_l ~ 0 + tail_l + pop", "intercept"), ("head_l ~ factor(site) + pop", "aliased.*pop")],
)
def test_what_has_no_vif_is_refused(formula, message):
    with pytest.raises(refimpl.InputError, match=message):
        refimpl.vif(refimpl.lm(formula, POSSUM))
