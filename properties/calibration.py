"""Calibration of predicted probabilities."""

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    assume,
    at_most,
    equal,
    identity,
    relation,
)


@identity("calibration.bins-hold-every-row")
def bins_hold_every_row(fit: Fit, problem: Data) -> Claims:
    """The bins' weights, events and expected events add up to those of the data."""
    weights = problem.weights
    yield equal("sum of bin_weight", fit.bin_weight.sum(), weights.sum())
    yield equal("events", fit.bin_weight @ fit.bin_observed, weights @ problem.y)
    yield equal("expected", fit.bin_weight @ fit.bin_predicted, weights @ problem.probability)


@identity("calibration.predictions-rise-by-bin")
def predictions_rise_by_bin(fit: Fit, problem: Data) -> Claims:
    """The mean prediction does not fall from one bin to the next."""
    means = fit.bin_predicted[: np.flatnonzero(fit.raw("bin_predicted")).max(initial=0) + 1]
    assume(len(means) > 1)
    yield at_most("bin_predicted", means[:-1], means[1:])


@identity("calibration.running-sums-end-at-the-totals")
def running_sums_end_at_the_totals(fit: Fit, problem: Data) -> Claims:
    """At the highest prediction, the running sums are those of all rows."""
    rows = problem.weighted_rows
    top = rows[problem.raw.probability[rows].argmax()]
    yield equal("events", fit.cumulative_observed[top], problem.weights @ problem.y)
    yield equal("expected", fit.cumulative_predicted[top], problem.weights @ problem.probability)


@relation("calibration.order-of-rows-does-not-matter")
def order_of_rows_does_not_matter(fit: Fit, problem: Data) -> Claims:
    """Shuffling the rows leaves the bins as they are, and each row's running sums with it."""
    order = problem.random().permutation(problem.rows)
    for name, shuffled, own in fit.shared(fit.refit(rows=order)):
        yield equal(name, shuffled, own if name.startswith("bin_") else own[order])


@relation("calibration.outcomes-do-not-move-the-bins")
def outcomes_do_not_move_the_bins(fit: Fit, problem: Data) -> Claims:
    """The bins depend on the predictions alone."""
    other = fit.refit(y=1 - problem.raw.y)
    yield from fit.unchanged_in(other, "bin_weight bin_predicted cumulative_predicted")


@relation("calibration.one-bin-gives-the-means")
def one_bin_gives_the_means(fit: Fit, problem: Data) -> Claims:
    """A single bin holds the mean outcome and the mean prediction."""
    single, weights = fit.refit(bins=1), problem.weights
    yield equal("bin_observed", single.bin_observed[0], weights @ problem.y / weights.sum())
    yield equal(
        "bin_predicted", single.bin_predicted[0], weights @ problem.probability / weights.sum()
    )


@relation("calibration.only-ranks-set-the-quantile-bins")
def only_ranks_set_the_quantile_bins(fit: Fit, problem: Data) -> Claims:
    """Unless the bins are uniform, halving the predictions moves no row to another."""
    assume(problem.raw.strategy != "uniform")
    halved = fit.refit(probability=problem.raw.probability / 2)
    yield from fit.unchanged_in(halved, "bin_weight bin_observed")
    yield equal("bin_predicted", 2 * halved.bin_predicted, fit.bin_predicted)
