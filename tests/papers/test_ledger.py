import json
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fil_theory import claims, papers
from fil_theory.data.catalogue import ILEAHE_SETS
from fil_theory.papers import experiments, ledger, stored_results
from fil_theory.storage import read_json
from fil_theory.study.results import Results
from fil_theory.study.runner import run_job

DATA_DIR = os.environ.get("DATA_DIR") or None
STORED = {
    each.name: read_json(stored_results().path(each.name))
    for each in experiments()
    if any((folder / f"{each.name}.json").exists() for folder in stored_results().folders)
}
FINISHED = [each for each in experiments() if not STORED.get(each.name, {"pilot": 1}).get("pilot")]
TOLERANCES = {  # by the first beginning that fits the experiment's name
    "generalization-tiny": 0.02,  # its folds tie, and rounding breaks the ties
    "generalization": 1e-3,
    "ileahe-pcl": 0.1,  # at chance: other rounding is as good as another seed
    "": 0.03,  # training amplifies the rounding that differs between processors
}
every_experiment = pytest.mark.parametrize("experiment", FINISHED, ids=lambda each: each.name)


def findings(results):
    return {entry.id: entry.finding for entry in ledger(results)}


def table4_in(folder, shift=0.0, pilot=False):
    stored = read_json(stored_results().path("ileahe-table4"))
    for record in stored["records"]:
        record["figures"]["aauc"] += shift * (record["job"]["method"] == "ileahe-ewc")
    (folder / "ileahe-table4.json").write_text(json.dumps(stored | {"pilot": pilot}))
    return stored_results(folder)


@pytest.mark.parametrize(("shift", "finding"), [(0.2, "holds"), (-0.2, "fails")])
def test_changing_a_stored_result_flips_its_finding(tmp_path, shift, finding):
    found = findings(table4_in(tmp_path, shift))
    assert found["beats-trees"] == found["table-4-level"] == finding


def test_a_pilot_or_a_missing_experiment_decides_nothing(tmp_path):
    assert findings(table4_in(tmp_path, 0.2, pilot=True))["table-4-level"] == "untested"
    assert findings(Results([tmp_path]))["reuse-beats-adaption"] == "untested"


def test_a_caveat_without_its_runs_says_so_and_leaves_the_claim_tested(tmp_path):
    table4_in(tmp_path)
    entries = {entry.id: entry for entry in ledger(Results([tmp_path]))}
    for claim, lacking in (("ileahe-is-best", "forgetting"), ("near-joint", "schedule")):
        assert entries[claim].finding == "holds"
        assert f"ileahe-{lacking} has no stored result" in entries[claim].evidence


def test_a_claim_is_judged_the_same_among_any_others(monkeypatch):
    together = ledger(stored_results())
    fewer = [replace(paper, claims=paper.claims[::7]) for paper in papers.papers()]
    monkeypatch.setattr(papers, "papers", lambda: fewer)
    assert set(map(repr, ledger(stored_results()))) < set(map(repr, together))


def test_planned_seeds_are_not_the_pilots():
    assert all(job["seed"] >= 1000 for each in experiments(["ileahe", "side"]) for job in each.jobs)


def test_the_command_reruns_an_experiment_and_judges_it(tmp_path, capsys):
    assert claims.main(["--rerun", "generalization-figure2", "--out", str(tmp_path), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["claims"]
    assert len({claim["id"] for claim in found}) == len(found) >= 20
    for claim in found:
        assert claim["parts"] and ("nan" not in claim["evidence"] or claim["finding"] == "untested")
        assert claim["verdict"] == {"negligible": "inconclusive", "undecided": "inconclusive"}.get(
            claim["finding"], claim["finding"]
        )
    ours, stored = (
        each["generalization-figure2"].both for each in (stored_results(tmp_path), stored_results())
    )
    np.testing.assert_allclose(ours, stored, atol=1e-5)


@every_experiment
def test_the_stored_jobs_are_the_experiments_jobs(experiment):
    records = STORED[experiment.name]["records"]
    assert [record["job"] for record in records] == list(experiment.jobs)


def unsteady_or_slow(record):
    """Least for a quick job of a method whose training is steady, on one of the papers' sets."""
    job = record["job"]
    return (
        job.get("method", "ewc") not in ("ileahe-ewc", "ewc"),
        job.get("dataset") not in ILEAHE_SETS,
        record["figures"]["cpu_seconds"],
    )


@every_experiment
def test_a_stored_job_is_reproduced(experiment):
    record = min(STORED[experiment.name]["records"], key=unsteady_or_slow)
    if DATA_DIR is None and {"dataset", "old"} & set(record["job"]):
        pytest.skip("set DATA_DIR to the folder of benchmark sets")
    again = run_job(experiment.measure, record["job"], DATA_DIR)
    ours, stored = (
        pd.json_normalize(figures)
        .select_dtypes("number")
        .filter(regex="^(?!.*(seconds|train_rows))")
        .iloc[0]
        for figures in (again, record["figures"])
    )
    tolerance = next(
        each for start, each in TOLERANCES.items() if experiment.name.startswith(start)
    )
    assert len(stored) and ours.to_dict() == pytest.approx(stored.to_dict(), abs=tolerance)
