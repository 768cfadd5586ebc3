"""Builders of triggers: the arguments on which a rare fault shows."""

import numpy as np


def normals(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def line(n=30, p=2, x_unit=1, y_unit=1, noise=1, **others):
    X = normals(n, p)
    return {"X": X * x_unit, "y": (1 + X.sum(axis=1) + noise * normals(n)) * y_unit} | others


def counts(n=30, level=5, family="poisson", link="log", **others):
    X = normals(n, 1)
    y = np.round(level * np.exp(0.3 * X[:, 0] + 0.2 * normals(n)))
    return {"X": X, "y": y, "family": family, "link": link} | others


def shares(link, trials=20, level=0.4):
    given = counts(level=trials * level, family="binomial", link=link)
    return given | {"y": np.minimum(given["y"] / trials, 1), "weights": np.full(30, 1.0 * trials)}


def pair(n=30, unit=1, noise=1, **others):
    given = line(n, 1, unit, unit, noise)
    return {"x": given["X"][:, 0], "y": given["y"]} | others


def layout(n, groups, blocks=None, unit=1, **others):
    rows = np.arange(n)
    block = {} if blocks is None else {"block": rows // groups % blocks}
    return {"y": unit * normals(n), "group": rows % groups} | block | others


def digits(*columns, y):
    table = np.array([list(column) for column in (y, *columns)], dtype=float)
    return {"X": table[1:].T, "y": table[0]}


WEIGHTS = 1.0 + np.arange(30) % 4


def correlated(n, p, signal, **others):
    X = normals(n, p) + 2 * normals(n, 1)
    return {"X": X, "y": signal * X @ normals(p) + normals(n)} | others


def suppressed():
    signal, nuisance = normals(2, 300)
    return {"X": np.column_stack([signal + nuisance, nuisance]), "y": signal}


def crossed(levels):
    group, block = np.divmod(np.arange(2 * levels**2) // 2, levels)
    return {"y": normals(len(group)), "group": group, "block": block}
