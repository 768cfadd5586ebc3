"""`refimpl compare`, as a user runs it."""

import pytest

from tests import ROOT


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


@pytest.mark.slow
def test_compare_explains_a_glms_difference_from_r(cli):
    data = ROOT / "golden/data/possum.csv"
    result = cli(
        "compare", "statsmodels", data, "total_l ~ tail_l", "--family", "gamma", "--link", "log"
    )
    assert "A convention, not a bug: tests use the normal distribution" in result.stdout
