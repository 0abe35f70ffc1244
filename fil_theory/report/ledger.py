"""The ledger, counted, grouped and as plain text."""

from collections import Counter
from collections.abc import Sequence

from fil_theory.papers import papers
from fil_theory.report.plain_text import wrapped
from fil_theory.study.claim import Entry


def tally(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.finding for entry in entries)
    return (
        f"Of {len(entries)} claims, {counts['holds']} hold, {counts['fails']} fail, "
        f"{counts['negligible']} are negligible, {counts['undecided']} undecided and "
        f"{counts['untested']} untested."
    )


def by_paper(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Under each paper's title, if it has any."""
    return {
        paper.title: own
        for paper in papers()
        if (own := [entry for entry in entries if entry.paper == paper.name])
    }


def ledger_text(entries: Sequence[Entry]) -> str:
    blocks = [tally(entries)]
    for entry in entries:
        heading = f"{entry.finding.upper():<12}{entry.id} ({entry.paper}, {entry.source})"
        body = [entry.claim, f"Printed: {entry.printed}", f"Test: {entry.test}"]
        lines = [wrapped(line, "    ") for line in body]
        lines += [wrapped(part, "      ") for part in map(str, entry.parts) if part != entry.test]
        blocks.append("\n".join([heading, *lines]))
    return "\n\n".join(blocks) + "\n"
