"""The reference agrees with an independent, naive oracle to the last bit."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import refimpl
from refimpl.spec.model import MODELS
from tests.models.mvn import naive
from tests.models.naive import dot
from tests.models.strategies import EXACT_TYPES, ORDINARY, RANDOMS, columns, compact, examples

pytestmark = pytest.mark.filterwarnings("error")


@st.composite
def normals(draw):
    p, n = draw(st.integers(1, 4)), draw(st.integers(1, 4) | st.just(65))
    vector = columns(ORDINARY + EXACT_TYPES + ["last bits", "heavy tails"], p)
    factor = [[Fraction(v) for v in draw(vector)] for _ in range(p)]
    ridge, unit = draw(st.sampled_from([1, Fraction(1, 2**80)])), draw(st.integers(-300, 300))
    sigma = [
        [compact((dot(a, b) + ridge * (a is b)) * Fraction(4) ** unit) for b in factor]
        for a in factor
    ]
    mean, rng = draw(vector), draw(RANDOMS)
    steps = [[dot([rng.randint(-9, 9) for _ in range(p)], a) for a in factor] for _ in range(n)]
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
