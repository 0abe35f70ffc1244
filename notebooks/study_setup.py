"""What the notebooks share: where results come from, and where figures and pages go."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from IPython.display import Image, display

from fil_theory.experiments.ledger import ledger
from fil_theory.experiments.runner import run_experiment
from fil_theory.experiments.study import Results, experiments
from fil_theory.report import figures, markdown

ROOT = Path(os.environ.get("OUTPUT_ROOT") or Path(__file__).parents[1])


@dataclass
class Study:
    results: Results

    def verdicts(self, paper: str) -> pd.DataFrame:
        claims = pd.DataFrame(ledger(self.results)).set_index("id")
        return claims.loc[claims.paper == paper, ["verdict", "claim", "evidence"]]

    def show(self, *names: str) -> None:
        (ROOT / "figures").mkdir(exist_ok=True)
        for name in names:
            display(Image(figures.draw(name, self.results, ROOT / "figures")))

    def write_pages(self) -> None:
        (ROOT / "docs").mkdir(exist_ok=True)
        (ROOT / "docs/ledger.md").write_text(markdown.ledger_page(ledger(self.results)), "utf-8")
        (ROOT / "docs/results.md").write_text(markdown.results_page(self.results), "utf-8")


def open_study(family: str, rerun: bool) -> Study:
    """The stored results; or a rerun on the data in $DATA_DIR, which goes to `fil_results/`."""
    if not (rerun or os.environ.get("RERUN")):
        return Study(Results())
    for experiment in experiments([family]):
        run_experiment(experiment, ROOT / "fil_results", os.environ.get("DATA_DIR") or None, -1)
    return Study(Results(ROOT / "fil_results"))
