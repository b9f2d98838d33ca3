"""The curves of a classifier for two classes."""

import numpy as np

import wann
from search.report.blocks import Section, Text
from search.report.charts import Line, Panel, line_charts
from wann import Dataset, Metric, Network
from wann.data.split import SplitName
from wann.scoring.applied_metric import AppliedMetric
from wann.scoring.figures import Answers, ranked

_MOST_POINTS, _BINS = 300, 10


def sections(
    network: Network, data: Dataset, split: SplitName, metric: Metric | None
) -> list[Section]:
    rows, known = data.splits[split], network.preprocessing
    applied = AppliedMetric(Metric(positive=metric and metric.positive), data)
    if applied.positive is None or len(np.unique(rows.y)) < 2 or not (known and known.classes):
        return []
    answers = applied.answers(wann.predict(network, rows.x), rows, known)
    _, inside, outside = ranked(answers, applied.positive)
    found, alarms = np.append(0, inside.cumsum()), np.append(0, outside.cumsum())
    recall, rate = found / found[-1], alarms / alarms[-1]
    # Evenly along the curve, so that a rare class's steep start is kept.
    along = np.linspace(0, 2, _MOST_POINTS)
    at = np.unique((recall + rate).searchsorted(along).clip(1, len(recall) - 1))
    right, _, given = (each[applied.positive] for each in answers.totals)
    now = "its decision"
    roc = {"network": Line(np.append(0, rate[at]), np.append(0, recall[at]))}
    roc |= {
        now: Line([(given - right) / alarms[-1]], [right / found[-1]]),
        "guessing": Line([0, 1], [0, 1]),
    }
    precision = {"network": Line(recall[at], found[at] / (found + alarms)[at])}
    precision[now] = Line([right / found[-1]], [right / given if given else np.nan])
    calibration = {"network": _calibration(answers, applied.positive)}
    end = max(np.max(calibration["network"].x), np.max(calibration["network"].y))
    calibration["perfect"] = Line([0, end], [0, end])
    panels = [
        Panel("ROC: recall", "rate of false alarms", roc, is_whole_x=False),
        Panel("Precision", "recall", precision, is_whole_x=False),
        Panel("Calibration: actual share", "predicted probability", calibration, is_whole_x=False),
    ]
    note = f"For the class {known.classes[applied.positive]}, on the {split} split."
    return [Section("Thresholds and probabilities", [line_charts(panels), Text(note)])]


def _calibration(answers: Answers, positive: int) -> Line:
    """Each bin has as many rows of the class, by the network's reckoning, so none is all noise."""
    order = answers.chances[:, positive].argsort()
    weights, actual = answers.truth.sum(axis=1)[order], answers.truth[order, positive]
    expected = weights * answers.chances[order, positive]
    shares = (expected.cumsum() / expected.sum() + weights.cumsum() / weights.sum()) / 2
    bins = np.minimum(shares * _BINS, _BINS - 1).astype(int)
    totals, predicted, found = (np.bincount(bins, each) for each in (weights, expected, actual))
    x, y = (each[totals > 0] / totals[totals > 0] for each in (predicted, found))
    return Line(x, y)
