"""The quartiles of more numbers than memory holds, by radix selection over a temporary file."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from refimpl.exact.columns import Doubles

Keys = NDArray[np.uint64]

IN_MEMORY = 1 << 21  # numbers
_DIGIT_BITS = 16
_SIGN = np.uint64(1 << 63)


def quartiles(blocks: Iterable[Doubles]) -> list[float]:
    """What `np.quantile` gives at 0, 1/4, 1/2, 3/4 and 1.

    >>> quartiles([np.array([4.0, -1.0]), np.array([2.0])])
    [-1.0, 0.5, 2.0, 3.0, 4.0]
    """
    with SpooledTemporaryFile(8 * IN_MEMORY) as file:
        for block in blocks:
            # Integers that sort as the doubles do.
            bits = np.ascontiguousarray(block).view(np.uint64)
            file.write(np.where(bits >= _SIGN, ~bits, bits | _SIGN).tobytes())
        n = file.tell() // 8
        places = [divmod((n - 1) * k, 4) for k in range(5)]
        ranks = [rank for low, _ in places for rank in (low, min(low + 1, n - 1))]
        found = _select(partial(_read, file), n, set(ranks), 64)
    keys = np.array([found[rank] for rank in ranks], np.uint64)
    pairs = np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(np.float64).reshape(5, 2)
    return [float(np.quantile(pair, k / 4)) for pair, (_, k) in zip(pairs, places, strict=True)]


def _read(file: IO[bytes]) -> Iterator[Keys]:
    file.seek(0)
    while block := file.read(IN_MEMORY * 8):
        yield np.frombuffer(block, np.uint64)


def _select(
    read: Callable[[], Iterator[Keys]], n: int, ranks: set[int], bits: int
) -> dict[int, int]:
    """The keys of some ranks, among n that differ only in their lowest `bits`."""
    if bits == 0:
        return dict.fromkeys(ranks, next(int(keys[0]) for keys in read() if len(keys)))
    if n <= IN_MEMORY:
        ordered = np.sort(np.concatenate(list(read())))
        return {rank: int(ordered[rank]) for rank in ranks}
    shift, size = bits - _DIGIT_BITS, 1 << _DIGIT_BITS

    def digits(keys: Keys) -> NDArray[np.uint16]:
        return (keys >> np.uint64(shift)).astype(np.uint16)

    def with_digit(digit: int) -> Iterator[Keys]:
        return (keys[digits(keys) == digit] for keys in read())

    counts = sum(
        (np.bincount(digits(keys), minlength=size) for keys in read()), np.zeros(size, int)
    )
    ends = np.cumsum(counts)
    found: dict[int, int] = {}
    for digit in set(ends.searchsorted(list(ranks), "right").tolist()):
        count, first = int(counts[digit]), int(ends[digit] - counts[digit])
        within = {rank - first for rank in ranks if 0 <= rank - first < count}
        selected = _select(partial(with_digit, digit), count, within, shift)
        found |= {first + rank: key for rank, key in selected.items()}
    return found
