import csv
import shutil
import subprocess

import pandas as pd
import pytest

from fil_theory import claims
from fil_theory.report import export
from fil_theory.report.figures import FIGURES
from fil_theory.report.figures.ledger import deciding_part
from fil_theory.study import Claim
from fil_theory.study.rule import Contrast, Fact

AWKWARD = pd.DataFrame({"a_b & c": ["[1] 50% $x^2$", "=1+1", r"\input{x} #~", "<b>±</b>"]})


def test_export_writes_each_table_twice_and_names_a_pilot(tmp_path, monkeypatch, capsys):
    few = ("generalization-figure2", "ileahe-figure7")
    monkeypatch.setattr(export, "FIGURES", {name: FIGURES[name] for name in few})
    assert claims.main(["--export", str(tmp_path)]) == 0
    stored = claims.exhibits()
    shown = pd.read_csv(tmp_path / "generalization-table2.csv")
    assert shown.auc.tolist() == stored.table("generalization-table2").auc.tolist()
    assert {p.stem for p in tmp_path.glob("*.tex")} == {p.stem for p in tmp_path.glob("*.csv")}
    assert (tmp_path / "generalization-figure2.pdf").read_bytes().startswith(b"%PDF")
    pilot = "PILOT" in stored.results.scope("ileahe-figure7")
    assert (tmp_path / f"ileahe-figure7{'-pilot' * pilot}.pdf").exists()
    page = (tmp_path / "ledger.html").read_text("utf-8")
    assert all(f'id="{each}"' in page for each in stored.findings().index)


def test_names_stay_text_in_a_spreadsheet_and_in_latex():
    cells = [row[0] for row in csv.reader(export.spreadsheet(AWKWARD).splitlines())]
    assert cells[2] == "'=1+1"
    latex = export.booktabs(AWKWARD)
    assert r"a\_b \& c" in latex and r"{[1] 50\% \$x" in latex and r"\input" not in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles(tmp_path):
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(start + export.booktabs(AWKWARD) + r"\end{document}", "utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout


def test_the_picture_shows_the_part_that_gave_the_finding():
    def shown(*parts):
        return deciding_part(Claim("c", "", "", "", "", lambda _: parts).judge({}))

    good, bad = Contrast("good", 0.1, 0.01, 20), Contrast("bad", -0.1, 0.01, 20)
    assert shown(good, bad).label == "bad" and shown(good).label == "good"
    assert shown(good, Contrast("narrow", 0.04, 0.01, 20), good).label == "narrow"
    assert shown(good, Fact(False, "a counter-example")) is None


def test_an_unknown_exhibit_lists_the_known_ones():
    with pytest.raises(ValueError, match="generalization-table2"):
        claims.exhibits().table("table2")
