"""Model averaging by BIC."""

from refimpl.vocabulary import Claims, Data, Fit, at_most, equal, identity, problems, relation

SEVERAL = problems(min_predictors=2, full_rank=True)


@identity("bma.inclusions-are-probabilities")
def inclusions_are_probabilities(fit: Fit, problem: Data) -> Claims:
    """Inclusion probabilities lie in [0, 1], and the intercept's is 1."""
    yield at_most("inclusion", fit.inclusion, problem.number(1))
    yield at_most("inclusion", problem.number(0), fit.inclusion)
    yield equal("inclusion", fit.inclusion[0], problem.number(1))


@identity("bma.law-of-total-expectation")
def law_of_total_expectation(fit: Fit, problem: Data) -> Claims:
    """A posterior mean is the inclusion probability times the mean given inclusion."""
    yield equal("post_mean", fit.post_mean, fit.inclusion * fit.cond_mean)


@identity("bma.law-of-total-variance")
def law_of_total_variance(fit: Fit, problem: Data) -> Claims:
    """With inclusion probability q, the variance is q (cond_sd^2 + (1 - q) cond_mean^2)."""
    q = fit.inclusion
    yield equal("post_sd^2", fit.post_sd**2, q * (fit.cond_sd**2 + (1 - q) * fit.cond_mean**2))


@identity("bma.best-model-has-its-share")
def best_model_has_its_share(fit: Fit, problem: Data) -> Claims:
    """The best model is no less probable than any other, and at most odds_ratio times more."""
    best, count = fit.best_probability, fit.n_models
    yield at_most("1", problem.number(1), best * count)
    yield at_most("total", best + (count - 1) * best / problem.raw.odds_ratio, problem.number(1))


@relation("bma.wider-window-keeps-the-best", over=SEVERAL, max_examples=6)
def wider_window_keeps_the_best(fit: Fit, problem: Data) -> Claims:
    """A wider window has the same best model, with no more probability, among no fewer."""
    wider = fit.refit(odds_ratio=10 * problem.raw.odds_ratio)
    yield equal("best_bic", wider.best_bic, fit.best_bic)
    yield at_most("best_probability", wider.best_probability, fit.best_probability)
    yield at_most("n_models", fit.n_models, wider.n_models)


@relation("bma.order-of-columns-does-not-matter", over=SEVERAL, max_examples=6)
def order_of_columns_does_not_matter(fit: Fit, problem: Data) -> Claims:
    """Reversing the columns reverses their inclusion probabilities and posterior means."""
    reverse = fit.refit(X=problem.raw.X[:, ::-1])
    for name, theirs, own in fit.shared(reverse, "inclusion post_mean"):
        yield equal(name, theirs[:0:-1], own[1:])
