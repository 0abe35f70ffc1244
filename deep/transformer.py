"""The Transformer extractor. It has no positions, and its first token is the row's feature.

A layer is x = LayerNorm(x), x = x + attention(x), and then the same with a GEGLU feed-forward
network. As in the authors' code, the skip connection carries the normalised input. `plain.py`
spells this out; this module computes the same function with less work, in two ways.

First, the attention's weights are folded. A head (16) is wider than a token (8). Its score for
tokens t and s is (Q x_t) . (K x_s) = (K'Q x_t) . x_s, and its output is O sum_s a_s V x_s =
(OV) sum_s a_s x_s. So K'Q and OV are multiplied out once for a batch, into 8 x 8 matrices, and the
tokens themselves serve as both keys and values.

Second, the last layer is computed for the first token alone, since no other is read.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep.sizes import ATTENTION_WIDTH, DROPOUT, HIDDEN_WIDTH, N_HEADS, WIDTH

_HAS_NUMBA = find_spec("numba") is not None


def uniform_parameter(*shape: int, fan_in: int) -> nn.Parameter:
    """Return weights of this shape, initialised as `nn.Linear` does for `fan_in` inputs."""
    bound = fan_in**-0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class FoldedWeights(NamedTuple):
    """One layer's weights after folding; or every layer's, stacked along a leading axis.

    The compiled kernel takes them in this order.
    """

    norms: Tensor  # (2, 2, WIDTH): before attention or feed-forward; gain or bias
    query: Tensor  # (N_HEADS * WIDTH, WIDTH): each head's K'Q / sqrt(ATTENTION_WIDTH)
    output: Tensor  # (WIDTH, N_HEADS * WIDTH): each head's OV
    output_bias: Tensor  # (WIDTH,)
    up: Tensor  # (2 * HIDDEN_WIDTH, WIDTH): GEGLU's values, then its gates
    up_bias: Tensor  # (2 * HIDDEN_WIDTH,)
    down: Tensor  # (WIDTH, HIDDEN_WIDTH)
    down_bias: Tensor  # (WIDTH,)


class Transformer(nn.Module):
    """A map from tokens (n_rows, n_tokens, WIDTH) to features (n_rows, WIDTH).

    With `all_tokens`, the output has the shape of the input. Each parameter stacks all `depth`
    layers along its first axis. The parameters' names and order are part of the file format.

    Attributes
    ----------
    use_kernel : bool
        Whether float32 input on the CPU goes through the compiled kernel.
    under_vmap : bool
        Set while `vmap` runs the module, which neither the kernel nor fused attention supports.
    """

    def __init__(self, depth: int) -> None:
        super().__init__()
        gain_and_bias = torch.stack([torch.ones(WIDTH), torch.zeros(WIDTH)])
        all_heads = N_HEADS * ATTENTION_WIDTH
        self.norms = nn.Parameter(gain_and_bias.repeat(depth, 2, 1, 1))
        self.qkv = uniform_parameter(depth, 3, N_HEADS, ATTENTION_WIDTH, WIDTH, fan_in=WIDTH)
        self.out = uniform_parameter(depth, N_HEADS, WIDTH, ATTENTION_WIDTH, fan_in=all_heads)
        self.out_bias = uniform_parameter(depth, WIDTH, fan_in=all_heads)
        self.up = uniform_parameter(depth, 2 * HIDDEN_WIDTH, WIDTH, fan_in=WIDTH)
        self.up_bias = uniform_parameter(depth, 2 * HIDDEN_WIDTH, fan_in=WIDTH)
        self.down = uniform_parameter(depth, WIDTH, HIDDEN_WIDTH, fan_in=HIDDEN_WIDTH)
        self.down_bias = uniform_parameter(depth, WIDTH, fan_in=HIDDEN_WIDTH)
        self.use_kernel = _HAS_NUMBA
        self.under_vmap = False

    def forward(self, x: Tensor, all_tokens: bool = False) -> Tensor:
        weights = self._folded_weights()
        n_tokens = x.shape[1]
        n_output_tokens = n_tokens if all_tokens else 1
        dropout = DROPOUT if self.training else 0.0
        if self.use_kernel and not self.under_vmap and x.is_cpu and x.dtype == torch.float32:
            from fil_theory.deep.kernel.stack import CompiledStack  # this imports numba

            x = CompiledStack.apply(x, n_output_tokens, dropout, *weights)
        else:
            by_layer = zip(*(weight.unbind() for weight in weights), strict=True)
            *earlier_layers, last_layer = map(FoldedWeights._make, by_layer)
            for layer in earlier_layers:
                x = self._layer(x, layer, n_queries=n_tokens, dropout=dropout)
            x = self._layer(x, last_layer, n_queries=n_output_tokens, dropout=dropout)
        return x if all_tokens else x[:, 0]

    def _folded_weights(self) -> FoldedWeights:
        """Return every layer's folded weights. Autograd carries gradients back through the fold."""
        query, key, value = self.qkv.unbind(dim=1)
        return FoldedWeights(
            norms=self.norms,
            query=(key.mT @ query * ATTENTION_WIDTH**-0.5).flatten(1, 2),
            output=(self.out @ value).transpose(1, 2).flatten(2),
            output_bias=self.out_bias,
            up=self.up,
            up_bias=self.up_bias,
            down=self.down,
            down_bias=self.down_bias,
        )

    def _layer(self, x: Tensor, weights: FoldedWeights, n_queries: int, dropout: float) -> Tensor:
        """Return one layer's output for the first `n_queries` tokens, computed by PyTorch."""
        n_rows = len(x)
        x = F.layer_norm(x, (WIDTH,), *weights.norms[0])
        # The heads have the same keys and values, so they are just further queries of one head.
        query = F.linear(x[:, :n_queries], weights.query)
        query = query.reshape(n_rows, n_queries * N_HEADS, WIDTH)
        if self.under_vmap:
            context = (query @ x.mT).softmax(dim=-1) @ x
        else:
            context = F.scaled_dot_product_attention(
                query[:, None], key=x[:, None], value=x[:, None], scale=1
            )
        context = context.reshape(n_rows, n_queries, -1)
        x = x[:, :n_queries] + F.linear(context, weights.output, weights.output_bias)

        x = F.layer_norm(x, (WIDTH,), *weights.norms[1])
        value, gate = F.linear(x, weights.up, weights.up_bias).chunk(2, dim=-1)
        hidden = F.dropout(value * F.gelu(gate), dropout)
        return x + F.linear(hidden, weights.down, weights.down_bias)


@contextmanager
def without_fast_paths(network: nn.Module) -> Iterator[None]:
    """Let `vmap` run every Transformer in the network, for the length of the block."""
    transformers = [
        module
        for module in network.modules()
        if isinstance(module, Transformer) and not module.under_vmap  # blocks may be nested
    ]
    for transformer in transformers:
        transformer.under_vmap = True
    try:
        yield
    finally:
        for transformer in transformers:
            transformer.under_vmap = False
