"""The problems that a baseline keeps, bit for bit, and which of them fit in its budget."""

import zlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from msgspec import Struct, msgpack

from refimpl.gate.storage import problem_fields
from refimpl.spec.errors import unknown
from refimpl.spec.model import MODELS
from refimpl.spec.problem import Problem

# Compressed bytes for each model.
BUDGET = 500_000
# A longer problem is also tried as this many of its rows, repeated, which take little room.
# It is prime, so that the period meets no block size of the library's.
_PERIOD = 251
_LONG = 8 * _PERIOD


class _Array(Struct, array_like=True, frozen=True):
    dtype: str
    shape: tuple[int, ...]
    data: bytes


class Pin(Struct, array_like=True, frozen=True):
    variant: int
    rows: int  # the stored ones are repeated up to this number
    args: dict[str, _Array | bool | int | float | str]

    @classmethod
    def of(cls, variant: int, problem: Problem, rows: int | None = None) -> Self:
        args = {
            name: _Array(value.dtype.str, value.shape, value.tobytes())
            if isinstance(value, np.ndarray)
            else np.asarray(value).item()
            for name, value in problem_fields(problem)["args"].items()
        }
        return cls(variant, rows or problem.n_rows, args)

    def problem(self, model: str) -> Problem:
        if model not in MODELS:
            raise ValueError(unknown("model", model, MODELS))
        args = {
            name: np.frombuffer(value.data, value.dtype).reshape(value.shape).copy()
            if isinstance(value, _Array)
            else value
            for name, value in self.args.items()
        }
        stored = MODELS[model].problem(**args)
        return stored.take(np.arange(self.rows) % stored.n_rows)

    @property
    def size(self) -> int:
        data = msgpack.encode(self)
        return len(data) if len(data) > BUDGET else len(zlib.compress(data, 1))


def stand_ins(examples: Sequence[tuple[int, Problem]]) -> list[Pin]:
    """A compact problem of the same length for a long one of each power of two."""
    first = max((variant for variant, _ in examples), default=0) + 1
    short = [(p.take(slice(_PERIOD)), p.n_rows) for _, p in examples if p.n_rows > _LONG]
    short.sort(key=lambda pair: -len(pair[0].columns()))
    narrowest = {rows.bit_length(): (p, rows) for p, rows in short if p.is_valid()}
    return [Pin.of(first + k, *each) for k, each in enumerate(narrowest.values())]


def within_budget(
    pins: Sequence[Pin],
    faults: Mapping[int, Iterable[Hashable]],
    traits: Mapping[int, Hashable],
    refitted: Iterable[int],
) -> list[Pin]:
    """The mappings and `refitted`, the first examples of a run, go by variant.

    The smallest example of each fault is kept unless it alone is over the budget. Then, while they
    fit: the smallest of each length, the first ones, the smallest of each kind, and the rest.
    """
    sizes = {pin.variant: pin.size for pin in pins}
    of_fault: dict[Hashable, int] = {}
    of_kind: dict[Hashable, int] = {}
    of_length: dict[int, int] = {}
    by_size = sorted(pins, key=lambda pin: sizes[pin.variant])
    for pin in by_size:
        of_length.setdefault(pin.rows.bit_length(), pin.variant)
        shown = frozenset(faults.get(pin.variant, ()))
        of_kind.setdefault((shown, traits.get(pin.variant), pin.rows.bit_length()), pin.variant)
        for fault in shown:
            of_fault.setdefault(fault, pin.variant)
    kept = {variant for variant in of_fault.values() if sizes[variant] <= BUDGET}
    room = BUDGET - sum(map(sizes.__getitem__, kept))
    varied = *of_length.values(), *sorted(refitted), *of_kind.values()
    # Neither one large problem nor the many kinds may crowd out the small ones.
    for variants, spare in ((varied, room / 2), ([pin.variant for pin in by_size], 0)):
        for variant in variants:
            if variant not in kept and sizes[variant] <= min(room - spare, BUDGET / 10):
                kept.add(variant)
                room -= sizes[variant]
    return [pin for pin in pins if pin.variant in kept]
