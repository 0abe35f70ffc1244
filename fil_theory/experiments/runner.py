"""An experiment is a list of small seeded jobs. Finished ones are cached, so a run can resume."""

import hashlib
import json
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from fil_theory import __version__, storage
from fil_theory.console import progress
from fil_theory.errors import DataWarning, InputError
from fil_theory.provenance import provenance

Job = dict[str, Any]
Outcome = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class Experiment:
    """`measure(data_dir, **job)` returns one job's figures. `scope` says how big the study is."""

    name: str
    scope: str
    measure: Callable[..., dict[str, Any]]
    jobs: Sequence[Job]


def every(**choices: Sequence[Any]) -> list[Job]:
    """One job for each combination."""
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def compact(value: Any) -> Any:
    """Six significant digits are plenty, and halve the stored files."""
    if isinstance(value, dict):
        return {key: compact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [compact(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def run_job(
    measure: Callable[..., dict[str, Any]], job: Job, data_dir: str | None
) -> dict[str, Any]:
    """One job, on one thread, so that its result does not depend on where it runs."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=DataWarning):
        start = time.process_time()
        figures = measure(data_dir, **job)
        figures["cpu_seconds"] = round(time.process_time() - start, 2)
    return compact(storage.plain(figures))


def _run_at(at: int, measure: Callable[..., Any], job: Job, data_dir: str | None) -> Outcome:
    return at, {"figures": run_job(measure, job, data_dir), "origin": provenance()}


def _on_cluster(scheduler: str, calls: list[tuple[Any, ...]]) -> Iterator[Outcome]:
    try:
        from distributed import Client, as_completed
    except ModuleNotFoundError as error:
        raise InputError('--scheduler needs Dask: run `pip install ".[cluster]"`') from error
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from error
    with client:
        futures = [client.submit(_run_at, *call, pure=False) for call in calls]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()


def run_experiment(
    experiment: Experiment,
    out: Path,
    data_dir: storage.PathLike | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Path:
    """Run the jobs that `out/.jobs` lacks, then write `out/NAME.json`."""
    measure, folder = (
        experiment.measure,
        None if data_dir is None else str(Path(data_dir).resolve()),
    )

    def cache_path(job: Job) -> Path:
        identity = [__version__, measure.__module__, measure.__name__, job]
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        return out / ".jobs" / f"{digest[:24]}.json"

    paths = [cache_path(job) for job in experiment.jobs]
    calls = [
        (at, measure, job, folder)
        for at, job in enumerate(experiment.jobs)
        if not paths[at].exists()
    ]
    if scheduler is not None:
        outcomes = _on_cluster(scheduler, calls)
    else:
        run = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        outcomes = run(delayed(_run_at)(*call) for call in calls)
    for at, outcome in progress(outcomes, len(calls), experiment.name):
        storage.write_files({paths[at]: storage.to_json(outcome, None)})

    cached = [storage.read_json(path) for path in paths]
    header = {
        "experiment": experiment.name,
        "scope": experiment.scope,
        "command": f"python -m fil_theory.claims --rerun {experiment.name} --data-dir DIR",
        "made_with": list({json.dumps(each["origin"]): each["origin"] for each in cached}.values()),
    }
    # One job a line: small, and readable in a diff.
    lines = [
        json.dumps({"job": job, "figures": each["figures"]}, separators=(",", ":"))
        for job, each in zip(experiment.jobs, cached, strict=True)
    ]
    text = (
        storage.to_json(header, None).rstrip("}\n")
        + ', "records": [\n'
        + ",\n".join(lines)
        + "\n]}\n"
    )
    path = out / f"{experiment.name}.json"
    storage.write_files({path: text})
    return path
