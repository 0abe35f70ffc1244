"""The examples of the README and the manual run, and print what the pages say that they print."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
page_examples = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/page_examples.py")))


@pytest.mark.parametrize(
    "page",
    [each for each in PAGES if page_examples.EXAMPLE.search(each.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, old_and_new, tmp_path):
    text = page.read_text("utf-8")
    if "fil_theory.deep" in text:
        pytest.importorskip("torch")
    for table, name in zip(old_and_new, ("old.csv", "new.csv"), strict=True):
        table.to_csv(tmp_path / name, index=False)
    for example, output in page_examples.run_examples(text, tmp_path):
        # Only the example that builds an ILEAHE in Python is known to vary with the processor.
        builds_ileahe = "= ILEAHE(" in example["code"]
        untrue = page_examples.untrue_passages(
            example["quote"] or "", output, magnifies_rounding=builds_ileahe
        )
        assert untrue == [], f"run python docs/page_examples.py on it. The output is:\n{output}"


OUTPUT = "Ship auto: expect AUC 0.732\non 1,230 rows.\n\nmodel  AUC\nauto   0.732\nmean   0.500\n"


@pytest.mark.parametrize(
    ("quote", "is_true"),
    [
        ("Ship auto: expect AUC 0.732 on 1,230 rows.\n", True),
        ("Ship auto: expect AUC 0.734\n...\nmean 0.500\n", True),
        ("Ship auto: expect AUC 0.832\n", False),
        ("Ship kernel: expect AUC 0.732\n", False),
        ("on 1,230 rows.\nmean 0.500\n", False),
    ],
)
def test_a_quotation_may_differ_only_in_spacing_and_last_digits(quote, is_true):
    assert (page_examples.untrue_passages(quote, OUTPUT) == []) is is_true


def test_a_refreshed_quotation_keeps_its_omissions():
    stale = "Take auto: expect AUC 0.6 on 1,230 rows.\n...\nmean 0.4\n"
    fresh = "Ship auto: expect AUC 0.732\non 1,230 rows.\n...\nmean   0.500\n"
    assert page_examples.requoted(stale, OUTPUT) == fresh


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]
