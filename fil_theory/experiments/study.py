"""All experiments by name, and their stored results as tables."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from fil_theory import storage
from fil_theory.errors import InputError
from fil_theory.experiments.runner import Experiment

STORED = Path(__file__).with_name("results")


def experiments(names: list[str] | None = None) -> list[Experiment]:
    """The named experiments, or all. A name's beginning selects a family, such as "ileahe"."""
    from fil_theory.experiments import generalization, ileahe, side_by_side, synthetic

    known = [
        each
        for module in (generalization, synthetic, ileahe, side_by_side)
        for each in module.EXPERIMENTS
    ]
    for name in names or []:
        if not any(each.name.startswith(name) for each in known):
            raise InputError(
                f"unknown experiment {name!r}; choose from {', '.join(each.name for each in known)}"
            )
    return [each for each in known if not names or each.name.startswith(tuple(names))]


class NotRun(LookupError):
    """An experiment has no stored result."""


@dataclass
class Results:
    """The package's results; those in `folder` take their place."""

    folder: Path | None = None
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def path(self, name: str) -> Path:
        for folder in filter(None, (self.folder, STORED)):
            if (path := folder / f"{name}.json").exists():
                return path
        raise NotRun(name)

    def scope(self, name: str) -> str:
        """How big the experiment is, and which processors ran it."""
        stored = storage.read_json(self.path(name))
        processors = sorted({each["hardware"]["processor"] for each in stored["made_with"]})
        caveat = ", so not all of its times compare" * (len(processors) > 1)
        return f"{stored['scope']} Run on {' and '.join(processors)}{caveat}."

    def __getitem__(self, name: str) -> pd.DataFrame:
        """One row for each job, with its settings and figures. Nested keys are joined by dots."""
        if name not in self._tables:
            with storage.reporting_damage(path := self.path(name)):
                records = storage.read_json(path)["records"]
                self._tables[name] = pd.json_normalize(
                    [each["job"] | each["figures"] for each in records]
                )
        return self._tables[name]


def printed() -> dict:
    """The papers' own figures."""
    return storage.read_json(Path(__file__).with_name("printed.json"))
