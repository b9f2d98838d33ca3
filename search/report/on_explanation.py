"""The sections of a report that say what a champion computes."""

import numpy as np

import wann
from search.metrics import ranked_columns
from search.report.blocks import Block, Grid, Section, Text
from search.report.charts import Line, Panel, line_charts
from search.report.names import names_for_equations
from wann import Dataset, Network
from wann.using.influence import responses

_MOST_CONNECTIONS, _MOST_LISTED, _SMALL_TABLE, _MOST_CURVES, _MOST_LINES = 300, 20, 60, 6, 8


def equations(network: Network) -> Section:
    if network.num_connections > _MOST_CONNECTIONS:
        return Section(
            "Equations", [Text("There are too many to show. `wann explain` prints them.")]
        )
    text = wann.equations(network, digits=4, names=names_for_equations(network))
    return Section("Equations", [Text(text, is_code=True, is_wide=True)])


def influence(network: Network, data: Dataset) -> list[Section]:
    known = data.preprocessing
    if known.image_shape or not (ranked := ranked_columns(network, data.x)):
        return []
    kind = "channel" if known.cases else "column"
    note = f"Each {kind}'s share of how far the answers move when it is shuffled among the rows."
    shown = ranked[:_MOST_LISTED]
    rows = [[name, f"{share:.1%}"] for _, name, share in shown]
    blocks: list[Block] = [Grid([kind, "importance"], rows, note, [[s] for *_, s in shown])]
    if known.columns and len(known.columns) <= _SMALL_TABLE:
        numbers = [entry for entry in ranked if known.columns[entry[0]].kind == "number"]
        panels = [_panel(network, data, place, name) for place, name, _ in numbers[:_MOST_CURVES]]
        note = "The mean answer over the training rows, if all had that value in the column."
        blocks += [line_charts(panels), Text(note)] if panels else []
    return [Section(f"{kind.title()}s", blocks)]


def _panel(network: Network, data: Dataset, place: int, name: str) -> Panel:
    known, features = data.preprocessing, data.features("train")
    assert known.columns is not None
    measured = features[~np.isin(features[:, place], known.columns[place].sentinels), place]
    low, high = np.nanquantile(measured.astype(float), [0.01, 0.99]).tolist()
    values = np.linspace(low, high, 64)
    means = responses(network, features, place, values)
    labels = known.classes or known.target_names or ["amount"] * known.num_outputs
    moving = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MOST_LINES])
    lines = {str(labels[at]): Line(values, means[:, at]) for at in moving}
    title = "Probability" if known.classes else "Prediction"
    return Panel(title, name, lines, is_percent=bool(known.classes), is_whole_x=False)
