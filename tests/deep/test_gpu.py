"""The GPU path: on a stand-in device, without any GPU, and on a real one where there is one."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from fil_theory import claims, compare, predict  # noqa: E402
from fil_theory.deep import ILEAHE  # noqa: E402
from fil_theory.deep import __main__ as deep  # noqa: E402
from fil_theory.deep.schedules import Schedule  # noqa: E402
from fil_theory.deep.settings import TABLE4_METHODS  # noqa: E402
from fil_theory.deep.trainer import Trainer  # noqa: E402
from fil_theory.errors import DeviceError  # noqa: E402
from fil_theory.study import Experiment, run_tasks  # noqa: E402

HERE = Path(__file__).parent
ABSENT_GPU = f"cuda:{torch.cuda.device_count()}"
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.skipif(torch.__version__ < "2.13", reason="it uses private functions of torch 2.13")
def test_on_the_stand_in_device():
    """The device cannot be unregistered, so its checks have a process of their own."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    process = subprocess.run(
        [*command, HERE / "stand_in/checks.py"],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr


def test_an_absent_gpu_is_refused_by_the_constructor():
    with pytest.raises(DeviceError, match="no such CUDA GPU"):
        ILEAHE(device=ABSENT_GPU)


def test_every_command_refuses_an_absent_gpu_before_any_work(call, save, old_and_new, monkeypatch):
    def work(*_, **__):
        pytest.fail("work began")

    monkeypatch.setattr(Experiment, "run", work)
    monkeypatch.setattr("fil_theory.compare.options.CompareOptions.fit", work)
    monkeypatch.setattr(deep, "_read_tasks", work)
    old, new = save(*old_and_new)
    commands = [
        (predict, HERE.parent / "fixtures/format-1/deep.fil", new),
        (compare, old, new, "--target", "left", "--deep"),
        (deep, old, new, "--target", "left"),
        (claims, "--rerun", "--out", old.parent),  # the first experiments need no GPU
    ]
    for command in commands:
        run = call(*command, "--device", ABSENT_GPU)
        assert run.code == 2
        assert "no such CUDA GPU" in run.err


def test_run_tasks_refuses_an_absent_gpu_before_any_work(monkeypatch):
    monkeypatch.setattr(Experiment, "run", lambda *_, **__: pytest.fail("work began"))
    with pytest.raises(DeviceError, match="no such CUDA GPU"):
        run_tasks(["logistic", "ewc"], ["breast_cancer"], seeds=[0], device=ABSENT_GPU)


def test_a_name_that_is_no_device_is_refused(call):
    assert "device must be" in call(claims, "--device", "abacus").err


def test_the_flag_for_graphs_is_refused_on_the_cpu(call):
    run = call(deep, "--dataset", "digits", "--device", "cpu", "--cuda-graph")
    assert run.code == 2
    assert "--cuda-graph needs a CUDA GPU" in run.err


def trained_on_the_gpu(method, tables, cuda_graph=False):
    schedule = Schedule(rate=0.001, steps=45)  # five epochs, so that last batches are replayed too
    model = ILEAHE(method, "cuda", random_state=0, schedule=schedule, cuda_graph=cuda_graph)
    for table in tables:
        model.learn_task(table.drop(columns="left"), table.left, validation=None)
    return model


@needs_gpu
@pytest.mark.parametrize("method", TABLE4_METHODS)
def test_a_model_trained_on_a_real_gpu_predicts_alike_on_the_cpu(method, old_and_new, tmp_path):
    _, new = old_and_new
    model = trained_on_the_gpu(method, old_and_new)
    model.save(tmp_path / "model.fil")
    on_cpu = ILEAHE.load(tmp_path / "model.fil", "cpu")
    np.testing.assert_allclose(on_cpu.predict_proba(new), model.predict_proba(new), atol=1e-3)


@needs_gpu
@pytest.mark.parametrize("method", TABLE4_METHODS)
def test_graphs_on_a_real_gpu_train_like_ordinary_steps(method, old_and_new):
    _, new = old_and_new
    eager = trained_on_the_gpu(method, old_and_new)
    replayed = trained_on_the_gpu(method, old_and_new, cuda_graph=True)
    np.testing.assert_allclose(replayed.predict_proba(new), eager.predict_proba(new), atol=0.02)


@needs_gpu
def test_another_thread_may_use_a_real_gpu_during_a_capture(old_and_new, monkeypatch):
    train_on = Trainer._train_on

    def step_beside_an_allocation(trainer, batch):
        if torch.cuda.is_current_stream_capturing():
            with ThreadPoolExecutor(max_workers=1) as pool:
                kept.append(pool.submit(torch.empty, 2**25, device="cuda").result())
        return train_on(trainer, batch)

    kept = []
    monkeypatch.setattr(Trainer, "_train_on", step_beside_an_allocation)
    trained_on_the_gpu("ewc", old_and_new, cuda_graph=True)
    assert kept


@needs_gpu
def test_a_real_gpu_without_memory_gives_a_clear_error_and_loses_nothing(old_and_new):
    old, new = old_and_new
    model = trained_on_the_gpu("ileahe-ewc", [old], cuda_graph=True)
    before = model.predict_proba(old)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        with pytest.raises(DeviceError, match="out of memory"):
            model.learn_task(new.drop(columns="left"), new.left)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    np.testing.assert_array_equal(model.predict_proba(old), before)
    assert len(model.learn_task(new.drop(columns="left"), new.left).codecs) == 2


@needs_gpu
@pytest.mark.parametrize("method", ["ileahe-ewc", "afec", "joint"])
def test_graphs_on_a_real_gpu_follow_plateaus_and_validation(method, old_and_new):
    def probabilities(cuda_graph):
        schedule = Schedule(rate=0.003, max_epochs=30, patience=1)
        model = ILEAHE(method, "cuda", random_state=0, schedule=schedule, cuda_graph=cuda_graph)
        for table in old_and_new:
            model.learn_task(table.drop(columns="left"), table.left)
        return model.predict_proba(old_and_new[1])

    np.testing.assert_allclose(probabilities(True), probabilities(False), atol=0.02)


@needs_gpu
def test_the_commands_run_on_a_real_gpu(call, save, old_and_new, tmp_path):
    old, new = save(*old_and_new)
    run = call(
        deep, old, new, "--target", "left", "--cuda-graph", "--json", "--out", tmp_path / "out"
    )
    assert run.json["gpu"] == torch.cuda.get_device_name()
    assert run.json["cuda_graph"]
    predicted = call(predict, tmp_path / "out/model.fil", new, "--device", "cuda")
    assert predicted.out.count("\n") == 91
    flags = ["--target", "left", "--deep", "--device", "cuda", "--jobs", 2, "--json"]
    assert "ileahe" in call(compare, old, new, *flags).json["results"]


@needs_gpu
def test_two_workers_share_a_real_gpu():
    learners = ["ileahe-ewc", "replay"]
    runs = run_tasks(learners, ["breast_cancer"], seeds=range(2), device="cuda", n_jobs=2)
    assert (runs.aauc > 0.9).all()
