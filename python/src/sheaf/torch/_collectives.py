"""The collectives' arguments."""

import functools
from collections.abc import Sequence
from typing import cast

import torch
import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from .. import _core
from .._errors import InvalidArgumentError, UnsupportedError
from .._types import Format, Op, Order, ScaleRule
from . import _channel, _exchange
from ._recipe import Recipe

AnyOp = Op | dist.ReduceOp | dist.ReduceOp.RedOpType
Wire = Format | torch.dtype | None


def checked_recipe(
    dtype: torch.dtype, op: AnyOp, wire: Wire, order: Order, scale_rule: ScaleRule
) -> Recipe:
    for name, value in (("order", order), ("scale_rule", scale_rule)):
        if not isinstance(value, str):
            raise UnsupportedError(f"{name} is of type {type(value).__name__}; it must be a name")
    try:
        format = None if wire is None else _core.format_name(wire)
    except UnsupportedError as error:
        raise UnsupportedError(f"wire cannot be used: {error}") from None
    return _cached_recipe(dtype, _core.op_name(op), format, order, scale_rule)


@functools.cache
def _cached_recipe(
    dtype: torch.dtype, op: Op, wire: Format | None, order: Order, scale_rule: ScaleRule
) -> Recipe:
    recipe = Recipe(op, wire, order, scale_rule)
    recipe.check(dtype)
    return recipe


def member_group(group: dist.ProcessGroup | None) -> dist.ProcessGroup:
    if not dist.is_initialized():
        raise InvalidArgumentError("there is no process group; call init_process_group first")
    if dist.get_rank(group) < 0:
        raise InvalidArgumentError("this rank is not a member of group")
    return cast(dist.ProcessGroup, dist.group.WORLD) if group is None else group


def flatten(tensor: Tensor, name: str, group: dist.ProcessGroup) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise UnsupportedError(f"{name} is of type {type(tensor).__name__}; it must be a Tensor")
    if tensor.layout != torch.strided or not tensor.is_contiguous():
        raise InvalidArgumentError(f"{name} is not dense and contiguous, and Sheaf makes no copy")
    # Gloo's messages cannot be in a GPU's memory.
    backends = dict(pair.split(":") for pair in dist.get_backend_config(group).split(","))
    device = tensor.device.type
    if device not in backends or (device != "cpu" and backends[device] == "gloo"):
        raise InvalidArgumentError(
            f"{name} is on device {tensor.device}, which the group's back end cannot send from"
        )
    with torch.no_grad():  # as in PyTorch's own collectives, a parameter will do
        return _core.checked_tensor(tensor, name).detach().view(-1)


def all_reduce(
    tensor: Tensor,
    op: AnyOp = "sum",
    group: dist.ProcessGroup | None = None,
    wire: Wire = None,
    *,
    order: Order = "left_to_right",
    scale_rule: ScaleRule = "round_up",
    async_op: bool = False,
) -> Future[Tensor] | None:
    """Combine `tensor` across the ranks, in place, so that all of them end with the same bits.

    `wire` is the format that travels, such as "bfloat16" or "mxint8", and by default the tensor's
    own. `order` is "left_to_right", which is rank order, or "tree". With `async_op`, this returns
    a future of the tensor.
    """
    group = member_group(group)
    flat = flatten(tensor, "tensor", group)
    recipe = checked_recipe(tensor.dtype, op, wire, order, scale_rule)
    collective = functools.partial(_exchange.all_reduce, recipe, group, flat=flat, error=None)
    return _channel.run(group, collective, [tensor], async_op)


def _pieces_of(
    input: Tensor | Sequence[Tensor], out: Tensor, group: dist.ProcessGroup
) -> list[Tensor]:
    ranks = group.size()
    if isinstance(input, list | tuple):
        pieces = [flatten(piece, f"input[{i}]", group) for i, piece in enumerate(input)]
        if len(pieces) != ranks:
            raise InvalidArgumentError(f"input has {len(pieces)} tensors, for {ranks} ranks")
        if len({piece.dtype for piece in pieces}) != 1:
            raise UnsupportedError("input has tensors of more than one dtype")
    else:
        flat = flatten(cast(Tensor, input), "input", group)
        if len(flat) != ranks * len(out):
            raise InvalidArgumentError(
                f"input has {len(flat)} elements; it needs {ranks} times output's {len(out)}"
            )
        pieces = list(flat.view(ranks, len(out)).unbind())
    own = pieces[group.rank()]
    if len(own) != len(out):
        raise InvalidArgumentError(
            f"output has {len(out)} elements, but this rank's piece of input has {len(own)}"
        )
    for piece in pieces:
        if piece.device != out.device:
            raise InvalidArgumentError(
                f"input is on device {piece.device}, and output on {out.device}"
            )
        start, end = piece.data_ptr(), piece.data_ptr() + piece.nbytes
        is_in_place = piece is own and start == out.data_ptr() and piece.dtype == out.dtype
        if max(start, out.data_ptr()) < min(end, out.data_ptr() + out.nbytes) and not is_in_place:
            raise InvalidArgumentError(
                "output overlaps input, and is not exactly this rank's piece"
            )
    return pieces


def reduce_scatter(
    output: Tensor,
    input: Tensor | Sequence[Tensor],
    op: AnyOp = "sum",
    group: dist.ProcessGroup | None = None,
    wire: Wire = None,
    *,
    order: Order = "left_to_right",
    scale_rule: ScaleRule = "round_up",
    async_op: bool = False,
) -> Future[Tensor] | None:
    """Combine piece r of every rank's `input` into `output` on rank r.

    `input` is a tensor of equal pieces, or a list of pieces of any lengths. A float sum is rounded
    only to the dtype of `output`, which may differ from the input's. The rest is as in
    `all_reduce`.
    """
    group = member_group(group)
    out = flatten(output, "output", group)
    pieces = _pieces_of(input, out, group)
    dtype = pieces[0].dtype
    recipe = checked_recipe(dtype, op, wire, order, scale_rule)
    if out.dtype != dtype and not (recipe.is_fused(dtype) and recipe.is_fused(out.dtype)):
        raise UnsupportedError(f"output has dtype {out.dtype}, but input has {dtype}")
    collective = functools.partial(_exchange.reduce_scatter, recipe, group, pieces=pieces, out=out)
    return _channel.run(group, collective, [output, *pieces], async_op)
