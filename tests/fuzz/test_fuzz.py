"""Damaged input gets a result or a clear error. `benchmarks/fuzz.py` tries far more of it."""

import copy
import json
import sys

import pytest
from hypothesis import given, settings

import refimpl
from refimpl import InputError, UsageError
from refimpl.data.formula.terms import Formula
from refimpl.gate import storage
from refimpl.gate.baseline import Baseline
from refimpl.gate.cases import saved_checks
from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.session import Session
from refimpl.spec.model import MODELS
from refimpl.targets.command import CommandTarget
from refimpl.targets.remote import SPARE_RESTARTS, Timeouts
from tests.fuzz import fuzzing
from tests.fuzz.fuzzing import DATA, HELLO, READERS, REPLY, line, scripted


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", READERS)
def test_damaged_input_is_accepted_or_refused(name):
    reader, endings = READERS[name], set()

    @settings(max_examples=reader.examples)
    @given(reader.inputs)
    def attempt(damaged):
        endings.add(reader.ending(damaged))

    attempt()
    assert endings == {"accepted", "refused"}


@pytest.mark.parametrize(
    "formula",
    [
        f"y ~ I({'*'.join(['1e308'] * 5000)})",
        f"y ~ I({'*'.join(['d^999'] * 5000)})",
        f"y ~ cbind({','.join(['n^5000'] * 30)})",
        f"y ~ I(n{'/1e308' * 5000})",
        f"y ~ I(n + {'*'.join(['1e-300'] * 5000)})",
        f"y ~ n %in% c({','.join(['1:1e5'] * 5000)}) & b",
        f"y ~ I(x + sum((1:1e5){'+1' * 20_000}))",
        f"y ~ {'+'.join('.' * 20_000)}",
    ],
    ids=lambda formula: formula[:20],
)
def test_a_formula_that_would_take_minutes_is_past_a_limit(formula):
    with pytest.raises(InputError, match="which is the limit"):
        refimpl.lm(formula, DATA)


def test_a_dot_may_stand_for_long_names_once():
    columns = [f"{'x' * 200}{j}" for j in range(1500)]
    assert len(Formula.parse("y ~ .", columns).terms) == 1500


def edited(content, path, value):
    content = parent = copy.deepcopy(content)
    *path, key = (int(part) if part.isdigit() else part for part in path.split("."))
    for part in path:
        parent = parent[part]
    parent[key] = value
    return json.dumps(content).encode()


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("schema", "one", r"Expected `int`, got `str` - at `\$.schema`"),
        ("schema", 3, "upgrade refimpl"),
        ("seed", 1.5, r"Expected `int`.*\$.seed"),
        ("seed", -1, "must not be negative"),
        ("profile", "quik", "did you mean 'quick'"),
        ("checks", [], r"Expected `object`.*\$.checks"),
        ("findings", {}, r"Expected `array`.*\$.findings"),
        ("findings.0.checks", "lm.exact-se", r"findings\[0\].checks"),
        ("findings.0.status", "failed", r"'failed'.*findings\[0\].status"),
        ("findings.0.example.args.y", 1, r"y: Expected `array`.*findings\[0\]"),
        ("pinned.lm.data", "eNpL", "pinned.lm.data is damaged"),
        ("pinned.lm.data", "é", "pinned.lm.data is damaged"),
        ("findings.0.reason", json.loads("[" * 30 + "]" * 30), "nested more than 20 deep"),
    ],
)
def test_a_damaged_baseline_is_refused_by_file_and_field(tmp_path, path, value, message):
    (file := tmp_path / "known.json").write_bytes(edited(fuzzing.baseline(), path, value))
    with pytest.raises(UsageError, match=f"known.json.*{message}"):
        Baseline.read(file)


@pytest.mark.parametrize(
    ("model", "path", "value", "message"),
    [
        ("lm", "intercept", "no", "intercept: Expected `bool`"),
        ("lm", "weights", 2, "weights: Expected `array"),
        ("lm", "y.0", True, "y: Expected `float`, got `bool`"),
        ("lm", "X.0", [1, 2], "rows of X differ"),
        ("lm", "new_X", [[1, 2]], "new_X has shape"),
        ("lm", "cluster.0", 0.5, "integer codes"),
        ("lm", "weight", [1] * 8, "did you mean 'weights'"),
        ("glm", "link", "logti", "did you mean 'logit'"),
        ("cor", "method", "kendall", "unknown method"),
        ("anova", "ss_type", 4, "unknown ss_type"),
        ("mvn", "sigma", [[1, 0]], "sigma has shape"),
        ("step", "k", -1, "k must be at least 0"),
    ],
)
def test_a_damaged_case_is_refused_by_file_and_argument(tmp_path, model, path, value, message):
    (tmp_path / "mine.json").write_bytes(edited(fuzzing.case(model), f"args.{path}", value))
    with pytest.raises(UsageError, match=f"mine.json.*{message}"):
        saved_checks(tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("model", "path"), [("elastic_net", "weights.7"), ("bma", "X.7.0")])
def test_the_largest_double_in_a_case_is_no_crash(model, path):
    damaged = edited(fuzzing.case(model), f"args.{path}", 1e308)
    assert READERS["case"].ending(damaged) == "accepted"


def test_a_whole_number_may_have_a_point(tmp_path):
    (file := tmp_path / "known.json").write_bytes(edited(fuzzing.baseline(), "seed", 3.0))
    assert repr(Baseline.read(file).seed) == "3"


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES", 100)
    (file := tmp_path / "known.json").write_bytes(b" " * 101)
    with pytest.raises(UsageError, match="which is the limit"):
        Baseline.read(file)


def test_a_regression_with_no_room_for_a_predictor_is_refused(tmp_path):
    with pytest.raises(UsageError, match="max_predictors must be a whole number from 1"):
        scripted((line(HELLO | {"max_predictors": 0}), b""), tmp_path)


def test_what_a_target_says_is_kept_in_part(tmp_path):
    reply = REPLY | {"warnings": [f"{k:9000}" for k in range(200)]}
    with scripted((line(HELLO), line(reply)), tmp_path) as target:
        assert sum(map(len, target.ask(MODELS["lm"].probes.plain[0]).warnings)) < 500_000


def test_the_report_has_the_exit_code_of_a_command_that_records(cli, adapter, tmp_path):
    options = (
        "--only lm.exact-coef --profile quick --write-baseline b.json --json r.json --markdown -"
    )
    result = cli(
        "check", adapter("out['coef'] = out['coef'] * 2"), "--in-process", *options.split()
    )
    report = json.loads((tmp_path / "r.json").read_text())
    assert (result.returncode, report["exit_code"], len(report["findings"])) == (0, 0, 1)
    assert "Recorded 1 finding" in result.stdout


CRASHES = """
import json, sys
open(sys.argv[1], "a").write("started\\n")
for request in map(json.loads, sys.stdin):
    if request["id"] and len(y := request["args"]["y"]) > 4 and max(y) > float(sys.argv[2]):
        sys.exit(3)
    print(json.dumps({"id": request["id"], "models": {"lm": []}, "error": "no"}), flush=True)
"""


@pytest.mark.parametrize(("threshold", "stops"), [(1000, False), (-1e9, True)])
def test_a_crash_is_shrunk_at_a_bounded_cost(tmp_path, threshold, stops):
    command = [sys.executable, "-ISc", CRASHES, str(log := tmp_path / "log"), str(threshold)]
    with CommandTarget(command, Timeouts(60, 60)) as target:
        session, checks = Session(target, "quick"), select(only=["lm.exact-coef"])
        outcome = run(session, checks)
    (crash,) = (found for found in outcome.findings if "exited" in found.cause.subject)
    assert bool(outcome.stopped) == stops
    assert crash.problem.X.shape == (5, 1)
    assert max(len(repr(value)) for value in crash.problem.X.ravel().tolist()) <= 4
    assert len(log.read_text().split()) <= 51 + SPARE_RESTARTS
