"""Takes what a caller passes as data, and refuses what cannot be fitted."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.contract.errors import InputError


@dataclass(frozen=True)
class Predictor:
    """A column of a model matrix."""

    name: str
    values: NDArray[Any]

    @property
    def may_be_rounded(self) -> bool:
        """Floats and decimals may stand for other numbers; integers and fractions do not."""
        if self.values.dtype != object:
            return self.values.dtype.kind == "f"
        return any(isinstance(value, float | np.floating | Decimal) for value in self.values)


def vector(label: str, values: Any, length: int | None = None, like: str = "y") -> NDArray[Any]:
    array = _array(label, values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{label} must be one-dimensional, but has shape {array.shape}")
    if length is not None and len(array) != length:
        raise InputError(f"{label} has {len(array)} values, but {like} has {length}")
    if len(array) == 0:
        raise InputError(f"{label} is empty; there is nothing to fit")
    return array


def predictors(X: Any, n_rows: int) -> list[Predictor]:
    if hasattr(X, "columns"):
        # Column by column: a data frame turned into one array would round its large integers.
        names = list(getattr(X, "column_names", X.columns))
        return [Predictor(str(name), vector(f"column {name}", X[name], n_rows)) for name in names]
    array = _array("X", X)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(
            f"X must be a matrix with a row per observation, but has shape {array.shape}"
        )
    if len(array) != n_rows:
        raise InputError(f"X has {len(array)} rows, but y has {n_rows} values")
    return [Predictor(f"x{j + 1}", column) for j, column in enumerate(array.T)]


def _array(label: str, values: Any) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise InputError(f"{label} has masked entries; remove those rows first")
    if hasattr(values, "__array__"):
        return np.asarray(values)
    try:
        shaped = np.asarray(values)
    except ValueError:
        raise InputError(f"{label} is ragged: its rows do not all have the same length") from None
    if shaped.ndim == 0:
        raise InputError(
            f"{label} must be an array or a list of numbers, not {type(values).__name__}"
        )
    # As objects, because NumPy would round a large integer that stands beside a float.
    return shaped if shaped.dtype.kind in "ib" else np.array(values, dtype=object)
