"""Memory that a channel keeps from one round to the next."""

import math

import torch
from torch import Tensor


class Scratch:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.slot = 0  # rounds that are in flight together each have their own
        self._blocks: dict[tuple[int, str], Tensor] = {}

    def get(self, name: str, *shape: int, dtype: torch.dtype = torch.uint8) -> Tensor:
        """A tensor that lasts until the next with that name in this slot."""
        key, size = (self.slot, name), math.prod(shape) * dtype.itemsize
        if key not in self._blocks or len(self._blocks[key]) < size:
            with torch.inference_mode(False):
                self._blocks[key] = torch.empty(size, dtype=torch.uint8, device=self.device)
        return self._blocks[key][:size].view(dtype).view(shape)
