"""The ILEAHE paper's statements, and the questions that it did not ask.

Runs are paired by seed on one fixed split, as in the paper. So the intervals allow for training
noise, and not for the draw of the test rows.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from fil_theory.data.catalogue import ILEAHE_SETS
from fil_theory.experiments.claims_theory import OURS
from fil_theory.experiments.evidence import (
    SPLIT_OVERLAP,
    Claim,
    Fact,
    Part,
    Remark,
    below,
    contrast,
    spread_by,
)
from fil_theory.experiments.ileahe import BOTH, GRIDS
from fil_theory.experiments.study import Results, printed

LWF, EWC = BOTH
REGULARISED, ADAPTED = ["lwf", "ewc", "afec", "pcl", "dmc"], ["acl", "pnn", "muc-lwf", "muc-ewc"]
CLOSE = 0.005  # of AUC
NO_FIGURE = "no figure"


def _table(results: Results, name: str = "table4", value: str = "aauc") -> pd.DataFrame:
    return spread_by(results[f"ileahe-{name}"], "method", value)


def _printed_mean(table: str, method: str) -> float:
    return float(np.mean(list(printed()[table][method].values())))


def _ahead(
    id: str, source: str, claim: str, pairs: Sequence[tuple[str, str]],
    name: str = "table4", value: str = "aauc", margin: float = 0.0,
) -> Claim:  # fmt: skip
    """The first method of each pair has the greater `value`, or is within `margin` of it."""

    def in_print() -> str:
        table = name if value == "aauc" else f"{name}_{value}"
        if source == OURS or table not in printed():
            return NO_FIGURE
        return "; ".join(
            f"{a} - {b} {_printed_mean(table, a) - _printed_mean(table, b):+.4f}" for a, b in pairs
        )

    def check(results: Results) -> list[Part]:
        table = _table(results, name, value)
        return [contrast(f"{a} - {b}", table[a] - table[b], above=-margin) for a, b in pairs]

    figure, least = value.replace("aauc", "AAUC"), -margin or 0
    test = f"Each paired difference in {figure}, averaged over the sets, is above {least:g}."
    return Claim(id, source, claim, in_print, test, check)


def _reproduces(results: Results) -> list[Part]:
    ours = _table(results).loc[list(ILEAHE_SETS), EWC]
    theirs = ours.index.get_level_values("dataset").map(printed()["table4"][EWC]).to_numpy()
    return [contrast(f"ours ({ours.mean():.4f}) minus printed", ours - theirs, above=-CLOSE)]


def _pnn(results: Results) -> list[Part]:
    worst = _table(results, value="forgetting").pnn.abs().max()
    return [Fact(worst == 0, f"its largest AF in any run is {worst:g}")]


def _extractors(results: Results) -> list[Part]:
    parts: list[Part] = []
    for kind, runs in results["ileahe-table6"].groupby("extractor"):
        table = spread_by(runs, "method", "aauc")
        parts += [
            contrast(f"{kind}: over {rival}", table[EWC] - table[rival])
            for rival in ("pnn", "muc-ewc")
        ]
    return parts


def _robust(results: Results, varied: str, fixed: str) -> list[Part]:
    runs = results["ileahe-figure5"]
    table = spread_by(
        runs[runs[fixed].isna()].fillna({varied: 0}), "method", "aauc", "dataset", varied
    )
    return [contrast(f"over {rival}", table[EWC] - table[rival]) for rival in ("pnn", "muc-ewc")]


def _cost(results: Results) -> list[Part]:
    seconds, size = (
        np.log(_table(results, value="cpu_seconds")),
        _table(results, value="parameters").mean(),
    )
    return [
        *(
            contrast(f"log time, {name} over {EWC}", seconds[name] - seconds[EWC])
            for name in ("joint", "ord-joint", "muc-ewc")
        ),
        *(
            Fact(
                size[name] > size[EWC],
                f"{name} has {size[name] / size[EWC]:.2f} times its parameters",
            )
            for name in ("pnn", "muc-ewc")
        ),
    ]


def _losses_are_cheap(results: Results) -> list[Part]:
    seconds = np.log(_table(results, "table5", "cpu_seconds"))
    return [
        below(
            f"log time, row {row} over row 6",
            seconds[f"ablation-{row}"] - seconds["ablation-6"],
            np.log(1.25),
        )
        for row in (7, 8, 9)
    ]


def _ranges(results: Results, name: str) -> pd.DataFrame:
    """For each seed and method, the range of AAUC over one parameter's grid."""
    runs = results["ileahe-figure7"].dropna(subset=name)
    return runs.groupby(["seed", "method"]).aauc.agg(np.ptp).unstack()


def _lwf_more_sensitive(results: Results) -> list[Part]:
    ranges = pd.concat(_ranges(results, name) for name in GRIDS).groupby("seed").mean()
    return [contrast("LwF's range minus EWC's", ranges[LWF] - ranges[EWC])]


def _small_alpha(results: Results) -> list[Part]:
    table = spread_by(
        results["ileahe-figure7"].dropna(subset="alpha"), "alpha", "aauc", "method", "seed"
    )
    return [contrast(name, table.loc[name, 0.2] - table.loc[name, 0.5]) for name in BOTH]


def _features(results: Results) -> list[Part]:
    runs = results["ileahe-figure8"].set_index(["dataset", "seed"])
    return [
        contrast("neighbours from the same side", runs.same_side, above=0.9),
        contrast(
            "neighbours from the same task, specific minus shared",
            runs.same_task_specific - runs.same_task_shared,
        ),
    ]


def _slip(results: Results, switch: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """AAUC with a switch off, and in the matching runs of Table 4."""
    changed = spread_by(results["ileahe-slips"].dropna(subset=switch), "method", "aauc")
    return changed, _table(results).loc[changed.index, changed.columns]


def _gradient(results: Results) -> list[Part]:
    without, with_gradient = _slip(results, "distillation_gradient")
    return [contrast(name, with_gradient[name] - without[name]) for name in without]


def _equation_12(results: Results) -> list[Part]:
    literal, normalised = _slip(results, "normalise_weights")
    return [contrast("printed minus normalised", literal[EWC] - normalised[EWC], above=-CLOSE)]


def _schedules(results: Results) -> list[Part]:
    slow = _table(results, "schedule")
    short = _table(results).loc[slow.index, slow.columns]
    change = slow - short
    means = ", ".join(f"{name} {slow[name].mean():.4f} ({short[name].mean():.4f})" for name in slow)
    swapped = [
        f"{a} and {b}"
        for a, b in combinations(slow, 2)
        if (slow[a] - slow[b]).mean() * (short[a] - short[b]).mean() < 0
    ]
    return [
        *(
            contrast(
                f"change in {name} - {EWC}", change[name] - change[EWC], above=-CLOSE, below=CLOSE
            )
            for name in slow
            if name != EWC
        ),
        Remark(f"authors' (short): {means}; order swapped for {', '.join(swapped) or 'no pair'}"),
    ]


def _transformer_pays(results: Results) -> list[Part]:
    runs = results["side-by-side"].set_index(["dataset", "seed"])
    return [
        contrast(f"n2 = {size}", part["ileahe.auc"] - part["auto.auc"], SPLIT_OVERLAP)
        for size, part in runs.groupby("n_current")
    ]


def _row(number: int) -> str:
    return f"ablation-{number}"


CLAIMS = [
    Claim(
        "table-4-level",
        "Table 4",
        "ILEAHE-EWC reaches its printed AAUC.",
        "0.8676 on the five binary sets",
        f"Ours is no more than {CLOSE} below it.",
        _reproduces,
    ),
    _ahead(
        "ileahe-is-best",
        "section 4.2, Table 4",
        "ILEAHE beats every incremental baseline.",
        [(EWC, rival) for rival in REGULARISED + ADAPTED],
    ),
    _ahead(
        "near-joint",
        "section 4.2",
        "ILEAHE approaches joint training.",
        [(EWC, "joint"), (EWC, "ord-joint")],
        margin=CLOSE,
    ),
    _ahead(
        "joint-is-upper-bound",
        "section 4.2",
        "Joint training is an upper bound.",
        [("joint", EWC), ("joint", "pnn")],
    ),
    Claim(
        "adaptation-beats-regularisation",
        "section 4.2",
        "Model adaptation methods generally beat regularisation methods.",
        "0.8696 against 0.7708",
        "The difference between the two families' mean AAUC is above 0.",
        lambda results: [
            contrast(
                "difference",
                _table(results)[ADAPTED].mean(axis=1) - _table(results)[REGULARISED].mean(axis=1),
            )
        ],
    ),
    _ahead(
        "beats-muc",
        "section 4.2",
        "ILEAHE improves on LwF and EWC more than MUC does.",
        [(LWF, "muc-lwf"), (EWC, "muc-ewc")],
    ),
    Claim(
        "little-forgetting",
        "section 4.2, Table 4",
        "ILEAHE's forgetting is close to zero.",
        "0.0007 (LwF) and 0.0003 (EWC)",
        "Mean AF is below 0.003 for both.",
        lambda results: [
            below(name, _table(results, value="forgetting")[name], 0.003) for name in BOTH
        ],
    ),
    _ahead(
        "distillation-forgets",
        "section 4.2",
        "LwF, DMC, MUC-LwF and ACL forget more.",
        [(name, EWC) for name in ("lwf", "dmc", "muc-lwf", "acl")],
        value="forgetting",
    ),
    Claim(
        "pnn-never-forgets",
        "section 4.2",
        "PNN's forgetting is zero.",
        "0.0000",
        "AF is exactly 0 in every run.",
        _pnn,
    ),
    Claim(
        "pcl-transfers-backwards",
        "section 4.2",
        "PCL improves old tasks as it learns new ones.",
        "AF from -0.0300 to 0.0421",
        "Its mean AF is below 0.",
        lambda results: [below("AF", _table(results, value="forgetting").pcl, 0)],
    ),
    Claim(
        "beats-joint-on-volkert",
        "section 4.2",
        "ILEAHE beats joint training on volkert.",
        "0.9654 against 0.9640",
        "volkert was not available, and the claim rests on its unequal tasks, which "
        "pendigits lacks.",
    ),
    Claim(
        "robust-to-order",
        "section 4.3.1, Figure 5a",
        "In any task order, ILEAHE-EWC beats PNN and MUC-EWC.",
        "+0.0003 and +0.0045 (the authors' repository)",
        "The paired difference over three orders is above 0.",
        lambda results: _robust(results, "order", "draw"),
    ),
    Claim(
        "robust-to-attributes",
        "section 4.3.2, Figure 5b",
        "With any attributes, ILEAHE-EWC beats PNN and MUC-EWC.",
        "+0.0002 and +0.0040 (the authors' repository)",
        "The paired difference over four draws is above 0.",
        lambda results: _robust(results, "draw", "order"),
    ),
    Claim(
        "moderate-cost",
        "section 4.4, Figure 6",
        "The joint methods and MUC take longer; PNN and MUC are larger.",
        NO_FIGURE,
        "Processor time and parameters, against ILEAHE-EWC's.",
        _cost,
    ),
    _ahead(
        "regularisation-helps",
        "section 4.5.1, Table 5",
        "Either regulariser helps the shared extractor.",
        [(_row(2), _row(1)), (_row(3), _row(1))],
        "table5",
    ),
    _ahead(
        "ewc-beats-lwf",
        "section 4.5.1, Table 5",
        "EWC is the better regulariser.",
        [(_row(3), _row(2))],
        "table5",
    ),
    _ahead(
        "discriminative-loss-helps",
        "section 4.5.2, Table 5",
        "The discriminative loss improves the specific extractors.",
        [(_row(5), _row(4))],
        "table5",
    ),
    _ahead(
        "unregularised-sharing-hurts",
        "section 4.5.3, Table 5",
        "Without a regulariser, the shared side drags the mix down.",
        [(_row(4), _row(6)), (_row(5), _row(7))],
        "table5",
    ),
    _ahead(
        "specific-helps-shared",
        "section 4.5.3, Table 5",
        "Adding specific extractors improves the shared one.",
        [(_row(6), _row(1)), (_row(8), _row(2)), (_row(9), _row(3))],
        "table5",
    ),
    _ahead(
        "all-parts-needed",
        "section 4.5.3, Table 5",
        "The full models beat those without the discriminative loss.",
        [(LWF, _row(8)), (EWC, _row(9))],
        "table5",
    ),
    Claim(
        "losses-are-cheap",
        "section 4.5.3, Table 5",
        "The added losses cost little time.",
        "rows 7 to 9 take 0.90 to 0.97 of row 6's total",
        "Each takes under 1.25 times as long (log 0.223). Our schedule has a fixed length, "
        "so faster convergence cannot show.",
        _losses_are_cheap,
    ),
    Claim(
        "any-extractor",
        "section 4.5.4, Table 6",
        "With an RNN or an MLP, ILEAHE still beats the strong baselines.",
        "RNN +0.0008 and +0.0056; MLP +0.0133 and +0.0020",
        "ILEAHE-EWC's gain over PNN and over MUC-EWC is above 0.",
        _extractors,
    ),
    Claim(
        "lwf-more-sensitive",
        "section 4.6, Figure 7",
        "ILEAHE-LwF is more sensitive to its settings than ILEAHE-EWC.",
        NO_FIGURE,
        "Its range of AAUC over a grid, averaged over the four parameters, is greater.",
        _lwf_more_sensitive,
    ),
    Claim(
        "small-alpha",
        "section 4.6, Figure 7",
        "Alpha below 0.5 is better.",
        NO_FIGURE,
        "AAUC at 0.2 exceeds that at 0.5, for both variants.",
        _small_alpha,
    ),
    Claim(
        "robust-to-gamma",
        "section 4.6, Figure 7",
        "Both variants are robust to gamma.",
        NO_FIGURE,
        f"The range of AAUC over its grid is below {CLOSE}.",
        lambda results: [below(name, _ranges(results, "gamma")[name], CLOSE) for name in BOTH],
    ),
    Claim(
        "features-separate",
        "section 4.7, Figure 8",
        "Shared features gather together, apart from the specific ones.",
        "a picture",
        "Of five nearest neighbours, over 90% are from the same side, and the shared side "
        "mixes the tasks more.",
        _features,
    ),
    _ahead(
        "beats-specific-alone",
        OURS,
        "ILEAHE beats its specific extractors alone.",
        [(EWC, _row(4))],
        "table5",
    ),
    _ahead(
        "beats-trees",
        OURS,
        "ILEAHE beats boosted trees fitted to each task.",
        [(EWC, "boosted-trees")],
    ),
    _ahead(
        "beats-logistic",
        OURS,
        "ILEAHE beats logistic regression fitted to each task.",
        [(EWC, "logistic")],
    ),
    _ahead(
        "wins-on-clean-rows",
        OURS,
        "With clean test rows and untuned settings, ILEAHE still beats its rivals.",
        [(EWC, rival) for rival in ("ewc", "pnn", "muc-ewc", _row(4), "boosted-trees")],
        "disjoint",
    ),
    Claim(
        "gradient-helps",
        OURS,
        "Distillation does better with a gradient, which the released code cuts.",
        NO_FIGURE,
        "AAUC is higher with it, for LwF and for ILEAHE-LwF.",
        _gradient,
    ),
    Claim(
        "equation-12-as-printed",
        "Eq. 12",
        "The discriminative loss works as printed, without the released code's normalisation.",
        NO_FIGURE,
        f"With the authors' gamma and beta2, AAUC falls by less than {CLOSE}.",
        _equation_12,
    ),
    Claim(
        "schedules-agree",
        OURS,
        "The authors' schedule ranks the methods as the short one does.",
        NO_FIGURE,
        f"On blastchar and shrutime, no method's gap to ILEAHE-EWC moves by {CLOSE}.",
        _schedules,
    ),
    Claim(
        "transformer-pays",
        OURS,
        "At some n2, ILEAHE beats AutoStrategy on two-stage tables.",
        NO_FIGURE,
        "The paired difference in AUC, averaged over the sets, is above 0 at some size.",
        _transformer_pays,
        some=True,
    ),
]
