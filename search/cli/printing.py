"""Results as text for the terminal."""

from pathlib import Path
from typing import Any


def run_summary(summary: dict[str, Any], folder: Path) -> str:
    lines = [
        f"{summary['generations']} generations in {summary['seconds']:.0f} s on the"
        f" {summary['engine']} engine: {summary['networks_scored']:,} networks scored,"
        f" {summary['failures']:,} failed."
    ]
    if champion := summary["champion"]:
        lines += [f"Champion: {folder / champion['file']}, {size(champion)}", measures(champion)]
    return "\n".join(lines)


def size(report: dict[str, Any]) -> str:
    return f"{report['connections']} connections, {report['hidden_neurons']} hidden neurons"


def measures(report: dict[str, Any]) -> str:
    lines = [f"  {'split':<12}{'rows':>7}{'loss':>10}{'accuracy':>10}"]
    for name, split in report["splits"].items():
        if "failure" in split:
            result = f"  {split['failure']}"
        else:
            result = f"{split['loss']:>10.4g}{split['accuracy']:>10.2%}"
        lines.append(f"  {name:<12}{split['rows']:>7}{result}")
    return "\n".join(lines)
