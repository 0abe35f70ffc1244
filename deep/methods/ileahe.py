"""ILEAHE itself: a shared and a specific side, trained by Eq. 13 and mixed by Eq. 7.

A side is an extractor with a classification head. The shared extractor is trained on every task,
under a penalty against forgetting. Everything else belongs to one task, and is not trained again.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep import losses
from fil_theory.deep.methods.base import Method
from fil_theory.deep.penalties import DistillationPenalty, EWCPenalty, Penalty
from fil_theory.deep.rows import Rows, TaskShape
from fil_theory.deep.settings import Settings
from fil_theory.deep.trainer import Trainer, TrainingContext, Update

# Per-row gradients are slow, so the Fisher information uses a sample. A judgement, not tuned.
_FISHER_ROWS = 1024
_ALPHA_GRID = (0.1, 0.2, 0.3, 0.4, 0.5)  # the grid of the authors' search


class SharedSpecific(Method):
    """ILEAHE; and, with parts switched off in its settings, LwF, EWC and the rows of Table 5."""

    importance: Tensor  # for EWC: the mean, over the tasks so far, of their Fisher information

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.regulariser == "ewc":
            self.register_buffer("importance", torch.zeros_like(self.shared_weights()))

    def task_parts(self, shape: TaskShape) -> dict[str, nn.Module]:
        parts = {}
        if self.settings.shared:
            parts["shared_stem"] = self.architecture.stem(shape)
            parts["shared_head"] = self.new_head(shape.n_classes)
        if self.settings.specific:
            parts["specific_stem"] = self.architecture.stem(shape)
            parts["specific"] = self.new_specific_extractor()
            parts["specific_head"] = self.new_head(shape.n_classes)
        return parts

    def add_task(self, shape: TaskShape) -> None:
        super().add_task(shape)
        self.tasks[-1].register_buffer("alpha", torch.tensor(self.settings.alpha))

    def learn(self, rows: Rows, context: TrainingContext) -> None:
        trainer = self.make_trainer(rows, context, self.make_penalty())
        trainer.run(validation_loss=self.log_loss)
        self.update_importance(rows, context)

    def make_trainer(
        self, rows: Rows, context: TrainingContext, penalty: Penalty | None
    ) -> Trainer:
        """Return a trainer of `trained_modules` on Eq. 13."""
        update = Update(lambda batch: self.loss(batch, penalty), self.trained_modules())
        return Trainer([rows], [update], context)

    def trained_modules(self) -> list[nn.Module]:
        """Return the latest task's modules, and the shared extractor if there is one."""
        modules = [self.tasks[-1]]
        if self.settings.shared:
            modules.append(self.shared)
        return modules

    def loss(self, batch: Rows, penalty: Penalty | None = None) -> Tensor:
        """Return Eq. 13 on one batch, with the terms that the settings switch on."""
        settings = self.settings
        task = self.tasks[batch.task]
        embedded = task.embedding(batch)
        terms = []
        if settings.shared:
            tokens = task.shared_stem(embedded)
            features = self.shared(tokens)
            terms.append(F.cross_entropy(task.shared_head(features), batch.labels))  # Eq. 8
            if penalty is not None:
                terms.append(settings.beta1 * penalty(tokens, features))
        if settings.specific:
            tokens = task.specific_stem(embedded)
            logits = task.specific_head(task.specific(tokens))
            terms.append(F.cross_entropy(logits, batch.labels))  # Eq. 9
            if settings.discriminate and batch.task > 0:
                terms.append(settings.beta2 * self._discriminative_loss(batch, tokens, logits))
        return sum(terms[1:], start=terms[0])

    def _discriminative_loss(self, batch: Rows, tokens: Tensor, logits: Tensor) -> Tensor:
        """Return Eq. 12. The earlier specific extractors get this task's tokens and head."""
        head = self.tasks[batch.task].specific_head
        with torch.no_grad():
            old_logits = [head(task.specific(tokens)) for task in self.earlier_tasks()]
        return losses.discriminative_loss(
            logits,
            batch.labels,
            score=losses.discriminability(logits, old_logits, batch.labels),
            gamma=self.settings.gamma,
            normalised=self.settings.normalise_weights,
        )

    def make_penalty(self) -> Penalty | None:
        """Return L^o, anchored at the present shared extractor; or None if there is to be none."""
        settings = self.settings
        if settings.regulariser is None or len(self.tasks) == 1:
            return None
        if settings.regulariser == "ewc":
            return EWCPenalty(self.shared, importance=settings.fisher_scale * self.importance)
        return DistillationPenalty(
            self.shared,
            old_heads=[task.shared_head for task in self.earlier_tasks()],
            temperature=settings.temperature,
            has_gradient=settings.distillation_gradient,
        )

    def shared_weights(self) -> Tensor:
        """Return the shared extractor's weights as one vector, through which gradients flow."""
        return losses.flatten(self.shared.parameters())

    def fisher_information(self, extractor: nn.Module, head: nn.Module, rows: Rows) -> Tensor:
        """Return the Fisher information, on these rows, of an extractor of the shared tokens."""
        with torch.no_grad():
            tokens = self.shared_tokens(rows)
        return losses.fisher_information(extractor, head, tokens=tokens, labels=rows.labels)

    def update_importance(self, rows: Rows, context: TrainingContext) -> None:
        """Record for EWC which shared weights the latest task needs, while its rows are at hand."""
        if self.settings.regulariser != "ewc":
            return
        sample = rows.sample(_FISHER_ROWS)
        fisher = self.fisher_information(self.shared, self.tasks[-1].shared_head, sample)
        fisher = fisher.clamp_min(context.schedule.fisher_floor)
        self.importance += (fisher - self.importance) / len(self.tasks)  # a running mean

    def features(self, rows: Rows) -> dict[str, Tensor]:
        """Return the features of each side that exists, under "shared" and "specific"."""
        task = self.tasks[rows.task]
        embedded = task.embedding(rows)
        features = {}
        if self.settings.shared:
            features["shared"] = self.shared(task.shared_stem(embedded))
        if self.settings.specific:
            features["specific"] = task.specific(task.specific_stem(embedded))
        return features

    def probabilities(self, rows: Rows) -> Tensor:
        """Return Eq. 7, the mix of the two sides' probabilities; or those of the only side."""
        task = self.tasks[rows.task]
        by_side = [
            task[f"{side}_head"](features).softmax(dim=-1)
            for side, features in self.features(rows).items()
        ]
        if len(by_side) == 1:
            return by_side[0]
        shared, specific = by_side
        return task.alpha * shared + (1 - task.alpha) * specific

    def choose_alpha(self, validation: Rows) -> None:
        """Set the latest task's alpha to the value of the grid with the lowest log loss."""
        if not (self.settings.shared and self.settings.specific):
            return
        alpha = self.tasks[-1].alpha

        def log_loss_with(value: float) -> float:
            alpha.fill_(value)
            return float(self.log_loss(validation))

        alpha.fill_(min(_ALPHA_GRID, key=log_loss_with))
