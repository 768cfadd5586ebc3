"""The suite's speed on statsmodels, by the command and under pytest.

The peer is the usual design: one `@given` test per property, each drawing its own floats, fitting
them, and comparing with an mpmath oracle.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from peers import mpmath_lm, statsmodels_lm
from timing import Program, duration, seconds

from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.session import Session
from refimpl.targets.loading import load_target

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


def own_share(model):
    """The run, and the part of its time that was not spent in the target."""
    target, spent = load_target("statsmodels"), []
    ask = target.ask

    def timed(*arguments):
        answers = []
        spent.append(seconds(lambda: answers.append(ask(*arguments))))
        return answers[0]

    target.ask = timed
    outcome = run(Session(target), select([model]))
    return outcome, 1 - sum(spent) / outcome.seconds


def main():
    print("\n| Judging statsmodels on one core | check-examples | time | a second | in refimpl |")
    print("|---|---|---|---|---|")
    for model in ("lm", "glm"):
        outcome, share = own_share(model)
        count, time = outcome.examples, outcome.seconds
        print(f"| `{model}` | {count:,} | {duration(time)} | {count / time:,.0f} | {share:.0%} |")
    counts = []
    time = seconds(lambda: counts.append(one_test_per_property()))
    label = "`lm`, one `@given` test per property with an mpmath oracle"
    print(f"| {label} | {counts[0]:,} | {duration(time)} | {counts[0] / time:,.0f} | |")

    print("\n| Every model of statsmodels | time | MB, largest process |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text("import refimpl\ntest = refimpl.suite('statsmodels')")
        for command in (
            "refimpl check statsmodels",
            "refimpl check statsmodels --jobs 1",
            "pytest",
        ):
            program = Program(sys.executable, "-m", *command.split(), status=1, folder=folder)
            time = seconds(program)
            print(f"| `{command}` | {duration(time)} | {program.peak / 1e6:,.0f} |", flush=True)
