"""Run the examples of a Markdown page, and keep the output that it quotes true.

An example is a block fenced as `python` or `sh`. Commands that must not be run, such as those that
install, are fenced as `shell`. A `text` block directly after an example quotes its output, and a
line of three dots in it stands for what is left out.

    python docs/page_examples.py README.md docs/theory.md

rewrites the quotations of those pages. tests/test_docs.py checks those of every page.
"""

import argparse
import contextlib
import difflib
import io
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(\s*^```text\n(?P<quote>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
_OMISSION = re.compile(r"^(\s*(?:\.\.\.|…)\s*\n)", re.MULTILINE)
_PROGRESS = re.compile(r".*\d%\|.*|\s*")  # a bar, or the blanks that erase it
_NUMBER = r"[+-]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?"
# Rounding differs between processors, and can tip a tree's split. Both are chosen by hand.
_RELATIVE_TOLERANCE = 0.03
_ABSOLUTE_TOLERANCE = 0.01
# Training a network magnifies rounding: one example's AUC is 0.57, 0.60 or 0.63 with the same seed,
# by the processor's instructions and PyTorch's version.
_NETWORK_TOLERANCE = 0.1


def run_examples(page: str, folder: Path) -> Iterator[tuple[re.Match[str], str]]:
    """Run the examples in order, in `folder`, and yield each with what it printed."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    names: dict[str, Any] = {"__name__": "example"}
    for example in EXAMPLE.finditer(page):
        with contextlib.chdir(folder):
            if example["language"] == "python":
                output = _run_python(example["code"], names)
            else:
                output = _run_shell(example["code"])
        yield example, output


def _run_python(code: str, names: dict[str, Any]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def _run_shell(code: str) -> str:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        ["bash", "-ec", code],
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    if run.returncode != 0:
        raise RuntimeError(f"{code}failed:\n{run.stderr}")
    warnings = [line for line in run.stderr.splitlines() if not _PROGRESS.fullmatch(line)]
    return "\n".join([*warnings, "", run.stdout])


def untrue_passages(quote: str, output: str, magnifies_rounding: bool = False) -> list[str]:
    """Return the passages of `quote` that `output` lacks, whatever the spacing and last digits."""
    tolerance = _NETWORK_TOLERANCE if magnifies_rounding else _ABSOLUTE_TOLERANCE
    passages = _OMISSION.split(quote)[::2]
    return [passage for passage in passages if not _occurs(passage, output, tolerance)]


def _occurs(passage: str, output: str, tolerance: float) -> bool:
    wording = [r"\s*".join(map(re.escape, text.split())) for text in re.split(_NUMBER, passage)]
    pattern = rf"\s*({_NUMBER})\s*".join(wording)
    quoted = re.findall(_NUMBER, passage)
    matches = re.finditer(f"(?={pattern})", output)  # a lookahead, so that matches may overlap
    is_close = partial(_is_close, tolerance=tolerance)
    return any(all(map(is_close, quoted, match.groups())) for match in matches)


def _is_close(first: str, second: str, tolerance: float) -> bool:
    return math.isclose(
        float(first.replace(",", "")),
        float(second.replace(",", "")),
        rel_tol=_RELATIVE_TOLERANCE,
        abs_tol=tolerance,
    )


def requoted(quote: str, output: str) -> str:
    """Return all of `output` or, if `quote` has omissions, the passages most like its own."""
    parts = _OMISSION.split(quote)
    if len(parts) == 1:
        return output.strip("\n") + "\n"
    parts[::2] = [_nearest_passage(passage, output) if passage else "" for passage in parts[::2]]
    return "".join(parts)


def _nearest_passage(passage: str, output: str) -> str:
    lines = output.splitlines()
    longest = 2 * len(passage.splitlines())
    candidates = [
        "\n".join(lines[start : start + length]).strip("\n") + "\n"
        for length in range(1, longest + 1)
        for start in range(len(lines))
    ]

    def likeness(candidate: str) -> float:
        return difflib.SequenceMatcher(a=passage.split(), b=candidate.split()).ratio()

    return max(candidates, key=likeness)


def refresh(path: Path) -> None:
    """Rewrite each quotation of a page with what its example prints."""
    page = path.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        runs = list(run_examples(page, Path(folder)))
    for example, output in reversed(runs):  # from the end, so that earlier positions stay right
        if example["quote"] is not None:
            start, end = example.span("quote")
            page = page[:start] + requoted(example["quote"], output) + page[end:]
    path.write_text(page, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rewrite the output that Markdown pages quote.")
    parser.add_argument("pages", nargs="+", type=Path)
    for path in parser.parse_args().pages:
        refresh(path)
