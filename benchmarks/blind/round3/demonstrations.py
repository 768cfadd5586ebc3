"""One seeded input for each fault. Run as a script to check that every fault shows."""

import warnings

import numpy as np
from library import FAULTS, build
from scipy import special

DEMONSTRATIONS = {}


def shows(output):
    def register(case):
        def run(library):
            return np.atleast_1d(case(library, np.random.default_rng(1))[output])

        DEMONSTRATIONS[case.__name__] = run
        return case

    return register


def data(rng, n, k):
    X = rng.normal(size=(n, k))
    return X, 1 + X.sum(axis=1) / k + rng.normal(size=n)


def counts(rng, n, k, level=1.0):
    X = rng.normal(size=(n, k))
    return X, rng.poisson(np.exp(level + 0.5 * X[:, 0]))


@shows("se")
def chunk_short_tail(lib, rng):
    X, y = data(rng, 49155, 4)
    X[-3:] *= 10
    return lib.lm(X, y)


@shows("se")
def chunk_weight_slice(lib, rng):
    return lib.lm(*data(rng, 40000, 2), weights=np.linspace(1, 3, 40000))


@shows("se")
def cache_weight_key(lib, rng):
    X, y = data(rng, 50, 2)
    lib.lm(X, y, weights=rng.uniform(1, 2, 50))
    return lib.lm(X, y, weights=rng.uniform(1, 3, 50))


@shows("se")
def cache_sampled_key(lib, rng):
    X, y = data(rng, 4000, 6)
    lib.lm(X, y)
    X[7, 2] = 20
    return lib.lm(X, y)


@shows("se")
def cache_scaled_in_place(lib, rng):
    X, y = data(rng, 50, 2)
    lib.lm(X, y)
    lib.lm(X, 2 * y)
    return lib.lm(X, 3 * y)


@shows("se")
def sparse_negative(lib, rng):
    X, y = data(rng, 600, 8)
    return lib.lm(X * (rng.random(X.shape) < 0.08), y)


@shows("se")
def indicator_counts(lib, rng):
    X = np.eye(4)[np.arange(40) % 4]
    return lib.lm(X, rng.normal(size=40), weights=rng.uniform(0.5, 2, 40), intercept=False)


@shows("se")
def cholesky_guard(lib, rng):
    X, y = data(rng, 3000, 2)
    X[:, 1] = X[:, 0] + 3e-7 * X[:, 1]
    return lib.lm(X, y)


@shows("vcov")
def block_inverse_sign(lib, rng):
    return lib.lm(*data(rng, 150, 55))


@shows("conf_int")
def t_table_gap(lib, rng):
    return lib.lm(*data(rng, 40, 2))


@shows("p_value")
def normal_tail(lib, rng):
    X, y = data(rng, 3500, 1)
    return lib.lm(X, y - 0.95 - 0.95 * X[:, 0])


@shows("se_cluster")
def cluster_short_codes(lib, rng):
    return lib.lm(*data(rng, 140000, 1), cluster=np.arange(140000) % 70000)


@shows("se_cluster")
def cluster_last_singleton(lib, rng):
    return lib.lm(*data(rng, 41, 2), cluster=np.arange(41) // 5)


@shows("coef")
def tiny_weights_equal(lib, rng):
    return lib.lm(*data(rng, 40, 2), weights=rng.uniform(1e-10, 1e-9, 40))


@shows("predicted")
def predict_aliased(lib, rng):
    X, y = data(rng, 40, 3)
    X[:, 1] = 2 * X[:, 0]
    return lib.lm(X, y, new_X=X[:5])


@shows("se_predicted")
def predict_shift(lib, rng):
    X, y = data(rng, 40, 2)
    X[:, 0] += 1e5
    return lib.lm(X, y, new_X=X[:5])


@shows("se_predicted")
def predict_last_block(lib, rng):
    return lib.lm(*data(rng, 40, 2), new_X=rng.normal(size=(2500, 2)))


@shows("press")
def leverage_cap(lib, rng):
    X, y = data(rng, 30, 2)
    X[0, 0] = 9999
    return lib.lm(X, y)


@shows("fitted")
def zero_weight_offset(lib, rng):
    return lib.lm(*data(rng, 30, 2), weights=np.arange(30) % 4, offset=rng.normal(size=30))


@shows("sigma")
def rss_by_difference(lib, rng):
    X, y = data(rng, 12000, 2)
    return lib.lm(X, X @ [2, 3] + 1e-7 * y)


@shows("coef")
def subsample_one_step(lib, rng):
    X = rng.normal(size=(32000, 4))
    return lib.glm(X, rng.random(32000) < special.expit(X[:, 0] - 4), "binomial", "logit")


@shows("log_lik")
def stirling_short(lib, rng):
    return lib.glm(*counts(rng, 60, 1, 4.6), "poisson", "log")


@shows("log_lik")
def successes_truncated(lib, rng):
    w = rng.integers(20, 60, 200)
    return lib.glm(
        rng.normal(size=(200, 1)), rng.binomial(w, 0.5) / w, "binomial", "logit", weights=w
    )


@shows("null_deviance")
def null_exposure_weights(lib, rng):
    w, offset = rng.uniform(0.2, 4, 40), rng.normal(size=40)
    return lib.glm(*counts(rng, 40, 2), "poisson", "log", weights=w, offset=offset)


@shows("null_deviance")
def null_cache_offset(lib, rng):
    X, y = counts(rng, 40, 2)
    lib.glm(X, y, "poisson", "log", offset=rng.random(40))
    return lib.glm(X, y, "poisson", "log", offset=rng.random(40))


@shows("coef")
def grouping_offset(lib, rng):
    X, offset = rng.integers(0, 2, (1500, 3)), rng.random(1500)
    return lib.glm(X, rng.poisson(np.exp(offset)), "poisson", "log", offset=offset)


@shows("se")
def stale_information(lib, rng):
    return lib.glm(*counts(rng, 300, 28), "poisson", "log")


@shows("fitted")
def cloglog_series(lib, rng):
    X, w = rng.normal(size=(40, 1)), np.full(40, 20000)
    y = rng.binomial(w, np.exp(0.3 * X[:, 0] - 6.5)) / w
    return lib.glm(X, y, "binomial", "cloglog", weights=w)


@shows("coef")
def halving_stops(lib, rng):
    rng = np.random.default_rng(3)
    X = rng.uniform(0, 3, (40, 2))
    y = rng.gamma(2, np.exp(1.5 * X[:, 0]))
    return lib.glm(X, y, "gamma", "inverse")


@shows("fitted")
def probit_clip(lib, rng):
    X = rng.uniform(-3, 3, (400, 1))
    return lib.glm(X, 2 * X[:, 0] + rng.normal(size=400) > 0, "binomial", "probit")


@shows("r")
def merge_count(lib, rng):
    x = np.linspace(0, 3, 100000)
    return lib.cor(x, x + rng.normal(size=len(x)))


@shows("r")
def ties_in_x_only(lib, rng):
    X, y = data(rng, 300, 1)
    return lib.cor(X[:, 0], np.round(y), "spearman")


@shows("r")
def counting_probe(lib, rng):
    X, y = data(rng, 800, 1)
    x = np.abs(X[:, 0])
    x[:150] = 0
    return lib.cor(x, y, "spearman")


@shows("r")
def rank_cache_identity(lib, rng):
    x, y = rng.normal(size=(2, 1500))
    lib.cor(x, y, "spearman")
    x += y
    return lib.cor(x, y, "spearman")


@shows("r")
def single_precision_ties(lib, rng):
    X, y = data(rng, 6000, 1)
    return lib.cor(1.7e9 + 100 * X[:, 0], y, "spearman")


@shows("p_value")
def near_one_side(lib, rng):
    x = rng.normal(size=10)
    return lib.cor(x, 0.01 * rng.normal(size=10) - x, alternative="greater")


@shows("coef")
def screening_unchecked(lib, rng):
    X = np.linalg.qr(rng.normal(size=(200, 32)))[0] * np.sqrt(200)
    X[:, 1] = 3 * (X[:, 0] + X[:, 1])
    y = 2 * X[:, 0] - X[:, 1] / 3
    return lib.elastic_net(X, y, 0.6, 1.0)


@shows("coef")
def dual_row_count(lib, rng):
    return lib.elastic_net(*data(rng, 15, 30), 0.5, 0.0, weights=rng.uniform(1, 4, 15))


@shows("coef")
def gram_cache_standardize(lib, rng):
    X, y = data(rng, 50, 4)
    lib.elastic_net(2 * X, y, 0.05, 0.5)
    return lib.elastic_net(2 * X, y, 0.05, 0.5, standardize=True)


@shows("coef")
def sparse_variance(lib, rng):
    X, y = data(rng, 400, 8)
    return lib.elastic_net(X > 1.3, y, 0.05, 0.5, standardize=True)


def main():
    warnings.filterwarnings("error")
    warnings.filterwarnings("ignore", "aliased columns")
    assert DEMONSTRATIONS.keys() == FAULTS.keys()
    weak = []
    for name, run in DEMONSTRATIONS.items():
        sound, faulty = run(build()), run(build(name))
        error = np.max(np.abs(faulty - sound) / np.where(sound == 0, 1, np.abs(sound)))
        print(f"{name:26}{error:.2e}")
        if not 1e-4 <= error < np.inf:
            weak.append(name)
    assert not weak, weak


if __name__ == "__main__":
    main()
