"""A user's own properties."""

import shlex

from tests import QUICK, ROOT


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
    printed = cli(*arguments).stdout
    assert "FAIL  lm.doubling-the-rows" in printed
    replay = printed.split("Replay: refimpl ")[1].splitlines()[0]
    assert cli(*shlex.split(replay)).returncode == 1
