"""A snapshot of the caller's data, whose columns are read when first used."""

import copy
from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import narwhals as nw
from narwhals import dependencies

from refimpl.data.formula.columns import read_column
from refimpl.data.formula.values import Vector
from refimpl.spec.errors import InputError, unknown


class Frame:
    def __init__(self, data: Any) -> None:
        self._source: Any
        if isinstance(data, Mapping):
            self._source = {key: _snapshot(column) for key, column in data.items()}
            keys, self.n_rows = list(data), _common_length(data)
        else:
            data = _eager(data)
            self._source = _snapshot(data)
            keys = list(data.column_names if dependencies.is_pyarrow_table(data) else data.columns)
            self.n_rows = len(self._source)
        self.names = {str(key): key for key in keys}
        if len(self.names) < len(keys):
            name, count = Counter(map(str, keys)).most_common(1)[0]
            raise InputError(f"the data has {count} columns named {name!r}")
        self._read: dict[str, Vector] = {}

    def __getitem__(self, name: str) -> Vector:
        if name not in self.names:
            raise InputError(unknown("column", name, self.names))
        if name not in self._read:
            self._read[name] = read_column(f"column {name!r}", self._source[self.names[name]])
        return self._read[name]


def _eager(data: Any) -> Any:
    if (
        dependencies.is_pandas_dataframe(data)
        or dependencies.is_polars_dataframe(data)
        or dependencies.is_pyarrow_table(data)
    ):
        return data
    if (arrow := dependencies.get_pyarrow()) and isinstance(data, arrow.RecordBatch):
        return arrow.Table.from_batches([data])
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.to_native()
    hint = "; collect it first" if isinstance(frame, nw.LazyFrame) else ""
    hint += "; only lm takes batches" * isinstance(data, Iterator)
    raise InputError(
        "data must be a pandas, polars or pyarrow table or a dict of columns, "
        f"not {type(data).__name__}{hint}"
    )


def _snapshot(data: Any) -> Any:
    """A copy that later edits do not reach. It shares memory where the library makes that safe."""
    if dependencies.is_pandas_dataframe(data) or dependencies.is_pandas_series(data):
        copies_on_write = int(dependencies.get_pandas().__version__.partition(".")[0]) >= 3
        return data.copy(deep=not copies_on_write)
    if type(data).__module__.startswith("pyarrow"):
        return data
    return data.copy() if hasattr(data, "copy") else copy.copy(data)


def _common_length(columns: Mapping[Any, Any]) -> int:
    lengths = {}
    for name, column in columns.items():
        is_scalar = isinstance(column, str) or getattr(column, "ndim", 1) == 0
        if is_scalar or not isinstance(column, Sized):
            raise InputError(
                f"column {name!r} must be an array or a list, not {type(column).__name__}"
            )
        lengths[len(column)] = name
    if len(lengths) > 1:
        (n, one), (m, other), *_ = lengths.items()
        raise InputError(f"column {one!r} has {n} values, but column {other!r} has {m}")
    return next(iter(lengths), 0)
