"""Predictions for new rows."""

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    Number,
    assume,
    equal,
    identity,
    problems,
    relation,
)

NEW_ROWS = problems(full_rank=True, given="new_X")


def new_design(problem: Data) -> Number:
    return problem.lift(problem.raw.changed(X=problem.raw.new_X).design)


@identity("lm.prediction-is-new-x-times-coef", over=NEW_ROWS)
def prediction_is_new_x_times_coef(fit: Fit, problem: Data) -> Claims:
    """A prediction is the new row times the coefficients."""
    yield equal("predicted", fit.predicted, new_design(problem) @ fit.coef)


@identity("lm.prediction-variance-is-a-quadratic-form", over=NEW_ROWS)
def prediction_variance_is_a_quadratic_form(fit: Fit, problem: Data) -> Claims:
    """The variance of a prediction is x' vcov x."""
    new = new_design(problem)
    yield equal("se_predicted^2", fit.se_predicted**2, ((new @ fit.vcov) * new).sum(axis=1))


@identity("lm.prediction-intervals-add-the-noise", over=NEW_ROWS)
def prediction_intervals_add_the_noise(fit: Fit, problem: Data) -> Claims:
    """The squared widths of the two intervals are as se^2 + sigma^2 to se^2."""
    wide, narrow = (
        ends[:, 1] - ends[:, 0] for ends in (fit.prediction_int, fit.predicted_conf_int)
    )
    variance = fit.se_predicted**2
    yield equal("width^2 se^2", wide**2 * variance, narrow**2 * (variance + fit.sigma**2))


@relation("lm.predicting-the-data-gives-the-fit", over=problems(full_rank=True, max_rows=200))
def predicting_the_data_gives_the_fit(fit: Fit, problem: Data) -> Claims:
    """At the data's own rows, predictions are the fitted values and w se^2 is h sigma^2."""
    assume(problem.raw.offset is None)
    again = fit.refit(new_X=problem.X)
    yield equal("predicted", again.predicted, fit.fitted)
    yield equal("w se_predicted^2", problem.weights * again.se_predicted**2, fit.hat * fit.sigma**2)
