"""AFEC, active forgetting with synaptic expansion and convergence (Wang et al., 2021).

EWC holds the shared extractor near its old weights, even where they hinder the new task. AFEC
also trains a twin of the extractor on the new task with no penalty, and adds a second EWC penalty
that is anchored at the twin's weights.
"""

import copy
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fil_theory.deep import losses
from fil_theory.deep.methods.ileahe import SharedSpecific
from fil_theory.deep.penalties import Penalty
from fil_theory.deep.rows import Rows
from fil_theory.deep.settings import Settings
from fil_theory.deep.trainer import Trainer, TrainingContext, Update

# The ILEAHE authors' code multiplies the twin's penalty by 50, and EWC's by 5000.
_TWIN_PENALTY_RATIO = 50 / 5000
# Few, because the twin's Fisher information is recomputed every epoch. A judgement, not tuned.
_TWIN_FISHER_ROWS = 128


class AFEC(SharedSpecific):
    """EWC with a second penalty towards `twin`, which is kept from task to task."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.twin = copy.deepcopy(self.shared)

    def learn(self, rows: Rows, context: TrainingContext) -> None:
        ewc_penalty = self.make_penalty()
        if ewc_penalty is None:  # the first task
            super().learn(rows, context)
            return
        penalty = AFECPenalty(self, ewc_penalty, rows=rows, context=context)
        trainer = self.make_trainer(rows, context, penalty)
        trainer.run(validation_loss=self.log_loss, before_epoch=penalty.advance_twin)
        self.update_importance(rows, context)

    def twin_loss(self, head: nn.Module, batch: Rows) -> Tensor:
        """Return the twin's cross entropy. It reads the main embedding, but does not train it."""
        with torch.no_grad():
            tokens = self.shared_tokens(batch)
        return F.cross_entropy(head(self.twin(tokens)), batch.labels)


class AFECPenalty:
    """The sum of AFEC's two penalties during one task. Call `advance_twin` before each epoch."""

    def __init__(
        self, method: AFEC, ewc_penalty: Penalty, rows: Rows, context: TrainingContext
    ) -> None:
        self.method = method
        self.ewc_penalty = ewc_penalty
        self.rows = rows
        self.twin_head = method.new_head(method.shapes[-1].n_classes).to(rows.device)
        update = Update(partial(method.twin_loss, self.twin_head), [method.twin, self.twin_head])
        self.twin_trainer = Trainer([rows], [update], context)
        # The twin's weights and their scaled Fisher information. They are changed in place, so
        # that a captured step sees each epoch's values.
        self.anchor = torch.zeros_like(method.importance)
        self.importance = torch.zeros_like(method.importance)

    def advance_twin(self) -> None:
        """Train the twin for one epoch, and anchor the second penalty at its new weights."""
        self.twin_trainer.run_epoch()
        twin = self.method.twin
        sample = self.rows.sample(_TWIN_FISHER_ROWS)
        fisher = self.method.fisher_information(twin, self.twin_head, sample)
        self.anchor.copy_(losses.flatten(twin.parameters()).detach())
        self.importance.copy_(_TWIN_PENALTY_RATIO * self.method.settings.fisher_scale * fisher)

    def __call__(self, tokens: Tensor, features: Tensor) -> Tensor:
        towards_old = self.ewc_penalty(tokens, features)
        towards_twin = losses.ewc_penalty(
            self.method.shared_weights(), self.anchor, self.importance
        )
        return towards_old + towards_twin
