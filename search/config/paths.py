"""The paths in a config's sections, which must not reach a file that is passed on."""

from pathlib import Path
from typing import Any

from wann.data.named import NAMES
from wann.files import short_path


def paths_in(sections: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """Each section that names a file of the user's, with the key that does."""
    tasks = sections.get("tasks")
    listed = tasks.get("datasets") if isinstance(tasks, dict) else None
    sources = [sections.get("data"), *(listed if isinstance(listed, list) else [])]
    places = [(source, key) for source in sources for key in ("name", "test", "labels")]
    return [
        (section, key)
        for section, key in [*places, (sections.get("network"), "file")]
        if isinstance(section, dict)
        and isinstance(section.get(key), str)
        and section[key] not in NAMES
    ]


def shorten_paths(sections: dict[str, Any]) -> None:
    for section, key in paths_in(sections):
        section[key] = f"./{short}" if (short := short_path(section[key])) in NAMES else short
    for key, name in sections.get("augmentation", {}).items():
        if key in ("teacher", "unlabelled") and name and Path(name).is_absolute():
            sections["augmentation"][key] = short_path(name)
    sections["run"]["start_from"] = list(map(short_path, sections["run"]["start_from"]))
