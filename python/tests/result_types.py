"""What mypy must infer. scripts/check-python gives it this file, which is never run."""

from typing import Any

import jax
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.distributed import ReduceOp
from typing_extensions import assert_type

import sheaf
from sheaf import Quantized

Bytes = NDArray[np.uint8]


def of_numpy(array: NDArray[np.float16], code: sheaf.Code) -> None:
    assert_type(sheaf.reduce(array), NDArray[np.float16])
    assert_type(sheaf.reduce([array, array], "max"), NDArray[np.float16])
    assert_type(sheaf.reduce([b"a", b"b"]), NDArray[Any])
    assert_type(sheaf.sum(array, format=np.float16), NDArray[Any])
    assert_type(sheaf.sum([array], format="mxfp4"), Quantized[Bytes])
    assert_type(sheaf.dequantize(sheaf.quantize(array, "mxfp4")), NDArray[Any])
    assert_type(Quantized.empty("mxfp4", 3), Quantized[Bytes])
    assert_type(code.encode(code.split(b"a")), Bytes)
    assert_type(code.reconstruct([None, array]), list[NDArray[Any]])
    assert_type(code.reconstruct(array, lost=[0]), NDArray[np.float16])
    assert_type(code.join(array, 1), bytes)


def of_pytorch(tensor: Tensor, parameter: torch.nn.Parameter, code: sheaf.Code) -> None:
    quantized = sheaf.quantize(tensor, "mxint8")
    assert_type(quantized.scales, Tensor)
    assert_type(sheaf.reduce(parameter, ReduceOp.SUM), Tensor)
    assert_type(sheaf.reduce((tensor, tensor), ReduceOp(ReduceOp.SUM)), Tensor)
    terms: list[Tensor | Quantized[Tensor]] = [tensor, quantized]
    assert_type(sheaf.sum(terms, weights=tensor, format=torch.bfloat16), Tensor)
    assert_type(sheaf.sum(quantized, format="mxfp4"), Quantized[Tensor])
    assert_type(sheaf.dequantize(quantized), Tensor)
    assert_type(Quantized.empty("mxfp4", 3, like=tensor), Quantized[Tensor])
    assert_type(code.encode([tensor]), Tensor)
    assert_type(code.reconstruct([None, tensor]), list[Tensor])


def of_jax(array: jax.Array) -> None:
    assert_type(sheaf.sum([array]), jax.Array)
    assert_type(sheaf.quantize(array, "mxfp4"), Quantized[jax.Array])


def of_a_mix(array: Bytes, tensor: Tensor, quantized: Quantized) -> None:
    assert_type(sheaf.reduce([array, tensor]), Any)
    assert_type(sheaf.reduce(array, out=tensor), Tensor)
    assert_type(sheaf.sum(array, out=[tensor]), list[Tensor])
    assert_type(sheaf.dequantize(quantized, out=array), Bytes)


def of_names(tensor: Tensor, op: sheaf.Op, format: sheaf.BlockFormat) -> None:
    assert_type(sheaf.quantize(sheaf.reduce(tensor, op), format), Quantized[Tensor])
    # Strict checking fails on an ignore that is not needed.
    sheaf.reduce(tensor, "mean")  # type: ignore[call-overload]
    sheaf.sum(tensor, format="int4")  # type: ignore[call-overload]
