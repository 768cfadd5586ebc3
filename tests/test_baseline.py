"""A baseline lets known findings pass, and nothing else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refimpl import UsageError
from refimpl.adapters.loading import load_target
from refimpl.gate.baseline import Baseline
from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.session import Session
from refimpl.judge.verdict import Status

ONLY = ["lm.exact-coef", "lm.exact-se", "lm.exact-hat", "lm.leverages-sum-to-the-rank"]
WEIGHTED_HAT = "if weights is not None: out['hat'] = out['hat'] * 1.001"
HARD_COEF = "if np.abs(X).max(initial=0) > 1e8: out['coef'] = out['coef'] * 1.5"
UNSCALED = [
    "A = np.column_stack([np.ones(len(y)), X]) if intercept else X",
    "if weights is None and np.linalg.cond(A) < 1e12: out['coef'] = np.linalg.lstsq(A, y)[0]",
]


@pytest.fixture
def gate(adapter, tmp_path):
    """Record one version of a library, and judge another."""

    def judge(before, after, edit=lambda content: None, seed=0):
        path = tmp_path / "baseline.json"
        first = run(Session(load_target(adapter(*before))), select(only=ONLY))
        Baseline.of(first.session, first.results, first.findings, None).write(path, "adapter.py")
        content = json.loads(path.read_text())
        edit(content)
        path.write_text(json.dumps(content))
        baseline = Baseline.read(path)
        session = Session(load_target(adapter(*after)), seed=seed)
        return run(session, select(only=ONLY, baseline=baseline), baseline=baseline)

    return judge


@pytest.mark.parametrize("seed", [0, 1])
def test_known_findings_pass_on_the_same_examples_and_on_others(gate, seed):
    outcome = gate([WEIGHTED_HAT], [WEIGHTED_HAT], seed=seed)
    assert (outcome.exit_code, outcome.findings, outcome.counts[Status.KNOWN]) == (0, [], 2)
    assert [entry.cause for entry in outcome.known] == ["wrong value: hat"]


@pytest.mark.parametrize(
    ("before", "change", "subject", "note"),
    [
        ([WEIGHTED_HAT], "out['se'] = out['se'] * 1.001", "se", "not in the baseline"),
        ([WEIGHTED_HAT], "if weights is not None: out['hat'] = out['hat'] * 1.1", "hat", "Worse"),
        (
            [WEIGHTED_HAT],
            "if weights is None: out['hat'] = out['hat'] * 1.001",
            "hat",
            "other kinds",
        ),
        (
            [HARD_COEF],
            "if len(y) == 7 and np.abs(X).max(initial=0) < 100: out['coef'] = out['coef'] * 1.001",
            "coef",
            "",
        ),
        (
            ["if len(y) % 2: out['hat'] = out['hat'] * 1.001"],
            "if len(y) == 6: out['hat'] = out['hat'] * 1.001",
            "hat",
            "ordinary example that passed",
        ),
    ],
    ids=["new", "worse", "beside-a-weighted-fault", "beside-a-hard-fault", "beside-a-plain-fault"],
)
def test_a_new_or_worse_finding_is_red(gate, before, change, subject, note):
    outcome = gate(before, [*before, change])
    assert outcome.exit_code == 1
    assert [finding.cause.subject for finding in outcome.findings] == [subject]
    assert note in outcome.findings[0].note


def test_a_check_that_passed_and_is_now_imprecise_is_red(gate):
    outcome = gate([], UNSCALED)
    assert {finding.status for finding in outcome.findings} == {Status.IMPRECISE}
    assert outcome.exit_code == 1


def test_a_check_that_is_no_longer_judged_is_red(gate):
    outcome = gate([], ["del out['hat']"])
    assert (outcome.exit_code, outcome.lost) == (1, ONLY[2:])


def test_a_fixed_finding_is_reported(gate):
    outcome = gate([WEIGHTED_HAT], [])
    assert (outcome.exit_code, [entry.cause for entry in outcome.fixed]) == (
        0,
        ["wrong value: hat"],
    )


def test_a_check_newer_than_the_baseline_is_reported_but_green(gate):
    outcome = gate(
        [], ["out['se'] = out['se'] * 2"], lambda content: content["checks"].pop("lm.exact-se")
    )
    assert (outcome.exit_code, [finding.cause.subject for finding in outcome.advisory]) == (
        0,
        ["se"],
    )


def test_the_command_line_keeps_reasons_and_gives_the_same_file_twice(adapter, cli, tmp_path):
    adapter(WEIGHTED_HAT)
    path, check = tmp_path / "b.json", ("check", "adapter.py", "--only", "lm.exact-*")
    assert cli(*check, "--profile", "quick", "--write-baseline", path).returncode == 0
    path.write_text(
        annotated := path.read_text().replace('"reason": ""', '"reason": "see our tracker"')
    )
    assert cli(*check, "--write-baseline", path).returncode == 0
    assert path.read_text() == annotated

    adapter(WEIGHTED_HAT, "unrelated = [123456, 0.5]")
    green = cli(*check, "--baseline", path)
    assert (green.returncode, "see our tracker" in green.stdout) == (0, True)

    partial = cli("check", "adapter.py", "--only", "lm.exact-hat", "--write-baseline", path)
    assert (partial.returncode, "would lose them" in partial.stderr) == (2, True)
    assert path.read_text() == annotated


def test_pytest_obeys_the_baseline_in_parallel(adapter, cli, run_module, tmp_path):
    adapter(WEIGHTED_HAT)
    cli(
        "check",
        "adapter.py",
        "--only",
        "lm.exact-*",
        "--profile",
        "quick",
        "--write-baseline",
        "b.json",
    )
    suite = "import adapter, refimpl\ntest_it = refimpl.suite(adapter, only='lm.exact-*', baseline='b.json')"
    (tmp_path / "test_it.py").write_text(suite)
    assert run_module("pytest", "-n", "2").returncode == 0
    adapter(WEIGHTED_HAT, "del out['se']")
    assert (
        "The baseline judged lm.exact-se, but it is now unsupported" in run_module("pytest").stdout
    )


def test_another_file_is_never_overwritten(adapter, cli, tmp_path):
    adapter()
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    result = cli("check", "adapter.py", "--write-baseline", "notes.json")
    assert (result.returncode, "not a refimpl baseline" in result.stderr) == (2, True)
    assert (tmp_path / "notes.json").read_text() == '{"mine": 1}'


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    outcome = run(Session(load_target("numpy"), "quick"), select(only=["lm.exact-coef"]))
    path = tmp_path_factory.mktemp("stored") / "b.json"
    Baseline.of(outcome.session, outcome.results, outcome.findings, None).write(path, "numpy")
    return path


def places(node):
    for key in (
        range(len(node))
        if isinstance(node, list)
        else list(node)[:12]
        if isinstance(node, dict)
        else ()
    ):
        yield node, key
        yield from places(node[key])


@given(st.data(), st.sampled_from([None, "x", -1, 1.5, [], {}, [[1, "a"]], True]))
def test_a_damaged_baseline_is_read_or_refused_with_a_message(stored, data, junk):
    content = json.loads(stored.read_text())
    node, key = data.draw(st.sampled_from(list(places(content))))
    node[key] = junk
    damaged = stored.with_name("damaged.json")
    damaged.write_text(json.dumps(content))
    try:
        outcome = Baseline.read(damaged)
    except UsageError as error:
        outcome = str(error)
    assert isinstance(outcome, Baseline) or "damaged.json" in outcome
