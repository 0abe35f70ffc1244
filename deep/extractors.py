"""The extractors of Table 6, and the small networks around them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep.embedding import Embedding, Shape
from fil_theory.deep.plain import PlainEmbedding, PlainTransformer
from fil_theory.deep.transformer import DROPOUT, WIDTH, Transformer


def perceptron(*widths: int, dropout: float = 0.0) -> nn.Sequential:
    """Linear layers with ReLU between them."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.ReLU(), nn.Dropout(dropout)] if layers else []
        layers.append(nn.Linear(before, after))
    return nn.Sequential(*layers)


class MLP(nn.Module):
    """8-128, `depth` layers of 128, 128-8. Its input is the one token that `_flatten` makes."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.layers = perceptron(WIDTH, *[128] * (depth + 1), WIDTH, dropout=DROPOUT)

    def forward(self, x: Tensor, whole: bool = False) -> Tensor:
        return self.layers(x if whole else x[:, 0])


class RNN(nn.Module):
    """An Elman network with ReLU, read at its last position. Unlike `nn.RNN`, vmap can run it."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.inputs = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(depth))
        self.states = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(depth))

    def forward(self, x: Tensor, whole: bool = False) -> Tensor:
        for at, (from_input, from_state) in enumerate(zip(self.inputs, self.states, strict=True)):
            states = [torch.zeros_like(x[:, 0])]
            for token in from_input(F.dropout(x, DROPOUT, self.training and at > 0)).unbind(1):
                states.append(F.relu(token + from_state(states[-1])))
            x = torch.stack(states[1:], dim=1)
        return x if whole else x[:, -1]


def _flatten(shape: Shape) -> nn.Module:
    layers = perceptron(shape.tokens * WIDTH, 128, WIDTH)
    return nn.Sequential(nn.Flatten(), layers, nn.Unflatten(1, (1, WIDTH)))


@dataclass(frozen=True)
class Architecture:
    """A kind of extractor. A `stem` is a task's own way into it."""

    extractor: Callable[[int], nn.Module]
    shared_depth: int
    specific_depth: int
    stem: Callable[[Shape], nn.Module] = nn.Identity
    embedding: type[Embedding] = Embedding


ARCHITECTURES = {
    "transformer": Architecture(Transformer, 4, 2),
    "mlp": Architecture(MLP, 2, 1, _flatten),
    "rnn": Architecture(RNN, 2, 1),
    "plain": Architecture(PlainTransformer, 4, 2, embedding=PlainEmbedding),
}
