"""One problem, put to the target once. Its answer then serves many checks."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from refimpl.adapters.target import ROUNDOFF, Layout, Target, row_major, single_precision
from refimpl.contract.problem import FACTORS, Array, Problem
from refimpl.judge.anova_truth import AnovaTruth
from refimpl.judge.averaging_truth import AveragingTruth
from refimpl.judge.band import Band
from refimpl.judge.calibration_truth import CalibrationTruth
from refimpl.judge.cor_truth import CorrelationTruth
from refimpl.judge.density_truth import DensityTruth
from refimpl.judge.diagnostics_truth import DiagnosticsTruth
from refimpl.judge.glm_truth import GlmTruth
from refimpl.judge.habits import UNPROBED, Habits
from refimpl.judge.lm_truth import LinearTruth
from refimpl.judge.penalized_truth import PenalizedTruth
from refimpl.judge.rlm_truth import RobustTruth
from refimpl.judge.step_truth import StepTruth
from refimpl.judge.subsets_truth import SubsetsTruth
from refimpl.judge.truth import Standard, Truth

_TRUTHS: dict[str, Callable[[Any, float], Truth]] = {
    "lm": LinearTruth,
    "glm": GlmTruth,
    "cor": CorrelationTruth,
    "anova": AnovaTruth,
    "mvn": DensityTruth,
    "calibration": CalibrationTruth,
    "elastic_net": PenalizedTruth,
    "rlm": RobustTruth,
    "subsets": SubsetsTruth,
    "bma": AveragingTruth,
    "step": StepTruth,
    "diagnostics": DiagnosticsTruth,
}
# Targets that are judged in one process meet the same problems, and share their exact answers.
_KNOWN: WeakKeyDictionary[Problem, dict[float, Truth]] = WeakKeyDictionary()


@dataclass(frozen=True)
class _ByValue:
    key: Hashable
    problem: Problem = field(compare=False)


def truth_of(problem: Problem, roundoff: float) -> Truth:
    return _recent_truth(_ByValue(problem.key(), problem), roundoff)


# Checks repeat a problem in another layout, and the shrinker comes back to one.
@lru_cache(maxsize=128)
def _recent_truth(wanted: _ByValue, roundoff: float) -> Truth:
    return _TRUTHS[wanted.problem.model](wanted.problem, roundoff)


class Difficulty(NamedTuple):
    """What the grouping of failures needs of a `Truth`."""

    benign: bool
    degenerate: bool
    condition: float


class Trial:
    def __init__(
        self,
        target: Target,
        problem: Problem,
        layout: Layout = row_major,
        habits: Habits = UNPROBED,
    ) -> None:
        precision = "float32" if layout is single_precision else target.precision

        def in_precision(array: Array) -> Array:
            return array.astype(precision) if array.dtype.kind == "f" else array

        # Whatever rows were taken, a factor's codes run from 0 with no gaps.
        factors = problem.arrays().keys() & FACTORS
        codes = {
            name: np.unique(problem.arrays()[name], return_inverse=True)[1] for name in factors
        }
        self.problem = replace(problem.map_arrays(in_precision), **codes)
        self.source, self.layout, self.habits = problem, layout, habits
        self._outputs: dict[tuple[str, Standard], Band] = {}
        self._fair: dict[Standard, Standard] = {}
        self.roundoff = ROUNDOFF[precision]
        self.answer = target.ask(self.problem, layout)
        self.warnings = [w for w in self.answer.warnings if w not in habits.routine_warnings]

    @cached_property
    def truth(self) -> Truth:
        known = _KNOWN.setdefault(self.source, {})
        if self.roundoff not in known:
            known[self.roundoff] = truth_of(self.problem, self.roundoff)
        return known[self.roundoff]

    @cached_property
    def difficulty(self) -> Difficulty:
        with np.errstate(all="ignore"):
            return Difficulty(self.truth.benign, self.truth.degenerate, self.truth.condition)

    def __getstate__(self) -> dict[str, Any]:
        """A truth holds balls, which cannot be pickled; a copy works it out again if it must."""
        state = vars(self) | {"difficulty": self.difficulty, "_outputs": {}}
        state.pop("truth", None)
        return state

    @cached_property
    def refused(self) -> bool:
        """It raised; or it gave no number at all, where that may be deliberate."""
        if self.answer.error is not None:
            return True
        values = self.answer.values
        main = next(
            (values[name] for name in self.problem.estimates if name in values), np.zeros(0)
        )
        return bool(main.size and np.isnan(main).all() and not self.truth.ordinary)

    def fair(self, standard: Standard) -> Standard:
        if standard not in self._fair:
            self._fair[standard] = self.truth.fair(standard, self.answer.values)
        return self._fair[standard]

    def output(self, name: str, standard: Standard) -> Band:
        """One of the target's values, with the error that it is allowed."""
        if (name, standard) not in self._outputs:
            value, fair = self.answer.values[name], self.fair(standard)
            radius, finite = self.truth.allowed(name, fair).radius, np.isfinite(value)
            if not finite.all():  # that is judged only where a finite number is owed
                owed = np.inf if self.truth.degenerate else self.truth.expected(name, fair).radius
                radius = np.where(finite, radius, owed)
            self._outputs[name, standard] = Band(value, radius)
        return self._outputs[name, standard]

    def silent_numbers(self) -> dict[str, Any]:
        """The main estimates, if they are finite and came with no warning. Input may be invalid."""
        values = self.answer.values
        given = [name for name in self.problem.estimates if name in values][:1]
        finite = [name for name in given if np.isfinite(values[name]).all()]
        return {} if self.warnings else {name: values[name].tolist() for name in finite}

    @property
    def excused(self) -> bool:
        """A wrong number here is not held against the target."""
        return self.truth.fragile or bool(self.warnings and not self.truth.ordinary)

    @property
    def has_zero_weights(self) -> bool:
        weights = self.problem.arrays().get("weights")
        return weights is not None and not weights.all()
