"""The array interface of the reference: what it accepts, refuses and promises."""

import pickle
from decimal import Decimal
from fractions import Fraction

import flint
import numpy as np
import pandas as pd
import pytest

from refimpl import InputError, cor, lm_fit

X, Y = [[1], [2], [3], [4]], [1, 3, 2, 5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[1, 2], [3], [4, 5], [6, 7]]}, "X is ragged"),
        ({"X": [[1], [np.nan], [3], [4]]}, "column x1 holds NaN at index 1"),
        ({"X": [[1], [2], [None], [4]]}, "column x1 holds None at index 2"),
        ({"X": [[1], ["2"], [3], [4]]}, "holds '2' at index 1, which is not a real number"),
        ({"X": np.array(X) * 1j}, "not a real number"),
        ({"X": np.ones((4, 1, 1))}, "X must be a matrix"),
        ({"X": X[:3]}, "X has 3 rows, but y has 4"),
        ({"X": None}, "X must be an array"),
        ({"X": [], "y": []}, "y is empty"),
        ({"y": [1, 2, 3, np.inf]}, "y holds an infinite value at index 3"),
        ({"y": [1, 2, Decimal("NaN"), 4]}, "y holds NaN at index 2"),
        ({"y": [1, 2, Decimal("1e999999999"), 4]}, "more than 16,384 bits"),
        ({"y": np.ma.array(Y, mask=[0, 1, 0, 0])}, "y has masked entries"),
        ({"y": np.ones((4, 2))}, "y must be one-dimensional"),
        ({"weights": [1, 1, -2, 1]}, "weights holds -2 at index 2; weights cannot be negative"),
        ({"weights": [0, 0, 0, 0]}, "all weights are zero"),
        ({"weights": [1, 1]}, "weights has 2 values, but y has 4"),
        ({"offset": [0, np.nan, 0, 0]}, "offset holds NaN"),
        ({"intercept": "no"}, "intercept must be True or False"),
        ({"tol": -1}, "tol must be at least 0"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        lm_fit(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, 2]}, "y has 2 values, but x has 4"),
        ({"y": [1, np.nan, 2, 3], "method": "spearman"}, "y holds NaN"),
        ({"method": "Spearmann"}, "did you mean 'spearman'"),
        ({"alternative": "both"}, "choose from two.sided, less, greater"),
    ],
)
def test_bad_correlation_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        cor(**{"x": [1, 2, 3, 4], "y": Y} | arguments)


def test_later_edits_of_the_inputs_do_not_reach_the_fit():
    arrays = np.array(X, float), np.array(Y, float), np.ones(4), np.zeros(4)
    fit = lm_fit(*arrays)
    for array in arrays:
        array += [[7]] if array.ndim == 2 else 7
    assert fit.residuals.tolist() == [-0.1, 0.8, -1.3, 0.6]
    assert fit.hat.tolist() == [0.7, 0.3, 0.3, 0.7]


def test_results_cannot_be_edited_in_place():
    with pytest.raises(ValueError, match="read-only"):
        lm_fit(X, Y).coef[0] = 1


def test_a_fit_survives_pickling():
    fit = lm_fit(X, Y)
    assert fit.hat[0] == 0.7
    assert pickle.loads(pickle.dumps(fit)).exact("rss") == Fraction(27, 10)


def test_flints_precision_is_left_alone():
    before = flint.ctx.prec
    lm_fit(X, Y).digits("conf_int", 80)
    assert flint.ctx.prec == before


def test_exact_refuses_an_irrational_and_an_unknown_name():
    with pytest.raises(InputError, match="sigma is not rational here; use digits"):
        lm_fit(X, Y).exact("sigma")
    with pytest.raises(InputError, match="did you mean 'r_squared'"):
        lm_fit(X, Y).exact("rsquared")


def test_a_data_frame_keeps_its_names_and_its_large_integers():
    frame = pd.DataFrame({"ns": 1_700_000_000_000_000_000 + np.arange(4), "b": [0.5, 0, 0, 1]})
    fit = lm_fit(frame, Y)
    assert fit.names == ["(Intercept)", "ns", "b"]
    assert (fit.coef[1:] == lm_fit(np.c_[np.arange(4), frame.b], Y).coef[1:]).all()


class TestAliasing:
    rng = np.random.default_rng(5)
    a, b, y = rng.normal(size=(3, 40))

    def aliased(self, *columns, **options):
        return lm_fit(np.column_stack(columns), self.y, **options).aliased[1:].tolist()

    def test_a_sum_computed_in_floats(self):
        assert self.aliased(self.a, self.b, self.a + self.b) == [False, False, True]

    def test_a_sum_saved_with_15_digits(self):
        saved = [[float(f"{v:.15g}") for v in c] for c in (self.a, self.b, self.a + self.b)]
        assert self.aliased(*saved) == [False, False, True]

    def test_a_small_difference_of_large_rounded_columns(self):
        assert self.aliased(1e6 + self.a, 1e6 + self.b, self.a - self.b) == [False, False, True]

    def test_a_real_difference_in_the_twelfth_digit_is_kept(self):
        assert self.aliased(self.a, self.a + 1e-12 * self.b) == [False, False]

    def test_timestamps_are_kept_unless_asked_for_rs_rule(self):
        assert self.aliased(1.7e9 + np.arange(40.0)) == [False]
        assert self.aliased(1.7e9 + np.arange(40.0), tol=1e-7) == [True]

    def test_one_huge_row_does_not_hide_the_others(self):
        a, b = self.a.copy(), self.b.copy()
        a[0] = b[0] = 1e300
        assert self.aliased(a, b) == [False, False]

    def test_a_row_of_weight_zero_does_not_break_a_dependence(self):
        c = self.a + self.b
        c[0] = 100
        assert self.aliased(self.a, self.b, c, weights=np.arange(40)) == [False, False, True]
