"""One problem, put to the target once. Its answer then serves many checks."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from refimpl.judge import policy
from refimpl.judge.behaviour import UNPROBED, Behaviour
from refimpl.judge.claim import Comparison
from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.judge.interval import Interval
from refimpl.models.anova.bounds import AnovaErrorModel
from refimpl.models.bma.bounds import AveragingErrorModel
from refimpl.models.calibration.bounds import CalibrationErrorModel
from refimpl.models.cor.bounds import CorrelationErrorModel
from refimpl.models.diagnostics.bounds import DiagnosticsErrorModel
from refimpl.models.elastic_net.bounds import PenalizedErrorModel
from refimpl.models.glm.bounds import GlmErrorModel
from refimpl.models.lm.bounds import LinearErrorModel
from refimpl.models.mvn.bounds import DensityErrorModel
from refimpl.models.rlm.bounds import RlmErrorModel
from refimpl.models.step.bounds import StepErrorModel
from refimpl.models.subsets.bounds import SubsetsErrorModel
from refimpl.spec.problem import FACTORS, Array, Problem
from refimpl.targets.target import ROUNDOFF, Layout, Target, row_major, single_precision

# The label of a claim about what the coefficients predict.
PREDICTOR = "X @ coef"
# An output within this share of its allowance from a rough value is within all of it from the exact one.
_CLEAR_PASS = 0.5

TRUTHS: dict[str, Any] = {
    "lm": LinearErrorModel,
    "glm": GlmErrorModel,
    "cor": CorrelationErrorModel,
    "anova": AnovaErrorModel,
    "mvn": DensityErrorModel,
    "calibration": CalibrationErrorModel,
    "elastic_net": PenalizedErrorModel,
    "rlm": RlmErrorModel,
    "subsets": SubsetsErrorModel,
    "bma": AveragingErrorModel,
    "step": StepErrorModel,
    "diagnostics": DiagnosticsErrorModel,
}
# Targets that are judged in one process meet the same problems, and share their exact answers.
_KNOWN: WeakKeyDictionary[Problem, dict[float, ErrorModel]] = WeakKeyDictionary()


@dataclass(frozen=True)
class _ByValue:
    key: Hashable
    problem: Problem = field(compare=False)


def bounds_of(problem: Problem, roundoff: float) -> ErrorModel:
    return _recent_truth(_ByValue(problem.key(), problem), roundoff)


# Checks repeat a problem in another layout, and the shrinker comes back to one.
@lru_cache(maxsize=128)
def _recent_truth(wanted: _ByValue, roundoff: float) -> ErrorModel:
    return TRUTHS[wanted.problem.model](wanted.problem, roundoff)


class Difficulty(NamedTuple):
    """What the grouping of failures needs of a `ErrorModel`."""

    well_conditioned: bool
    degenerate: bool
    condition: float


class Trial:
    def __init__(
        self,
        target: Target,
        problem: Problem,
        layout: Layout = row_major,
        behaviour: Behaviour = UNPROBED,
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
        self.source, self.layout, self.behaviour = problem, layout, behaviour
        self._outputs: dict[tuple[str, Standard], Interval] = {}
        self._adapted: dict[Standard, Standard] = {}
        self.roundoff = ROUNDOFF[precision]
        self.answer = target.ask(self.problem, layout)
        self.warnings = [w for w in self.answer.warnings if w not in behaviour.routine_warnings]

    @cached_property
    def bounds(self) -> ErrorModel:
        """Of the right answers that the problem has, the one that the target's is most like."""
        known = _KNOWN.setdefault(self.source, {})
        if self.roundoff not in known:
            known[self.roundoff] = bounds_of(self.problem, self.roundoff)
        usual = known[self.roundoff]
        if not self.answer.values:
            return usual
        with np.errstate(all="ignore"):
            alternatives = list(usual.alternatives(self.answer.values)) or [usual]
            return min(alternatives, key=self._misfit) if len(alternatives) > 1 else alternatives[0]

    def _misfit(self, bounds: ErrorModel) -> list[int]:
        """How many outputs are wrong by that reading, and then how many are imprecise."""
        read = object.__new__(Trial)
        vars(read).update(vars(self), bounds=bounds, _outputs={}, _adapted={})
        standards = (Standard(self.behaviour.conventions, normwise) for normwise in (True, False))
        return [sum(not read.is_right(name, s) for name in self.answer.values) for s in standards]

    @cached_property
    def difficulty(self) -> Difficulty:
        with np.errstate(all="ignore"):
            return Difficulty(
                self.bounds.well_conditioned, self.bounds.degenerate, self.bounds.condition
            )

    def __getstate__(self) -> dict[str, Any]:
        """A truth holds balls, which cannot be pickled; a copy works it out again if it must."""
        state = vars(self) | {"difficulty": self.difficulty, "_outputs": {}}
        state.pop("bounds", None)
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

    def adapted(self, standard: Standard) -> Standard:
        if standard not in self._adapted:
            self._adapted[standard] = self.bounds.adapted(standard, self.answer.values, self.stop)
        return self._adapted[standard]

    @property
    def stop(self) -> policy.Stop:
        return self.behaviour.stops.get(self.bounds.solver, self.behaviour.other_stop)

    def stated(self, name: str) -> Interval:
        """Declining to give a number for a singular problem is a right answer."""
        value = self.answer.values[name]
        return Interval(value, np.where(np.isnan(value) & self.bounds.singular, np.inf, 0.0))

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
            yield self._is_exact(
                PREDICTOR, Interval(self.predictor), self.bounds.predictor, standard
            )

    def _is_exact(self, label: str, stated: Interval, name: str, standard: Standard) -> Comparison:
        bounds, standard = self.bounds, self.adapted(standard)
        if bounds.approximate:
            claim = Comparison(label, stated, bounds.allowed(name, standard), about=self)
            if (claim.assess()[0] or 0.0) < _CLEAR_PASS:
                return claim
        return Comparison(label, stated, bounds.expected(name, standard), about=self)

    def is_right(self, name: str, standard: Standard) -> bool:
        return not any(claim.assess()[1] for claim in self.exactness(name, standard))

    def has_right_estimates(self, standard: Standard) -> bool:
        offered = (name for name in self.problem.estimates if name in self.answer.values)
        return any(self.is_right(name, standard._replace(normwise=False)) for name in offered)

    def output(self, name: str, standard: Standard) -> Interval:
        """One of the target's values, with the error that it is allowed."""
        if (name, standard) not in self._outputs:
            value, adapted = self.answer.values[name], self.adapted(standard)
            radius, finite = self.bounds.allowed(name, adapted).radius, np.isfinite(value)
            if not finite.all():  # that is judged only where a finite number is owed
                must_answer = (
                    np.inf if self.bounds.degenerate else self.bounds.expected(name, adapted).radius
                )
                radius = np.where(finite, radius, must_answer)
            self._outputs[name, standard] = Interval(value, radius)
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
