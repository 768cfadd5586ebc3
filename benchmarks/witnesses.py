"""Finds a fault that trips each check: `uv run python benchmarks/witnesses.py`.

It keeps the pairs in tests/libraries/witnesses.json that still hold, and searches for the others.
It also notes in finders.json where each planted fault is found, which the tests then try first.
With `--new` it looks only at the checks and faults that have no entry yet.
"""

import json
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from refimpl.judge.catalog import catalog

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.libraries import witnesses
from tests.libraries.catalog import FAULTY

FEW = 4  # a fault that trips a check this early is cheap to test, and outlasts new examples
session_with = cache(witnesses.session_with)


def trips(witness, check):
    return witnesses.trips(session_with(witness, check.model), check)


def witness_of(check, known):
    candidates = witnesses.candidates(check)
    if known in candidates and trips(known, check):
        return known
    for attempt in (replace(check, max_examples=min(FEW, check.max_examples or FEW)), check):
        for candidate in candidates:
            if trips(candidate, attempt):
                return candidate
    return None


def save(found, path=witnesses.PATH):
    lines = (f"{json.dumps(key)}: {json.dumps(found[key])}" for key in sorted(found))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def note_finders():
    known = json.loads(witnesses.FINDERS.read_text())
    kept = known if "--new" in sys.argv else {}
    found = {name: kept.get(name) or witnesses.finder_of(name, known.get(name)) for name in FAULTY}
    print(*(f"{name}: NO CHECK FINDS IT" for name in found if not found[name]), sep="\n")
    save(found, witnesses.FINDERS)


def main():
    found = {id: witness for id, witness in witnesses.stored().items() if id in catalog()}
    for id, check in catalog().items():
        if id in found and "--new" in sys.argv:
            continue
        known = found.pop(id, None)
        if witness := witness_of(check, known):
            found[id] = witness
        if witness != known or not witness:
            print(f"{id}: {witness or 'NO FAULT TRIPS IT'}", flush=True)
            save(found)
    save(found)
    note_finders()
    sys.exit(len(found) < len(catalog()))


if __name__ == "__main__":
    main()
