"""The types of the calls' arguments, for type checkers."""

from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

# An array of any framework that has DLPack, or an object with the buffer protocol.
Array: TypeAlias = Any

# What gives results that are NumPy arrays.
NumPyLike: TypeAlias = NDArray[Any] | bytes | bytearray | memoryview


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=SupportsDLPack)
ArrayT_co = TypeVar("ArrayT_co", covariant=True)


class FrameworkArray(Protocol[ArrayT_co]):
    """An array of PyTorch, JAX or CuPy, with no import of those.

    `ravel` gives the type of a new array of the framework, which for a Parameter is Tensor.
    """

    def __dlpack__(self) -> Any: ...
    def ravel(self) -> ArrayT_co: ...


# The default keeps a bare `Quantized` valid under strict checking. Python has it from 3.13 on.
if TYPE_CHECKING:
    import typing_extensions

    PartT_co = typing_extensions.TypeVar("PartT_co", covariant=True, default=Any)
else:
    PartT_co = TypeVar("PartT_co", covariant=True)


class TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


class TorchRedOpType(Protocol):
    @property
    def name(self) -> str: ...


class TorchReduceOp(Protocol):
    @property
    def RedOpType(self) -> Any: ...


DType: TypeAlias = np.dtype[Any] | type | TorchDType

Op: TypeAlias = Literal[
    "sum", "prod", "min", "max", "avg", "land", "lor", "lxor", "band", "bor", "bxor"
]
PlainFormat: TypeAlias = Literal["float32", "bfloat16", "float16", "float8_e4m3", "float8_e5m2"]
BlockFormat: TypeAlias = Literal["mxfp8_e4m3", "mxfp8_e5m2", "mxfp4", "mxint8"]
Format: TypeAlias = PlainFormat | BlockFormat
Order: TypeAlias = Literal["left_to_right", "tree"]
ScaleRule: TypeAlias = Literal["round_up", "floor"]
Matrix: TypeAlias = Literal["isal_cauchy", "isal_rs", "backblaze", "jerasure"]
