"""The ledger as one picture."""

import math
from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure

from fil_theory import papers
from fil_theory.report.figures.canvas import GREY, across, mark_printed, noted, panels
from fil_theory.report.ledger import by_paper
from fil_theory.study.claim import Entry, PartFinding
from fil_theory.study.results import Results

_MARKS = {
    "holds": ("#117733", "s"),
    "fails": ("#CC3311", "X"),
    "negligible": ("#332288", "D"),
    "undecided": ("#999933", "^"),
}
_EDGE = 1.5


def deciding_part(entry: Entry) -> PartFinding | None:
    """The closest call among the contrasts whose finding is the claim's, or else among all."""

    def clearance(part: PartFinding) -> float:
        edges = (edge for edge in (part.above, part.below) if edge is not None)
        return min((abs((part.mean or 0) - edge) for edge in edges), default=math.inf)

    measured = [part for part in entry.parts if part.mean is not None]
    agreeing = [part for part in measured if part.finding == entry.finding]
    exact = any(part.finding == entry.finding and part.mean is None for part in entry.parts)
    return min(agreeing or ([] if exact else measured), key=clearance, default=None)


@noted(
    "Bars: 95% intervals. A claim of several parts shows the closest call of those that gave its "
    "finding. Scales are linear up to the first tick, then logarithmic. Untested claims are left "
    "out."
)
def ledger(results: Results) -> Figure:
    entries = papers.ledger(replace(results, pilots=False))  # a pilot decides nothing
    tested = [entry for entry in entries if entry.finding != "untested"]
    groups = by_paper(tested)
    sizes = [len(own) for own in groups.values()]
    figure, rows = panels(len(sizes), 1, 1.8 + 0.145 * len(tested), height_ratios=sizes)
    for (axes,), (title, own) in zip(rows, groups.items(), strict=True):
        _panel(axes, own)
        axes.set_title(title)
    axes.set_xlabel("the effect, in the claim's own measure: accuracy, AUC, a share or log time")
    return figure


def _panel(axes: Any, entries: list[Entry]) -> None:
    for place, entry in enumerate(entries):
        _draw(axes, place, entry)
    floors = (part.smallest for entry in entries for part in entry.parts if part.smallest)
    finest = round(math.log10(min(floors, default=0.01)))
    ticks = [0, *(sign * 10.0**power for power in range(finest, 1) for sign in (-1, 1))]
    axes.set_xscale("symlog", linthresh=10.0**finest)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks(range(len(entries)), [entry.id for entry in entries])
    axes.set(xlim=(-_EDGE, _EDGE), ylim=(len(entries) - 0.4, -0.6))
    axes.axvline(0, color=GREY, linewidth=0.8)
    findings = axes.secondary_yaxis("right")
    findings.set_ticks(range(len(entries)), [entry.finding for entry in entries])
    for label, entry in zip(findings.get_yticklabels(), entries, strict=True):
        label.set_color(_MARKS[entry.finding][0])


def _draw(axes: Any, place: int, entry: Entry) -> None:
    if (part := deciding_part(entry)) is None:
        axes.text(0, place, " by proof, example or count", va="center", size=7, color=GREY)
        return
    start, end = (
        -_EDGE if part.above is None else part.above,
        _EDGE if part.below is None else part.below,
    )
    axes.barh(place, end - start, 0.7, start, color="#E8E8E8", label="what is claimed")
    colour, marker = _MARKS[entry.finding]
    across(axes, place, part.mean, part.low, part.high, color=colour, marker=marker)
    if part.smallest is not None:
        axes.plot(start + part.smallest, place, "k|", ms=8, label="smallest effect of interest")
    if part.printed is not None:
        mark_printed(axes, part.printed, place)
