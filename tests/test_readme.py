"""The README's findings and figures are those of the stored results."""

import json
from pathlib import Path

import pandas as pd
import pytest

from fil_theory.data.catalogue import ILEAHE_SETS
from fil_theory.papers import ledger, stored_results
from fil_theory.papers.ileahe.printed import PRINTED
from fil_theory.papers.summaries import certificate_table
from fil_theory.report.ledger import tally

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
RESULTS = stored_results()
ENTRIES = ledger(RESULTS)


def test_the_tally():
    assert tally(ENTRIES) in README


@pytest.mark.parametrize(
    ("words", "finding", "claims"),
    [
        ("are false as printed", "fails", "lemma-1 theorem-1 theorem-2 theorem-3"),
        ("mostly vacuous", "fails", "bounds-informative bound-picks-strategy"),
        ("The new columns help", "holds", "adaption-beats-tailoring"),
        ("is negligible", "negligible", "reuse-beats-adaption reuse-beats-reconstruction"),
        ("Its score reproduces", "holds", "table-4-level"),
        ("beats every continual learner", "holds", "ileahe-is-best"),
        ("one for each task, beat it", "fails", "beats-trees wins-on-clean-rows"),
        ("gains nothing that matters", "negligible", "beats-specific-alone"),
        ("discriminative loss does not help", "fails", "discriminative-loss-helps"),
        ("Two unrelated networks", "negligible", "features-separate"),
        ("that matters for joint training", "fails", "joint-is-upper-bound schedules-agree"),
        ("with other attributes", "holds", "robust-to-attributes"),
        ("no steadier than PNN", "negligible", "robust-to-order"),
        ("two claims that need volkert", "untested", "beats-joint-on-volkert moderate-cost"),
        ("beats all four linear", "holds", "tasks-beats-linear"),
        ("is behind `AutoStrategy`", "fails", "tasks-beats-auto transformer-pays"),
    ],
)
def test_each_finding(words, finding, claims):
    found = {entry.finding for entry in ENTRIES if entry.id in claims.split()}
    assert words in README and found == {finding}


def test_the_papers_figures():
    bound, error = certificate_table(RESULTS).loc["mean", "Bayesian reuse, 70% held out"].split()
    assert f"at most {bound} for an error of {error.strip('()')}" in README
    runs = RESULTS["ileahe-table4"]
    ours = runs[(runs.method == "ileahe-ewc") & runs.dataset.isin(ILEAHE_SETS)].aauc.mean()
    printed = pd.Series(PRINTED["table4"]["ileahe-ewc"])[list(ILEAHE_SETS)].mean()
    assert f"{ours:.3f} AAUC, against the printed {printed:.3f}" in README


@pytest.mark.parametrize(
    ("words", "claim", "rival"),
    [
        ("PNN by only {:.4f}", "ileahe-is-best", "pnn"),
        ("beat it** by {:.3f}", "beats-trees", "boosted-trees"),
        ("clean test rows by {:.3f}", "wins-on-clean-rows", "boosted-trees"),
    ],
)
def test_ileahes_margins(words, claim, rival):
    (entry,) = (each for each in ENTRIES if each.id == claim)
    (part,) = (each for each in entry.parts if each.label == f"ileahe-ewc - {rival}")
    assert words.format(abs(part.mean)) in README


def test_steadiness_against_pnn_is_all_that_the_orders_leave_unshown():
    (entry,) = (each for each in ENTRIES if each.id == "robust-to-order")
    assert [part.label for part in entry.parts if part.finding != "holds"] == ["steadier than pnn"]


def test_the_speeds():
    def rows(name):
        return pd.DataFrame(
            json.loads((ROOT / f"benchmarks/results/{name}.json").read_text())["rows"]
        )

    means = rows("search").query("set == 'geometric mean' and peer == 'GridSearchCV'")
    assert "{:.0f}× (logistic) and {:.0f}× (hinge)".format(*means.ratio) in README
    assert f"step is {rows('training-cpu').step_ratio.iloc[-1]:.0f}× as fast" in README
