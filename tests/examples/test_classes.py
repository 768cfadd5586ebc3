"""What every model gets follows its declaration, and not the habits of regression."""

import json
from pathlib import Path

from tests import QUICK

OWN = "--properties", Path(__file__).with_name("classes.py")
ADAPTER = """
import numpy as np

def classes(y, X, scale=1.0):
    X = {}
    if not ((X >= 0) & (X <= 1)).all():
        raise ValueError("X must hold proportions")
    return {{"totals": scale * (np.arange(y.max() + 1)[:, None] == y) @ X}}
"""


def statuses(result):
    assert result.stdout, result.stderr
    return {each["id"]: each["status"] for each in json.loads(result.stdout)["checks"]}


def test_a_sound_library_and_the_reference_pass_every_check(cli, tmp_path):
    (tmp_path / "adapter.py").write_text(ADAPTER.format("X"))
    for target in ("adapter.py", "reference"):
        found = statuses(cli("check", target, *OWN, *QUICK, "--model", "classes", "--json", "-"))
        assert set(found.values()) == {"pass"}
    assert cli("doctor", "adapter.py", *OWN).returncode == 0


def test_nan_goes_into_the_predictors_and_a_baseline_holds_the_finding(cli, tmp_path):
    (tmp_path / "adapter.py").write_text(ADAPTER.format("np.nan_to_num(X, nan=0.5)"))
    command = "check", "adapter.py", *OWN, *QUICK, "--json", "-"
    found = statuses(cli(*command, "--write-baseline", "known.json"))
    assert {id for id in found if found[id] != "pass"} == {"classes.nan-in-x-is-not-fitted"}
    assert cli(*command, "--baseline", "known.json").returncode == 0
    assert "--properties" in cli("replay", ".refimpl/classes.nan-in-x-is-not-fitted.json").stderr
