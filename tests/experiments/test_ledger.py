import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fil_theory import claims
from fil_theory.data.catalogue import ILEAHE_SETS
from fil_theory.experiments.evidence import contrast
from fil_theory.experiments.ledger import ledger
from fil_theory.experiments.runner import run_job
from fil_theory.experiments.study import STORED, Results, experiments
from fil_theory.report.terminal import tally
from fil_theory.storage import read_json

DATA_DIR = os.environ.get("DATA_DIR") or None
every_experiment = pytest.mark.parametrize("experiment", experiments(), ids=lambda each: each.name)


def test_a_contrast_on_one_set_is_students_test():
    values = pd.Series([0.1, 0.3, 0.2, 0.5])
    found = contrast("", values)
    assert found.interval(0.95) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    judged = [contrast("", values + shift).judge(0.95)[0] for shift in (1, -0.2, -1)]
    assert judged == ["holds", "inconclusive", "fails"]


def test_a_contrast_over_two_sets_is_half_of_welchs():
    a, b = np.array([1.0, 2, 4]), np.array([0.0, 5, 7, 9])
    values = pd.Series([*a, *b], pd.Index(list("aaabbbb"), name="dataset"))
    expected = np.array(stats.ttest_ind(a, -b, equal_var=False).confidence_interval()) / 2
    assert contrast("", values).interval(0.95) == pytest.approx(expected)


@pytest.mark.parametrize(("shift", "verdict"), [(0.2, "holds"), (-0.2, "fails")])
def test_changing_a_stored_result_flips_its_verdict(tmp_path, shift, verdict):
    stored = read_json(STORED / "ileahe-table4.json")
    for record in stored["records"]:
        record["figures"]["aauc"] += shift * (record["job"]["method"] == "ileahe-ewc")
    (tmp_path / "ileahe-table4.json").write_text(json.dumps(stored))
    verdicts = {claim["id"]: claim["verdict"] for claim in ledger(Results(tmp_path))}
    assert verdicts["beats-trees"] == verdicts["table-4-level"] == verdict


def test_a_missing_experiment_leaves_its_claims_untested(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path / "some", ignore=shutil.ignore_patterns("side-*", ".*"))
    monkeypatch.setattr("fil_theory.experiments.study.STORED", tmp_path / "some")
    assert ledger(Results())[-1]["verdict"] == "untested"


def test_the_command_reruns_an_experiment_and_judges_it(tmp_path, capsys):
    assert claims.main(["--rerun", "generalization-figure2", "--out", str(tmp_path), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["claims"]
    assert len({claim["id"] for claim in found}) == len(found) >= 20
    assert not any(
        "nan" in claim["evidence"] or "no stored" in claim["evidence"] for claim in found
    )
    ours, stored = (each["generalization-figure2"].both for each in (Results(tmp_path), Results()))
    np.testing.assert_allclose(ours, stored, atol=1e-5)


@every_experiment
def test_the_stored_jobs_are_the_experiments_jobs(experiment):
    records = read_json(STORED / f"{experiment.name}.json")["records"]
    assert [record["job"] for record in records] == list(experiment.jobs)


@every_experiment
def test_a_stored_job_is_reproduced(experiment):
    """Training amplifies the rounding that differs between processors, hence two tolerances."""
    records = read_json(STORED / f"{experiment.name}.json")["records"]
    quick = [
        each for each in records if each["job"].get("method", "ileahe-ewc") in ("ileahe-ewc", "ewc")
    ]
    quick = [each for each in quick if each["job"].get("dataset") in ILEAHE_SETS] or quick
    record = min(quick, key=lambda each: each["figures"]["cpu_seconds"])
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
    tolerance = 1e-3 if experiment.name.startswith("generalization") else 0.03
    assert len(stored) and ours.to_dict() == pytest.approx(stored.to_dict(), abs=tolerance)


def test_the_readme_gives_the_ledgers_tally():
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    assert tally(ledger(Results())) in readme
