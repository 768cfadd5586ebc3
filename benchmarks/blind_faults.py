"""Judges faults that models wrote without sight of the checks.

`uv run python benchmarks/blind_faults.py ROUND [FAULT ...]` prints each one that a default run misses.
"""

import argparse
import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from refimpl.gate.selection import select
from refimpl.judge.session import Session
from refimpl.targets.loading import load_target
from tests.libraries.witnesses import first_failure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("round", choices="123")
    parser.add_argument("faults", nargs="*")
    options = parser.parse_args()
    library = runpy.run_path(Path(__file__).parent / f"blind/round{options.round}/library.py")
    names, caught = options.faults or list(library["FAULTS"]), 0
    for name in names:
        model, description = library["FAULTS"][name]
        session = Session(load_target(library["build"](name)))
        failure = first_failure(session, select([model]), strict=False)
        caught += failure is not None
        found = failure and f"{failure.check.id}, {failure.problem.n_rows} rows"
        print(f"{name}: {found or f'MISSED. {description}'}", flush=True)
    print(f"{caught} of {len(names)} fail a default run")


if __name__ == "__main__":
    main()
