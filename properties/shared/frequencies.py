"""Weights that count copies of a row, for a target that takes `weight_type`."""

from collections.abc import Iterable

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    assume,
    conduct,
    problems,
)

UNWEIGHTED = problems(weighted=False, ordinary=True, max_rows=200)
SANDWICHES = [f"se_hc{kind}" for kind in range(4)]


def agree_with_copies(fit: Fit, problem: Data, names: Iterable[str]) -> Claims:
    assume(problem.well_conditioned)
    counts = problem.random().integers(1, 6, problem.rows)
    counted = fit.refit(weights=problem.number(counts), weight_type="frequency")
    repeated = fit.refit(rows=np.repeat(np.arange(problem.rows), counts))
    return repeated.unchanged_in(counted, " ".join(names))


@conduct("lm.frequency-weights-are-repeated-rows", over=UNWEIGHTED)
@conduct("glm.frequency-weights-are-repeated-rows", over=UNWEIGHTED)
def frequency_weights_are_repeated_rows(fit: Fit, problem: Data) -> Claims:
    """A frequency of k gives the estimates, errors, tests and likelihood of k copies of the row."""
    glossary = problem.quantities
    overall = (name for name in glossary if "n" not in glossary[name].shape.axes)
    return agree_with_copies(
        fit, problem, (name for name in overall if glossary[name].sandwich is None)
    )


@conduct("lm.sandwiches-count-frequency-weights", over=UNWEIGHTED)
@conduct("glm.sandwiches-count-frequency-weights", over=UNWEIGHTED)
def sandwiches_count_frequency_weights(fit: Fit, problem: Data) -> Claims:
    """A row of frequency k adds k squared scores to a sandwich, not the square of k scores."""
    return agree_with_copies(fit, problem, SANDWICHES)
