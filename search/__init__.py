"""Evolution, the driver that keeps a run folder, and the `wann` command."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from search.estimators import WannClassifier, WannRegressor
    from search.evolution import Evolution
    from search.search import Search

__all__ = ["Evolution", "Search", "WannClassifier", "WannRegressor"]
_MODULES = {
    "Evolution": "evolution",
    "Search": "search",
    "WannClassifier": "estimators",
    "WannRegressor": "estimators",
}


def __getattr__(name: str) -> type:
    """Loads on demand: scikit-learn takes a second, and `wann --help` needs none of these."""
    if name not in _MODULES:
        raise AttributeError(f"module 'search' has no attribute '{name}'")
    found: type = getattr(import_module(f"search.{_MODULES[name]}"), name)
    return found
