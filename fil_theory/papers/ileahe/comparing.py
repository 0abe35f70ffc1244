"""What ILEAHE's claims share: paired differences on the paper's five sets that we have.

Under the paper protocol, runs are paired by seed on one fixed split, as in the paper. So those
intervals allow for training noise, and not for the draw of the rows.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fil_theory.data.catalogue import ILEAHE_SETS
from fil_theory.papers.ileahe.printed import PRINTED
from fil_theory.study import Claim
from fil_theory.study.claim import NO_FIGURE, OURS
from fil_theory.study.results import NotRun, Results
from fil_theory.study.rule import Part, Remark, contrast, gain, spread_by

LWF, EWC = BOTH = "ileahe-lwf", "ileahe-ewc"
CLOSE = 0.005  # of AUC


def row(number: int) -> str:
    """A row of Table 5."""
    return f"ablation-{number}"


def table(results: Results, name: str = "table4", value: str = "aauc") -> pd.DataFrame:
    """One column for each method. pendigits only stands in for volkert, and decides nothing."""
    runs = results[f"ileahe-{name}"]
    return spread_by(runs[runs.dataset.isin(ILEAHE_SETS)], "method", value)


def across_orders(results: Results, summary: str) -> pd.DataFrame:
    """Figure 5a: each method's "mean" or "std" of AAUC over the orders, for each set and seed."""
    runs = results["ileahe-figure5"]
    runs = runs[runs.draw.isna()].fillna({"order": 0})
    orders = spread_by(runs, "method", "aauc", "dataset", "seed", "order")
    return orders.groupby(["dataset", "seed"]).agg(summary)


def by_draw(results: Results) -> pd.DataFrame:
    """Figure 5b: each method's AAUC, for each set and draw."""
    runs = results["ileahe-figure5"].dropna(subset="draw")
    return spread_by(runs, "method", "aauc", "dataset", "draw")


def printed_lead(panel: str, rival: str) -> float:
    """ILEAHE-EWC's in Figure 5, over six sets."""
    means = PRINTED["figure5"][panel]
    return round(means[EWC] - means[rival], 4)


def printed_mean(figures: dict[str, float], sets: Sequence[str] = ILEAHE_SETS) -> float:
    return float(np.mean([figures[name] for name in sets]))


def caveat(text: str, figures: Callable[[Results], str]) -> Callable[[Results], Remark]:
    """A remark with figures from another experiment, whose absence leaves the claim tested."""

    def remark(results: Results) -> Remark:
        try:
            return Remark(f"{text}. {figures(results)}")
        except NotRun as missing:
            return Remark(f"{text}. {missing}")

    return remark


def _forgetting_by_setting(results: Results) -> str:
    runs = results["ileahe-forgetting"]
    settings = {
        "EWC": "method == 'ewc' and schedule == 'short' and fisher_scale == 500",
        "with the authors' weaker penalty": "schedule == 'short' and fisher_scale == 20",
        "with their schedule": "method == 'ewc' and schedule == 'paper' and fisher_scale == 500",
        "with both": "schedule == 'paper' and fisher_scale == 20",
        "ACL": "method == 'acl' and schedule == 'short'",
        "ACL with their schedule": "method == 'acl' and schedule == 'paper'",
    }
    found = [
        contrast(label, runs.query(rule).set_index("dataset").forgetting).text
        for label, rule in settings.items()
    ]
    theirs = [
        printed_mean(PRINTED["table4_forgetting"][name], runs.dataset.unique())
        for name in ("ewc", "acl")
    ]
    return (
        f"AF on blastchar and shrutime (printed: EWC {theirs[0]:.4f}, "
        f"ACL {theirs[1]:.4f}): {', '.join(found)}"
    )


why_we_forget_less = caveat(
    "EWC and ACL forget far less here than in Table 4, which bears on this claim",
    _forgetting_by_setting,
)


def ahead(
    id: str, source: str, claim: str, pairs: Sequence[tuple[str, str]], name: str = "table4",
    value: str = "aauc", margin: float = 0.0, remark: Callable[[Results], Remark] | None = None,
) -> Claim:  # fmt: skip
    """The first method of each pair has the greater `value`, or is within `margin` of it."""
    figures = {} if source == OURS else PRINTED[name if value == "aauc" else f"{name}_{value}"]
    printed = {
        (a, b): printed_mean(figures[a]) - printed_mean(figures[b]) for a, b in pairs if figures
    }

    def check(results: Results) -> list[Part]:
        runs = table(results, name, value)
        parts: list[Part] = [
            contrast(f"{a} - {b}", runs[a] - runs[b], above=-margin, printed=printed.get((a, b)))
            if margin
            else gain(f"{a} - {b}", runs[a] - runs[b], "auc", printed.get((a, b)))
            for a, b in pairs
        ]
        return parts + ([remark(results)] if remark else [])

    in_print = "; ".join(f"{a} - {b} {effect:+.4f}" for (a, b), effect in printed.items())
    figure, least = value.replace("aauc", "AAUC"), -margin or 0
    test = f"Each paired difference in {figure}, averaged over five sets, is above {least:g}."
    return Claim(id, source, claim, in_print or NO_FIGURE, test, check)
