"""The settings that define each method. This module needs no torch."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from fil_theory.errors import InputError

EXTRACTORS = ("transformer", "mlp", "rnn")  # those of Table 6


@dataclass(frozen=True)
class Settings:
    """Everything that can be set about a method.

    The parts of ILEAHE can be switched one by one, so the rows of Table 5 are values of this
    class. The field names are part of the file format. The defaults of alpha, beta1, beta2, gamma
    and temperature are typical of the authors' tuned values, which are listed below.

    Attributes
    ----------
    algorithm : str
        A key of `methods.ALGORITHMS`.
    shared, specific : bool
        Whether there is an extractor that all tasks share, and one that is specific to each task.
    regulariser : {"lwf", "ewc"} or None
        What protects the shared extractor from forgetting: Eq. 10, Eq. 11 or nothing.
    discriminate : bool
        Whether the loss includes the discriminative loss of Eq. 12.
    head_width : int
        The hidden units of a classification head. The authors' code has 64 or 128, by method.
    extractor : str
        A key of `extractors.ARCHITECTURES`.
    alpha : float
        The weight of the shared side's probabilities in Eq. 7.
    beta1, beta2 : float
        The weights of the regulariser and of the discriminative loss in Eq. 13.
    gamma : float
        How strongly Eq. 12 favours the rows with a low discriminability score.
    temperature : float
        T of Eq. 4.
    fisher_scale : float
        A multiplier of the Fisher information, chosen on validation rows by
        benchmarks/schedule.py. The authors' 5000 multiplies squared gradients of whole batches.
    normalise_weights : bool
        False takes Eq. 12 as printed. Only the claims ledger uses that.
    distillation_gradient : bool
        False cuts distillation from the graph, as the authors' code does. Only the claims ledger
        uses that.
    """

    algorithm: str = "ileahe"
    shared: bool = True
    specific: bool = True
    regulariser: str | None = None
    discriminate: bool = False
    head_width: int = 64
    extractor: str = "transformer"
    alpha: float = 0.2
    beta1: float = 1.0
    beta2: float = 0.5
    gamma: float = 15.0
    temperature: float = 2.0
    fisher_scale: float = 500.0
    normalise_weights: bool = True
    distillation_gradient: bool = True


_SHARED_ONLY = Settings(specific=False, head_width=128)
_TABLE4 = {
    "ord-joint": replace(_SHARED_ONLY, algorithm="joint"),
    "joint": Settings("joint"),
    "lwf": replace(_SHARED_ONLY, regulariser="lwf"),
    "ewc": replace(_SHARED_ONLY, regulariser="ewc"),
    "afec": replace(_SHARED_ONLY, algorithm="afec", regulariser="ewc"),
    "pcl": Settings("pcl", specific=False),
    "dmc": Settings("dmc", specific=False),
    "acl": Settings("acl", head_width=128),
    "pnn": Settings("pnn", shared=False),
    "muc-lwf": Settings("muc", specific=False, regulariser="lwf"),
    "muc-ewc": Settings("muc", specific=False, regulariser="ewc"),
    "ileahe-lwf": Settings(regulariser="lwf", discriminate=True),
    "ileahe-ewc": Settings(regulariser="ewc", discriminate=True),
}
# The rows of Table 5. Its rows 10 and 11 are ILEAHE-LwF and ILEAHE-EWC.
_ABLATIONS = {
    "ablation-1": Settings(specific=False),
    "ablation-2": Settings(specific=False, regulariser="lwf"),
    "ablation-3": Settings(specific=False, regulariser="ewc"),
    "ablation-4": Settings(shared=False),
    "ablation-5": Settings(shared=False, discriminate=True),
    "ablation-6": Settings(),
    "ablation-7": Settings(discriminate=True),
    "ablation-8": Settings(regulariser="lwf"),
    "ablation-9": Settings(regulariser="ewc"),
}
METHODS = _TABLE4 | _ABLATIONS
TABLE4_METHODS = tuple(_TABLE4)
PER_TASK_BASELINES = ("logistic", "boosted-trees")

# From the authors' run script, where they were tuned on test rows. A tuple has one value for each
# of the data sets, in this order.
_TUNED_DATASETS = ("bank", "blastchar", "income", "shoppers", "shrutime", "volkert")
_TUNED_VALUES: dict[str, dict[str, tuple[float, ...]]] = {
    "ileahe-ewc": {
        "alpha": (0.2, 0.3, 0.1, 0.4, 0.2, 0.2),
        "beta1": (0.5, 0.5, 1, 0.5, 1, 1),
        "beta2": (0.1, 0.5, 0.5, 2, 1, 1),
        "gamma": (15, 10, 25, 25, 15, 10),
    },
    "ileahe-lwf": {
        "alpha": (0.1, 0.4, 0.1, 0.2, 0.2, 0.2),
        "beta1": (0.2, 1, 0.2, 1, 0.2, 0.1),
        "beta2": (0.1, 2, 0.1, 0.5, 2, 0.1),
        "gamma": (30, 5, 15, 5, 30, 5),
    },
    "lwf": {"beta1": (1, 0.2, 1, 1, 0.2, 1), "temperature": (4, 2, 2, 4, 2, 2)},
    "muc-lwf": {"beta1": (1, 1, 0.005, 0.1, 0.5, 1), "temperature": (2, 4, 4, 4, 2, 2)},
    "ewc": {"beta1": (1, 2, 1, 1, 1, 1)},
}


def settings_for(method: str, **changes: Any) -> Settings:
    """Return the settings of the named method, with the changes applied."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    settings = replace(METHODS[method], **changes)
    _check_hyperparameters(settings)
    return settings


def _check_hyperparameters(settings: Settings) -> None:
    for name in ("alpha", "beta1", "beta2", "gamma", "temperature"):
        value = getattr(settings, name)
        if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise InputError(f"{name} must be a finite number of at least 0; got {value!r}")
    if settings.alpha > 1:
        raise InputError(f"alpha is a share, so it must be from 0 to 1; got {settings.alpha!r}")
    if settings.temperature == 0:
        raise InputError("temperature divides the logits, so it must be above 0")


def authors_values(method: str, dataset: str) -> dict[str, float]:
    """Return the hyperparameters that the authors tuned for this method and data set, if any.

    An ablation takes those of the ILEAHE variant that it is a part of, and pendigits takes those
    of volkert, for which it stands in.
    """
    if method in _ABLATIONS:
        regulariser = _ABLATIONS[method].regulariser or "ewc"
        method = f"ileahe-{regulariser}"
    if dataset == "pendigits":
        dataset = "volkert"
    if dataset not in _TUNED_DATASETS:
        return {}
    position = _TUNED_DATASETS.index(dataset)
    return {name: values[position] for name, values in _TUNED_VALUES.get(method, {}).items()}
