"""replay, reproducers, doctor, compare, export, and a user's own properties."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from libraries import SOUND

from refimpl.spec.wire import decode, decode_problem

ROOT = Path(__file__).parent.parent
QUICK = ("--profile", "quick")
WRONG_SE = "out['se'] = out['se'] * 1.01"


def run_without_refimpl(script, folder):
    code = f"import runpy, sys; sys.modules['refimpl'] = None; runpy.run_path({str(script)!r})"
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_a_replay_and_a_reproducer_fail_until_the_fault_is_fixed(adapter, cli, tmp_path):
    adapter(WRONG_SE)
    printed = cli("check", "adapter.py", *QUICK, "--only", "lm.exact-se").stdout
    replay = printed.split("Replay: refimpl ")[1].splitlines()[0].split()
    assert cli(*replay).returncode == 1
    assert "AssertionError: got" in run_without_refimpl(".refimpl/lm.exact-se.py", tmp_path).stderr
    adapter()
    assert cli(*replay).returncode == 0
    assert run_without_refimpl(".refimpl/lm.exact-se.py", tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("target", "check"),
    [
        ("statsmodels", "lm.exact-coef"),
        ("statsmodels", "glm.exact-se-hc3"),
        ("sklearn.linear_model:LinearRegression", "lm.exact-coef"),
    ],
)
def test_a_real_librarys_reproducer_needs_only_that_library(cli, tmp_path, target, check):
    cli("check", target, *QUICK, "--only", check)
    assert "AssertionError: got" in run_without_refimpl(f".refimpl/{check}.py", tmp_path).stderr


def test_a_command_is_never_run_from_a_file(adapter, cli, tmp_path):
    adapter(WRONG_SE)
    command = f"{sys.executable} {ROOT / 'examples' / 'serve.py'} adapter.py"
    assert cli("check", "--cmd", command, *QUICK, "--only", "lm.exact-se").returncode == 1
    refused = cli("replay", ".refimpl/lm.exact-se.json")
    assert (refused.returncode, "give it with --cmd" in refused.stderr) == (2, True)
    assert cli("replay", ".refimpl/lm.exact-se.json", "--cmd", command).returncode == 1
    shown = subprocess.run(
        ["sh", ".refimpl/lm.exact-se.sh"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "se" in json.loads(shown.stdout.splitlines()[1])["values"]


@pytest.mark.parametrize(
    ("tampering", "code", "message"),
    [
        ("pass", 0, "The adapter looks right"),
        ("out['coef'] = np.roll(out['coef'], -1)", 1, "the intercept must come first"),
        ("out['coef'] = out['coef'][1:]", 1, "coef with shape (1,), not (2,)"),
        ("out['pvalue'] = out.pop('p_value')", 1, "did you mean 'p_value'"),
        ("out['se'] = out['se'] ** 2", 1, "it is the square"),
        ("out = sound(X, y, None, intercept)", 1, "weights is ignored"),
    ],
)
def test_doctor_spots_the_usual_mistakes(adapter, cli, tampering, code, message):
    adapter(tampering)
    result = cli("doctor", "adapter.py")
    assert (result.returncode, message in result.stdout) == (code, True), result.stdout


def test_compare_gives_digits_and_saves_a_case_for_later_runs(adapter, cli):
    adapter("if len(y) == 104: out['se'] = out['se'] * (1 + 1e-5)")
    arguments = "compare", "adapter.py", ROOT / "golden/data/possum.csv", "total_l ~ tail_l + sex"
    result = cli(*arguments, "--save", "possum")
    rows = {line.split()[0]: line.split()[-2:] for line in result.stdout.splitlines() if line}
    assert (result.returncode, rows["se[sexm]"], rows["coef[tail_l]"][1]) == (
        1,
        ["5.0", "fail"],
        "pass",
    )
    assert cli("check", "adapter.py", "--only", "lm.case-*").returncode == 1
    assert "exists" in cli(*arguments, "--save", "possum").stderr
    adapter()
    assert cli("check", "adapter.py", "--only", "lm.case-possum").returncode == 0


def test_compare_explains_a_glms_difference_from_r(cli):
    data = ROOT / "golden/data/possum.csv"
    result = cli(
        "compare", "statsmodels", data, "total_l ~ tail_l", "--family", "gamma", "--link", "log"
    )
    assert "A convention, not a bug: tests use the normal distribution" in result.stdout


def test_a_users_property_is_judged_like_any_other(adapter, cli):
    arguments = (
        "check",
        "adapter.py",
        *QUICK,
        "--properties",
        ROOT / "examples/own_property.py",
        "--only",
        "lm.doubling-*",
    )
    adapter()
    assert cli(*arguments).returncode == 0
    adapter("if len(y) > 10: out['sigma'] = out['sigma'] * 1.01")
    assert "FAIL  lm.doubling-the-rows" in cli(*arguments).stdout


def test_exported_vectors_follow_their_schema_and_tell_right_from_wrong(cli, tmp_path):
    assert cli("export", "vectors", "--model", "lm", "--model", "cor").returncode == 0
    schema, exported = (
        json.loads((tmp_path / "vectors" / f"{n}.json").read_text()) for n in ("schema", "lm")
    )
    jsonschema.validate(exported | {"vectors": exported["vectors"][:3]}, schema)
    assert {vector["data"]["licence"] for vector in exported["vectors"]} == {"public domain"}
    caught = 0
    for vector in exported["vectors"]:
        problem = decode_problem("lm", vector["args"])
        answer = SOUND["householder-qr"].lm(problem.X, problem.y, **problem.options())
        for name in ("coef", "se", "hat"):
            exact, allowed = decode(vector["exact"][name]), decode(vector["allowed"][name])
            assert not (np.abs(answer[name] - exact) > allowed).any(), (vector["id"], name)
        caught += (np.abs(answer["coef"]) * 1e-6 > decode(vector["allowed"]["coef"])).any()
    assert caught > 0.9 * len(exported["vectors"]) > 50


def test_refusing_a_singular_problem_fixes_its_finding(adapter, cli, tmp_path):
    def on_a_constant_column(action):
        path = adapter()
        guard = f"    if intercept and not np.ptp(X, axis=0).all():\n        {action}\n"
        path.write_text(path.read_text().replace("    out = sound(", guard + "    out = sound("))

    on_a_constant_column("return {'coef': np.full(X.shape[1] + 1, 1e6)}")
    assert cli("check", "adapter.py", "--only", "lm.exact-coef").returncode == 1
    script = ".refimpl/lm.exact-coef.py"
    assert "AssertionError: got" in run_without_refimpl(script, tmp_path).stderr
    on_a_constant_column("raise np.linalg.LinAlgError('singular')")
    assert cli("replay", ".refimpl/lm.exact-coef.json").returncode == 0
    assert run_without_refimpl(script, tmp_path).returncode == 0


def test_a_reproducer_finds_a_module_that_was_imported_by_name(adapter, cli, tmp_path):
    adapter(WRONG_SE)
    cli("check", "adapter:lm", *QUICK, "--only", "lm.exact-se")
    assert "AssertionError: got" in run_without_refimpl(".refimpl/lm.exact-se.py", tmp_path).stderr
