"""The model `diagnostics` finds faults in released libraries."""

import numpy as np
import pytest

from refimpl.judge.catalog import catalog
from refimpl.judge.session import Session
from refimpl.judge.verdict import Status
from refimpl.models.diagnostics.spec import DiagnosticsProblem
from refimpl.targets.loading import load_target


@pytest.mark.parametrize(
    ("quantity", "status"),
    [
        ("harvey-collier", Status.FAIL),
        ("recursive-residuals", Status.PASS),
        ("outlier", Status.PASS),
    ],
)
def test_statsmodels_leaves_a_recursive_residual_out_of_its_test(quantity, status):
    session = Session(load_target("statsmodels"))
    problem = DiagnosticsProblem(np.arange(1.0, 6)[:, None], np.array([1.0, 3, 2, 9, 5]))
    check = catalog()[f"diagnostics.exact-{quantity}"]
    assert session.judge(check, session.trial(problem), 0).status is status
