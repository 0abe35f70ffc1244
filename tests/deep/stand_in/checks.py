"""The GPU path on the stand-in device. `test_gpu.py` runs this file in a process of its own.

To run it directly: pytest tests/deep/stand_in/checks.py

Every operation on the stand-in goes through Python, so the tables are tiny. For the same reason
the Transformers have one layer, except in the check of the command `deep`.
"""

import gc
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

sys.path.append(str(Path(__file__).parent))
sys.path.append(str(Path(__file__).parents[3] / "benchmarks"))

import backend
import runtime
from backend import state

from fil_theory import claims, compare, papers, predict
from fil_theory.deep import __main__ as deep
from fil_theory.deep import (
    devices,
    estimator,
    graphs,
    losses,
    replay,
    schedules,
    stacking,
    transformer,
)
from fil_theory.deep.codec import Codec
from fil_theory.deep.estimator import ILEAHE
from fil_theory.deep.extractors import ARCHITECTURES
from fil_theory.deep.methods import afec
from fil_theory.deep.rows import Rows
from fil_theory.deep.schedules import SCHEDULES, Schedule
from fil_theory.deep.settings import TABLE4_METHODS
from fil_theory.deep.tasks import table_tasks
from fil_theory.deep.trainer import Trainer, TrainingContext, Update
from fil_theory.papers.ileahe import measuring
from fil_theory.study import Experiment, run_tasks
from fil_theory.study.results import Results
from fil_theory.study.task_sequences import TaskSequence

pytestmark = pytest.mark.filterwarnings("error:.*capturable")

CASES = [(method, "transformer") for method in TABLE4_METHODS]
CASES += [("ileahe-ewc", "mlp"), ("ileahe-ewc", "rnn")]
FULL_TRANSFORMER = ARCHITECTURES["transformer"]


class Float32Schedule(Schedule):
    """A graph's learning rate is a float32. With such rates, runs can be equal to the last bit."""

    def cycle_rate(self, fraction_done):
        return float(np.float32(super().cycle_rate(fraction_done)))


ONE_EPOCH = Float32Schedule(rate=0.01, steps=100, max_epochs=1)
THREE_EPOCHS = replace(ONE_EPOCH, max_epochs=3)


@pytest.fixture(scope="module", autouse=True)
def stand_in():
    """Make "cuda" mean the stand-in, and the CPU take PyTorch's path and not the kernel's."""
    gc.disable()  # the imports make many objects, and no garbage
    runtime.install()
    pick_real_device = devices.pick_device

    def pick_device(name):
        device = pick_real_device(name)
        return torch.device(backend.NAME, 0) if device.type == "cuda" else device

    devices.pick_device = pick_device
    estimator.pick_device = pick_device
    replay.pick_device = pick_device
    stacking.pick_device = pick_device
    transformer._HAS_NUMBA = False
    ARCHITECTURES["transformer"] = replace(FULL_TRANSFORMER, shared_depth=1, specific_depth=1)
    SCHEDULES["short"] = ONE_EPOCH
    gc.freeze()  # so that collections do not walk through all of torch
    gc.enable()


@pytest.fixture(autouse=True)
def one_warm_up_step(monkeypatch):
    monkeypatch.setattr(graphs, "WARM_UP_STEPS", 1)


@pytest.fixture
def one_batch_for_each_epoch(monkeypatch):
    monkeypatch.setattr(schedules, "_MIN_BATCH_SIZE", 256)


@pytest.fixture
def waits_in_epochs(monkeypatch):
    """A list that gets, for each epoch, the causes of its waits."""
    found = []
    run_epoch = Trainer.run_epoch

    def watched_epoch(trainer):
        n_earlier = len(state.waits)
        loss = run_epoch(trainer)
        found.append(state.waits[n_earlier:])
        return loss

    monkeypatch.setattr(Trainer, "run_epoch", watched_epoch)
    return found


@pytest.fixture(scope="module")
def tables(customers):
    """Three tasks: mixed columns, only categories, and only numbers."""
    table = customers(24, seed=0)
    columns = (["months", "area"], ["plan"], ["visits", "spend"])
    return [(table[names], table.left) for names in columns]


def trained(method, device, tables, schedule=ONE_EPOCH, **options):
    model = ILEAHE(method, device, random_state=0, schedule=schedule, **options)
    for task, (X, y) in enumerate(tables):
        model.learn_task(X, y, validation=0.15 if task else None)
    return model


def assert_same_weights(model, expected):
    torch.testing.assert_close(
        model.state_dict(), expected.state_dict(), rtol=0, atol=0, check_device=False
    )


@pytest.fixture(scope="module")
def two_tasks_on_the_cpu(tables, tmp_path_factory):
    """A maker of the file of a model that has learnt two tasks on the CPU."""
    folder = tmp_path_factory.mktemp("models")

    def saved(method, extractor="transformer"):
        path = folder / f"{method}-{extractor}.fil"
        if not path.exists():
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(schedules, "_MIN_BATCH_SIZE", 256)
                trained(method, "cpu", tables[:2], extractor=extractor).save(path)
        return path

    return saved


@pytest.mark.usefixtures("one_batch_for_each_epoch")
@pytest.mark.parametrize(("method", "extractor"), CASES)
def test_it_trains_saves_loads_and_predicts_as_the_cpu_does(
    method, extractor, tables, two_tasks_on_the_cpu, waits_in_epochs, tmp_path
):
    on_cpu = ILEAHE.load(two_tasks_on_the_cpu(method, extractor), "cpu")
    waits_in_epochs.clear()
    model = trained(method, "cuda", tables[:2], extractor=extractor)
    assert {weight.device.type for weight in model.network.state_dict().values()} == {backend.NAME}
    assert_same_weights(model.network, on_cpu.network)
    assert len(waits_in_epochs) >= 2
    assert not any(waits_in_epochs)

    model.save(tmp_path / "model.fil")
    loaded = ILEAHE.load(tmp_path / "model.fil", "cuda")
    for task, (X, _) in enumerate(tables[:2]):
        np.testing.assert_array_equal(loaded.predict_proba(X, task), on_cpu.predict_proba(X, task))


def test_experience_replay_learns_as_on_the_cpu(tables):
    def probabilities(device):
        model = replay.Replay(n_steps=2, device=device, random_state=0)
        for table in tables[:2]:
            model.learn_task(*table, validation=table)
        return model.predict_proba(tables[0][0], task=0)

    n_launches = state.n_launches
    np.testing.assert_allclose(probabilities("cuda"), probabilities("cpu"), atol=1e-6)
    assert state.n_launches > n_launches


def after_a_third_task(path, table, device, cuda_graph=False):
    """Return a saved model after three more epochs: a warm-up, a capture and a later replay."""
    model = ILEAHE.load(path, device, cuda_graph=cuda_graph)
    model.schedule = THREE_EPOCHS
    return model.learn_task(*table, validation=None)


@pytest.mark.usefixtures("one_batch_for_each_epoch")
@pytest.mark.parametrize(("method", "extractor"), CASES)
def test_graphs_train_it_as_the_cpu_does(
    method, extractor, tables, two_tasks_on_the_cpu, waits_in_epochs
):
    path = two_tasks_on_the_cpu(method, extractor)
    on_cpu = after_a_third_task(path, tables[2], "cpu")
    n_replays = runtime.CUDAGraph.n_replays
    gc.disable()
    try:
        replayed = after_a_third_task(path, tables[2], "cuda", cuda_graph=True)
        assert not runtime.live_graphs  # none is left for a collection during a later capture
    finally:
        gc.enable()
    assert runtime.CUDAGraph.n_replays >= n_replays + 2
    assert_same_weights(replayed.network, on_cpu.network)
    assert replayed.train_rows == on_cpu.train_rows
    assert {cause for causes in waits_in_epochs for cause in causes} == {"synchronize"}  # captures


@pytest.mark.usefixtures("one_batch_for_each_epoch")
@pytest.mark.parametrize("method", ["ileahe-ewc", "ileahe-lwf"])
def test_graphs_train_stacked_seeds_as_the_cpu_does(method, tables, monkeypatch):
    monkeypatch.setitem(SCHEDULES, "short", THREE_EPOCHS)

    def probabilities(device):
        stack = stacking.SeedStack(method, seeds=[0, 1], device=device)
        for table in tables[:2]:
            stack.learn_task(*table)
        return stack.predict_proba(tables[0][0], task=0)

    n_replays = runtime.CUDAGraph.n_replays
    np.testing.assert_array_equal(probabilities("cuda"), probabilities("cpu"))
    assert runtime.CUDAGraph.n_replays == n_replays + 4


def small_trainer(schedule, cuda_graph, n_rows=40):
    """Return a trainer, on the device, of a linear layer with dropout."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(3, 2)).to(backend.NAME)
    tensors = (torch.zeros(n_rows, 0), torch.randn(n_rows, 3), torch.randint(2, (n_rows,)))
    rows = Rows(*(tensor.to(backend.NAME) for tensor in tensors), task=0)

    def loss(batch):
        return torch.nn.functional.cross_entropy(network(batch.numbers), batch.labels)

    context = TrainingContext(schedule, cuda_graph=cuda_graph)
    return Trainer([rows], [Update(loss, [network])], context)


def check_replay_against_eager_steps():
    """Six epochs, each of batches of 16, 16 and 8 rows, over a whole cycle of the rate."""
    schedule = Float32Schedule(rate=0.1, steps=18)
    eager = small_trainer(schedule, cuda_graph=False)
    eager_losses = [float(eager.run_epoch()) for _ in range(6)]
    replayed = small_trainer(schedule, cuda_graph=True)
    replayed_losses = [float(replayed.run_epoch()) for _ in range(6)]
    assert_same_weights(replayed.modules, eager.modules)
    assert replayed_losses == eager_losses


def test_graphs_follow_the_cycle_and_take_a_smaller_last_batch(monkeypatch):
    monkeypatch.undo()  # the real number of warm-up steps
    n_replays = runtime.CUDAGraph.n_replays
    check_replay_against_eager_steps()
    assert runtime.CUDAGraph.n_replays - n_replays == (12 - 3) + (6 - 3)


def test_graphs_follow_the_fall_of_the_rate_at_a_plateau():
    schedule = Schedule(rate=0.625, patience=2)  # a tenth of this is a float32 too
    eager = small_trainer(schedule, cuda_graph=False)
    eager.run()
    replayed = small_trainer(schedule, cuda_graph=True)
    replayed.run()
    assert float(replayed.optimisers[0].param_groups[0]["lr"]) == 0.0625
    assert replayed.step == eager.step
    assert_same_weights(replayed.modules, eager.modules)


@pytest.mark.usefixtures("one_batch_for_each_epoch")
def test_the_gpus_generator_is_seeded_and_then_restored(tables, monkeypatch):
    generator = torch.Generator()
    monkeypatch.setattr(state, "generator", generator)
    first = trained("lwf", "cuda", tables[:1])
    users_state = generator.manual_seed(1).get_state()
    second = trained("lwf", "cuda", tables[:1])
    assert_same_weights(second.network, first.network)
    assert torch.equal(generator.get_state(), users_state)


@pytest.mark.usefixtures("one_batch_for_each_epoch")
class TestPlantedFaults:
    """Each fault would pass unnoticed on the CPU. The checks above must be able to see it."""

    def test_rows_left_on_the_host(self, tables, monkeypatch):
        rows = Codec.rows
        monkeypatch.setattr(
            Codec, "rows", lambda *args, **kwargs: rows(*args, **kwargs | {"device": "cpu"})
        )
        with pytest.raises(RuntimeError, match="same device"):
            trained("lwf", "cuda", tables[:1])

    def test_noise_drawn_on_the_host(self, tables, monkeypatch):
        monkeypatch.setattr(torch, "randn_like", lambda tensor: torch.randn(tensor.shape))
        with pytest.raises(RuntimeError, match="same device"):
            trained("acl", "cuda", tables[:1])

    def test_a_generator_of_the_host(self):
        with pytest.raises(RuntimeError, match="generator"):
            torch.randperm(3, device=backend.NAME, generator=torch.Generator())

    def test_numpy_without_a_copy_to_the_host(self, tables, monkeypatch):
        model = trained("lwf", "cuda", tables[:1])
        monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: tensor)
        with pytest.raises(TypeError, match="can't convert .* to numpy"):
            model.predict_proba(tables[0][0])

    def test_a_value_read_in_a_step(
        self, tables, two_tasks_on_the_cpu, waits_in_epochs, monkeypatch
    ):
        path = two_tasks_on_the_cpu("ewc")
        penalty = losses.ewc_penalty
        monkeypatch.setattr(losses, "ewc_penalty", lambda *tensors: penalty(*tensors).item())
        with pytest.raises(RuntimeError, match="not permitted when stream is capturing"):
            after_a_third_task(path, tables[2], "cuda", cuda_graph=True)
        assert waits_in_epochs[-1] == ["_local_scalar_dense"]  # the warm-up's

    def test_an_anchor_that_is_replaced(self, tables, two_tasks_on_the_cpu, monkeypatch):
        advance_twin = afec.AFECPenalty.advance_twin

        def advance_to_a_new_tensor(penalty):
            penalty.anchor = penalty.anchor.clone()
            advance_twin(penalty)

        monkeypatch.setattr(afec.AFECPenalty, "advance_twin", advance_to_a_new_tensor)
        with pytest.raises(RuntimeError, match="memory that has been freed"):
            after_a_third_task(two_tasks_on_the_cpu("afec"), tables[2], "cuda", cuda_graph=True)


def set_rate_as_a_float(trainer, rate):
    trainer.optimisers[0].param_groups[0]["lr"] = rate


@pytest.mark.parametrize(
    ("owner", "name", "fault", "error", "message"),
    [
        (Trainer, "_set_learning_rate", set_rate_as_a_float, AssertionError, "not equal"),
        (Rows, "copy_", lambda rows, source: None, AssertionError, "not equal"),
        (graphs, "WARM_UP_STEPS", 0, AssertionError, "not equal"),
        (runtime.Stream, "wait_stream", lambda stream, other: None, RuntimeError, "races"),
    ],
    ids=["a frozen rate", "a stale batch", "no warm-up", "unordered streams"],
)
def test_a_planted_fault_of_replay_is_caught(owner, name, fault, error, message, monkeypatch):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(error, match=message):
        check_replay_against_eager_steps()
    runtime.synchronize()


@pytest.mark.usefixtures("one_batch_for_each_epoch")
class TestCommands:
    @pytest.fixture
    def tasks(self, customers):
        table = customers(330, seed=0)
        part = (table[["months", "area"]], table.left.to_numpy())
        return table_tasks({"only": part}, seed=0)

    def test_deep_and_predict(self, call, save, old_and_new, tmp_path, monkeypatch):
        monkeypatch.setitem(ARCHITECTURES, "transformer", FULL_TRANSFORMER)
        old, new = save(*old_and_new)
        out = tmp_path / "out"
        run = call(deep, old, new, "--target", "left", "--cuda-graph", "--json", "--out", out)
        on_cpu = call(deep, old, new, "--target", "left", "--device", "cpu", "--json")
        assert run.json["gpu"] == runtime.GPU_NAME
        assert run.json["cuda_graph"]
        assert on_cpu.json["gpu"] is None
        assert run.json["auc_matrix"] == on_cpu.json["auc_matrix"]

        n_launches = state.n_launches
        predicted = call(predict, out / "model.fil", new, "--device", "cuda")
        assert state.n_launches > n_launches
        assert predicted.out.count("\n") == 91
        assert predicted.out == call(predict, out / "model.fil", new, "--device", "cpu").out

    def test_compare(self, call, save, old_and_new, customers):
        old, new, test = save(*old_and_new, customers(60, seed=7))
        n_launches = state.n_launches
        flags = ["--target", "left", "--deep", "--device", "cuda", "--jobs", 1, "--json"]
        run = call(compare, old, new, "--test", test, *flags)
        assert state.n_launches > n_launches
        assert "ileahe" in run.json["results"]

    def test_claims_records_the_gpu(self, call, tasks, monkeypatch, tmp_path):
        sequence = TaskSequence(tasks, "paper")
        job = {"dataset": "synthetic", "seed": 0}
        experiments = [
            Experiment("scores", "One run.", measuring.train, [job | {"method": "lwf"}]),
            Experiment("map", "One map.", measuring.map_features, [job]),
        ]
        monkeypatch.setattr(papers, "experiments", lambda names: experiments)
        monkeypatch.setattr(papers, "ledger", lambda results, ids: [])  # judging uses no device
        monkeypatch.setattr(measuring, "task_sequence", lambda *_, **__: sequence)
        monkeypatch.setitem(measuring._TASK_ORDERS, 1, [(1,)])
        run = call(claims, "--rerun", "--device", "auto", "--out", tmp_path, "--json")
        assert run.code == 0, run.err
        (origin,) = json.loads((tmp_path / "map.json").read_text())["made_with"]
        assert origin["hardware"]["gpu"] == runtime.GPU_NAME
        assert f"Run on {runtime.GPU_NAME} with " in Results([tmp_path]).scope("scores")

        call(claims, "--rerun", "--out", tmp_path, "--json")  # the GPU's runs are not reused
        assert runtime.GPU_NAME not in Results([tmp_path]).scope("scores")

    def test_run_tasks_records_the_gpu(self, tasks, tmp_path):
        n_launches = state.n_launches
        run_tasks(["lwf"], {"own": [tasks[0].train]}, seeds=[0], device="cuda", cache=tmp_path)
        assert state.n_launches > n_launches
        (result,) = tmp_path.glob("*.json")
        (origin,) = json.loads(result.read_text())["made_with"]
        assert origin["hardware"]["gpu"] == runtime.GPU_NAME

    def test_the_benchmark_times_both_kinds_of_step(self, tasks, monkeypatch, tmp_path):
        import gpu

        monkeypatch.setattr(gpu, "CASES", [("lwf", "transformer")])
        monkeypatch.setattr(gpu, "synthetic_tasks", lambda: tasks)
        n_replays = runtime.CUDAGraph.n_replays
        assert gpu.main(["--steps", "3", "--out", str(tmp_path)]) == 0
        assert runtime.CUDAGraph.n_replays > n_replays
        (row,) = json.loads((tmp_path / "gpu-cuda.json").read_text())["rows"]
        assert row["device"] == runtime.GPU_NAME
        assert min(row["cpu_s"], row["device_s"], row["graph_s"]) > 0

    def test_the_benchmark_of_stacked_seeds(self, monkeypatch, tmp_path):
        import gpu_seeds

        monkeypatch.setattr(gpu_seeds, "SEEDS", range(2))
        monkeypatch.setattr(gpu_seeds, "ILEAHE_SETS", ["breast_cancer"])
        monkeypatch.setattr(transformer, "DROPOUT", 0.0)  # so that both sides take the same steps
        monkeypatch.setattr(schedules, "_BATCH_SIZE", 512)
        monkeypatch.setattr(schedules, "_MIN_BATCH_SIZE", 512)
        gpu_seeds.main(["--jobs", "1", "--out", str(tmp_path)])
        one_set, mean = json.loads((tmp_path / "gpu-seeds.json").read_text())["rows"]
        assert one_set["gap"] == pytest.approx(0, abs=1e-3)
        assert mean["device"] == runtime.GPU_NAME
