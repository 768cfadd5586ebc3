"""The R functions that summarise a column, and the transformations that depend on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from refimpl.data.formula.arguments import FALSE, ONE, TRUE, CallContext, finite_values, flag_of
from refimpl.data.formula.arithmetic import calculate, floats, total
from refimpl.data.formula.operators import whole_number
from refimpl.data.formula.values import Array, Matrix, Numbers, Value, numeric, row_name
from refimpl.spec.errors import InputError

MAX_DEGREE = 100


def _mean(values: Array) -> Array:
    if values.dtype.kind == "f":
        return np.array([values.sum(dtype=np.longdouble) / len(values)], np.float64)
    return calculate("/", total(values), np.array([len(values)]))


def _root_mean_square(deviations: Array) -> Array:
    """On n - 1 degrees of freedom."""
    return np.asarray(np.sqrt(total(floats(deviations) ** 2) / max(1, len(deviations) - 1)))


def _median(values: Array) -> Array:
    return _mean(np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]])


SUMMARIES: dict[str, Callable[[Array], Array]] = {
    "mean": _mean,
    "median": _median,
    "sd": lambda values: _root_mean_square(calculate("-", values, _mean(values))),
    "min": lambda values: values[[values.argmin()]],
    "max": lambda values: values[[values.argmax()]],
    "sum": total,
}


def summary(context: CallContext, x: Value, *, na_rm: Value = FALSE) -> Value:
    def estimate() -> Numbers:
        numbers, function = numeric(x), context.call.function
        if numbers.missing.any() and not flag_of(na_rm):
            raise InputError(f"{row_name(numbers.missing.argmax())} is NA; add na.rm = TRUE")
        finite_values(numbers)
        summary = Numbers.complete(SUMMARIES[function](numbers.values[~numbers.missing]))
        return summary if function in ("sd", "sum") else replace(summary, unit=numbers.unit)

    return context.learn(estimate)


def scaled(context: CallContext, x: Value, center: Value = TRUE, scale: Value = TRUE) -> Value:
    numbers = numeric(x)
    if context.in_batch and numbers.missing.all():
        return Numbers(floats(numbers.values), numbers.missing)

    def parameter(given: Value, estimate: Callable[[], Array], neutral: float) -> float:
        given = numeric(given)
        if len(given) != 1 or given.missing[0]:
            raise InputError("center and scale must each be TRUE, FALSE or one number")
        if given.is_logical:
            return float(estimate()[0]) if flag_of(given) else neutral
        return float(floats(given.values)[0])

    def estimate() -> tuple[float, float]:
        values = finite_values(numbers)
        shift = parameter(center, lambda: _mean(values), 0)
        divisor = parameter(scale, lambda: _root_mean_square(values - shift), 1)
        if divisor == 0:
            raise InputError("a constant cannot be scaled")
        return shift, divisor

    shift, divisor = context.learn(estimate)
    return Numbers((floats(numbers.values) - shift) / divisor, numbers.missing)


def poly(context: CallContext, x: Value, degree: Value = ONE, *, raw: Value = FALSE) -> Value:
    numbers = numeric(x)
    if len(degree) != 1:
        raise InputError("only polynomials in one variable are supported")
    if not 1 <= (highest := whole_number(degree)) <= MAX_DEGREE:
        raise InputError(f"the degree must be from 1 to {MAX_DEGREE}")
    degrees = range(1, highest + 1)
    if flag_of(raw):
        columns = [calculate("^", numbers.values, np.array([k])) for k in degrees]
    else:
        columns = context.learn(lambda: _Orthogonal.over(numbers, highest)).at(
            floats(numbers.values)
        )
    return Matrix(
        tuple(Numbers(each, numbers.missing) for each in columns), tuple(map(str, degrees))
    )


@dataclass(frozen=True)
class _Orthogonal:
    """Polynomials orthonormal over some points, by Stieltjes' three-term recurrence."""

    centre: float
    shifts: list[float]
    norms: list[float]

    @staticmethod
    def over(points: Numbers, degree: int) -> "_Orthogonal":
        if points.missing.any():
            raise InputError(
                f"{row_name(points.missing.argmax())} is NA, which orthogonal polynomials do not "
                "allow; remove such rows from the data, or add raw = TRUE"
            )
        x = finite_values(points)
        if len(np.unique(x[: 4 * MAX_DEGREE])) <= degree and (n := len(np.unique(x))) <= degree:
            raise InputError(f"the degree must be less than the number of distinct values, {n}")
        basis = _Orthogonal(float(_mean(x)[0]), [], [math.sqrt(len(x))])
        x = x - basis.centre
        previous, current = np.zeros(len(x)), np.full(len(x), 1 / basis.norms[0])
        for k in range(degree):
            basis.shifts.append(total(x * current**2)[0])
            following = basis._following(k, x, previous, current)
            basis.norms.append(np.sqrt(total(following**2))[0])
            previous, current = current, following / basis.norms[-1]
        return basis

    def at(self, x: Array) -> list[Array]:
        x = x - self.centre
        columns = [np.zeros(len(x)), np.full(len(x), 1 / self.norms[0])]
        for k, norm in enumerate(self.norms[1:]):
            columns.append(self._following(k, x, *columns[-2:]) / norm)
        return columns[2:]

    def _following(self, k: int, x: Array, previous: Array, current: Array) -> Array:
        return (x - self.shifts[k]) * current - self.norms[k] * previous
