"""How a library treats its inputs. These hold for every model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from refimpl.adapters.target import column_major, every_other_element
from refimpl.contract.problem import PROBLEMS
from refimpl.vocabulary import Claims, Data, Fit, assume, conduct, holds, problems

SHORT = problems(max_rows=200)
ORDINARY = problems(ordinary=True, max_rows=200)
# Few examples: validation seldom depends on the data, and LAPACK prints a complaint for each.
INVALID: dict[str, Any] = {"over": ORDINARY, "max_examples": 3}
NON_FINITE = INVALID | {"cause": "non-finite input"}


def every_model(
    name: str, but: str = "", **traits: object
) -> Callable[[Callable[[Fit, Data], Claims]], None]:
    def declare(body: Callable[[Fit, Data], Claims]) -> None:
        for model in PROBLEMS:
            if model not in but.split():
                conduct(f"{model}.{name}", **traits)(body)

    return declare


@every_model("inputs-are-left-unchanged", refits=False)
def inputs_are_left_unchanged(fit: Fit, problem: Data) -> Claims:
    """Fitting does not write to the caller's arrays."""
    changed = fit.trial.answer.changed_inputs
    if changed is not None:
        yield holds(not changed, f"the call changed {' and '.join(changed)}")


@every_model("second-call-agrees", over=SHORT, cause="state kept between calls")
def second_call_agrees(fit: Fit, problem: Data) -> Claims:
    """The same problem gives the same answer again, after one that differs in a single argument."""
    name, array = problem.pick(
        [pair for pair in problem.raw.arrays().items() if pair[0] != "sigma"]
    )
    changes: dict[str, Any] = {name: array[::-1]}
    fit.attempt(**changes)
    yield from fit.unchanged_in(fit.refit())


@every_model("earlier-results-are-left-unchanged", over=SHORT, max_examples=3)
def earlier_results_are_left_unchanged(fit: Fit, problem: Data) -> Claims:
    """Fitting does not write to the arrays that the previous call returned."""
    fit.attempt()
    changed = fit.attempt(y=problem.y[::-1]).answer.changed_results
    if changed is not None:
        yield holds(
            not changed, f"a later call changed the {' and '.join(changed)} returned before"
        )


@every_model(
    "fortran-order-agrees",
    but="cor anova mvn",
    over=problems(min_predictors=2, max_rows=200),
    cause="memory order",
)
def fortran_order_agrees(fit: Fit, problem: Data) -> Claims:
    """A column-major X gives the same answer, and is left unchanged too."""
    other = fit.refit(column_major)
    yield from fit.unchanged_in(other)
    yield holds(
        other.trial.answer.changed_inputs == fit.trial.answer.changed_inputs,
        "the call changed a column-major X",
    )


@every_model("strided-arrays-agree", over=SHORT, cause="memory order")
def strided_arrays_agree(fit: Fit, problem: Data) -> Claims:
    """Arrays that are not contiguous give the same answer."""
    yield from fit.unchanged_in(fit.refit(every_other_element))


@every_model("integer-arrays-agree", but="mvn", over=ORDINARY)
def integer_arrays_agree(fit: Fit, problem: Data) -> Claims:
    """Whole numbers give the same answer as integers and as floats, even if their squares overflow."""
    dtype, size = problem.pick(((np.int64, 50), (np.int32, 100_000), (np.int64, 2**33)))
    whole: dict[str, Any] = {
        name: np.ceil(
            array / (np.abs(array).max(axis=0) + 1e-30) * (5 if name == "weights" else size)
        )
        for name, array in problem.raw.arrays().items()
        # A GLM's response has a range, and its offset is on the scale of the link.
        if array.dtype.kind == "f"
        and (problem.model not in ("glm", "bma") or name in ("X", "weights"))
    }
    floats = fit.refit(**whole)
    integers: dict[str, Any] = {
        name: array.astype(dtype)
        for name, array in floats.trial.problem.arrays().items()
        if not (array % 1).any()
    }
    yield from floats.unchanged_in(fit.refit(**integers))


def is_not_silently_fitted(fit: Fit, problem: Data, name: str, value: float) -> Claims:
    """A refusal, a warning or NaN is right. So is dropping a row with NaN, as R does."""
    row = problem.pick(range(problem.rows))
    spoiled = np.array(problem.raw.arrays().get(name, np.ones(problem.rows)))
    spoiled[(row, -1)[: spoiled.ndim]] = value
    changes: dict[str, Any] = {name: spoiled}
    trial = fit.attempt(**changes)
    if trial.answer.unsupported:
        return
    given = trial.silent_numbers()
    if given and np.isnan(value):
        assume(problem.raw.take(np.arange(problem.rows) != row).is_valid())
        without = fit.refit(rows=np.arange(problem.rows) != row)
        assume(without.problem.truth.ordinary)
        given = {k: v for k, v in given.items() if not without.accounts_for(k, v)}
    yield holds(
        not given,
        f"with {name} = {value} in row {row + 1}, it silently gave {given}",
        trial.problem,
    )


@every_model("nan-in-y-is-not-fitted", **NON_FINITE)
def nan_in_y_is_not_fitted(fit: Fit, problem: Data) -> Claims:
    """NaN in y is not silently taken for a number."""
    return is_not_silently_fitted(fit, problem, "y", np.nan)


@every_model("nan-in-x-is-not-fitted", but="anova mvn", **NON_FINITE)
def nan_in_x_is_not_fitted(fit: Fit, problem: Data) -> Claims:
    """NaN in a predictor is not silently taken for a number."""
    return is_not_silently_fitted(fit, problem, problem.raw.required()[0], np.nan)


@every_model("infinite-y-is-not-fitted", **NON_FINITE)
def infinite_y_is_not_fitted(fit: Fit, problem: Data) -> Claims:
    """An infinite y is not silently fitted, unless only its rank is used."""
    assume(problem.raw.options().get("method") != "spearman")
    return is_not_silently_fitted(fit, problem, "y", np.inf)


@every_model("negative-weight-is-not-fitted", but="cor anova mvn bma step", **INVALID)
def negative_weight_is_not_fitted(fit: Fit, problem: Data) -> Claims:
    """A negative weight is not silently fitted."""
    return is_not_silently_fitted(fit, problem, "weights", -0.5)


@every_model("unequal-lengths-are-not-fitted", but="mvn", **INVALID)
def unequal_lengths_are_not_fitted(fit: Fit, problem: Data) -> Claims:
    """A y that is a row short or a row long is not silently fitted."""
    length = problem.rows + problem.pick((-1, 1))
    given = fit.attempt(y=np.resize(problem.raw.y, length)).silent_numbers()
    yield holds(
        not given, f"with {length} values of y for {problem.rows} rows, it silently gave {given}"
    )
