"""Sections 4.2 to 4.4: how ILEAHE ranks among its rivals."""

import numpy as np
import pandas as pd

from fil_theory.papers.ileahe.comparing import (
    BOTH,
    CLOSE,
    EWC,
    LWF,
    across_orders,
    ahead,
    by_draw,
    caveat,
    printed_lead,
    printed_mean,
    table,
    why_we_forget_less,
)
from fil_theory.papers.ileahe.experiments import PCL_GAINS_ON
from fil_theory.papers.ileahe.printed import PRINTED
from fil_theory.study import Claim
from fil_theory.study.claim import NO_FIGURE
from fil_theory.study.results import Results
from fil_theory.study.rule import Fact, Part, Remark, below, contrast, gain

REGULARISED, ADAPTED = ["lwf", "ewc", "afec", "pcl", "dmc"], ["acl", "pnn", "muc-lwf", "muc-ewc"]
_ROBUST_RIVALS = ("pnn", "muc-ewc")


def _reproduces(results: Results) -> list[Part]:
    ours = table(results)[EWC]
    theirs = ours.index.get_level_values("dataset").map(PRINTED["table4"][EWC]).to_numpy()
    return [contrast(f"ours ({ours.mean():.4f}) minus printed", ours - theirs, above=-CLOSE)]


def _joints_lead_on_their_schedule(results: Results) -> str:
    runs = table(results, "schedule")
    lead = contrast(f"joint - {EWC}", runs["joint"] - runs[EWC])
    return f"On the authors', for blastchar and shrutime: {lead.text}"


_on_our_schedule = caveat("this is on the short schedule", _joints_lead_on_their_schedule)


def _families(results: Results) -> list[Part]:
    runs, parts = table(results), []
    theirs = pd.Series({name: printed_mean(each) for name, each in PRINTED["table4"].items()})
    without_pcl = [name for name in REGULARISED if name != "pcl"]
    for label, family in (("all methods", REGULARISED), ("without PCL", without_pcl)):
        # Methods have different numbers of seeds, so each counts as a stratum of its own.
        weights = dict.fromkeys(ADAPTED, 1 / len(ADAPTED)) | dict.fromkeys(family, -1 / len(family))
        strata = {
            f"{name}, {dataset}": len(weights) * weight * values
            for name, weight in weights.items()
            for dataset, values in runs[name].droplevel("seed").groupby("dataset")
        }
        lead = pd.concat(strata).droplevel(1).rename_axis("dataset")
        parts.append(gain(label, lead, "auc", theirs[ADAPTED].mean() - theirs[family].mean()))
    return [*parts, why_we_forget_less(results)]


def _pnn(results: Results) -> list[Part]:
    worst = results["ileahe-table4"].query("method == 'pnn'").forgetting.abs().max()
    return [Fact(worst == 0, f"its largest AF in any run is {worst:g}")]


def _pcl(results: Results) -> list[Part]:
    runs = results["ileahe-pcl"].set_index("dataset")
    printed = -printed_mean(PRINTED["table4_forgetting"]["pcl"], PCL_GAINS_ON)
    level = Remark(f"its AAUC is {runs.aauc.mean():.3f}, where chance gives 0.5")
    return [gain("AUC gained on old tasks", -runs.forgetting, "auc", printed), level]


def _in_any_order(results: Results) -> list[Part]:
    mean, spread = across_orders(results, "mean"), across_orders(results, "std")
    return [
        part
        for rival in _ROBUST_RIVALS
        for part in (
            gain(f"over {rival}", mean[EWC] - mean[rival], "auc", printed_lead("orders", rival)),
            gain(f"steadier than {rival}", spread[rival] - spread[EWC], "auc"),
        )
    ]


def _with_any_attributes(results: Results) -> list[Part]:
    runs = by_draw(results)
    return [
        gain(f"over {rival}", runs[EWC] - runs[rival], "auc", printed_lead("draws", rival))
        for rival in _ROBUST_RIVALS
    ]


def _cost(results: Results) -> list[Part]:
    seconds, size = (table(results, value=name) for name in ("cpu_seconds", "parameters"))
    ratios = [
        f"{name} takes {np.exp(np.log(seconds[name] / seconds[EWC]).mean()):.2f} times as long, "
        f"with {(size[name] / size[EWC]).mean():.2f} times the parameters"
        for name in ("joint", "ord-joint", "pnn", "muc-ewc")
    ]
    return [Remark(f"on the five binary sets, beside ILEAHE-EWC: {'; '.join(ratios)}")]


CLAIMS = [
    Claim(
        "table-4-level", "Table 4", "ILEAHE-EWC reaches its printed AAUC.",
        "0.8676 on the five binary sets", f"Ours is no more than {CLOSE} below it.", _reproduces,
    ),
    ahead(
        "ileahe-is-best", "section 4.2, Table 4", "ILEAHE beats every incremental baseline.",
        [(EWC, rival) for rival in REGULARISED + ADAPTED], remark=why_we_forget_less,
    ),
    ahead(
        "near-joint", "section 4.2", "ILEAHE approaches joint training.",
        [(EWC, "joint"), (EWC, "ord-joint")], margin=CLOSE, remark=_on_our_schedule,
    ),
    ahead(
        "joint-is-upper-bound", "section 4.2", "The joint methods beat the best incremental ones.",
        [(joint, rival) for joint in ("joint", "ord-joint") for rival in (EWC, "pnn")],
        remark=_on_our_schedule,
    ),
    Claim(
        "adaptation-beats-regularisation", "section 4.2",
        "Model adaptation methods generally beat regularisation methods.",
        "0.8696 against 0.7708, over six sets",
        "The difference between the families' mean AAUC is above 0, also without PCL, which is "
        "at chance in the paper too.",
        _families,
    ),
    ahead(
        "beats-muc", "section 4.2", "ILEAHE improves on LwF and EWC more than MUC does.",
        [(LWF, "muc-lwf"), (EWC, "muc-ewc")],
    ),
    Claim(
        "little-forgetting", "section 4.2, Table 4", "ILEAHE's forgetting is close to zero.",
        "0.0007 (LwF) and 0.0003 (EWC)", "Mean AF is below 0.003 for both.",
        lambda results: [
            below(name, table(results, value="forgetting")[name], 0.003) for name in BOTH
        ],
    ),
    ahead(
        "distillation-forgets", "section 4.2", "LwF, DMC, MUC-LwF and ACL forget more.",
        [(name, EWC) for name in ("lwf", "dmc", "muc-lwf", "acl")], value="forgetting",
        remark=why_we_forget_less,
    ),
    Claim(
        "pnn-never-forgets", "section 4.2", "PNN's forgetting is zero.", "0.0000",
        "AF is exactly 0 in every run.", _pnn,
    ),
    Claim(
        "pcl-transfers-backwards", "section 4.2", "PCL improves old tasks as it learns new ones.",
        "AF -0.0105 on bank, blastchar and shoppers; positive on income and shrutime",
        "On the three sets where the printed AF is negative, ours is too.", _pcl,
    ),
    Claim(
        "beats-joint-on-volkert", "section 4.2", "ILEAHE beats joint training on volkert.",
        "0.9654 against 0.9640",
        "volkert was not available, and the claim rests on its unequal tasks, which pendigits "
        "lacks.",
    ),
    Claim(
        "robust-to-order", "section 4.3.1, Figure 5a",
        "Across task orders, ILEAHE-EWC is better and more consistent than PNN and MUC-EWC.",
        "+0.0003 and +0.0045 (the authors' repository)",
        "Its mean AAUC over three orders is higher, and their standard deviation is lower.",
        _in_any_order,
    ),
    Claim(
        "robust-to-attributes", "section 4.3.2, Figure 5b",
        "Across draws of the attributes, ILEAHE-EWC beats PNN and MUC-EWC.",
        "+0.0002 and +0.0040 (the authors' repository)",
        "The paired difference is above 0. Each draw has its own columns, rows and seed.",
        _with_any_attributes,
    ),
    Claim(
        "moderate-cost", "section 4.4, Figure 6",
        "On volkert, the joint methods and MUC take longer; PNN and MUC are larger.", NO_FIGURE,
        "volkert was not available, and costs depend on its five wide tasks.", _cost,
    ),
]  # fmt: skip
