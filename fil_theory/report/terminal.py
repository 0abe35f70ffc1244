"""Results as plain text."""

import textwrap
from collections import Counter
from typing import Any

from fil_theory.errors import printable
from fil_theory.report import tables


def _aligned(rows: tables.Table) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(printable(text), 96, initial_indent=indent, subsequent_indent=indent)


def comparison_text(result: dict[str, Any]) -> str:
    blocks = [
        _wrapped(result["verdict"]["text"]),
        _wrapped(tables.certificate_sentence(result)),
        _wrapped(tables.protocol_sentence(result)),
        _aligned(tables.score_table(result)),
    ]
    if result["bounds"]:
        blocks += [
            _wrapped(tables.bounds_sentence(result)),
            _aligned(tables.bound_table(result)),
            _wrapped(tables.corollary_sentence(result)),
        ]
    if result["shipped"]:
        blocks.append(f"model.fil holds {result['shipped']}, fitted on all rows.")
    return "\n\n".join(blocks) + "\n"


def deep_text(result: dict[str, Any]) -> str:
    matrix = result["auc_matrix"]
    rows = [["AUC", *(f"task {at + 1}" for at in range(len(matrix)))]]
    for at, row in enumerate(matrix):
        rows.append(
            [
                f"after task {at + 1}",
                *(f"{area:.4f}" for area in row),
                *[""] * (len(matrix) - at - 1),
            ]
        )
    return (
        f"{result['method']}, {result['protocol']} protocol, on {result['device']}: "
        f"AAUC {result['aauc']:.4f}, forgetting {result['forgetting']:.4f}\n\n{_aligned(rows)}\n\n"
        f"{result['parameters']:,} parameters; {result['train_rows']:,} rows trained in "
        f"{result['train_seconds']:.1f} s\n"
    )


def tally(claims: list[dict[str, Any]]) -> str:
    counts = Counter(claim["verdict"] for claim in claims)
    return (
        f"Of {len(claims)} claims, {counts['holds']} hold, {counts['fails']} fail, "
        f"{counts['inconclusive']} are inconclusive and {counts['untested']} untested."
    )


def ledger_text(claims: list[dict[str, Any]]) -> str:
    blocks = [tally(claims)]
    for claim in claims:
        heading = (
            f"{claim['verdict'].upper():<13}{claim['id']} ({claim['paper']}, {claim['source']})"
        )
        body = [
            claim["claim"],
            f"Printed: {claim['printed']}",
            f"Test: {claim['test']}",
            f"Ours: {claim['evidence']}",
        ]
        blocks.append("\n".join([heading, *(_wrapped(line, "    ") for line in body)]))
    return "\n\n".join(blocks) + "\n"
