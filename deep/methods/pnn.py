"""PNN (Rusu et al., 2016): a new column for each task, fed sideways by the frozen old ones."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep.embedding import Rows, Shape
from fil_theory.deep.extractors import perceptron
from fil_theory.deep.methods.base import Method
from fil_theory.deep.trainer import Context, Trainer, Update
from fil_theory.deep.transformer import WIDTH


class Lateral(nn.Module):
    """The old columns' activations, each times a learnt scalar, joined and passed to a network."""

    def __init__(self, columns: int, network: nn.Module) -> None:
        super().__init__()
        self.scales, self.network = nn.Parameter(torch.full((columns, 1), 0.1)), network

    def forward(self, activations: list[Tensor]) -> Tensor:
        return self.network((torch.stack(activations, dim=-2) * self.scales).flatten(-2))


class PNN(Method):
    def task_parts(self, shape: Shape) -> dict[str, nn.Module]:
        old, wide, layer = len(self.tasks), self.settings.head_width, self.architecture.extractor
        parts = {
            "stem": self.architecture.stem(shape),
            "first": layer(1),
            "second": layer(1),
            "hidden": nn.Linear(WIDTH, wide),
            "output": nn.Linear(wide, shape.classes),
        }
        if old:
            into_second = nn.Sequential(nn.Linear(old * WIDTH, WIDTH), nn.ReLU(), layer(1))
            parts["into_second"] = Lateral(old, into_second)
            parts["into_hidden"] = Lateral(old, perceptron(old * WIDTH, WIDTH, wide))
            parts["into_output"] = Lateral(old, perceptron(old * wide, wide, shape.classes))
        return parts

    def _logits(self, rows: Rows) -> Tensor:
        task = self.tasks[rows.task]
        tokens = task.stem(task.embedding(rows))
        firsts: list[Tensor] = []
        seconds: list[Tensor] = []
        hiddens: list[Tensor] = []
        for column in list(self.tasks)[: rows.task + 1]:
            first = column.first(tokens, whole=True)
            second = column.second(first) + (column.into_second(firsts) if firsts else 0)
            hidden = F.relu(column.hidden(second) + (column.into_hidden(seconds) if seconds else 0))
            firsts.append(first)
            seconds.append(second)
            hiddens.append(hidden)
        return task.output(hiddens[-1]) + (task.into_output(hiddens[:-1]) if rows.task else 0)

    def learn(self, rows: Rows, context: Context) -> None:
        self.tasks[:-1].requires_grad_(False)

        def loss(batch: Rows) -> Tensor:
            return F.cross_entropy(self._logits(batch), batch.labels)

        Trainer([rows], [Update(loss, [self.tasks[-1]])], context).run(self.log_loss)

    def probabilities(self, rows: Rows) -> Tensor:
        return self._logits(rows).softmax(-1)
