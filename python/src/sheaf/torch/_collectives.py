"""The collectives' arguments."""

from collections.abc import Callable, Sequence
from typing import cast

import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from .. import _core
from .._errors import InvalidArgumentError, UnsupportedError
from .._pytorch import increment_versions
from .._types import Op, Order, ScaleRule
from . import _exchange
from ._channel import Channel, Collective, channel_of
from ._exchange import Errors
from ._layout import Layout, layout_of
from ._network import Network
from ._recipe import FUSED_DTYPES, AnyOp, Recipe, Wire, checked_recipe
from ._tensors import as_numbers, op_on_numbers, plain, write_through


def member_group(group: dist.ProcessGroup | None) -> dist.ProcessGroup:
    if not dist.is_initialized():
        raise InvalidArgumentError("there is no process group; call init_process_group first")
    if dist.get_rank(group) < 0:
        raise InvalidArgumentError("this rank is not a member of group")
    return cast(dist.ProcessGroup, dist.group.WORLD) if group is None else group


def _post(
    channel: Channel, collective: Collective, tensors: Sequence[Tensor], async_op: bool
) -> Future[Tensor] | None:
    if async_op:
        return channel.start(collective, tensors)
    channel.run(collective, tensors)
    return None


def run_all_reduce(
    recipe: Recipe,
    network: Network,
    tensor: Tensor,
    layout: Layout,
    errors_of: Callable[[], Errors] | None = None,
) -> None:
    if network.shared is not None and recipe.is_plain_reduction():
        network.shared.allreduce(tensor, recipe.op)
        return
    network.check_agreement(_describe("all_reduce", layout.sizes, recipe, errors_of is not None))
    _exchange.all_reduce(recipe, network, tensor, layout, errors_of() if errors_of else None)


def run_reduce_scatter(
    recipe: Recipe,
    network: Network,
    rows: Sequence[Tensor],
    out: Tensor,
    layout: Layout,
    errors_of: Callable[[], Errors] | None = None,
) -> None:
    lengths = tuple(tensor.shape[1] for tensor in rows for _ in range(len(tensor)))
    sizes = lengths if len(set(lengths)) > 1 else layout.sizes
    network.check_agreement(_describe("reduce_scatter", sizes, recipe, errors_of is not None))
    _exchange.reduce_scatter(recipe, network, rows, out, layout, errors_of() if errors_of else None)


def _describe(name: str, sizes: tuple[int, ...], recipe: Recipe, has_feedback: bool) -> str:
    parts = f" in parts that hash to {hash(sizes) % 2**32:#x}" if len(sizes) > 1 else ""
    return f"{name} of {sum(sizes)} elements{parts}, with {recipe}, error_feedback {has_feedback}"


def start_sparse_all_reduce(tensor: Tensor, op: Op, group: dist.ProcessGroup) -> Future[Tensor]:
    """Sparse tensors are the back end's own business."""
    if op not in ("sum", "avg"):
        raise UnsupportedError(f"op is '{op}'; a sparse tensor takes only 'sum' and 'avg'")

    def finish(done: Future[list[Tensor]]) -> Tensor:
        done.wait()
        return tensor.div_(group.size()) if op == "avg" else tensor

    work: dist.Work = dist.all_reduce(tensor, group=group, async_op=True)
    return work.get_future().then(finish)


def all_reduce(
    tensor: Tensor,
    op: AnyOp = "sum",
    group: dist.ProcessGroup | None = None,
    wire: Wire = None,
    *,
    order: Order = "left_to_right",
    scale_rule: ScaleRule = "round_up",
    flat: bool = False,
    async_op: bool = False,
) -> Future[Tensor] | None:
    """Combine `tensor` across the ranks, in place, so that all of them end with the same bits.

    `wire` is the format that travels, such as "bfloat16" or "mxint8", and by default the tensor's
    own. With a wire, each machine adds its ranks' tensors first, unless `flat` is true. `order` is
    "left_to_right", which is rank order, or "tree". With `async_op`, this returns a future of the
    tensor.
    """
    group = member_group(group)
    if isinstance(tensor, Tensor) and tensor.is_sparse:
        recipe = checked_recipe(tensor.dtype, op, wire, order, scale_rule, flat)
        future = start_sparse_all_reduce(tensor, recipe.op, group)
        if not async_op:
            future.wait()
        return future if async_op else None
    values = _writable(tensor, "tensor")
    op = op_on_numbers(_core.op_name(op), tensor.dtype)
    recipe = checked_recipe(values.dtype, op, wire, order, scale_rule, flat)
    channel = channel_of(group, values.device, "tensor")
    is_one_call = not async_op and recipe.is_plain_reduction() and values.is_contiguous()
    if is_one_call and (shared := channel.idle_group()) is not None:
        shared.allreduce(values, recipe.op)
        return None

    def collective(network: Network) -> None:
        layout = layout_of(values.numel())
        write_through(values, lambda dense: run_all_reduce(recipe, network, dense, layout))

    return _post(channel, collective, [tensor], async_op)


def _writable(tensor: Tensor, name: str) -> Tensor:
    values = plain(tensor, name)
    if not values.is_contiguous() and any(
        stride == 0 and size > 1 for stride, size in zip(values.stride(), values.shape, strict=True)
    ):
        raise InvalidArgumentError(f"{name} is expanded, so its elements share memory; clone it")
    increment_versions((values,))
    return as_numbers(values)


def _pieces_of(
    input: Tensor | Sequence[Tensor], out: Tensor, rank: int, ranks: int
) -> list[Tensor]:
    """The input as tensors of rows. Only one that is not contiguous is copied."""
    if isinstance(input, list | tuple):
        if len(input) != ranks:
            raise InvalidArgumentError(f"input has {len(input)} tensors, for {ranks} ranks")
        pieces = [plain(piece, f"input[{i}]") for i, piece in enumerate(input)]
        if len({piece.dtype for piece in pieces}) != 1:
            raise UnsupportedError("input has tensors of more than one dtype")
        rows = [piece.contiguous().view(1, piece.numel()) for piece in pieces]
        own = rows[rank][0]
    else:
        whole = plain(cast(Tensor, input), "input")
        if whole.numel() != ranks * out.numel():
            raise InvalidArgumentError(
                f"input has {whole.numel()} elements; it needs {ranks} times output's {out.numel()}"
            )
        rows = [whole.contiguous().view(ranks, out.numel())]
        own = rows[0][rank]
    if len(own) != out.numel():
        raise InvalidArgumentError(
            f"output has {out.numel()} elements, but this rank's piece of input has {len(own)}"
        )
    is_in_place = own.data_ptr() == out.data_ptr() and own.itemsize == out.itemsize
    for tensor in rows:
        if tensor.device != out.device:
            raise InvalidArgumentError(
                f"input is on device {tensor.device}, and output on {out.device}"
            )
        start = max(tensor.data_ptr(), out.data_ptr())
        end = min(tensor.data_ptr() + tensor.nbytes, out.data_ptr() + out.nbytes)
        if start < end and out.is_contiguous() and not is_in_place:
            raise InvalidArgumentError(
                "output overlaps input, and is not exactly this rank's piece"
            )
    return rows


def reduce_scatter(
    output: Tensor,
    input: Tensor | Sequence[Tensor],
    op: AnyOp = "sum",
    group: dist.ProcessGroup | None = None,
    wire: Wire = None,
    *,
    order: Order = "left_to_right",
    scale_rule: ScaleRule = "round_up",
    flat: bool = False,
    async_op: bool = False,
) -> Future[Tensor] | None:
    """Combine piece r of every rank's `input` into `output` on rank r.

    `input` is a tensor of equal pieces, or a list of pieces of any lengths. A float sum is rounded
    only to the dtype of `output`, which may differ from the input's. The rest is as in
    `all_reduce`.
    """
    group = member_group(group)
    out = _writable(output, "output")
    given = _pieces_of(input, out, group.rank(), group.size())
    dtype, rows = given[0].dtype, [as_numbers(tensor) for tensor in given]
    op = op_on_numbers(_core.op_name(op), dtype)
    recipe = checked_recipe(rows[0].dtype, op, wire, order, scale_rule, flat)
    if output.dtype != dtype and not (recipe.is_fused() and out.dtype in FUSED_DTYPES.values()):
        raise UnsupportedError(f"output has dtype {output.dtype}, but input has {dtype}")
    layout = layout_of(max(tensor.shape[1] for tensor in rows))

    def collective(network: Network) -> None:
        write_through(out, lambda dense: run_reduce_scatter(recipe, network, rows, dense, layout))

    return _post(channel_of(group, out.device, "output"), collective, [output, *rows], async_op)
