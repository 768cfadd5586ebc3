"""The reference agrees with an independent, naive oracle to the last bit."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refimpl.models.anova.fit import Anova, factorial_fit
from tests.models.anova import naive
from tests.models.strategies import RANDOMS, VALUES, assert_same, columns, examples

pytestmark = pytest.mark.filterwarnings("error")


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
