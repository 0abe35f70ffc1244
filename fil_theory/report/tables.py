"""The tables of a comparison as rows of text, shared by the terminal and the page."""

from typing import Any

Table = list[list[str]]  # the first row is the header

CONDITIONS = {
    "distance_at_most_epsilon": "distance <= epsilon",
    "rho_above_one": "rho > 1",
    "m3_at_most_m2": "M3 <= M2",
    "epsilon_at_most_threshold": "epsilon <= Delta",
}


def number(value: float | None, form: str = ".3f") -> str:
    return "undefined" if value is None else format(value, form)


def interval(estimate: dict[str, Any], form: str = ".3f") -> str:
    mean, low, high = (number(estimate[key], form) for key in ("mean", "low", "high"))
    return f"{mean} [{low}, {high}]"


def protocol_sentence(result: dict[str, Any]) -> str:
    data, protocol = result["data"], result["protocol"]
    where = f"{protocol['folds']} folds of the current rows"
    if protocol["test_rows"]:
        where = f"the {protocol['test_rows']:,} rows of the test file"
    label = (
        f"{len(data['classes'])} classes"
        if data["positive"] is None
        else f"positive: {data['positive']}"
    )
    return (
        f"Target {data['target']} ({label}). {data['n_previous']:,} previous rows with "
        f"{len(data['old_features'])} columns; {data['n_current']:,} current rows with "
        f"{len(data['new_features'])} more. Scores are on {where}, with 95% intervals."
    )


def score_table(result: dict[str, Any]) -> Table:
    return [["model", "accuracy", "AUC", "F1"]] + [
        [name, *(interval(scores[metric]) for metric in ("accuracy", "auc", "f1"))]
        for name, scores in result["results"].items()
    ]


def bound_table(result: dict[str, Any]) -> Table:
    rows = [["strategy", "form", "risk", "complexity", "confidence", "discrepancy", "total"]]
    for name, forms in result["bounds"].items():
        for form, bound in forms.items():
            terms = [number(bound[key]) for key in ("empirical_risk", "complexity", "confidence")]
            ends = dict.fromkeys(map(number, (bound["discrepancy"] or {}).values()))
            total = number(bound["total"]) + " vacuous" * bound["vacuous"]
            rows.append([name, form, *terms, " to ".join(ends) or "-", total])
    return rows


def bounds_sentence(result: dict[str, Any]) -> str:
    return (
        f"Bounds at 95%. Printed: the paper's formula for the {result['protocol']['loss']} risk, "
        "which is no guarantee. Valid: a true bound on the error rate."
    )


def corollary_sentence(result: dict[str, Any]) -> str:
    found = result["corollary1"]
    symbols = {
        "epsilon": "epsilon",
        "epsilon_sharp": "sharper",
        "distance": "distance",
        "threshold": "Delta",
    }
    symbols |= {"m0": "M0", "m2": "M2", "m3": "M3", "rho": "rho"}
    values = ", ".join(f"{symbol} {number(found[key], '.3g')}" for key, symbol in symbols.items())
    states = {CONDITIONS[key]: met for key, met in found["conditions"].items()}
    states["the conclusion"] = found["conclusion"]
    outcomes = "; ".join(f"{text} {'holds' if met else 'fails'}" for text, met in states.items())
    return f"Corollary 1 ({values}): {outcomes}."


def certificate_sentence(result: dict[str, Any]) -> str:
    if not (found := result["certificate"]):
        return "There are too few rows for a certificate."
    saved = " It is saved as certified.fil." if result["shipped"] else ""
    return (
        f"Certificate: with {found['confidence']:.0%} confidence, the error rate on future "
        "rows like "
        f"the current ones is at most {found['error_at_most']:.1%} ({found['errors']:,} errors in "
        f"{found['rows']:,} unseen rows). The certified model is {found['model']}.{saved}"
    )
