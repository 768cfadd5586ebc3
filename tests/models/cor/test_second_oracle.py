"""The reference agrees with an independent, naive oracle to the last bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refimpl
from tests.models.cor import naive
from tests.models.strategies import EDGES, RANDOMS, VALUES, assert_same, columns, examples

pytestmark = pytest.mark.filterwarnings("error")


def check_cor(*arguments):
    result = refimpl.cor(*arguments)
    assert_same(result, naive.cor(*arguments))
    return result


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


def test_ranks_compare_numpy_scalars_exactly():
    assert refimpl.cor([np.float64(2**53), 2**53 + 1, 0], [1, 2, 0], "spearman").r == 1
