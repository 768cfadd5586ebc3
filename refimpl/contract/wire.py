"""Numbers and problems as JSON: NA is null, and NaN and the infinities are strings."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from refimpl.contract.problem import FACTORS, PROBLEMS, Array, Problem


def encode(value: Any) -> Any:
    """Make arrays and floats, however nested, fit for strict JSON.

    >>> encode({"se": np.array([0.5, np.nan, -np.inf])})
    {'se': [0.5, 'NaN', '-Inf']}
    """
    if isinstance(value, np.ndarray | np.generic):
        plain = value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all())
        return value.tolist() if plain else encode(value.tolist())
    if isinstance(value, Mapping):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    return value


def decode(value: Any) -> Array:
    return np.array(value, dtype=np.float64)


def encode_problem(problem: Problem) -> dict[str, Any]:
    return dict(encode(vars(problem)))


def decode_problem(model: str, args: Mapping[str, Any]) -> Problem:
    arrays = {name: decode(value) for name, value in args.items() if isinstance(value, list)}
    codes = {name: arrays[name].astype(np.int64) for name in arrays.keys() & FACTORS}
    return PROBLEMS[model](**{**args, **arrays, **codes})
