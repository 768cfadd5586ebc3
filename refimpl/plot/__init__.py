"""Pictures of fits. Each function returns a matplotlib figure, and none touches pyplot."""

from refimpl.spec.errors import MissingExtra

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError:
    raise MissingExtra(
        "plots need matplotlib: run `pip install matplotlib`, or `uv sync --extra plot` in a clone"
    ) from None

from refimpl.plot.best_subsets import subsets
from refimpl.plot.comparison import compare
from refimpl.plot.components import component_residual
from refimpl.plot.curves import curve
from refimpl.plot.probabilities import calibration, cumulative_calibration
from refimpl.plot.residuals import cooks_distance, panels

__all__ = [
    "calibration",
    "compare",
    "component_residual",
    "cooks_distance",
    "cumulative_calibration",
    "curve",
    "panels",
    "subsets",
]
