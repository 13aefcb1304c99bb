"""The hook for `DistributedDataParallel.register_comm_hook`."""

# DDP compares the hook's annotations with its own types, so they must not be postponed here.
import gc
import weakref
from typing import Any

import torch.distributed as dist
from torch import Tensor
from torch.distributed import GradBucket  # type: ignore[attr-defined]
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel
from torch.utils.weak import WeakIdKeyDictionary

from .._errors import InvalidArgumentError
from ._channel import channel_of
from ._collectives import member_group, run_all_reduce, start_sparse_all_reduce
from ._network import Network
from ._state import HookState, layout_for
from ._tensors import plain

_models: Any = WeakIdKeyDictionary()  # a weak reference to the model of each parameter


def remember(model: DistributedDataParallel) -> None:
    for parameter in model.parameters():
        _models[parameter] = weakref.ref(model)


def _live_models() -> list[DistributedDataParallel]:
    was_frozen = gc.get_freeze_count() != 0
    gc.unfreeze()
    gc.collect()  # or an earlier wrapper of the same module might still be there
    found = [each for each in gc.get_objects() if issubclass(type(each), DistributedDataParallel)]
    if was_frozen:
        gc.freeze()
    return found


def _model_of(parameter: Tensor) -> DistributedDataParallel:
    """DDP does not tell a hook its model. Unless `attach` has, this searches for it, once."""
    known = _models.get(parameter)
    model: DistributedDataParallel | None = known and known()
    if model is not None:
        return model
    models = [
        model
        for model in _live_models()
        if getattr(model, "_comm_hooks", None) and any(p is parameter for p in model.parameters())
    ]
    if len({model.process_group for model in models}) != 1:
        raise InvalidArgumentError(
            "the hook cannot tell which DistributedDataParallel it serves; use sheaf.torch.attach"
        )
    remember(models[0])
    return models[0]


def _group_for(state: HookState, parameter: Tensor) -> dist.ProcessGroup:
    if state.group is not None:
        return member_group(state.group)
    is_only_group = len(dist.distributed_c10d._world.pg_map) <= 1
    return state._adopt(member_group(None if is_only_group else _model_of(parameter).process_group))


def all_reduce_hook(
    state: HookState | dist.ProcessGroup | None, bucket: GradBucket
) -> Future[Tensor]:
    """Average a bucket of gradients across the ranks, while the backward pass goes on."""
    options = state if isinstance(state, HookState) else HookState(state)
    parameters, buffer = bucket.parameters(), bucket.buffer()
    group = _group_for(options, parameters[0])
    channel = channel_of(group, buffer.device, "the bucket")
    names = []
    if options.error_feedback:
        options._serve(_model_of(parameters[0]).module)
        names = [options._names[id(parameter)] for parameter in parameters]
        if bucket.index() == 0:
            channel.start(options._feedback.begin_step, [options._feedback.flag_on(buffer.device)])
    if buffer.is_sparse:
        return start_sparse_all_reduce(buffer, "avg", group)

    values = plain(buffer, "the bucket")
    recipe = options._recipe(values.dtype, "avg")
    sizes = [gradient.nbytes // values.itemsize for gradient in bucket.gradients()]
    layout = layout_for(recipe, sizes)

    def collective(network: Network) -> None:
        errors = options._errors_for(names, recipe, layout, 1, network)
        run_all_reduce(recipe, network, values, layout, errors)

    return channel.start(collective, [buffer])
