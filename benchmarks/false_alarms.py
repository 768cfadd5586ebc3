"""Judges the sound libraries on many seeds: `uv run python benchmarks/false_alarms.py [SEEDS]`.

Each seed judges one library of each model, and a model's libraries take turns. Golden checks do not
depend on the seed, and are left to the tests. Exits with 1 if any library is accused.
"""

import argparse
import json
import multiprocessing
import sys
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from refimpl.gate.selection import select
from refimpl.gate.workers import usable_cores
from refimpl.judge.session import Session
from refimpl.judge.verdict import Status
from refimpl.targets.loading import load_target
from tests.libraries.catalog import SOUND

BY_MODEL = defaultdict(list)
for library_name, library in SOUND.items():
    for offered in load_target(library).models:
        BY_MODEL[offered].append(library_name)


def judged(task):
    model, seed, profile = task
    name = BY_MODEL[model][seed % len(BY_MODEL[model])]
    session = Session(load_target(SOUND[name]), profile, seed)
    results = [session.run(check) for check in select([model]) if not check.stored]
    worst = max(results, key=lambda result: result.worst_share)
    return {
        "model": model,
        "seed": seed,
        "library": name,
        "counts": sum((result.counts for result in results), Counter()),
        "worst": [worst.worst_share, worst.check.id],
        "findings": {r.check.id: r.status for r in results if r.status.is_finding},
    }


def row(label, records):
    counts = sum((Counter(record["counts"]) for record in records), Counter())
    del counts[Status.UNSUPPORTED]
    unjudged = counts[Status.INCONCLUSIVE]
    accused = sum(count for status, count in counts.items() if Status(status).fails_run(False))
    cells = (
        label,
        len({record["seed"] for record in records}),
        len({record["library"] for record in records}),
        f"{counts.total() - unjudged:,}",
        accused,
        counts[Status.IMPRECISE],
        counts[Status.REFUSED],
        f"{unjudged / counts.total():.1%}",
        f"{max(record['worst'][0] for record in records):.0%}",
    )
    print("|", " | ".join(map(str, cells)), "|")
    return accused


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="?", default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--profile", default="quick")
    parser.add_argument("--model", action="append", choices=BY_MODEL)
    parser.add_argument("--jobs", type=int, default=usable_cores())
    parser.add_argument(
        "--log", type=Path, help="a line for each run; those in it are not repeated"
    )
    options = parser.parse_args()
    models = options.model or list(BY_MODEL)
    kept = options.log.read_text() if options.log and options.log.exists() else ""
    records = [json.loads(line) for line in kept.splitlines()]
    done = {(record["model"], record["seed"]) for record in records}
    tasks = [
        (model, seed, options.profile)
        for seed in range(options.first, options.first + options.seeds)
        for model in models
        if (model, seed) not in done
    ]
    with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
        for record in pool.imap_unordered(judged, tasks):
            records.append(record)
            if options.log:
                with options.log.open("a") as log:
                    print(json.dumps(record), file=log)
            for status, check in {s: c for c, s in reversed(record["findings"].items())}.items():
                print(status, check, record["library"], "seed", record["seed"], flush=True)

    print(
        "| Model | Seeds | Libraries | Judged | Accused | Imprecise | Refused | Inconclusive | Worst |"
    )
    print("|---" * 9 + "|")
    for model in filter({record["model"] for record in records}.__contains__, BY_MODEL):
        row(f"`{model}`", [record for record in records if record["model"] == model])
    sys.exit(row("all", records) > 0)


if __name__ == "__main__":
    main()
