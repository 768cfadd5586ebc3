"""Settings and fixtures for the project's own tests."""

import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("repeatable")


@pytest.fixture
def run_module(tmp_path):
    """Run `python -m ...` as a user would, in an empty folder outside the checkout."""

    def run(*arguments, **options):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=600,
            **options,
        )

    return run


@pytest.fixture
def cli(run_module):
    def run(*arguments, **options):
        result = run_module("refimpl", *arguments, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
