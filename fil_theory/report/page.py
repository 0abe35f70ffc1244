"""`report.html`: one page that needs no script and no other file."""

import io
from importlib import resources
from typing import Any

import matplotlib
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from fil_theory.errors import printable
from fil_theory.report import tables
from fil_theory.report.style import RC, draw_intervals, look
from fil_theory.storage import FORMAT_VERSION

DESCRIPTIONS = {
    "majority_class": "always the commonest class",
    "feature_tailoring": "linear; all rows, old columns",
    "data_adaption": "linear; current rows, all columns",
    "mean_imputation": "linear; all rows, means in the gaps",
    "model_reuse": "linear; current rows, kept near the old model",
    "data_reconstruction": "linear; all rows, gaps filled by transport",
    "boosted_trees_old": "trees; all rows, old columns",
    "boosted_trees": "trees; all rows, gaps left as they are",
    "filled_trees": "randomised trees; gaps filled by regression",
    "stacked": "linear; current rows, plus the old trees' score",
    "ileahe": "Transformer; one task for each stage",
    "auto": "a blend of the linear and tree models",
    "auto_old": "the same blend without the new columns",
}


def _bars(estimates: dict[str, dict[str, float]]) -> list[dict[str, Any]]:
    """Positions in percent, on one scale that includes zero. Labels stay HTML text."""
    ends = [0.0, *(each[end] for each in estimates.values() for end in ("low", "high"))]
    start, span = min(ends), max(ends) - min(ends) or 1

    def place(value: float) -> float:
        return round(3 + 94 * (value - start) / span, 2)

    return [
        {"name": name, "text": tables.interval(each, "+.3f"), "zero": place(0)}
        | {key: place(value) for key, value in each.items()}
        for name, each in sorted(estimates.items(), key=lambda item: -item[1]["mean"])
    ]


def _curve(points: list[dict[str, Any]]) -> Markup:
    """An inline SVG. It holds no text of the user's, so it need not be escaped."""
    with matplotlib.rc_context(RC):
        figure = Figure((5.2, 3.6), layout="constrained")
        axes = figure.subplots()
        for at, name in enumerate(dict.fromkeys(point["model"] for point in points)):
            line = sorted(
                (p["rows"], p["mean"], p["low"], p["high"]) for p in points if p["model"] == name
            )
            rows = [point[0] * 1.02 ** (at - 1.5) for point in line]
            draw_intervals(axes, rows, [point[1:] for point in line], **look(name))
        ticks = sorted({point["rows"] for point in points})
        axes.set(xscale="log", xlabel="current rows in training", ylabel="AUC")
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.minorticks_off()
        figure.legend(loc="outside lower center", ncols=2)
        drawing = io.StringIO()
        figure.savefig(
            drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return Markup("<svg" + drawing.getvalue().partition("<svg")[2])


def comparison_page(result: dict[str, Any]) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    template = resources.files(__package__).joinpath("page.html.jinja").read_text("utf-8")
    differences = {
        name: each
        for name, each in result["verdict"]["against_best"].items()
        if name != "majority_class"
    }
    return environment.from_string(template).render(
        result=result,
        format_version=FORMAT_VERSION,
        tables=tables,
        descriptions=DESCRIPTIONS,
        differences=_bars(differences),
        gains=_bars(result["column_gains"]),
        curve=_curve(result["learning_curve"]),
    )
