"""Sixteen seeds of ILEAHE-EWC on the five binary sets: stacked on a GPU, and apart on the CPU.

Both go through `study.run_tasks`, on the short schedule and under the paper's protocol. A time is
that of the whole call, with the loading of torch and the data, and with the scoring. The CPU uses
its compiled kernel and every core. The aim is 60 seconds, and the CPU's mean AAUC to 0.002.
"""

import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(1, str(Path(__file__).parents[1]))  # a GPU machine may not have it installed

import pandas as pd
from harness import options, publish

from fil_theory.datasets.catalogue import ILEAHE_SETS
from fil_theory.study import run_tasks

SEEDS = range(16)


def timed_runs(**how: Any) -> tuple[pd.DataFrame, float]:
    """Return each seed's AAUC with a column for each set, and the wall time."""
    start = time.perf_counter()
    runs = run_tasks(["ileahe-ewc"], ILEAHE_SETS, SEEDS, protocol="paper", **how)
    seconds = time.perf_counter() - start
    aauc = runs.pivot(index="seed", columns="dataset", values="aauc")
    return aauc.assign(mean=aauc.mean(axis="columns")), seconds


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--out", type=Path, help="store the result here, not in results/")
    arguments = parser.parse_args()
    data_dir = arguments.data_dir
    gpu, gpu_seconds = timed_runs(device=arguments.device, stack_seeds=True, data_dir=data_dir)
    run_tasks(["ileahe-ewc"], ["breast_cancer"], seeds=[0])  # compile the kernel, untimed
    cpu, cpu_seconds = timed_runs(device="cpu", n_jobs=-1, data_dir=data_dir)

    # Only now, so that loading torch counts towards the GPU's time.
    from fil_theory.deep.devices import gpu_name, pick_device

    gaps = gpu - cpu
    rows = [
        {
            "set": name,
            "gpu_aauc": gpu[name].mean(),
            "cpu_aauc": cpu[name].mean(),
            "gap": gaps[name].mean(),
            "gap_standard_error": gaps[name].sem(),
        }
        for name in gaps
    ]
    rows[-1] |= {
        "gpu_s": gpu_seconds,
        "cpu_s": cpu_seconds,
        "speed_up": cpu_seconds / gpu_seconds,
        "device": gpu_name(pick_device(arguments.device)),
    }
    publish("gpu-seeds", rows, folder=arguments.out)


if __name__ == "__main__":
    main()
