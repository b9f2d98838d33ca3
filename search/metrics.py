"""What a result is called, and how its number is written, in the terminal and in reports."""

from typing import Any

from wann import Network

NAMES = {"accuracy": "accuracy", "r2": "R²", "return": "return"}


def shown_as(value: float, metric: str, decimals: int = 2) -> str:
    """An R² gets as many digits as a percentage with these `decimals`."""
    if metric == "accuracy":
        return f"{value:.{decimals}%}"
    if metric == "r2":
        return f"{value:.{decimals + 2}f}" if value > -10 else f"{value:.3g}"
    return f"{value:.1f}"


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
    return {
        "connections": network.num_connections,
        "hidden_neurons": network.num_hidden,
        "inputs_used": len(network.used_inputs),
    }
