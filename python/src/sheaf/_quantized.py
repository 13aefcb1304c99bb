"""Arrays in the block formats of OCP Microscaling."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, SupportsIndex, TypeVar, get_args, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InvalidArgumentError, UnsupportedError
from ._names import brief_repr
from ._serialization import ArrayAsBytes
from ._types import (
    Array,
    ArrayT,
    BlockFormat,
    DType,
    FrameworkArray,
    NumPyLike,
    PartT_co,
    PlainFormat,
    ScaleRule,
)

_BLOCK_FORMATS = get_args(BlockFormat)

# A cut at a multiple of this splits no block of any format.
BLOCK_MULTIPLE = math.lcm(*map(_core.block_elements, _BLOCK_FORMATS))

_OutT = TypeVar("_OutT")


def _check_block_format(format: BlockFormat) -> None:
    if isinstance(format, str) and format in _BLOCK_FORMATS:
        return
    raise InvalidArgumentError(
        f"format is {brief_repr(format)}, which is not a block format; it must be one of "
        + ", ".join(_BLOCK_FORMATS)
    )


def _as_shape(shape: Any) -> tuple[int, ...]:
    try:
        is_sequence = type(shape) is tuple or isinstance(shape, Sequence)  # the first is faster
        extents = tuple(map(operator.index, shape if is_sequence else [shape]))
    except TypeError:
        raise UnsupportedError(
            f"shape is {brief_repr(shape)}; it must be a tuple of integers"
        ) from None
    if min(extents, default=0) < 0 or math.prod(extents) >= 2**63:
        raise InvalidArgumentError(f"shape is {extents}, which no array can have")
    return extents


def _shape_in_bytes(part: Array) -> tuple[int, ...] | None:
    """None for anything but an array of bytes. A call checks those parts when it reads them."""
    try:
        return part.shape if part.dtype.itemsize == 1 else None
    except AttributeError:
        return None


@dataclass(frozen=True, eq=False)
class Quantized(Generic[PartT_co]):
    """An array in which each block of elements, in row-major order, shares a scale.

    `data` and `scales` are arrays of any framework, of uint8 or of the format's own dtypes. Both
    are flat, or if the last axis is whole blocks, both may keep the other axes.
    """

    format: BlockFormat
    shape: tuple[int, ...]
    data: PartT_co
    scales: PartT_co

    def __post_init__(self) -> None:
        _check_block_format(self.format)
        object.__setattr__(self, "shape", _as_shape(self.shape))
        data, scales = _shape_in_bytes(self.data), _shape_in_bytes(self.scales)
        if data is not None and scales is not None:
            _core.check_parts(self.format, self.shape, data, scales)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        parts: list[Any] = [self.data, self.scales]
        if operator.index(protocol) <= 2:  # as torch.save writes; later ones need no copy
            parts = [ArrayAsBytes(part) if type(part) is np.ndarray else part for part in parts]
        return type(self), (self.format, self.shape, *parts)

    @overload
    @classmethod
    def empty(
        cls, format: BlockFormat, shape: int | Sequence[int], *, like: NumPyLike | None = None
    ) -> "Quantized[NDArray[np.uint8]]": ...
    @overload
    @classmethod
    def empty(
        cls, format: BlockFormat, shape: int | Sequence[int], *, like: FrameworkArray[ArrayT]
    ) -> "Quantized[ArrayT]": ...
    @overload
    @classmethod
    def empty(
        cls, format: BlockFormat, shape: int | Sequence[int], *, like: Array
    ) -> "Quantized[Any]": ...
    @classmethod
    def empty(
        cls, format: BlockFormat, shape: int | Sequence[int], *, like: Array | None = None
    ) -> "Quantized[Any]":
        """A new one, with the framework and device of `like`, or else NumPy's.

        If the last axis is whole blocks, the data and scales keep the other axes. Otherwise they
        are flat.
        """
        shape = _as_shape(shape)
        _check_block_format(format)
        outer = shape[:-1] if shape and shape[-1] % _core.block_elements(format) == 0 else ()
        sizes = _core.format_bytes(format, math.prod(shape[len(outer) :]))
        data, scales = (_core.empty_bytes(like, (*outer, size)) for size in sizes)
        return cls(format, shape, data, scales)

    @property
    def nbytes(self) -> int:
        return sum(_core.format_bytes(self.format, math.prod(self.shape)))


@overload
def quantize(
    array: Array, format: BlockFormat, *, scale_rule: ScaleRule = "round_up", out: Quantized[_OutT]
) -> Quantized[_OutT]: ...
@overload
def quantize(
    array: NumPyLike, format: BlockFormat, *, scale_rule: ScaleRule = "round_up", out: None = None
) -> Quantized[NDArray[np.uint8]]: ...
@overload
def quantize(
    array: FrameworkArray[ArrayT],
    format: BlockFormat,
    *,
    scale_rule: ScaleRule = "round_up",
    out: None = None,
) -> Quantized[ArrayT]: ...
@overload
def quantize(
    array: Array,
    format: BlockFormat,
    *,
    scale_rule: ScaleRule = "round_up",
    out: Quantized | None = None,
) -> Quantized: ...
def quantize(
    array: Array,
    format: BlockFormat,
    *,
    scale_rule: ScaleRule = "round_up",
    out: Quantized | None = None,
) -> Quantized:
    """Encode a float array in a block format."""
    _check_block_format(format)
    result: Quantized = _core.sum([array], format=format, scale_rule=scale_rule, out=out)
    return result


@overload
def dequantize(
    quantized: Quantized[NumPyLike], format: PlainFormat | DType | None = None, *, out: None = None
) -> NDArray[Any]: ...
@overload
def dequantize(
    quantized: Quantized[FrameworkArray[ArrayT]],
    format: PlainFormat | DType | None = None,
    *,
    out: None = None,
) -> ArrayT: ...
@overload
def dequantize(
    quantized: Quantized, format: PlainFormat | DType | None = None, *, out: None = None
) -> Array: ...
@overload
def dequantize(
    quantized: Quantized, format: PlainFormat | DType | None = None, *, out: _OutT
) -> _OutT: ...
def dequantize(
    quantized: Quantized, format: PlainFormat | DType | None = None, *, out: Array | None = None
) -> Array:
    """Decode to a plain array, of float32 unless `format` or `out` says otherwise."""
    return _core.sum([quantized], format=format, out=out)
