"""Learn tasks in sequence with ILEAHE or a rival, and report accuracy and forgetting."""

# NumPy, pandas and torch are imported inside the functions, so that `--help` answers at once.

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fil_theory import deep
from fil_theory._utils import console
from fil_theory.deep.settings import EXTRACTORS, METHODS, PER_TASK_BASELINES, TABLE4_METHODS
from fil_theory.errors import DeviceError, InputError, warn_data

if TYPE_CHECKING:
    from fil_theory.deep.evaluation import Outcome
    from fil_theory.deep.tasks import Task

_FEW_TEST_ROWS = 100  # a round number, not tuned; it only decides whether to warn


def _parser() -> console.Parser:
    parser = console.Parser(prog="python -m fil_theory.deep", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="one file for each task, in order"
    )
    parser.add_table_options()
    methods = (*TABLE4_METHODS, "ablation-1..9", *PER_TASK_BASELINES)
    parser.add_argument(
        "--method",
        type=str.lower,
        default="ileahe-ewc",
        help=f"{', '.join(methods)}; default: ileahe-ewc",
    )
    parser.add_argument(
        "--extractor",
        choices=EXTRACTORS,
        default="transformer",
        help="the network that turns a row into features; default: transformer",
    )
    parser.add_argument(
        "--protocol",
        choices=("paper", "disjoint"),
        help="paper lets one task's test rows train another, and disjoint does not; "
        "default: paper for --dataset, disjoint for files",
    )
    parser.add_argument(
        "--schedule",
        choices=("short", "paper"),
        default="short",
        help="about 400 steps for each task, or the authors' far longer training; default: short",
    )
    parser.add_device_option("auto")
    parser.add_argument(
        "--cuda-graph",
        action="store_true",
        help="replay training steps as CUDA graphs; needs a GPU, and no real one has run it",
    )
    parser.add_run_options("write result.json and model.fil here")
    return parser


def _check_arguments(arguments: argparse.Namespace) -> None:
    """Refuse, before any work is done, a request that cannot be carried out."""
    uses_files = arguments.files and arguments.target and not arguments.dataset
    uses_catalogue = arguments.dataset and not arguments.files and not arguments.target
    if not (uses_files or uses_catalogue):
        raise InputError(
            "give either one file for each task together with --target COL, or --dataset NAME alone"
        )
    method = arguments.method
    if method in METHODS:
        deep.require_torch()
        _check_device(arguments)
    elif method not in PER_TASK_BASELINES:
        choices = ", ".join([*METHODS, *PER_TASK_BASELINES])
        raise InputError(f"unknown --method {method!r}; choose from {choices}")
    elif arguments.out:
        raise InputError(
            f"--out cannot save the baseline {method}; leave it out, or use "
            "`python -m fil_theory.compare --out` to get a saved model of that kind"
        )
    console.check_writable(arguments.out)


def _check_device(arguments: argparse.Namespace) -> None:
    """Refuse a GPU that is absent, and --cuda-graph without a GPU."""
    from fil_theory.deep.devices import pick_device

    device = pick_device(arguments.device)
    if arguments.cuda_graph and device.type == "cpu":
        raise DeviceError("--cuda-graph needs a CUDA GPU, but the device is the CPU")


def _read_tasks(paths: list[Path], target: str, protocol: str, seed: int) -> list["Task"]:
    """Return one task for each of the user's files, without the columns that cannot be used."""
    from fil_theory.deep.tasks import table_tasks
    from fil_theory.tabular.encoding import Encoder
    from fil_theory.tabular.io.reading import read_tables, split_target
    from fil_theory.tabular.labels import joined_labels
    from fil_theory.tabular.missing_codes import warn_of_missing_codes

    samples = [split_target(table, target) for table in read_tables(paths, target)]
    tables = {}
    for number, (path, (X, y)) in enumerate(zip(paths, samples, strict=True), start=1):
        encoder = Encoder.fit(X)
        warn_of_missing_codes(X, encoder.columns)
        for column, reason in encoder.dropped.items():
            warn_data(f"{path}: dropped column {column!r}: {reason}")
        labels = joined_labels([y], "classification").to_numpy()
        tables[f"{path} (task {number})"] = (X.drop(columns=list(encoder.dropped)), labels)
    return table_tasks(tables, seed, disjoint=protocol == "disjoint")


def _warn_of_limits(arguments: argparse.Namespace, protocol: str, tasks: list["Task"]) -> None:
    """Warn of whatever limits the meaning of the scores."""
    fewest_rows = min(len(task.test[1]) for task in tasks)
    if fewest_rows < _FEW_TEST_ROWS:
        warn_data(f"a task has only {fewest_rows} test rows, so its AUC is very uncertain")
    if arguments.dataset and protocol == "paper":
        warn_data(
            "under the paper's protocol, one task's test rows train other tasks, and the authors' "
            "settings were tuned on test rows; --protocol disjoint avoids both"
        )
    if arguments.dataset == "pendigits":
        warn_data("pendigits stands in for the paper's volkert; their scores are not comparable")
    method = arguments.method
    if method in METHODS and METHODS[method].algorithm in ("muc", "dmc"):
        warn_data(
            f"{method} needs unlabelled data, so column-shuffled rows of each task stand in for it"
        )
    if arguments.jobs not in (None, 1):
        warn_data("--jobs has no effect on this command, which trains one model on one thread")


def _evaluate_with_progress(learner: Any, tasks: list["Task"], protocol: str) -> "Outcome":
    """Evaluate under one progress bar. A second would move the cursor, which litters a log."""
    from fil_theory.deep.evaluation import evaluate

    if learner.method in PER_TASK_BASELINES:
        return evaluate(learner, tasks, protocol, progress=console.progress)
    learner.progress = lambda epochs: console.progress(
        epochs, len(epochs), f"epochs of task {len(learner.codecs) + 1}"
    )
    return evaluate(learner, tasks, protocol)


def _device_and_gpu(learner: Any) -> tuple[str, str | None]:
    """Return the device on which the learner ran, and the model of its GPU if it is one."""
    if learner.method in PER_TASK_BASELINES:
        return "cpu", None
    from fil_theory.deep.devices import gpu_name

    return str(learner.device), gpu_name(learner.device)


def _learn(arguments: argparse.Namespace, warnings: list[str]) -> None:
    """Learn the tasks, print their scores, and store the run if asked to."""
    _check_arguments(arguments)

    from fil_theory._utils import storage
    from fil_theory.deep.evaluation import make_learner
    from fil_theory.deep.tasks import catalogue_tasks

    protocol = arguments.protocol or ("paper" if arguments.dataset else "disjoint")
    options = {name: getattr(arguments, name) for name in ("device", "extractor", "schedule")}
    tuned_for = arguments.dataset if protocol == "paper" else None
    learner = make_learner(
        arguments.method, arguments.seed, tuned_for, cuda_graph=arguments.cuda_graph, **options
    )

    if arguments.dataset:
        tasks = catalogue_tasks(
            arguments.dataset, protocol, data_dir=arguments.data_dir, rows_seed=arguments.seed
        )
    else:
        tasks = _read_tasks(arguments.files, arguments.target, protocol, arguments.seed)
    _warn_of_limits(arguments, protocol, tasks)
    outcome = _evaluate_with_progress(learner, tasks, protocol)

    device, gpu = _device_and_gpu(learner)
    result = {
        "method": arguments.method,
        "protocol": protocol,
        **options,
        "device": device,
        "gpu": gpu,
        "cuda_graph": getattr(learner, "cuda_graph", False),
        **vars(outcome),
        "warnings": warnings,
    }
    result_json = storage.to_json(result)
    if arguments.out:
        files = {"model.fil": learner.to_bytes(), "result.json": result_json}
        storage.write_run(arguments.out, files)
    if arguments.json:
        print(result_json, end="")
    else:
        print(f"{arguments.method}, {protocol} protocol, on {gpu or device}: {outcome}", end="")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    return console.run(_parser(), _learn, argv)


if __name__ == "__main__":
    sys.exit(main())
