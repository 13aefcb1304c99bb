"""Generate tokens with a small transformer whose layers are split among the ranks.

torchrun --nproc-per-node 2 tensor_parallel.py

Each layer ends its attention and its MLP with an allreduce. The model runs on the back end "sheaf"
and on Gloo by turns, and nothing else differs.
"""

import argparse
import statistics
import time

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn import functional

import sheaf.torch  # noqa: F401  (registers the back end)

VOCABULARY, HEAD = 1024, 32


def own_part(weight: Tensor, axis: int) -> nn.Parameter:
    """Every rank draws the whole weight, so the model is the same on any number of them."""
    return nn.Parameter(weight.chunk(dist.get_world_size(), axis)[dist.get_rank()].contiguous())


def random_weight(*shape: int) -> Tensor:
    return torch.randn(shape) * float(shape[-1] ** -0.5)


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.to_heads = own_part(random_weight(3 * width, width), 0)  # each head's q, k and v
        self.from_heads = own_part(random_weight(width, width), 1)
        self.up = own_part(random_weight(4 * width, width), 0)
        self.down = own_part(random_weight(width, 4 * width), 1)

    def forward(self, x: Tensor, cache: Tensor, group: dist.ProcessGroup) -> Tensor:
        """`cache` has the keys and values so far, with a last place for this token's."""
        heads = functional.linear(functional.rms_norm(x, x.shape[-1:]), self.to_heads)
        projected = heads.view(len(x), -1, 3, HEAD)
        cache[:, :, :, -1] = projected[:, :, 1:].permute(2, 0, 1, 3)
        mixed = functional.scaled_dot_product_attention(projected[:, :, :1], cache[0], cache[1])
        part = functional.linear(mixed.flatten(1), self.from_heads)
        dist.all_reduce(part, group=group)
        x = x + part
        hidden = functional.gelu(functional.linear(functional.rms_norm(x, x.shape[-1:]), self.up))
        part = functional.linear(hidden, self.down)
        dist.all_reduce(part, group=group)
        return x + part


class Transformer(nn.Module):
    def __init__(self, layers: int, width: int) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.embedding = nn.Parameter(torch.randn(VOCABULARY, width))
        self.layers = nn.ModuleList(Layer(width) for _ in range(layers))
        self.output = nn.Parameter(random_weight(VOCABULARY, width))

    @torch.inference_mode()
    def generate(self, batch: int, length: int, group: dist.ProcessGroup) -> Tensor:
        heads = self.embedding.shape[1] // HEAD // group.size()
        caches = torch.empty(len(self.layers), 2, batch, heads, length, HEAD)
        tokens = [torch.arange(batch)]
        for position in range(length):
            x = self.embedding[tokens[-1]]
            for layer, cache in zip(self.layers, caches, strict=True):
                x = layer(x, cache[:, :, :, : position + 1], group)
            tokens.append(functional.linear(x, self.output).argmax(1))
        return torch.stack(tokens[1:], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"layers": 4, "width": 256, "batch": 1, "tokens": 64, "turns": 9}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    dist.init_process_group("sheaf")
    if options.width % (HEAD * dist.get_world_size()) != 0:
        parser.error(f"--width must be a multiple of {HEAD} times the number of ranks")
    groups = {"sheaf": dist.group.WORLD, "gloo": dist.new_group(backend="gloo")}
    model = Transformer(options.layers, options.width)
    rates: dict[str, list[float]] = {name: [] for name in groups}
    for _ in range(options.turns):
        for name, group in groups.items():
            start = time.perf_counter()
            tokens = model.generate(options.batch, options.tokens, group)
            rates[name].append(tokens.numel() / (time.perf_counter() - start))
    if dist.get_rank() == 0:
        ours, stock = (statistics.median(rates[name]) for name in groups)
        print(f"{ours:.0f} tokens a second, against {stock:.0f} on Gloo: {ours / stock:.2f}x")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
