"""regsubsets, against R and against brute force."""

from fractions import Fraction
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

import refimpl
from refimpl import InputError
from refimpl.models.subsets import branch_and_bound as subset_bounds
from tests.models.searches import SMALL, STORED, frame, load, noise


@pytest.mark.parametrize("case", STORED["regsubsets"], ids=lambda case: str(case["options"]))
def test_regsubsets_agrees_with_leaps(case):
    best = refimpl.regsubsets(case["formula"], load(case["data"]), **case["options"])
    for name, stored in case["values"].items():
        np.testing.assert_allclose(getattr(best, name), stored, rtol=1e-11, err_msg=name)


def rss_by_gram_schmidt(X, y):
    exact = np.vectorize(Fraction, otypes=[object])
    columns = exact(np.column_stack([X, y]))

    @cache
    def residuals(subset):
        if not subset:
            return columns - columns.sum(axis=0) / len(y)
        rest = residuals(subset[:-1])
        last = rest[:, subset[-1]]
        return rest - np.outer(last, last @ rest / (last @ last))

    return lambda subset: residuals(subset)[:, -1] @ residuals(subset)[:, -1]


def hard_problems():
    X, y = noise(10, 6)
    yield "plain", X, y
    for gap in (1e-4, 1e-7, 1e-13):
        close = np.column_stack([X[:, :4], X[:, 0] + gap * X[:, 4], X[:, 1] + gap * X[:, 5]])
        yield f"collinear {gap}", close, y + X[:, 4]
    yield "powers", np.arange(101.0, 111)[:, None] ** np.arange(1, 7), y
    yield "units", X * [1e150, 1e-150, 1, 1e9, 1, 1] + [0, 0, 1.7e9, 0, 0, 0], y * 1e-100
    whole = np.round(9 * X)
    yield "perfect", whole, whole[:, 2] - whole[:, 4]
    yield "near perfect", X, X[:, 1] + 1e-15 * y
    yield "constant", X, np.ones(10)
    signs = np.array(list(product([-1.0, 1], repeat=4)))
    yield (
        "ties",
        np.column_stack([signs, signs.prod(axis=1)]),
        signs.sum(axis=1) + np.arange(16) // 15,
    )


@pytest.mark.parametrize("problem", list(hard_problems()), ids=lambda problem: problem[0])
def test_every_method_equals_brute_force(problem, monkeypatch):
    monkeypatch.setattr(subset_bounds, "_BATCH", 3)
    _, X, y = problem
    rss, p = rss_by_gram_schmidt(X, y), X.shape[1]

    def ranked(subsets):
        return sorted(subsets, key=lambda subset: (rss(subset), subset))

    steps = {"exhaustive": [ranked(combinations(range(p), k + 1)) for k in range(p)]}
    forward, backward = [[()]], [[tuple(range(p))]]
    for k in range(1, p + 1):
        last = forward[-1][0]
        forward.append(ranked(tuple(sorted({*last, j})) for j in range(p) if j not in last))
        backward.insert(0, ranked(combinations(backward[0][0], p - k)))
    steps |= {"forward": forward[1:], "backward": backward[1:]}
    for (method, sizes), (nbest, nvmax) in product(steps.items(), [(1, None), (3, 4)]):
        best = refimpl.regsubsets("y ~ .", frame(X, y), method=method, nbest=nbest, nvmax=nvmax)
        expected = [subset for size in sizes[:nvmax] for subset in size[:nbest]]
        assert [tuple(np.flatnonzero(row)) for row in best.which] == expected
        assert best.rss.tolist() == [float(rss(subset)) for subset in expected]


def test_forcing_equals_filtering_every_subset():
    data = frame(*noise(20, 6))
    every = refimpl.regsubsets("y ~ .", data, nbest=20)
    forced = refimpl.regsubsets("y ~ .", data, nbest=20, force_in="x3", force_out=["x0"])
    wanted = every.which[:, 3] & ~every.which[:, 0] & (every.size > 1)
    assert forced.which.tolist() == every.which[wanted].tolist()
    assert forced.cp[-1] == 6


def test_the_printout_has_a_row_for_each_size():
    assert "1 (1)  24.53  0.7600" in str(refimpl.regsubsets("Sepal.Length ~ .", load("iris")))


@pytest.mark.parametrize(
    ("formula", "data", "options", "message"),
    [
        ("y ~ .", frame(*noise(50, 41)), {}, "limited to 40"),
        ("y ~ .", frame(*noise(3, 5)), {}, "3 rows for 6 columns"),
        ("y ~ x0 + I(2 * x0)", SMALL, {}, "depend on earlier"),
        ("y ~ 1", SMALL, {}, "no column to choose"),
        ("cbind(y, x0) ~ x1", SMALL, {}, "one response"),
        ("y ~ .", SMALL, {"method": "foward"}, "did you mean 'forward'"),
        ("y ~ .", SMALL, {"nbest": 0}, "nbest"),
        ("y ~ .", SMALL, {"nvmax": 1, "force_in": "x0"}, "above 1"),
        ("y ~ .", SMALL, {"force_in": "x0", "force_out": "x0"}, "both in and out"),
        ("y ~ .", SMALL, {"force_in": 1}, "must name"),
    ],
)
def test_bad_input_to_regsubsets_is_explained(formula, data, options, message):
    with pytest.raises(InputError, match=message):
        refimpl.regsubsets(formula, data, **options)


def test_a_flood_of_ties_is_refused():
    X, _ = noise(40, 24)
    with pytest.raises(InputError, match="subsets tie"):
        refimpl.regsubsets("y ~ .", frame(X, X[:, 0]), nvmax=None)
