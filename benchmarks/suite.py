"""The suite's throughput on statsmodels: `uv run python benchmarks/suite.py`.

The peer is the usual design: one `@given` test per property, each drawing its own floats, fitting
them, and comparing with an mpmath oracle.
"""

import numpy as np
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from peers import mpmath_lm, statsmodels_lm
from timing import seconds

from refimpl.adapters.loading import load_target
from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.session import Session

EXAMPLES = 200


@st.composite
def problems(draw):
    shape = draw(st.integers(8, 30)), draw(st.integers(2, 5))
    table = draw(
        arrays(np.float64, shape, elements=st.floats(-100, 100), fill=st.nothing(), unique=True)
    )
    return np.column_stack([np.ones(shape[0]), table[:, 1:]]), table[:, 0]


def one_test_per_property():
    judged = 0
    for quantity in range(4):

        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(problems(), st.just(quantity))
        def test(problem, quantity):
            nonlocal judged
            assume(np.linalg.cond(np.column_stack(problem)) < 1e6)
            exact = np.array(mpmath_lm(*problem)[quantity], dtype=float)
            judged += np.allclose(
                statsmodels_lm(*problem)[1 + quantity], exact, rtol=1e-6, atol=1e-6
            )

        test()
    return judged


def main():
    outcome = run(Session(load_target("statsmodels")), select(["lm"]))
    ours = outcome.examples / outcome.seconds
    print(
        f"refimpl: {outcome.examples:,} check-examples in {outcome.seconds:.1f} s, {ours:,.0f} a second"
    )
    counts = []
    elapsed = seconds(lambda: counts.append(one_test_per_property()))
    theirs = counts[0] / elapsed
    print(f"one test per property: {counts[0]:,} in {elapsed:.1f} s, {theirs:,.0f} a second")
    print(f"ratio: {ours / theirs:.1f}x")


if __name__ == "__main__":
    main()
