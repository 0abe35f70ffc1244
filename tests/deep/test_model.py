import numpy as np
import pytest

torch = pytest.importorskip("torch")

from fil_theory.deep import losses  # noqa: E402
from fil_theory.deep.embedding import Embedding, Rows, Shape  # noqa: E402
from fil_theory.deep.extractors import MLP, RNN, perceptron  # noqa: E402
from fil_theory.deep.plain import PlainEmbedding, PlainTransformer  # noqa: E402
from fil_theory.deep.transformer import Transformer  # noqa: E402


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def shaken(model):
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.3 * torch.randn_like(weight)
    return model


@pytest.mark.parametrize("use_kernel", [True, False])
@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(("rows", "tokens", "depth"), [(1, 2, 1), (33, 7, 2), (70, 16, 4)])
def test_outputs_and_gradients_equal_the_plain_model(use_kernel, whole, rows, tokens, depth):
    fast, plain = shaken(Transformer(depth)).eval(), PlainTransformer(depth).double().eval()
    fast.use_kernel = use_kernel
    plain.load_state_dict(fast.state_dict())
    x = torch.randn(rows, tokens, 8, requires_grad=True)
    outputs = fast(x, whole), plain(x.double(), whole)
    torch.testing.assert_close(outputs[0].double(), outputs[1], atol=3e-4, rtol=1e-4)
    direction = torch.randn_like(outputs[0])
    ours, theirs = (
        torch.autograd.grad((output * direction).sum(), [x, *model.parameters()])
        for output, model in zip(outputs, (fast, plain), strict=True)
    )
    for a, b in zip(ours, theirs, strict=True):
        assert (a - b).abs().max() <= 1e-3 * b.abs().max()


def test_the_kernels_dropout_has_the_plain_mean_and_spread_and_a_true_gradient():
    fast, plain = shaken(Transformer(1)), PlainTransformer(1)
    plain.load_state_dict(fast.state_dict())
    x = torch.randn(1, 4, 8).repeat(20_000, 1, 1)
    ours, theirs = fast(x), plain(x)
    torch.testing.assert_close(
        ours.mean(0), theirs.mean(0), atol=0.05 * theirs.std(0).max().item(), rtol=0
    )
    torch.testing.assert_close(ours.std(0), theirs.std(0), atol=0, rtol=0.1)

    def value(x):
        torch.manual_seed(1)
        return fast(x).sum()

    x, step = torch.randn(5, 4, 8, requires_grad=True), 1e-3 * torch.randn(5, 4, 8)
    (slope,) = torch.autograd.grad(value(x), x)
    change = (value(x + step) - value(x - step)).item() / 2
    assert (slope * step).sum().item() == pytest.approx(change, rel=0.02)


def test_the_order_of_the_attributes_does_not_matter():
    model, x = shaken(Transformer(4)).eval(), torch.randn(10, 9, 8)
    shuffled = x[:, [0, 5, 3, 8, 1, 2, 7, 4, 6]]
    torch.testing.assert_close(model(shuffled), model(x), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", [Shape((3, 5), 2, 2), Shape((), 3, 2), Shape((4,), 0, 2)])
def test_the_embedding_equals_the_plain_one(shape):
    fast, plain = Embedding(shape), PlainEmbedding(shape)
    plain.load_state_dict(fast.state_dict())
    codes = torch.randint(3, (6, len(shape.levels)))
    rows = Rows(codes, torch.randn(6, shape.numbers), torch.zeros(6), 0)
    torch.testing.assert_close(fast(rows), plain(rows))


def logits(*probabilities):
    return torch.tensor(probabilities).log()


def test_distillation_by_hand_and_it_has_a_gradient():
    new = logits([0.2, 0.8]).requires_grad_()
    loss = losses.distillation(new, logits([0.9, 0.1]), 2.0)  # square roots: (3/4, 1/4), (1/3, 2/3)
    assert loss.item() == pytest.approx(-0.75 * np.log(1 / 3) - 0.25 * np.log(2 / 3))
    assert torch.autograd.grad(loss, new)[0][0, 0].item() == pytest.approx((1 / 3 - 3 / 4) / 2)


def test_elastic_by_hand():
    weights, anchor, importance = torch.tensor([[1.0, 5.0], [3.0, 4.0], [0.5, 6.0]])
    assert losses.elastic(weights, anchor, importance).item() == (0.5 * 4 + 6 * 1) / 2


def test_discriminability_and_its_loss_by_hand():
    new, labels = logits([0.2, 0.8], [0.5, 0.5]), torch.tensor([1, 0])
    old = [logits([0.7, 0.3], [0.9, 0.1]), logits([0.4, 0.6], [0.1, 0.9])]
    score = losses.discriminability(new, old, labels)
    assert score.tolist() == pytest.approx([0.2, -0.4])
    weights, entropies = np.exp([-1.0, 2.0]), -np.log([0.8, 0.5])
    printed = (weights * entropies).mean()
    assert losses.discriminative(new, labels, score, 5, False).item() == pytest.approx(
        printed, 1e-5
    )
    normalised = printed / np.linalg.norm(weights)
    assert losses.discriminative(new, labels, score, 5).item() == pytest.approx(normalised, 1e-5)


def test_opposite_gradients_do_not_cancel_in_the_fisher_information():
    layer = torch.nn.Linear(1, 2, bias=False)
    torch.nn.init.zeros_(layer.weight)
    rows, labels = torch.full((2, 1), 3.0), torch.tensor([0, 1])
    fisher = losses.fisher_information(layer, torch.nn.Identity(), rows, labels)
    assert fisher.tolist() == [1.5**2, 1.5**2]


@pytest.mark.parametrize("kind", [Transformer, MLP, RNN])
@pytest.mark.parametrize("batch_size", [1, 4, 256])
def test_fisher_information_equals_a_loop_over_rows(kind, batch_size):
    extractor, head = kind(2).eval(), perceptron(8, 16, 2)
    tokens, labels = torch.randn(9, 4, 8), torch.randint(2, (9,))
    squares = []
    for row, label in zip(tokens, labels, strict=True):
        loss = torch.nn.functional.cross_entropy(head(extractor(row[None])), label[None])
        squares.append(losses.flatten(torch.autograd.grad(loss, [*extractor.parameters()])) ** 2)
    ours = losses.fisher_information(extractor, head, tokens, labels, batch_size)
    torch.testing.assert_close(ours, torch.stack(squares).mean(0), atol=1e-8, rtol=1e-3)
