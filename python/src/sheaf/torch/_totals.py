"""Exact totals across ranks. They merge as integers, so the back end's own allreduce will do."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _core
from .._errors import InvalidArgumentError, UnsupportedError
from .._total import Total
from ._collectives import member_group
from ._tensors import plain


def _mesh_of(tensor: Any) -> Any:
    """None for a plain tensor. Importing DTensor takes a second, and its users have done so."""
    module = sys.modules.get("torch.distributed.tensor")
    return tensor.device_mesh if module and isinstance(tensor, module.DTensor) else None


def _local(tensor: Any, name: str) -> Tensor:
    if _mesh_of(tensor) is None:
        return plain(tensor, name)
    if any(placement.is_partial() for placement in tensor.placements):
        raise InvalidArgumentError(f"{name} is a partial sum on each rank; redistribute it first")
    return plain(tensor.detach().to_local(), name)


def _ranks_of(mesh: Any) -> set[int]:
    return set(mesh.mesh.flatten().tolist())


def _check_group(group: dist.ProcessGroup, tensors: Sequence[Tensor], mesh_ranks: set[int]) -> None:
    if missing := mesh_ranks.difference(dist.get_process_group_ranks(group)):
        raise InvalidArgumentError(
            f"group lacks rank {min(missing)} of the tensors' mesh; give a group that has the "
            "whole mesh, or none"
        )
    if any(_mesh_of(tensor) is None for tensor in tensors):
        raise InvalidArgumentError(
            "group is given, and a plain tensor among DTensors could be a copy or a share; say "
            "which with DTensor.from_local, or give no group"
        )


class _Sharding:
    """Which group a set of tensors is split over, and which copy of each element counts."""

    def __init__(self, tensors: Sequence[Tensor], group: dist.ProcessGroup | None) -> None:
        ranks = {mesh: _ranks_of(mesh) for mesh in dict.fromkeys(map(_mesh_of, tensors)) if mesh}
        self.group, self._ranks = group, ranks
        if not ranks:
            return
        widest = max(ranks, key=lambda mesh: len(ranks[mesh]))
        if not all(own <= ranks[widest] for own in ranks.values()):
            raise InvalidArgumentError("the tensors lie on meshes of which none has all the ranks")
        self._first_rank = min(ranks[widest])
        if group is not None:
            _check_group(member_group(group), tensors, ranks[widest])
        elif widest.ndim == 1:
            self.group = widest.get_group()
        elif len(ranks[widest]) == dist.get_world_size():
            self.group = member_group(None)
        else:
            raise InvalidArgumentError(
                "the tensors lie on a mesh of several dimensions that is only part of the job; "
                "give the group that the whole model is split over"
            )

    def counts_here(self, tensor: Any) -> bool:
        """A DTensor is also replicated along the dimensions that its mesh lacks."""
        mesh = _mesh_of(tensor)
        if mesh is None:
            return True
        place = mesh.get_coordinate()
        if place is None or self._first_rank not in self._ranks[mesh]:
            return False
        pairs = zip(tensor.placements, place, strict=True)
        return all(index == 0 for placement, index in pairs if placement.is_replicate())


class _Words:
    """A total that is added to on each tensor's own device."""

    def __init__(self, parts: int = 1) -> None:
        self._length = parts * _core.TOTAL_WORDS
        self._by_device: dict[torch.device, Tensor] = {}

    def _on(self, device: torch.device) -> Tensor:
        if device not in self._by_device:
            self._by_device[device] = torch.zeros(self._length, dtype=torch.int64, device=device)
        return self._by_device[device]

    def add(self, x: Tensor, y: Tensor | None) -> None:
        _core.add_to_words(self._on(x.device), x, y)

    def total(self, group: dist.ProcessGroup | None = None) -> Total:
        device = torch.device("cpu") if group is None else _device_for(group, self._by_device)
        words = self._on(device)
        for other in self._by_device.values():
            if other is not words:
                words += other.to(device)
        if group is not None:
            dist.all_reduce(words, group=group)
        return Total(words.cpu().numpy())


def _device_for(group: dist.ProcessGroup, used: Iterable[torch.device]) -> torch.device:
    """All ranks must choose the same back end, also those that have no tensor."""
    kinds = [pair.partition(":")[0] for pair in dist.get_backend_config(group).split(",")]
    if "cpu" in kinds:
        return torch.device("cpu")
    return next((device for device in used if device.type in kinds), torch.device(kinds[0]))


def total(x: Tensor, y: Tensor | None = None, group: dist.ProcessGroup | None = None) -> Total:
    """The exact sum of all ranks' `x`, or of their products x * y, in one collective.

    Each element of a DTensor counts once, and the default group is then that of its mesh. A wider
    group adds up the DTensors of all its meshes.
    """
    local = _local(x, "x")
    layouts = [(_mesh_of(each), getattr(each, "placements", None)) for each in (x, y)]
    if y is not None and layouts[0] != layouts[1]:
        raise InvalidArgumentError("x and y are not sharded alike; redistribute one")
    sharding, words = _Sharding([x], group), _Words(2 if local.is_complex() else 1)
    members = member_group(sharding.group)
    factor = None if y is None else _local(y, "y")
    if not sharding.counts_here(x):  # but the dtypes are checked on every rank
        local, factor = local.new_empty(0), None if factor is None else factor.new_empty(0)
    words.add(local, factor)
    return words.total(members)


def _completed(gradient: Any) -> Any:
    """Sequence parallelism leaves partial sums, whose squares do not add up."""
    if _mesh_of(gradient) is None or not any(each.is_partial() for each in gradient.placements):
        return gradient
    whole = sys.modules["torch.distributed.tensor"].Replicate()
    return gradient.redistribute(
        placements=[whole if each.is_partial() else each for each in gradient.placements]
    )


def _values_of(gradient: Tensor) -> Tensor:
    if gradient.is_sparse:
        gradient = gradient.coalesce().values()
    values = _local(gradient.resolve_conj().resolve_neg(), "a gradient")
    return torch.view_as_real(values) if values.is_complex() else values


@torch.no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
    *,
    group: dist.ProcessGroup | None = None,
) -> Tensor:
    """Like PyTorch's, with a norm whose bits do not depend on the sharding. That is a float64.

    Gradients that are DTensors are summed over their mesh, in one collective. Plain ones are whole,
    as under DDP, unless `group` says that they are this rank's share of that group's.
    `foreach` has no effect.
    """
    if norm_type != 2:
        raise UnsupportedError(f"norm_type is {norm_type!r}; only 2 has an exact sum")
    given = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    sharding = _Sharding(given, group)
    gradients: list[Any] = [each.grad for each in given if each.grad is not None]
    shared, whole = _Words(), _Words()
    for gradient in map(_completed, gradients):
        values = _values_of(gradient)
        if sharding.counts_here(gradient):
            (whole if group is None and _mesh_of(gradient) is None else shared).add(values, values)
    members = None if sharding.group is None else member_group(sharding.group)
    norm = math.sqrt(float(shared.total(members) + whole.total()))
    if error_if_nonfinite and not math.isfinite(norm):
        raise RuntimeError(f"the gradients' norm is {norm}, and so cannot be clipped")

    factor = float(max_norm) / (norm + 1e-6)
    if not factor >= 1:
        # On the CPU, _foreach_mul_ would first round the factor to a gradient's dtype.
        for each in gradients:
            (each.to_local() if _mesh_of(each) else each).mul_(factor)
    return torch.tensor(norm, dtype=torch.float64, device="cpu")
