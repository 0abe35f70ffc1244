"""The losses of Eqs. 4, 5 and 12, and the Fisher information that Eq. 5 needs.

A loss that only one rival method uses is in that method's module.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap
from torch.nn import functional as F

from fil_theory.deep.transformer import without_fast_paths


def distillation_loss(logits: Tensor, old_logits: Tensor, temperature: float) -> Tensor:
    """Return Eq. 4 for one old task: the cross entropy of the new against the old probabilities.

    Both are first raised to the power 1 / temperature and normalised, which is the same as
    dividing their logits by the temperature.
    """
    return F.cross_entropy(logits / temperature, (old_logits / temperature).softmax(dim=-1))


def ewc_penalty(weights: Tensor, anchor: Tensor, importance: Tensor) -> Tensor:
    """Return Eq. 5: half the importance-weighted squared distance from the weights `anchor`."""
    return (importance * (weights - anchor).square()).sum() / 2


def discriminability(logits: Tensor, old_logits: list[Tensor], labels: Tensor) -> Tensor:
    """Return each row's score s of Section 3.2.

    It is the probability of the true class by the new task's specific extractor (`logits`), less
    the highest such probability by an earlier task's specific extractor (`old_logits`).
    """
    probabilities = torch.stack([logits, *old_logits]).softmax(dim=-1)  # (extractor, row, class)
    true_class = labels[None, :, None].expand(len(probabilities), -1, 1)
    of_true_class = probabilities.gather(dim=2, index=true_class)[:, :, 0]
    return of_true_class[0] - of_true_class[1:].amax(dim=0)


def discriminative_loss(
    logits: Tensor, labels: Tensor, score: Tensor, gamma: float, normalised: bool = True
) -> Tensor:
    """Return Eq. 12: the mean cross entropy, with each row weighted by exp(-gamma * score).

    As printed, the weights reach e^30. The authors' code holds them constant and divides them by
    their Euclidean norm over the batch, and their values of gamma and beta2 assume so.
    `normalised` does the same.
    """
    exponent = -gamma * score
    if normalised:
        # This gives exp(exponent) / ||exp(exponent)||, and cannot overflow.
        squared_weight = (2 * exponent.detach()).softmax(dim=0)
        sample_weight = squared_weight.sqrt()
    else:
        sample_weight = exponent.exp()
    return (sample_weight * F.cross_entropy(logits, labels, reduction="none")).mean()


def flatten(parameters: Iterable[Tensor]) -> Tensor:
    """Return the parameters as one vector, through which gradients flow."""
    return torch.cat([parameter.flatten() for parameter in parameters])


def fisher_information(
    extractor: nn.Module, head: nn.Module, tokens: Tensor, labels: Tensor, batch_size: int = 256
) -> Tensor:
    """Return the diagonal of the empirical Fisher information of the extractor's weights.

    This is Omega of Eq. 5: the mean over rows of each row's squared gradient. The loss is the
    cross entropy at the true label, with dropout off. Squaring a whole batch's gradient would let
    opposite rows cancel, so `vmap` computes the rows' gradients apart, `batch_size` at a time.
    The result is in the order of `flatten(extractor.parameters())`.
    """
    weights = {name: weight.detach() for name, weight in extractor.named_parameters()}

    def row_loss(weights: dict[str, Tensor], row: Tensor, label: Tensor) -> Tensor:
        logits = head(functional_call(extractor, weights, (row[None],)))
        return F.cross_entropy(logits, label[None])

    row_gradients = vmap(grad(row_loss), in_dims=(None, 0, 0))
    sum_of_squares = torch.zeros_like(flatten(weights.values()))
    batches = zip(tokens.split(batch_size), labels.split(batch_size), strict=True)
    # `grad` still differentiates under `no_grad`; the head's weights just get no graph.
    with _ready_for_vmap(extractor), torch.no_grad():
        for batch_tokens, batch_labels in batches:
            gradients = row_gradients(weights, batch_tokens, batch_labels).values()
            sum_of_squares += flatten(gradient.square().sum(dim=0) for gradient in gradients)
    return sum_of_squares / len(labels)


@contextmanager
def _ready_for_vmap(extractor: nn.Module) -> Iterator[None]:
    """Turn off dropout, and the Transformer's fast paths, for the length of the block."""
    was_training = extractor.training
    extractor.eval()
    try:
        with without_fast_paths(extractor):
            yield
    finally:
        extractor.train(was_training)
