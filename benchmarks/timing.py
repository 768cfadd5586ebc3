"""Times refimpl beside its peer, in turns, so that both meet the same machine."""

import time
import tracemalloc
import warnings

warnings.simplefilter("ignore")  # the peers complain about the hard inputs


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_of_a_burst(work):
    """Short work is repeated, so that it is not timed on the caches that the other side left."""
    times = [seconds(work)]
    while sum(times) < 0.05:
        times.append(seconds(work))
    return min(times)


def compare(label, ours, peer_name, peer, budget=4.0):
    """Print the best time of each, over at least three turns and about `budget` seconds."""
    times, start = [], time.perf_counter()
    while len(times) < 3 or time.perf_counter() - start < budget:
        times.append((best_of_a_burst(ours), best_of_a_burst(peer)))
    mine, theirs = map(min, zip(*times, strict=True))
    print(
        f"| {label} | {duration(mine)} | {peer_name} | {duration(theirs)} | {theirs / mine:.3g}x |",
        flush=True,
    )


def heading(title):
    print(f"\n| {title} | refimpl | peer | peer's time | speed-up |\n|---|---|---|---|---|")


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
