"""The long fuzzing campaign: `python benchmarks/fuzz.py [--scale 100] [--seed 0] [READER ...]`.

It lists each distinct crash or hang with the shortest input that showed it, and then exits 1.
"""

import argparse
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import hypothesis

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.fuzz.fuzzing import READERS


class Hang(BaseException):
    """Not an Exception, so that no handler in the product takes it for a refusal."""


def interrupt(*_: object) -> None:
    raise Hang


def campaign(name: str, scale: float, seed: int, patience: float) -> int:
    reader, endings, faults, times = READERS[name], Counter[str](), dict[str, str](), [0.0]

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=round(reader.examples * scale),
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(reader.inputs)
    def attempt(given: object) -> None:
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, patience)
        try:
            endings[reader.ending(given)] += 1
        except (Exception, Hang) as error:
            endings["faults"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "refimpl" in Path(frame.filename).parts]
            frame = (ours or frames)[-1]
            place = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            shown = f"{str(error)[:120]!a}\n    {given!a}"
            faults[place] = min(faults.get(place, shown), shown, key=len)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            times.append(time.process_time() - start)

    attempt()
    counts = ", ".join(f"{count} {ending}" for ending, count in sorted(endings.items()))
    print(f"{name}: {counts}; {sum(times):.0f} s of CPU, at most {max(times):.2f} s for one")
    for place, shown in faults.items():
        print(f"  {place}: {shown[:700]}")
    return len(faults)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", help=f"of {', '.join(READERS)}; default all")
    parser.add_argument("--scale", type=float, default=100, help="times the examples in tests/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patience", type=float, default=60, help="CPU seconds that make a hang")
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, interrupt)
    warnings.simplefilter("ignore")
    names = options.readers or READERS
    sys.exit(sum(campaign(n, options.scale, options.seed, options.patience) for n in names) > 0)


if __name__ == "__main__":
    main()
