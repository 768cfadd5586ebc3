"""pandas' `DataFrame.corr` and `DataFrame.cov`."""

from typing import Any

import pandas as pd

from refimpl.spec.problem import Array

version = pd.__version__


def cor(x: Array, y: Array, method: str = "pearson") -> dict[str, Any]:
    frame = pd.DataFrame({"x": x, "y": y})
    cov = frame.cov().iloc[0, 1] if method == "pearson" else None
    return {"r": frame.corr(method).iloc[0, 1], "cov": cov}
