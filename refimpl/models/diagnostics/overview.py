"""Every test that applies to a fit, with its influential rows."""

from typing import Any

import numpy as np

from refimpl.display.table import Table
from refimpl.models.diagnostics import htests
from refimpl.models.diagnostics.display import Diagnostics, HTest
from refimpl.models.diagnostics.outliers import Outliers
from refimpl.models.diagnostics.series import Residuals, series_of
from refimpl.models.lm.fit import LinearFit

_LAGS, _ROWS_PER_LAG = 10, 5


def diagnostics(x: Any) -> Diagnostics:
    """The tests of the assumptions, the outliers and the influential rows of a fit or a vector.

    The tests that depend on order take the rows as they come.
    """
    series = series_of(x)
    fit = series.fit if isinstance(series, Residuals) else None
    tests: dict[str, HTest] = {}
    if isinstance(fit, LinearFit):
        tests |= {"harvey_collier": htests.harvtest(series), "breusch_pagan": htests.bptest(series)}
    if fit is None or isinstance(fit, LinearFit):
        tests |= {"jarque_bera": htests.jarque_bera(series), "durbin_watson": htests.dwtest(series)}
    tests["ljung_box"] = htests.box_test(series, max(1, min(_LAGS, series.n // _ROWS_PER_LAG)))
    if not isinstance(series, Residuals):
        return Diagnostics(tests, htests.outlier_test(x), None)
    outliers = Outliers(series)
    table = htests.outlier_table(series, outliers, 0.05, 10)
    return Diagnostics(tests, table, _influential(series, outliers))


def _influential(series: Residuals, outliers: Outliers) -> Table:
    """Rows of leverage 1, whose distance is 0 / 0; then those with Cook's distance above 4 / n."""
    fit = series.fit
    distances = np.where((fit.hat == 1) & (not series.degenerate), np.inf, fit.cooks_distance)
    rows = np.flatnonzero(distances > 4 / series.n)
    rows = rows[np.argsort(-distances[rows], kind="stable")]
    columns = {"row": fit.source.rows[rows] + 1, "rstudent": outliers.rstudent[rows]}
    return Table(columns | {"hat": fit.hat[rows], "cooks_distance": fit.cooks_distance[rows]})
