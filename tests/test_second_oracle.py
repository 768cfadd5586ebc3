"""The reference agrees with an independent, naive oracle to the last bit."""

import decimal
import math
from decimal import Decimal
from fractions import Fraction
from itertools import product
from random import Random

import naive
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import refimpl
from refimpl.models.anova.fit import Anova, factorial_fit
from refimpl.spec.model import MODELS

pytestmark = pytest.mark.filterwarnings("error")


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def binades(rng, low, high):
    return math.ldexp(rng.uniform(-1, 1), rng.randint(low, high))


EDGES = [0.0, 1.0, -1.0, 5e-324, -1.5e-323, 2.0**-1022, 2.0**53, 2.0**1023, -1.7976931348623157e308]

# Each draws one value. `unit` is a binary exponent that the whole column shares.
VALUES = {
    "ties": lambda rng, unit: rng.randint(-2, 2),
    "doubles": lambda rng, unit: rng.gauss(0, 1),
    "timestamps": lambda rng, unit: 1.7e9 + rng.uniform(0, 1000),
    "sparse": lambda rng, unit: rng.gauss(0, 1) if rng.random() < 0.1 else 0.0,
    "heavy tails": lambda rng, unit: rng.gauss(0, 1) / rng.gauss(0, 1) ** 5,
    "big integers": lambda rng, unit: 10**30 + rng.randint(-(2**70), 2**70),
    "fractions": lambda rng, unit: Fraction(rng.randint(-20, 20), rng.randint(1, 12)),
    "decimals": lambda rng, unit: Decimal(rng.randint(-9999, 9999)).scaleb(-rng.randint(0, 4)),
    "last bits": lambda rng, unit: 1 + rng.randint(0, 3) * 2.0**-52,
    "any unit": lambda rng, unit: binades(rng, unit, unit),
    "any size": lambda rng, unit: binades(rng, -1074, 1023),
    "edges": lambda rng, unit: rng.choice(EDGES),
}
ORDINARY = ["ties", "doubles", "timestamps", "sparse"]
EXACT_TYPES = ["big integers", "fractions", "decimals"]
EXTREME = ["ties", "last bits", "any unit", "any size", "edges"]
WEIGHTS = {
    "counts": lambda rng: rng.randint(0, 3),
    "doubles": lambda rng: rng.uniform(0.1, 3),
    "fractions": lambda rng: Fraction(rng.randint(0, 5), rng.randint(1, 5)),
    "tiny": lambda rng: rng.choice([0.0, 1.0, 1.0, 1e-30, 1e-300, 5e-324]),
}
SHAPES = ["plain", "aliased", "leverage one", "perfect", "one outlier", "near perfect"]
UNITS = st.sampled_from([-1070, -1022, -960, -520, -480, 0, 480, 520, 1000, 1023])
RANDOMS = st.integers(0, 2**32).map(Random)


def compact(value):
    """A double if one holds the value: the reference has a separate path for those."""
    return float(value) if naive.double(value) == value else value


@st.composite
def columns(draw, kinds, n):
    value = VALUES[draw(st.sampled_from(kinds))]
    rng, unit = draw(RANDOMS), draw(UNITS | st.integers(-1074, 1023))
    return [value(rng, unit) for _ in range(n)]


@st.composite
def problems(draw, kinds, rows, width=3, weights=tuple(WEIGHTS), shapes=SHAPES):
    n, rng, shape = draw(rows), draw(RANDOMS), draw(st.sampled_from(shapes))
    column = columns(kinds, n)
    X = [draw(column) for _ in range(draw(st.sampled_from([*range(1, width + 1), 0])))]
    y, offset = draw(column), draw(st.none() | column)
    combination = [compact(sum(Fraction(x[i]) * 2**j for j, x in enumerate(X))) for i in range(n)]
    if shape == "aliased":
        X.insert(rng.randint(0, len(X)), rng.choice([combination, [0] * n, [3] * n, *X]))
    elif shape == "leverage one":
        X.append(rng.sample([1] + [0] * (n - 1), n))
    elif shape != "plain":
        shifts = offset or [0] * n
        y = [compact(Fraction(a) + Fraction(b)) for a, b in zip(combination, shifts, strict=True)]
        if shape == "one outlier":
            y[rng.randrange(n)] = 7
        elif shape == "near perfect":
            y = [math.nextafter(naive.double(v), rng.choice([-1, 1])) for v in y]
    w = None
    if kind := draw(st.none() | st.sampled_from(weights)):
        w = [WEIGHTS[kind](rng) for _ in range(n)]
        w[0] = w[0] if any(w) else 1
    return {
        "X": [[x[i] for x in X] for i in range(n)],
        "y": y,
        "weights": w,
        "offset": offset,
        "intercept": not X or draw(st.booleans()),
        "cluster": draw(st.sampled_from([None, [rng.randint(0, 3) * 7 for _ in range(n)]])),
        "new_X": None if offset else [[rng.choice(x) for x in X] for _ in range(2)],
    }


def assert_same(fit, expected, given=()):
    quantities = MODELS[fit.model].quantities.values()
    assert expected.keys() == {q.name for q in quantities if q.needs in (None, *given)}
    for name, value in expected.items():
        np.testing.assert_array_equal(getattr(fit, name), value, err_msg=name)


def check_lm(problem, tol=None):
    fit = refimpl.lm_fit(**problem, tol=tol)
    assert_same(fit, naive.lm(**problem), [k for k, v in problem.items() if v is not None])
    return fit


def check_cor(*arguments):
    result = refimpl.cor(*arguments)
    assert_same(result, naive.cor(*arguments))
    return result


def test_the_oracle_gives_the_textbook_answer():
    fit = naive.lm([[0], [1], [2]], [0, 0, 3])
    assert (fit["coef"], fit["rss"], fit["hat"]) == ([-0.5, 1.5], 1.5, [5 / 6, 1 / 3, 5 / 6])
    # On one df, t is Cauchy: sqrt(3) leaves a sixth in each tail.
    assert (fit["statistic"][1], fit["p_value"][1]) == (math.sqrt(3), 1 / 3)


def test_the_oracles_deletion_measures_are_those_of_real_refits():
    X, y, w = [[0], [1], [2], [4], [7]], [0, 0, 3, 2, 9], [1, 2, 1, 3, 2]
    fit, press = naive.lm_unrounded(X, y, w), 0
    for i in range(5):
        without = naive.lm_unrounded(X, y, [v * (k != i) for k, v in enumerate(w)])
        changes = [a - b for a, b in zip(fit["coef"], without["coef"], strict=True)]
        assert (fit["dfbeta"][i], fit["loo_sigma"][i]) == (changes, without["sigma"])
        shift = fit["fitted"][i] - without["fitted"][i]
        assert fit["dffits"][i].square * without["sigma"].square * fit["hat"][i] == w[i] * shift**2
        press += w[i] * without["residuals"][i] ** 2
    assert fit["press"] == press


@examples(150)
@given(problems(["ties"], st.integers(1, 8), weights=["counts", "fractions"]))
def test_small_integers(problem):
    check_lm(problem)


@examples(80)
@given(problems(ORDINARY, st.integers(1, 14), weights=["counts", "doubles", "fractions"]))
def test_ordinary_doubles(problem):
    check_lm(problem)


# Below, tol=0 asks for exact aliasing alone, which is all that the oracle knows.
@examples(60)
@given(problems(EXACT_TYPES + ORDINARY, st.integers(1, 10)))
def test_integers_fractions_and_decimals(problem):
    check_lm(problem, tol=0)


@examples(60)
@given(problems(EXTREME, st.integers(1, 7), width=2))
def test_the_whole_range_of_doubles(problem):
    check_lm(problem, tol=0)


@examples(40)
@given(
    problems(
        [*ORDINARY, *EXACT_TYPES, "heavy tails", "last bits", "any unit"],
        st.sampled_from([65, 64, 63, 66, 100]),
        width=2,
        weights=["counts", "doubles", "fractions"],
    )
)
def test_around_64_rows(problem):
    check_lm(problem, tol=0)


@examples(5)
@given(problems(EXTREME, st.just(70), width=1))
def test_the_whole_range_of_doubles_beyond_64_rows(problem):
    check_lm(problem, tol=0)


@pytest.mark.parametrize(
    ("n", "kinds", "weights", "rare"),
    [
        (2047, ["ties", "ties"], "counts", []),
        (2048, ["timestamps", "doubles"], None, []),
        (2049, ["sparse", "heavy tails"], "doubles", []),
        (2100, ["ties", "doubles"], None, [1e40, -1e-40]),
        (4100, ["sparse", "ties"], "counts", [2.0**60, 2.0**-60]),
    ],
)
def test_around_2048_rows(n, kinds, weights, rare):
    rng = Random(n)
    x, y = ([VALUES[kind](rng, 0) for _ in range(n)] for kind in kinds)
    w = weights and [WEIGHTS[weights](rng) for _ in range(n)]
    for value in rare:
        x[rng.randrange(n)] = y[rng.randrange(n)] = value
    check_lm({"X": [[v] for v in x], "y": y, "weights": w})


@st.composite
def pairs(draw, rows):
    n, rng = draw(rows), draw(RANDOMS)
    x = draw(columns(list(VALUES), n))
    y = draw(columns(list(VALUES), n) | st.sampled_from([x, [-v for v in x]])).copy()
    for value in draw(st.lists(st.sampled_from(EDGES), max_size=3)):
        rng.choice([x, y])[rng.randrange(n)] = value
    method = draw(st.sampled_from(["pearson", "spearman"]))
    return x, y, method, draw(st.sampled_from(["two.sided", "less", "greater"]))


@examples(200)
@given(pairs(st.integers(2, 12) | st.integers(63, 66)))
def test_correlation(arguments):
    check_cor(*arguments)


@examples(15)
@given(pairs(st.sampled_from([2049, 2048, 2047, 4097])))
def test_long_correlation(arguments):
    check_cor(*arguments)


@st.composite
def layouts(draw):
    rng, kind = draw(RANDOMS), draw(st.sampled_from([1, 2, 3]))
    cells = list(product(range(rng.randint(2, 3)), range(rng.randint(2, 3))))
    # Type III has no meaning with an empty cell.
    rows = cells + rng.choices(cells, k=draw(st.integers(0, 8) | st.just(62)))
    if kind < 3 and draw(st.booleans()):
        rows = [cell for cell in rows if cell != cells[0]]
    rng.shuffle(rows)
    group, block = (list(codes) for codes in zip(*rows, strict=True))
    additive = [g + 2 * b for g, b in rows]
    y = draw(columns(list(VALUES), len(rows)) | st.just(additive))
    return y, group, draw(st.sampled_from([block, None])), kind


@examples(80)
@given(layouts())
def test_analysis_of_variance(layout):
    *data, kind = layout
    assert_same(Anova(factorial_fit(*data), kind), naive.anova(*layout))


@st.composite
def normals(draw):
    p, n = draw(st.integers(1, 4)), draw(st.integers(1, 4) | st.just(65))
    vector = columns(ORDINARY + EXACT_TYPES + ["last bits", "heavy tails"], p)
    factor = [[Fraction(v) for v in draw(vector)] for _ in range(p)]
    ridge, unit = draw(st.sampled_from([1, Fraction(1, 2**80)])), draw(st.integers(-300, 300))
    sigma = [
        [compact((naive.dot(a, b) + ridge * (a is b)) * Fraction(4) ** unit) for b in factor]
        for a in factor
    ]
    mean, rng = draw(vector), draw(RANDOMS)
    steps = [
        [naive.dot([rng.randint(-9, 9) for _ in range(p)], a) for a in factor] for _ in range(n)
    ]
    y = [
        [compact(Fraction(m) + v * Fraction(2) ** unit) for m, v in zip(mean, step, strict=True)]
        for step in steps
    ]
    return [*y, mean, draw(vector)], mean, sigma


@examples(40)
@given(normals())
def test_multivariate_normal(arguments):
    expected = naive.dmvnorm(*arguments)
    assert expected.keys() == MODELS["mvn"].quantities.keys()
    assert refimpl.dmvnorm(*arguments, log=True).tolist() == expected["log_density"]
    assert refimpl.dmvnorm(*arguments).tolist() == expected["density"]


@pytest.mark.parametrize("df", [1, 2, 5, 30, 101])
@pytest.mark.parametrize("exponent", [-997, -1030, -1068])
def test_p_values_near_underflow(df, exponent):
    x = list(range(df + 2))

    def response(bits):
        return [v + Fraction((-1) ** v, 2**bits) for v in x]

    # Each halving of the noise takes df bits off the p-value; `nudge` supplies the remainder.
    bits, nudge = divmod(math.log2(naive.cor(x, response(4))["p_value"]) - exponent, df)
    y = [
        v + (u - v) / Fraction(2 ** (nudge / df))
        for v, u in zip(x, response(4 + int(bits)), strict=True)
    ]
    assert math.log2(check_cor(x, y).p_value) == pytest.approx(exponent, abs=2)
    check_lm({"X": [[v] for v in x], "y": y})


def test_a_finite_rstudent_overflows_to_infinity():
    check_lm({"X": [[], [], []], "y": [1e200, 0, 1e-200]})


def test_ranks_compare_numpy_scalars_exactly():
    assert refimpl.cor([np.float64(2**53), 2**53 + 1, 0], [1, 2, 0], "spearman").r == 1


def leaves(values):
    return [leaf for v in values for leaf in leaves(v)] if isinstance(values, list) else [values]


def to_digits(value, n):
    if isinstance(value, float):
        return Decimal(value)
    if isinstance(value, naive.Root):
        if isinstance(value.square, float):
            size = Decimal(value.square)
        else:
            # A decimal tie is rational, but need not be a binary fraction.
            top, bottom = value.square.as_integer_ratio()
            size = to_digits(naive.sqrt(Fraction(top * bottom)) / bottom, n)
        return size.copy_negate() if value.sign < 0 else size
    return decimal.Context(n).divide(*value.as_integer_ratio())


RATIONAL = """coef fitted residuals rss vcov r_squared adj_r_squared f_statistic hat cooks_distance
dfbeta cov_unscaled vif"""


@examples(50)
@given(problems(ORDINARY + EXACT_TYPES, st.integers(1, 8) | st.just(65), 2, ["counts", "doubles"]))
def test_exact(problem):
    fit, expected = refimpl.lm_fit(**problem, tol=0), naive.lm_unrounded(**problem)
    # The oracle takes these sums exactly only if they are short.
    sums = ["press", "vcov_hc0", "vcov_hc3"] if len(problem["y"]) <= 20 else []
    for name in RATIONAL.split() + sums:
        for got, value in zip(np.ravel(fit.exact(name)), leaves(expected[name]), strict=True):
            assert got == value or (got != got and value != value), name
            assert isinstance(got, Fraction) or not math.isfinite(got), name


@examples(50)
@given(
    problems(ORDINARY + EXACT_TYPES, st.integers(1, 8), 2, ["counts", "doubles"]),
    st.sampled_from([30, 1, 2, 17, 60]),
)
def test_digits(problem, n):
    fit = refimpl.lm_fit(**problem, tol=0)
    for name, values in naive.lm_unrounded(**problem).items():
        for got, value in zip(np.ravel(fit.digits(name, n)), leaves(values), strict=True):
            assert got.compare(to_digits(value, n)) == 0 or (
                got.is_nan() and to_digits(value, n).is_nan()
            ), name
