"""GLMs on heavy-tailed predictors, whose fitted means round to an end of their range."""

import numpy as np
import pytest
from scipy.stats import chi2

import refimpl
from tests.models.glm import naive

pytestmark = pytest.mark.filterwarnings("error")

X = [-2, -1, -0.5, 0, 0.25, 0.5, 1, 2, 3, 5]
BINARY = [0, 0, 1, 0, 1, 0, 1, 0, 1, 1]
COUNTS = [9, 4, 6, 2, 3, 1, 2, 0, 1, 0]
LINKS = ["logit", "probit", "cloglog"]


@pytest.mark.parametrize("copies", [1, 7])
@pytest.mark.parametrize("far", [2e4, 1e12, 1e30])
@pytest.mark.parametrize(
    ("family", "link"),
    [*(("binomial", link) for link in LINKS), ("quasibinomial", "cloglog"), ("poisson", "log")],
)
def test_rows_that_are_fitted_all_but_exactly_change_nothing(family, link, far, copies):
    x, y = X * copies, (COUNTS if family == "poisson" else BINARY) * copies
    far_x, far_y = ([far], [0]) if family == "poisson" else ([far, -far], [1, 0])
    fit = refimpl.glm_fit(x + far_x, y + far_y, family, link)
    expected = naive.glm([[v] for v in x], y, family, link)
    for name in ["coef", "deviance", "se_hc0", "se_hc3"] + ["se"] * ("quasi" not in family):
        np.testing.assert_array_equal(getattr(fit, name), expected[name], err_msg=name)
    for name in ["residuals", "pearson_residuals", "deviance_residuals", "hat"]:
        assert getattr(fit, name).tolist() == expected[name] + [0] * len(far_x), name
    # The normal's tail over its density is about 1 / |eta|.
    limit = 1 / fit.linear_predictor[-1] if link == "probit" else -1
    assert fit.working_residuals[-1] == pytest.approx(limit, rel=1e-7, abs=0)
    assert np.isfinite([fit.working_residuals, fit.rstandard, fit.cooks_distance]).all()
    predicted = fit.predict(far_x, "response", se=True)
    assert predicted.to_numpy().tolist() == [[v, 0] for v in far_y]
    assert "Residual deviance" in fit.summary()


@pytest.mark.parametrize("far", [2e4, 1e20])
@pytest.mark.parametrize("link", LINKS)
def test_a_far_row_stops_the_profile_of_its_slope_near_zero(link, far):
    x, y = np.array([*X, far]), [*BINARY, 1]
    fit = refimpl.glm_fit(x, y, "binomial", link)
    assert abs(fit.conf_int[1, 0]) < 10 / far
    for slope in fit.conf_int[1]:
        held = refimpl.glm_fit([[]] * len(y), y, "binomial", link, offset=slope * x)
        assert held.deviance - fit.deviance == pytest.approx(chi2.ppf(0.95, 1), rel=1e-12)


@pytest.mark.parametrize(
    ("family", "link", "power"),
    [("gamma", "inverse", -1), ("inverse_gaussian", "1/mu^2", -0.5), ("poisson", "sqrt", 2)],
)
def test_means_that_span_dozens_of_orders(family, link, power):
    x = 10.0 ** np.arange(-6, 26, 2)
    y = (2 + 0.3 * x) ** power * (1 + 0.2 * np.sin(np.arange(len(x))))
    fit = refimpl.glm_fit(x, y, family, link)
    assert fit.exists
    # The score is zero. In each of these models a row's share is x (y - mu) over eta to a power.
    shares = fit.residuals / fit.linear_predictor ** (family == "poisson")
    for column in (1, x):
        assert abs((shares * column).sum()) < 1e-14 * np.abs(shares * column).sum()
