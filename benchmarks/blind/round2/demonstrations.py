"""For each fault, a valid input on which it silently gives a materially wrong number."""

import warnings

import numpy as np
from library import FAULTS, build
from scipy import linalg, special

DEMONSTRATIONS = {}


def demonstration(function):
    """Register a function of a library and a seeded generator under its own name."""

    def run(library):
        return np.atleast_1d(np.asarray(function(library, np.random.default_rng(7)), dtype=float))

    DEMONSTRATIONS[function.__name__] = run
    return function


def linear(rng, n, k):
    X = rng.normal(size=(n, k))
    return X, 1 + X @ rng.normal(size=k) + rng.normal(size=n)


def bernoulli(rng, probability):
    return (rng.random(len(probability)) < probability).astype(float)


@demonstration
def lm_qr_short_last_block(library, rng):
    X, y = linear(rng, 20483, 4)
    y[-3:] += 20
    return library.lm(X, y)["coef"]


@demonstration
def lm_gram_jitter(library, rng):
    X, y = linear(rng, 6000, 5)
    year = rng.integers(2000, 2021, 6000).astype(float)
    return library.lm(np.column_stack([X, year, year**2]), y + 0.01 * (year - 2010) ** 2)["coef"]


@demonstration
def lm_sparse_loses_negatives(library, rng):
    X = rng.normal(size=(6000, 20)) * (rng.random((6000, 20)) < 0.05)
    return library.lm(X, 1 + X.sum(axis=1) + rng.normal(size=6000))["coef"]


@demonstration
def lm_mixture_taken_for_indicators(library, rng):
    X = rng.dirichlet([1, 1, 1], 40)
    return library.lm(X, X @ [1, 2, 3] + rng.normal(size=40), intercept=False)["coef"]


@demonstration
def lm_cache_samples_rows(library, rng):
    X, y = linear(rng, 4000, 3)
    mistyped = X.copy()
    mistyped[1234, 0] = 100
    library.lm(mistyped, y)
    return library.lm(X, y)["coef"]


@demonstration
def lm_cache_weight_total(library, rng):
    X, y = linear(rng, 300, 3)
    first, second = 300 * rng.dirichlet(np.ones(300), 2)
    library.lm(X, y, weights=first)
    return library.lm(X, y, weights=second)["coef"]


@demonstration
def lm_small_weights_look_equal(library, rng):
    X, y = linear(rng, 50, 2)
    return library.lm(X, 1e5 * y, weights=1 / rng.uniform(2e4, 2e5, 50) ** 2)["coef"]


@demonstration
def lm_t_quantile_series(library, rng):
    X, _ = linear(rng, 1100, 2)
    return library.lm(X, rng.normal(size=1100))["conf_int"]


@demonstration
def lm_normal_tail_for_large_df(library, rng):
    X, _ = linear(rng, 35000, 2)
    return library.lm(X, X @ [0.04, 0.05] + rng.normal(size=35000))["p_value"]


@demonstration
def lm_cluster_split_at_chunk(library, rng):
    X, y = linear(rng, 10000, 2)
    cluster = np.arange(10000) // 500
    return library.lm(X, y + rng.normal(size=20)[cluster], cluster=cluster)["se_cluster"]


@demonstration
def lm_cluster_count_unused_codes(library, rng):
    X, y = linear(rng, 80, 2)
    return library.lm(X, y, cluster=rng.choice([0, 1, 4, 5, 8, 11], 80))["se_cluster"]


@demonstration
def lm_prediction_se_after_drop(library, rng):
    X, y = linear(rng, 45, 4)
    X[:, 1] = 2 * X[:, 0]
    return library.lm(X[:40], y[:40], new_X=X[40:])["se_predicted"]


@demonstration
def lm_in_sample_prediction_weights(library, rng):
    X, y = linear(rng, 30, 2)
    return library.lm(X, y, weights=rng.uniform(0.5, 3, 30), new_X=X)["se_predicted"]


@demonstration
def lm_weight_product_saturates(library, rng):
    X, y = linear(rng, 400, 2)
    return library.lm(X, y, weights=rng.uniform(500, 5000, 400))["log_lik"]


@demonstration
def lm_leverage_floor(library, rng):
    X, y = linear(rng, 40, 2)
    X[5, 0] = 9999
    return library.lm(X, y)["cooks_distance"]


@demonstration
def lm_frequency_leverage(library, rng):
    X, y = linear(rng, 30, 2)
    w = rng.integers(1, 6, 30).astype(float)
    return library.lm(X, y, weights=w, weight_type="frequency")["se_hc3"]


@demonstration
def lm_wide_vif_unweighted(library, rng):
    X, y = linear(rng, 150, 30)
    return library.lm(X, y, weights=rng.uniform(0.2, 3, 150))["vif"][1:]


@demonstration
def lm_offset_takes_integer_type(library, rng):
    X, y = linear(rng, 40, 2)
    return library.lm(X, np.rint(5 * y).astype(np.int64), offset=rng.uniform(0, 3, 40))["coef"]


@demonstration
def glm_stirling_term(library, rng):
    X = rng.normal(size=(60, 2))
    y = rng.poisson(np.exp(5.05 + X @ [0.03, 0.02])).astype(float)
    return library.glm(X, y, "poisson", "log")["log_lik"]


@demonstration
def glm_null_closed_form_gamma(library, rng):
    X, offset = rng.normal(size=(60, 2)), rng.normal(size=60)
    y = rng.gamma(3, np.exp(X @ [0.5, 0.2] + offset) / 3)
    return library.glm(X, y, "gamma", "log", offset=offset)["null_deviance"]


@demonstration
def glm_pooling_ignores_offset(library, rng):
    X = rng.integers(0, 2, (3000, 3)).astype(float)
    offset = np.log(rng.uniform(0.2, 2, 3000))
    y = rng.poisson(np.exp(X @ [0.5, -0.3, 0.2] + offset)).astype(float)
    return library.glm(X, y, "poisson", "log", offset=offset)["coef"]


@demonstration
def glm_null_cache_ignores_link(library, rng):
    X, offset = rng.normal(size=(100, 2)), rng.normal(0, 0.5, 100)
    y = bernoulli(rng, special.expit(X @ [0.8, -0.5] + offset))
    library.glm(X, y, "binomial", "logit", offset=offset)
    return library.glm(X, y, "binomial", "probit", offset=offset)["null_deviance"]


@demonstration
def glm_pilot_information(library, rng):
    X = rng.normal(size=(64000, 2))
    y = bernoulli(rng, special.expit(X @ [0.8, -0.5]))
    return library.glm(X, y, "binomial", "logit")["se"]


@demonstration
def glm_probit_clipped(library, rng):
    X = rng.normal(size=(1500, 1))
    y = bernoulli(rng, special.ndtr(1.5 * X[:, 0]))
    X[0], y[0] = -5, 0
    return library.glm(X, y, "binomial", "probit")["fitted"]


@demonstration
def glm_quasi_frequency_dispersion(library, rng):
    X = rng.normal(size=(40, 2))
    y = rng.poisson(np.exp(1 + X @ [0.3, 0.2])).astype(float)
    w = rng.integers(1, 5, 40).astype(float)
    return library.glm(X, y, "quasipoisson", "log", weights=w, weight_type="frequency")["se"]


@demonstration
def glm_absolute_deviance_stop(library, rng):
    X = rng.normal(size=(50, 2))
    y = 1e-6 * rng.gamma(3, np.exp(X @ [0.5, 0.2]) / 3)
    return library.glm(X, y, "gaussian", "log")["coef"]


@demonstration
def glm_successes_truncated(library, rng):
    X = rng.normal(size=(120, 2))
    trials = rng.integers(20, 60, 120)
    y = rng.binomial(trials, special.expit(X @ [0.5, 0.3] - 1)) / trials
    return library.glm(X, y, "binomial", "logit", weights=trials.astype(float))["log_lik"]


@demonstration
def glm_stop_after_halving(library, rng):
    X = rng.uniform(0, 1, (50, 2))
    y = rng.gamma(2, 1 / (0.02 + X.sum(axis=1)))
    return library.glm(X, y, "inverse_gaussian", "1/mu^2")["coef"]


@demonstration
def glm_rare_counts_deviance(library, rng):
    X = rng.uniform(0.5, 2, (800, 2))
    y = rng.poisson(0.1, 800).astype(float)
    return library.glm(X, y, "poisson", "log", intercept=False)["deviance"]


@demonstration
def cor_ties_checked_in_x_only(library, rng):
    x = rng.normal(size=150)
    return library.cor(x, np.rint(0.4 * x + rng.normal(size=150)), method="spearman")["r"]


@demonstration
def cor_last_chunk_weight(library, rng):
    x = np.linspace(0, 5, 80000)
    return library.cor(x, x + 3 * rng.normal(size=80000))["r"]


@demonstration
def cor_counting_ranks_probe(library, rng):
    x = np.sort(np.maximum(rng.normal(size=2000), 0))
    return library.cor(x, x + rng.normal(size=2000), method="spearman")["r"]


@demonstration
def cor_one_sided_large_n(library, rng):
    x = rng.normal(size=3000)
    return library.cor(x, 0.05 * x + rng.normal(size=3000), alternative="less")["p_value"]


@demonstration
def cor_small_mean_not_centred(library, rng):
    x = rng.normal(size=40)
    return library.cor(1e-12 * (5 + x), x + rng.normal(size=40))["r"]


@demonstration
def enet_screening_not_rechecked(library, rng):
    X = rng.normal(size=(400, 40))
    y = X[:, 0] + 0.1 * rng.normal(size=400)
    X[:, 1] -= y * (X[:, 1] @ y) / (y @ y)
    X[:, 0] += X[:, 1]
    return library.elastic_net(X, y, 0.1, 1.0)["coef"]


@demonstration
def enet_cache_ignores_intercept(library, rng):
    X, y = linear(rng, 600, 4)
    library.elastic_net(X + 1, y, 0.05, 0.5, intercept=False)
    return library.elastic_net(X + 1, y, 0.05, 0.5)["coef"]


@demonstration
def enet_dual_ridge_unstandardised(library, rng):
    X, y = linear(rng, 20, 35)
    return library.elastic_net(X * rng.uniform(0.5, 4, 35), y, 0.5, 0.0, standardize=True)["coef"]


@demonstration
def enet_sparse_sd_skips_zeros(library, rng):
    X = (rng.random((400, 8)) < 0.1).astype(float)
    y = X @ rng.normal(size=8) + rng.normal(size=400)
    return library.elastic_net(X, y, 0.1, 0.5, standardize=True)["coef"]


@demonstration
def anova_balance_by_margins(library, rng):
    counts = linalg.circulant([6, 3, 2]).ravel()
    group, block = np.divmod(np.repeat(np.arange(9), counts), 3)
    return library.anova(group + block + rng.normal(size=len(group)), group, block)["sum_sq"]


@demonstration
def anova_cell_code_overflow(library, rng):
    group, block = np.divmod(np.repeat(np.arange(288), 3), 12)
    return library.anova(0.1 * group + rng.normal(size=len(group)), group, block)["sum_sq"]


@demonstration
def mvn_cache_by_identity(library, rng):
    y, sigma = rng.normal(size=(5, 10)), np.cov(rng.normal(size=(10, 50)))
    library.mvn(y, np.zeros(10), sigma)
    sigma += 0.5 * np.eye(10)
    return library.mvn(y, np.zeros(10), sigma)["log_density"]


@demonstration
def mvn_bandwidth_from_first_column(library, rng):
    sigma = linalg.block_diag(*(np.eye(size) + 0.4 for size in (2, 5, 5, 4, 4)))
    return library.mvn(rng.normal(size=(5, 20)), np.zeros(20), sigma)["log_density"]


@demonstration
def calibration_sampled_quantiles(library, rng):
    p = rng.beta(2, 5, 80000)
    return library.calibration(p, bernoulli(rng, p))["bin_weight"]


@demonstration
def calibration_single_precision_ties(library, rng):
    p = special.expit(rng.normal(0, 10, 300))
    return library.calibration(p, bernoulli(rng, p))["cumulative_observed"]


def relative_difference(wrong, right):
    assert np.isfinite(wrong).all()
    assert np.isfinite(right).all()
    nonzero = right != 0
    return np.max(np.abs(wrong - right)[nonzero] / np.abs(right[nonzero]))


def main():
    assert DEMONSTRATIONS.keys() == FAULTS.keys()
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", message=".*dropped for singularity")
    for name, run in DEMONSTRATIONS.items():
        difference = relative_difference(run(build(name)), run(build()))
        print(f"{name:40} {difference:.2e}")
        assert difference >= 1e-4, name


if __name__ == "__main__":
    main()
