"""A sweep's closing table, with a row for each combination of settings."""

from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from search.report.on_champion import headline
from search.run.folder_base import SUMMARY_FORMAT, Folder
from search.sweep.plan import SweepPlan
from wann.files import read_json


def with_results(plan: SweepPlan, path: Path) -> SweepPlan:
    """Of the runs that have a measured champion."""
    groups = defaultdict(list)
    for member in plan.runs:
        groups[member.label].append(member)
    rows = []
    for label, members in groups.items():
        files = [Folder(path / member.folder).summary for member in members]
        summaries = [SUMMARY_FORMAT.content(read_json(file)) for file in files if file.exists()]
        summaries = [summary for summary in summaries if "metric" in (summary["champion"] or ())]
        champions = [summary["champion"] for summary in summaries]
        rows.append(
            {
                "settings": label,
                "varied": members[0].varied,
                "runs": len(members),
                "measured": len(champions),
                "metric": champions[0].get("chosen_by", champions[0]["metric"])
                if champions
                else None,
                "result_name": headline(champions[0])[0] if champions else None,
                "selection_reward": _spread(
                    [champion["selection_reward"] for champion in champions]
                ),
                "result": _spread([headline(champion)[1] for champion in champions]),
                "connections": _spread([champion["connections"] for champion in champions]),
            }
        )
    return plan.model_copy(update={"results": tuple(rows)})


def _spread(values: list[Any]) -> dict[str, float] | None:
    known = [value for value in values if value is not None]
    return {"median": median(known), "least": min(known), "most": max(known)} if known else None
