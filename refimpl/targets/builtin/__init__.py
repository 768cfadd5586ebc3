"""Adapters for well-known libraries. Each module is an ordinary target."""

import re
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from refimpl.spec.problem import Array

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def offered(choices: Mapping[_Key, _Value], key: _Key) -> _Value:
    if key not in choices:
        raise NotImplementedError(f"{key} is not offered")
    return choices[key]


def is_before(version: str, *release: int) -> bool:
    return tuple(map(int, re.findall(r"\d+", version))) < release


def can_cluster(cluster: Array | None, df_residual: float) -> bool:
    """Whether clustered errors exist. To ask for them where they do not would lose the whole fit."""
    return cluster is not None and len(np.unique(cluster)) > 1 and df_residual > 0


def require_columns(X: Array, intercept: bool = False) -> None:
    if not X.shape[1] + intercept:
        raise NotImplementedError("a model without columns is not offered")


def require_binary(y: Array) -> None:
    """Proportions are unsupported; a response out of range is the library's to refuse."""
    if ((y > 0) & (y < 1)).any():
        raise NotImplementedError("proportions are not offered")
