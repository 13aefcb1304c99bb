"""Exact reductions, fused quantised sums and erasure coding, on the arrays of any framework.

The back end and the allreduce for `torch.distributed` are in `sheaf.torch`.
"""

from importlib.metadata import version

# Before the native module, so that in a conda environment NumPy brings in that environment's
# libstdc++. The system's may be too old for a PyTorch that is imported later.
import numpy as _numpy  # noqa: F401

from ._core import Code, format_bytes, library_version, reduce, sum
from ._errors import (
    DeviceError,
    Error,
    InvalidArgumentError,
    OutOfMemoryError,
    PeerError,
    UnrecoverableError,
    UnsupportedError,
)
from ._quantized import Quantized, dequantize, quantize
from ._serialization import allow_in_torch_load as _allow_in_torch_load
from ._total import Total, total
from ._types import BlockFormat, Format, Matrix, Op, Order, PlainFormat, ScaleRule

__version__ = version("libsheaf")

_allow_in_torch_load(Quantized, Code, Total)

__all__ = [
    "BlockFormat",
    "Code",
    "DeviceError",
    "Error",
    "Format",
    "InvalidArgumentError",
    "Matrix",
    "Op",
    "Order",
    "OutOfMemoryError",
    "PeerError",
    "PlainFormat",
    "Quantized",
    "ScaleRule",
    "Total",
    "UnrecoverableError",
    "UnsupportedError",
    "dequantize",
    "format_bytes",
    "library_version",
    "quantize",
    "reduce",
    "sum",
    "total",
]
