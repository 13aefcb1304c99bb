"""The arguments that are not arrays: each spelling that works, and each that does not."""

import typing

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from reference import PLAIN, add, normal, same_bits
from torch.distributed import ReduceOp

import sheaf

STACK = normal(0, 3, 8)


@pytest.mark.parametrize("name", PLAIN)
def test_a_dtype_names_a_format(name):
    dtype = np.dtype(PLAIN[name])
    quantized = sheaf.quantize(STACK, "mxint8")
    for format in (dtype, dtype.type, getattr(torch, dtype.name), getattr(jnp, dtype.name)):
        assert same_bits(sheaf.sum(STACK, format=format), add(STACK).astype(dtype))
        assert sheaf.dequantize(quantized, format).dtype == dtype
        assert sheaf.format_bytes(format, 3) == (3 * dtype.itemsize, 0)


@pytest.mark.parametrize(
    "format", [torch.float64, torch.int8, float, np.dtype(">f4"), ml_dtypes.float8_e4m3]
)
def test_another_dtype_is_no_format(format):
    with pytest.raises(sheaf.UnsupportedError, match="one of the dtypes"):
        sheaf.sum(STACK, format=format)


@pytest.mark.parametrize("name", ["sum", "avg", "product", "min", "max", "band", "bor", "bxor"])
def test_a_reduce_op_names_an_operator(name):
    stack, op = (STACK * 9).astype(np.int32), getattr(ReduceOp, name.upper())
    for spelling in (op, ReduceOp(op)):
        assert same_bits(sheaf.reduce(stack, spelling), sheaf.reduce(stack, name[:4]))


@pytest.mark.parametrize(
    "make",
    [
        torch.tensor,
        jnp.asarray,
        lambda w: torch.tensor(w).bfloat16(),
        lambda w: torch.tensor(w).double().repeat_interleave(2)[::2],
        lambda w: list(torch.tensor(w)),
        lambda w: np.array(w, ml_dtypes.bfloat16),
        lambda w: np.array(w[::-1], ">f8")[::-1],
    ],
)
def test_weights_are_any_array(make):
    weights = [0.5, -3.0, 1.25]
    wanted = add(STACK * np.float32(weights)[:, None])
    assert same_bits(sheaf.sum(STACK, weights=make(weights)), wanted)


@pytest.mark.parametrize(
    "weights", [np.ones(3, complex), torch.ones(3, 1), np.ma.masked_equal([1, 2, 3], 2), "123"]
)
def test_weights_are_real_numbers(weights):
    with pytest.raises(sheaf.UnsupportedError, match="weights"):
        sheaf.sum(STACK, weights=weights)


def parity():
    return [bytearray(1)]


CODE = sheaf.Code(1, 1)
SHARDS = [b"a", b"a"]
CALLS = [
    (sheaf.reduce, {"arrays": STACK}, ["op", "alpha", "out"]),
    (
        sheaf.sum,
        {"arrays": STACK},
        ["weights", "divisor", "addend", "order", "format", "scale_rule", "out", "non_finite"],
    ),
    (sheaf.format_bytes, {"format": "mxfp4", "count": 1}, []),
    (sheaf.Code, {"k": 1, "m": 1}, ["matrix"]),
    (CODE.split, {"data": b"a"}, []),
    (CODE.join, {"shards": SHARDS, "size": 1}, []),
    (CODE.encode, {"data": [b"a"]}, ["out"]),
    (CODE.reconstruct, {"shards": SHARDS}, ["lost"]),
    (CODE.update, {"index": 0, "old": b"a", "new": b"b", "parity": parity()}, []),
    (CODE.accumulate, {"index": 0, "data": b"a", "parity": parity()}, ["first"]),
    (CODE.verify, {"shards": SHARDS}, []),
    (sheaf.Code(1, 2).locate, {"shards": [b"\0"] * 3}, []),
]
IN_PYTHON = [
    (sheaf.quantize, {"array": STACK, "format": "mxfp4"}, ["scale_rule", "out"]),
    (sheaf.dequantize, {"quantized": sheaf.quantize(STACK, "mxfp4")}, ["format", "out"]),
    (sheaf.Quantized.empty, {"format": "mxfp4", "shape": 3}, []),
]


@pytest.mark.parametrize(("call", "required", "optional"), CALLS + IN_PYTHON)
def test_a_wrong_value_gives_a_sheaf_error(call, required, optional):
    call(**required)
    for name in [*required, *optional]:
        wrong = [object(), "nonsense", "\ud800", 1j, [object()], {"a": 1}]
        wrong += [None] if name in required else []
        wrong += [] if name == "first" else [-(10**400)]
        for value in wrong:
            with pytest.raises(sheaf.Error) as raised:
                call(**{**required, name: value})
            assert "\n" not in str(raised.value)


@pytest.mark.parametrize(("call", "required", "optional"), CALLS)
def test_a_wrong_list_of_arguments_gives_a_sheaf_error(call, required, optional):
    for args, kwargs, words in [
        ((), {}, "with 0 positional arguments$"),
        ([None] * 9, {}, "with 9 positional arguments$"),
        ((), {**required, "axis": 0}, "'axis'"),
    ]:
        with pytest.raises(sheaf.UnsupportedError, match=words) as raised:
            call(*args, **kwargs)
        assert all(name in str(raised.value) for name in [*required, *optional])


@pytest.mark.parametrize(
    ("names", "call"),
    [
        (sheaf.Op, lambda name: sheaf.reduce(STACK, name)),
        (sheaf.Format, lambda name: sheaf.sum(STACK, format=name)),
        (sheaf.Order, lambda name: sheaf.sum(STACK, order=name)),
        (sheaf.ScaleRule, lambda name: sheaf.sum(STACK, scale_rule=name)),
        (sheaf.Matrix, lambda name: sheaf.Code(2, 2, name)),
    ],
)
def test_the_exported_names_are_the_librarys(names, call):
    exported = [name for part in typing.get_args(names) for name in typing.get_args(part) or [part]]
    with pytest.raises(sheaf.InvalidArgumentError, match=f"one of {', '.join(exported)}$"):
        call("")
