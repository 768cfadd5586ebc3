import json
import os
import pty
import subprocess
import sys

import pytest

from tests import ROOT

EXAMPLE = ROOT / "examples" / "householder.py"
QUICK = ("--profile", "quick")


def test_a_sound_adapter_passes_and_its_report_is_json(cli):
    result = cli("check", EXAMPLE, *QUICK, "--strict", "--json", "-")
    report = json.loads(result.stdout)
    assert result.returncode == report["exit_code"] == 0
    assert report["schema"] == 1
    assert {check["status"] for check in report["checks"]} <= {
        "pass",
        "unsupported",
        "inconclusive",
    }
    assert sum(check["examples"] for check in report["checks"]) > 1000


def test_a_finding_shows_its_rows(cli, tmp_path):
    result = cli("check", "sklearn", *QUICK, "--only", "lm.exact-coef", "--json", "out.json")
    assert result.returncode == 1
    assert "silently dropped" in result.stdout
    finding = json.loads((tmp_path / "out.json").read_text())["findings"][0]
    assert len(finding["counterexample"]["args"]["y"]) <= 6


@pytest.mark.slow
def test_a_convention_can_be_declared_on_the_command_line(cli):
    arguments = ("check", "statsmodels", *QUICK, "--only", "lm.aic-penalty")
    undeclared = cli(*arguments)
    assert undeclared.returncode == 1
    assert 'conventions = {"aic_parameters": "p"}' in undeclared.stdout
    assert cli(*arguments, "--convention", "aic_parameters=p").returncode == 0


@pytest.mark.slow
def test_what_a_target_prints_stays_out_of_the_report(cli, tmp_path):
    noise = "import ctypes; print('loading'); ctypes.CDLL(None).write(1, b'from C', 6)\n"
    (tmp_path / "noisy.py").write_text(EXAMPLE.read_text() + noise)
    result = cli("check", "noisy.py:lm", *QUICK, "--only", "lm.exact-coef", "--json", "-")
    assert json.loads(result.stdout)["exit_code"] == 0
    assert "from C" in cli("doctor", "noisy.py:lm").stdout


@pytest.mark.slow
def test_examples_do_not_change_with_unrelated_constants(cli, tmp_path):
    reports = []
    for constants in ("", f"TABLE = {list(range(-300, 300))} + [1.5, 1e6, 12345]\n"):
        (tmp_path / "mine.py").write_text(EXAMPLE.read_text() + constants)
        reports.append(
            cli("check", "mine", *QUICK, "--only", "lm.exact-coef", "--json", "-").stdout
        )
    assert reports[0] == reports[1]
    other = cli(
        "check", "mine", *QUICK, "--only", "lm.exact-coef", "--json", "-", "--seed", "1"
    ).stdout
    assert json.loads(other)["checks"] != json.loads(reports[0])["checks"]


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import nothing_by_this_name", "No module named 'nothing_by_this_name'"),
        ("def lm(X, y:", "SyntaxError"),
        ("raise SystemExit(0)", "cannot import bad.py"),
        ("def fit_it(X, y): pass", "has no function named lm"),
        ("def lm(X): pass", "must be a function of (X, y)"),
        ("def lm(X, y, weight): pass", "did you mean 'weights'"),
        ("def lm(X, y): pass", "returned nothing"),
        ("def lm(X, y): return {}", "returned nothing"),
        ("def lm(X, y): return [1, 2]", "returned list, not a dict"),
        ("def lm(X, y): return {'coefs': [1, 2]}", "did you mean 'coef'"),
        ("def lm(X, y): return {'coef': [1]}", "coef with shape (1,), not (2,)"),
        ("def lm(X, y): return {'coef': 'abc'}", "not numbers"),
        ("def lm(X, y): raise NotImplementedError", "nothing was judged"),
        ("def lm(X, y): pass\nprecision = 'half'", "unknown precision"),
        (
            "def lm(X, y): pass\nconventions = {'aic_parameter': 'p'}",
            "did you mean 'aic_parameters'",
        ),
    ],
)
def test_a_broken_adapter_is_named_as_such(cli, tmp_path, source, message):
    (tmp_path / "bad.py").write_text(source)
    result = cli("check", "bad.py", *QUICK)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["statsmodel"], "did you mean 'statsmodels'"),
        (["missing.py"], "No such file"),
        (["json:nothing"], "unknown attribute"),
        (["numpy", "--only", "lm.exact-coeff"], "did you mean 'lm.exact-coef'"),
        (["numpy", "--model", "ols"], "unknown model"),
        (["numpy", "--profile", "long"], "unknown profile"),
        (["numpy", "--only", "lm.exact-aic"], "nothing was judged"),
        (["numpy", "--json", "no/such/folder.json"], "cannot write"),
        ([f"{EXAMPLE}:lm", "--model", "cor"], "offers only lm"),
    ],
)
def test_bad_usage_exits_with_2(cli, arguments, message):
    result = cli("check", *arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_list_gives_each_check_and_its_statement(cli):
    assert "SSR + SSM = SST." in cli("list").stdout
    listed = json.loads(cli("list", "--model", "cor", "--json", "-").stdout)
    assert {check["id"].partition(".")[0] for check in listed} == {"cor"}


@pytest.mark.slow
def test_progress_is_shown_only_on_a_terminal(cli):
    arguments = ["check", str(EXAMPLE), *QUICK, "--only", "lm.exact-*"]
    assert cli(*arguments).stderr == ""
    reader, writer = pty.openpty()
    command = [sys.executable, "-m", "refimpl", *arguments]
    subprocess.run(
        command, stderr=writer, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}
    )
    os.set_blocking(reader, False)
    assert b"lm.exact-" in os.read(reader, 1 << 16)


@pytest.mark.parametrize("module", ["refimpl.cli", "refimpl.plugin"])
def test_start_up_imports_nothing_heavy(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert module in loaded
    assert not {"numpy", "scipy", "hypothesis", "flint", "duckdb"} & set(loaded)
