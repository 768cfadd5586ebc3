"""How many digits of each output are correct."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from refimpl.judge import policy
from refimpl.judge.error_model import Standard
from refimpl.judge.trial import Trial
from refimpl.judge.verdict import Status
from refimpl.spec.errors import InputError, NotCertified

ALL_DIGITS = 16.0


def correct_digits(trial: Trial, name: str, standard: Standard) -> np.ndarray:
    """Of each entry, by NIST's log relative error; NaN where there is no one right value.

    A value for each row, or an exact zero, is measured against the largest entry.
    """
    with np.errstate(all="ignore"):
        expected = trial.bounds.expected(name, trial.adapted(standard))
        exact = np.where(np.isfinite(expected.radius), expected.value, np.nan)
        largest = np.nan_to_num(np.abs(exact)).max(initial=0) or 1.0
        per_row = "n" in trial.problem.quantities[name].shape.axes
        scale = np.where((exact == 0) | per_row, largest, np.abs(exact))
        digits = np.nan_to_num(-np.log10(np.abs(trial.answer.values[name] - exact) / scale))
    return np.where(np.isfinite(exact), np.clip(digits, 0, ALL_DIGITS) + 0.0, np.nan)


def fewest_digits(trial: Trial, name: str, standard: Standard) -> float | None:
    digits = correct_digits(trial, name, standard)
    return None if np.isnan(digits).all() else float(np.nanmin(digits))


def _counts(trial: Trial, standard: Standard) -> bool:
    """Whether a wrong number would be held against the target."""
    held = policy.on_wrong_number(trial, standard, is_nan=False) is Status.FAIL
    return held and not trial.bounds.degenerate


def digits_by_example(trials: Iterable[Trial], name: str, standard: Standard) -> list[float]:
    counts = []
    for trial in trials:
        with suppress(InputError, NotCertified), np.errstate(all="ignore"):
            if name in trial.answer.values and _counts(trial, standard):
                counts.append(fewest_digits(trial, name, standard))
    return [count for count in counts if count is not None]
