"""A change of coordinates that makes columns orthonormal, however nearly dependent they are."""

import numpy as np
from flint import arb

from refimpl.exact.arithmetic import Number, congruent, each, matrix_product, precision
from refimpl.exact.gram import Rationals
from refimpl.spec.errors import NotCertified

BITS = 1344
_SHIFT = 2.0**-50  # times the square of the size, it keeps a matrix definite through rounding
_MILD = 100  # a factor whose inverse has no larger entry has lost few digits
_BITS_PER_ROUND = 16  # a round takes more than this off the condition number of the matrix


def orthonormaliser(gram: Rationals) -> Number:
    """An exact triangle T for which T' gram T is the identity to about ten digits.

    It is Cholesky's factor in doubles, repeated on what each round leaves. Nothing that is proved
    depends on its accuracy.
    """
    size, identity = len(gram), np.eye(len(gram))
    with precision(BITS), np.errstate(all="ignore"):
        left, triangle = each(arb, gram), None
        for _ in range(BITS // _BITS_PER_ROUND):
            units = each(lambda square: abs(square.mid()).rsqrt(), left.diagonal())
            scaled = (units[:, None] * left * units).astype(np.float64)
            try:
                factor = np.linalg.cholesky(scaled + size * size * _SHIFT * identity)
            except np.linalg.LinAlgError:
                break
            inverse = np.triu(np.linalg.inv(factor.T))
            step = units[:, None] * inverse
            triangle = each(arb.mid, step if triangle is None else matrix_product(triangle, step))
            if np.abs(inverse).max(initial=0) < _MILD:
                return triangle
            left = congruent(gram, triangle)
    raise NotCertified("the columns are too nearly dependent to search for this fit")
