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
    if "splits" in report:
        return _splits(report["splits"])
    if "return" in report:
        return f"  return over {report['trials']} fresh trials: {_figure(report['return'])}"
    rows = {f"shared weight {row['weight']:g}": row for row in report["sweep"]}
    rows["random weights"] = report["random_weights"]
    rows["random shared"] = report["random_shared"]
    rows[f"tuned shared ({report['tuned_shared']['weight']:g})"] = report["tuned_shared"]
    if "ensemble" in report:
        rows["ensemble"] = report["ensemble"]
        title = f"test accuracy ± standard error (random: ± deviation of {report['trials']} draws)"
    else:
        title = f"return ± deviation over {report['trials']} fresh trials"
    return "\n".join([f"  {title}", *(f"  {name:<22}{_figure(row)}" for name, row in rows.items())])


def _splits(splits: dict[str, Any]) -> str:
    lines = [f"  {'split':<12}{'rows':>7}{'loss':>10}{'accuracy':>10}"]
    for name, split in splits.items():
        if "failure" in split:
            result = f"  {split['failure']}"
        else:
            result = f"{split['loss']:>10.4g}{split['accuracy']:>10.2%}"
        lines.append(f"  {name:<12}{split['rows']:>7}{result}")
    return "\n".join(lines)


def _figure(figure: dict[str, Any]) -> str:
    if "failure" in figure:
        return f"failed: {figure['failure']}"
    if "terminated" not in figure:
        return f"{figure['mean']:>7.2%} ± {figure['spread']:.2%}"
    spread = f"{figure['mean']:>7.1f} ± {figure['spread']:<6.1f}"
    return f"{spread} ({figure['terminated']:.0%} terminated, the rest truncated)"
