"""What a result is called, and how its number is written, in the terminal and in reports."""

from typing import Any

from wann import Network, importances
from wann.arrays import Floats
from wann.network.costs import multiply_adds, working_bytes

NAMES = {"accuracy": "accuracy", "auc": "AUC", "r2": "R²", "return": "return", "reward": "reward"}


def shown_as(value: float, metric: str, decimals: int = 2) -> str:
    """An R² or AUC gets as many digits as a percentage with these `decimals`."""
    if metric == "accuracy":
        return f"{value:.{decimals}%}"
    if metric in ("r2", "auc"):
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
    blend = ", ".join(f"{share:.0%} {name}" for name, share in made_up["teacher"].items())
    kind = f"made-up rows, labelled by a teacher ({blend})" if blend else "distorted copies"
    return [f"Training also used {made_up['rows']:,} {kind}."]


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
