"""The same model in plain PyTorch: the tests' oracle and the benchmark's baseline.

Each class has the parameters of its fast twin, and uses them the textbook way.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from fil_theory.deep.embedding import Embedding, Rows
from fil_theory.deep.transformer import DROPOUT, HEAD_WIDTH, HEADS, WIDTH, Transformer


class PlainEmbedding(Embedding):
    def forward(self, rows: Rows) -> Tensor:
        tokens = [self.table[0].expand(len(rows), -1)]
        tokens += [
            self.table[start + codes]
            for start, codes in zip(self.starts, rows.codes.T, strict=True)
        ]
        for at, values in enumerate(rows.numbers.T):
            hidden = F.relu(F.linear(values[:, None], self.inner[at].T, self.inner_bias[at, 0]))
            tokens.append(F.linear(hidden, self.outer[at].T, self.outer_bias[at, 0]))
        return torch.stack(tokens, dim=1)


class PlainTransformer(Transformer):
    def forward(self, x: Tensor, whole: bool = False) -> Tensor:
        for at in range(len(self.norms)):
            u = F.layer_norm(x, (WIDTH,), *self.norms[at, 0])
            projected = F.linear(u, self.qkv[at].flatten(0, 2))
            q, k, v = projected.unflatten(-1, (3, HEADS, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
            heads = torch.softmax(q @ k.mT / HEAD_WIDTH**0.5, dim=-1) @ v
            out = self.out[at].transpose(0, 1).flatten(1)
            x = u + F.linear(heads.transpose(1, 2).flatten(2), out, self.out_bias[at])

            u = F.layer_norm(x, (WIDTH,), *self.norms[at, 1])
            value, gating = F.linear(u, self.up[at], self.up_bias[at]).chunk(2, dim=-1)
            hidden = F.dropout(value * F.gelu(gating), DROPOUT, self.training)
            x = u + F.linear(hidden, self.down[at], self.down_bias[at])
        return x if whole else x[:, 0]
