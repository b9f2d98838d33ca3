"""The README's picture: the front of a guided search beside the published networks and pruning.

python -m benchmarks.front_picture runs/rivals.json runs/guided-0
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
TICKS = [75, 150, 300, 600, 1200, 2400]
RUNGS = [round(1200 * 0.5 ** (step / 2)) for step in range(8, -1, -1)]
"""Those of `mnist-guided`. The front's networks between them are left from earlier generations."""


def main() -> None:
    rivals, run = map(Path, sys.argv[1:])
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    front = json.loads((run / "summary.json").read_text())["front"]
    steps = [[entry for entry in front if entry["connections"] <= rung][-1] for rung in RUNGS]
    sizes, accuracies = (
        [entry[key] for entry in steps] for key in ("connections", "test_accuracy")
    )
    axes.step(sizes, accuracies, "o-", where="post", color="C0", label="guided search")
    for result in json.loads(rivals.read_text()):
        if result["data"] == "mnist" and result["method"] in RIVALS:
            label, marker, colour = RIVALS[result["method"]]
            points = zip(*filter(None, result["points"]), strict=True)
            axes.plot(*points, marker, color=colour, label=label)
    for name, point in PUBLISHED.items():
        axes.plot(*point, "o", color="0.25")
        axes.annotate(name, point, (6, -3), textcoords="offset points", fontsize=9)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:,}" for tick in TICKS])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlim=(65, 4200), ylim=(None, 1), xlabel="connections, biases included")
    axes.set(ylabel="test accuracy on MNIST, 16x16")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
