from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, final, overload

import numpy as np
from numpy.typing import NDArray

from ._quantized import Quantized
from ._types import (
    Array,
    ArrayT,
    BlockFormat,
    DType,
    Format,
    FrameworkArray,
    Matrix,
    NumPyLike,
    Op,
    Order,
    PlainFormat,
    ScaleRule,
    TorchRedOpType,
    TorchReduceOp,
)

_T = TypeVar("_T")
_ScalarT = TypeVar("_ScalarT", bound=np.generic)

_AnyOp: TypeAlias = Op | TorchReduceOp | TorchRedOpType
# A list, or one array whose first axis counts them.
_Several: TypeAlias = Sequence[_T] | _T

library_version: str

# Each call's overloads go: NumPy, another framework, a mix of frameworks, and `out`.
@overload
def reduce(
    arrays: _Several[NDArray[_ScalarT]], op: _AnyOp = "sum", *, alpha: float = 1.0, out: None = None
) -> NDArray[_ScalarT]: ...
@overload
def reduce(
    arrays: _Several[NumPyLike], op: _AnyOp = "sum", *, alpha: float = 1.0, out: None = None
) -> NDArray[Any]: ...
@overload
def reduce(
    arrays: _Several[FrameworkArray[ArrayT]],
    op: _AnyOp = "sum",
    *,
    alpha: float = 1.0,
    out: None = None,
) -> ArrayT: ...
@overload
def reduce(arrays: Array, op: _AnyOp = "sum", *, alpha: float = 1.0, out: None = None) -> Array: ...
@overload
def reduce(arrays: Array, op: _AnyOp = "sum", *, alpha: float = 1.0, out: _T) -> _T: ...
@overload
def sum(
    arrays: _Several[NumPyLike | Quantized[NumPyLike]],
    *,
    weights: Sequence[float] | Array | None = None,
    divisor: int | None = None,
    addend: Array | None = None,
    order: Order = "left_to_right",
    format: PlainFormat | DType | None = None,
    scale_rule: ScaleRule = "round_up",
    out: None = None,
    non_finite: Array | None = None,
) -> NDArray[Any]: ...
@overload
def sum(
    arrays: _Several[NumPyLike | Quantized[NumPyLike]],
    *,
    weights: Sequence[float] | Array | None = None,
    divisor: int | None = None,
    addend: Array | None = None,
    order: Order = "left_to_right",
    format: BlockFormat,
    scale_rule: ScaleRule = "round_up",
    out: None = None,
    non_finite: Array | None = None,
) -> Quantized[NDArray[np.uint8]]: ...
@overload
def sum(
    arrays: _Several[FrameworkArray[ArrayT] | Quantized[ArrayT]],
    *,
    weights: Sequence[float] | Array | None = None,
    divisor: int | None = None,
    addend: Array | None = None,
    order: Order = "left_to_right",
    format: PlainFormat | DType | None = None,
    scale_rule: ScaleRule = "round_up",
    out: None = None,
    non_finite: Array | None = None,
) -> ArrayT: ...
@overload
def sum(
    arrays: _Several[FrameworkArray[ArrayT] | Quantized[ArrayT]],
    *,
    weights: Sequence[float] | Array | None = None,
    divisor: int | None = None,
    addend: Array | None = None,
    order: Order = "left_to_right",
    format: BlockFormat,
    scale_rule: ScaleRule = "round_up",
    out: None = None,
    non_finite: Array | None = None,
) -> Quantized[ArrayT]: ...
@overload
def sum(
    arrays: Array,
    *,
    weights: Sequence[float] | Array | None = None,
    divisor: int | None = None,
    addend: Array | None = None,
    order: Order = "left_to_right",
    format: Format | DType | None = None,
    scale_rule: ScaleRule = "round_up",
    out: None = None,
    non_finite: Array | None = None,
) -> Any: ...
@overload
def sum(
    arrays: Array,
    *,
    weights: Sequence[float] | Array | None = None,
    divisor: int | None = None,
    addend: Array | None = None,
    order: Order = "left_to_right",
    format: Format | DType | None = None,
    scale_rule: ScaleRule = "round_up",
    out: _T,
    non_finite: Array | None = None,
) -> _T: ...
def block_elements(format: Format | DType) -> int: ...
def format_bytes(format: Format | DType, count: int) -> tuple[int, int]: ...

# For the package's own use.
def op_name(op: _AnyOp) -> Op: ...
def format_name(format: Format | DType) -> Format: ...
def empty_bytes(like: Array, shape: tuple[int, ...]) -> Array: ...
def checked_tensor(tensor: ArrayT, name: str) -> ArrayT: ...
def check_parts(
    format: BlockFormat, shape: Sequence[int], data: Sequence[int], scales: Sequence[int]
) -> None: ...

@final
class Code:
    def __init__(
        self, k: int, m: int, matrix: Matrix | Sequence[Sequence[int]] = "isal_cauchy"
    ) -> None: ...
    @property
    def k(self) -> int: ...
    @property
    def m(self) -> int: ...
    @property
    def rows(self) -> list[list[int]]: ...
    @overload
    def split(self, data: NumPyLike) -> NDArray[np.uint8]: ...
    @overload
    def split(self, data: FrameworkArray[ArrayT]) -> ArrayT: ...
    @overload
    def split(self, data: Array) -> Array: ...
    def join(self, shards: Sequence[Array | None] | Array, size: int) -> bytes: ...
    @overload
    def encode(self, data: _Several[NumPyLike], *, out: None = None) -> NDArray[np.uint8]: ...
    @overload
    def encode(self, data: _Several[FrameworkArray[ArrayT]], *, out: None = None) -> ArrayT: ...
    @overload
    def encode(self, data: Array, *, out: None = None) -> Array: ...
    @overload
    def encode(self, data: Array, *, out: _T) -> _T: ...
    @overload
    def reconstruct(self, shards: ArrayT, *, lost: Sequence[int] = ()) -> ArrayT: ...
    @overload
    def reconstruct(
        self, shards: Sequence[NDArray[Any] | None], *, lost: Sequence[int] = ()
    ) -> list[NDArray[Any]]: ...
    @overload
    def reconstruct(
        self, shards: Sequence[FrameworkArray[ArrayT] | None], *, lost: Sequence[int] = ()
    ) -> list[ArrayT]: ...
    @overload
    def reconstruct(self, shards: Array, *, lost: Sequence[int] = ()) -> Any: ...
    def update(
        self, index: int, old: Array, new: Array, parity: Sequence[Array] | Array
    ) -> None: ...
    def accumulate(
        self, index: int, data: Array, parity: Sequence[Array] | Array, *, first: bool = False
    ) -> None: ...
    def verify(self, shards: Sequence[Array] | Array) -> bool: ...
    def locate(self, shards: Sequence[Array] | Array) -> int | None: ...

TOTAL_WORDS: int

def total_words(x: Array, y: Array | None) -> bytes: ...
def add_to_words(words: Array, x: Array, y: Array | None) -> None: ...
def carried(words: bytes) -> bytes: ...
def round_to_float32(words: bytes) -> bytes: ...
def round_to_float64(words: bytes) -> bytes: ...

MAX_GROUP_RANKS: int

@final
class Group:
    def __init__(
        self, rank: int, ranks: int, exchange: Callable[[bytes], bytes], timeout_ms: int, /
    ) -> None: ...
    @property
    def is_busy(self) -> bool: ...
    def close(self) -> None: ...
    def allreduce(self, tensor: Array, op: Op, /) -> None: ...
    def reduce(self, tensor: Array, op: Op, root: int, /) -> None: ...
    def reduce_scatter(
        self, output: Array, input: Array, counts: Sequence[int], op: Op, /
    ) -> None: ...
    def allgather(self, output: Array, input: Array, /) -> None: ...
    def alltoall(self, output: Array, input: Array, /) -> None: ...
    def broadcast(self, tensor: Array, root: int, /) -> None: ...
    def barrier(self) -> None: ...
