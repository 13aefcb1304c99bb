"""Bits, against PyTorch and ml_dtypes."""

import functools

import numpy as np
import pytest
import reference
import torch
from reference import BLOCKS, PLAIN, normal, same_bits

import sheaf

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FOLDS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
BITWISE = {"band": np.bitwise_and, "bor": np.bitwise_or, "bxor": np.bitwise_xor}


@pytest.mark.parametrize("dtype", [*INTEGERS, "float32", "float64"])
def test_reduce_is_numpys_fold(dtype):
    stack = (np.abs(normal(0, 5, 3, 67)) * 20).astype(dtype)
    for op, fold in (FOLDS | BITWISE if "int" in dtype else FOLDS).items():
        wanted = functools.reduce(fold, stack)
        assert same_bits(sheaf.reduce(stack, op), wanted)
        assert same_bits(sheaf.reduce(tuple(stack), op), wanted)


def test_reduce_takes_any_stack():
    stack = normal(1, 6, 40).view(np.complex64)
    assert same_bits(sheaf.reduce(stack[::3, :7]), stack[0, :7] + stack[3, :7])
    assert same_bits(sheaf.reduce(np.broadcast_to(stack[0], (4, 20))), 4 * stack[0])
    assert same_bits(sheaf.reduce(stack[:1]), stack[0])
    assert sheaf.reduce(stack[:, :0]).shape == (0,)
    wanted = (stack[0] + stack[1]) * np.float32(0.25)
    assert same_bits(sheaf.reduce(stack[:2], "avg", alpha=0.5, out=stack[1]), wanted)


@pytest.mark.parametrize("name", ["bfloat16", "float16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_are_added_in_float32(name):
    stack = torch.from_numpy(normal(2, 8, 1001)).to(getattr(torch, name))
    total = functools.reduce(torch.add, stack.float())
    assert torch.equal(sheaf.sum(stack), total)
    wanted = total.to(stack.dtype).view(torch.uint8)
    for result in sheaf.reduce(stack), sheaf.sum(stack, format=name.removesuffix("fn")):
        assert result.dtype == stack.dtype
        assert torch.equal(result.view(torch.uint8), wanted)


@pytest.mark.parametrize("format", PLAIN)
def test_plain_formats_round_as_ml_dtypes_does(format):
    values = normal(3, 5000) * np.logspace(-8, 2, 5000, dtype=np.float32)
    narrow = values.astype(PLAIN[format])
    assert same_bits(sheaf.sum([values], format=format), narrow)
    assert same_bits(sheaf.sum([narrow]), narrow.astype(np.float32))


@pytest.mark.parametrize("format", BLOCKS)
@pytest.mark.parametrize("rule", ["round_up", "floor"])
@pytest.mark.parametrize("shape", [(), (0,), (4099,), (3, 5), (2, 3, 64)])
def test_block_formats_are_ml_dtypes_elements(format, rule, shape):
    values = normal(4, *shape)
    values *= np.logspace(-30, 30, values.size, dtype=np.float32).reshape(shape)
    data, scales, rounded = reference.quantize(values, format, rule)
    quantized = sheaf.quantize(values, format, scale_rule=rule)
    assert (quantized.shape, quantized.nbytes) == (shape, data.size + scales.size)
    assert same_bits(quantized.data.ravel(), data)
    assert same_bits(quantized.scales.ravel(), scales)
    assert same_bits(sheaf.dequantize(quantized), rounded)


def test_pytorchs_own_dtypes_read_our_blocks():
    ours = sheaf.quantize(torch.from_numpy(normal(5, 4, 64)), "mxfp8_e4m3")
    data, scales = ours.data.view(torch.float8_e4m3fn), ours.scales.view(torch.float8_e8m0fnu)
    wanted = data.float() * scales.float().repeat_interleave(32, dim=1)
    assert torch.equal(
        sheaf.dequantize(sheaf.Quantized("mxfp8_e4m3", (4, 64), data, scales)), wanted
    )
    packed = torch.tensor([0xF2], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    scale = torch.tensor([127], dtype=torch.uint8)
    assert sheaf.dequantize(sheaf.Quantized("mxfp4", (2,), packed, scale)).tolist() == [1, -6]


@pytest.mark.parametrize("order", ["left_to_right", "tree"])
def test_every_option_at_once(order):
    formats = [*PLAIN, *BLOCKS]
    values, weights, gradient = (
        normal(6, len(formats), 333),
        normal(7, len(formats)),
        normal(8, 333),
    )
    sources = [sheaf.sum([row], format=f) for row, f in zip(values, formats, strict=True)]
    terms = [
        reference.rounded(row, f) * w for row, f, w in zip(values, formats, weights, strict=True)
    ]
    wanted = reference.add(terms, order) / np.float32(3) + gradient
    out, flag = [gradient, sheaf.Quantized.empty("mxfp4", 333)], np.zeros(1, np.int32)
    options = {"weights": weights, "divisor": np.int64(3), "order": order, "non_finite": flag}
    assert sheaf.sum(sources, addend=gradient, out=out, **options) is out
    assert same_bits(gradient, wanted)
    assert same_bits(out[1].data, reference.quantize(wanted, "mxfp4")[0])
    assert flag == 0
    sheaf.sum([gradient * 1e6], format="float16", non_finite=flag)
    assert flag == 1


def test_a_quantized_array_is_a_stack():
    values = normal(9, 5, 2, 32)
    stack = sheaf.quantize(values, "mxint8")
    assert (stack.data.shape, stack.scales.shape) == ((5, 2, 32), (5, 2, 1))
    assert same_bits(sheaf.sum(stack), reference.add(reference.rounded(values, "mxint8")))


@pytest.mark.parametrize(
    ("shape", "data", "scales"),
    [
        ((4, 64), (4, 64), (2, 4)),  # transposed
        ((4, 64), (64, 4), (4, 2)),
        ((128, 128), (128, 128), (32, 16)),  # swizzled
        ((128, 128), (128, 128), (512,)),
        ((128, 128), (128, 128), (4, 128)),  # blocks down the columns
        ((4, 64), (256,), (4, 2)),
        ((2, 3, 32), (3, 2, 32), (3, 2, 1)),
        ((2, 3, 32), (6, 32), (6, 1)),
        ((4, 16), (4, 16), (2,)),
        ((64,), (2, 32), (2, 1)),
    ],
)
def test_parts_of_another_shape_are_refused(shape, data, scales):
    data, scales = bytes_of(*data), bytes_of(*scales)
    with pytest.raises(sheaf.InvalidArgumentError, match="both must be flat"):
        blocks(shape, data, scales)
    # Buffers have no dtype, so only a call checks them.
    quantized = blocks(shape, memoryview(data), memoryview(scales))
    with pytest.raises(sheaf.InvalidArgumentError, match="both must be flat"):
        sheaf.dequantize(quantized)
    with pytest.raises(sheaf.InvalidArgumentError, match="both must be flat"):
        sheaf.quantize(np.ones(shape, np.float32), "mxint8", out=quantized)


def test_flat_parts_fit_any_shape():
    values = normal(10, 4, 64) * np.float32([[1], [100], [1e4], [1e6]])
    ours = sheaf.quantize(values, "mxint8")
    flat = blocks((4, 64), ours.data.ravel(), ours.scales.ravel())
    assert same_bits(sheaf.dequantize(flat), reference.rounded(values, "mxint8"))


def bytes_of(*shape):
    return np.zeros(shape, np.uint8)


def blocks(shape, data, scales):
    return sheaf.Quantized("mxint8", shape, data, scales)


TWO = np.ones((2, 4), np.float32)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (
            lambda: sheaf.reduce(TWO, "mean"),
            ValueError,
            "op is 'mean'; it must be one of sum, prod",
        ),
        (lambda: sheaf.reduce(TWO, "bxor"), TypeError, "op is bxor, which does not fit"),
        (lambda: sheaf.reduce(TWO.astype(int), alpha=0.3), ValueError, "alpha is"),
        (
            lambda: sheaf.reduce([TWO, TWO.astype("f2")]),
            TypeError,
            r"arrays\[1\] has dtype float16",
        ),
        (lambda: sheaf.sum(TWO.astype("f8")), TypeError, "arrays has dtype float64"),
        (lambda: sheaf.sum(TWO, order="random"), ValueError, "order is 'random'"),
        (lambda: sheaf.sum(TWO, scale_rule="up"), ValueError, "scale_rule is 'up'"),
        (lambda: sheaf.sum(TWO, format="int4"), ValueError, "format is 'int4'"),
        (lambda: sheaf.sum(TWO, format="float16", out=TWO[0]), TypeError, "out is float32"),
        (lambda: sheaf.sum(TWO, weights=[1]), ValueError, "weights has 1 values"),
        (lambda: sheaf.sum(TWO, weights=2), TypeError, "weights must be"),
        (lambda: sheaf.sum(TWO, divisor=0), ValueError, "divisor is 0"),
        (lambda: sheaf.sum(TWO, divisor=2.5), ValueError, "divisor is 2.5"),
        (lambda: sheaf.sum(TWO, divisor=np.float32(2.5)), ValueError, "divisor is"),
        (lambda: sheaf.sum(TWO, divisor=2**32), ValueError, "divisor is 4294967296"),
        (lambda: sheaf.sum(TWO, addend=TWO), ValueError, "addend has shape"),
        (lambda: sheaf.sum(TWO, out=[]), ValueError, "out is empty"),
        (lambda: sheaf.sum(TWO, non_finite=np.zeros(1)), TypeError, "non_finite has dtype"),
        (lambda: sheaf.sum(TWO, non_finite=np.zeros(2, "i4")), ValueError, "one element"),
        (lambda: sheaf.sum(TWO, out=list(np.ones((160, 4), "f4"))), ValueError, "at most 160"),
        (lambda: sheaf.quantize(TWO, "float16"), ValueError, "not a block format"),
        (lambda: sheaf.Quantized.empty("mxfp4", (2, -1)), ValueError, "shape is"),
        (lambda: sheaf.sum(sheaf.quantize(TWO, "mxfp4")), ValueError, "arrays is not a stack"),
        (lambda: sheaf.sum([blocks(33, bytes_of(32), bytes_of(2))]), ValueError, "data has 32"),
        (lambda: sheaf.sum([blocks(33, bytes_of(33), bytes_of(1))]), ValueError, "scales has 1"),
        (lambda: sheaf.sum([blocks(32, TWO, bytes_of(1))]), TypeError, "data has dtype float32"),
        (lambda: sheaf.sum([blocks((2, 31), bytes_of(2, 31), bytes_of(2, 1))]), ValueError, "rows"),
        (
            lambda: sheaf.sum(TWO, out=blocks(4, bytes(4), bytes_of(1))),
            ValueError,
            "out.data is read",
        ),
    ],
)
def test_a_wrong_option_is_named(call, kind, words):
    with pytest.raises(kind, match=words) as raised:
        call()
    assert isinstance(raised.value, sheaf.Error)
