"""DMC (Zhang et al., 2020): train a fresh model on the new task, then distil both into a student.

The unlabelled data are column-shuffled rows of the current task, in that task's embedding.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep.embedding import Rows
from fil_theory.deep.methods.ileahe import SharedSpecific
from fil_theory.deep.trainer import Context, Trainer, Update


class DMC(SharedSpecific):
    def learn(self, rows: Rows, context: Context) -> None:
        if rows.task == 0:
            super().learn(rows, context)
            return
        device, old_teacher = rows.labels.device, self.shared
        self.shared = self.new_shared().to(device)
        super().learn(rows, context)
        new_teacher = self.shared
        taught = copy.deepcopy([task.shared_head for task in self.tasks])

        self.shared = self.new_shared().to(device)
        for task, shape in zip(self.tasks, self.shapes, strict=True):
            task["shared_head"] = self.new_head(shape.classes).to(device)
        heads = nn.ModuleList(task.shared_head for task in self.tasks)

        def double_distillation(batch: Rows) -> Tensor:
            with torch.no_grad():
                tokens = self.shared_tokens(batch.scrambled())
                old, new = old_teacher(tokens), new_teacher(tokens)
                targets = torch.cat([*(head(old) for head in taught[:-1]), taught[-1](new)], dim=1)
            features = self.shared(tokens)
            logits = torch.cat([head(features) for head in heads], dim=1)
            return F.mse_loss(logits, targets - targets.mean(0))

        Trainer([rows], [Update(double_distillation, [self.shared, heads])], context).run(
            plateaus=1
        )
