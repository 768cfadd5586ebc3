"""A second oracle for the multivariate normal density: textbook formulas in fractions."""

from fractions import Fraction

from tests.models.naive import dot, double, fraction, invert, mp, real


def determinant(matrix):
    """By cofactors of the first row."""
    if not matrix:
        return Fraction(1)
    minors = ([row[:j] + row[j + 1 :] for row in matrix[1:]] for j in range(len(matrix)))
    return sum((-1) ** j * matrix[0][j] * determinant(m) for j, m in enumerate(minors))


def dmvnorm(y, mean, sigma):
    sigma = [[Fraction(v) for v in row] for row in sigma]
    inverse = invert(sigma)
    constant = mp.log((2 * mp.pi) ** len(mean) * real(determinant(sigma)))
    logs = []
    for row in y:
        d = [Fraction(a) - Fraction(b) for a, b in zip(row, mean, strict=True)]
        logs.append(-(constant + real(dot(d, [dot(r, d) for r in inverse]))) / 2)
    return {
        "log_density": [double(fraction(v)) for v in logs],
        "density": [double(fraction(mp.exp(v))) if v > -1000 else 0.0 for v in logs],
    }
