"""The options and the memory of one model's gradient exchange."""

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

from .._errors import InvalidArgumentError, UnsupportedError
from .._types import Op, Order, ScaleRule
from ._exchange import Errors, route_of
from ._feedback import Feedback
from ._layout import Layout, layout_of
from ._network import Network
from ._recipe import Recipe, Wire, checked_recipe

_FORMAT_VERSION = 1
_OPTIONS = ("wire", "order", "scale_rule", "flat", "error_feedback")


def parameter_names(model: nn.Module) -> dict[int, str]:
    """By id. They are the same with and without torch.compile."""
    return {id(p): name.replace("_orig_mod.", "") for name, p in model.named_parameters()}


def _place() -> str | None:
    return f"rank {dist.get_rank()} of {dist.get_world_size()}" if dist.is_initialized() else None


class HookState:
    """The options of `attach` and `all_reduce_hook`, for one model.

    With no `group`, it is the model's. With `error_feedback`, what a block format loses in one step
    is added to the next. Each rank then has its own state to save.
    """

    def __init__(
        self,
        group: dist.ProcessGroup | None = None,
        wire: Wire = None,
        *,
        order: Order = "left_to_right",
        scale_rule: ScaleRule = "round_up",
        flat: bool = False,
        error_feedback: bool = False,
    ) -> None:
        if isinstance(group, str | torch.dtype):
            raise UnsupportedError(f"group is {group!r}; give a format as wire={group!r}")
        recipe = checked_recipe(torch.float32, "avg", wire, order, scale_rule, flat)
        if error_feedback and not recipe.has_blocks():
            raise InvalidArgumentError(f"error_feedback needs a block format, and wire is {wire!r}")
        self.group = group
        self.wire = recipe.wire
        self.order = order
        self.scale_rule = scale_rule
        self.flat = recipe.flat
        self.error_feedback = bool(error_feedback)
        self._feedback = Feedback()
        self._model: weakref.ref[nn.Module] | None = None
        self._names: dict[int, str] = {}
        # A state may be saved and read while there is no process group.
        self._saved_place: str | None = None
        self._saved_ranks: list[int] | None = None

    def state_dict(self) -> dict[str, Any]:
        """A copy, of plain values and CPU tensors. Take it between steps. It is not collective."""
        saved = {"version": _FORMAT_VERSION} | {name: getattr(self, name) for name in _OPTIONS}
        # torch.distributed.checkpoint keeps one copy of each key, and takes a tuple as one value.
        if self.error_feedback and (place := self._saved_place or _place()) is not None:
            saved[place] = (self._feedback.save(),)
        return saved

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """As with an optimiser, the saved options replace the present ones."""
        loaded = self._from_dict(state_dict)
        loaded._check_fit(self._names)
        for name in (*_OPTIONS, "_feedback", "_saved_place"):
            setattr(self, name, getattr(loaded, name))

    def __getstate__(self) -> dict[str, Any]:
        ranks = None
        if self.group is not None and dist.is_initialized():
            ranks = dist.get_process_group_ranks(self.group)
        return {**self.state_dict(), "group": ranks or self._saved_ranks}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self._from_dict(state)), _saved_ranks=state["group"])

    @staticmethod
    def _from_dict(saved: Mapping[str, Any]) -> "HookState":
        try:
            if saved["version"] != _FORMAT_VERSION:
                raise InvalidArgumentError(
                    f"the state has version {saved['version']!r}, and needs a later Sheaf"
                )
            state = HookState(**{name: saved[name] for name in _OPTIONS})
            places = [key for key in saved if key.startswith("rank ")]
            if places:
                state._saved_place = next((key for key in places if key == _place()), places[0])
                state._feedback = Feedback.load(*saved[state._saved_place])
        except (KeyError, TypeError, AttributeError) as error:
            raise InvalidArgumentError(
                f"that is no result of HookState.state_dict(): {error!r}"
            ) from None
        return state

    def _check_fit(self, names: dict[int, str]) -> None:
        saved, place = self._saved_place, _place()
        if saved is not None and place is not None and saved != place:
            raise InvalidArgumentError(
                f"the state is that of {saved}, and this is {place}; with error_feedback each rank "
                "saves its own, and another number of ranks starts with a new one"
            )
        if names and (unknown := self._feedback.names() - set(names.values())):
            raise InvalidArgumentError(f"the state has {min(unknown)}, which the model lacks")

    def _serve(self, model: nn.Module) -> None:
        served = None if self._model is None else self._model()
        if served is model:
            return
        if served is not None:
            raise InvalidArgumentError("this HookState serves another model; give each its own")
        names = parameter_names(model)
        self._check_fit(names)
        self._model, self._names = weakref.ref(model), names
        self._saved_place = _place()

    def _adopt(self, group: dist.ProcessGroup) -> dist.ProcessGroup:
        """The model's group, for a state that has none. A pickle keeps only a group's ranks."""
        if self._saved_ranks and self._saved_ranks != dist.get_process_group_ranks(group):
            raise InvalidArgumentError(
                f"the state was pickled with a group of the ranks {self._saved_ranks}, and the "
                "model has another; set the state's group"
            )
        return group

    def _recipe(self, dtype: torch.dtype, op: Op) -> Recipe:
        return checked_recipe(dtype, op, self.wire, self.order, self.scale_rule, self.flat)

    def _errors_for(
        self, names: Sequence[str], recipe: Recipe, layout: Layout, rows: int, network: Network
    ) -> Callable[[], Errors] | None:
        if not self.error_feedback:
            return None
        route = route_of(recipe, network)
        return functools.partial(
            self._feedback.errors_of, tuple(names), layout, rows, network, route
        )


def layout_for(recipe: Recipe, sizes: Sequence[int]) -> Layout:
    """A small gradient would be lost in a block with another parameter's large one."""
    return layout_of(*sizes) if recipe.has_blocks() else layout_of(sum(sizes))
