"""The reduce-scatter for FSDP2's `set_custom_reduce_scatter`."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from .. import _core
from .._errors import InvalidArgumentError, UnsupportedError
from ._channel import channel_of
from ._collectives import run_reduce_scatter
from ._layout import layout_of
from ._network import Network
from ._recipe import checked_recipe
from ._state import HookState, layout_for
from ._tensors import plain


class _Step:
    """FSDP does not say when a backward pass begins. One does when a module comes round again."""

    def __init__(self) -> None:
        self.shards: list[Any] = []  # of the whole model
        self._seen: set[int] | None = None

    def begins_with(self, module: object) -> bool:
        if self._seen is None or id(module) in self._seen:
            self._seen = {id(module)}
            return True
        self._seen.add(id(module))
        return False

    def mark_overflow_so_far(self, flag: Tensor) -> None:
        """Gradients may add up over several passes, and an overflow in one spoils them all."""
        gradients = (shard.sharded_param.grad for shard in self.shards)
        held = [own for each in gradients if each is not None and (own := each.to_local()).numel()]
        if held:
            largest = torch.stack([norm.float() for norm in torch._foreach_norm(held, torch.inf)])
            flag.copy_(largest.isfinite().all().logical_not())


class _ReduceScatter:
    """For the parameters of one call of `fully_shard`."""

    def __init__(self, state: HookState, shards: Sequence[Any], step: _Step) -> None:
        self._state, self._step = state, step
        self._shards = {state._names[id(shard.sharded_param)]: shard for shard in shards}

    def allocate(self, size: Sequence[int], *, dtype: torch.dtype, device: torch.device) -> Tensor:
        return torch.empty(size, dtype=dtype, device=device)

    def __call__(
        self,
        output_tensor: Tensor,
        input_tensor: Tensor,
        group: dist.ProcessGroup,
        op: Any,
        async_op: bool = False,
    ) -> dist.Work | None:
        state = self._state
        if op not in (dist.ReduceOp.SUM, dist.ReduceOp.AVG):
            raise UnsupportedError(
                "Sheaf cannot scale gradients by a factor of yours; call "
                "set_force_sum_reduction_for_comms(True), and FSDP will do that itself"
            )
        out = plain(output_tensor, "the shard")
        rows = [plain(input_tensor, "the gradients").view(group.size(), out.numel())]
        trained = {name: s for name, s in self._shards.items() if s.sharded_param.requires_grad}
        sizes = [shard.padded_sharded_param_size.numel() for shard in trained.values()]
        # FSDP leaves out a parameter that got no gradient, and does not say which. No block can
        # then be placed, so that call travels as it is.
        recipe = state._recipe(out.dtype, _core.op_name(op))
        if sum(sizes) != out.numel() and recipe.has_blocks():
            recipe = checked_recipe(out.dtype, op, None, state.order, state.scale_rule, state.flat)
        layout = layout_for(recipe, sizes) if recipe.has_blocks() else layout_of(out.numel())
        begins_step = self._step.begins_with(self)

        def collective(network: Network) -> None:
            if begins_step and state.error_feedback:
                state._feedback.begin_step(network)
                self._step.mark_overflow_so_far(state._feedback.flag_on(out.device))
            errors = None
            if recipe.has_blocks():
                errors = state._errors_for(list(trained), recipe, layout, network.ranks, network)
            run_reduce_scatter(recipe, network, rows, out, layout, errors)

        channel_of(group, out.device, "the shard").run(collective, [out, *rows])
        return None


def attach_to_modules(modules: Sequence[nn.Module], state: HookState) -> None:
    step, communicators = _Step(), []
    for module in modules:
        shards = module._get_fsdp_state()._fsdp_param_group  # type: ignore[operator]
        if shards is None:
            continue
        if isinstance(shards._reduce_scatter_comm, _ReduceScatter):
            raise InvalidArgumentError("Sheaf is attached to this model already")
        step.shards += shards.fsdp_params
        mesh_sizes = {shard.sharded_param.device_mesh.size() for shard in shards.fsdp_params}
        if state.error_feedback and mesh_sizes != {shards.mesh_info.shard_mesh_size}:
            raise InvalidArgumentError(
                "error_feedback under FSDP needs a mesh of one dimension, since it would not see "
                "an overflow along another"
            )
        communicators.append((module, _ReduceScatter(state, shards.fsdp_params, step)))
    for module, communicator in communicators:
        module.set_custom_reduce_scatter(communicator)  # type: ignore[operator]
