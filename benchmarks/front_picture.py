"""The README's picture: fronts of guided searches beside the published networks and pruning.

python -m benchmarks.front_picture runs/rivals.json runs/guided-0 runs/guided-1 runs/guided-2
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "front.png"
PUBLISHED = {
    "Rieke": (854, 0.899),
    "Rieke (training accuracy)": (1170, 0.92),
    "Gaier and Ha,\ntuned weights": (1849, 0.942),
}
RIVALS = {"pruning": ("gradual pruning", "s", "C1"), "blind": ("blind search", "^", "C2")}
TICKS = [300, 600, 1200, 2400]


def main() -> None:
    rivals, *runs = map(Path, sys.argv[1:])
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for run in runs:
        front = json.loads((run / "summary.json").read_text())["front"]
        points = [(entry["connections"], entry["test_accuracy"]) for entry in front]
        # Smaller ones are left from the first generations.
        points = [point for point in points if point[0] > 0.98 * TICKS[0]]
        label = f"guided search, {len(runs)} runs" if run == runs[0] else None
        axes.plot(*zip(*points, strict=True), color="C0", linewidth=1.2, label=label)
    for result in json.loads(rivals.read_text()):
        if result["data"] == "mnist" and result["method"] in RIVALS:
            label, marker, colour = RIVALS[result["method"]]
            points = zip(*filter(None, result["points"]), strict=True)
            axes.plot(*points, f"{marker}--", color=colour, linewidth=1, label=label)
    for name, point in PUBLISHED.items():
        axes.plot(*point, "o", color="0.25")
        axes.annotate(name, point, (6, -3), textcoords="offset points", fontsize=9)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:,}" for tick in TICKS])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlim=(270, 3400), ylim=(0.89, 1), xlabel="connections, biases included")
    axes.set(ylabel="test accuracy on MNIST, 16x16")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
