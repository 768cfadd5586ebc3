"""On each input that a release got wrong, the reference is right and the suite rejects the release."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from refimpl.judge.catalog import catalog
from refimpl.judge.check import oracle_id
from refimpl.judge.session import Session
from refimpl.judge.verdict import Status
from refimpl.spec.errors import InputError
from refimpl.spec.model import MODELS
from refimpl.targets.builtin import reference
from refimpl.targets.loading import load_target
from tests.golden.real_faults import FAULTS
from tests.libraries.catalog import FAULTY

DEFINED = [fault for fault in FAULTS if not math.isnan(fault.right)]
UNDEFINED = [fault for fault in FAULTS if math.isnan(fault.right)]


def by_reference(problem):
    return getattr(reference, problem.model)(**vars(problem))


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_the_reference_agrees_with_r(fault):
    name, place, _ = fault.gives
    if not fault.problem.is_valid():
        assert math.isnan(fault.right)
        with pytest.raises(InputError):
            by_reference(fault.problem)
        return
    # R keeps seven digits of the residuals of a fit that is right to nine.
    digits = 6 if fault.stored == "near-perfect-fit" else 10
    exact = np.ravel(by_reference(fault.problem)[name])[place]
    assert exact == pytest.approx(fault.right, rel=10.0**-digits, abs=0, nan_ok=True)


@pytest.fixture(scope="module")
def session():
    return Session(load_target("reference"))


@pytest.mark.parametrize("fault", DEFINED, ids=str)
def test_the_right_value_passes_and_the_released_one_fails(fault, session):
    name, place, released = fault.gives
    check = catalog()[oracle_id(fault.problem.model, name)]

    def status(value):
        trial = session.trial(fault.problem)
        trial.answer.values[name].flat[place] = value
        return session.judge(check, trial, 0).status

    assert (status(fault.right), status(released)) == (Status.PASS, Status.FAIL)


@pytest.mark.parametrize("fault", UNDEFINED, ids=str)
def test_a_number_is_rejected_where_there_is_none(fault):
    """The library is the reference, except that it gives the released value in place of none."""
    (name, _, released), model = fault.gives, fault.problem.model

    def careless(*data):
        try:
            output = getattr(reference, model)(*data)[name]
        except InputError:
            output = np.full(data[0].shape[1] + 1, np.nan)
        return {name: np.nan_to_num(output, nan=released)}

    session = Session(load_target(SimpleNamespace(**{model: careless})))
    known = session.trial(fault.problem)
    assert released in known.answer.values[name]
    # A check that spoils its own data starts from a plain problem of the same kind.
    check, start = catalog()[fault.check], known
    if check.refits:
        family = vars(fault.problem).get("family")
        start = session.trial(
            next(p for p in MODELS[model].probes.plain if vars(p).get("family") == family)
        )
    assert session.judge(check, start, 0).status is fault.status


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("library", "check"),
    [
        ("model-df-counts-the-intercept", "lm.exact-df-model"),
        ("glm-model-df-counts-the-intercept", "glm.exact-df-model"),
        ("glm-null-likelihood-ignores-the-offset", "glm.exact-null-log-lik"),
        ("classical-errors-inflated", "lm.exact-se-classical"),
        ("glm-classical-errors-inflated", "glm.exact-se-classical"),
        ("frequencies-squared-in-the-sandwich", "lm.sandwiches-count-frequency-weights"),
        ("glm-frequencies-squared-in-the-sandwich", "glm.sandwiches-count-frequency-weights"),
        ("frequencies-left-out-of-the-df", "lm.frequency-weights-are-repeated-rows"),
        ("glm-frequencies-left-out-of-the-bic", "glm.frequency-weights-are-repeated-rows"),
        ("cut-off-grows-with-rows", "lm.many-rows-drop-no-column"),
        ("cut-off-grows-with-rows-in-float32", "lm.many-rows-drop-no-column-in-float32"),
        ("guards-of-constant-columns-disagree", "lm.right-beside-every-power-of-ten"),
        ("float32-cast-to-halves", "lm.float32-input-keeps-its-digits"),
        ("cor-of-float32-guarded", "cor.float32-input-keeps-its-digits"),
    ],
)
def test_a_planted_fault_of_the_same_kind_fails_its_check(library, check):
    session = Session(load_target(FAULTY[library]), "quick")
    assert session.run(catalog()[check]).status is Status.FAIL
