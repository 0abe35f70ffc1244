"""The two forms of L^o in Eq. 13, which keeps the shared extractor useful to earlier tasks.

They are modules, so that `stacking.py` finds their tensors. They last for one task, and are not
stored with a model.
"""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from fil_theory.deep import losses

# A function of the shared extractor's input tokens and output features.
Penalty = Callable[[Tensor, Tensor], Tensor]


class EWCPenalty(nn.Module):
    """Eq. 11, which keeps the weights that earlier tasks need near their present values."""

    anchor: Tensor
    importance: Tensor

    def __init__(self, extractor: nn.Module, importance: Tensor) -> None:
        super().__init__()
        self.extractor = extractor
        self.register_buffer("anchor", losses.flatten(extractor.parameters()).detach())
        self.register_buffer("importance", importance)

    def forward(self, tokens: Tensor, features: Tensor) -> Tensor:
        weights = losses.flatten(self.extractor.parameters())
        return losses.ewc_penalty(weights, self.anchor, self.importance)


class DistillationPenalty(nn.Module):
    """Eq. 10, which keeps the earlier heads' outputs on the new rows as they are now."""

    def __init__(
        self,
        extractor: nn.Module,
        old_heads: list[nn.Module],
        temperature: float,
        has_gradient: bool,
    ) -> None:
        super().__init__()
        self.teacher = copy.deepcopy(extractor).eval()
        self.old_heads = copy.deepcopy(nn.ModuleList(old_heads))
        self.temperature = temperature
        self.has_gradient = has_gradient
        self.requires_grad_(False)

    def forward(self, tokens: Tensor, features: Tensor) -> Tensor:
        old_features = self.teacher(tokens.detach())
        if not self.has_gradient:
            features = features.detach()
        by_task = [
            losses.distillation_loss(head(features), head(old_features), self.temperature)
            for head in self.old_heads
        ]
        return torch.stack(by_task).mean()
