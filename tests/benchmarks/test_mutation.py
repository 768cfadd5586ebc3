"""A seeded part of the mutation campaign, and the comparison that says what changes a result."""

import json
import runpy
import subprocess
import sys

import pytest

from tests import ROOT
from tests.libraries.catalog import FAULTY, SOUND

BENCHMARKS = ROOT / "benchmarks"


def test_the_comparison_tells_a_fault_from_other_rounding():
    cases = runpy.run_path(str(BENCHMARKS / "differential.py"))["cases"](
        "lm", SOUND["pivoted-qr"].lm
    )
    assert not any(case.changed_by(SOUND["householder-qr"].lm) for case in cases)
    assert cases[0].changed_by(FAULTY["hc3-is-hc0"].lm) == ["se_hc3"]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "sample"), [("lm", 30), ("glm", 10)])
def test_a_sample_of_mutants_is_killed(model, sample, tmp_path):
    pytest.importorskip("cosmic_ray")
    # Formulas only: in other lines a mutant may change what no library is held to.
    formulas = {"lm": r"BinaryOperator_(Mul|Div|Pow)_", "glm": r"families.*Operator_(Add|Sub)_"}
    command = [sys.executable, BENCHMARKS / "mutation.py", model, "--only", formulas[model]]
    command += ["--sample", str(sample), "--journal", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    (journal,) = tmp_path.glob("*-verdicts-*")
    verdicts = [json.loads(line)[1]["verdict"] for line in journal.read_text().splitlines()]
    assert verdicts.count("killed") >= sample / 3
