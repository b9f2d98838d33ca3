"""Default places for results."""

import time
from pathlib import Path


def unused_path(stem: str, suffix: str = "") -> Path:
    """A default for --out."""
    name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}"
    path, number = Path("runs", name + suffix), 1
    while path.exists():
        number += 1
        path = Path("runs", f"{name}-{number}{suffix}")
    return path
