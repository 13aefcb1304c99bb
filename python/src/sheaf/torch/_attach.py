"""One call that gives a model's gradients to Sheaf."""

import sys

from torch import nn
from torch.nn.parallel import DistributedDataParallel

from .._errors import InvalidArgumentError, UnsupportedError
from .._types import Order, ScaleRule
from . import _fsdp, _hook
from ._recipe import Wire
from ._state import HookState


def attach(
    model: nn.Module,
    wire: Wire = None,
    *,
    order: Order = "left_to_right",
    scale_rule: ScaleRule = "round_up",
    flat: bool = False,
    error_feedback: bool = False,
) -> HookState:
    """Let Sheaf average the gradients of a model under DDP or FSDP2, over the model's own group.

    The options are those of `all_reduce` and `HookState`. Every rank makes this call.
    """
    if not isinstance(model, nn.Module):
        raise UnsupportedError(f"model is of type {type(model).__name__}; it must be a Module")
    state = HookState(
        wire=wire, order=order, scale_rule=scale_rule, flat=flat, error_feedback=error_feedback
    )
    # Importing FSDP takes a second, and a model that uses it has done so.
    sharded_type = getattr(sys.modules.get("torch.distributed.fsdp"), "FSDPModule", ())
    replicated = [each for each in model.modules() if isinstance(each, DistributedDataParallel)]
    sharded = [each for each in model.modules() if isinstance(each, sharded_type)]
    if len(replicated) + bool(sharded) != 1:
        raise InvalidArgumentError(
            "model must be wrapped by one DistributedDataParallel, or sharded by fully_shard, and "
            f"has {len(replicated)} and {len(sharded)} such modules"
        )
    if sharded:
        for module in sharded:  # after a forward pass, the root's parameters are stand-ins
            module.reshard()
        state._serve(model)
        _fsdp.attach_to_modules(sharded, state)
        return state
    for parameter in replicated[0].parameters():
        if parameter.requires_grad:
            state._recipe(parameter.real.dtype, "avg")
    state.group = replicated[0].process_group
    state._serve(replicated[0].module)
    replicated[0].register_comm_hook(state, _hook.all_reduce_hook)
    _hook.remember(replicated[0])
    return state
