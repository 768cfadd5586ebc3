"""Reads a problem from a file that anyone may have edited, and names the argument at fault."""

import math
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from refimpl.models.glm.families import FAMILIES
from refimpl.models.glm.links import LINKS
from refimpl.models.rlm.psi import DEFAULT_TUNING
from refimpl.models.step.search import DIRECTIONS
from refimpl.spec.errors import unknown
from refimpl.spec.problem import (
    ALTERNATIVES,
    AVERAGED_FAMILIES,
    BINNINGS,
    FACTORS,
    METHODS,
    PROBLEMS,
    SEARCHES,
    WEIGHT_TYPES,
    Problem,
)
from refimpl.spec.wire import decode, decode_problem, typed

_CHOICES: dict[tuple[str, str], Collection[Any]] = {
    ("lm", "weight_type"): WEIGHT_TYPES,
    ("glm", "weight_type"): WEIGHT_TYPES,
    ("calibration", "strategy"): BINNINGS,
    ("glm", "family"): FAMILIES,
    ("glm", "link"): LINKS,
    ("cor", "method"): METHODS,
    ("cor", "alternative"): ALTERNATIVES,
    ("anova", "ss_type"): (1, 2, 3),
    ("rlm", "psi"): DEFAULT_TUNING,
    ("subsets", "method"): SEARCHES,
    ("bma", "family"): AVERAGED_FAMILIES,
    ("step", "direction"): DIRECTIONS,
}
_LEAST = {"odds_ratio": 1, "k": 0, "penalty": 0, "l1_ratio": 0}


def problem_of(content: Mapping[str, Any]) -> Problem:
    """Raises ValueError, or KeyError for a missing field."""
    model, args = typed(content, "model", str), typed(content, "args", dict)
    if model not in PROBLEMS:
        raise ValueError(unknown("model", model, PROBLEMS))
    kinds = {field.name: field.type for field in fields(PROBLEMS[model])}
    for name in [*PROBLEMS[model].required(), *args]:
        if name not in kinds:
            raise ValueError(unknown("argument", name, kinds))
        if kinds[name] in (bool, int, float, str):
            _require_setting(model, name, typed(args, name, kinds[name]))
        elif args[name] is not None:
            _require_numbers(name, typed(args, name, list))
    problem = decode_problem(model, args)
    if not problem.is_well_formed():
        raise ValueError("its arguments are not a valid problem")
    _require_equal_widths(problem)
    return problem


def _require_setting(model: str, name: str, value: Any) -> None:
    if value not in (choices := _CHOICES.get((model, name), [value])):
        raise ValueError(unknown(name, value, map(str, choices)))
    if name in _LEAST and not _LEAST[name] <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and at least {_LEAST[name]}, not {value}")


def _require_numbers(name: str, values: list[Any]) -> None:
    for row in values:
        for entry in row if isinstance(row, list) else [row]:
            if type(entry) not in (int, float):
                raise ValueError(f"{name} holds {reprlib.repr(entry)}, which is not a number")
    if len({len(row) if isinstance(row, list) else None for row in values}) > 1:
        raise ValueError(f"the rows of {name} differ in length")
    array = decode(values)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds a number that is not finite")
    if name in FACTORS and not (np.abs(array).max(initial=0) < 2**53 and (array % 1 == 0).all()):
        raise ValueError(f"{name} must hold integer codes")


def _require_equal_widths(problem: Problem) -> None:
    arrays = problem.arrays()
    for name in arrays.keys() & problem.apart:
        width, shape = arrays.get("X", arrays["y"]).shape[1], arrays[name].shape
        if shape[-1] != width or (name == "sigma" and shape[0] != width):
            raise ValueError(f"{name} has shape {shape}, but the data has {width} columns")
