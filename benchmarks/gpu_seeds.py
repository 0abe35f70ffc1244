"""Sixteen seeds of ILEAHE-EWC on the five binary sets: all at once on a GPU, and apart on the CPU.

Both follow the short schedule and the paper's protocol. A time includes reading the data and
scoring. The CPU has its compiled kernel and every core, and its time includes starting the workers.
The aim is 60 seconds on the GPU, with the CPU's mean AAUC to 0.002.
"""

import sys
import time
from pathlib import Path

sys.path.insert(1, str(Path(__file__).parents[1]))  # a GPU machine may not have it installed

import pandas as pd
from harness import options, publish

from fil_theory.datasets.catalogue import ILEAHE_SETS
from fil_theory.deep.devices import gpu_name, pick_device
from fil_theory.deep.evaluation import evaluate_stack
from fil_theory.deep.settings import authors_values
from fil_theory.deep.stacking import SeedStack
from fil_theory.deep.tasks import catalogue_tasks
from fil_theory.errors import InputError
from fil_theory.study import run_tasks

METHOD = "ileahe-ewc"
SEEDS = range(16)


def aauc_at_once(device: str, data_dir: str | None) -> pd.DataFrame:
    """Return the AAUC with a row for each seed and a column for each set."""
    aauc = {}
    for name in ILEAHE_SETS:
        stack = SeedStack(METHOD, SEEDS, device, **authors_values(METHOD, name))
        aauc[name] = evaluate_stack(stack, catalogue_tasks(name, "paper", data_dir))
    return pd.DataFrame(aauc, index=SEEDS)


def aauc_apart(n_jobs: int, data_dir: str | None) -> pd.DataFrame:
    """Return the same table from one run on the CPU for each seed and set."""
    runs = run_tasks([METHOD], ILEAHE_SETS, SEEDS, "paper", data_dir=data_dir, n_jobs=n_jobs)
    return runs.pivot(index="seed", columns="dataset", values="aauc")


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--jobs", type=int, default=-1, help="on the CPU; default: one per core")
    parser.add_argument("--out", type=Path, help="store the result here, not in results/")
    arguments = parser.parse_args(argv)
    try:
        device_name = gpu_name(pick_device(arguments.device)) or "cpu"
    except InputError as error:
        parser.error(str(error))
    run_tasks([METHOD], ["breast_cancer"], seeds=[0])  # compile the CPU's kernel, untimed

    start = time.perf_counter()
    at_once = aauc_at_once(arguments.device, arguments.data_dir)
    device_seconds = time.perf_counter() - start
    start = time.perf_counter()
    apart = aauc_apart(arguments.jobs, arguments.data_dir)
    cpu_seconds = time.perf_counter() - start

    for aauc in (at_once, apart):
        aauc["mean"] = aauc.mean(axis="columns")
    gaps = at_once - apart
    rows = [
        {
            "set": name,
            "aauc": at_once[name].mean(),
            "cpu_aauc": apart[name].mean(),
            "gap": gaps[name].mean(),
            "gap_standard_error": gaps[name].sem(),
        }
        for name in at_once
    ]
    rows[-1] |= {
        "device": device_name,
        "device_s": device_seconds,
        "cpu_s": cpu_seconds,
        "speed_up": cpu_seconds / device_seconds,
    }
    publish("gpu-seeds", rows, folder=arguments.out)


if __name__ == "__main__":
    main()
