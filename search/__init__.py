"""Evolution, the driver that keeps a run folder, and the `wann` command."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from search.analysis.controls import rewire
    from search.analysis.rule_study import compare
    from search.analysis.rule_tuning import tune_rule
    from search.choosing import choose
    from search.estimators import WannClassifier, WannRegressor
    from search.evolving import evolve
    from search.strategies.evolution import Evolution
    from search.strategies.search import Search

__all__ = [
    "Evolution",
    "Search",
    "WannClassifier",
    "WannRegressor",
    "choose",
    "compare",
    "evolve",
    "rewire",
    "tune_rule",
]
_MODULES = {
    "Evolution": "strategies.evolution",
    "Search": "strategies.search",
    "WannClassifier": "estimators",
    "WannRegressor": "estimators",
    "choose": "choosing",
    "compare": "analysis.rule_study",
    "evolve": "evolving",
    "rewire": "analysis.controls",
    "tune_rule": "analysis.rule_tuning",
}


def __getattr__(name: str) -> object:
    """Loads on demand: scikit-learn takes a second, and `wann --help` needs none of these."""
    if name not in _MODULES:
        raise AttributeError(f"module 'search' has no attribute '{name}'")
    return getattr(import_module(f"search.{_MODULES[name]}"), name)
