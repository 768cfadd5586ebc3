"""A budget is shared among the checks, and the report says what it left out."""

from itertools import count
from types import SimpleNamespace

import pytest

from refimpl.gate import budget
from refimpl.gate.selection import select
from refimpl.judge.session import Result, Session
from refimpl.targets.loading import load_target


def spent(path, only, steps, monkeypatch):
    """Each example takes one second of a made-up clock."""
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=count().__next__))
    session, searched = Session(load_target(path), "quick"), []
    results, session.deadline = list(map(Result, select(["lm"], only))), steps
    budget.spend(session, results, steps, searched.append)
    return results, searched[-1]


def test_a_small_budget_takes_a_like_share_of_every_check(adapter, monkeypatch):
    only = ["lm.exact-coef", "lm.exact-hat", "lm.fortran-order-agrees", "lm.golden-boston"]
    results, searched = spent(adapter(), only, 104, monkeypatch)
    assert searched == pytest.approx(0.25, abs=0.03)
    assert all(result.counts for result in results)
    assert [result.counts.total() for result in results[:2]] == pytest.approx([43, 43], abs=8)


def test_a_large_budget_goes_on_to_further_seeds(adapter, monkeypatch):
    (result,), searched = spent(adapter(), ["lm.exact-coef"], 500, monkeypatch)
    assert searched == pytest.approx(2.5, abs=0.05)
    assert result.counts.total() > 380  # some are singular, and refused


def test_stored_cases_are_judged_once(adapter, monkeypatch):
    (result,), searched = spent(adapter(), ["lm.golden-boston"], 50, monkeypatch)
    assert (result.counts.total(), searched) == (1, 1)


def test_every_report_says_what_was_left_out(adapter, cli, tmp_path):
    adapter("time.sleep(0.02)")
    files = [f"--{kind}=report.{kind}" for kind in ("json", "html", "markdown")]
    result = cli("check", "adapter.py", "--budget", "4s", "--only", "lm.exact-coef", *files)
    for text in (result.stdout, *(path.read_text() for path in tmp_path.glob("report.*"))):
        assert "The budget left out about" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", "soon"], "a budget is a time"),
        (["--budget", "0m"], "a budget is a time"),
        (["--budget", "1m", "--write-baseline", "b.json"], "takes no --budget"),
    ],
)
def test_a_bad_budget_is_refused(adapter, cli, options, message):
    result = cli("check", adapter(), *options)
    assert (result.returncode, message in result.stderr) == (2, True)
