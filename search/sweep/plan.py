"""Which runs a sweep has, and sweep.json, which lists them."""

import itertools
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from search.config.descriptions import as_yaml
from search.config.reading import parse_assignments
from search.run.folder_base import SWEEP
from wann import InputError
from wann.errors import blaming
from wann.files import Format, read_json, require_count, write_json
from wann.settings import Settings

MAX_RUNS = 1000
_FORMAT = Format("wann.sweep")
_LONGEST_PART = 40


class Member(Settings):
    folder: str = Field(pattern=r"^\w[\w.+-]*$")
    seed: int
    varied: dict[str, Any]

    @property
    def label(self) -> str:
        return ", ".join(f"{key}={as_yaml(value)}" for key, value in self.varied.items())


class SweepPlan(Settings):
    runs: tuple[Member, ...]
    results: tuple[dict[str, Any], ...] = ()
    """The closing table's rows."""

    @classmethod
    def of(cls, seeds: Sequence[int], variations: Mapping[str, Sequence[Any]]) -> Self:
        with blaming("the sweep"):
            require_count(len(seeds) * math.prod(map(len, variations.values())), MAX_RUNS, "runs")
        runs = []
        for seed, *values in itertools.product(seeds, *variations.values()):
            varied = dict(zip(variations, values, strict=True))
            parts = [_part(key, value) for key, value in varied.items()]
            runs.append(Member(folder="_".join([*parts, f"seed-{seed}"]), seed=seed, varied=varied))
        if len({run.folder.lower() for run in runs}) < len(runs):
            raise InputError("--seeds or --vary repeats a value")
        return cls(runs=tuple(runs))

    @classmethod
    def load(cls, folder: Path) -> Self:
        with blaming(folder / SWEEP):
            return cls.model_validate(_FORMAT.content(read_json(folder / SWEEP)))

    def save(self, folder: Path) -> None:
        write_json(folder / SWEEP, _FORMAT, self.model_dump(mode="json"), indent=2)

    def joined_by(self, later: "SweepPlan") -> "SweepPlan":
        return SweepPlan(
            runs=tuple({run.folder: run for run in (*self.runs, *later.runs)}.values())
        )


def _part(key: str, value: Any) -> str:
    """Of a folder's name. A value that cannot stand there as it is gets a checksum."""
    text = as_yaml(value)
    safe = re.sub(r"[^a-z0-9.+-]+", "-", text.lower())[-_LONGEST_PART:]
    if safe != text:
        safe = f"{safe.strip('-')}-{zlib.crc32(text.encode()):08x}"
    name = re.sub(r"\W", "_", key.rpartition(".")[2], flags=re.ASCII)
    return f"{name}-{safe}"


def parse_seeds(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(re.fullmatch(r"[0-9]{1,18}", part) for part in parts):
        raise InputError(
            f"--seeds takes whole numbers with commas, such as 0,1,2, not {text!r:.60}"
        )
    return list(map(int, parts))


def parse_variations(texts: Sequence[str]) -> dict[str, list[Any]]:
    """From texts like "training.lr=0.01,0.1", whose values are YAML."""
    variations: dict[str, list[Any]] = {}
    for text in texts:
        key, _, values = (part.strip() for part in text.partition("="))
        try:
            [listed] = parse_assignments([f"{key}=[{values}]"]).values()
        except InputError:
            listed = []
        if not key or not listed or not isinstance(listed, list):
            raise InputError(f"--vary {text:.60}: write it as section.key=first,second")
        if key in variations or key == "seed":
            raise InputError(f"--vary {text:.60}: give each key once, and seeds with --seeds")
        variations[key] = listed
    return variations
