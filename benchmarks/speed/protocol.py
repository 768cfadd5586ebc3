"""What another process adds to a small fit.

The same adapter is called in this process, isolated, and over the protocol. The overhead covers both
ends: encoding, the pipes, waking the other process, and decoding. It must stay under 1 ms.
"""

import statistics
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import duration, seconds

from refimpl.models.lm.spec import LinearProblem
from refimpl.targets.command import CommandTarget
from refimpl.targets.opening import open_target

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
ADAPTER = str(EXAMPLES / "householder.py")
LIMIT = 1e-3
TURNS, CALLS = 20, 50


def median_times(targets, problem):
    """In turns, so that all meet the same machine."""
    times = {label: [] for label in targets}
    for _ in range(TURNS):
        for label, target in targets.items():
            assert "coef" in target.ask(problem).values
            times[label] += [seconds(lambda t=target: t.ask(problem)) for _ in range(CALLS)]
    return {label: statistics.median(each) for label, each in times.items()}


def main():
    rng = np.random.default_rng(0)
    worst = 0.0
    print("\n| lm | route | median call | overhead |\n|---|---|---|---|")
    with (
        threadpool_limits(1),
        open_target(ADAPTER, isolate=False) as here,
        open_target(ADAPTER) as isolated,
        CommandTarget([sys.executable, str(EXAMPLES / "serve.py"), ADAPTER]) as served,
    ):
        targets = {"in process": here, "isolated": isolated, "protocol": served}
        for n, p in ((10, 2), (30, 4)):
            problem = LinearProblem(rng.normal(size=(n, p)), rng.normal(size=n))
            times = median_times(targets, problem)
            for label, time in times.items():
                overhead = time - times["in process"]
                worst = max(worst, overhead)
                shown = duration(overhead) if overhead else ""
                print(f"| {n} x {p} | {label} | {duration(time)} | {shown} |", flush=True)
    if worst >= LIMIT:
        sys.exit(f"An overhead of {duration(worst)} is over the limit of {duration(LIMIT)}.")
