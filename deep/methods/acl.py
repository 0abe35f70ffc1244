"""ACL (Ebrahimi et al., 2020), without replay.

An adversary keeps the shared features free of the task, and the two sides are kept orthogonal.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep.embedding import Rows, Shape
from fil_theory.deep.extractors import perceptron
from fil_theory.deep.methods.base import Method
from fil_theory.deep.trainer import Context, Trainer, Update
from fil_theory.deep.transformer import WIDTH

_ADVERSARIAL, _ORTHOGONAL = 0.05, 0.1


class ACL(Method):
    def task_parts(self, shape: Shape) -> dict[str, nn.Module]:
        return {
            "shared_stem": self.architecture.stem(shape),
            "specific_stem": self.architecture.stem(shape),
            "specific": self.new_specific(),
            "head": self.new_head(shape.classes, 2 * WIDTH),
        }

    def _forward(self, rows: Rows) -> tuple[Tensor, Tensor, Tensor]:
        task = self.tasks[rows.task]
        embedded = task.embedding(rows)
        shared = self.shared(task.shared_stem(embedded))
        specific = task.specific(task.specific_stem(embedded))
        return task.head(torch.cat([shared, specific], dim=1)), shared, specific

    def learn(self, rows: Rows, context: Context) -> None:
        # Class 0 is noise, and class t + 1 is task t.
        adversary = perceptron(WIDTH, 64, 64, rows.task + 2).to(rows.labels.device)

        def surprise(features: Tensor, source: int) -> Tensor:
            return -adversary(features).log_softmax(-1)[:, source].mean()

        def model_loss(batch: Rows) -> Tensor:
            logits, shared, specific = self._forward(batch)
            cosines = F.normalize(shared) @ F.normalize(specific).T
            return (
                F.cross_entropy(logits, batch.labels)
                + _ADVERSARIAL * surprise(2 * shared.detach() - shared, rows.task + 1)  # reversal
                + _ORTHOGONAL * cosines.square().mean()
            )

        def adversary_loss(batch: Rows) -> Tensor:
            with torch.no_grad():
                shared = self.shared(self.shared_tokens(batch))
            return surprise(shared, rows.task + 1) + surprise(torch.randn_like(shared), 0)

        updates = [
            Update(model_loss, [self.tasks[-1], self.shared], repeats=2),
            Update(adversary_loss, [adversary]),
        ]
        Trainer([rows], updates, context).run(self.log_loss)

    def probabilities(self, rows: Rows) -> Tensor:
        return self._forward(rows)[0].softmax(-1)
