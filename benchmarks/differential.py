"""Whether two libraries give different results, decided without refimpl: its own inputs, its own rule."""

import itertools
import warnings
from dataclasses import dataclass

import numpy as np
from scipy import special

RELATIVE = 1e-8  # half the digits
NOISE_MARGIN = 1000
# Under aliasing these depend on which column is left out, and any choice is right.
BY_TERM = ("coef", "se", "vcov", "cov_", "statistic", "p_value", "conf_int", "vif", "dfbeta")

INVERSE_LINKS = {
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
    "log": np.exp,
    "identity": lambda eta: eta,
    "inverse": lambda eta: 1 / eta,
    "sqrt": np.square,
    "1/mu^2": lambda eta: eta**-0.5,
}
LINKS_OF = {
    "poisson": ("log", "identity", "sqrt"),
    "binomial": ("logit", "probit", "cloglog", "log"),
    "gaussian": ("identity", "log", "inverse"),
    "gamma": ("log", "inverse", "identity"),
    "inverse_gaussian": ("1/mu^2", "log", "inverse"),
    "quasipoisson": ("log",),
    "quasibinomial": ("logit",),
}


def spoiled(arguments):
    """Invalid forms of a valid input."""
    n = len(arguments["y"])
    for name, value in itertools.product(("y", "weights", "offset"), (np.nan, np.inf)):
        yield arguments | {name: np.append(arguments.get(name, np.ones(n))[1:], value)}
    for weights in (np.append(np.ones(n - 1), -0.25), np.zeros(n), np.ones(n + 1)):
        yield arguments | {"weights": weights}
    yield arguments | {"y": arguments["y"][1:]}


def linear_inputs(rng):
    def made(n, p, **options):
        X = rng.normal(1, 2, (n, p))
        return {"X": X, "y": X @ rng.normal(size=p) + rng.normal(2, 1.5, n)} | options

    for intercept, weighting, extra in itertools.product((True, False), range(3), range(3)):
        n, p = rng.integers(9, 40), rng.integers(1, 5)
        weights = [None, rng.uniform(0.1, 4, n), rng.permutation(np.arange(n) % 5) / 2][weighting]
        cluster = rng.integers(4, size=n) * 3
        options = [
            {"new_X": rng.normal(size=(2, p)), "cluster": cluster},
            {"offset": cluster / 7},
            {},
        ]
        yield made(n, p, intercept=intercept, weights=weights, **options[extra])
    for n, p in ((3, 1), (4, 2), (3, 2), (2, 1), (2, 3), (6, 0), (1, 0), (80, 20), (1500, 2)):
        yield made(n, p)
    for x_unit, y_unit in ((1e-12, 1), (1e9, 1e-9), (1, 1e12), (1e-30, 1e-30), (1e30, 1e30)):
        base = made(15, 2)
        yield {"X": base["X"] * [x_unit, 1], "y": base["y"] * y_unit}
    base = made(14, 3)
    X, y = base["X"], base["y"]
    for column in (
        X[:, 0],
        X[:, 1] - X[:, 2],
        0 * y,
        0 * y + 2,
        np.arange(14) == 3,
        X[:, 0] + y / 1e4,
    ):
        yield base | {"X": np.column_stack([X, column])}
    for response in (y + 1e7, X @ [1, 2, 3] + y / 1e6, rng.normal(size=14), y + 1e3 * (y == y[0])):
        yield base | {"y": response}
    yield base | {"X": X + 1e5}
    yield base | {"cluster": np.arange(14) % 2}
    for weights in (np.full(14, 1e-12), np.full(14, 1e9), 10.0 ** -np.arange(14)):
        yield base | {"weights": weights}
    yield from spoiled(base)


def generalised_inputs(rng):
    def made(family, link, n=30, slope=0.25, spread=0.2, **options):
        X = rng.uniform(-1, 1, (n, 2))
        centre = (
            {"logit": 0, "probit": 0, "cloglog": -0.3, "log": -1}[link] if "binom" in family else 2
        )
        eta = (
            centre * options.get("intercept", True) + X @ [slope, -slope] + options.get("offset", 0)
        )
        mu = INVERSE_LINKS[link](eta)
        if "binom" in family:
            trials = np.maximum(options.get("weights", np.ones(n)), 1).astype(int)
            y = rng.binomial(trials, mu) / trials
        elif "poisson" in family:
            y = rng.poisson(mu) * 1.0
        else:
            y = mu * rng.gamma(spread**-2, spread**2, n)
        return {"X": X, "y": y, "family": family, "link": link} | options

    for family, links in LINKS_OF.items():
        for link in links:
            yield made(family, link, weights=rng.integers(0, 5, 30) * 1.0)
            yield made(family, link, offset=rng.uniform(-0.2, 0.2, 30))
    for family in ("poisson", "binomial", "gaussian", "gamma"):
        base = made(family, LINKS_OF[family][0], 16)
        X, y = base["X"], base["y"]
        yield made(family, base["link"], intercept=False, slope=1)
        yield base | {"X": X * [1e-8, 1e8], "weights": rng.uniform(0.1, 2, 16)}
        yield base | {"X": np.column_stack([X, X.sum(axis=1)])}
        for value in (-0.5, 0, 1.5):
            yield base | {"y": np.append(y[1:], value)}
    for link in ("logit", "probit", "cloglog"):
        yield made("binomial", link, 150, slope=2.5)
    for family in ("gamma", "inverse_gaussian", "gaussian"):
        yield made(family, "log", spread=0.01)
        base = made(family, "log", spread=0.8, slope=1.5)
        yield base | {"y": base["y"] * 1e-5}
    yield made("poisson", "log", slope=5)
    yield made("poisson", "log", offset=np.full(30, -3.0))
    base = made("gaussian", "identity")
    yield base | {"y": base["y"] - 2}
    base = made("binomial", "logit", 12)
    yield base | {"y": 1.0 * (base["X"][:, 0] > 0)}
    base = made("poisson", "log", 12)
    cell = np.arange(12) < 3
    yield base | {"X": 1.0 * cell[:, None], "y": base["y"] * ~cell}
    yield from spoiled(base)


INPUTS = {"lm": linear_inputs, "glm": generalised_inputs}


def answer(function, arguments):
    """The values, None after an exception; and whether it warned."""
    copies = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            return {k: np.array(v, float) for k, v in function(**copies).items()}, bool(caught)
        except Exception:
            return None, False


def jiggled(arguments, rng):
    """With the data moved by a few units in the last place. Counts stay whole."""
    moved = dict(arguments)
    for name in ("X", "y"):
        change = rng.integers(-4, 5, moved[name].shape) * np.finfo(float).eps
        counts = name == "y" and "family" in arguments and moved[name] % 1 == 0
        moved[name] = moved[name] * (1 + np.where(counts, 0, change))
    return moved


@dataclass
class Case:
    arguments: dict
    values: dict | None  # None where the original refuses or warns
    allowed: dict

    @classmethod
    def of(cls, function, arguments, rng):
        values, warned = answer(function, arguments)
        if values is None or warned:
            return cls(arguments, None, {})
        others = [answer(function, jiggled(arguments, rng))[0] for _ in range(4)]
        aliased, allowed = np.isnan(values["coef"]).any(), {}
        for name, value in values.items():
            if not (aliased and name.startswith(BY_TERM)):
                moves = [np.where(same(value, o[name]), 0, np.abs(o[name] - value)) for o in others]
                noise = np.nan_to_num(np.max(moves, axis=0), nan=np.inf)
                size = np.abs(np.nan_to_num(value, posinf=0, neginf=0))
                floor = 1e-300 if name.endswith("p_value") else 1e-13 * size.max(initial=0)
                if name == "residuals":  # those of a saturated fit are nothing but rounding
                    floor = 1e-13 * np.abs(arguments["y"]).max()
                allowed[name] = RELATIVE * size + NOISE_MARGIN * noise + floor
        return cls(arguments, values, allowed)

    @np.errstate(all="ignore")
    def changed_by(self, function):
        """The names of the results that differ; None if the function gives no results."""
        values, warned = answer(function, self.arguments)
        if self.values is None:
            silent = values and not warned and np.isfinite(values.get("coef", np.nan)).all()
            return ["silence"] if silent else []
        if values is None or shapes(values) != shapes(self.values):
            return None
        return [
            name
            for name, allowed in self.allowed.items()
            if not np.all(
                same(values[name], self.values[name])
                | (np.abs(values[name] - self.values[name]) <= allowed)
                | np.isinf(allowed)
            )
        ]


def shapes(values):
    return {name: value.shape for name, value in values.items()}


def same(a, b):
    return (a == b) | (np.isnan(a) & np.isnan(b))


def cases(model, function):
    rng = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        return [Case.of(function, arguments, rng) for arguments in list(INPUTS[model](rng))]
