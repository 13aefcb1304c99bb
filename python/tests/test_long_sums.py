"""Sums of more arrays than one call of the C library takes."""

import numpy as np
import pytest
import reference
import torch
from reference import normal, same_bits

import sheaf

ORDERS = ["left_to_right", "tree"]


def add(terms, order):
    if order == "tree":
        return reference.add(terms, order)
    return np.add.accumulate(terms)[-1]  # too many for the reference's recursion


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("n", [*range(156, 162), 200, 256, 257, 384, 385, 897, 1024, 1025, 2177])
def test_the_bits_are_those_of_the_order(n, order):
    stack, weights, addend = normal(0, n, 70), normal(1, n), normal(2, 70)
    stack[:, 0] = -0.0
    assert same_bits(sheaf.sum(stack, order=order), add(stack, order))
    assert same_bits(sheaf.sum(stack[::-1], order=order), add(stack[::-1], order))

    wanted = add(stack * weights[:, None], order) / np.float32(7) + addend
    rows, flag = list(torch.tensor(stack)), np.zeros(1, np.int32)
    out = [rows[0], rows[-1], addend, sheaf.Quantized.empty("mxint8", 70)]
    sheaf.sum(
        rows, weights=weights, divisor=7, addend=addend, order=order, out=out, non_finite=flag
    )
    assert all(same_bits(each, wanted) for each in out[:3])
    assert same_bits(out[3].data, reference.quantize(wanted, "mxint8")[0])
    assert flag == 0


@pytest.mark.parametrize("order", ORDERS)
def test_nothing_is_rounded_between_passes(order):
    values = normal(3, 300, 64)
    total = sheaf.sum(sheaf.quantize(values, "mxfp4"), order=order, format="bfloat16")
    wanted = add(reference.rounded(values, "mxfp4"), order)
    assert same_bits(total, wanted.astype(total.dtype))
    assert sheaf.sum(values[:, :0], order=order).shape == (0,)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("first", "last", "wanted"),
    [(np.inf, 0, 1), (np.nan, 0, 1), (3e38, -3e38, 1), (4e4, 0, 1), (4e4, -4e4, 0)],
)
def test_the_flag_is_of_the_total(order, first, last, wanted):
    stack, flag = np.zeros((300, 1), np.float32), np.zeros(1, np.int32)
    stack[:2], stack[-2:] = first, last
    sheaf.sum(stack, order=order, format="float16", non_finite=flag)
    assert flag == wanted


def test_a_refused_call_writes_nothing():
    block = np.zeros(5, np.float32)
    with pytest.raises(sheaf.InvalidArgumentError, match="overlaps"):
        sheaf.sum(np.ones((200, 4), np.float32), out=[block[:4], block[1:]])
    assert not block.any()
