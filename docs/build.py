"""Make the figures, the generated pages and the notebooks' outputs, or check them with --check."""

import argparse
import base64
import io
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import generated_pages
import nbformat
import numpy as np
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

from fil_theory.papers import ledger, stored_results
from fil_theory.papers.canvas import render
from fil_theory.papers.exhibits import all_charts
from fil_theory.papers.sections import sections
from fil_theory.study.claim import Entry
from fil_theory.study.results import NotRun, Results
from fil_theory.study.rule import Finding

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))

_TALLY = re.compile(r"(Of the paper's \d+ claims|Our \d+ questions)[^.]*\.")
_NUMBER = re.compile(r"[+-]?\d[\d.,]*")
# What follows from the numbers in an output: the findings on them, and the mark of the best.
_CONCLUSION = re.compile("|".join([*get_args(Finding), r"\*"]))
# The smoothing of edges follows the last digits of the processor, so two pictures count as the
# same unless more than a few pixels differ by a quarter of the range. Both limits are judgements.
_VISIBLE_GREY_DIFFERENCE = 64
_MAX_SHARE_OF_CHANGED_PIXELS = 1e-5


def pages(results: Results, entries: list[Entry]) -> Iterator[tuple[Path, str]]:
    """Yield the path and the text of each generated page, and of the README with its tallies."""
    yield ROOT / "docs/ledger.md", generated_pages.ledger_page(entries)
    yield ROOT / "docs/results.md", generated_pages.results_page(results.with_pilots())

    readme = ROOT / "README.md"
    tallies = (section.tally for section in sections(entries))  # in the README's order
    yield readme, _TALLY.sub(lambda _: next(tallies), readme.read_text("utf-8"))


def figures(results: Results, entries: list[Entry]) -> Iterator[tuple[Path, bytes]]:
    """Yield the path and the content of each figure whose experiment has been run."""
    for name, chart in all_charts(lambda: entries).items():
        try:
            yield ROOT / f"figures/{name}.png", render(chart, results.with_pilots())
        except NotRun as missing:
            print(f"no {name}: {missing}", file=sys.stderr)


def execute_notebook(path: Path) -> NotebookNode:
    """Return the notebook with fresh outputs.

    It runs in an empty folder, so that it can use nothing but the installed package.
    """
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(
            notebook,
            resources={"metadata": {"path": folder}},
            record_timing=False,
            coalesce_streams=True,
        )
        client.execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":  # progress goes to stderr, and depends on the clock
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    notebook.metadata.language_info = {"name": "python"}
    return notebook


def _grey_levels(png: bytes) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(png)).convert("L"), dtype=int)


def same_picture(first_png: bytes, second_png: bytes) -> bool:
    """Return whether two pictures are the same, up to the smoothing of edges."""
    first = _grey_levels(first_png)
    second = _grey_levels(second_png)
    if first.shape != second.shape:
        return False
    is_changed = np.abs(first - second) > _VISIBLE_GREY_DIFFERENCE
    return bool(is_changed.mean() < _MAX_SHARE_OF_CHANGED_PIXELS)


def _output_words(cell: NotebookNode, tags: list[str]) -> list[list[str]]:
    """Return the words of each of a cell's outputs, less what its tags allow to differ."""
    words = []
    for output in cell.outputs:
        text = output.get("text") or output.get("data", {}).get("text/plain", "")
        if "live" in tags:
            text = _NUMBER.sub("0", text)
        if "network" in tags:  # sorted, because the order of a ranking follows from the numbers too
            words.append(sorted(_CONCLUSION.sub("", text).split()))
        else:
            words.append(text.split())
    return words


def _output_pictures(cell: NotebookNode) -> list[bytes]:
    encoded_pictures = (output.get("data", {}).get("image/png") for output in cell.outputs)
    return [base64.b64decode(encoded) for encoded in encoded_pictures if encoded]


def same_outputs(stored: NotebookNode, fresh: NotebookNode) -> bool:
    """Return whether a cell's stored outputs are those of a fresh run.

    Training is not the same on every processor. So in a cell tagged "live", the numbers may differ.
    A network magnifies the difference, so with the tag "network" the findings and the order of the
    words may differ too.
    """
    tags = fresh.metadata.get("tags", [])
    if _output_words(stored, tags) != _output_words(fresh, tags):
        return False
    return all(map(same_picture, _output_pictures(stored), _output_pictures(fresh)))


def find_stale(results: Results, entries: list[Entry]) -> Iterator[str]:
    """Yield the name of each page, figure and notebook cell that differs from a fresh one."""
    for path, text in pages(results, entries):
        if path.read_text("utf-8") != text:
            yield path.name
    for path, png in figures(results, entries):
        if not path.exists() or not same_picture(path.read_bytes(), png):
            yield path.name
    for path in NOTEBOOKS:
        stored_cells = nbformat.read(path, as_version=4).cells
        fresh_cells = execute_notebook(path).cells
        cell_pairs = zip(stored_cells, fresh_cells, strict=True)
        for number, (stored, fresh) in enumerate(cell_pairs, start=1):
            if fresh.cell_type == "code" and not same_outputs(stored, fresh):
                yield f"{path.name}, cell {number}"


def write_all(results: Results, entries: list[Entry]) -> None:
    """Write the pages and the figures, and run the notebooks in place."""
    for path, text in pages(results, entries):
        path.write_text(text, "utf-8")
    for path, png in figures(results, entries):
        path.write_bytes(png)
    for path in NOTEBOOKS:
        nbformat.write(execute_notebook(path), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if any is stale")
    arguments = parser.parse_args()

    results = stored_results()
    entries = ledger(results)
    if not arguments.check:
        write_all(results, entries)
        return
    stale = list(find_stale(results, entries))
    if stale:
        sys.exit(f"out of date, so run make figures: {'; '.join(stale)}")


if __name__ == "__main__":
    main()
