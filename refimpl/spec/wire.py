"""Numbers and problems as JSON: NA is null, and NaN and the infinities are strings."""

import json
import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from refimpl.spec.problem import FACTORS, PROBLEMS, Array, Problem

MAX_DEPTH = 20
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
}


def parse(text: str | bytes) -> Any:
    """JSON that is shallow enough to print or walk. Raises ValueError for anything else."""
    too_deep = ValueError(f"it is nested more than {MAX_DEPTH} deep, which is the limit")
    try:
        content = json.loads(text)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [[content]]
    for _ in range(MAX_DEPTH + 1):
        parts = (each.values() if type(each) is dict else each for each in level)
        level = [item for part in parts for item in part if type(item) in (dict, list)]
        if not level:
            return content
    raise too_deep


def typed(fields: Mapping[str, Any], name: str, kind: Any) -> Any:
    """An argument that must be of one JSON type.

    >>> typed({"lag": "3"}, "lag", int)
    Traceback (most recent call last):
    ValueError: lag must be a whole number, not '3'
    """
    value = fields[name]
    if kind is int and type(value) is float and value.is_integer():  # JSON does not tell 3 from 3.0
        value = int(value)
    if type(value) is not kind and (type(value), kind) != (int, float):
        raise ValueError(f"{name} must be {_KINDS[kind]}, not {reprlib.repr(value)}")
    return value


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
    """`weight_type` only where it is set: programs pass these to adapters that may not take it."""
    unset = {"weight_type"} - problem.options().keys()
    return {name: encode(value) for name, value in vars(problem).items() if name not in unset}


def decode_problem(model: str, args: Mapping[str, Any]) -> Problem:
    arrays = {name: decode(value) for name, value in args.items() if isinstance(value, list)}
    codes = {name: arrays[name].astype(np.int64) for name in arrays.keys() & FACTORS}
    return PROBLEMS[model](**{**args, **arrays, **codes})
