"""The README's findings are those of the stored results. test_docs.py runs its examples."""

import json
from pathlib import Path

import pandas as pd
import pytest

from fil_theory.claims import exhibits
from fil_theory.datasets.catalogue import ILEAHE_SETS
from fil_theory.papers import ledger, stored_results
from fil_theory.papers.generalization.claims_prediction import mean_over_batches, predictions
from fil_theory.papers.ileahe.comparing import Runs
from fil_theory.papers.ileahe.printed import PRINTED
from fil_theory.papers.sections import sections

ROOT = Path(__file__).parents[1]
README = " ".join((ROOT / "README.md").read_text("utf-8").split())
RESULTS = stored_results()
ENTRIES = ledger(RESULTS)
BY_ID = {entry.id: entry for entry in ENTRIES}


@pytest.mark.parametrize("section", sections(ENTRIES), ids=lambda section: section.title)
def test_the_tallies(section):
    assert section.tally in README


@pytest.mark.parametrize(
    ("words", "finding", "claims"),
    [
        ("The new columns help", "holds", "adaption-beats-tailoring"),
        ("no better than a simpler one", "negligible", "reuse-beats-adaption"),
        ("three of them only omit one assumption", "fails", "lemma-1 theorem-1 theorem-2"),
        ("Theorem 3's bound tightens with the total number of rows", "fails", "theorem-3"),
        ("has the smaller bound, is true", "holds", "corollary-1"),
        ("its conditions seldom hold", "fails", "epsilon-below-delta m3-below-m2"),
        ("ILEAHE's score reproduces", "holds", "table-4-level"),
        ("It hardly forgets earlier tables", "holds", "little-forgetting"),
        ("the claim that it beats all nine is undecided", "undecided", "ileahe-is-best"),
        ("Most allow an error rate of 100%", "fails", "bounds-informative"),
        ("a higher test error than choosing at random", "fails", "bound-picks-strategy"),
        ("with only 30 current rows, model reuse does lead", "holds", "tuning-costs-reuse"),
    ],
)
def test_each_finding(words, finding, claims):
    assert words in README
    assert {BY_ID[claim].finding for claim in claims.split()} == {finding}


def test_the_claims_on_ileahe_that_are_untested():
    assert "The two untested claims need a data set which we lack" in README
    entries = [entry for entry in ENTRIES if entry.paper == "ileahe"]
    untested = {entry.id for entry in entries if entry.finding == "untested"}
    assert untested == {"beats-joint-on-volkert", "moderate-cost"}


def test_the_two_claims_on_ileahe_that_fail():
    claims = [entry for entry in ENTRIES if entry.paper == "ileahe" if entry.origin == "paper"]
    loss = parts_of("discriminative-loss-helps")[0]
    assert f"by {-loss.mean:.4f}, where the paper prints a gain of {loss.printed:.3f}" in README
    with_lwf, with_ewc, *_ = parts_of("small-alpha")
    assert f"gains {with_lwf.mean:.4f} in AUC for one, but loses {-with_ewc.mean:.4f}" in README
    failures = {entry.id for entry in claims if entry.finding == "fails"}
    assert failures == {"discriminative-loss-helps", "small-alpha"}


def test_the_two_claims_on_ileahe_that_are_negligible():
    assert "In the whole model its effect is negligible" in README
    assert BY_ID["all-parts-needed"].finding == "negligible"
    assert "it leads in one, one is undecided, and one is level" in README
    assert BY_ID["any-extractor"].finding == "negligible"
    findings = [part.finding for part in parts_of("any-extractor") if part.finding]
    assert sorted(findings) == ["holds", "negligible", "undecided"]


def parts_of(claim):
    return BY_ID[claim].parts


def test_the_leads_of_the_linear_strategies():
    gain = parts_of("adaption-beats-tailoring")[0].mean
    printed_lead = parts_of("reuse-beats-adaption")[0].printed
    assert f"is {100 * gain:.0f} percentage points more accurate" in README
    assert f"has it {100 * printed_lead:.0f} points ahead of data adaption" in README
    deficits = [-100 * part.mean for part in parts_of("reuse-beats-adaption")]
    assert f"{min(deficits):.1f} to {max(deficits):.1f} points behind" in README


def test_the_one_rival_that_ileahe_does_not_significantly_beat():
    assert "significantly ahead of eight of the paper's nine rival methods" in README
    leads = [part for part in parts_of("ileahe-is-best") if part.finding]
    (unproven,) = [lead for lead in leads if lead.finding != "holds"]
    assert len(leads) == 9
    assert "pnn" in unproven.text
    assert f"ILEAHE leads it by {unproven.mean:.3f}" in README
    assert f"from zero or from the printed {unproven.printed:.3f}" in README


def test_the_certificate():
    cell = (
        exhibits().table("generalization-certificates").loc["mean", "Bayesian reuse, 70% held out"]
    )
    bound, error = (float(number.strip("()")) for number in cell.split())
    assert f"averages {bound:.1%}, and the measured one {error:.1%}" in README


def test_ileahes_score():
    ours = Runs(RESULTS, authors=True).table()["ileahe-ewc"].mean()
    printed = pd.Series(PRINTED["table4"]["ileahe-ewc"])[list(ILEAHE_SETS)].mean()
    assert f"{ours:.3f}, against the printed {printed:.3f}" in README


def test_the_gap_of_the_predicted_error():
    cells = mean_over_batches(predictions(RESULTS)).query("standardize")
    gaps = 100 * (cells["predicted"] - cells["real"]).abs().groupby(cells["loss"]).mean()
    assert (
        f"by {gaps['logistic']:.2f} percentage points on average with the logistic loss" in README
    )
    assert f"by {gaps['hinge']:.2f} with the hinge loss" in README


def test_the_speeds():
    stored = json.loads((ROOT / "benchmarks/results/search.json").read_text("utf-8"))
    means = pd.DataFrame(stored["rows"]).query("set == 'geometric mean' and peer == 'GridSearchCV'")
    assert "{:.0f}× (logistic) and {:.0f}× (hinge)".format(*means.ratio) in README
