"""Refuses data that are too small for a processor which flushes subnormal numbers to zero.

Loading a library built with `-Ofast` or `-ffast-math` can turn that mode on for the whole thread.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.spec.errors import InputError

# Above this, a value's last bit is a normal double, with room for the limbs that hold it.
_SMALLEST_SAFE = 1e-250


def flushes_to_zero() -> bool:
    return sys.float_info.min / 2 == 0


def require_no_flushing(label: str, values: NDArray[Any]) -> None:
    if values.dtype.kind != "f" or values.itemsize > 8 or not flushes_to_zero():
        return
    smallest = np.array(max(_SMALLEST_SAFE, float(np.finfo(values.dtype).tiny)), values.dtype)
    # By their bits, because a subnormal number now compares equal to zero.
    bits = f"u{values.itemsize}"
    sizes = np.abs(values).view(bits)
    if ((sizes > 0) & (sizes < np.abs(smallest).view(bits))).any():
        raise InputError(
            f"{label} holds a value below {smallest:.2g} in size, and this process flushes "
            "subnormal numbers to zero, as it does after loading a library built with -Ofast or "
            "-ffast-math; rescale the data, or fit them in a process without that library"
        )
