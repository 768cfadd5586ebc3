from decimal import Decimal
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refimpl
from refimpl import InputError, calibration
from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.golden import golden_cases, problem_of
from refimpl.judge.session import Session
from refimpl.judge.trial import bounds_of
from refimpl.judge.verdict import Status
from refimpl.targets.loading import load_target

# Powers of two far apart make sums that are ties, or just beside them.
AWKWARD = st.sampled_from([0.0, 1.0, 0.1, 0.5, 2.0**-53, 2.0**-54, 2.0**-200, 5e-324])
PROPORTIONS = AWKWARD | st.floats(0, 1) | st.fractions(0, 1, max_denominator=9)
WEIGHTS = AWKWARD | st.floats(0, 1e300) | st.integers(0, 2**70)


def running(*columns):
    products = (np.prod([Fraction(value) for value in row]) for row in zip(*columns, strict=True))
    return [float(total) for total in accumulate(products)]


@settings(max_examples=150)
@given(
    st.lists(st.tuples(PROPORTIONS, PROPORTIONS, WEIGHTS), min_size=1, max_size=9), st.booleans()
)
def test_every_sum_is_correctly_rounded(rows, weighted):
    rows = [(y, p, w if weighted else 1) for y, p, w in rows] + [(1, 0.5, 1)]
    y, p, w = map(list, zip(*rows, strict=True))
    result = calibration(y, p, weights=w if weighted else None, bins=1)
    y, p, w = zip(*sorted((r for r in rows if r[2]), key=lambda r: float(r[1])), strict=True)
    for name, columns in {"n": [w], "events": [y, w], "expected": [p, w]}.items():
        assert result.cumulative[name].tolist() == running(*columns)
        assert result.table[name].tolist() == running(*columns)[-1:]
    mean = sum(Fraction(a) * Fraction(b) for a, b in zip(p, w, strict=True)) / sum(map(Fraction, w))
    assert result.table["predicted"].tolist() == [float(mean)]


def test_running_sums_carry_across_blocks_and_beat_doubles():
    p = np.sort(np.random.default_rng(0).random(40_000) ** 9)
    exact = [float(total) for total in accumulate(map(Fraction, p))]
    assert calibration(p > 0.5, p).cumulative["expected"].tolist() == exact != np.cumsum(p).tolist()


def test_tied_rows_keep_the_order_of_the_data():
    p = np.arange(600) % 3 / 4
    assert calibration(p > 0, p).cumulative["index"].tolist() == sorted(range(600), key=p.item)


@pytest.mark.parametrize(
    ("p", "options", "counts"),
    [
        (np.arange(11) / 10, {"strategy": "uniform"}, [2] + [1] * 9),
        ([0.3, 0.1 + 0.2], {"strategy": "uniform"}, [1, 1]),
        ([Decimal("0.3"), Decimal("0.25")], {"strategy": "uniform"}, [2]),
        (np.arange(11) / 10, {"bins": 5}, [3, 2, 2, 2, 2]),
        ([0.1, 0.2, 0.2, 0.2, 0.2, 0.9], {"bins": 3}, [5, 1]),
        ([0.1, 0.2, 0.2, 0.2, 0.2, 0.9], {"bins": 4, "strategy": "ntile"}, [2, 2, 1, 1]),
        ([0.1, 0.2, 0.2, 0.2, 0.2, 0.9], {"size": 3}, [1, 4, 1]),
        ([0.4, 0.2], {"bins": 2**31 - 1}, [1, 1]),
        ([0.4, 0.2], {"strategy": "ntile"}, [1, 1]),
        ([0.5], {}, [1]),
    ],
)
def test_where_the_bins_are_cut(p, options, counts):
    assert calibration(np.zeros(len(p)), p, **options).table["n"].tolist() == counts


def test_counts_and_proportions_give_the_same_table():
    x, hits, trials = [1, 2, 3, 4, 5], np.array([1, 0, 3, 5, 2]), np.array([3, 0, 7, 6, 3])
    counts = refimpl.glm_fit(x, np.column_stack([hits, trials - hits]), weights=[2, 1, 1, 1, 3])
    shares = [Fraction(h, max(t, 1)) for h, t in zip(hits.tolist(), trials.tolist(), strict=True)]
    apart = calibration(shares, counts.fitted, weights=trials * [2, 1, 1, 1, 3], bins=2)
    result = calibration(counts, bins=2)
    assert result.table.to_numpy().tolist() == apart.table.to_numpy().tolist()
    assert result.table["events"].tolist() == [5, 11]
    assert result.cumulative["index"].tolist() == [0, 2, 3, 4]


def test_a_separated_fit_is_calibrated_at_its_limit():
    with pytest.warns(refimpl.NoMaximumWarning):
        fit = refimpl.glm_fit([1, 2, 3, 4, 2.5], [0, 0, 1, 1, 1], weights=[1, 1, 1, 1, 0])
    table = calibration(fit, bins=2).table
    assert table["observed"].tolist() == table["predicted"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 2], [0.1, 0.2]), {}, "observed holds 2 at index 1"),
        (([0, 1], [0.1, 1.2]), {}, "predicted holds 1.2 at index 1"),
        (([0, 1], [0.1, np.nan]), {}, "predicted holds NaN at index 1"),
        ((["a", "b"], [0.1, 0.2]), {}, "not a real number"),
        (([0, 1], [0.1]), {}, "predicted has 1 values, but observed has 2"),
        (([0, 1],), {}, "both observed and predicted"),
        (([0, 1], [0.1, 0.2]), {"weights": [1, -1]}, "cannot be negative"),
        (([0, 1], [0.1, 0.2]), {"bins": 2.5}, "bins must be a whole number"),
        (([0, 1], [0.1, 0.2]), {"size": 2, "bins": 3}, "either size"),
        (([0, 1], [0.1, 0.2]), {"strategy": "quantiles"}, "quantile"),
        ((refimpl.lm_fit([1, 2, 3], [0, 1, 0]),), {}, "needs a binomial fit"),
        ((refimpl.glm_fit([1, 2, 3], [0, 1, 0]), 5), {}, "give bins by keyword"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        calibration(*arguments, **options)


def test_r_judges_the_bins_of_every_golden_case():
    problems = [problem_of(case) for case in golden_cases() if case["model"] == "calibration"]
    assert [bounds_of(problem, 2.0**-24).on_a_break for problem in problems] == [False] * 7


@pytest.mark.parametrize(("target", "golden"), [("sklearn", ""), ("statsmodels", "-ntile")])
def test_released_libraries_are_judged_and_pass(target, golden):
    outcome = run(Session(load_target(target), "quick"), select(["calibration"]), strict=True)
    passed = {result.check.id for result in outcome.results if result.status is Status.PASS}
    assert outcome.findings == []
    assert {"calibration.exact-bin-observed", f"calibration.golden-diabetes{golden}"} < passed
