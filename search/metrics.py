"""What a result is called, and how its number is written, in the terminal and in reports."""

from typing import Any

from wann import Network, importances
from wann.arrays import Floats
from wann.errors import quoted
from wann.network.costs import multiply_adds, working_bytes


class _Names(dict[str, str]):
    def __missing__(self, key: str) -> str:
        return key.removeprefix("own_") if key.startswith("own_") else key.replace("_", " ")


NAMES = _Names(auc="AUC", r2="R²", f1="F1", mae="MAE", rmse="RMSE")
SHARES = "accuracy", "balanced_accuracy", "auc", "average_precision", "f1", "r2"
"""The metrics whose best value is 1, so that a point of them is 0.01."""


def shown_as(value: float, metric: str, decimals: int = 2) -> str:
    """An R² or AUC gets as many digits as a percentage with these `decimals`."""
    if metric.endswith("accuracy") and metric in SHARES:
        return f"{value:.{decimals}%}"
    if metric in SHARES:
        return f"{value:.{decimals + 2}f}" if value > -10 else f"{value:.3g}"
    return f"{value:.1f}" if metric == "return" else f"{value:.4g}"


def sweep_rows(report: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The figures of a network without weights, by their titles."""
    rows = {f"shared weight {row['weight']:g}": row for row in report["sweep"]}
    rows["random weights"] = report["random_weights"]
    rows["random shared"] = report["random_shared"]
    rows[f"tuned shared ({report['tuned_shared']['weight']:g})"] = report["tuned_shared"]
    if "ensemble" in report:
        rows["ensemble"] = report["ensemble"]
    return rows


def sizes(network: Network) -> dict[str, int]:
    hop = network.preprocessing.hop if network.preprocessing else None
    return {
        "connections": network.num_connections,
        "hidden_neurons": network.num_hidden,
        "inputs_used": len(network.used_inputs),
    } | (
        {"multiply_adds": multiply_adds(network), "working_bytes": working_bytes(network, hop)}
        if network.scans
        else {}
    )


def ranked_columns(
    network: Network, inputs: Floats, shared_weight: float | None = None
) -> list[tuple[int, str, float]]:
    """The place, name and importance of each that matters, the most important first."""
    shares = importances(network, inputs, shared_weight).tolist()
    known = network.preprocessing
    names = known and (known.cases.channel_names if known.cases else known.features)
    columns = [
        (at, names[at] if names else f"input {at}", share)
        for at, share in enumerate(shares)
        if share
    ]
    return sorted(columns, key=lambda entry: -entry[2])


def about_made_up_rows(summary: dict[str, Any]) -> list[str]:
    if not (made_up := summary.get("made_up")):
        return []
    if made_up.get("is_own"):
        return [f"Training also used the answers of {min(made_up['teacher'])}."]
    blend = ", ".join(f"{share:.0%} {name}" for name, share in made_up["teacher"].items())
    kind = f"made-up rows, labelled by a teacher ({blend})" if blend else "distorted copies"
    return [f"Training also used {made_up['rows']:,} {kind}."]


def about_decisions(report: dict[str, Any]) -> list[str]:
    """On the threshold and the user's teacher, for under a network's figures."""
    name, figure = last_split(report)
    lines = []
    if "threshold" in report:
        label = quoted(report["positive"])
        lines.append(f"It answers {label} above a probability of {report['threshold']:.3g}.")
        for each in figure.get("classes", ()):
            if each["label"] == report["positive"] and each["precision"] is not None:
                where = "all rows" if name == "all" else f"the {name} split"
                lines[0] += (
                    f" On {where} its recall is {each['recall']:.1%}, and its precision"
                    f" {each['precision']:.1%}."
                )
    elif report.get("chosen_by") in ("average_precision", "f1") and "positive" in report:
        lines.append(f"The positive class is {quoted(report['positive'])}.")
    lines += filter(None, [report.get("own_metric")])
    if report.get("has_teachers_labels"):
        lines.append("The labels come from the teacher, so these figures hold only if it is right.")
    elif "teacher" in report and name in ("test", "all"):
        lines.append(
            "The teacher may have seen these rows, which would flatter the figures on them."
        )
    return lines


def is_lopsided(figure: dict[str, Any]) -> bool:
    """Whether a split has one class twice as often as another."""
    rows = [each["rows"] for each in figure.get("classes", ())]
    return bool(rows) and max(rows) >= 2 * min(rows)


def breakdown_rows(figure: dict[str, Any]) -> list[list[str]]:
    """A header and rows: each target's R², or lopsided classes' recalls from the lowest up."""
    if "targets" in figure:
        rows = [[str(target["name"]), shown_as(target["r2"], "r2")] for target in figure["targets"]]
        return [["target", NAMES["r2"]], *rows]
    if not is_lopsided(figure):
        return []
    classes = sorted(figure["classes"], key=lambda entry: entry["recall"])
    rows = [
        [str(entry["label"]), str(entry["rows"]), f"{entry['recall']:.2%}"] for entry in classes
    ]
    balanced = ["balanced accuracy", "", f"{figure['balanced_accuracy']:.2%}"]
    auc = [[NAMES["auc"], "", shown_as(figure["auc"], "auc")]] if figure.get("auc") else []
    return [["class", "rows", "recall"], *rows, balanced, *auc]


def last_split(report: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The test split if there is one, with the figures of the saved or the tuned shared weights."""
    if "splits" in report:
        name = list(report["splits"])[-1]
        return name, report["splits"][name]
    return report.get("split", "test"), report.get("breakdown", {})


def about_kept_bytes(kept: dict[str, int]) -> str:
    parts = ", ".join(f"{size:,} of {kind}" for kind, size in kept.items())
    return f"{sum(kept.values()):,} bytes ({parts})"


IDENTITY = {
    "task": "with the task given at test time",
    "domain": "with one head and no task given",
    "class": "among all classes so far, with no task given",
}
