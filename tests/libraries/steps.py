"""What the libraries share. Each is cut into small steps, so that a subclass can replace one."""

import copy
from functools import cached_property as step

import numpy as np
from scipy import linalg


def norms(a):
    """The length of each column, without overflow or underflow."""
    size = np.abs(a).max(axis=0, initial=0)
    return size * np.linalg.norm(a / np.where(size > 0, size, 1), axis=0)


def units_of(a):
    lengths = norms(a)
    return np.where(lengths > 0, lengths, 1)


def centred(a, weights=None):
    """Less the mean. Subtracting one of the rows first makes a constant exactly zero."""
    shifted = a - a[0 if weights is None else weights.argmax()]
    return shifted - np.average(shifted, axis=0, weights=weights)


def per(total, df):
    return total / df if df > 0 else total * np.nan


def inverse(triangle):
    identity = np.eye(len(triangle), dtype=triangle.dtype)
    return linalg.solve_triangular(triangle, identity) if len(triangle) else identity


class Library:
    precision = "float64"

    def __init__(self):
        self.memory = {}  # outlives a call; sound libraries leave it empty

    def answer(self, quantities, **arguments):
        """Work on a copy, so that each step is cached for one call only."""
        call = copy.copy(self)
        vars(call).update(arguments)
        with np.errstate(all="ignore"):
            call.validate()
            return {name: getattr(call, name) for name in quantities}

    def array(self, values):
        array = np.array(values, dtype=self.precision)
        if not np.isfinite(array).all():
            raise ValueError("the input holds NaN or infinity")
        return array

    @step
    def y(self):
        return self.array(self.given_y)
