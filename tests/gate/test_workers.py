"""A run on several cores is the run on one."""

import itertools
import os
import signal
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from refimpl.gate.baseline import Baseline
from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.claim import holds
from refimpl.judge.session import Session
from refimpl.judge.verdict import Status
from refimpl.report.document import document
from refimpl.spec.errors import UsageError
from refimpl.targets import remote
from refimpl.targets.loading import load_target
from refimpl.targets.opening import open_target
from tests.libraries.catalog import SOUND

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def session_of(source):
    return Session(load_target(source), "quick")


@pytest.mark.slow
def test_the_report_and_the_baseline_do_not_depend_on_the_number_of_jobs(tmp_path):
    checks = select(only=["lm.exact-[crs]*", "lm.*-weight*", "lm.golden-nist-longley", "cor.*"])
    seen = []
    for jobs in (1, 3):
        outcome = run(session_of("statsmodels"), checks, jobs=jobs, digits=jobs > 1, record=True)
        path = tmp_path / f"{jobs}.json"
        outcome.baseline().write(path, "")
        seen.append((document(outcome, {}), path.read_text()))
    assert seen[0] == seen[1]
    assert len(seen[0][0]["findings"]) > 2
    assert len(seen[0][0]["digits"]) > 2
    gated = run(session_of("statsmodels"), checks, baseline=Baseline.read(path), jobs=2)
    assert (gated.exit_code, gated.fixed) == (0, [])


def test_no_call_comes_between_those_of_a_consecutive_check():
    calls = []

    def lm(X, y):
        calls.append(y[0])
        return SOUND["householder-qr"].lm(X, y)

    def two_marked_calls(fit, problem):
        fit.attempt(y=np.full(problem.rows, 1001.0))
        time.sleep(0.02)  # room for another worker
        fit.attempt(y=np.full(problem.rows, 1002.0))
        yield holds(True, "")

    first, *others = select(only=["lm.second-call-agrees", "lm.*-order-*", "lm.units-*"])
    marked = replace(first, body=two_marked_calls, consecutive=True)
    run(session_of(lm), [marked, *others], jobs=3)
    assert {after for call, after in pairwise(calls) if call == 1001} == {1002}


def test_every_call_reaches_one_copy_of_the_target():
    callers = set()

    def lm(X, y):
        callers.add(os.getpid())
        return SOUND["householder-qr"].lm(X, y)

    assert run(session_of(lm), select(only=["lm.exact-[cf]*"]), jobs=2).exit_code == 0
    assert callers == {os.getpid()}


@pytest.mark.slow
def test_a_target_that_keeps_dying_stops_the_run():
    def lm(X, y):
        os._exit(3)

    with open_target(lm) as target:
        outcome = run(Session(target, "quick"), select(["lm"]), jobs=2)
    assert "was not started again" in outcome.stopped
    assert outcome.exit_code == 1
    assert len(outcome.not_run) > 50


def broken_checks(body):
    first, second = select(only=["lm.exact-coef", "lm.exact-se"])
    return [first, replace(second, body=body, own=True)]


def test_an_error_in_a_users_property_is_raised_in_the_parent():
    with pytest.raises(UsageError, match="ZeroDivisionError"):
        run(session_of(SOUND["householder-qr"]), broken_checks(lambda *_: 1 / 0), jobs=2)


def test_a_killed_worker_is_an_error_and_never_a_pass():
    checks = broken_checks(lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    with pytest.raises(UsageError, match="was killed"):
        run(session_of(SOUND["householder-qr"]), checks, jobs=2)


@pytest.mark.slow
def test_the_crash_that_lost_the_target_is_reported_whichever_worker_hears_of_the_loss():
    class Library:
        def lm(self, X, y):
            os._exit(3)

        def cor(self, x, y):
            return {"r": np.corrcoef(x, y)[0, 1]}

    def keeps_asking(fit, problem):
        for shift in itertools.count():
            fit.attempt(y=problem.raw.y + shift)

    crashing, busy = select(only=["lm.exact-coef", "cor.exact-r"])
    with open_target(Library()) as target:
        checks = [crashing, replace(busy, body=keeps_asking)]
        outcome = run(Session(target, "quick"), checks, jobs=2)
    assert "was not started again" in outcome.stopped
    assert [(f.checks[0].id, f.status) for f in outcome.findings] == [(crashing.id, Status.ERROR)]
    assert outcome.not_run == [busy.id]


@pytest.mark.slow
def test_a_crash_on_one_example_costs_one_restart_for_all_workers(monkeypatch):
    def lm(X, y):
        if len(y) % 8 == 1:
            os._exit(3)
        return SOUND["householder-qr"].lm(X, y)

    checks = select(only=["lm.exact-coef", "lm.exact-se", "lm.exact-rss"])
    with open_target(lm) as target:
        crashes = Session(target, "quick").run(checks[0]).counts[Status.ERROR]
    assert crashes > 1
    monkeypatch.setattr(remote, "MAX_RESTARTS", crashes)
    monkeypatch.setattr(remote, "SPARE_RESTARTS", 0)
    with open_target(lm) as target:
        outcome = run(Session(target, "quick"), checks, jobs=3)
    assert outcome.stopped is None
    assert outcome.results[0].counts[Status.ERROR] == crashes
    assert all(result.status is Status.ERROR for result in outcome.results)


def test_a_check_that_a_lost_target_cut_short_fixes_nothing():
    calls = 0

    def lm(X, y):
        return {"coef": SOUND["householder-qr"].lm(X, y)["coef"] + 1}

    def ask_until_lost(problem, layout):
        nonlocal calls
        if (calls := calls + 1) > 20:
            raise remote.TargetLost("lost")
        return ask(problem, layout)

    checks = select(only=["lm.exact-coef"])
    first = run(session_of(lm), checks, record=True)
    session = session_of(lm)
    ask, session.target.ask = session.target.ask, ask_until_lost
    again = run(session, checks, baseline=first.baseline())
    assert first.findings
    assert again.examples
    assert (again.stopped, again.fixed) == ("lost", [])


def test_a_worker_leaves_a_termination_to_its_parent():
    checks = broken_checks(lambda *_: os.kill(os.getpid(), signal.SIGTERM) or ())
    assert run(session_of(SOUND["householder-qr"]), checks, jobs=2).exit_code == 0
