"""For each fault, a seeded input on which it silently gives a wrong number."""

import warnings

import numpy as np
from library import FAULTS, build

DEMONSTRATIONS = {}


def demonstration(function):
    DEMONSTRATIONS[function.__name__] = lambda library: np.atleast_1d(
        np.asarray(function(library, np.random.default_rng(7)), dtype=float)
    )
    return function


def linear(rng, n, k):
    X = rng.normal(size=(n, k))
    return X, response(rng, X)


def response(rng, X):
    return 1 + X @ rng.normal(size=X.shape[1]) + 2 * rng.normal(size=len(X))


def mostly_zero(rng, n, k):
    return rng.uniform(1, 3, (n, k)) * (rng.random((n, k)) < 0.07)


def counts(rng, X, level=1.0):
    return rng.poisson(np.exp(level + 0.4 * X[:, 0])).astype(float)


@demonstration
def lm_short_last_block(library, rng):
    return library.lm(*linear(rng, 5 * 4096 + 9, 12))["coef"]


@demonstration
def lm_cache_weight_total(library, rng):
    X, y = linear(rng, 150, 3)
    first, second = rng.multinomial(150, np.full(150, 1 / 150), size=2)
    library.lm(X, y, weights=first)
    return library.lm(X, y, weights=second)["coef"]


@demonstration
def lm_cache_sampled_key(library, rng):
    X, y = linear(rng, 3000, 8)
    library.lm(X, y)
    X[101, 2] = 25
    return library.lm(X, y)["coef"]


@demonstration
def lm_cache_scaled_in_place(library, rng):
    X, y = linear(rng, 120, 3)
    library.lm(X, y, new_X=X[:4])
    return library.lm(X, response(rng, X))["se"]


@demonstration
def lm_t_table_typo(library, rng):
    return library.lm(*linear(rng, 32, 2))["conf_int"]


@demonstration
def lm_t_series_term(library, rng):
    X, _ = linear(rng, 1100, 3)
    return library.lm(X, rng.normal(size=1100))["conf_int"]


@demonstration
def lm_normal_tail(library, rng):
    X = rng.normal(size=(32_000, 2))
    return library.lm(X, 0.03 * X[:, 0] + rng.normal(size=32_000))["p_value"]


@demonstration
def lm_sparse_sandwich_weights(library, rng):
    X = mostly_zero(rng, 400, 10)
    w = rng.uniform(0.5, 4, 400)
    return library.lm(X, response(rng, X), weights=w, intercept=False)["se_hc1"]


@demonstration
def lm_overlapping_dummies(library, rng):
    X = (rng.random((200, 4)) < 0.15).astype(float)
    return library.lm(X, response(rng, X))["coef"]


@demonstration
def lm_integer_overflow(library, rng):
    seconds = 1.7e9 + rng.integers(0, 30_000_000, 60)
    return library.lm(seconds[:, None], 1e-7 * seconds + rng.normal(size=60))["coef"]


@demonstration
def lm_nearly_even_grid(library, rng):
    days = 2_460_000 + np.cumsum(rng.uniform(0.1, 2, 40))
    return library.lm(days[:, None], 0.3 * (days - days[0]) + rng.normal(size=40))["coef"]


@demonstration
def lm_collapse_unweighted_mean(library, rng):
    X = rng.integers(0, 4, (1500, 2)).astype(float)
    return library.lm(X, response(rng, X), weights=rng.uniform(0.2, 5, 1500))["coef"]


@demonstration
def lm_equal_weights_prediction(library, rng):
    X, y = linear(rng, 40, 2)
    return library.lm(X, y, weights=np.full(40, 4.0), new_X=X[:5])["prediction_int"]


@demonstration
def lm_fortran_new_rows(library, rng):
    new_X = np.asfortranarray(rng.normal(size=(50, 3)))
    return library.lm(*linear(rng, 60, 3), new_X=new_X)["predicted"]


@demonstration
def lm_cluster_runs(library, rng):
    cluster = np.tile(np.repeat(np.arange(12), 10), 2)
    return library.lm(*linear(rng, 240, 2), cluster=cluster)["se_cluster"]


@demonstration
def lm_cluster_narrow_codes(library, rng):
    cluster = rng.permutation(np.arange(1600) % 400)
    return library.lm(*linear(rng, 1600, 2), cluster=cluster)["se_cluster"]


@demonstration
def lm_frequency_cluster_size(library, rng):
    X, y = linear(rng, 40, 3)
    options = {"weights": rng.integers(1, 6, 40), "weight_type": "frequency"}
    return library.lm(X, y, cluster=np.arange(40) % 8, **options)["se_cluster"]


@demonstration
def lm_second_alias_label(library, rng):
    X, y = linear(rng, 50, 6)
    X[:, 1], X[:, 4] = 2 * X[:, 0], -X[:, 2]
    return np.nan_to_num(library.lm(X, y)["coef"])


@demonstration
def lm_leverage_chunk_weights(library, rng):
    return library.lm(*linear(rng, 70_000, 2), weights=rng.uniform(0.5, 2, 70_000))["hat"]


@demonstration
def lm_log_weight_underflow(library, rng):
    return library.lm(*linear(rng, 3000, 2), weights=rng.uniform(0.5, 2, 3000))["log_lik"]


@demonstration
def lm_block_inverse_sign(library, rng):
    return library.lm(*linear(rng, 200, 60))["vcov"]


@demonstration
def lm_outlier_refit_offset(library, rng):
    X, y = linear(rng, 30, 2)
    offset = 3 * rng.normal(size=30)
    y[11] = 9999
    return library.lm(X, y + offset, offset=offset)["rstudent"]


@demonstration
def glm_null_cache_offset(library, rng):
    X = rng.normal(size=(60, 2))
    y = counts(rng, X)
    first, second = np.log(rng.uniform(0.5, 2, (2, 60)))
    library.glm(X, y, "poisson", "log", offset=first)
    return library.glm(X, y, "poisson", "log", offset=second)["null_deviance"]


@demonstration
def glm_stirling_term(library, rng):
    X = 0.3 * rng.normal(size=(50, 2))
    return library.glm(X, counts(rng, X, 4.4), "poisson", "log")["log_lik"]


@demonstration
def glm_collapse_offset(library, rng):
    X = rng.integers(0, 3, (800, 2)).astype(float)
    offset = np.log(rng.uniform(0.5, 3, 800))
    return library.glm(X, counts(rng, X, offset), "poisson", "log", offset=offset)["coef"]


@demonstration
def glm_cloglog_small_mean(library, rng):
    X = rng.normal(size=(40, 1))
    y = rng.binomial(20_000, np.exp(-6 + 0.5 * X[:, 0])) / 20_000
    return library.glm(X, y, "binomial", "cloglog", weights=np.full(40, 20_000.0))["fitted"]


@demonstration
def glm_pilot_one_step(library, rng):
    X = rng.normal(size=(45_000, 4))
    y = (rng.logistic(size=45_000) < X[:, 0] - 3).astype(float)
    return library.glm(X, y, "binomial", "logit")["coef"]


@demonstration
def glm_two_level_gap(library, rng):
    X = rng.choice([-1.0, 1.0], (50, 1))
    return library.glm(X, counts(rng, X), "poisson", "log")["coef"]


@demonstration
def glm_working_weight_floor(library, rng):
    X = rng.uniform(0, 2, (60, 2))
    y = rng.gamma(8, (2e5 + 1e5 * X[:, 0]) / 8)
    return library.glm(X, y, "gamma", "identity")["se"]


@demonstration
def glm_gamma_large_shape(library, rng):
    X = rng.normal(size=(50, 2))
    y = rng.gamma(2000, np.exp(1 + 0.2 * X[:, 0]) / 2000)
    return library.glm(X, y, "gamma", "log", weights=rng.uniform(1, 3, 50))["log_lik"]


@demonstration
def glm_warm_start_weights(library, rng):
    X = rng.normal(size=(60, 2))
    y = counts(rng, X)
    library.glm(X, y, "poisson", "log", weights=rng.uniform(0.5, 3, 60))
    return library.glm(X, y, "poisson", "log", weights=rng.uniform(0.5, 3, 60))["coef"]


@demonstration
def glm_halved_step_stop(library, _):
    rng = np.random.default_rng(1454)
    X = rng.uniform(0, 1, (80, 2))
    y = (rng.random(80) < np.exp(-1.5 + 1.3 * X[:, 0])).astype(float)
    return library.glm(X, y, "binomial", "log")["coef"]


@demonstration
def cor_counting_rank_probe(library, rng):
    x = np.r_[rng.integers(1, 6, 100), rng.integers(2, 11, 300) / 2]
    return library.cor(x, x + rng.normal(size=400), method="spearman")["r"]


@demonstration
def cor_merge_last_chunk(library, rng):
    x = np.linspace(0, 4, 55_000)
    return library.cor(x, x + rng.normal(size=55_000))["r"]


@demonstration
def cor_descending_ties(library, rng):
    x = np.sort(rng.integers(0, 8, 40))[::-1].astype(float)
    return library.cor(x, x + 2 * rng.normal(size=40), method="spearman")["r"]


@demonstration
def cor_strong_one_sided(library, rng):
    x = rng.normal(size=12)
    return library.cor(x, x + 0.01 * rng.normal(size=12), alternative="less")["p_value"]


@demonstration
def cor_phi_overflow(library, rng):
    x = rng.random(140_000) < 0.5
    y = x ^ (rng.random(140_000) < 0.4)
    return library.cor(x.astype(float), y.astype(float))["r"]


@demonstration
def enet_screening_unchecked(library, rng):
    return library.elastic_net(*linear(rng, 120, 45), 0.2, 0.9)["coef"]


@demonstration
def enet_cache_standardize(library, rng):
    X, y = linear(rng, 80, 4)
    X *= [1, 5, 0.3, 2]
    library.elastic_net(X, y, 0.2, 0.5)
    return library.elastic_net(X, y, 0.2, 0.5, standardize=True)["coef"]


@demonstration
def enet_dual_ridge_scale(library, rng):
    w = rng.uniform(1, 4, 15)
    return library.elastic_net(*linear(rng, 15, 25), 0.5, 0.0, weights=w)["coef"]


@demonstration
def enet_sparse_deviation(library, rng):
    X = mostly_zero(rng, 300, 10)
    return library.elastic_net(X, response(rng, X), 0.1, 0.5, standardize=True)["coef"]


@demonstration
def anova_balanced_margins(library, rng):
    cell = np.repeat(np.arange(4), [8, 4, 4, 8])
    return library.anova(cell + rng.normal(size=24), cell // 2, block=cell % 2)["sum_sq"]


@demonstration
def anova_cell_code_wrap(library, rng):
    cell = np.repeat(np.arange(24 * 12), 2)
    return library.anova(rng.normal(size=len(cell)), cell // 12, block=cell % 12)["sum_sq"]


@demonstration
def anova_singleton_groups(library, rng):
    group = np.repeat(np.arange(15), [3, 1, 4, 2, 5] * 3)
    return library.anova(0.2 * group + rng.normal(size=len(group)), group)["sum_sq"]


def main():
    assert set(DEMONSTRATIONS) == set(FAULTS)
    warnings.simplefilter("error")
    for name, function in DEMONSTRATIONS.items():
        sound, faulty = function(build()), function(build(name))
        assert np.isfinite([sound, faulty]).all(), name
        nonzero = sound != 0
        error = np.max(np.abs(faulty - sound)[nonzero] / np.abs(sound[nonzero]))
        print(f"{name:32} {error:.1e}")
        assert error >= 1e-4, name


if __name__ == "__main__":
    main()
