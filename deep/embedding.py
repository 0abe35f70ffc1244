"""A task's rows as tensors, and their embedding as a sequence of tokens."""

from dataclasses import dataclass, replace
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep.transformer import HIDDEN, WIDTH, uniform


@dataclass(frozen=True)
class Shape:
    """What a task's modules need to know: each dictionary's size, and two counts."""

    levels: tuple[int, ...]
    numbers: int
    classes: int

    @property
    def tokens(self) -> int:
        return 1 + len(self.levels) + self.numbers


@dataclass(frozen=True)
class Rows:
    """Rows of one task, resident on the device."""

    codes: Tensor  # (rows, categorical attributes)
    numbers: Tensor  # (rows, numerical attributes), standardised
    labels: Tensor  # (rows,)
    task: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Tensor | slice) -> "Rows":
        return Rows(self.codes[index], self.numbers[index], self.labels[index], self.task)

    def chunks(self, size: int = 512) -> list["Rows"]:
        return [self[start : start + size] for start in range(0, len(self), size)]

    def sample(self, most: int) -> "Rows":
        return self[torch.randperm(len(self), device=self.labels.device)[:most]]

    def scrambled(self) -> "Rows":
        """Each column shuffled on its own: unlabelled rows, realistic only in their marginals."""

        def shuffle(block: Tensor) -> Tensor:
            return block.gather(0, torch.rand(block.shape, device=block.device).argsort(0))

        return replace(self, codes=shuffle(self.codes), numbers=shuffle(self.numbers))


class Embedding(nn.Module):
    """The learnt token, a dictionary entry per category, and a 1-32-8 perceptron per number."""

    starts: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        *starts, size = accumulate(shape.levels, initial=1)
        self.register_buffer("starts", torch.tensor(starts, dtype=torch.long), persistent=False)
        self.table = nn.Parameter(torch.randn(size, WIDTH))  # row 0 is the token
        with torch.no_grad():  # a dictionary's last entry, "unknown", may never be trained
            self.table[[end - 1 for end in [*starts[1:], size] if starts]] = 0
        self.inner = uniform(shape.numbers, 1, HIDDEN, fan_in=1)
        self.inner_bias = uniform(shape.numbers, 1, HIDDEN, fan_in=1)
        self.outer = uniform(shape.numbers, HIDDEN, WIDTH, fan_in=HIDDEN)
        self.outer_bias = uniform(shape.numbers, 1, WIDTH, fan_in=HIDDEN)

    def forward(self, rows: Rows) -> Tensor:
        entries = F.pad(rows.codes + self.starts, (1, 0))
        looked_up = self.table.index_select(0, entries.flatten()).view(len(rows), -1, WIDTH)
        hidden = torch.baddbmm(self.inner_bias, rows.numbers.T[:, :, None], self.inner).relu()
        numbers = torch.baddbmm(self.outer_bias, hidden, self.outer)
        return torch.cat([looked_up, numbers.transpose(0, 1)], dim=1)
