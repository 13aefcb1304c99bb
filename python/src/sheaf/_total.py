"""Sums, dot products and norms with no rounding until the end."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InvalidArgumentError, UnsupportedError
from ._types import Array

_WORDS = _core.TOTAL_WORDS


def _as_float(words: bytes) -> float:
    return memoryview(_core.round_to_float64(words)).cast("d")[0]


class Total:
    """An exact sum. It adds to other totals, and `float()` or `complex()` rounds it once.

    `Total()` is empty, and `Total(words)` is the total with those words, or with the sum of many
    totals' words.
    """

    __slots__ = ("_parts",)

    def __init__(self, words: ArrayLike | None = None) -> None:
        given = np.zeros(_WORDS, np.int64) if words is None else np.asarray(words)
        if given.dtype != np.int64 or given.shape not in ((_WORDS,), (2 * _WORDS,)):
            raise InvalidArgumentError(
                f"words is {given.dtype} of shape {given.shape}; it must be {_WORDS} int64, or "
                "twice as many for a complex total"
            )
        self._parts = [_core.carried(part.tobytes()) for part in given.reshape(-1, _WORDS)]

    @property
    def words(self) -> NDArray[np.int64]:
        """A copy, for an integer sum across ranks."""
        return np.frombuffer(bytearray().join(self._parts), np.int64)

    def __add__(self, other: "Total") -> "Total":
        if not isinstance(other, Total):
            return NotImplemented
        longer, shorter = sorted((self.words, other.words), key=len, reverse=True)
        longer[: len(shorter)] += shorter
        return Total(longer)

    def __radd__(self, other: int) -> "Total":
        """For the 0 that the built-in `sum` starts from."""
        return self if type(other) is int and other == 0 else NotImplemented

    def __float__(self) -> float:
        return _as_float(self._real())

    def __complex__(self) -> complex:
        return complex(*map(_as_float, self._parts))

    def float32(self) -> np.float32:
        """Rounded once, which `np.float32(float(total))` would not be."""
        return np.frombuffer(_core.round_to_float32(self._real()), np.float32).flat[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Total, (self.words.tolist(),)

    def __repr__(self) -> str:
        return f"<sheaf.Total of about {float(self) if len(self._parts) == 1 else complex(self)}>"

    def _real(self) -> bytes:
        if len(self._parts) != 1:
            raise UnsupportedError("the total is complex; round it with complex()")
        return self._parts[0]


def total(x: Array, y: Array | None = None) -> Total:
    """The exact sum of a float or complex array, or with `y`, of the float64 products x * y.

    The arrays may have any strides, if they have the same. On a GPU, this waits for the result.
    """
    return Total(np.frombuffer(_core.total_words(x, y), np.int64))
