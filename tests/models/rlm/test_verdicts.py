"""Other solutions and early stopping are not faults; statsmodels' stopping rule is one."""

import warnings
from functools import cached_property as step

import numpy as np

import refimpl
from refimpl.gate.selection import select
from refimpl.judge.catalog import catalog
from refimpl.judge.session import Session
from refimpl.judge.verdict import Status
from refimpl.models.rlm.spec import RlmProblem
from refimpl.targets.builtin import statsmodels
from refimpl.targets.loading import load_target
from tests.models.rlm.faulty import RlmHampelSlopeSign
from tests.models.rlm.sound import ReweightedRlm


class StopsAsRDoes(ReweightedRlm):
    """The scale and the weights are those that went into the last step."""

    @step
    def coef(self):
        coef = self.start()
        for _ in range(20):
            before = self.weighted_residuals(coef)
            self.scale = self.mad(before)
            self.robust_weights = self.weight(before / self.scale)
            coef = self.solve(self.robust_weights)
            change = self.weighted_residuals(coef) - before
            if np.linalg.norm(change) < 1e-4 * np.linalg.norm(before):
                break
        else:
            warnings.warn("failed to converge in 20 steps", stacklevel=1)
        return coef


class StartsFromTheFirstRows(ReweightedRlm):
    def start(self):
        return self.solve(np.where(np.arange(len(self.y)) < 0.7 * len(self.y), 1, 1e-9))


def statuses(library, problem):
    session = Session(load_target(library))
    trial = session.trial(problem)
    verdicts = (session.judge(check, trial, 0) for check in select(["rlm"]) if not check.stored)
    return {verdict.status for verdict in verdicts if verdict}


def test_stopping_as_r_does_is_at_worst_imprecise():
    session = Session(load_target(StopsAsRDoes()), seed=4)
    checks = select(only=["rlm.exact-coef", "rlm.exact-se", "rlm.a-far-outlier-*"])
    assert {session.run(check).status for check in checks} - {Status.PASS} == {Status.IMPRECISE}


def test_another_solution_is_not_accused():
    x = np.array([1.0, 2, 3, 4, 5, 6, 7, 8, 30, 31])
    y = np.array([1.1, 1.8, 3.3, 3.9, 5.2, 5.7, 7.1, 8.25, 0, 1])
    library = StartsFromTheFirstRows()
    theirs = library.rlm(x[:, None], y, "bisquare")["coef"]
    assert theirs[1] - refimpl.rlm_fit(x, y, "bisquare").coef[1] > 0.9
    found = statuses(library, RlmProblem(x[:, None], y, "bisquare"))
    assert found == {Status.PASS, Status.INCONCLUSIVE}


def test_the_sign_of_hampels_slope_is_found_on_generated_data():
    result = Session(load_target(RlmHampelSlopeSign())).run(catalog()["rlm.exact-se"])
    assert result.status is Status.FAIL
    assert {failure.problem.psi for failure in result.failures} == {"hampel"}


def test_statsmodels_has_two_conventions_and_stops_early_in_large_units():
    session = Session(load_target(statsmodels))
    assert dict(session.behaviour("rlm").conventions.departures) == {
        "rlm_mad_constant": "quartile",
        "rlm_slope_variance": "n",
    }
    check, X, y = catalog()["rlm.exact-coef"], np.array([[1.0], [2], [3]]), np.array([20.0, -1, 2])
    small, large = (
        session.judge(check, session.trial(RlmProblem(X, c * y, intercept=False)), 0).status
        for c in (1, 1e4)
    )
    assert small is not Status.FAIL
    assert large is Status.FAIL


def test_the_scale_may_lag_where_rs_last_step_lands_on_the_solution():
    """A far row makes R's rule lax. This seed meets such a step."""
    session = Session(load_target(StopsAsRDoes()), seed=101)
    assert session.run(catalog()["rlm.a-far-outlier-has-bounded-effect"]).status is not Status.FAIL


def test_the_solution_for_another_knot_is_no_early_stop():
    def rlm(X, y, psi="huber"):
        return {
            "coef": refimpl.rlm_fit(X, y, psi, tuning=(2, 4, 8.5) if psi == "hampel" else None).coef
        }

    assert Session(load_target(rlm), "quick").run(catalog()["rlm.exact-coef"]).status is Status.FAIL
