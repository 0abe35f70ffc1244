"""The losses of Eqs. 4, 5 and 12, and the Fisher information that Eq. 5 needs."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap
from torch.nn import functional as F

from fil_theory.deep.transformer import Transformer


def distillation(logits: Tensor, old_logits: Tensor, temperature: float) -> Tensor:
    """Eq. 4 for one old task: the cross entropy between probabilities tempered by the power 1/T."""
    return F.cross_entropy(logits / temperature, (old_logits / temperature).softmax(-1))


def elastic(weights: Tensor, anchor: Tensor, importance: Tensor) -> Tensor:
    """Eq. 5: half the importance-weighted squared distance from the old weights."""
    return (importance * (weights - anchor).square()).sum() / 2


def discriminability(logits: Tensor, old_logits: list[Tensor], labels: Tensor) -> Tensor:
    """The score s: the true class's probability, less the best that an old extractor gives it."""
    stacked = torch.stack([logits, *old_logits]).softmax(-1)
    truth = stacked.gather(2, labels[None, :, None].expand(len(stacked), -1, 1))[:, :, 0]
    return truth[0] - truth[1:].amax(0)


def discriminative(
    logits: Tensor, labels: Tensor, score: Tensor, gamma: float, normalised: bool = True
) -> Tensor:
    """Eq. 12: the cross entropy, each row weighted by exp(-gamma s).

    As printed, the weights reach e^30. The authors' code holds them constant and divides them by
    their Euclidean norm over the batch, and their values of gamma and beta2 assume so.
    """
    exponent = -gamma * score
    weights = (2 * exponent.detach()).softmax(0).sqrt() if normalised else exponent.exp()
    return (weights * F.cross_entropy(logits, labels, reduction="none")).mean()


def flatten(parameters: Iterable[Tensor]) -> Tensor:
    """All weights as one vector, which gradients flow through."""
    return torch.cat([parameter.flatten() for parameter in parameters])


def fisher_information(
    extractor: nn.Module, head: nn.Module, tokens: Tensor, labels: Tensor, batch_size: int = 256
) -> Tensor:
    """The mean over rows of each row's squared gradient, for the extractor's weights.

    The loss is the cross entropy at the true label, with dropout off.
    """
    weights = {name: weight.detach() for name, weight in extractor.named_parameters()}

    def row_loss(weights: dict[str, Tensor], row: Tensor, label: Tensor) -> Tensor:
        logits = head(functional_call(extractor, weights, (row[None],)))
        return F.cross_entropy(logits, label[None])

    def switch(per_row: bool, training: bool) -> None:
        extractor.train(training)
        if isinstance(extractor, Transformer):
            extractor.per_row = per_row

    training, summed = extractor.training, torch.zeros_like(flatten(weights.values()))
    switch(per_row=True, training=False)
    with torch.no_grad():  # `grad` still differentiates; the head's weights just get no graph
        for batch in zip(tokens.split(batch_size), labels.split(batch_size), strict=True):
            gradients = vmap(grad(row_loss), in_dims=(None, 0, 0))(weights, *batch)
            summed += flatten(each.square().sum(0) for each in gradients.values())
    switch(per_row=False, training=training)
    return summed / len(labels)
