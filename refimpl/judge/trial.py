"""One problem, put to the target once. Its answer then serves many checks."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from refimpl.adapters.target import ROUNDOFF, Layout, Target, row_major, single_precision
from refimpl.contract.problem import FACTORS, Array, Problem
from refimpl.judge import policy
from refimpl.judge.anova_truth import AnovaTruth
from refimpl.judge.averaging_truth import AveragingTruth
from refimpl.judge.band import Band
from refimpl.judge.calibration_truth import CalibrationTruth
from refimpl.judge.claim import Comparison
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

# The label of a claim about what the coefficients predict.
PREDICTOR = "X @ coef"
# An output within this share of its allowance from a rough value is within all of it from the exact one.
_CLEAR_PASS = 0.5

TRUTHS: dict[str, Any] = {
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
    return TRUTHS[wanted.problem.model](wanted.problem, roundoff)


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
        """Of the right answers that the problem has, the one that the target's is most like."""
        known = _KNOWN.setdefault(self.source, {})
        if self.roundoff not in known:
            known[self.roundoff] = truth_of(self.problem, self.roundoff)
        usual = known[self.roundoff]
        if not self.answer.values:
            return usual
        with np.errstate(all="ignore"):
            readings = list(usual.readings(self.answer.values)) or [usual]
            return min(readings, key=self._misfit) if len(readings) > 1 else readings[0]

    def _misfit(self, truth: Truth) -> list[int]:
        """How many outputs are wrong by that reading, and then how many are imprecise."""
        read = object.__new__(Trial)
        vars(read).update(vars(self), truth=truth, _outputs={}, _fair={})
        standards = (Standard(self.habits.conventions, normwise) for normwise in (True, False))
        return [sum(not read.is_right(name, s) for name in self.answer.values) for s in standards]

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
        return policy.is_refusal(self)

    @property
    def objects(self) -> bool:
        """It refused the problem, or gave a warning of its own."""
        return bool(self.refused or policy.own_warnings(self.warnings))

    @property
    def refusal(self) -> str:
        return self.answer.error or "every value is NaN"

    @property
    def is_blank(self) -> bool:
        """Its main estimate is NaN throughout."""
        values = self.answer.values
        main = next((values[name] for name in self.problem.estimates if name in values), None)
        return bool(main is not None and main.size and np.isnan(main).all())

    def fair(self, standard: Standard) -> Standard:
        if standard not in self._fair:
            self._fair[standard] = self.truth.fair(standard, self.answer.values, self.stop)
        return self._fair[standard]

    @property
    def stop(self) -> policy.Stop:
        return self.habits.stops.get(self.truth.solver, self.habits.other_stop)

    def stated(self, name: str) -> Band:
        """Declining to give a number for a singular problem is a right answer."""
        value = self.answer.values[name]
        return Band(value, np.where(np.isnan(value) & self.truth.singular, np.inf, 0.0))

    @cached_property
    def predictor(self) -> Array:
        """X b + offset, which is as well determined as the fitted values even where b is not."""
        problem: Any = self.problem
        offset = problem.arrays().get("offset", 0)
        return np.asarray(problem.design @ np.nan_to_num(self.answer.values["coef"]) + offset)

    def exactness(self, name: str, standard: Standard) -> Iterator[Comparison]:
        """An output equals the exact value. Under aliasing, any least-squares solution will do."""
        yield self._is_exact(name, self.stated(name), name, standard)
        if name == "coef":
            yield self._is_exact(PREDICTOR, Band(self.predictor), self.truth.predictor, standard)

    def _is_exact(self, label: str, stated: Band, name: str, standard: Standard) -> Comparison:
        truth, standard = self.truth, self.fair(standard)
        if truth.rough:
            claim = Comparison(label, stated, truth.allowed(name, standard), about=self)
            if (claim.assess()[0] or 0.0) < _CLEAR_PASS:
                return claim
        return Comparison(label, stated, truth.expected(name, standard), about=self)

    def is_right(self, name: str, standard: Standard) -> bool:
        return not any(claim.assess()[1] for claim in self.exactness(name, standard))

    def has_right_estimates(self, standard: Standard) -> bool:
        offered = (name for name in self.problem.estimates if name in self.answer.values)
        return any(self.is_right(name, standard._replace(normwise=False)) for name in offered)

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
    def has_zero_weights(self) -> bool:
        weights = self.problem.arrays().get("weights")
        return weights is not None and not weights.all()
