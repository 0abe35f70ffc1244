import os
import time
from pathlib import Path

import numpy as np
import pytest

from fil_theory.experiments.runner import Experiment, every, run_experiment
from fil_theory.storage import read_json


def make_measure():
    """A closure travels to workers by value, so they need not import this file."""

    def measure(folder, seed):
        (Path(folder) / f"ran-{seed}-{time.time_ns()}").touch()
        trap = Path(folder) / f"die-at-{seed}"
        if trap.exists():
            trap.unlink()
            os._exit(1)
        return {"value": np.random.default_rng(seed).random()}

    return measure


TOY = Experiment("toy", "a test", make_measure(), every(seed=range(8)))
EXPECTED = pytest.approx([np.random.default_rng(seed).random() for seed in range(8)], rel=1e-5)


def values(path):
    return [record["figures"]["value"] for record in read_json(path)["records"]]


def test_a_killed_run_resumes_and_repeats_only_what_was_lost(tmp_path):
    (tmp_path / "die-at-5").touch()
    with pytest.raises(Exception, match="terminated"):
        run_experiment(TOY, tmp_path / "out", tmp_path, n_jobs=2)
    cached, ran = len(list(tmp_path.glob("out/.jobs/*.json"))), len(list(tmp_path.glob("ran-*")))
    assert 0 < cached < 8 and not (tmp_path / "out/toy.json").exists()
    path = run_experiment(TOY, tmp_path / "out", tmp_path)
    assert values(path) == EXPECTED and len(list(tmp_path.glob("ran-*"))) == ran + 8 - cached
    assert read_json(path)["made_with"][0]["versions"]["numpy"] == np.__version__


def test_a_dask_cluster_gives_the_same_results_although_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "die-at-3").touch()
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster:
        path = run_experiment(TOY, tmp_path / "out", tmp_path, scheduler=cluster.scheduler_address)
    assert values(path) == EXPECTED and len(list(tmp_path.glob("ran-3-*"))) == 2
