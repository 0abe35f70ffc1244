"""The ILEAHE paper's experiments. All but the last are lists of the same job: one training run."""

from functools import lru_cache
from typing import Any

import numpy as np

from fil_theory.data.catalogue import ILEAHE_SETS
from fil_theory.deep.evaluation import evaluate, make_learner
from fil_theory.deep.settings import PER_TASK_BASELINES, TABLE4_METHODS
from fil_theory.deep.tasks import catalogue_tasks
from fil_theory.experiments.runner import Experiment, every

SETS = (*ILEAHE_SETS, "pendigits")
SMALL_SETS = ("blastchar", "shrutime")
THREE_SETS = (*SMALL_SETS, "shoppers")
BOTH = ("ileahe-lwf", "ileahe-ewc")
STRONG = ("joint", "pnn", "muc-ewc", *BOTH)
GRIDS = {
    "alpha": (0.1, 0.2, 0.3, 0.4, 0.5),
    "beta1": (0.005, 0.1, 0.2, 0.5, 1, 2),
    "beta2": (0.1, 0.5, 1, 2, 5),
    "gamma": (5, 10, 15, 20, 25, 30),
}
_ORDERS = {3: ("123", "231", "321"), 5: ("12345", "24351", "42135")}
_STAND_IN = "pendigits stands in for volkert"

_tasks = lru_cache(maxsize=2)(catalogue_tasks)


def train(
    data_dir: str | None,
    dataset: str,
    method: str,
    seed: int,
    protocol: str = "paper",
    order: int = 0,
    draw: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """One method on one sequence of tasks."""
    tasks = _tasks(dataset, protocol, data_dir, draw)
    tasks = [tasks[int(digit) - 1] for digit in _ORDERS[len(tasks)][order]]
    tuned_for = dataset if protocol == "paper" else None
    learner = make_learner(method, seed, tuned_for, device="cpu", **options)
    return evaluate(learner, tasks, protocol)


def map_features(data_dir: str | None, dataset: str, seed: int) -> dict[str, Any]:
    """Figure 8: t-SNE of both sides' features, and what nearest neighbours have in common."""
    import torch
    from sklearn.manifold import TSNE
    from sklearn.neighbors import NearestNeighbors

    tasks = _tasks(dataset, "paper", data_dir, None)
    model = make_learner("ileahe-ewc", seed, dataset, device="cpu")
    evaluate(model, tasks, "paper")
    blocks, sides, origins = [], [], []
    for at, task in enumerate(tasks):
        with torch.no_grad():
            features = model.network.features(model.rows(task.test[0].iloc[:60], at))
        for side, block in features.items():
            blocks.append(block.numpy())
            sides += [side == "shared"] * len(block)
            origins += [at] * len(block)
    points, shared, origin = np.vstack(blocks), np.array(sides), np.array(origins)

    def agreement(rows: np.ndarray, labels: np.ndarray) -> float:
        neighbours = NearestNeighbors(n_neighbors=5).fit(rows).kneighbors(return_distance=False)
        return float((labels[neighbours] == labels[:, None]).mean())

    figures: dict[str, Any] = {
        "same_side": agreement(points, shared),
        "same_task_shared": agreement(points[shared], origin[shared]),
        "same_task_specific": agreement(points[~shared], origin[~shared]),
    }
    if seed == 0:
        plane = TSNE(random_state=seed).fit_transform(points).astype(float).round(1)
        figures |= {"points": plane, "shared": shared.astype(int), "task": origin}
    return figures


EXPERIMENTS = [
    Experiment(
        "ileahe-table4",
        f"Paper protocol, short schedule, 4 seeds; {_STAND_IN}.",
        train,
        every(dataset=SETS, method=(*TABLE4_METHODS, *PER_TASK_BASELINES), seed=range(4)),
    ),
    Experiment(
        "ileahe-table5",
        f"Paper protocol, short schedule, 4 seeds; {_STAND_IN}. Rows 10 and 11 are Table 4's runs.",
        train,
        every(
            dataset=SETS,
            method=(*(f"ablation-{row}" for row in range(1, 10)), *BOTH),
            seed=range(4),
        ),
    ),
    Experiment(
        "ileahe-disjoint",
        f"Disjoint protocol, default settings, short schedule, 4 seeds; {_STAND_IN}.",
        train,
        every(
            dataset=SETS,
            method=(*STRONG, "ewc", "ablation-4", *PER_TASK_BASELINES),
            seed=range(4),
            protocol=["disjoint"],
        ),
    ),
    Experiment(
        "ileahe-schedule",
        "The authors' schedule on blastchar and shrutime, 4 seeds.",
        train,
        every(
            dataset=SMALL_SETS,
            method=("ileahe-ewc", "ewc", "pnn", "joint"),
            seed=range(4),
            schedule=["paper"],
        ),
    ),
    Experiment(
        "ileahe-slips",
        "LwF without its gradient, as released, and Eq. 12 as printed; five sets, 4 seeds.",
        train,
        every(
            dataset=ILEAHE_SETS,
            method=("lwf", "ileahe-lwf"),
            seed=range(4),
            distillation_gradient=[False],
        )
        + every(
            dataset=ILEAHE_SETS, method=["ileahe-ewc"], seed=range(4), normalise_weights=[False]
        ),
    ),
    Experiment(
        "ileahe-table6",
        "Paper protocol, short schedule; three of the paper's six sets, 4 seeds.",
        train,
        every(dataset=THREE_SETS, extractor=("rnn", "mlp"), method=STRONG, seed=range(4)),
    ),
    Experiment(
        "ileahe-figure5",
        "Three task orders and four attribute draws (the paper has ten), one seed, three sets.",
        train,
        every(dataset=THREE_SETS, method=STRONG, seed=[0])
        + every(dataset=THREE_SETS, order=(1, 2), method=STRONG, seed=[0])
        + every(dataset=THREE_SETS, draw=(7, 8, 9), method=STRONG, seed=[0]),
    ),
    Experiment(
        "ileahe-figure7",
        "The authors' grids on shrutime, one parameter at a time, 4 seeds.",
        train,
        [
            job
            for name, grid in GRIDS.items()
            for job in every(dataset=["shrutime"], method=BOTH, **{name: grid}, seed=range(4))
        ],
    ),
    Experiment(
        "ileahe-figure8",
        "60 test rows of each task, five binary sets, 4 seeds; scikit-learn's default t-SNE.",
        map_features,
        every(dataset=ILEAHE_SETS, seed=range(4)),
    ),
]
