"""The hook for `DistributedDataParallel.register_comm_hook`."""

# DDP compares the hook's annotations with its own types, so they must not be postponed here.
import functools
from typing import cast

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed import GradBucket  # type: ignore[attr-defined]
from torch.futures import Future

from .._errors import InvalidArgumentError
from .._types import Order, ScaleRule
from . import _channel, _exchange
from ._collectives import Wire, checked_recipe, flatten, member_group


class HookState:
    """The options of `all_reduce_hook`, for one model.

    With `error_feedback`, what a block format loses in one step is added to the next. That keeps a
    float32 for each element of the gradients.
    """

    def __init__(
        self,
        group: dist.ProcessGroup | None = None,
        wire: Wire = None,
        *,
        order: Order = "left_to_right",
        scale_rule: ScaleRule = "round_up",
        error_feedback: bool = False,
    ) -> None:
        recipe = checked_recipe(torch.float32, "avg", wire, order, scale_rule)
        if error_feedback and not recipe.has_blocks():
            raise InvalidArgumentError(f"error_feedback needs a block format, and wire is {wire!r}")
        self.group = group
        self.wire = recipe.wire
        self.order = order
        self.scale_rule = scale_rule
        self.error_feedback = error_feedback
        self._bucket_errors: dict[int, tuple[list[int], Tensor]] = {}
        self._parameter_errors: dict[int, Tensor] = {}

    def _error_of(self, bucket: GradBucket) -> Tensor:
        """DDP lays its buckets out anew after the first step, and the errors move with them."""
        parameters = [id(parameter) for parameter in bucket.parameters()]
        known, error = self._bucket_errors.get(bucket.index(), (None, None))
        if error is not None and known == parameters:
            return error
        flat = bucket.buffer()
        error = torch.zeros_like(flat, dtype=torch.float32)
        for parameter, gradient in zip(parameters, bucket.gradients(), strict=True):
            start = int(gradient.storage_offset() - flat.storage_offset())
            own = error[start : start + gradient.numel()]
            if parameter in self._parameter_errors:
                own.copy_(self._parameter_errors[parameter])
            self._parameter_errors[parameter] = own
        self._bucket_errors[bucket.index()] = (parameters, error)
        return error


def all_reduce_hook(
    state: HookState | dist.ProcessGroup | None, bucket: GradBucket
) -> Future[Tensor]:
    """Average a bucket of gradients across the ranks, while the backward pass goes on."""
    if not isinstance(state, HookState):
        state = HookState(state)
    group = member_group(state.group)
    flat = flatten(bucket.buffer(), "the bucket", group)
    recipe = checked_recipe(flat.dtype, "avg", state.wire, state.order, state.scale_rule)
    error = state._error_of(bucket) if state.error_feedback else None
    collective = functools.partial(_exchange.all_reduce, recipe, group, flat=flat, error=error)
    return cast(Future[Tensor], _channel.run(group, collective, [flat], async_op=True))
