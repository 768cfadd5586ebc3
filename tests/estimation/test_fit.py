"""What an editor and a type checker know of a fit."""

import pickle
import typing

import numpy as np
import pytest

import refimpl
from refimpl.estimation.coeftest import Coeftest
from refimpl.estimation.fit import ExactFit, Scalar, Values
from refimpl.models.lm.fit import LinearFit
from refimpl.spec.model import MODELS

X, Y = [1, 2, 3, 4, 5, 6, 7], [1, 3, 2, 5, 4, 7, 9]


def descendants(kind):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]


LOADED = [model.fit for model in MODELS.values()]
FITS = [kind for kind in descendants(ExactFit) if hasattr(kind, "model")]


def test_every_model_has_a_fit():
    assert {kind.model for kind in FITS} == MODELS.keys()


@pytest.mark.parametrize("kind", FITS)
def test_a_fit_declares_the_quantities_of_the_glossary(kind):
    hints = typing.get_type_hints(kind, include_extras=True)
    declared = {name: hint for name, hint in hints.items() if hint in (Scalar, Values)}
    glossary = MODELS[kind.model].quantities
    names = refimpl.lm_fit(X, Y).robust().quantities() if kind is Coeftest else glossary
    expected = {name: Values if glossary[name].shape.axes else Scalar for name in names}
    expected.pop("which", None)  # a search sets its own, of booleans
    assert declared == expected


@pytest.mark.parametrize("name", [name for name in refimpl.__all__ if name.islower()])
def test_no_public_function_returns_any(name):
    assert getattr(refimpl, name).__annotations__["return"] not in (typing.Any, "Any")


def test_a_fault_in_a_property_is_not_called_an_unknown_quantity(monkeypatch):
    monkeypatch.setattr(LinearFit, "perfect", property(lambda fit: fit.data.misspelt))
    with pytest.raises(AttributeError, match="'LinearData' object has no attribute 'misspelt'"):
        refimpl.lm_fit(X, Y).rstandard  # noqa: B018


def test_a_misspelt_quantity_gets_a_suggestion():
    with pytest.raises(AttributeError, match="unknown quantity 'coefs'; did you mean 'coef'"):
        refimpl.lm_fit(X, Y).coefs  # noqa: B018


@pytest.mark.parametrize(
    "fitted",
    [
        lambda: refimpl.lm_fit(X, Y),
        lambda: refimpl.lm_fit(X, Y, cluster=[0, 1, 2, 0, 1, 2, 0]),
        lambda: refimpl.glm_fit(X, Y, "poisson"),
        lambda: refimpl.rlm_fit(X, Y),
        lambda: refimpl.elastic_net_fit(X, Y, 0.1, 0.5),
    ],
)
def test_cached_balls_do_not_stop_pickling(fitted):
    fit = fitted()
    assert np.isfinite(fit.fitted).all()
    assert pickle.loads(pickle.dumps(fit)).residuals.tolist() == fit.residuals.tolist()


@pytest.mark.filterwarnings("ignore::refimpl.NoMaximumWarning")
@pytest.mark.parametrize(
    ("y", "family", "se"),
    [([0, 0, 0, 1, 1, 1, 1], "binomial", np.nan), ([2**x for x in X], "poisson", 0.0)],
)
def test_clusters_of_a_separated_or_perfect_glm_are_as_the_other_sandwiches(y, family, se):
    fit = refimpl.glm_fit(X, y, family)
    np.testing.assert_array_equal(fit.se_hc0, [se, se])
    np.testing.assert_array_equal(fit.robust(cluster=[0, 1, 2, 0, 1, 2, 0]).se, [se, se])


def test_a_zero_coefficient_of_a_perfect_glm_has_no_sandwich_test():
    fit = refimpl.glm_fit(X, [2**x for x in X], "poisson")
    np.testing.assert_array_equal(fit.robust().statistic, [np.nan, np.inf])
