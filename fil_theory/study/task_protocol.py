"""Run a user's own continual learners under ILEAHE's protocols, beside the built-in methods."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from fil_theory._utils.storage import Json, PathLike
from fil_theory.errors import (
    InputError,
    check_device_name,
    quote_items,
    warn_data,
    wrap_model_errors,
)
from fil_theory.study.datasets import Dataset, dataset_settings
from fil_theory.study.experiment import every, run_user_jobs
from fil_theory.study.job import Named
from fil_theory.study.learners import (
    BuiltInLearner,
    OwnLearner,
    check_gpu_of_built_ins,
    read_learner,
)
from fil_theory.study.seeding import distinct_seeds
from fil_theory.study.task_sequences import (
    PROTOCOLS,
    CutDataset,
    TaskSequence,
    classes_left_out,
    read_task_dataset,
    task_sequence,
)

# A job's warnings are not passed on, so those on its tasks travel among its figures.
_WARNINGS_KEY = "warnings"


def run_tasks(
    learners: Mapping[str, Any] | Iterable[str],
    datasets: Iterable[str] | Mapping[str, Any],
    seeds: Iterable[int],
    protocol: str = "disjoint",
    *,
    device: str | None = None,
    data_dir: PathLike | None = None,
    cache: PathLike | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    r"""Return the test scores of continual learners under one of ILEAHE's protocols.

    A task is a table with its own columns. A learner gets the training rows of one task after
    another, and after each it is scored on the test rows of all tasks so far. With $A_{ij}$ the AUC
    on task $j$ after task $i$ of $T$, the paper's average AUC and average forgetting are

    $$\text{AAUC} = \frac{1}{T} \sum_j A_{Tj}, \qquad
    \text{AF} = \frac{1}{T - 1} \sum_{j < T} (A_{jj} - A_{Tj}).$$

    Parameters
    ----------
    learners : mapping of str to learner, or iterable of str
        A learner has `learn_task(X, y)` and `predict_proba(X, task)`. `X` is a frame of the task's
        raw columns, `y` holds the classes as integers from 0, and tasks count from 0. If
        `learn_task` has a parameter `validation`, it gets the pair `(X, y)` of validation rows, or
        None under "paper". Give any of these:

        - A class, or a function that makes a learner. Each run calls it, with the seed as
          `random_state` or `seed` if it takes that.
        - A learner. Each run gets a deep copy, in which an unset `random_state` is the seed.
        - The name of a built-in method: any `method` of `deep.ILEAHE`; "replay"; or "logistic" or
          "boosted-trees", which tune one model for each task and need no torch.

        Python's, NumPy's and torch's global generators are seeded for each run. A seed that you
        fixed stays fixed, and a warning names any learner whose seeds all give the same scores.
    datasets : iterable of str, or mapping
        Names in the catalogue, or your own data by name. An `(X, y)` is cut as in the paper: into
        three tasks with 70% to 80% of the columns each or, with more than two classes, into one
        task for each pair of classes; an odd class is left out, with a warning. A list
        `[(X, y), ...]` holds tasks that are cut already. Of `(X, y, previous)`, or of a table with
        a block of NaN, each stage is a task. A single task gets a forgetting of 0, and a warning.
    seeds : iterable of int
        One for each run.
    protocol : {"disjoint", "paper"}, default="disjoint"
        Both split each task 65:15:20 into training, validation and test rows. Under "disjoint",
        each seed draws its own split, and no task trains on another's test rows. Under "paper",
        all seeds share the authors' split, in which tasks do; and the built-in methods take the
        authors' hyperparameters for the catalogue's sets.
    device : str, default=None
        "cpu", "cuda", "cuda:N" or "auto". It goes to the built-in methods, and to each learner
        that has a parameter or an attribute `device`. By default the built-in methods use the CPU,
        and yours are left as they are.
    data_dir : str or path, default=None
        The folder that holds the catalogue's files.
    cache : str or path, default=None
        A folder that keeps finished jobs, for as long as the learner's code, its settings and the
        data are unchanged.
    n_jobs : int, default=None
        The number of worker processes, as in joblib. By default the jobs run in this process.
    scheduler : str, default=None
        The address of a Dask scheduler, whose workers then run the jobs.

    Returns
    -------
    pandas.DataFrame
        One row for each "dataset", "seed" and "model", with its "aauc" and "forgetting". The
        column "protocol" tells `judge` and `summarize` whether the seeds share one split.

    Examples
    --------
    A learner that keeps a model for each task cannot forget.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> class OnePerTask:
    ...     def __init__(self):
    ...         self.models = []
    ...     def learn_task(self, X, y):
    ...         self.models.append(GaussianNB().fit(X, y))
    ...     def predict_proba(self, X, task):
    ...         return self.models[task].predict_proba(X)
    >>> learners = {"mine": OnePerTask, "baseline": "logistic"}
    >>> runs = run_tasks(learners, datasets=["breast_cancer"], seeds=range(2))
    >>> runs[["seed", "model", "forgetting"]]
       seed     model  forgetting
    0     0      mine         0.0
    1     0  baseline         0.0
    2     1      mine         0.0
    3     1  baseline         0.0
    """
    if protocol not in PROTOCOLS:
        raise InputError(f'protocol must be "disjoint" or "paper"; got {protocol!r}')
    if device is not None:
        check_device_name(device)
    jobs = every(
        dataset=dataset_settings(datasets, read=read_task_dataset),
        seed=distinct_seeds(seeds),
        model=[
            Named(name, value=(name, read_learner(name, source, device)))
            for name, source in _by_name(learners).items()
        ],
        protocol=[protocol],
    )
    if not jobs:
        raise InputError("give at least one learner, one data set and one seed")
    if device is not None and scheduler is None:  # on a cluster, only the workers need the GPU
        check_gpu_of_built_ins(_by_name(learners).values(), device)
    runs = run_user_jobs(
        _score_learner,
        jobs,
        scope="study.run_tasks",
        cache=cache,
        data_dir=data_dir,
        n_jobs=n_jobs,
        scheduler=scheduler,
        device=device or "cpu",
    )
    warnings_on_tasks = runs[_WARNINGS_KEY].explode().dropna().unique()
    for message in [*warnings_on_tasks, *_warnings_on_seeds(runs)]:
        warn_data(message)
    return runs[["dataset", "seed", "model", "aauc", "forgetting", "protocol"]]


def _by_name(learners: Any) -> Mapping[str, Any]:
    """Return the learners as a mapping. Built-in methods may stand under their own names."""
    if isinstance(learners, Mapping):
        return learners
    is_collection = isinstance(learners, Iterable) and not isinstance(learners, str)
    methods = list(learners) if is_collection else [learners]
    if not all(isinstance(method, str) for method in methods):
        raise InputError('learners must map names to learners, such as {"mine": Mine}')
    return {method: method for method in methods}


def _warnings_on_seeds(runs: pd.DataFrame) -> Iterator[str]:
    """Yield a warning for each learner whose seeds all gave the same scores on some data set."""
    for model, model_runs in runs.groupby("model", sort=False):
        by_dataset = model_runs.groupby("dataset", sort=False)
        is_constant = by_dataset[["aauc", "forgetting"]].nunique().eq(1).all(axis="columns")
        datasets = is_constant.index[is_constant & (by_dataset.size() > 1)]
        if len(datasets):
            yield (
                f"the seeds changed nothing for the learner {model!r} on {quote_items(datasets)}, "
                "so its intervals there have no width. If it has a fixed seed of its own, leave "
                'that as None or pass its class; if it is deterministic, use protocol="disjoint"'
            )


def _score_learner(
    data_dir: str | None,
    dataset: str | Dataset | CutDataset,
    seed: int,
    model: tuple[str, BuiltInLearner | OwnLearner],
    protocol: str,
    device: str,
) -> Json:
    """Return the figures of one job: one learner on one sequence of tasks.

    The learner holds its device already. Taking it here too makes the runner record it.
    """
    sequence = task_sequence(dataset, protocol, seed=seed, data_dir=data_dir)
    dataset_name = dataset if isinstance(dataset, str) else dataset.name
    learner_name, learner = model
    with wrap_model_errors(learner_name, f"{dataset_name}, seed {seed}"):
        outcome = learner.run(sequence, seed)
    left_out = classes_left_out(dataset, sequence, data_dir)
    return {
        "aauc": outcome.aauc,
        "forgetting": outcome.forgetting,
        _WARNINGS_KEY: _warnings_on_tasks(dataset_name, sequence, left_out),
    }


def _warnings_on_tasks(dataset_name: str, sequence: TaskSequence, left_out: list[Any]) -> list[str]:
    messages = []
    if left_out:
        messages.append(
            f"in the data set {dataset_name!r}, the class {quote_items(left_out)} is left out, as "
            "each task takes a pair of classes. To use it, pass your own tasks: [(X, y), ...]"
        )
    if len(sequence.tasks) == 1:
        messages.append(
            f"the data set {dataset_name!r} gives a single task, so nothing can be forgotten: "
            "its forgetting of 0 says nothing of the learner"
        )
    return messages
