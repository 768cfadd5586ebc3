"""Whether predicted probabilities come true as often as they say: by bins, and cumulatively."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.display.table import Table
from refimpl.estimation import inputs
from refimpl.estimation.fit import ExactFit, Values
from refimpl.estimation.linear_data import checked_weights, require_weight
from refimpl.exact.columns import Columns, Doubles
from refimpl.exact.rounding import TO_DOUBLE, Rounding
from refimpl.exact.sequences import run_sums, running_sums
from refimpl.exact.surd import Surd
from refimpl.models.calibration.spec import BINNINGS, CalibrationProblem
from refimpl.models.cor.fit import ranks
from refimpl.models.glm.fit import GlmFit
from refimpl.spec.errors import InputError

_MAX_BINS = 2**31 - 1
_BY_BIN = {"bin_weight": "n", "bin_observed": "observed", "bin_predicted": "predicted"}
_BY_ROW = {"cumulative_observed": "events", "cumulative_predicted": "expected"}


def calibration(
    observed: Any,
    predicted: Any = None,
    *,
    weights: Any = None,
    bins: int = 10,
    strategy: str = "quantile",
    size: int | None = None,
) -> "Calibration":
    """Compare outcomes with their predicted probabilities. Give both, or one binomial fit.

    An outcome is 0 or 1, or a proportion with its trials as weights. The bins are cut at the
    "quantile"s of the predictions or at "uniform" steps from 0 to 1, and are closed on the right.
    `size` bins by R's `rank(predicted) %/% size` instead. Equal predictions share a bin, except
    under "ntile", which deals out equal numbers of rows, the longer bins first.

    >>> result = calibration([0, 1, 0, 1], [0.125, 0.25, 0.5, 0.875], bins=2)
    >>> result
      lower upper n events expected observed predicted
    1 0.125 0.250 2      1    0.375      0.5    0.1875
    2 0.500 0.875 2      1    1.375      0.5    0.6875
    >>> result.cumulative["expected"].tolist()
    [0.125, 0.375, 0.875, 1.75]
    """
    inputs.choose("strategy", strategy, BINNINGS)
    bins = inputs.whole("bins", bins, 1, _MAX_BINS)
    size = None if size is None else inputs.whole("size", size, 1, _MAX_BINS)
    if size is not None and (bins, strategy) != (10, "quantile"):
        raise InputError("give either size, or bins and strategy")
    if isinstance(observed, ExactFit):
        if predicted is not None or weights is not None:
            raise InputError("a fit has its own predictions and weights; give bins by keyword")
        rows = _Rows.of_fit(observed)
    elif predicted is None:
        raise InputError("give a binomial fit, or both observed and predicted values")
    else:
        rows = _Rows.of_values(observed, predicted, weights)
    labels = (
        _bin_labels(rows.sorted, bins, strategy) if size is None else ranks(rows.sorted) // size
    )
    return Calibration(rows, np.append(np.flatnonzero(np.diff(labels)) + 1, len(labels)))


def _bin_labels(ordered: Doubles, bins: int, strategy: str) -> NDArray[Any]:
    if strategy == "ntile":
        rows, (short, longer) = np.arange(len(ordered)), divmod(len(ordered), bins)
        return np.maximum(rows // (short + 1), (rows - longer) // max(short, 1))
    if strategy == "uniform":
        # A break is the double nearest k / bins, so that 0.1 falls in (0, 0.1].
        nearest = np.rint(ordered * bins)
        return np.asarray(np.maximum(nearest + (ordered > nearest / bins), 1))
    # Quantile k lies at or just above the row (n - 1) k / bins, so only the order matters.
    first_of_ties = np.searchsorted(ordered, ordered)
    return np.asarray(np.maximum(-(-first_of_ties * bins // max(len(ordered) - 1, 1)), 1))


class _Rows:
    """The rows of positive weight, by rising prediction; ties stay in the order of the data."""

    def __init__(
        self, keys: Doubles, predicted: Columns, weights: Columns, events: tuple[Columns, Columns]
    ) -> None:
        """The events of a row are the product of the pair `events`."""
        kept = np.flatnonzero(weights.signs(0))
        require_weight(len(kept))
        self.order = kept[np.argsort(keys[kept], kind="stable")]
        self.sorted = keys[self.order]
        weights = weights.take(self.order)
        self.factors = {
            "n": (weights, Columns.ones(len(kept))),
            "events": (events[0].take(self.order), events[1].take(self.order)),
            "expected": (predicted.take(self.order), weights),
        }

    @classmethod
    def of_values(cls, observed: Any, predicted: Any, weights: Any) -> "_Rows":
        y = inputs.vector("observed", observed)
        p = inputs.vector("predicted", predicted, len(y), "observed")
        outcomes, probabilities = _proportions("observed", y), _proportions("predicted", p)
        prior = Columns.ones(len(y))
        if weights is not None:
            prior = checked_weights(inputs.vector("weights", weights, len(y), "observed"))
        return cls(p.astype(np.float64), probabilities, prior, (outcomes, prior))

    @classmethod
    def of_fit(cls, fit: ExactFit) -> "_Rows":
        if not isinstance(fit, GlmFit) or fit.glm.family.range[1] != 1:
            raise InputError(
                "calibration needs a binomial fit; for another model, give observed and predicted"
            )
        data = fit.data
        prior = weights = Columns.ones(data.n_rows) if data.weights is None else data.weights
        if fit.glm.trials is not None:  # y counts successes, and the weights include the trials
            shares = (weights.rationals() / fit.glm.trials.rationals())[:, 0]
            prior = Columns.copy_of([("weights", np.array([Surd(v).fraction() for v in shares]))])
        fitted = np.where(weights.signs(0) > 0, fit.fitted, 0)
        parts, multipliers = zip(*data.columns.recipes[data.y], strict=True)
        events = Columns(data.columns.parts[list(parts)], (tuple(enumerate(multipliers)),)), prior
        return cls(fitted, _proportions("fitted", fitted), weights, events)


def _proportions(label: str, values: NDArray[Any]) -> Columns:
    column = Columns.copy_of([(label, values)])
    for row in np.flatnonzero((values < 0) | (values > 1)):
        raise InputError(f"{label} holds {values[row]} at index {row}; it must be between 0 and 1")
    return column


class Calibration:
    """`table` has a row for each bin that is not empty, and `cumulative` one for each row.

    `n` is the total weight, `events` that of the outcomes, and `expected` that of the predictions.
    """

    def __init__(self, rows: _Rows, ends: NDArray[np.intp]) -> None:
        self._rows, self._ends = rows, ends

    def __repr__(self) -> str:
        return repr(self.table)

    @cached_property
    def table(self) -> Table:
        """`lower` and `upper` are a bin's extreme predictions; `observed` and `predicted` its means."""
        rows, ends = self._rows, self._ends
        sums = {
            name: np.array(run_sums(*pair, ends.tolist())) for name, pair in rows.factors.items()
        }
        sums |= {"observed": sums["events"] / sums["n"], "predicted": sums["expected"] / sums["n"]}
        limits = {"lower": rows.sorted[np.append(0, ends[:-1])], "upper": rows.sorted[ends - 1]}
        return Table(limits | {name: list(map(TO_DOUBLE.of, sums[name])) for name in sums})

    @cached_property
    def cumulative(self) -> Table:
        """Running sums by rising prediction. `index` is the row's place in the data, from 0."""
        rows = self._rows
        sums = {name: running_sums(*pair) for name, pair in rows.factors.items()}
        return Table({"index": rows.order, "predicted": rows.sorted} | sums)


class CalibrationOutputs(ExactFit):
    """For a target. Zeros make up for empty bins, and a row's sums take in all that tie with it."""

    model = "calibration"
    bin_weight: Values
    bin_observed: Values
    bin_predicted: Values
    cumulative_observed: Values
    cumulative_predicted: Values

    def __init__(self, problem: CalibrationProblem) -> None:
        self._problem = problem
        self._result = calibration(
            problem.y,
            problem.probability,
            weights=problem.weights,
            bins=problem.bins,
            strategy=problem.strategy,
        )

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        if rounding is not TO_DOUBLE:
            raise InputError("a calibration is given only in doubles")
        if name in _BY_BIN:
            values = self._result.table[_BY_BIN[name]]
            return np.pad(values, (0, self._problem.bins - len(values)))
        running = self._result.cumulative
        places = np.searchsorted(running["predicted"], self._problem.probability, side="right")
        return np.asarray(np.append(0.0, running[_BY_ROW[name]])[places])
