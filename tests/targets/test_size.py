"""A sound library is never accused because a problem is large."""

import shutil
import sys

import numpy as np
import pytest

from refimpl.spec.errors import UsageError
from refimpl.spec.model import MODELS
from refimpl.targets import command, remote
from refimpl.targets.opening import open_target
from refimpl.targets.remote import Timeouts
from refimpl.targets.target import TOO_LARGE, column_major
from tests import ROOT


def problem(rows):
    return MODELS["lm"].problem(X=np.ones((rows, 2), order="F"), y=np.ones(rows))


@pytest.fixture
def library(tmp_path):
    def write(trouble, traits=""):
        (path := tmp_path / "sized.py").write_text(
            f"import ctypes, os, sys, time\nimport numpy as np\n{traits}\n"
            f"def lm(X, y):\n    if len(y) in (20_000, 100_000): {trouble}\n"
            "    return {'fitted': y}\n"
        )
        return str(path)

    return write


@pytest.mark.parametrize(
    "trouble",
    [
        "time.sleep(600)",
        "raise MemoryError",
        "raise RuntimeError('cannot allocate vector of size 74.5 Gb')",
        "os.kill(os.getpid(), 9)",
        "os.write(2, b'what():  std::bad_alloc'); os.abort()",
    ],
)
def test_exhaustion_is_one_refusal_that_costs_no_restart(library, monkeypatch, trouble):
    monkeypatch.setattr(remote, "MAX_RESTARTS", 0)
    with open_target(library(trouble), timeouts=Timeouts(2)) as target:
        assert target.ask(problem(100_000)) == TOO_LARGE
        assert target.ask(problem(50_000)) == TOO_LARGE  # it would have answered
        assert target.ask(problem(49_999)).values
        assert target.ask(problem(20_000)) != TOO_LARGE


@pytest.mark.parametrize(
    "trouble", ["os.write(2, b'out of memory'); ctypes.string_at(0)", "os.abort()"]
)
def test_a_crash_is_a_crash_at_any_size(library, trouble):
    with open_target(library(trouble)) as target:
        assert target.ask(problem(100_000)).fatal


@pytest.mark.skipif(sys.platform != "linux", reason="the guard is Linux's")
def test_most_of_the_memory_cannot_be_taken_but_can_be_reserved(library):
    most = "int(0.6 * os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE'))"
    with open_target(library(f"np.empty({most}, 'u1')")) as target:  # never touched
        assert target.ask(problem(100_000)) == TOO_LARGE
    reserve = f"mmap.mmap(-1, {most}, mmap.MAP_PRIVATE, prot=0)"
    with open_target(library(reserve, "import mmap")) as target:
        assert target.ask(problem(100_000)).values


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize("trouble", ["y.map(() => y.slice())", "Math.max(...y, ...y, ...y)"])
def test_node_may_run_out_of_heap_or_stack(tmp_path, trouble):
    (script := tmp_path / "hungry.js").write_text(
        f"require({str(ROOT / 'examples/node/serve.js')!r})"
        f".serve({{models: {{lm: []}}}}, {{lm: ({{y}}) => ({{rss: {trouble}}})}})"
    )
    with open_target(command=f"node --max-old-space-size=64 {script}") as target:
        assert target.ask(problem(100_000)) == TOO_LARGE


@pytest.mark.parametrize("as_program", [False, True])
def test_max_rows_declines_longer_problems(library, monkeypatch, as_program):
    monkeypatch.setattr(command, "_SPARE_BYTES", 1000)  # the reply is longer, and is no flood
    path = library("pass", "max_rows = 5000")
    program = f"{sys.executable} {ROOT / 'examples/serve.py'} {path}"
    with open_target(command=program) if as_program else open_target(path) as target:
        assert target.ask(problem(5000)).values
        assert target.ask(problem(5001)).unsupported


def test_max_rows_is_a_whole_number(library):
    with pytest.raises(UsageError, match="max_rows must be a whole number from 1"):
        open_target(library("pass", "max_rows = 0"), isolate=False)


def test_one_changed_bit_of_a_large_input_is_seen(library):
    with open_target(library("X[-1, 0] += 2.0**-52")) as target:
        assert target.ask(problem(100_000), column_major).changed_inputs == ("X",)
        assert target.ask(problem(100_001), column_major).changed_inputs == ()
