"""Data that comes in pieces: an iterable of batches, or the partitions of a Dask data frame."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import narwhals as nw
import numpy as np
from narwhals import dependencies

from refimpl.data.formula.evaluation import blaming
from refimpl.data.formula.frame import Frame
from refimpl.data.formula.values import numbered, rows_named
from refimpl.spec.errors import InputError

T = TypeVar("T")
_FAN_IN = 8
_PARTITIONS_AT_ONCE = 16  # whose results the client holds
# What str() makes of a number, a fraction, a logical, a date or a time.
_PRINTED = (
    r"(-?(0|[1-9]\d*)(\.\d+|/\d+)?([eE][+-]?\d+)?|-?(inf|Infinity)|NaN|True|False"
    r"|\d{4}-\d\d-\d\d( [\d:.+-]+)?)"
)


@dataclass(frozen=True)
class BatchPosition:
    """Where a batch stands in the data. A partition does not know how many rows precede it."""

    batch: str | None  # None if the user did not make the batches
    first_row: int | None

    def row_name(self, index: int) -> str:
        if self.first_row is None:
            return f"{numbered(index)} of {self.batch}"
        return numbered(self.first_row + index)


Work = Callable[[Frame, BatchPosition], T]
Names = Collection[str] | None


class Batches:
    """Batches that this process reads one after another."""

    def __init__(
        self, start: Callable[[], Any], repeatable: bool = True, numbered: bool = True
    ) -> None:
        self.start, self.repeatable, self.numbered = start, repeatable, numbered

    def map(self, work: Work[T], columns: Names) -> Iterator[T]:
        """One pass, in order. `work` reads only `columns`, if they are given."""
        batches, first_row, number = self.start(), 0, 0
        if not _holds_batches(batches):
            kind = type(batches).__name__
            raise InputError(f"a function given as data must return batches, not {kind}")
        for number, batch in enumerate(batches, 1):
            place = BatchPosition(f"batch {number}" if self.numbered else None, first_row)
            n_rows, result = _apply(work, place, batch)
            first_row += n_rows
            yield result
        if not number:
            yield work(Frame({}), BatchPosition(None, 0))

    def reduce(self, work: Work[T], columns: Names, join: Callable[[T, T], T]) -> T:
        """One pass. `join` is associative, and changes neither argument."""
        return reduce(join, self.map(work, columns))


class Partitions(Batches):
    """A Dask data frame. Tasks have no side effects, so a lost one is simply run again."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.repeatable = frame, True
        self.names = {str(key): key for key in frame.columns}

    def refuse_stringified(self, names: Collection[str]) -> None:
        """Dask turns a column of objects into strings, which would be fitted as a factor."""
        frame = self._frame
        keys = [self.names[name] for name in names]
        # Dask's conversion gives "string". pandas' own text is "str" or "object".
        suspects = [key for key in keys if str(frame.dtypes[key]) == "string"]
        for rows in (frame.partitions[0], frame):  # Real text seldom costs a whole pass.
            if suspects:
                partial_counts = rows[suspects].map_partitions(_count_printed).compute()
                counts = partial_counts.groupby(level=0).sum()
                suspects = [k for k in suspects if counts[k]["printed"] == counts[k]["all"]]
        for key in suspects:
            if counts[key]["all"]:
                raise InputError(
                    f"column {key!r} is text that spells only numbers, logicals or dates, as when "
                    "Dask has converted a column of objects; make the frame after "
                    "dask.config.set({'dataframe.convert-string': False}), "
                    f"or write factor({key}) if these are categories"
                )

    def map(self, work: Work[T], columns: Names) -> Iterator[T]:
        from dask.base import compute

        tasks = self._tasks(work, columns)
        for start in range(0, len(tasks), _PARTITIONS_AT_ONCE):
            yield from compute(*tasks[start : start + _PARTITIONS_AT_ONCE])  # type: ignore[no-untyped-call]

    def reduce(self, work: Work[T], columns: Names, join: Callable[[T, T], T]) -> T:
        from dask.delayed import delayed

        tasks, joined = self._tasks(work, columns), delayed(partial(reduce, join), name="join")
        while len(tasks) > 1:
            tasks = [joined(tasks[k : k + _FAN_IN]) for k in range(0, len(tasks), _FAN_IN)]
        result: T = tasks[0].compute()
        return result

    def _tasks(self, work: Work[T], columns: Names) -> list[Any]:
        from dask.delayed import delayed

        frame = self._frame
        # A name that is no column may be misspelt, and its message lists them all.
        if columns is not None and set(columns) <= set(frame.columns):
            frame = frame[[name for name in frame.columns if name in columns]]

        def task(number: int, partition: Any) -> T:
            return _apply(work, BatchPosition(f"partition {number}", None), partition)[1]

        return [delayed(task)(*each) for each in enumerate(frame.to_delayed())]


def _count_printed(partition: Any) -> Any:
    counts = {
        key: {"all": int(column.count()), "printed": int(column.str.fullmatch(_PRINTED).sum())}
        for key, column in partition.items()
    }
    return type(partition)(counts)


def _apply(work: Work[T], place: BatchPosition, batch: Any) -> tuple[int, T]:
    with rows_named(place.row_name), blaming(place.batch) if place.batch else nullcontext():
        frame = Frame(batch)
        return frame.n_rows, work(frame, place)


def batches_of(data: Any) -> Batches | None:
    """None for one table."""
    if isinstance(data, Batches):
        return data
    if dependencies.is_dask_dataframe(data):
        return Partitions(data)
    if _holds_batches(data):
        return Batches(partial(iter, data), repeatable=not isinstance(data, Iterator))
    return Batches(data) if callable(data) else None


def _holds_batches(data: Any) -> bool:
    return (
        isinstance(data, Iterable)
        and not isinstance(data, Mapping | str | bytes | np.ndarray)
        and not dependencies.is_pandas_dataframe(data)  # which narwhals might refuse
        and nw.from_native(data, pass_through=True, allow_series=True) is data
    )
