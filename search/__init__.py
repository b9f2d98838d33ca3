"""Evolution, the driver that keeps a run folder, and the `wann` command."""

from search.evolution import Evolution
from search.search import Search

__all__ = ["Evolution", "Search"]
