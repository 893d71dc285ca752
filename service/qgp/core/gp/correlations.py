"""The stationary correlation functions, of a scaled distance s (Rasmussen and Williams, section 4.2).

    matern12: exp(−s)          matern52: (1 + s + s²/3) exp(−s)
    matern32: (1 + s) exp(−s)  squared_exponential: exp(−s²/6), which is as curved at 0 as matern52

They are the costliest step of a fit, so they work in place: each overwrites the squares s² that it is given.
"""

import numpy as np

from qgp.core.config import Correlation
from qgp.core.data import Floats

SQUARES_PER_LENGTH: dict[Correlation, float] = {
    "squared_exponential": 3,
    "matern12": 1,
    "matern32": 3,
    "matern52": 5,
}
"""s² at a distance of one of the textbook's length scales."""

# Beyond this s² a correlation is 0 in single precision, and subnormal numbers would slow every product.
_SINGLE_FARTHEST = 400


def in_precision(squares: Floats, dtype: type[np.floating]) -> Floats:
    """Single precision makes a correlation several times as fast."""
    if dtype is np.float64:
        return squares
    single = squares.astype(dtype)
    return single.clip(0, _SINGLE_FARTHEST, out=single)


def correlation(name: Correlation, squares: Floats) -> Floats:
    if name == "squared_exponential":
        squares *= -1 / 6
        return np.exp(squares, out=squares)
    s = distances(squares)
    if name == "matern12":
        return np.exp(np.negative(s, out=s), out=s)
    value = matern52_polynomial(s) if name == "matern52" else s + 1
    value *= np.exp(np.negative(s, out=s), out=s)
    return value


def correlation_and_slope(name: Correlation, squares: Floats) -> tuple[Floats, Floats]:
    """`correlation`, and −2 times its derivative in s². For matern12, s must not be 0."""
    if name == "squared_exponential":
        value = correlation(name, squares)
        return value, value * (1 / 3)
    s = distances(squares)
    decay = np.negative(s)
    np.exp(decay, out=decay)
    if name == "matern12":
        return decay, np.divide(decay, s, out=s)
    matern32 = s + 1
    matern32 *= decay
    if name == "matern32":
        return matern32, decay
    value = np.square(s, out=s)
    value *= decay
    value *= 1 / 3
    value += matern32
    return value, np.multiply(matern32, 1 / 3, out=matern32)


def matern52_polynomial(s: Floats) -> Floats:
    """1 + s + s²/3, in a new array."""
    polynomial = s * (1 / 3)
    polynomial += 1
    polynomial *= s
    polynomial += 1
    return polynomial


def distances(squares: Floats) -> Floats:
    """Roots, in place. Squares from a matrix product can be just below 0."""
    return np.sqrt(np.abs(squares, out=squares), out=squares)
