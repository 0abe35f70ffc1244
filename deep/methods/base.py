"""What every method has: perhaps a shared extractor, and modules of its own for each task."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep.embedding import Rows, Shape
from fil_theory.deep.extractors import ARCHITECTURES, perceptron
from fil_theory.deep.settings import Settings
from fil_theory.deep.trainer import Context
from fil_theory.deep.transformer import WIDTH


class Method(nn.Module):
    """A subclass says which modules a task gets, how to learn it, and how to predict."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings, self.architecture = settings, ARCHITECTURES[settings.extractor]
        self.tasks: Any = nn.ModuleList()
        self.shapes: list[Shape] = []
        if settings.shared:
            self.shared = self.new_shared()

    def new_shared(self) -> nn.Module:
        return self.architecture.extractor(self.architecture.shared_depth)

    def new_specific(self) -> nn.Module:
        return self.architecture.extractor(self.architecture.specific_depth)

    def new_head(self, outputs: int, inputs: int = WIDTH) -> nn.Module:
        return perceptron(inputs, self.settings.head_width, outputs)

    def add_task(self, shape: Shape) -> None:
        """Create the next task's modules, untrained."""
        parts = {"embedding": self.architecture.embedding(shape), **self.task_parts(shape)}
        self.tasks.append(nn.ModuleDict(parts))
        self.shapes.append(shape)

    def task_parts(self, shape: Shape) -> dict[str, nn.Module]:
        raise NotImplementedError

    def learn(self, rows: Rows, context: Context) -> None:
        """Learn the task that was added last, from its rows alone."""
        raise NotImplementedError

    def probabilities(self, rows: Rows) -> Tensor:
        raise NotImplementedError

    def calibrate(self, validation: Rows) -> None:
        """Choose on validation rows whatever training leaves open."""

    def predict(self, rows: Rows) -> Tensor:
        """Class probabilities, (rows, classes)."""
        self.eval()
        with torch.no_grad():
            return torch.cat([self.probabilities(chunk) for chunk in rows.chunks()])

    def log_loss(self, rows: Rows) -> Tensor:
        return F.nll_loss(self.predict(rows).clamp_min(1e-12).log(), rows.labels)

    def shared_tokens(self, rows: Rows) -> Tensor:
        """What the shared extractor reads."""
        task = self.tasks[rows.task]
        return task.shared_stem(task.embedding(rows))
