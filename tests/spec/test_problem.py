"""Validation and slicing follow from the declared arguments, whatever their names and axes."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from refimpl.spec.model import MODELS
from refimpl.spec.problem import Array, Problem, argument, row_weights


@dataclass(frozen=True, eq=False)
class Toy(Problem):
    model = "toy"

    X: Array = argument("n x k")
    y: Array = argument("n")
    prior: Array = argument("k x k")
    weights: Array | None = row_weights()
    group: Array | None = argument("n", None, codes=True)
    level: float = argument(default=0.95, least=0, most=1)
    method: str = argument(default="exact", choices=("exact", "rough"))

    def meets_requirements(self):
        return np.ptp(self.y) > 0


PLAIN = Toy(np.arange(12.0).reshape(4, 3), np.array([1.0, 3, 2, 5]), np.arange(9.0).reshape(3, 3))
FULL = replace(PLAIN, weights=np.array([1.0, 0, 2, 3]), group=np.array([0, 1, 1, 0]), level=1.0)


def test_the_fields_declare_the_arguments():
    assert Toy.required() == ["X", "y", "prior"]
    assert Toy.optional() == {"weights": None, "group": None, "level": 0.95, "method": "exact"}
    assert (Toy.along("n"), Toy.along("k")) == (["X", "y", "weights", "group"], ["X", "prior"])
    assert (PLAIN.options(), list(FULL.options())) == ({}, ["weights", "group", "level"])
    assert (PLAIN.complaint(), FULL.complaint()) == (None, None)
    assert (PLAIN.has_zero_weights, FULL.has_zero_weights) == (False, True)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("X", np.ones(4), "X must have the shape n x k"),
        ("y", None, "y must have the shape n"),
        ("y", np.arange(3.0), "y has shape (3,), but its axis n has length 4"),
        ("prior", np.ones((3, 2)), "its axis k has length 3"),
        ("y", np.array([1, 2, 3, np.nan]), "y holds a number that is not finite"),
        ("weights", np.array([1, 2, 3, np.inf]), "weights holds a number that is not finite"),
        ("weights", np.array([1, 2, 3, -1e-300]), "weights must be at least 0"),
        ("weights", np.zeros(4), "weights must not all be zero"),
        ("group", np.array([0, 1, 1, 0.5]), "group must hold integer codes"),
        ("group", np.array([0, 1, 1, 1e300]), "group must hold integer codes"),
        ("level", 1.01, "level must be at least 0 and at most 1"),
        ("level", None, "level must have the shape scalar"),
        ("level", np.ones(2), "level must have the shape scalar"),
        ("method", "exakt", "did you mean 'exact'"),
        ("y", np.ones(4), "not a valid problem"),
    ],
)
def test_an_invalid_argument_is_named(name, value, complaint):
    problem = replace(FULL, **{name: value})
    assert not problem.is_valid()
    assert complaint in problem.complaint()


def test_a_problem_needs_a_row():
    assert not PLAIN.take([]).is_valid()


@pytest.mark.parametrize("rows", [[3, 0], np.array([3, 0]), slice(3, None, -3)])
def test_taking_rows_cuts_only_what_runs_over_them(rows):
    taken = FULL.take(rows)
    assert taken.X.tolist() == [[9, 10, 11], [0, 1, 2]]
    assert [taken.y.tolist(), taken.weights.tolist(), taken.group.tolist()] == [
        [5, 1],
        [3, 1],
        [0, 0],
    ]
    assert np.array_equal(taken.prior, FULL.prior)


@pytest.mark.parametrize("columns", [[0, 2], np.array([True, False, True])])
def test_taking_along_an_axis_cuts_it_wherever_it_occurs(columns):
    taken = FULL.take(columns, "k")
    assert taken.X.tolist() == [[0, 2], [3, 5], [6, 8], [9, 11]]
    assert taken.prior.tolist() == [[0, 2], [6, 8]]
    assert (taken.n_rows, taken.n_predictors, taken.complaint()) == (4, 2, None)


def test_each_simpler_problem_lacks_one_option():
    left = [list(problem.options()) for problem in FULL.simpler()]
    assert left == [["group", "level"], ["weights", "level"], ["weights", "group"]]


def test_the_key_tells_types_and_bits_apart():
    others = [replace(PLAIN, y=PLAIN.y.astype(int)), replace(PLAIN, X=PLAIN.X * [-1, 1, 1]), FULL]
    assert len({problem.key() for problem in [PLAIN, PLAIN.map_arrays(np.copy), *others]}) == 4


@pytest.mark.parametrize("model", MODELS)
def test_a_models_probes_are_valid_in_any_order_of_rows(model):
    for problem in MODELS[model].probes.plain:
        assert problem.complaint() is None
        assert problem.take(slice(None, None, -1)).complaint() is None
