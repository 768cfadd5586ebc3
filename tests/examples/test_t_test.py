"""A model that one file declares is judged like any other. Declaring is global, hence subprocesses."""

import json
import shlex

import pytest

from tests import QUICK, ROOT

EXAMPLE = ROOT / "examples" / "t_test.py"
POOLED, WELCH = "stats.ttest_ind(y, control)", "stats.ttest_ind(y, control, equal_var=False)"
ADAPTER = """
from scipy import stats

def t_test(y, control):
    result = {}
    return {{"statistic": result.statistic, "p_value": result.pvalue}}
"""
CHECKS = {"t_test.exact-statistic", "t_test.exact-p-value", "t_test.swapping-the-samples-negates-t"}


@pytest.fixture
def copy(tmp_path):
    """Write own.py: the example, with another call in its adapter."""
    return lambda call: (tmp_path / "own.py").write_text(EXAMPLE.read_text().replace(POOLED, call))


@pytest.fixture
def check(cli):
    def run(*arguments, jobs=1):
        result = cli("check", *arguments, *QUICK, "--jobs", jobs, "--json", "-")
        assert result.stdout, result.stderr
        return result.returncode, json.loads(result.stdout)

    return run


def replay_of(result):
    assert result.returncode == 1, result.stderr
    return shlex.split(result.stdout.split("Replay: refimpl ")[1].splitlines()[0])


def passed(report):
    return {each["id"] for each in report["checks"] if each["status"] == "pass"}


@pytest.mark.slow
def test_the_example_passes_on_any_number_of_jobs(check):
    (code, one), (other_code, two) = (check(EXAMPLE, jobs=jobs) for jobs in (1, 2))
    assert (code, other_code, one["findings"], two["findings"]) == (0, 0, [], [])
    assert passed(one) == passed(two) >= CHECKS


@pytest.mark.slow
def test_the_reference_passes(check):
    code, report = check("reference", "--properties", EXAMPLE, "--model", "t_test")
    assert (code, report["findings"]) == (0, [])
    assert passed(report) >= CHECKS


def test_a_fault_is_shrunk_and_replayed_until_it_is_fixed(copy, cli, run_module, tmp_path):
    copy(WELCH)
    replay = replay_of(cli("check", "own.py", *QUICK, "--only", "t_test.exact-statistic"))
    stem = ".refimpl/t_test.exact-statistic"
    args = json.loads((tmp_path / f"{stem}.json").read_text())["args"]
    assert len(args["y"]) + len(args["control"]) <= 6
    (tmp_path / "reproducer.py").write_text((tmp_path / f"{stem}.py").read_text())
    assert cli(*replay).returncode == 1
    assert "AssertionError: got" in run_module("reproducer").stderr
    copy(POOLED)
    assert cli(*replay).returncode == 0
    assert run_module("reproducer").returncode == 0


@pytest.mark.slow
def test_a_baseline_lets_a_known_fault_pass_and_no_other(copy, check):
    only = "--only", "t_test.exact-*"
    copy("stats.ttest_ind(y, control, alternative='less')")
    assert check("own.py", *only, "--write-baseline", "known.json")[1]["findings"]
    assert check("own.py", *only, "--baseline", "known.json")[0] == 0
    copy("stats.ttest_ind(y, control, alternative='less', equal_var=False)")
    assert check("own.py", *only, "--baseline", "known.json", jobs=2)[0] == 1


@pytest.mark.slow
def test_the_adapter_may_lie_apart_from_the_model(check, cli, tmp_path):
    (tmp_path / "adapter.py").write_text(ADAPTER.format(POOLED))
    code, report = check("adapter.py", "--properties", EXAMPLE, jobs=2)
    assert (code, passed(report) >= CHECKS) == (0, True)
    (tmp_path / "adapter.py").write_text(ADAPTER.format(WELCH))
    only = "--only", "t_test.exact-statistic"
    replay = replay_of(cli("check", "adapter.py", "--properties", EXAMPLE, *QUICK, *only))
    assert cli(*replay).returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize(("call", "code"), [(POOLED, 0), (WELCH, 1)], ids=["sound", "faulty"])
@pytest.mark.parametrize("target", ["own", "'own.py'"], ids=["imported", "by path"])
def test_pytest_judges_it(copy, run_module, tmp_path, target, call, code):
    copy(call)
    imports = "import refimpl" + ", own" * (target == "own")
    (tmp_path / "test_it.py").write_text(f"{imports}\ntest_it = refimpl.suite({target})\n")
    options = "--refimpl-profile", "quick", "-v"
    result = run_module("pytest", *options, "test_it.py")
    assert result.returncode == code, result.stdout
    assert f"[t_test.exact-statistic] {'FAILED' if code else 'PASSED'}" in result.stdout
