"""Seeds that are trained at once. The oracle is `ILEAHE`, which trains each alone."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from fil_theory.deep import ILEAHE, schedules, transformer  # noqa: E402
from fil_theory.deep.schedules import SCHEDULES, Schedule  # noqa: E402
from fil_theory.deep.stacking import SeedStack  # noqa: E402
from fil_theory.deep.trainer import Trainer  # noqa: E402
from fil_theory.errors import InputError  # noqa: E402

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    """Enough that a GPU replays some."""
    monkeypatch.setitem(SCHEDULES, "short", Schedule(rate=0.003, steps=6, fisher_floor=1e-5))


@pytest.fixture
def no_shuffling(monkeypatch):
    monkeypatch.setattr(schedules, "_MIN_BATCH_SIZE", 256)  # an epoch is one batch


@pytest.fixture
def no_dropout(monkeypatch):
    monkeypatch.setattr(transformer, "DROPOUT", 0.0)


@pytest.fixture(scope="module")
def tables(customers):
    """Three tasks: mixed columns, only categories, and only numbers with three classes."""
    table = customers(60, seed=0)
    return [
        (table[["months", "area"]], table.left),
        (table[["plan", "area"]], table.left),
        (table[["visits", "spend"]], table.plan),
    ]


@on_each_device
@pytest.mark.usefixtures("no_shuffling", "no_dropout")
@pytest.mark.parametrize("method", ["ileahe-ewc", "ileahe-lwf", "ewc", "ablation-5"])
def test_each_seed_learns_what_it_would_alone(method, device, tables):
    stack = SeedStack(method, seeds=[3, 8], device=device, beta1=2)
    models = [ILEAHE(method, "cpu", random_state=seed, beta1=2) for seed in (3, 8)]
    for X, y in tables:
        stack.learn_task(X, y)
        for model in models:
            model.learn_task(X, y, validation=None)
    for task, (X, _) in enumerate(tables):
        alone = [model.predict_proba(X, task) for model in models]
        np.testing.assert_allclose(stack.predict_proba(X, task), alone, atol=1e-5)


@on_each_device
@pytest.mark.parametrize("other_source_off", ["no_dropout", "no_shuffling"])
def test_seeds_share_neither_shuffles_nor_dropout(other_source_off, device, tables, request):
    request.getfixturevalue(other_source_off)
    twins = SeedStack("ewc", seeds=[0, 0], device=device)  # they start from the same weights
    X, y = tables[0]
    twins.learn_task(X, y)
    first, second = twins.predict_proba(X, task=0)
    assert np.abs(first - second).max() > 1e-4
    np.testing.assert_array_equal(twins.predict_proba(X, task=0), [first, second])


def test_an_interrupted_task_leaves_the_stack_as_it_was(tables, monkeypatch):
    def interrupt(trainer):
        raise KeyboardInterrupt

    stack, untroubled = (SeedStack("ewc", seeds=[0, 1], device="cpu") for _ in range(2))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "run", interrupt)
        stack.learn_task(*tables[1])
    X, y = tables[0]
    stack.learn_task(X, y)
    untroubled.learn_task(X, y)
    np.testing.assert_array_equal(stack.predict_proba(X, 0), untroubled.predict_proba(X, 0))


def test_bad_input_is_refused(tables):
    X, y = tables[0]
    with pytest.raises(InputError, match="60 rows, but y has 30 labels"):
        SeedStack("ewc", seeds=range(2), device="cpu").learn_task(X, y[:30])
    with pytest.raises(InputError, match="at least one seed"):
        SeedStack("ewc", seeds=[], device="cpu")
    with pytest.raises(InputError, match="cannot be trained at once"):
        SeedStack("pnn", seeds=range(2), device="cpu")
