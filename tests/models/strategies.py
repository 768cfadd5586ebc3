"""Data of every size and type, on which the reference must agree with the naive oracles."""

import math
from decimal import Decimal
from fractions import Fraction
from random import Random

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from refimpl.spec.model import MODELS
from tests.models.naive import double


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def binades(rng, low, high):
    return math.ldexp(rng.uniform(-1, 1), rng.randint(low, high))


EDGES = [0.0, 1.0, -1.0, 5e-324, -1.5e-323, 2.0**-1022, 2.0**53, 2.0**1023, -1.7976931348623157e308]


# Each draws one value. `unit` is a binary exponent that the whole column shares.
VALUES = {
    "ties": lambda rng, unit: rng.randint(-2, 2),
    "doubles": lambda rng, unit: rng.gauss(0, 1),
    "timestamps": lambda rng, unit: 1.7e9 + rng.uniform(0, 1000),
    "sparse": lambda rng, unit: rng.gauss(0, 1) if rng.random() < 0.1 else 0.0,
    "heavy tails": lambda rng, unit: rng.gauss(0, 1) / rng.gauss(0, 1) ** 5,
    "big integers": lambda rng, unit: 10**30 + rng.randint(-(2**70), 2**70),
    "fractions": lambda rng, unit: Fraction(rng.randint(-20, 20), rng.randint(1, 12)),
    "decimals": lambda rng, unit: Decimal(rng.randint(-9999, 9999)).scaleb(-rng.randint(0, 4)),
    "last bits": lambda rng, unit: 1 + rng.randint(0, 3) * 2.0**-52,
    "any unit": lambda rng, unit: binades(rng, unit, unit),
    "any size": lambda rng, unit: binades(rng, -1074, 1023),
    "edges": lambda rng, unit: rng.choice(EDGES),
}

ORDINARY = ["ties", "doubles", "timestamps", "sparse"]

EXACT_TYPES = ["big integers", "fractions", "decimals"]

UNITS = st.sampled_from([-1070, -1022, -960, -520, -480, 0, 480, 520, 1000, 1023])

RANDOMS = st.integers(0, 2**32).map(Random)


def compact(value):
    """A double if one holds the value: the reference has a separate path for those."""
    return float(value) if double(value) == value else value


@st.composite
def columns(draw, kinds, n):
    value = VALUES[draw(st.sampled_from(kinds))]
    rng, unit = draw(RANDOMS), draw(UNITS | st.integers(-1074, 1023))
    return [value(rng, unit) for _ in range(n)]


def assert_same(fit, expected, given=()):
    quantities = MODELS[fit.model].quantities.values()
    assert expected.keys() == {q.name for q in quantities if q.needs in (None, *given)}
    for name, value in expected.items():
        np.testing.assert_array_equal(getattr(fit, name), value, err_msg=name)
