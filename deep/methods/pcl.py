"""PCL (Hu et al., 2021): one head per class, each trained on that class alone.

As in the ILEAHE paper there is no pre-trained extractor, so it is trained along and not frozen.
"""

from functools import partial

import torch
from torch import Tensor, nn

from fil_theory.deep import losses
from fil_theory.deep.embedding import Rows, Shape
from fil_theory.deep.methods.base import Method
from fil_theory.deep.trainer import Context, Trainer, Update

_HOLISTIC, _TRANSFER = 1e7, 1e5


class PCL(Method):
    def task_parts(self, shape: Shape) -> dict[str, nn.Module]:
        heads = nn.ModuleList(self.new_head(1) for _ in range(shape.classes))
        return {"shared_stem": self.architecture.stem(shape), "heads": heads}

    def learn(self, rows: Rows, context: Context) -> None:
        task = self.tasks[-1]
        earlier = [head for each in list(self.tasks)[:-1] for head in each.heads]
        for label, head in enumerate(task.heads):
            mean = None
            if earlier:
                mean = torch.stack([losses.flatten(each.parameters()) for each in earlier])
                mean = mean.mean(0).detach()
                nn.utils.vector_to_parameters(mean.clone(), head.parameters())
            modules = [task.embedding, task.shared_stem, self.shared, head]
            update = Update(partial(self._one_class_loss, head, mean), modules)
            Trainer([rows[rows.labels == label]], [update], context).run()
            earlier.append(head)

    def _one_class_loss(self, head: nn.Module, mean: Tensor | None, batch: Rows) -> Tensor:
        features = self.shared(self.shared_tokens(batch))
        scores = head(features)
        (slopes,) = torch.autograd.grad(scores.sum(), features, create_graph=True)
        loss = -(scores.sigmoid() + 0.01).log().mean()
        loss = loss + _HOLISTIC * slopes.square().sum(1).pow(4).mean()
        if mean is not None:
            loss = loss + _TRANSFER * (losses.flatten(head.parameters()) - mean).square().sum()
        return loss

    def probabilities(self, rows: Rows) -> Tensor:
        features = self.shared(self.shared_tokens(rows))
        return torch.cat([head(features) for head in self.tasks[rows.task].heads], 1).softmax(-1)
