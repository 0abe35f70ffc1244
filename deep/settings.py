"""Everything that can be set about a method. This module needs no torch."""

from dataclasses import dataclass, replace
from typing import Any

from fil_theory.errors import InputError


@dataclass(frozen=True)
class Settings:
    """The parts of ILEAHE can be switched one by one: Table 5's rows are values of this class."""

    algorithm: str = "ileahe"
    shared: bool = True
    specific: bool = True
    regulariser: str | None = None  # "lwf" or "ewc"
    discriminate: bool = False
    head_width: int = 64
    extractor: str = "transformer"
    alpha: float = 0.2  # Eq. 7: the shared side's weight
    beta1: float = 1.0  # Eq. 13
    beta2: float = 0.5
    gamma: float = 15.0
    temperature: float = 2.0
    # Chosen on validation rows. The authors' 5000 multiplies squared gradients of whole batches.
    fisher_scale: float = 500.0
    # Two switches for the ledger: Eq. 12 as printed, and distillation as in the authors' code.
    normalise_weights: bool = True
    distillation_gradient: bool = True


_SHARED_ONLY = Settings(specific=False, head_width=128)
METHODS = {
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
TABLE4_METHODS = tuple(METHODS)
METHODS |= {  # the rows of Table 5; 10 and 11 are ILEAHE-LwF and ILEAHE-EWC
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
PER_TASK_BASELINES = ("logistic", "boosted-trees")

# From the authors' run script, where they were tuned on test rows. One value for each set.
_TUNED_SETS = ("bank", "blastchar", "income", "shoppers", "shrutime", "volkert")
_TUNED: dict[str, dict[str, tuple[float, ...]]] = {
    "ileahe-ewc": {
        "alpha": (0.2, 0.3, 0.1, 0.4, 0.2, 0.2), "beta1": (0.5, 0.5, 1, 0.5, 1, 1),
        "beta2": (0.1, 0.5, 0.5, 2, 1, 1), "gamma": (15, 10, 25, 25, 15, 10),
    },
    "ileahe-lwf": {
        "alpha": (0.1, 0.4, 0.1, 0.2, 0.2, 0.2), "beta1": (0.2, 1, 0.2, 1, 0.2, 0.1),
        "beta2": (0.1, 2, 0.1, 0.5, 2, 0.1), "gamma": (30, 5, 15, 5, 30, 5),
    },
    "lwf": {"beta1": (1, 0.2, 1, 1, 0.2, 1), "temperature": (4, 2, 2, 4, 2, 2)},
    "muc-lwf": {"beta1": (1, 1, 0.005, 0.1, 0.5, 1), "temperature": (2, 4, 4, 4, 2, 2)},
    "ewc": {"beta1": (1, 2, 1, 1, 1, 1)},
}  # fmt: skip


def settings_for(method: str, **changes: Any) -> Settings:
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    return replace(METHODS[method], **changes)


def authors_values(method: str, dataset: str) -> dict[str, float]:
    """The authors' values for a set. An ablation takes those of the ILEAHE that it is cut from."""
    if method.startswith("ablation"):
        method = f"ileahe-{settings_for(method).regulariser or 'ewc'}"
    dataset = "volkert" if dataset == "pendigits" else dataset
    if dataset not in _TUNED_SETS:
        return {}
    return {name: row[_TUNED_SETS.index(dataset)] for name, row in _TUNED.get(method, {}).items()}
